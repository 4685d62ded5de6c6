"""What the ontology says, as one plain value. Properties and classes are terms in N-Triples syntax."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import NamedTuple


class Directed(NamedTuple):
    """A property, read from object to subject if `flipped`."""

    property: str
    flipped: bool = False


@dataclass(frozen=True)
class Schema:
    aliases: Mapping[str, Directed] = field(default_factory=dict)
    """Each property that has inverses or equivalents, and the one among them that stands for all.

    The fields below speak of those representatives only.
    """
    symmetric: frozenset[str] = frozenset()
    transitive: frozenset[str] = frozenset()
    functional: frozenset[str] = frozenset()
    inverse_functional: frozenset[str] = frozenset()
    superproperties: Mapping[str, frozenset[Directed]] = field(default_factory=dict)
    """Direct ones, not closed."""
    superclasses: Mapping[str, frozenset[str]] = field(default_factory=dict)
    """Direct ones, not closed. Equivalent classes form cycles."""
    domains: Mapping[str, frozenset[str]] = field(default_factory=dict)
    ranges: Mapping[str, frozenset[str]] = field(default_factory=dict)
    disjoint: tuple[frozenset[str], ...] = ()
    """Sets of pairwise disjoint classes."""

    def representative(self, property: str) -> Directed:
        return self.aliases.get(property, Directed(property))
