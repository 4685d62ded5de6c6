"""Duplicates within one source: Fellegi and Sunter's model (1969), fitted by EM for each kind of entity.

The odds of a pair are those that its names give, times a likelihood ratio m / u for each field that both have. m is
the share of duplicates that compare so, and u that of the other candidates. Those are siblings and namesakes rather
than random pairs, so what siblings share counts for little.

Unchecked, EM takes the likest pairs of any graph for its duplicates. So it may not move far from what holds for
duplicates everywhere: they mostly have one name, and agree where a property has one value.
"""

from collections.abc import Iterable

import numpy as np
from scipy.special import expit

from ..arrays import Doubles, Ids, Integers, locate, maxima_by, pair_keys, split_keys, sums_by
from ..matrices import lengths
from ..products import paired_dots
from .fields import Compared
from .names import Likeness, likeness
from .pairs import unordered
from .sources import Sources
from .vectors import Vectors

_LEVELS = np.array([0.12, 0.5, 0.95])
"""The similarities that part the four levels of a field: different, a little alike, much alike, and the same."""
_EXACT, _TEXT, _SET = np.array([[0.02, 0.004, 0.006, 0.97], [0.1, 0.1, 0.25, 0.55], [0.65, 0.2, 0.1, 0.05]])
"""The prior m of each level for one link, number or date; for one text; and for several values."""
_BY_CHANCE = np.array([0.96, 0.03, 0.005, 0.005])
_NAMES = np.array([0.02, 0.005, 0.025, 0.07, 0.23, 0.65])
"""The m of each `Likeness`, which is not learned."""
_PRIOR_PAIRS, _PRIOR_NAMES = 10, 100
_MOST_DIFFERENCES = 4
"""A field may differ in duplicates up to so many times as often as its prior says."""
_PRIOR_DUPLICATES, _PRIOR_LOOKALIKES = 2, 0.5
_FURTHER_FIELDS = 0.5
"""Fields that agree are seldom independent, so all but the most telling one count in part."""
_STEPS = 8
_MOST_NATS = 20
_LEAST_NAME_COSINE = 0.25


class Deduplication:
    def __init__(self, vectors: Vectors, sources: Sources) -> None:
        self._vectors, self._kinds = vectors, sources.kinds
        self._sizes = sums_by(sources.kinds, sources.is_described)
        texts, slots = vectors.texts, vectors.texts.records.field_slots
        single, wordy = (
            (sums_by(slots, each) / np.bincount(slots).clip(1))[:, None]
            for each in (lengths(texts.records.values) == 1, texts.has_words)
        )
        self._priors = single**4 * (wordy * _TEXT + (1 - wordy) * _EXACT) + (1 - single**4) * _SET
        self._compared = np.empty(0, np.int64), np.empty(0, np.int8)
        """The pairs whose names have been compared, and their likeness."""

    def odds(self, first: Ids, second: Ids, known: Doubles, compared: Iterable[Compared]) -> Doubles:
        """Give the odds of each of these ascending pairs. `known` is 1, 0 or NaN for each."""
        if not len(first):
            return np.empty(0)
        kinds, strata = np.unique(unordered(self._kinds[first], self._kinds[second]), return_inverse=True)
        population = np.mean([self._sizes[end] for end in split_keys(kinds)], axis=0)[strata]
        names, chances = self._likeness(first, second), self._vectors.name_chances
        namesakes = population * np.minimum(chances[first], chances[second]) * (names >= Likeness.EXTENDED)
        ratios = _LikelihoodRatios(strata, names, compared, self._priors)
        # EM starts from above: two entities with one name are duplicates, unless their fields speak against it.
        is_alike = names >= Likeness.VARIANT
        probabilities = expit(ratios.weights(is_alike * 1.0, are_examples=False) + 1) * is_alike
        for _ in range(_STEPS):
            probabilities = np.where(np.isnan(known), probabilities, known)
            weights = ratios.weights(probabilities).clip(-_MOST_NATS, _MOST_NATS)
            crowds = _crowds(first, second, names, weights, probabilities)
            odds = _odds(strata, names, weights, probabilities, crowds, population / 2 * (crowds + namesakes))
            probabilities = odds / (1 + odds)
        return odds

    def _likeness(self, first: Ids, second: Ids) -> Integers:
        keys, earlier = self._compared
        places = locate(keys, pair_keys(first, second))
        levels, new = np.append(earlier, np.int8(0))[places], np.flatnonzero(places < 0)
        new = new[paired_dots(self._vectors.names, first[new], second[new]) >= _LEAST_NAME_COSINE]
        entities, ends = np.unique(np.append(first[new], second[new]), return_inverse=True)
        names = self._vectors.texts.names_of(entities)
        pairs = zip(*ends.reshape(2, -1).tolist(), strict=True)
        levels[new] = [max(likeness(one, other) for one in names[i] for other in names[j]) for i, j in pairs]
        self._compared = pair_keys(first, second), levels
        return levels


