"""Signal: each value of a slot, regressed on everything else that the slot's holders have (EASE; Steck, 2019)."""

from dataclasses import dataclass

import numpy as np
from scipy import linalg, sparse

from ..arrays import Floats, Integers, Mask, Sparse
from .matrices import lengths, matrix, renumber, runs
from .table import ITSELF, Table

PENALTY = 30
PENALTY_PER_ONE = 0.15
LARGEST_SYSTEM = 5000
MOST_COLUMNS = 15_000
ROWS_OUTSIDE_SAMPLE = 20_000
WEIGHTS_PER_VALUE = 150
WEIGHTS_PER_FACT = 30


@dataclass(frozen=True)
class Ridge:
    """Weights between columns, which are named by slot and value so that they fit another graph's table."""

    slots: Integers
    values: Integers
    starts: Integers
    """The weights for predicting column i are `weights[starts[i]:starts[i + 1]]`, on those `inputs`."""
    inputs: Integers
    weights: Floats

    @classmethod
    def join(cls, table: Table, parts: list[Sparse]) -> "Ridge":
        """From the results of `regress`."""
        outputs, inputs, weights = (
            np.concatenate([getattr(p, name) for p in parts]) for name in ("row", "col", "data")
        )
        used = np.zeros(table.width, bool)
        used[outputs] = used[inputs] = True
        numbers = np.cumsum(used, dtype=np.int32) - 1
        joined = matrix(numbers[outputs], numbers[inputs], (int(used.sum()),) * 2, weights)
        return cls(table.column_slots[used], table.column_values[used], joined.indptr, joined.indices, joined.data)

    def predicting(self, table: Table, slot: int, values: Integers) -> Sparse:
        """For each of `values`, the weights on the table's columns that predict it in `slot`."""
        own = np.flatnonzero(self.slots == slot)
        wanted = np.intersect1d(values, self.values[own], return_indices=True)
        stored = sparse.csr_array((self.weights, self.inputs, self.starts), (len(self.slots),) * 2)[own[wanted[2]]]
        used, inputs = renumber(stored.indices, len(self.slots))
        columns = table.columns(self.slots[used], self.values[used]).astype(np.int32)
        counts = np.zeros(len(values) + 1, np.int32)
        counts[wanted[1] + 1] = lengths(stored)
        starts = np.cumsum(counts, dtype=np.int32)
        return sparse.csr_array((stored.data, columns[inputs], starts), (len(values), table.width))


def regress(table: Table, sampled: Mask, seed: int, slot: int) -> Sparse:
    """The largest weights for the values of one slot, as a COO matrix of predicted columns by input columns."""
    ones = table.ones[_rows(table, sampled, seed, slot)]
    counts = np.bincount(ones.indices, minlength=table.width)
    columns = np.flatnonzero((counts >= 2) & (table.column_slots != ITSELF))
    most_columns = LARGEST_SYSTEM if ones.shape[0] > LARGEST_SYSTEM else MOST_COLUMNS
    if len(columns) > most_columns:
        worth = counts[columns] * np.where(table.column_slots[columns] == slot, 2, 1)
        columns = np.sort(columns[np.argsort(-worth, kind="stable")[:most_columns]])
    ones, counts = ones[:, columns], counts[columns].astype(np.float32)
    outputs = np.flatnonzero(table.column_slots[columns] == slot)
    if len(outputs) == 0:
        return sparse.coo_array((table.width, table.width), dtype=np.float32)
    precision = _Precision(ones, PENALTY + PENALTY_PER_ONE * counts)
    most = min(len(columns), max(WEIGHTS_PER_VALUE, int(WEIGHTS_PER_FACT * counts[outputs].sum() / len(outputs))))
    inputs, weights = np.empty((len(outputs), most), np.int32), np.empty((len(outputs), most), np.float32)
    for run in runs(np.full(len(outputs), len(columns)), 8e6):
        block = precision.rows(outputs[run])
        own = np.arange(len(block)), outputs[run]
        block /= -block[own][:, None]
        block[own] = 0
        best = _largest(np.abs(block) * np.sqrt(counts), most)
        inputs[run], weights[run] = columns[best], np.take_along_axis(block, best, axis=1)
    places = np.repeat(columns[outputs].astype(np.int32), most), inputs.ravel()
    return sparse.coo_array((weights.ravel(), places), (table.width, table.width))


def _largest(sizes: Floats, count: int) -> Integers:
    """The places of each row's largest entries. Packing them in is several times quicker than `np.argpartition`."""
    packed = sizes.astype(np.float32, copy=False).view(np.int32).astype(np.int64)  # non-negative floats sort as bits
    packed <<= 32
    packed |= np.arange(sizes.shape[1])
    packed.partition(sizes.shape[1] - count, axis=1)
    return packed[:, -count:] & 0xFFFFFFFF


class _Precision:
    """The inverse of X'X + diag(penalties), through whichever of the primal and dual systems is smaller."""

    def __init__(self, ones: Sparse, penalties: Floats) -> None:
        self.penalties = penalties
        self.dual = ones.shape[0] < ones.shape[1]
        self.scaled = (ones.T * (1 / penalties)[:, None]).tocsr()
        system = (ones @ self.scaled if self.dual else ones.T.tocsr() @ ones).toarray()
        system[np.diag_indices_from(system)] += 1 if self.dual else penalties
        self.factor = linalg.cho_factor(system.T, lower=True, overwrite_a=True, check_finite=False)

    def rows(self, wanted: Integers) -> Floats:
        own = np.arange(len(wanted)), wanted
        if self.dual:
            solved = linalg.cho_solve(
                self.factor, self.scaled[wanted].toarray().T, overwrite_b=True, check_finite=False
            )
            block: Floats = np.ascontiguousarray((self.scaled @ -np.ascontiguousarray(solved)).T)
            block[own] += 1 / self.penalties[wanted]
            return block
        block = np.zeros((len(wanted), len(self.penalties)), np.float32)
        block[own] = 1
        return np.asarray(linalg.cho_solve(self.factor, block.T, overwrite_b=True, check_finite=False).T)


def _rows(table: Table, sampled: Mask, seed: int, slot: int) -> Integers:
    """The slot's holders, those of the sample first, and no more than the sample has members."""
    holders = np.random.default_rng([seed, slot]).permutation(np.flatnonzero(table.degree(slot)))
    most = int(sampled.sum()) if sampled[holders].any() else ROWS_OUTSIDE_SAMPLE
    return np.sort(holders[np.argsort(~sampled[holders], kind="stable")[:most]])
