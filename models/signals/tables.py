"""A sparse matrix that took long to compute, of which a small change replaces some rows and columns."""

from dataclasses import dataclass, field, fields, replace
from functools import cached_property

import numpy as np
from scipy import sparse

from ..arrays import NO_IDS, Floats, Ids, Integers, Keys, Mask, Sparse, contains, distinct, flags, locate, run_starts
from ..kernels import Csr, ids, joined_rows, read_only
from ..matrices import lengths, row_maxima, row_numbers
from ..products import largest_per_row
from ..rows import Rows
from .base import Tables

_PARTS = "shape", "values", "indices", "starts"


@dataclass(frozen=True)
class Patch:
    """Its entries take the place of all that a matrix has in these `rows` and in these `columns`, which ascend."""

    rows: Ids
    columns: Ids
    filled: Ids
    """The rows that it has entries in. The other three are their CSR form."""
    starts: Ids
    indices: Ids
    values: Floats

    @classmethod
    def of(cls, rows: Integers, columns: Integers, owners: Integers, indices: Integers, values: Floats) -> "Patch":
        """Take entries in any order, each with its row among the `owners`."""
        order = np.argsort(owners, kind="stable")
        firsts = np.flatnonzero(run_starts(owners[order]))
        filled, starts = ids(owners[order[firsts]]), ids(np.append(firsts, len(order)))
        return cls(ids(np.sort(rows)), ids(np.sort(columns)), filled, starts, ids(indices[order]), values[order])

    def over(self, below: Csr, places: Integers, rows: Integers) -> Csr:
        """Give some `rows` with the patch applied, which `below` has at these `places`. Entries keep their order."""
        places, above = np.where(contains(self.rows, rows), -1, places), locate(self.filled, rows)
        entries = read_only(self.starts, self.indices, self.values)
        return joined_rows(read_only(*below), ids(places), self._is_replaced, entries, ids(above))

    def then(self, later: "Patch") -> "Patch":
        """Give one patch that does the work of both."""
        rows, columns, filled = (
            distinct(np.append(getattr(self, name), getattr(later, name))) for name in ("rows", "columns", "filled")
        )
        entries = later.over((self.starts, self.indices, self.values), locate(self.filled, filled), filled)
        return Patch(rows, columns, filled, *entries)

    def transposed(self) -> "Patch":
        """Give the same patch for the transposed matrix."""
        return Patch.of(self.columns, self.rows, self.indices, self.filled.repeat(np.diff(self.starts)), self.values)

    @cached_property
    def _is_replaced(self) -> Mask:
        return flags(self.columns, self.columns.max(initial=-1) + 1)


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
        shape, *parts = (arrays[name] for name in _PARTS)
        notes = {name: array for name, array in arrays.items() if name not in _PARTS}
        table = cls(sparse.csr_array(tuple(parts), tuple(shape)), notes)
        if not layer:
            return table
        return replace(table, patches=(Patch(*(layer[part.name] for part in fields(Patch))),), added=layer["added"])

    @property
    def arrays(self) -> Tables:
        """The base and the notes."""
        parts = np.array(self.base.shape), self.base.data, self.base.indices, self.base.indptr
        return {**dict(zip(_PARTS, parts, strict=True)), **self.notes}

    @property
    def layer(self) -> Tables:
        """The patches."""
        if not self.patches:
            return {}
        return {"added": self.added, **{part.name: getattr(self._merged[0], part.name) for part in fields(Patch)}}

    def patched(self, patch: Patch) -> "Table":
        """Give the table with one more patch."""
        return replace(self, patches=(*self._merged, patch))

    def read(self, rows: Rows, width: int) -> Sparse:
        """Give these rows, in a matrix of this width. Those past the end are empty."""
        if rows.chosen is None:
            assert not self.patches
            return self.base
        found, places = (self.base.indptr, self.base.indices, self.base.data), rows.chosen
        for patch in self.patches or (NO_PATCH,):
            found, places = patch.over(found, places, rows.chosen), np.arange(len(places), dtype=np.int32)
        return sparse.csr_array(found[::-1], (len(places), width))

    @cached_property
    def _merged(self) -> tuple[Patch, ...]:
        return self.patches if len(self.patches) < 2 else (self.patches[0].then(self.patches[1]),)


NO_PATCH = Patch.of(NO_IDS, NO_IDS, NO_IDS, NO_IDS, np.empty(0, np.float32))


def floors_of(best: Sparse, counts: int | Integers) -> Floats:
    """Give what an entry must exceed to be among each row's largest, of which `best` has up to `counts`."""
    return np.where(lengths(best) >= counts, -row_maxima(best.indptr, -best.data), np.float32(0))


def exceeds_floor(table: Table, scores: Floats, owners: Integers) -> Mask:
    """Tell which scores exceed the table's note of the `floors` of their owners. One that came later has none."""
    floors = table.notes["floors"]
    return scores > floors.take(owners, mode="clip") * (owners < len(floors))


def nearest_table(nearest: Sparse, count: int, hub: int) -> Table:
    """Keep the `count` nodes that are nearest to each node, and the `hub_size` with which they were found."""
    return Table(nearest, {"floors": floors_of(nearest, count), "hub": np.array([hub])})


def nearest_after(table: Table, count: int, changed: Ids, outward: Sparse, inward: Sparse) -> Table:
    """Give the `changed` nodes their nearest anew, and their places among the nearest of the others.

    Both matrices have a row for each changed node: its scores for all nodes, and the scores of all nodes for it.
    """
    own, others = largest_per_row(outward, count), inward.indices
    enters = exceeds_floor(table, inward.data, others) & ~flags(changed, inward.shape[1])[others]
    owners = np.append(changed[row_numbers(own)], others[enters])
    indices = np.append(own.indices, changed.repeat(lengths(inward))[enters])
    return table.patched(Patch.of(changed, changed, owners, indices, np.append(own.data, inward.data[enters])))
