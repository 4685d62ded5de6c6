"""The feature matrix of SUNS: a row for each node, and a column for each (slot, value) that some node has."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from scipy import sparse

from ..arrays import (
    NO_IDS,
    Ids,
    Integers,
    Keys,
    Mask,
    Sparse,
    contains,
    distinct,
    flags,
    ids_of,
    locate,
    pair_keys,
    positions_of,
    split_keys,
)
from ..matrices import binary, keep, lengths, matrix, row_numbers
from .graph import Graph, Relation
from .layout import Layout
from .quantities import bin_numbers


@dataclass(frozen=True)
class FeatureMatrix:
    """Columns are ordered by slot, then value. The value of a link is a node, and that of a quantity is its bin.

    One more column at the end is empty, and stands for any that is absent.
    """

    ones: Sparse
    """Shape (nodes, columns)."""
    holders: Sparse
    """The same, transposed."""
    keys: Keys
    """For each column but the last, the `pair_keys` of its slot and value."""
    inverse: Ids
    """For each slot, that of the other end."""
    is_link: Mask
    """For each slot, whether its values are nodes."""

    @classmethod
    def of(cls, graph: Graph, layout: Layout) -> "FeatureMatrix":
        """Take in the links and quantities of a graph."""
        rows, keys = _entries(graph, graph.relations, layout)
        present, columns = np.unique(keys, return_inverse=True)
        holders = binary(matrix(columns, rows, (len(present) + 1, graph.size)))
        ones = holders.T.tocsr()
        ones.data = holders.data  # all ones, so one array serves both
        return cls(ones, holders, present, layout.inverse, layout.slots_of("link"))

    def after(self, before: Graph, graph: Graph, layout: Layout, touched: Ids) -> "FeatureMatrix":
        """Follow a change from the graph `before`, in which only pairs of `touched` nodes came or went."""
        both = [_entries(one, _between(one, touched, graph.size), layout) for one in (before, graph)]
        gained = distinct(both[1][1][~contains(self.keys, both[1][1])])
        places, size = self.keys.searchsorted(gained), graph.size
        keys, width = np.insert(self.keys, places, gained), self.width + len(gained)
        old, new = (binary(matrix(rows, keys.searchsorted(own), (size, width))) for rows, own in both)
        difference, all_keys = new - old, keys
        moved = np.delete(np.arange(width, dtype=np.int32), places + np.arange(len(places)))
        ones = _renumbered(_grown(self.ones, size, self.width), moved, width) + difference
        starts = np.insert(self.holders.indptr, places, self.holders.indptr[places])
        holders = sparse.csr_array((self.holders.data, self.holders.indices, starts), (width, size))
        holders += difference.T.tocsr()
        if not (is_held := lengths(holders)[:-1] > 0).all():
            kept = ids_of(np.append(is_held, True))
            ones, holders, keys = _renumbered(ones, positions_of(kept, width), len(kept)), holders[kept], keys[is_held]
        ones.data = holders.data
        later = replace(self, ones=ones, holders=holders, keys=keys)

        def summaries(entries: Sparse) -> tuple[Sparse, Sparse]:
            rows, (slots, values) = row_numbers(entries), split_keys(all_keys[entries.indices])
            links = matrix(rows[self.is_link[slots]], values[self.is_link[slots]], (size, size))
            return matrix(rows, slots, (size, len(self.inverse))), binary(links)

        for name, then, now in zip(("degrees", "links"), summaries(old), summaries(new), strict=True):
            vars(later)[name] = _grown(getattr(self, name), *now.shape) + (now - then)
        return later

    @property
    def size(self) -> int:
        """The number of nodes."""
        return int(self.ones.shape[0])

    @property
    def width(self) -> int:
        """The number of columns."""
        return int(self.ones.shape[1])

    @cached_property
    def slots(self) -> Ids:
        """The slot of each column."""
        return np.append(split_keys(self.keys)[0], np.int32(0))

    @cached_property
    def values(self) -> Ids:
        """The value of each column."""
        return np.append(split_keys(self.keys)[1], np.int32(0))

    @cached_property
    def values_of_ones(self) -> Ids:
        """The value of each entry of `ones`."""
        values: Ids = self.values.take(self.ones.indices)
        return values

    @cached_property
    def counts(self) -> Integers:
        """The number of ones in each column."""
        return lengths(self.holders)

    @cached_property
    def slot_starts(self) -> Ids:
        """The columns of slot i are those from `slot_starts[i]` up to `slot_starts[i + 1]`."""
        return self.keys.searchsorted(np.arange(len(self.inverse) + 1) << 32).astype(np.int32)

    @cached_property
    def degrees(self) -> Sparse:
        """Shape (nodes, slots): how many values each node has in each slot."""
        degrees = self.ones @ matrix(np.arange(self.width), self.slots, (self.width, len(self.inverse)))
        degrees.sort_indices()
        return degrees

    @cached_property
    def links(self) -> Sparse:
        """Shape (nodes, nodes): a one wherever some fact joins the two."""
        to_nodes = matrix(np.arange(self.width), self.values, (self.width, max(self.size, self.values.max() + 1)))
        links = self.ones @ keep(to_nodes, self.is_link[self.slots])
        links.resize(self.size, self.size)
        links.sort_indices()
        links.data = self.ones.data[: links.nnz]
        return links

    def columns(self, slots: int | Integers, values: Integers) -> Keys:
        """Give the column of each (slot, value)."""
        return locate(self.keys, pair_keys(np.asarray(slots), values)) % self.width

    def known(self, entities: Integers, slots: int | Integers) -> Sparse:
        """Shape (entities, nodes): the values that each entity has in its slot, which must be that of a link."""
        return self.holders[self.columns(self.inverse[slots], entities)]

    def holds(self, slots: Integers, entities: Integers, values: Integers) -> Mask:
        """Tell for each entity whether it has the value in the slot."""
        return contains(
            pair_keys(row_numbers(self.holders), self.holders.indices), pair_keys(self.columns(slots, values), entities)
        )

    def row(self, node: int) -> Ids:
        """Give the columns in which a node has a one."""
        columns: Ids = self.ones.indices[self.ones.indptr[node] : self.ones.indptr[node + 1]]
        return columns


def _entries(graph: Graph, relations: Mapping[str, Relation], layout: Layout) -> tuple[Ids, Keys]:
    """The row and the column's key of each one, perhaps more than once."""
    rows, keys = [NO_IDS], [np.empty(0, np.int64)]
    for name, relation in relations.items():
        if layout.roles.get(name) == "link":
            for flipped, slot in enumerate(dict.fromkeys(layout.slots[name])):
                rows.append(relation.ends(bool(flipped))[0])
                keys.append(pair_keys(np.array(slot), relation.ends(bool(flipped))[1]))
        elif layout.roles.get(name) == "quantity":
            numeric = relation.only(~np.isnan(graph.magnitudes_of(name)[relation.objects]))
            bins = bin_numbers(layout.edges[name], graph.magnitudes_of(name)[numeric.objects])
            rows.append(numeric.subjects)
            keys.append(pair_keys(np.array(layout.slots[name][0]), bins))
    return np.concatenate(rows), np.concatenate(keys)


def _between(graph: Graph, nodes: Ids, size: int) -> dict[str, Relation]:
    """The pairs of these nodes with each other or with numbers, since two numbers may share a bin."""
    is_inside, found = flags(nodes, size), {}
    for name, relation in graph.relations.items():
        if len(own := relation.of_subjects(nodes)):
            found[name] = own.only(is_inside[own.objects] | ~np.isnan(graph.magnitudes_of(name)[own.objects]))
    return found


def _grown(source: Sparse, height: int, width: int) -> Sparse:
    starts = np.pad(source.indptr, (0, height - source.shape[0]), "edge")
    return sparse.csr_array((source.data, source.indices, starts), (height, width))


def _renumbered(source: Sparse, columns: Ids, width: int) -> Sparse:
    return sparse.csr_array((source.data, columns[source.indices], source.indptr), (source.shape[0], width))
