"""The cheap, dense part of a property's estimates: a function of the score, times a factor for each end."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from .arrays import Doubles, Floats, Ids, Integers, Mask
from .scores import Scores

# A score's sign, exponent and first nine bits index a table, so neighbouring entries differ by 0.2% at most.
_DROPPED_BITS = 14


@dataclass(frozen=True)
class Link:
    """A rising function of the score, linear between its points and flat beyond them."""

    scores: Doubles
    rates: Doubles

    @cached_property
    def _table(self) -> Floats:
        scores = (np.arange(1 << 32 - _DROPPED_BITS, dtype=np.uint32) << _DROPPED_BITS).view(np.float32)
        finite = np.where(np.isfinite(scores), scores, np.float32(0))
        return np.interp(finite, self.scores, self.rates).astype(np.float32)

    def __call__(self, scores: Floats) -> Floats:
        slots = np.empty(scores.shape, np.intp)
        np.right_shift(scores.view(np.uint32), _DROPPED_BITS, out=slots)
        return self._table.take(slots, mode="wrap")


@dataclass(frozen=True)
class End:
    """What depends on one candidate alone. Both factors are 0 for a candidate that gets no estimates."""

    factors: Floats
    base: Floats
    """Takes the place of the score and `factors` in a pair with a factless end."""
    factless: Mask

    @cached_property
    def any_factless(self) -> bool:
        return bool(self.factless.any())

    def scaled(self, by: Doubles) -> "End":
        return replace(self, factors=(self.factors * by).astype(np.float32), base=(self.base * by).astype(np.float32))


@dataclass(frozen=True)
class Bans:
    """Pairs that are no candidates because of the kinds of their two ends."""

    subject_kinds: Ids
    object_kinds: Ids
    allowed: NDArray[np.bool_]

    def allow(self, rows: Integers, columns: Integers) -> Mask:
        return self.allowed[self.subject_kinds[rows], self.object_kinds[columns]]


@dataclass(frozen=True)
class Rates:
    """Positions are those of the candidates. The two ends' factors are multiplied first, to keep twins equal."""

    scores: Scores
    link: Link
    subjects: End
    objects: End
    bans: Bans | None

    @property
    def shape(self) -> tuple[int, int]:
        return len(self.subjects.factors), len(self.objects.factors)

    def block(self, rows: Integers, columns: Integers) -> Floats:
        subjects, objects = self.subjects, self.objects
        rates = self.link(self.scores.block(rows, columns))
        rates *= subjects.factors[rows][:, None] * objects.factors[columns]
        if subjects.any_factless:
            factless = subjects.factless[rows]
            rates[factless] = subjects.base[rows[factless]][:, None] * objects.base[columns]
        if objects.any_factless:
            factless = objects.factless[columns]
            rates[:, factless] = subjects.base[rows][:, None] * objects.base[columns[factless]]
        if self.bans:
            rates *= self.bans.allow(rows[:, None], columns)
        return rates

    def pairs(self, rows: Integers, columns: Integers) -> Floats:
        subjects, objects = self.subjects, self.objects
        rates = self.link(self.scores.pairs(rows, columns))
        rates *= subjects.factors[rows] * objects.factors[columns]
        if subjects.any_factless or objects.any_factless:
            factless = subjects.factless[rows] | objects.factless[columns]
            rates[factless] = subjects.base[rows[factless]] * objects.base[columns[factless]]
        if self.bans:
            rates *= self.bans.allow(rows, columns)
        return rates

    def transposed(self) -> "Rates":
        scores, bans = self.scores, self.bans
        return Rates(
            Scores(scores.object_rows, scores.subject_values, scores.object_values, scores.subject_rows),
            self.link,
            self.objects,
            self.subjects,
            bans and Bans(bans.object_kinds, bans.subject_kinds, bans.allowed.T),
        )
