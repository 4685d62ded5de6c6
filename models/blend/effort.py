"""How much work each node gets. It shrinks as the graph grows, so that the total stays near a budget."""

from dataclasses import dataclass

import numpy as np

from ..arrays import Doubles, Floats, Integers
from .table import Table

PAIRS, PAIRS_PER_FACT, MOST_PAIRS = 2_500_000, 30, 12_000_000
"""The budget of candidates, for all relations together."""


@dataclass(frozen=True)
class Effort:
    steps: float
    """Multiplications that a signal may take to propose candidates for one relation."""
    hub: int
    """A value that more nodes share than this leads nowhere: following it would pair them all."""
    neighbours: int
    """Similar nodes kept for each node."""

    @classmethod
    def of(cls, table: Table) -> "Effort":
        # A step costs more once the nodes outgrow the processor's cache.
        steps = max(3e8 * min(1, 20_000 / table.size), 50 * table.size)
        counts = np.sort(table.counts).astype(np.float64)
        too_many = counts[np.cumsum(counts**2) > steps + 10 * table.ones.nnz]
        hub = max(50, int(too_many[0]) - 1) if len(too_many) else table.size
        return cls(steps, hub, neighbours=int(np.clip(2e6 / table.size, 5, 100)))


def shortlist_depth(facts: int, cells: Integers, claims: Doubles) -> float:
    """How many candidates a claim of 1 gets, given each relation's number of pairs and the sum of its nodes' claims."""
    budget = min(PAIRS + PAIRS_PER_FACT * facts, MOST_PAIRS)
    choices = np.geomspace(2, 2000, 100)
    pairs = np.minimum(cells, choices[:, None] * claims).sum(axis=1)
    return float(choices[pairs <= budget].max(initial=choices[0]))


def depths(claims: Floats, depth: float) -> Integers:
    """Each node's number of candidates, rounded so that few different ones occur."""
    return np.asarray(2 ** (np.round(2 * np.log2(np.maximum(claims * depth, 4))) / 2), np.int64)