class _LikelihoodRatios:
    def __init__(self, strata: Integers, names: Integers, compared: Iterable[Compared], priors: Doubles) -> None:
        blocks = [
            (each.pairs, each.slots, _LEVELS.searchsorted(each.similarity).astype(np.int8), np.exp(-each.information))
            for each in compared
        ]
        self._pairs, slots, self._levels, self._chances = map(np.concatenate, zip(*blocks, strict=True))
        keys, fields = np.unique(pair_keys(strata[self._pairs], slots), return_inverse=True)
        self._priors, self._size = priors[split_keys(keys)[1]], len(strata)
        # Pairs with different names are candidates only because their fields agree, so they have a u of their own.
        self._cells = ((fields * 2 + (names == Likeness.DIFFERENT)[self._pairs]) * 4 + self._levels).astype(np.int32)

    def weights(self, probabilities: Doubles, are_examples: bool = True) -> Doubles:
        """Give the logarithm of each pair's ratio."""
        pairs, levels, chances = self._pairs, self._levels, self._chances
        cells, size = self._cells, 2 * self._priors.size
        duplicates = sums_by(cells, probabilities[pairs], size).reshape(-1, 2, 4)
        others = (np.bincount(cells, minlength=size).reshape(-1, 2, 4) - duplicates)
        m = are_examples * duplicates.sum(axis=1) + _PRIOR_PAIRS * self._priors
        m /= m.sum(axis=1, keepdims=True)
        m[:, 0] = np.minimum(m[:, 0], _MOST_DIFFERENCES * self._priors[:, 0])
        m[:, 3] = np.maximum(m[:, 3], self._priors[:, 3] ** _MOST_DIFFERENCES)
        m = (m / m.sum(axis=1, keepdims=True)).repeat(2, axis=0).ravel().astype(np.float32)
        u = others + _PRIOR_PAIRS * _BY_CHANCE
        u = (u / u.sum(axis=2, keepdims=True)).ravel().astype(np.float32)
        weights = np.log(m[cells] / np.maximum(u[cells], chances * (levels > 0)))
        weights = np.where(levels == 0, weights.clip(max=0), weights)
        return self._combined(weights.clip(min=0)) - self._combined(-weights.clip(max=0))

    def _combined(self, weights: Doubles) -> Doubles:
        best = maxima_by(self._pairs, weights, self._size)
        return best + _FURTHER_FIELDS * (sums_by(self._pairs, weights, self._size) - best)


def _crowds(first: Ids, second: Ids, names: Integers, weights: Doubles, probabilities: Doubles) -> Doubles:
    """How many clearly distinct entities bear a pair's name too. One like "Editorial" says little."""
    is_alike = names >= Likeness.VARIANT
    apart = is_alike * (1 - probabilities) * np.expm1(weights.clip(max=0)) ** 2
    bearers = sums_by(np.append(first, second), np.tile(apart, 2))
    return np.asarray(is_alike * ((bearers[first] + bearers[second]) / 2 - apart).clip(0))


def _odds(
    strata: Integers, names: Integers, weights: Doubles, probabilities: Doubles, crowds: Doubles, namesakes: Doubles
) -> Doubles:
    """Set the duplicates that are expected to look like a pair against the distinct pairs. It counts in neither."""
    cells, distinct = strata * len(Likeness) + names, 1 - probabilities
    in_all, alike = (sums_by(each, probabilities)[each] - probabilities for each in (strata, cells))
    shares = (alike + _PRIOR_NAMES * _NAMES[names]) / (in_all + _PRIOR_NAMES)
    duplicates = (in_all + _PRIOR_DUPLICATES) * np.minimum(shares, _MOST_DIFFERENCES * _NAMES[names])
    uncrowded = distinct / (1 + crowds) ** 2
    lookalikes = sums_by(cells, uncrowded)[cells] - uncrowded + _PRIOR_LOOKALIKES + namesakes
    # However well the fields agree, the distinct pairs that agree as well remain.
    width = 2 * _MOST_NATS + 1
    bands = cells * width + (_MOST_NATS - weights).astype(np.intp)
    counts = sums_by(bands, distinct, (int(cells.max()) + 1) * width).reshape(-1, width)
    as_well = counts.cumsum(axis=1).ravel()[bands] - distinct + _PRIOR_LOOKALIKES / 2
    return np.asarray(duplicates / np.maximum(lookalikes * np.exp(-weights), as_well))
