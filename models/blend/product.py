"""The form that all signals share: a pair's score is a subject's sparse vector times an object's."""

from dataclasses import dataclass
from functools import cached_property

from ..arrays import Floats, Integers, Sparse
from .matrices import entries


@dataclass(frozen=True)
class Product:
    """A matrix of subjects by objects, `left @ right.T`, that is only ever computed a few rows at a time."""

    left: Sparse
    right: Sparse

    @cached_property
    def right_transposed(self) -> Sparse:
        return self.right.T.tocsr()

    def transposed(self) -> "Product":
        return Product(self.right, self.left)

    def block(self, rows: slice | Integers) -> Sparse:
        return self.left[rows] @ self.right_transposed

    def at(self, rows: Integers, places: Integers, columns: Integers) -> Floats:
        """The entries (rows[places[i]], columns[i])."""
        return entries(self.block(rows), places, columns)

    def row_sums(self) -> Floats:
        sums: Floats = self.left @ self.right.sum(axis=0)
        return sums
