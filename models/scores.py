"""Low-rank scores that come out the same to the last bit, however they are computed.

A matrix product sums in an order that depends on its shape, so rounding would give one pair different scores in
different queries, and pages of an answer could overlap. Vectors are therefore rounded until no sum is: each is a
power of two times whole numbers whose length is under 2**12, so any partial sum fits float32's 24 bits.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from .arrays import Floats, Ids, Integers, Keys, locate

_LENGTH = 4000
_THIN = 4
"""Up to this many rows, multiplying by all vectors in place is quicker than gathering those that are wanted."""
_PAIRS_AT_ONCE = 4096


def quantise(vectors: Floats) -> Floats:
    lengths = np.sqrt(np.einsum("ij,ij->i", vectors, vectors))
    _, exponents = np.frexp(np.maximum(lengths, 1e-9) / _LENGTH)
    units = np.ldexp(np.float32(1), exponents)[:, None]
    rounded: Floats = np.rint(vectors / units) * units
    return rounded


@dataclass(frozen=True)
class Vectors:
    """Quantised vectors for some nodes."""

    nodes: Ids
    values: Floats


@dataclass(frozen=True)
class Factor:
    """The vectors of one end's candidates. A candidate that has none counts as zero."""

    vectors: Vectors
    candidates: Ids

    @cached_property
    def _span(self) -> tuple[Floats, Keys]:
        """The stretch of the vectors that the candidates use, and each one's row there, or -1."""
        rows = locate(self.vectors.nodes, self.candidates)
        used = rows[rows >= 0]
        first, last = (used[0], used[-1]) if len(used) else (0, -1)
        return self.vectors.values[first : last + 1], np.maximum(rows - first, -1)

    def take(self, positions: Integers) -> Floats:
        values, rows = self._span
        if not len(values):
            return np.zeros((len(positions), values.shape[1]), np.float32)
        rows = rows[positions]
        taken = values.take(rows, axis=0)
        taken[rows < 0] = 0
        return taken

    def lengths(self) -> Floats:
        values, rows = self._span
        lengths: Floats = np.append(np.sqrt(np.einsum("ij,ij->i", values, values)), np.float32(0))[rows]
        return lengths

    def dots(self, others: Floats, positions: Integers) -> Floats:
        """Shape (others, positions)."""
        values, rows = self._span
        if len(values) > _THIN * len(positions):
            return others @ self.take(positions).T
        dots = np.zeros((len(others), len(values) + 1), np.float32)
        for other, row in zip(others, dots, strict=True):
            if other.any():
                np.matmul(values, other, out=row[:-1])
        return dots.take(rows if len(positions) == len(rows) else rows[positions], axis=1)


@dataclass(frozen=True)
class Scores:
    """What the subject's row says of the object as a value, plus what the object's row says of the subject."""

    subject_rows: Factor
    object_values: Factor
    subject_values: Factor
    object_rows: Factor

    def left(self, rows: Integers) -> tuple[Floats, Floats]:
        return self.subject_rows.take(rows), self.subject_values.take(rows)

    def right(self, columns: Integers) -> tuple[Floats, Floats]:
        return self.object_values.take(columns), self.object_rows.take(columns)

    def block(self, rows: Integers, columns: Integers) -> Floats:
        if len(rows) <= _THIN:
            first, second = self.left(rows)
            return self.object_values.dots(first, columns) + self.object_rows.dots(second, columns)
        if len(columns) <= _THIN:
            first, second = self.right(columns)
            return (self.subject_rows.dots(first, rows) + self.subject_values.dots(second, rows)).T
        left, right = self.left(rows), self.right(columns)
        scores = left[0] @ right[0].T
        if left[1].any() and right[1].any():
            scores += left[1] @ right[1].T
        return scores

    def pairs(self, rows: Integers, columns: Integers) -> Floats:
        scores = np.empty(len(rows), np.float32)
        for start in range(0, len(rows), _PAIRS_AT_ONCE):
            part = slice(start, start + _PAIRS_AT_ONCE)
            left, right = self.left(rows[part]), self.right(columns[part])
            scores[part] = np.einsum("ij,ij->i", left[0], right[0]) + np.einsum("ij,ij->i", left[1], right[1])
        return scores
