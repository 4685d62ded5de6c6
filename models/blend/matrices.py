"""The few operations on sparse matrices that scipy lacks."""

from collections.abc import Iterator
from itertools import pairwise

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from scipy import sparse

from ..arrays import Doubles, Floats, Integers, Mask, Sparse, distinct, pair_keys


def matrix(rows: Integers, columns: Integers, shape: tuple[int, int], values: Floats | None = None) -> Sparse:
    """Ones, or `values`, at the given places. Repeated places add up."""
    data = np.ones(len(rows), np.float32) if values is None else values.astype(np.float32, copy=False)
    return sparse.csr_array((data, (rows.astype(np.int32, copy=False), columns.astype(np.int32, copy=False))), shape)


def lengths(source: Sparse) -> Integers:
    return np.asarray(np.diff(source.indptr))


def column_lengths(source: Sparse) -> Integers:
    # np.bincount would first copy the indices to a wider type.
    counts = np.zeros(source.shape[1], np.int32)
    np.add.at(counts, source.indices, np.int32(1))
    return counts


def row_numbers(source: Sparse) -> Integers:
    """The row of each stored entry."""
    return np.repeat(np.arange(source.shape[0], dtype=np.int32), lengths(source))


def with_values(source: Sparse, values: Floats) -> Sparse:
    """The same places, shared with `source`, holding other values."""
    return sparse.csr_array((values.astype(np.float32, copy=False), source.indices, source.indptr), source.shape)


def keep(source: Sparse, kept: Mask) -> Sparse:
    """Only the stored entries where `kept` is true."""
    places = np.flatnonzero(kept)
    starts = np.searchsorted(places, source.indptr).astype(source.indptr.dtype)
    return sparse.csr_array((source.data[places], source.indices[places], starts), source.shape)


def largest_per_row(source: Sparse, count: int | Integers) -> Sparse:
    """Only the `count` largest stored entries of each row. The choice in one row does not depend on the others."""
    length = lengths(source)
    long_rows = np.flatnonzero(length > count)
    if len(long_rows) == 0:
        return source
    kept = np.repeat(length <= count, length)
    # Rows of about one length are padded to a dense array, which numpy partitions in one call.
    widths = np.ceil(1.5 ** np.ceil(np.log(length[long_rows] + 1) / np.log(1.5))).astype(np.int64)
    negated = np.concatenate([-source.data, np.zeros(widths.max(), source.dtype)])
    groups = pair_keys(widths, np.broadcast_to(count, length.shape)[long_rows])
    for group in distinct(groups):
        rows, (width, wanted) = long_rows[groups == group], divmod(int(group), 1 << 32)
        padded = sliding_window_view(negated, width)[source.indptr[rows]]
        padded[np.arange(width) >= length[rows, None]] = np.inf
        kept[source.indptr[rows, None] + np.argpartition(padded, wanted - 1, axis=1)[:, :wanted]] = True
    return keep(source, kept)


def entries(source: Sparse, rows: Integers, columns: Integers) -> Floats:
    """The entries (rows[i], columns[i])."""
    if source.nnz == 0 or len(rows) == 0:
        return np.zeros(len(rows), source.dtype)
    height, width = source.shape
    # scipy searches a row for each entry. Unless the matrix is very sparse, spreading it out is quicker.
    if height * width <= 30 * (source.nnz + len(rows)):
        return np.asarray(source.toarray().ravel()[rows.astype(np.int64) * width + columns])
    return np.asarray(source[rows, columns])


def runs(costs: Integers | Doubles, limit: float) -> Iterator[slice]:
    """Cut a sequence into consecutive runs that each cost about `limit`."""
    total = np.cumsum(costs, dtype=np.float64)
    cuts = np.searchsorted(total, np.arange(limit, total.max(initial=0), limit), "right")
    for start, stop in pairwise(sorted({0, *cuts.tolist(), len(total)})):
        yield slice(start, stop)


def renumber(keys: Integers, bound: int) -> tuple[Integers, Integers]:
    """The distinct keys, all below `bound`, and the position of each key among them."""
    if bound > 20 * len(keys):
        return np.unique(keys, return_inverse=True)
    # A bitmap is far quicker than sorting, and needs less memory.
    present = np.zeros(bound, bool)
    present[keys] = True
    return np.flatnonzero(present), (np.cumsum(present, dtype=np.int32) - 1)[keys]
