"""Names for array types, and the few operations on sorted ids that every module needs."""

from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

Ids: TypeAlias = NDArray[np.int32]
Keys: TypeAlias = NDArray[np.int64]
Mask: TypeAlias = NDArray[np.bool_]
Floats: TypeAlias = NDArray[np.float32]
Doubles: TypeAlias = NDArray[np.float64]
Integers: TypeAlias = NDArray[np.integer[Any]]
Sparse: TypeAlias = Any
"""A `scipy.sparse.csr_array`; scipy ships no types."""


def pair_keys(first: Integers, second: Integers) -> Keys:
    """One number per pair, which sorts as the pairs do."""
    return (first.astype(np.int64) << 32) | second


def split_keys(keys: Keys) -> tuple[Ids, Ids]:
    return (keys >> 32).astype(np.int32), (keys & 0xFFFFFFFF).astype(np.int32)


def run_starts(ascending: Integers) -> Mask:
    """True at the first of each run of equal values."""
    starts = np.ones(len(ascending), np.bool_)
    starts[1:] = ascending[1:] != ascending[:-1]
    return starts


def distinct(values: Integers) -> NDArray[Any]:
    """As `np.unique`, whose hash table is many times slower than a sort on millions of integers."""
    ascending = np.sort(values)
    return ascending[run_starts(ascending)]


def locate(ascending: Integers, wanted: Integers) -> Keys:
    """The position of each wanted value, or -1."""
    if not len(ascending):
        return np.full(wanted.shape, -1, np.int64)
    # With unequal types, numpy would convert the long array on every call.
    positions = ascending.searchsorted(wanted.astype(ascending.dtype, copy=False))
    return np.where(ascending.take(positions, mode="clip") == wanted, positions, -1)


def contains(ascending: Integers, wanted: Integers) -> Mask:
    return locate(ascending, wanted) >= 0


def flags(ids: Integers, size: int) -> Mask:
    mask = np.zeros(size, np.bool_)
    mask[ids] = True
    return mask


def ids_of(mask: Mask) -> Ids:
    return np.flatnonzero(mask).astype(np.int32)


def positions_of(ids: Integers, size: int) -> Ids:
    """For each id below `size`, its position in `ids`, or -1."""
    positions = np.full(size, -1, np.int32)
    positions[ids] = np.arange(len(ids), dtype=np.int32)
    return positions


def expand(starts: Integers, stops: Integers) -> tuple[Keys, Keys]:
    """Every index in the ranges [start, stop), after the number of the range that it lies in."""
    lengths = stops - starts
    owners = np.arange(len(starts)).repeat(lengths)
    return owners, np.arange(len(owners)) + (stops - lengths.cumsum())[owners]


def matches(ascending: Integers, wanted: Integers) -> tuple[Keys, Keys]:
    """A join: every pair of positions, in `wanted` and in `ascending`, that hold the same value."""
    wanted = wanted.astype(ascending.dtype, copy=False)
    return expand(ascending.searchsorted(wanted), ascending.searchsorted(wanted, "right"))


def scramble(keys: Integers, seed: int) -> Doubles:
    """A number in [0, 1) that looks random but depends on the key and seed alone (the SplitMix64 finaliser)."""
    bits = keys.astype(np.uint64) + np.uint64((seed + 1) * 0x9E3779B97F4A7C15 % 2**64)
    for shift, factor in ((30, 0xBF58476D1CE4E5B9), (27, 0x94D049BB133111EB)):
        bits ^= bits >> np.uint64(shift)
        bits *= np.uint64(factor)
    bits ^= bits >> np.uint64(31)
    return (bits >> np.uint64(11)).astype(np.float64) / 2**53
