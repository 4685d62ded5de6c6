"""The predictive distribution of a number or date, for each entity that may lack one.

Its middle is a blend of a linear model, which follows the entity's other numbers and those of its neighbours, and of
forests. A further forest says how far off that tends to be. The shape is that of the errors on entities that were left
out of each fit.
"""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from scipy.sparse.linalg import lsqr

from ..arrays import Doubles, Floats, Ids, Integers, Mask, Sparse
from ..data.dataset import Evidence
from ..data.quantities import Scale
from ..matrices import binary, column_lengths
from .forest import forest_quantile
from .inputs import TRAITS, Cases, Input, cases_of, fenced, ratio

LEVELS = np.concatenate([[0], np.linspace(0.005, 0.995, 100), [1]])
_MOST_HOLDERS = 6000
_LEAST_FOR_TREES = 30
_FOLDS = 5
_MOST_TRAITS = 16
_LEAST_Z_SCORE = 4.5
"""Of a value or word that the trees see by itself. Among thousands, hardly one gets there by chance."""
_WORTH_CITING = 0.02
_BLENDING_STEPS = 12


@dataclass(frozen=True)
class Distributions:
    """On the scale, an entity's value is its location plus its spread times an error."""

    scale: Scale
    locations: Doubles
    spreads: Doubles
    errors: Doubles
    """Their quantiles at the `LEVELS`."""
    inputs: list[tuple[Input, float]]
    """The most telling ones, each with the share of the variance that it explains alone."""


def predict_quantity(evidence: Evidence, slot: int, nodes: Ids, seed: int) -> Distributions:
    """Give the distributions of these nodes, which include the holders. No holder's rests on its own value."""
    numbers, random = evidence.numbers[slot], np.random.default_rng([seed, slot])
    scale = Scale.of(numbers.magnitudes)
    values = scale(numbers.of_nodes(nodes))
    holders = random.permutation(np.flatnonzero(~np.isnan(values)))[:_MOST_HOLDERS]
    cases = cases_of(evidence, slot, nodes, holders, scale, random)
    folds = np.full(len(nodes), -1)
    folds[holders] = np.arange(len(holders)) % _FOLDS
    folds = folds[cases.owners]
    is_known = folds >= 0
    truth = np.where(is_known, values[cases.owners], np.nan)
    usual = fenced(truth, values[holders])

    columns = np.column_stack([cases.numbers, _regressed(cases.traits, folds, truth, len(holders))])
    linear = _across_folds(lambda seen: _stacked(columns, seen, usual), folds)
    guesses, spreads = [linear, np.full(len(truth), np.median(values[holders]))], np.ones(len(truth))
    if len(holders) >= _LEAST_FOR_TREES:
        features = _features(cases, np.column_stack([linear, columns]), holders, values[holders])
        guesses.append(forest_quantile(features, cases.owners, truth, 0.5, 3, random))
        guesses.append(linear + forest_quantile(features, cases.owners, truth - linear, 0.5, 5, random))
    locations = _blended(np.column_stack(guesses), is_known, truth)
    if len(holders) >= _LEAST_FOR_TREES:
        sizes = np.abs(truth - locations)
        spreads = forest_quantile(features, cases.owners, sizes, 0.7, 10, random)
        spreads += 0.1 * np.quantile(sizes[is_known], 0.3) + 1e-6 * np.ptp(values[holders]) + 1e-9

    # By this rule a new error lies below a quantile as often as its level says, however few were seen.
    errors = np.quantile(((truth - locations) / spreads)[is_known], LEVELS, method="weibull")
    # What lies beyond the errors seen, or between two that are equal, is unlikely but not impossible.
    reach = (np.ptp(values[holders]) + 1e-9) / spreads.min()
    errors += (LEVELS - 0.5) * 1e-6
    errors[[0, -1]] += -reach, reach
    shares = [_fit_line(column[holders], usual[holders])[2] for column in columns.T]
    telling = sorted(zip([*cases.inputs, TRAITS], shares, strict=True), key=lambda pair: -pair[1])
    cited = [pair for pair in telling[:5] if pair[1] > _WORTH_CITING]
    return Distributions(scale, locations[: len(nodes)], spreads[: len(nodes)], errors, cited)


def _across_folds(fit: Callable[[Mask], Doubles], folds: Integers) -> Doubles:
    """`fit` predicts all rows from some. A row in a fold gets the other folds' prediction, and one in -1 their mean."""
    guesses, numbers = np.zeros(len(folds)), range(folds.max() + 1)
    for fold in numbers:
        guesses += fit((folds >= 0) & (folds != fold)) * ((folds == fold) + (folds < 0) / len(numbers))
    return guesses


