"""How much work each node gets. It shrinks as the graph grows, so that the total stays near a budget."""

from dataclasses import dataclass

import numpy as np

from ..arrays import Integers
from .table import Table
from .tune import T


@dataclass(frozen=True)
class Effort:
    hub: int
    """A value that more nodes share than this leads nowhere: following it would pair them all."""
    neighbours: int
    """Similar nodes kept for each node."""

    @classmethod
    def of(cls, table: Table) -> "Effort":
        steps = 3e8 + 20 * table.ones.nnz
        counts = np.sort(table.counts).astype(np.float64)
        too_many = counts[np.cumsum(counts**2) > steps]
        hub = max(50, int(too_many[0]) - 1) if len(too_many) else table.size
        return cls(hub, neighbours=int(np.clip(4e6 / max(table.size, 1), 5, T("NB", 100))))


def shortlist_depth(facts: int, heights: Integers, widths: Integers) -> int:
    """How many candidates each row and column gets, for relations of these shapes."""
    budget = T("BUDGET", 3e6) + 30 * min(facts, 400_000)
    depths = np.unique(np.geomspace(10, 2000, 60).astype(np.int64))
    pairs = np.minimum(heights * widths, depths[:, None] * (heights + widths)).sum(axis=1)
    return int(depths[pairs <= budget].max(initial=depths[0]))
