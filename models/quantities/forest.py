"""Conditional quantiles from extremely randomised trees (Geurts, Ernst and Wehenkel, 2006; Meinshausen, 2006)."""

import numpy as np

from ..arrays import Doubles, Floats, Integers

_TREES = 48
_BINS = 48
_ROWS_AT_ONCE = 50_000


def forest_quantile(
    features: Floats, owners: Integers, wanted: Doubles, level: float, leaf: int, random: np.random.Generator
) -> Doubles:
    """Give each row's quantile of `wanted`, which is NaN where unknown.

    Rows with the same owner are views of one entity. A row is judged only by trees that saw none of them.
    """
    from sklearn.tree import ExtraTreeRegressor

    known = np.flatnonzero(~np.isnan(wanted))
    # The outer bins end short of the extremes, or a quantile inside one would be drawn towards an outlier.
    edges = np.quantile(wanted[known], np.linspace(0, 1, _BINS + 1).clip(0.01, 0.99))
    bins = edges[1:-1].searchsorted(wanted[known])
    teachers, trees = np.unique(owners[known]), []
    for _ in range(_TREES // 2):
        halves = np.full(owners.max() + 1, -1, np.int8)
        halves[teachers] = random.permutation(len(teachers)) % 2
        for half in (0, 1):
            seen = halves[owners[known]] == half
            tree = ExtraTreeRegressor(min_samples_leaf=leaf, max_features=0.6, random_state=random.integers(2**32))
            # Splitting on ranks leaves outliers no pull.
            tree.fit(features[known[seen]], bins[seen].astype(np.float64), check_input=False)
            counts = np.zeros((tree.tree_.node_count, _BINS), np.float32)
            np.add.at(counts, (tree.apply(features[known[seen]], check_input=False), bins[seen]), 1)
            trees.append((tree, counts / counts.sum(axis=1, keepdims=True).clip(1), halves != half))

    found = []
    for start in range(0, len(features), _ROWS_AT_ONCE):
        rows, theirs = features[start : start + _ROWS_AT_ONCE], owners[start : start + _ROWS_AT_ONCE]
        shares = np.zeros((len(rows), _BINS), np.float32)
        for tree, leaves, is_unseen in trees:
            shares += leaves[tree.apply(rows, check_input=False)] * is_unseen[theirs, None]
        found.append(np.interp(_place(shares, level), np.arange(_BINS + 1), edges))
    return np.concatenate(found)


def _place(histograms: Floats, level: float) -> Doubles:
    """Where each row's sum reaches this share of its total, counted in bins."""
    sums, rows = histograms.cumsum(axis=1, dtype=np.float64), np.arange(len(histograms))
    bar = level * sums[:, -1]
    last = (sums < bar[:, None]).sum(axis=1)
    return np.asarray(last + 1 - (sums[rows, last] - bar) / histograms[rows, last])
