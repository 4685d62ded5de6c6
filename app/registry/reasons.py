"""The facts behind an estimate, as the store holds them today.

A version knows the facts of its own day, each under the one property that stands for its inverses and equivalents.
"""

from collections.abc import Iterable
from functools import cache
from itertools import chain
from typing import Any, NamedTuple

from ...models.data.schema import Directed
from ...models.inference.explanation import Cited
from ..rdf.terms import Triple, is_iri, is_literal, write
from ..reasoning import Ontology, match
from ..stores.source import Source

_NO_AXIOMS = Ontology()


class Reason(NamedTuple):
    facts: tuple[Triple, ...]
    """Those that speak for the estimate together, a path's in its order."""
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


def current_reasons(cited: Iterable[Cited], source: Source, ontology: Ontology) -> list[Reason]:
    """Those whose facts all still hold, in the same order."""

    @cache
    def today(triple: Triple) -> tuple[Triple, bool] | None:
        if stored := _as_stored(triple, source, ontology):
            return stored, False
        return (_in_the_datas_words(triple, source, ontology), True) if _holds(triple, source, ontology) else None

    reasons = []
    for facts, weight, remark, _ in cited:
        if not all(is_iri(term) or is_literal(term) for term in chain(*(fact[::2] for fact in facts))):
            continue  # no store can be asked for a triple term
        if len(found := [fact for fact in map(today, facts) if fact]) == len(facts):
            reasons.append(Reason(tuple(fact for fact, _ in found), weight, remark, any(flag for _, flag in found)))
    return reasons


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
