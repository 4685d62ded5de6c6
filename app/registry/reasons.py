"""The facts behind an estimate, as the store holds them today.

A version knows the facts of its own day, each under the one property that stands for its inverses and equivalents,
and under the usual names of its entities.
"""

from collections.abc import Iterable, Iterator, Sequence
from functools import cache
from itertools import chain
from typing import TYPE_CHECKING, Any, NamedTuple, TypeAlias

from ...grammar.tree import Term
from ...models.data.aliases import Aliases
from ...models.data.schema import Directed
from ...models.data.vocabularies import SAME_AS
from ...models.inference.explanation import Cited
from ..rdf.terms import Triple, is_iri, is_literal, write
from ..reasoning import Ontology, identity_in, match
from ..reasoning.axioms import Pair
from ..reasoning.identity import Links
from ..stores.source import UNLIMITED, Source

if TYPE_CHECKING:
    from ...models.matching.side_by_side import Comparison

_NO_AXIOMS = Ontology()
_MOST_OF_AN_OUTCOME = 5
_ACCEPTED = "This rests on an owl:sameAs link that is accepted, and not yet stored."

_Found: TypeAlias = tuple[Triple, bool]
"""A fact, and whether it is only entailed."""


class Reason(NamedTuple):
    facts: tuple[Triple, ...]
    """Those that speak for the estimate together, a path's in its order, and then the links between their names."""
    weight: float
    remark: str
    entailed: bool
    """Whether any of them only follows from the ontology, with no one stored triple that says it."""

    def to_json(self) -> dict[str, Any]:
        return {"triple": list(self.facts[0]), **self._asdict(), "facts": [list(fact) for fact in self.facts]}


class Grounds(NamedTuple):
    model: str
    reasons: list[Reason]
    """Those that hold today."""
    base_rate: bool
    """Whether the model had none to begin with, and went by how common such statements are."""


def compared_facts(ends: Pair, comparisons: Sequence["Comparison"]) -> Iterator[Cited]:
    """A fact of each entity for what they have in common, the rarest first, and then for what differs.

    An agreement weighs the chance of picking the second entity among the others that have the value.
    """
    for outcome, remark in (("same", ""), ("similar", "These are alike."), ("different", "These differ.")):
        for each in [each for each in comparisons if each.outcome == outcome][:_MOST_OF_AN_OUTCOME]:
            facts = tuple(
                (values[0], way.property, entity) if way.flipped else (entity, way.property, values[0])
                for entity, way, values in zip(ends, each.properties, each.values, strict=True)
                if way
            )
            if each.holders is None:
                yield Cited(facts, 0.0, remark, outcome)
            else:
                rarity = "Only these two" if each.holders == 2 else f"{each.holders:,} entities"
                yield Cited(facts, 1 / (each.holders - 1), f"These agree. {rarity} have this value.", outcome)


