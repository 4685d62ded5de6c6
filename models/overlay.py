"""The sparse part of a property's estimates: entries that are laid over the dense part."""

from dataclasses import dataclass

import numpy as np
from scipy import sparse

from .arrays import Floats, Ids, Integers, Keys, Sparse, expand, locate


@dataclass(frozen=True)
class Lines:
    """A sparse matrix by rows, in which a stored zero counts."""

    starts: Ids
    columns: Ids
    values: Floats

    @classmethod
    def of(cls, matrix: Sparse) -> "Lines":
        matrix.sort_indices()
        return cls(matrix.indptr.astype(np.int32, copy=False), matrix.indices.astype(np.int32, copy=False), matrix.data)

    def __len__(self) -> int:
        return len(self.starts) - 1

    def entries(self, rows: Integers) -> tuple[Keys, Ids, Floats]:
        """For each entry of these rows: its row's position among them, its column and its value."""
        if len(rows) == 1:
            span = slice(self.starts[rows[0]], self.starts[rows[0] + 1])
            return np.zeros(span.stop - span.start, np.int64), self.columns[span], self.values[span]
        owners, slots = expand(self.starts[rows], self.starts[rows + 1])
        return owners, self.columns[slots], self.values[slots]

    def maxima(self) -> Floats:
        maxima = np.zeros(len(self), np.float32)
        filled = np.flatnonzero(np.diff(self.starts))
        maxima[filled] = np.maximum.reduceat(self.values, self.starts[filled])
        return maxima

    def write(self, block: Floats, rows: Integers, columns: Integers, width: int) -> None:
        owners, found, values = self.entries(rows)
        if len(columns) == width:
            block[owners, found] = values
            return
        places = locate(columns, found)
        wanted = places >= 0
        block[owners[wanted], places[wanted]] = values[wanted]

    def slots(self, rows: Integers, columns: Integers) -> Keys:
        """Where each pair is stored, or -1: a binary search within every pair's row at once."""
        if not len(self.columns):
            return np.full(len(rows), -1, np.int64)
        low, stops = self.starts[rows].astype(np.int64), self.starts[rows + 1]
        high = stops.astype(np.int64)
        for _ in range(int((high - low).max(initial=0)).bit_length()):
            middle = (low + high) >> 1
            before = (self.columns.take(middle, mode="clip") < columns) & (middle < high)
            low, high = np.where(before, middle + 1, low), np.where(before, high, middle)
        return np.where((low < stops) & (self.columns.take(low, mode="clip") == columns), low, -1)


@dataclass(frozen=True)
class Overlay:
    by_row: Lines
    by_column: Lines

    @classmethod
    def of(cls, rows: Ids, columns: Ids, values: Floats, shape: tuple[int, int], symmetric: bool) -> "Overlay":
        """From distinct entries. If `symmetric`, both twins are among them."""
        matrix = sparse.csr_array((values, (rows, columns)), shape=shape)
        by_row = Lines.of(matrix)
        return cls(by_row, by_row if symmetric else Lines.of(matrix.T.tocsr()))

    def write_block(self, block: Floats, rows: Integers, columns: Integers) -> None:
        height, width = len(self.by_row), len(self.by_column)
        if len(rows) * width <= len(columns) * height:
            self.by_row.write(block, rows, columns, width)
        else:
            self.by_column.write(block.T, columns, rows, height)

    def write_pairs(self, values: Floats, rows: Integers, columns: Integers) -> None:
        slots = self.by_row.slots(rows, columns)
        values[slots >= 0] = self.by_row.values[slots[slots >= 0]]