def _regressed(traits: Sparse, folds: Integers, truth: Doubles, holders: int) -> Doubles:
    """A ridge regression of the value's rank on the entity's values and words, as a value again."""
    if not traits.shape[1] or holders < _LEAST_FOR_TREES:
        return np.full(len(truth), np.nan)
    traits, ordered = traits.astype(np.float64), np.sort(truth[folds >= 0])
    ranks = _ranks(truth, ordered)
    found = _across_folds(lambda seen: traits @ lsqr(traits[seen], ranks[seen], damp=1.0, iter_lim=20)[0], folds)
    return np.asarray(np.quantile(fenced(ordered, ordered), (found + 0.5).clip(0, 1)))


def _ranks(values: Doubles, ordered: Doubles) -> Doubles:
    """From -0.5 to 0.5."""
    return np.asarray((ordered.searchsorted(values) + ordered.searchsorted(values, "right")) / (2 * len(ordered)) - 0.5)


def _features(cases: Cases, numbers: Doubles, holders: Integers, values: Doubles) -> Floats:
    """What the trees see: the numbers, how many values there are in each slot, and the most telling traits."""
    traits, ranks = binary(cases.traits), _ranks(values, np.sort(values))
    counts = column_lengths(traits[holders])
    scores = np.abs(traits[holders].T @ ranks) / np.sqrt(counts * (1 - counts / len(holders)) * ranks.var() + 1e-9)
    best = np.argsort(-scores, kind="stable")[:_MOST_TRAITS]
    # A tree cuts between the ends of a column at random, so a gap is put just below the column, and marked beside it.
    numbers = numbers[:, ~np.isnan(numbers).all(axis=0)]
    is_absent, numbers = np.isnan(numbers), numbers - np.nanmin(numbers, axis=0)
    numbers = np.where(is_absent, -0.1, numbers / (np.nanmax(numbers, axis=0) + 1e-300))
    parts = [np.log1p(cases.degrees.toarray()), traits[:, best[scores[best] > _LEAST_Z_SCORE]].toarray()]
    return np.ascontiguousarray(np.column_stack([numbers, is_absent.sum(axis=1), *parts]), np.float32)


def _blended(guesses: Doubles, is_known: Mask, truth: Doubles) -> Doubles:
    """The mean of all columns, to which the one that helps most is added again and again (Caruana and others, 2004)."""
    seen, counts = guesses[is_known] - truth[is_known, None], np.ones(guesses.shape[1])
    for _ in range(_BLENDING_STEPS):
        counts[np.abs((seen @ counts)[:, None] + seen).sum(axis=0).argmin()] += 1
    # A guess that never helped would only blur a sharp one.
    if np.abs(seen @ (counts - 1)).sum() / _BLENDING_STEPS < 0.98 * np.abs(seen @ counts).sum() / counts.sum():
        counts -= 1
    return np.asarray(guesses @ counts / counts.sum())


def _fit_line(inputs: Doubles, truth: Doubles) -> tuple[float, float, float]:
    """The intercept, the slope, and the share of the whole variance that the line explains beyond chance."""
    has = ~np.isnan(inputs)
    if has.sum() < 5 or not inputs[has].var() > 1e-12 * (inputs[has] ** 2).mean() or not truth.var():
        return float(truth.mean()), 0.0, 0.0
    slope = np.cov(inputs[has], truth[has], bias=True)[0, 1] / inputs[has].var()
    explained = slope**2 * inputs[has].var() / truth.var() - 4 / has.sum()
    return float(truth[has].mean() - slope * inputs[has].mean()), float(slope), max(float(explained * has.mean()), 0.0)


def _stacked(columns: Doubles, seen: Mask, truth: Doubles) -> Doubles:
    """A ridge regression on a line for each column. Where one has no input, it gives way to the mean of the others."""
    fits = [_fit_line(column[seen], truth[seen]) for column in columns.T]
    lines = [start + slope * column for column, (start, slope, share) in zip(columns.T, fits, strict=True) if share]
    if not lines:
        return np.full(len(truth), np.median(truth[seen]))
    centre, floor = truth[seen].mean(), 1e-9 * truth[seen].var()
    guesses = np.column_stack(lines) - centre
    weights = ~np.isnan(guesses) / (np.nanmean((guesses - (truth - centre)[:, None])[seen] ** 2, axis=0) + floor) ** 2
    pooled = np.nan_to_num(ratio((np.nan_to_num(guesses) * weights).sum(axis=1), weights.sum(axis=1)))
    design = np.column_stack([np.nan_to_num(guesses - pooled[:, None]), pooled])
    left, rows = (truth - centre - pooled)[seen], design[seen]
    penalty = (10 * left.var() + floor) * np.eye(rows.shape[1])
    return np.asarray(centre + pooled + design @ np.linalg.solve(rows.T @ rows + penalty, rows.T @ left))
