"""A sparse matrix that took long to compute, of which a small change replaces some rows and columns."""

from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np
from scipy import sparse

from ..arrays import Floats, Ids, Integers, Keys, Sparse, distinct, flags, ids_of
from ..matrices import Rows, keep, lengths, matrix, row_maxima, row_numbers
from ..products import largest_per_row
from .base import Tables


@dataclass(frozen=True)
class Patch:
    """Its `entries` take the place of all that a matrix has in these `rows` and in these `columns`."""

    rows: Ids
    columns: Ids
    entries: Sparse

    def over(self, below: Sparse, rows: Integers) -> Sparse:
        """Apply it to some rows of a matrix, which ascend. The entries that stay keep their order, for ties."""
        height, width = self.entries.shape
        is_replaced = flags(self.rows, height + 1).take(rows, mode="clip").repeat(lengths(below))
        below = keep(below, ~(is_replaced | flags(self.columns, width).take(below.indices)))
        above = _taken(self.entries, rows, below.shape[1])
        places = below.indptr[1:].repeat(lengths(above))
        values, columns = np.insert(below.data, places, above.data), np.insert(below.indices, places, above.indices)
        return sparse.csr_array((values, columns, below.indptr + above.indptr), below.shape)

    def then(self, later: "Patch") -> "Patch":
        """Give one patch that does the work of both."""
        height, width = later.entries.shape
        entries = later.over(_taken(self.entries, np.arange(height), width), np.arange(height))
        rows, columns = np.append(self.rows, later.rows), np.append(self.columns, later.columns)
        return Patch(distinct(rows), distinct(columns), entries)


@dataclass(frozen=True)
class Table:
    base: Sparse
    notes: Tables = field(default_factory=dict)
    """What it takes to compute a patch as the base was computed."""
    patches: tuple[Patch, ...] = ()
    """At most two. The last is kept apart, so that a change does not pay for copying all earlier ones."""
    added: Keys = field(default_factory=lambda: np.empty(0, np.int64))
    """The keys of the columns that the patches add, where columns are not nodes."""

    @classmethod
    def load(cls, arrays: Tables, layer: Tables) -> "Table":
        """Undo `arrays` and `layer`."""
        notes = {name: array for name, array in arrays.items() if name not in _PARTS}
        shape, *parts = (arrays[name] for name in _PARTS)
        table = cls(sparse.csr_array(tuple(parts), tuple(shape)), notes)
        if not layer:
            return table
        starts = np.zeros(layer["shape"][0] + 1, np.int32)
        starts[layer["filled"] + 1] = layer["lengths"]
        parts = [layer["values"], layer["indices"], starts.cumsum(dtype=np.int32)]
        entries = sparse.csr_array(tuple(parts), tuple(layer["shape"]))
        return replace(table, patches=(Patch(layer["rows"], layer["columns"], entries),), added=layer["added"])

    @property
    def arrays(self) -> Tables:
        """The base and the notes."""
        parts = np.array(self.base.shape), self.base.data, self.base.indices, self.base.indptr
        return {**dict(zip(_PARTS, parts, strict=True)), **self.notes}

    @property
    def layer(self) -> Tables:
        """The patches."""
        for patch in self._merged:
            entries, filled = patch.entries, ids_of(lengths(patch.entries) > 0)
            return {
                "rows": patch.rows,
                "columns": patch.columns,
                "shape": np.array(entries.shape),
                "filled": filled,
                "lengths": lengths(entries)[filled],
                "indices": entries.indices,
                "values": entries.data,
                "added": self.added,
            }
        return {}

    def patched(self, patch: Patch) -> "Table":
        """Give the table with one more patch, which is at least as large as the earlier ones."""
        return replace(self, patches=(*self._merged, patch))

    def read(self, rows: Rows, width: int) -> Sparse:
        """Give these rows, in a matrix of this width. Those past the end are empty."""
        if rows.chosen is None:
            assert not self.patches
            return self.base
        found = _taken(self.base, rows.chosen, width)
        for patch in self.patches:
            found = patch.over(found, rows.chosen)
        return found

    @cached_property
    def _merged(self) -> tuple[Patch, ...]:
        return self.patches if len(self.patches) < 2 else (self.patches[0].then(self.patches[1]),)


_PARTS = "shape", "values", "indices", "starts"


def floors_of(best: Sparse, counts: int | Integers) -> Floats:
    """Give what an entry must exceed to be among each row's largest, of which `best` has up to `counts`."""
    return np.where(lengths(best) >= counts, -row_maxima(best.indptr, -best.data), np.float32(0))


def above_floors(scores: Sparse, floors: Floats, owners: Integers) -> Sparse:
    """Keep the entries that exceed the floor of their `owners`. One past the end has none."""
    return keep(scores, scores.data > floors.take(owners, mode="clip") * (owners < len(floors)))


def nearest_table(nearest: Sparse, count: int, **notes: Integers) -> Table:
    """Keep the `count` nodes that are nearest to each node."""
    return Table(nearest, {"floors": floors_of(nearest, count), **notes})


def nearest_after(table: Table, count: int, changed: Ids, outward: Sparse, inward: Sparse) -> Table:
    """Give the `changed` nodes their nearest anew, and their places among the nearest of the others.

    Both matrices have a row for each changed node: its scores for all nodes, and the scores of all nodes for it.
    """
    size = outward.shape[1]
    own = largest_per_row(outward, count)
    inward = above_floors(inward, table.notes["floors"], inward.indices)
    inward = keep(inward, ~flags(changed, size)[inward.indices])
    rows = np.append(changed[row_numbers(own)], inward.indices)
    columns = np.append(own.indices, changed[row_numbers(inward)])
    return table.patched(Patch(changed, changed, matrix(rows, columns, (size, size), np.append(own.data, inward.data))))


def _taken(source: Sparse, rows: Integers, width: int) -> Sparse:
    """These ascending rows, of which some may lie past the end."""
    found = source[rows[: rows.searchsorted(source.shape[0])]]
    if found.shape == (len(rows), width):
        return found
    starts = found.indptr.take(np.arange(len(rows) + 1), mode="clip")
    return sparse.csr_array((found.data, found.indices, starts), (len(rows), width))
