"""Record linkage between sources: Fellegi and Sunter's model with one partner each, fitted by EM (Sadinle, 2017).

The E step gives each pair its probability among its rivals. The M step fits the ratio of matches to other pairs by a
logistic regression on those probabilities, so that evidence which is correlated counts once. The rivals of a clear
match show what a hard negative looks like, which is why no examples are needed.
"""

from collections.abc import Iterable

import numpy as np
from scipy.special import expit

from ..arrays import Doubles, Floats, Ids, Integers, Sparse, pair_keys, scramble, sums_by
from ..matrices import lengths
from ..products import paired_dots
from .fields import Compared
from .rivals import CERTAIN, Rivalry
from .sources import Sources
from .vectors import Vectors

_PRIOR = np.array([-9, 6, 2, 3, 5, 1, -1.0])
"""For each of the features. Until the data says otherwise, the same name makes a match likely, and a similar one needs more."""
_PRIOR_PRECISION = np.array([0.2, 0.2, 0.2, 0.2, 0.2, 2, 2])
_MOST_AGREEMENT = 0.95
_STEPS, _SWEEPS = 8, 5
_SAMPLE = 100_000
_FEWEST_PAIRS = 50
_LARGEST_LOG_ODDS = 20


class Linkage:
    def __init__(self, vectors: Vectors, sources: Sources) -> None:
        self._vectors, self._sources = vectors, sources
        self._sizes = sums_by(sources.kinds, sources.is_described)

    def features(self, first: Ids, second: Ids, neighbours: Sparse, compared: Iterable[Compared]) -> Floats:
        """Give a constant; the cosines of names, text, context and neighbours; and what the fields say for and against."""
        vectors, features = self._vectors, np.zeros((len(first), len(_PRIOR)), np.float32)
        if not len(first):
            return features
        features[:, 0] = 1
        for column, tokens in enumerate((vectors.names, vectors.text, vectors.context, neighbours), 1):
            features[:, column] = paired_dots(tokens, first, second)
        is_nameless = (lengths(vectors.names)[first] == 0) | (lengths(vectors.names)[second] == 0)
        features[is_nameless, 1] = features[is_nameless, 2]
        for pairs, _, similarity, information, expected in compared:
            np.add.at(features[:, 5], pairs, similarity * information)
            surprise = (similarity - 1) * np.log1p(-expected.clip(max=_MOST_AGREEMENT))
            np.add.at(features[:, 6], pairs, surprise.astype(np.float32))
        features[:, 5] = np.log1p(features[:, 5])
        return features

    def odds(
        self, first: Ids, second: Ids, known: Doubles, features: Floats, before: Doubles
    ) -> tuple[Doubles, Doubles]:
        """Give each pair's odds without its rivals, and its probability among them.

        `known` is 1, 0 or NaN for each. `before` are earlier probabilities to start from, unless all are 0.
        """
        kinds, sources = self._sources.kinds, self._sources.numbers
        # Two sources have their weights, and each two kinds in them their own, near those.
        strata = [pairs for each in (sources, kinds) for pairs in _strata(pair_keys(each[first], each[second]))]
        luck = scramble(pair_keys(first, second), 0)
        samples = [pairs[luck[pairs] < _SAMPLE / len(pairs)] for pairs in strata]
        ends = [
            (np.unique(pair_keys(kinds[own], sources[other]), return_inverse=True)[1], self._sizes[kinds[own]])
            for own, other in ((first, second), (second, first))
        ]
        rivalry, weights, probabilities = Rivalry(first, second, sources), np.tile(_PRIOR, (len(strata) + 1, 1)), before
        for _ in range(_STEPS):
            owners = np.zeros(len(first), np.intp)
            for number, (pairs, sample) in enumerate(
                zip(strata, samples, strict=True) if probabilities.any() else (), 1
            ):
                weights[number] = _fit(
                    features[sample], probabilities[sample], weights[owners[pairs[0]]], weights[number]
                )
                owners[pairs] = number
            odds = np.exp(
                sum(weights[owners, i] * features[:, i] for i in range(len(_PRIOR))).clip(max=_LARGEST_LOG_ODDS)
            )
            # The regression gives the odds among all pairs. Those of two entities that are still free are higher.
            for end, sizes in ends:
                odds *= (sizes + 1) / ((sizes - sums_by(end, probabilities)[end]).clip(0) + 1)
            odds = odds.clip(max=np.exp(_LARGEST_LOG_ODDS))
            probabilities = rivalry.probabilities(np.where(np.isnan(known), odds, known * CERTAIN), _SWEEPS)
        return odds, probabilities


def _strata(keys: Integers) -> list[Integers]:
    order = np.argsort(keys, kind="stable")
    parts = np.split(order, np.flatnonzero(np.diff(keys[order])) + 1)
    return [part for part in parts if len(part) >= _FEWEST_PAIRS]


def _fit(features: Floats, targets: Doubles, prior: Doubles, start: Doubles) -> Doubles:
    """Newton's method for a logistic regression with a Gaussian prior on its weights."""
    inputs, weights = features.astype(np.float64), start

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
