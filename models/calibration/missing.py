"""The share of statements that the data lacks: assumed, bounded by the data, and measured by users' verdicts.

The data cannot show that much is missing, but it can show that little is. If facts were missing at random, every kind
of fact would have its gaps (mixture-proportion estimation; Bekker and Davis, 2020).
"""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np

from ..arrays import Doubles, Integers
from ..data.facts import Verdict
from ..data.layout import Layout
from ..options import DEFAULT_MISSING
from ..saturation import saturate, unsaturate

_LEAST_ODDS = 0.001
_SHIFTS = np.linspace(-5, 5, 201)
"""Of the logarithm of the odds."""
_SHARED_SPREAD, _OWN_SPREAD = 1.0, 0.5
_MISJUDGED = 0.05
"""The share of verdicts that is taken to be wrong, or to be on estimates that were."""


@dataclass(frozen=True)
class Bound:
    """What the data shows to be complete."""

    odds: float
    """The odds of going missing at random are no higher than this."""
    cause: str


@dataclass(frozen=True)
class Missing:
    odds: float
    """Of going missing at random."""
    basis: str
    """Where the number comes from, as a sentence."""
    assumed: float
    """The share that is missing at random or in batches, which the data cannot bound."""
    is_given: bool = False
    correction: float = 1
    """The factor by which verdicts have moved `odds`. It moves the odds of every rule too."""
    verdicts: tuple[int, float, int] = (0, 0.0, 0)
    """The number of estimates that users have judged, the sum of those, and the number that they held true."""

    @property
    def share(self) -> float:
        """The share of the true statements that the data lacks at random."""
        return self.odds / (1 + self.odds)


def odds_of(share: float) -> float:
    """Turn a share into odds."""
    return share / (1 - share)


def highest_odds(facts: Doubles, breaches: Doubles, everything: float) -> Doubles:
    """Bound the missing odds of all facts, given some that follow a pattern, and the breaches that may be its gaps.

    A complete part says nothing of the rest, which may lack the default share.
    """
    return np.asarray((_highest_mean(breaches) + odds_of(DEFAULT_MISSING) * (everything - facts)) / everything)


def _highest_mean(counts: Doubles) -> Doubles:
    """About the highest Poisson mean that each count would not surprise, at the 2% level."""
    return np.asarray(counts + 2 * np.sqrt(counts) + 3)


def bound_by_counts(holders: Integers) -> Bound:
    """Where many have the same number of values and few have one less, little is missing. Each fact has a holder."""
    counts = np.bincount(np.bincount(holders), minlength=3).astype(np.float64)
    degrees = np.arange(len(counts))
    # Where some have more than is usual, those with one less may lack as many.
    odds = highest_odds((counts * degrees)[2:], (counts * degrees[::-1])[1:-1], len(holders))
    # A number is usual only if clearly more have it than have one less. That a lone hub has it shows nothing.
    odds[counts[2:] <= _highest_mean(counts[1:-1])] = np.inf
    usual = int(odds.argmin()) + 2
    cause = f"Of the entities, {counts[usual]:,.0f} have {usual} values, and {counts[usual - 1]:,.0f} have {usual - 1}."
    return Bound(float(odds.min()), cause)


def choose_missing(given: float | None, *bounds: Bound | None) -> Missing:
    """Honour a share that the user has given, or else take the default as far as the data allows."""
    if given:
        return Missing(odds_of(given), "The definition sets it.", given, True)
    assumed = Bound(odds_of(DEFAULT_MISSING), "It is assumed, since the data does not show it to be lower.")
    lowest = min(filter(None, (assumed, *bounds)), key=lambda bound: bound.odds)
    return Missing(max(lowest.odds, _LEAST_ODDS), lowest.cause, DEFAULT_MISSING)


def measured_by_verdicts(
    assumed: Mapping[str, Missing], verdicts: Sequence[Verdict], layout: Layout
) -> dict[str, Missing]:
    """Move each target's odds to where they best explain the verdicts on its estimates, and on the other targets'."""
    judged = defaultdict(list)
    for triple, is_true, probability, missing, _ in verdicts:
        if probability and missing and (name := layout.resolve(triple[1]).property) in assumed:
            judged[name].append((is_true, probability, odds_of(missing)))
    if not judged:
        return dict(assumed)
    likelihoods, tallies = {}, {}
    for name, rows in judged.items():
        is_true, probabilities, odds = np.array(rows).T
        tallies[name] = len(rows), round(float(probabilities.sum()), 1), int(is_true.sum())
        rates = unsaturate(probabilities) * assumed[name].odds / odds
        chances = (saturate(rates * np.exp(shift)) * (1 - _MISJUDGED) for shift in _SHIFTS)
        likelihoods[name] = np.array([np.log(np.where(is_true, chance + 1e-9, 1 - chance)).sum() for chance in chances])

    apart = -((_SHIFTS[:, None] - _SHIFTS) ** 2) / (2 * _OWN_SPREAD**2)
    shared = int(
        (sum((apart + own).max(axis=1) for own in likelihoods.values()) - _SHIFTS**2 / (2 * _SHARED_SPREAD**2)).argmax()
    )
    measured, count = {}, sum(tally[0] for tally in tallies.values())
    for name, before in assumed.items():
        factor = float(np.exp(_SHIFTS[(apart[shared] + likelihoods.get(name, 0)).argmax()]))
        basis = f"{count:,} verdicts have moved it from {before.share:.2g}."
        measured[name] = replace(
            before,
            odds=min(before.odds * factor, 9),
            basis=basis,
            correction=factor,
            verdicts=tallies.get(name, (0, 0.0, 0)),
        )
    return measured
