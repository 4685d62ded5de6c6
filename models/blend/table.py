"""The graph as one sparse matrix: a row per node, a column per (slot, value)."""

from collections.abc import Mapping, Sequence
from functools import cached_property
from typing import TypeAlias

import numpy as np
from scipy import sparse

from ..arrays import Integers, Sparse
from ..copies import Implication
from ..graph import Graph
from .matrices import lengths, matrix, renumber

Slots: TypeAlias = Mapping[str, tuple[int, int]]
"""A slot is a relation read in one direction. For each relation: the slot of its subjects, and that of its objects."""

ITSELF = 0
"""The slot in which every node holds itself. It lets a direct link count as a path of two steps."""


def assign_slots(graph: Graph, copies: Sequence[Implication]) -> Slots:
    """A symmetric relation gets only one slot, and relations that imply each other share theirs.

    Otherwise a regression would predict each column from its double, and learn nothing else.
    """
    numbers = {name: number for number, name in enumerate(graph.relations)}
    slots = np.arange(2 * len(numbers)).reshape(-1, 2)
    mutual = [copy for copy in copies if Implication(copy.conclusion, copy.premise, copy.flipped) in copies]
    twins = [Implication(name, name, True) for name, relation in graph.relations.items() if relation.symmetric]
    for one, other, flipped in [*mutual, *twins]:
        for end in (0, 1):
            same = slots[numbers[one], end], slots[numbers[other], end ^ flipped]
            slots[slots == max(same)] = min(same)
    slots = np.unique(slots, return_inverse=True)[1].reshape(-1, 2) + 1
    return {name: (one, other) for name, (one, other) in zip(numbers, slots.tolist(), strict=True)}


class Table:
    """Columns are ordered by slot, then value. One more at the end is empty, and stands for any that is absent."""

    def __init__(self, graph: Graph, slots: Slots) -> None:
        """A relation that has no slots is left out."""
        self.size, self.slot_count = graph.size, 1 + max(map(max, slots.values()))
        nodes = np.arange(graph.size, dtype=np.int32)
        parts = [(ITSELF, nodes, nodes)]
        for name in sorted(slots.keys() & graph.relations.keys()):
            relation, (forward, backward) = graph.relations[name], slots[name]
            parts.append((forward, relation.subjects, relation.objects))
            if forward != backward or not relation.symmetric:
                parts.append((backward, relation.objects, relation.subjects))
        keys = np.concatenate([self._key(slot, values) for slot, _, values in parts])
        self._keys, columns = renumber(keys, self.slot_count * graph.size)
        self.width = len(self._keys) + 1
        self.holders = matrix(columns, np.concatenate([holders for _, holders, _ in parts]), (self.width, graph.size))
        """For each column, the nodes that have a one in it."""
        self.holders.data[:] = 1
        self.ones: Sparse = self.holders.T.tocsr()
        self.ones.data = self.holders.data  # all ones, so one array serves both
        self.counts = lengths(self.holders)
        self.column_slots, self.column_values = np.divmod(np.append(self._keys, 0), max(graph.size, 1))

    def columns(self, slots: int | Integers, values: Integers) -> Integers:
        keys = self._key(slots, values)
        places = np.searchsorted(self._keys, keys).clip(max=len(self._keys) - 1)
        return np.where((self._keys[places] == keys) & (values >= 0), places, self.width - 1)

    def holding(self, slot: int, values: Integers) -> Sparse:
        """For each of `values`, the nodes that have it in `slot`."""
        return self.holders[self.columns(slot, values)]

    @cached_property
    def degrees(self) -> Sparse:
        """Slots by nodes: how many values each node has in each slot."""
        membership = matrix(self.column_slots, np.arange(self.width), (self.slot_count, self.width))
        return membership @ self.holders

    def degree(self, slot: int) -> Integers:
        return np.asarray(self.degrees[slot : slot + 1].toarray()[0], np.int32)

    def links(self) -> Sparse:
        """Nodes by nodes: a one wherever some fact joins the two."""
        values = self.column_values.astype(np.int32)[self.ones.indices]
        real = (self.column_slots != ITSELF).astype(np.float32)[self.ones.indices]
        links = sparse.csr_array((real, values, self.ones.indptr.copy()), (self.size, self.size))
        links.eliminate_zeros()
        links.sum_duplicates()
        links.data[:] = 1
        return links

    def _key(self, slots: int | Integers, values: Integers) -> Integers:
        return np.asarray(slots, np.int64) * self.size + values
