"""The parts of sentences about rules. IRIs stand in them as terms, for their labels to be put in later.

A label may be any part of speech in any language, so it stands in quotes, and gets no article and no plural.
"""

from collections.abc import Sequence

import numpy as np

from ..data.rules import Rule
from ..data.schema import Directed
from ..data.syntax import lexical_form, opening
from ..data.terms import RDF_TYPE
from ..data.traits import Trait

_BOUNDS = {"<=": "at most", ">=": "at least"}
_MOST_NAMED = 6


def quoted(term: str) -> str:
    """Give an IRI, or the text of a literal, in quotes."""
    return f"‘{opening(lexical_form(term)) if term[0] == chr(34) else term}’"


def listed(terms: Sequence[str], conjunction: str) -> str:
    """Give some terms in quotes, and the number of the rest."""
    words = [*map(quoted, terms[:_MOST_NAMED])]
    words += [f"{len(terms) - _MOST_NAMED:,} more"] * (len(terms) > _MOST_NAMED)
    return f" {conjunction} ".join(filter(None, [", ".join(words[:-1]), *words[-1:]])) or "nothing"


def members(rule: Rule) -> str:
    """Say whom a rule is about, in words that follow "entity" and "entities" alike. They start with a space."""
    return " and".join(f" {trait_of(each)}" for each in (rule.scope, rule.condition) if each)


def trait_of(trait: Trait) -> str:
    """Say what an entity has."""
    name, value = quoted(trait.property), trait.value and quoted(trait.value)
    if trait.flipped:
        return f"given as the {name} of {value or 'something'}"
    if not value:
        return f"with some {name}"
    if trait.comparison in _BOUNDS:
        return f"with {name} {_BOUNDS[trait.comparison]} {value}"
    return f"of the class {value}" if trait.property == RDF_TYPE else f"with {value} as {name}"


def each_value(rule: Rule) -> str:
    """Start a sentence about the other ends of a rule's facts."""
    holder = f" at an entity{members(rule)}" if members(rule) else ""
    return f"Each {'subject' if rule.flipped else 'value'} of {quoted(rule.property)}{holder}"


def values_of(rule: Rule) -> str:
    """Name those other ends, in words that follow a number."""
    return f"{'subjects' if rule.flipped else 'values'} of {quoted(rule.property)}"


def as_triple(start: str, step: Directed, end: str) -> str:
    """Say a step as a triple between two letters."""
    subject, object = (end, start) if step.flipped else (start, end)
    return f"{subject} {quoted(step.property)} {object}"


def chain(steps: Sequence[Directed]) -> tuple[str, str, str]:
    """Say some steps as triples, with the letters in the order of reading. Also give those of the start and the end."""
    letters = "BAC" if steps[0].flipped else "ABC"
    triples = (as_triple(letters[at], step, letters[at + 1]) for at, step in enumerate(steps))
    return ", and ".join(triples), letters[0], letters[len(steps)]


def figure(number: float, digits: int = 4) -> str:
    """Write a number with so many digits at most."""
    if number and not 1e-4 <= abs(number) < 1e12:
        return f"{number:.{digits}g}"
    return np.format_float_positional(number, digits, fractional=False, trim="-")


def bound(number: float) -> str:
    """Write a rule's bound in full. It is round already, and may differ from the other in a late digit only."""
    return figure(number, 12)
