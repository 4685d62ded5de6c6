"""Turning scores into probabilities, on held-out facts.

Hide a share h of the facts. If pairs of some kind are then hidden facts with odds `r` against being unknown, and the
data lacks a share m of the true statements at random, an unknown pair of that kind is true with probability
`r * m / ((1 - m) * h)`.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import pairwise

import numpy as np

from .arrays import Doubles, Floats, Mask, flags
from .curve import Curve, Examples, fit_curve
from .rates import Link
from .sheet import Cells, Sheet, among
from .table import saturate
from .targets import Traits
from .warp import Warp, sigmoid

BANDS = (0.0, 0.001, 0.01, 0.03, 0.1, 0.3, 0.6, 1.0)
_MOST_FACTS = 6000
_PAIRS_PER_FACT = 1000
_LEAST_PAIRS, _MOST_PAIRS = 60_000, 3_000_000


@dataclass(frozen=True)
class Trial:
    """One target in one hold-out."""

    sheet: Sheet
    hidden: Cells
    share: float
    listed: Cells
    logits: Floats

    @cached_property
    def hits(self) -> Mask:
        """Which of the listed pairs are hidden facts."""
        return among(self.listed, self.hidden)

    @cached_property
    def lasting(self) -> tuple[Mask, Mask]:
        """The rows and columns whose unknown pairs are alike here and in the whole graph."""
        rows, columns = _comparable(self.sheet)
        traits = self.sheet.target.traits
        if traits.values != "many":
            rows = rows & ~flags(self.hidden.rows, len(rows))
        if traits.inverse_values != "many":
            columns = columns & ~flags(self.hidden.columns, len(columns))
        return rows, columns

    def unknown_logits(self) -> Floats:
        rows, columns = self.lasting
        return self.logits[~self.hits & rows[self.listed.rows] & columns[self.listed.columns]]


@dataclass(frozen=True)
class Band:
    """The hidden facts among the pairs whose probability lies between two bounds."""

    low: float
    high: float
    expected: float
    found: int


@dataclass(frozen=True)
class Calibration:
    traits: Traits
    share: float
    curve: Curve
    rest_factor: float
    warp: Warp | None
    """None if the shortlist is not used."""
    power: float = 1.0
    """Sharpens or flattens the choice among the values, where a subject has exactly one."""

    @property
    def to_missing(self) -> float:
        return self.traits.missing / (1 - self.traits.missing) / self.share

    @cached_property
    def link(self) -> Link:
        return self.curve.link(self.rest_factor * (1 if self.traits.exclusive else self.to_missing), self.power)

    def of_listed(self, logits: Floats) -> Floats:
        """Probabilities; for a single-valued relation, the chances of being hidden, which are yet to be scaled."""
        odds: Floats = np.exp(np.clip(self.warp(logits) if self.warp else logits, -30, 30))
        if self.traits.exclusive:
            return np.maximum((odds / (1 + odds)) ** np.float32(self.power), np.float32(1e-16))
        return saturate(odds * np.float32(self.to_missing))


@dataclass(frozen=True)
class Fit:
    """A calibration for the graphs of the hold-outs, with what it takes to move it to the whole graph."""

    calibration: Calibration
    bands: list[Band]
    pairs: int
    rest_mass: float
    unknown_logits: Floats
    folds: int

    def on_whole_graph(self, sheet: Sheet, listed: Cells, logits: Floats, seed: int) -> Calibration:
        """With every fact in sight the scores shift. The unknown pairs are the same, so their levels must stay."""
        calibration = self.calibration
        rows, columns = _comparable(sheet)
        mass = _mass(calibration, sheet.draw(rows, columns, [listed], self.pairs, seed))
        factor = float(np.clip((self.rest_mass + 1) / (mass + 1), 0.25, 4))
        logits = logits[rows[listed.rows] & columns[listed.columns]]
        warp = calibration.warp and calibration.warp.after_matching(logits, self.unknown_logits, self.folds)
        return replace(calibration, rest_factor=factor, warp=warp)


def calibrate(trials: Sequence[Trial], seed: int) -> Fit:
    """The curve is fitted on the pairs that the trials' shortlists leave."""
    target = trials[0].sheet.target
    traits, share = target.traits, float(np.mean([trial.share for trial in trials]))
    pairs = int(np.clip(_PAIRS_PER_FACT * sum(len(trial.hidden.rows) for trial in trials), _LEAST_PAIRS, _MOST_PAIRS))
    hidden_parts, unknown_parts, logit_parts, hit_parts = [], [], [], []
    for fold, trial in enumerate(trials):
        sheet = trial.sheet
        rows, columns = _judged(trial)
        left = trial.hidden.only(sheet.is_scored(trial.hidden) & ~among(trial.hidden, trial.listed))
        hidden_parts.append(sheet.examples(left))
        # With the hidden pairs among the others, the odds that come out are a chance, and a row's chances add up.
        without = [trial.listed] if traits.exclusive else [trial.listed, trial.hidden]
        unknown_parts.append(sheet.draw(rows, columns, without, pairs // len(trials), seed + fold))
        judged = sheet.is_sampled(trial.listed) & rows[trial.listed.rows] & columns[trial.listed.columns]
        logit_parts.append(trial.logits[judged])
        hit_parts.append(trial.hits[judged])

    hidden, unknown = Examples.join(hidden_parts), Examples.join(unknown_parts)
    prior_odds = (len(hidden.scores) + 0.5) / (unknown.weights.sum() + 5)
    curve = fit_curve(_thinned(hidden), unknown, target.symmetric, prior_odds)
    logits, hits = np.concatenate(logit_parts), np.concatenate(hit_parts)
    warp = Warp.fit(logits, hits) if any(len(trial.logits) for trial in trials) else None
    calibration = Calibration(traits, share, curve, 1.0, warp)
    first = trials[0]
    return Fit(
        calibration,
        _bands(calibration, hidden, unknown, warp(logits) if warp else logits, hits),
        pairs // len(trials),
        _mass(calibration, first.sheet.draw(*first.lasting, [first.listed, first.hidden], pairs // len(trials), seed)),
        np.concatenate([trial.unknown_logits() for trial in trials]),
        len(trials),
    )


def _judged(trial: Trial) -> tuple[Mask, Mask]:
    """Where everyone has a value, the lack of one says nothing, so only those whose value was hidden count."""
    sheet, traits = trial.sheet, trial.sheet.target.traits
    return (
        flags(trial.hidden.rows, sheet.shape[0]) if traits.values == "one" else sheet.subjects.open,
        flags(trial.hidden.columns, sheet.shape[1]) if traits.inverse_values == "one" else sheet.objects.open,
    )


def _thinned(examples: Examples) -> Examples:
    step = len(examples.scores) // _MOST_FACTS + 1
    scores, subjects, objects, weights = examples
    return Examples(scores[::step], subjects[::step], objects[::step], weights[::step] * step)


def _mass(calibration: Calibration, pairs: Examples) -> float:
    return float(pairs.weights @ saturate(_rates(calibration, calibration.curve.logits(pairs))))


def _comparable(sheet: Sheet) -> tuple[Mask, Mask]:
    """Hiding leaves many ends without a fact, so where an end can have several, only those that have some count."""
    traits = sheet.target.traits
    rows, columns = (
        axis.sampled & (axis.degrees > 0 if values == "many" else axis.open)
        for axis, values in ((sheet.subjects, traits.values), (sheet.objects, traits.inverse_values))
    )
    return rows, columns


def _rates(calibration: Calibration, logits: Doubles) -> Floats:
    factor = 1 if calibration.traits.exclusive else calibration.to_missing
    return (np.exp(np.minimum(logits, 30)) * factor).astype(np.float32)


def _bands(calibration: Calibration, hidden: Examples, unknown: Examples, logits: Floats, hits: Mask) -> list[Band]:
    if calibration.traits.exclusive:
        return []
    every = np.concatenate([calibration.curve.logits(hidden), calibration.curve.logits(unknown), logits])
    found = np.concatenate([hidden.weights, np.zeros(len(unknown.weights)), hits])
    expected = np.concatenate([hidden.weights, unknown.weights, np.ones(len(logits))]) * sigmoid(every)
    places = np.searchsorted(BANDS[1:-1], saturate(_rates(calibration, every)), side="right")
    totals = zip(pairwise(BANDS), *(np.bincount(places, x, len(BANDS) - 1) for x in (expected, found)), strict=True)
    return [Band(low, high, round(float(mass), 1), round(count)) for (low, high), mass, count in totals if mass + count]
