"""Reading the axioms: one request to the store, or a few where they have blank nodes."""

from collections.abc import Iterable, Iterator, Set
from typing import cast

from ...grammar.tree import Term
from ..settings import Settings
from ..stores.base import Dataset, Request, Store
from ..stores.files import read_triples
from ..stores.terms import is_blank, write
from . import vocabulary as v
from .axioms import Axioms, Shape, Triple
from .lookup import MAX_BRANCHES, union
from .ontology import Ontology

_LISTS = {
    (None, v.DISJOINT_UNION, None): f"?owner {v.DISJOINT_UNION} ?list",
    (None, v.TYPE, v.ALL_DISJOINT): f"?owner {v.TYPE} {v.ALL_DISJOINT} ; {v.MEMBERS} ?list",
}


def read_ontology(store: Store, settings: Settings, dataset: Dataset) -> Ontology:
    """The axioms of the dataset's default graph and of the `ontology` files."""
    reader = _Reader(store, dataset)
    supplied = read_triples(settings.ontology)
    ontology = Ontology((), supplied)
    stored: list[Triple] = []
    asked: set[Shape] = set()
    while shapes := {*ontology.axioms.shapes(), *_LISTS} - asked:
        asked |= shapes
        stored += reader.triples(shapes)
        stored += reader.linked_blanks(stored, ontology.axioms)
        ontology = Ontology(stored, supplied)
    ontology.anonymous_members = reader.has_anonymous_members(ontology.axioms)
    return ontology


class _Reader:
    def __init__(self, store: Store, dataset: Dataset) -> None:
        self._store = store
        self._dataset = dataset

    def triples(self, shapes: Set[Shape]) -> Iterator[Triple]:
        for request in self._requests(map(_pattern, shapes)):
            yield from cast(list[Triple], self._store.select(request))

    def linked_blanks(self, triples: list[Triple], axioms: Axioms) -> list[Triple]:
        """Lists, and the axioms that a blank node links, read so that each node has one label."""
        owners = [owner for (_, p, o), owner in _LISTS.items() if any(t[1] == p and o in (None, t[2]) for t in triples)]
        # A list comes back flat: every member as a first element of its head.
        patterns = [
            f"{owner} . ?list {v.REST}*/{v.FIRST} ?o BIND(?list AS ?s) BIND({v.FIRST} AS ?p)" for owner in owners
        ]
        if owners:
            patterns += map(_pattern, [*_LISTS, (None, v.MEMBERS, None)])
        if not self._store.stable_blanks and any(is_blank(s) or is_blank(o) for s, _, o in triples):
            patterns += _linking_patterns(axioms)
        if not patterns:
            return []
        answers = self._store.select_together(list(self._requests(patterns)))
        return cast(list[Triple], [row for rows in answers for row in rows])

    def has_anonymous_members(self, axioms: Axioms) -> bool:
        if not any(map(is_blank, axioms.classes.successors)):
            return False
        patterns = [
            f"?kind {write(p)} ?member" if flipped else f"?member {write(p)} ?kind"
            for p, flipped in sorted(axioms.sources(v.TYPE))
        ]
        pattern = f"{{ SELECT ?kind {{ {union(patterns)} FILTER(isBlank(?kind)) }} LIMIT 1 }}"
        return bool(self._store.select(Request(("kind",), pattern, dataset=self._dataset)))

    def _requests(self, patterns: Iterable[str]) -> Iterator[Request]:
        patterns = sorted(patterns)
        for first in range(0, len(patterns), MAX_BRANCHES):
            pattern = union(patterns[first : first + MAX_BRANCHES])
            yield Request(("s", "p", "o"), pattern, distinct=True, dataset=self._dataset)


def _pattern(shape: Shape) -> str:
    slots: list[tuple[str, Term | None]] = list(zip("spo", shape, strict=True))
    triple = " ".join(f"?{name}" if term is None else write(term) for name, term in slots)
    return triple + "".join(f" BIND({write(term)} AS ?{name})" for name, term in slots if term is not None)


def _linking_patterns(axioms: Axioms) -> Iterator[str]:
    """Axioms with a blank node, less those whose blank object stands in no other axiom.

    Large ontologies have more of those (`:A rdfs:subClassOf [ a owl:Restriction … ]`) than one response holds.
    """
    shapes = axioms.shapes()
    relations = ", ".join(sorted(write(p) for s, p, o in shapes if s is None and o is None))
    for shape in shapes:
        subject, predicate, object = shape
        if subject is None and object not in v.CLASS_KINDS:
            yield f"{_pattern(shape)} FILTER(isBlank(?s))"
        if subject is None and object is None:
            triple, name = f"?s {write(predicate)} ?o", f"BIND({write(predicate)} AS ?p)"
            yield f"{triple} . ?o ?link ?other {name} FILTER(isBlank(?o) && ?link IN ({relations}))"
            yield (
                f"{triple} . ?other ?link ?o {name} FILTER(isBlank(?o) && ?link IN ({relations})"
                f" && (?other != ?s || ?link != {write(predicate)}))"
            )
