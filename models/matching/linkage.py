"""Record linkage between sources: Fellegi and Sunter's model with one partner each, fitted by EM (Sadinle, 2017).

The E step gives each pair its probability among its rivals. The M step fits the ratio of matches to other pairs by a
logistic regression on those probabilities, so that evidence which is correlated counts once. The rivals of a clear
match show what a hard negative looks like, which is why no examples are needed.
"""

import numpy as np
from scipy.special import expit

from ..arrays import Doubles, Floats, Ids, Integers, pair_keys, scramble, sums_by
from .rivals import CERTAIN, Rivalry
from .sources import Sources

FEATURES = ("constant", "name", "text", "context", "neighbours", "agreeing", "surprise")
_PRIOR = np.array([-9, 6, 2, 3, 5, 1, -1.0])
"""Until the data says otherwise, the same name makes a match likely, and a similar one needs more."""
_PRIOR_PRECISION = np.array([0.2, 0.2, 0.2, 0.2, 0.2, 2, 2])
_STEPS = 8
_SAMPLE = 100_000
_FEWEST_PAIRS = 50
_LARGEST_LOG_ODDS = 20


def link(
    first: Ids, second: Ids, features: Floats, known: Doubles, before: Doubles, sources: Sources, groups: Ids
) -> tuple[Doubles, Doubles]:
    """Give each pair's odds without its rivals, and its probability among them.

    `known` is 1, 0 or NaN. `before` are earlier probabilities to start from, if any is above 0.
    """
    kinds = sources.kinds
    sizes = sums_by(kinds, sources.is_described)
    strata = _strata(pair_keys(sources.numbers[first], sources.numbers[second]))
    substrata = _strata(pair_keys(kinds[first], kinds[second]))
    rivalry, luck = Rivalry(first, second, sources.numbers), scramble(pair_keys(first, second), 0)
    ends = [
        np.unique(pair_keys(kinds[own], sources.numbers[other]), return_inverse=True)[1]
        for own, other in ((first, second), (second, first))
    ]
    probabilities = before
    weights: dict[int, Doubles] = {}
    for _ in range(_STEPS):
        log_odds, priors = features @ _PRIOR, np.zeros(len(first), np.intp)
        fitted = [_PRIOR]
        for pairs in (*strata, *substrata) if probabilities.any() else ():
            sample = pairs[luck[pairs] < _SAMPLE / len(pairs)]
            own = _fit(features[sample], probabilities[sample], fitted[priors[pairs[0]]], weights.get(len(fitted)))
            weights[len(fitted)], priors[pairs], log_odds[pairs] = own, len(fitted), features[pairs] @ own
            fitted.append(own)
        # The regression gives the odds among all pairs. Those of two entities that are still free are higher.
        for end, entities in zip(ends, (first, second), strict=True):
            size = sizes[kinds[entities]]
            log_odds -= np.log((size - sums_by(end, probabilities)[end]).clip(0) + 1) - np.log(size + 1)
        odds = np.exp(log_odds.clip(max=_LARGEST_LOG_ODDS))
        probabilities = rivalry.probabilities(np.where(np.isnan(known), odds, known * CERTAIN), 5)
    link.weights = weights
    return odds, probabilities


def _strata(keys: Integers) -> list[Integers]:
    order = np.argsort(keys, kind="stable")
    parts = np.split(order, np.flatnonzero(np.diff(keys[order])) + 1)
    return [part for part in parts if len(part) >= _FEWEST_PAIRS]


def _fit(features: Floats, targets: Doubles, prior: Doubles, start: Doubles | None) -> Doubles:
    """Newton's method for a logistic regression with a Gaussian prior on its weights."""
    inputs, weights = features.astype(np.float64), prior if start is None else start

    def loss(weights: Doubles) -> float:
        scores = inputs @ weights
        return float(np.logaddexp(0, scores).sum() - targets @ scores + _PRIOR_PRECISION @ (weights - prior) ** 2 / 2)

    for _ in range(4):
        fitted = expit(inputs @ weights)
        gradient = inputs.T @ (fitted - targets) + _PRIOR_PRECISION * (weights - prior)
        step = np.linalg.solve(inputs.T * (fitted * (1 - fitted)) @ inputs + np.diag(_PRIOR_PRECISION), gradient)
        before = loss(weights)
        while loss(weights - step) > before + 1e-6:
            step /= 2
        weights = weights - step
    return weights