class Reasons:
    """`accepted` are the links that the store lacks, and `aliases` the names that the version has joined."""

    def __init__(self, source: Source, ontology: Ontology, accepted: frozenset[Pair], aliases: Aliases | None) -> None:
        self._source, self._aliases = source, aliases
        self._ontology, self._unlinked = ontology, ontology.unlinked()
        self._judged = ontology.judged(Links(accepted=accepted))
        self._today = cache(self._find)

    def current(self, cited: Iterable[Cited], triple: Triple) -> list[Reason]:
        """Those for `triple` whose facts all still hold, in the same order."""
        reasons = []
        for facts, weight, remark, _ in cited:
            if not all(is_iri(term) or is_literal(term) for term in chain(*(fact[::2] for fact in facts))):
                continue  # no store can be asked for a triple term
            if len(found := [fact for fact in map(self._today, facts) if fact]) == len(facts):
                terms = list(dict.fromkeys(chain(triple[::2], *(fact[::2] for fact, _ in found))))
                first: dict[Term, Term] = {}
                usual = self._aliases.usual_names(terms) if self._aliases else terms
                links = [(first.setdefault(entity, term), term) for term, entity in zip(terms, usual, strict=True)]
                reasons += self._with_links(found, links, weight, remark)
        return reasons

    def under_another_name(self, triple: Triple) -> Reason | None:
        """The fact that an accepted link makes this triple of, if there is one."""
        subject, property, object = triple
        if not self._judged.links.accepted:
            return None
        names = identity_in(self._judged, self._source.select, UNLIMITED).names([subject, object])
        if len(names(subject)) == len(names(object)) == 1:
            return None
        for s, o in sorted(match(self._unlinked, self._source.select, property, names(subject), names(object)))[:1]:
            return self._with_links([self._as_stated((s, property, o))], [(subject, s), (object, o)], 1.0, "")[0]
        return None

    def _find(self, triple: Triple) -> _Found | None:
        """Under the names that the store has it under."""
        subject, property, object = triple
        subjects, objects = (self._aliases.described(end) if self._aliases else [end] for end in (subject, object))
        if len(subjects) == len(objects) == 1:
            if stored := _as_stored(triple, self._source, self._unlinked):
                return stored, False
        elif pairs := match(self._unlinked, self._source.select, property, set(subjects), set(objects)):
            spellings = ((s, property, o) for s, o in pairs)
            return min(map(self._as_stated, spellings), key=lambda found: (found[1], found[0] != triple, found))
        if _holds(triple, self._source, self._ontology):
            return _in_the_datas_words(triple, self._source, self._ontology), True
        return None

    def _as_stated(self, triple: Triple) -> _Found:
        stored = _as_stored(triple, self._source, self._unlinked)
        return (stored, False) if stored else (_in_the_datas_words(triple, self._source, self._unlinked), True)

    def _with_links(self, found: list[_Found], links: Iterable[Pair], weight: float, remark: str) -> list[Reason]:
        """The reason with the links between the names in it, or nothing if one of them is gone."""
        source, is_accepted = self._source, False
        for one, other in (pair for pair in links if pair[0] != pair[1]):
            both = (one, SAME_AS, other), (other, SAME_AS, one)
            if stored := next(filter(None, (_as_stored(link, source, self._unlinked) for link in both)), None):
                found = [*found, (stored, False)]
            elif _holds(both[0], source, self._ontology):
                found = [*found, (both[0], True)]
            elif other in identity_in(self._judged, source.select, UNLIMITED).with_names({one}):
                is_accepted = True
            else:
                return []
        remark = f"{remark} {_ACCEPTED}".strip() if is_accepted else remark
        return [Reason(tuple(fact for fact, _ in found), weight, remark, any(flag for _, flag in found))]


def _as_stored(triple: Triple, source: Source, ontology: Ontology) -> Triple | None:
    """The triple itself, or else one that says as much with an inverse, an equivalent or a subproperty."""
    subject, property, object = triple
    if _holds(triple, source, _NO_AXIOMS):
        return triple
    others = ontology.sources(property) - {Directed(property)}
    if not others:
        return None
    # One request for each direction, however many subproperties there are
    for flipped in (False, True):
        start, end = (object, subject) if flipped else (subject, object)
        names = {other.property for other in others if other.flipped == flipped}
        if names and not is_literal(start):
            stored = names.intersection(p for (p,) in source.counts(f"{write(start)} ?p {write(end)}", ["p"]))
            if stored:
                return start, min(stored), end
    return None


def _in_the_datas_words(triple: Triple, source: Source, ontology: Ontology) -> Triple:
    """An entailed fact, under the first property of its family that the store has any triple of."""
    subject, property, object = triple
    family = ontology.schema.representative(property)
    aliases = [name for name, other in sorted(ontology.schema.aliases.items()) if other.property == family.property]
    for name in dict.fromkeys([property, *aliases]) if aliases else ():
        if source.count(f"?s {write(name)} ?o", at_most=1):
            is_turned = ontology.schema.representative(name).flipped != family.flipped
            return (object, name, subject) if is_turned else (subject, name, object)
    return triple


def _holds(triple: Triple, source: Source, ontology: Ontology) -> bool:
    subject, property, object = triple
    return bool(match(ontology, source.select, property, {subject}, {object}))
