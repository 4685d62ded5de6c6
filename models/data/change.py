"""A small change to the facts of a model."""

from collections.abc import Mapping, Set
from dataclasses import dataclass, field

from .schema import Triple

SOME_BLANK = "_:some"
"""Stands for all blank nodes. A model only knows whether an entity has one as a value of a property."""


@dataclass(frozen=True)
class Change:
    """The facts are entailed, joined and folded, as those of `Facts` are."""

    added: Mapping[Triple, bool] = field(default_factory=dict)
    """Each fact with whether it is only entailed. For one that the model has already, this sets that."""
    removed: Set[Triple] = frozenset()
    members: Mapping[str, bool] = field(default_factory=dict)
    """The entities that join the population (true) or leave it."""

    def __len__(self) -> int:
        return len(self.added) + len(self.removed) + len(self.members)
