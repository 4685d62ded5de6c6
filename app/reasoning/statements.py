"""The triples of an ontology as they are stated, to be looked up from either end."""

from collections import defaultdict
from collections.abc import Iterable, Sequence

from ...grammar.tree import Term
from ..rdf import vocabulary as v
from ..rdf.terms import Triple, numeric_value
from .digraph import Digraph


class Statements:
    def __init__(self, triples: Iterable[Triple]) -> None:
        pairs = defaultdict(list)
        for subject, predicate, object in triples:
            pairs[predicate].append((subject, object))
        self._pairs = dict(pairs)
        self._graphs: dict[Term, Digraph[Term]] = {}

    def pairs(self, predicate: Term) -> Sequence[tuple[Term, Term]]:
        return self._pairs.get(predicate, ())

    def objects(self, subject: Term, predicate: Term) -> Sequence[Term]:
        return self._graph(predicate).successors.get(subject, ()) if predicate in self._pairs else ()

    def subjects(self, predicate: Term, object: Term) -> Sequence[Term]:
        return self._graph(predicate).predecessors.get(object, ())

    def members(self, head: Term) -> frozenset[Term]:
        """The elements of the RDF list that starts here."""
        return frozenset(member for cell in self._graph(v.REST).above([head]) for member in self.objects(cell, v.FIRST))

    def _graph(self, predicate: Term) -> Digraph[Term]:
        if predicate not in self._graphs:
            self._graphs[predicate] = Digraph(self.pairs(predicate))
        return self._graphs[predicate]


def cardinality(term: Term) -> int | None:
    """The whole number of a literal such as `1`, `"1"^^xsd:nonNegativeInteger` or, as old ontologies have it, `"1"`."""
    text = term.strip('"')
    value = float(text) if text.isdecimal() else numeric_value(term)
    return int(value) if value is not None and value >= 0 and value.is_integer() else None
