"""The form that all signals share: a pair's score is a subject's sparse vector times an object's."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from ..arrays import Doubles, Floats, Integers, Sparse
from .matrices import column_lengths, entries, largest_per_row, lengths, with_values


@dataclass(frozen=True)
class Product:
    """A matrix of subjects by objects, `left @ right.T`, that is only ever computed in parts."""

    left: Sparse
    right: Sparse

    @cached_property
    def right_transposed(self) -> Sparse:
        return self.right.T.tocsr()

    @cached_property
    def steps(self) -> Doubles:
        """For each row, the multiplications that it takes to compute it whole."""
        reach = column_lengths(self.right).astype(np.float32)
        return np.asarray(with_values(self.left, np.ones(self.left.nnz, np.float32)) @ reach, np.float64)

    def transposed(self) -> "Product":
        return Product(self.right, self.left)

    def terms(self, rows: Integers, columns: Integers) -> Sparse:
        """A row for each pair (rows[i], columns[i]): the terms whose sum is its entry."""
        return self.left[rows].multiply(self.right[columns])

    def quicker_by_pair(self, rows: Integers, places: Integers, columns: Integers) -> bool:
        """Whether `terms` beats computing whole rows, as it does where few of a row's entries are wanted."""
        left, right = self.left.indptr, self.right.indptr
        by_pair = (left[rows + 1] - left[rows])[places].sum() + (right[columns + 1] - right[columns]).sum()
        steps = self.steps[rows]
        # An entry of a block that is too wide to be spread out is found by reading through its row.
        wide = len(rows) * self.right.shape[0] > 30 * (steps.sum() + len(places))
        return bool(by_pair < steps.sum() + (steps[places].sum() / 8 if wide else 0))

    def at(self, rows: Integers, places: Integers, columns: Integers) -> Floats:
        """The entries (rows[places[i]], columns[i])."""
        if self.quicker_by_pair(rows, places, columns):
            return np.asarray(self.terms(rows[places], columns) @ np.ones(self.left.shape[1], np.float32))
        return entries(self.left[rows] @ self.right_transposed, places, columns)

    def row_sums(self) -> Floats:
        sums: Floats = self.left @ self.right.sum(axis=0)
        return sums

    def with_shorter_rows(self, steps: float) -> "Product":
        """Only the largest entries in each row of `left`, so that the whole takes about `steps`."""
        if self.steps.sum() <= steps:
            return self
        kept = np.ceil(lengths(self.left) * (steps / self.steps.sum())).astype(np.int64)
        return Product(largest_per_row(self.left, kept), self.right)

    def with_shorter_columns(self, steps: float) -> "Product":
        """Only the largest entries in each column of `right`, so that the whole takes at most `steps`."""
        if self.steps.sum() <= steps:
            return self
        uses, length = column_lengths(self.left), lengths(self.right_transposed)
        most = int(length.max())
        while most > 1 and uses @ np.minimum(length, most).astype(np.int64) > steps:
            most //= 2
        return Product(self.left, largest_per_row(self.right_transposed, most).T.tocsr())
