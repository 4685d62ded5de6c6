"""Some rows of a matrix, so that one piece of code computes either a whole product or a small part of it."""

from dataclasses import dataclass

import numpy as np
from scipy import sparse

from . import kernels
from .arrays import NO_IDS, Ids, Integers, Sparse, contains, flags, ids_of
from .kernels import read_only

_NO_ROWS = read_only(np.zeros(1, np.int32), NO_IDS, np.empty(0, np.float32))


@dataclass(frozen=True)
class Rows:
    """Without a choice it is all of them, and nothing is copied."""

    chosen: Ids | None = None
    """Ascending, if they are to be looked up."""

    def of(self, source: Sparse) -> Sparse:
        """Take them from an array, or from a matrix, whose rows past its end are empty."""
        if self.chosen is None:
            return source
        if isinstance(source, np.ndarray):
            return source[self.chosen]
        below, rows = read_only(source.indptr, source.indices, source.data), kernels.ids(self.chosen)
        starts, columns, values = kernels.joined_rows(below, rows, np.empty(0, np.bool_), _NO_ROWS, rows)
        return sparse.csr_array((values, columns, starts), (len(rows), source.shape[1]))

    def covers(self, wanted: Integers) -> bool:
        """Tell whether these rows are all among them."""
        return self.chosen is None or bool(contains(self.chosen, wanted).all())

    def places(self, wanted: Ids) -> Ids:
        """Give the position of each of these rows among them."""
        return wanted if self.chosen is None else self.chosen.searchsorted(wanted).astype(np.int32)

    def reached(self, left: Sparse) -> tuple[Sparse, "Rows"]:
        """Drop the empty columns from these rows of a left factor. Give the rows of a right factor that go with it."""
        if self.chosen is None:
            return left, self
        used, places = ids_of(flags(left.indices, left.shape[1])), np.empty(left.shape[1], np.int32)
        places[used] = np.arange(len(used))
        shape = left.shape[0], len(used)
        return sparse.csr_array((left.data, places.take(left.indices), left.indptr), shape), Rows(used)
