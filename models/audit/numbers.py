"""Numbers and dates that are out of line: far from what the other facts suggest, or in an order that no others are."""

from collections.abc import Iterator
from itertools import combinations

import numpy as np

from ..arrays import Doubles, Ids
from ..data.dataset import Dataset, Numbers
from ..quantities.distributions import LEVELS, predict_quantity
from .findings import LEAST_DOUBT, Finding

_FEWEST = 20
_ERROR_RATE = 0.005
_ERROR_WIDTH = 30
"""A wrong number misses by about this many times as much as a right one."""
_MOST_DOUBT = 0.8
_IN_ORDER = 0.95
_YEARS = (-3000, 2200)


def doubtful_numbers(dataset: Dataset, seed: int) -> Iterator[Finding]:
    """Check each predicted quantity against its distribution, and each two dates of an entity against each other."""
    layout, surprises, medians = dataset.layout, {}, {}
    numbers = {name: dataset.evidence.numbers.get(layout.slots[name][0]) for name in layout.targets}
    usable = {name: own for name, own in numbers.items() if own and len(own) >= _FEWEST}
    for name, own in usable.items():
        fitted = predict_quantity(dataset.evidence, layout.slots[name][0], own.nodes, seed)
        low, middle, high = (
            fitted.scale.undo(fitted.locations + fitted.spreads * np.interp(level, LEVELS, fitted.errors))
            for level in (0.1, 0.5, 0.9)
        )
        errors = (fitted.scale(own.magnitudes) - fitted.locations) / fitted.spreads - np.interp(
            0.5, LEVELS, fitted.errors
        )
        # Each side by its own width, since a skewed quantity has many a large value that is right
        widths = np.abs(np.interp([0.03, 0.97], LEVELS, fitted.errors) - np.interp(0.5, LEVELS, fitted.errors))
        surprises[name] = sizes = 2 * np.abs(errors) / np.maximum(widths, widths.max() / 3)[1 * (errors > 0)]
        odds = _ERROR_RATE / _ERROR_WIDTH * ((1 + sizes**2 / 4) / (1 + (sizes / _ERROR_WIDTH) ** 2 / 4)) ** 2.5
        medians[name] = _nearest(own, middle)
        for i in np.flatnonzero(odds > LEAST_DOUBT).tolist():
            entity, cause = (
                int(own.nodes[i]),
                f"The other facts suggest a value from {_rounded(low[i])} to {_rounded(high[i])}.",
            )
            yield Finding(
                name,
                entity,
                int(own.literals[i]),
                _MOST_DOUBT * odds[i] / (1 + odds[i]),
                cause,
                instead=_meant(own, medians[name], i),
            )

    dates = [name for name, own in usable.items() if _are_dates(dataset, own)]
    for pair in combinations(dates, 2):
        shared, *places = np.intersect1d(usable[pair[0]].nodes, usable[pair[1]].nodes, return_indices=True)
        years = [np.floor(usable[name].magnitudes[own]) for name, own in zip(pair, places, strict=True)]
        for sign in (1, -1) if len(shared) >= _FEWEST else ():
            before, after = (sign * years[0] < sign * years[1]), (sign * years[0] > sign * years[1])
            for i in np.flatnonzero(after).tolist() if before.mean() >= _IN_ORDER else ():
                blamed = int(surprises[pair[1]][places[1][i]] > surprises[pair[0]][places[0][i]])
                (name, own), (other, theirs) = ((pair[side], places[side][i]) for side in (blamed, 1 - blamed))
                cause = f"For {before.sum():,} of {len(shared):,} entities, {' comes before '.join(pair[::sign])}."
                fact = other, int(shared[i]), int(usable[other].literals[theirs])
                yield Finding(
                    name,
                    int(shared[i]),
                    int(usable[name].literals[own]),
                    0.9 * before.mean(),
                    cause,
                    [fact],
                    _meant(usable[name], medians[name], own),
                )


def _rounded(magnitude: float) -> str:
    return np.format_float_positional(magnitude, 4, fractional=False, trim="-")


def _nearest(numbers: Numbers, wanted: Doubles) -> Ids:
    """The literal in the data that is next above each of these magnitudes."""
    order = np.argsort(numbers.magnitudes, kind="stable")
    return numbers.literals[order].take(numbers.magnitudes[order].searchsorted(wanted), mode="clip")


def _meant(numbers: Numbers, medians: Ids, place: int) -> list[tuple[int, int, float]]:
    """The median stands for a whole stretch of values, so its own chance is put low."""
    return [(int(numbers.nodes[place]), int(medians[place]), 0.1)] if medians[place] != numbers.literals[place] else []


def _are_dates(dataset: Dataset, numbers: Numbers) -> bool:
    """Dates by their datatype, or whole numbers that could be years."""
    if any(word in dataset.graph.nodes[numbers.literals[0]] for word in ("#date", "#gYear")):
        return True
    low, middle, high = np.quantile(numbers.magnitudes, [0.05, 0.5, 0.95])
    return bool(_YEARS[0] <= low and middle >= 1000 and high <= _YEARS[1] and (numbers.magnitudes % 1 == 0).all())
