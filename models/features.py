"""The matrix of SUNS: a row per member, and a column per (property, direction, value)."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from scipy import sparse

from .arrays import Ids, Integers, Sparse, distinct, flags, ids_of, locate, positions_of
from .graph import Graph
from .terms import Terms

_LEAST_ONES = 3


@dataclass(frozen=True)
class Side:
    """The columns of one relation, read from the subject or, if `flipped`, from the object."""

    relation: str
    flipped: bool
    values: Ids
    """Positions in `Features.values`."""


@dataclass(frozen=True)
class Features:
    """The columns, by name, so that they can be found again in a later graph."""

    values: Terms
    sides: tuple[Side, ...]

    @classmethod
    def choose(cls, graph: Graph) -> "Features":
        """The columns with enough ones in the sample, less those that tell no member from another."""
        sampled = flags(graph.sample, graph.size)
        found = []
        for name, relation in graph.relations.items():
            for flipped in (False,) if relation.symmetric else (False, True):
                keys, values = relation.ends(flipped)
                ones = np.bincount(values[sampled[keys]])
                if len(kept := ids_of((ones >= _LEAST_ONES) & (ones < len(graph.sample)))):
                    found.append((name, flipped, kept))
        nodes = distinct(np.concatenate([np.empty(0, np.int32), *(kept for _, _, kept in found)]))
        sides = (Side(name, flipped, locate(nodes, kept).astype(np.int32)) for name, flipped, kept in found)
        return cls(Terms.of(graph.nodes.take(nodes)), tuple(sides))

    def __len__(self) -> int:
        return sum(len(side.values) for side in self.sides)

    def located(self, graph: Graph) -> Iterator[tuple[Side, Ids, Ids]]:
        """Each side that the graph has, with those of its values that are nodes and their columns' numbers."""
        nodes = graph.nodes.find(self.values.all()).astype(np.int32)
        first = 0
        for side in self.sides:
            if side.relation in graph.relations:
                present = ids_of(nodes[side.values] >= 0)
                yield side, nodes[side.values[present]], present + first
            first += len(side.values)

    def matrix(self, graph: Graph, rows: Integers) -> Sparse:
        row_of = positions_of(rows, graph.size)
        column_of = np.full(graph.size, -1, np.int32)
        ones: list[tuple[Ids, Ids]] = [(np.empty(0, np.int32), np.empty(0, np.int32))]
        for side, nodes, numbers in self.located(graph):
            keys, values = graph.relations[side.relation].ends(side.flipped)
            column_of[nodes] = numbers
            here, there = row_of[keys], column_of[values]
            column_of[nodes] = -1
            kept = (here >= 0) & (there >= 0)
            ones.append((here[kept], there[kept]))
        return binary_matrix(*map(np.concatenate, zip(*ones, strict=True)), shape=(len(rows), len(self)))


def binary_matrix(*coordinates: Integers, shape: tuple[int, int]) -> Sparse:
    return sparse.csr_array((np.ones(len(coordinates[0]), np.float32), coordinates), shape=shape)
