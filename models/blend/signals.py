"""All signals: what is fitted for them, and what is looked up in the graph at hand."""

from collections.abc import Mapping
from concurrent.futures import Executor
from dataclasses import dataclass
from functools import partial

import numpy as np

from ..arrays import Mask
from . import neighbours
from .effort import Effort
from .kinds import Kinds, profiles
from .matrices import keep, lengths
from .paths import Paths, mine
from .ridge import Ridge, regress
from .table import Slots, Table
from .workers import spread


@dataclass(frozen=True)
class Signals:
    ridge: Ridge
    kinds: Kinds
    paths: Mapping[str, Paths]

    @classmethod
    def fit(cls, table: Table, slots: Slots, sampled: Mask, seed: int, executor: Executor | None) -> "Signals":
        """`slots` are those of the relations to predict."""
        kinds = Kinds.fit(table, seed)
        weights = spread(executor, partial(regress, table, sampled, seed), np.unique(list(slots.values())).tolist())
        paths = spread(executor, partial(mine, table, Effort.of(table).hub, seed), list(slots.values()))
        return cls(Ridge.join(table, weights), kinds, dict(zip(slots, paths, strict=True)))


class Scene:
    """Fitted signals, and one graph with what all of its relations share."""

    def __init__(self, table: Table, signals: Signals, executor: Executor | None) -> None:
        self.table, self.signals = table, signals
        self.effort = Effort.of(table)
        self.profiles = profiles(table, signals.kinds.inputs)
        self.similar = neighbours.similar_nodes(table, self.effort, executor)
        self.closeness = self.similar.max(axis=1).toarray()
        self.votes = neighbours.shares(self.similar, 1)
        self.sharp_votes = neighbours.shares(self.similar, 4)
        links = table.links()
        self.popularity = lengths(links)
        self.links = keep(links, (self.popularity <= self.effort.hub)[links.indices])
