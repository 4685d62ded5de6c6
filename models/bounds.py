"""Each row's largest entry and sum: exact where a budget of pairs allows, and bounded from above beyond it."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from .arrays import Doubles, Floats, Integers, Keys
from .rates import Rates
from .table import Table, saturate

LEADERS = 512
_ENTRIES_AT_ONCE = 1 << 22
_GROUPS = 32
_SLACK = 1.001
"""Covers the rounding in a bound."""


def strips(rows: Integers, width: int) -> Iterator[Integers]:
    """The rows, in parts whose blocks of this width take a few megabytes."""
    step = max(_ENTRIES_AT_ONCE // max(width, 1), 16)
    return (rows[start : start + step] for start in range(0, len(rows), step))


def by_weight(rates: Rates) -> Keys:
    """The columns, with those first that are likeliest to hold a row's largest entry."""
    scores = rates.scores
    reach = scores.object_values.lengths() * scores.subject_rows.lengths().mean()
    reach += scores.object_rows.lengths() * scores.subject_values.lengths().mean()
    return np.argsort(-rates.link(reach) * rates.objects.factors, kind="stable")


class Leaders(NamedTuple):
    """An index of a great many columns. Each latent variable has a list for its positive and its negative side."""

    prominent: Keys
    lists: Keys
    reach: Floats
    """The typical size of a variable among the columns of its list."""

    @classmethod
    def of(cls, rates: Rates) -> "Leaders":
        rank = 2 * rates.scores.object_values.vectors.values.shape[1]
        lists, sizes = np.empty((2 * rank, 0), np.int64), np.empty((2 * rank, 0), np.float32)
        for part in strips(np.arange(rates.shape[1]), 2 * rank):
            right = np.hstack(rates.scores.right(part)).T
            sizes = np.hstack([sizes, np.vstack([right, -right])])
            lists = np.hstack([lists, np.broadcast_to(part, (2 * rank, len(part)))])
            kept = np.argpartition(sizes, -min(LEADERS, sizes.shape[1]), axis=1)[:, -LEADERS:]
            lists, sizes = np.take_along_axis(lists, kept, 1), np.take_along_axis(sizes, kept, 1)
        return cls(by_weight(rates)[:LEADERS], lists, sizes.mean(axis=1))


def ceilings(table: Table, budget: int) -> Floats:
    rates = table.rates
    rows = np.flatnonzero(rates.subjects.factors)
    order = by_weight(rates)
    scanned = budget // max(len(rows), 1)
    if scanned < len(order):
        # Most of what a partial scan gains comes from its first columns.
        scanned //= 8
    heavy, light = np.sort(order[:scanned]), order[scanned:]
    highest = np.zeros(rates.shape[0], np.float32)
    for bound, _ in _group_bounds(rates, rows, light):
        highest[rows] = np.maximum(highest[rows], bound)
    highest = np.maximum(
        saturate(highest) if table.saturated else np.minimum(highest, 1), table.overlay.by_row.maxima()
    )
    for part in strips(rows, len(heavy)) if len(heavy) else ():
        highest[part] = np.maximum(highest[part], table.block(part, heavy).max(axis=1))
    return highest


def row_sums(table: Table, budget: int) -> tuple[Doubles, bool]:
    """For a single-valued relation: the sums, and whether they are exact rather than upper bounds."""
    rates = table.rates
    rows = np.flatnonzero(rates.subjects.factors)
    columns, counts = _distinct_columns(rates)
    scanned = budget // max(len(rows), 1)
    sums = np.zeros(rates.shape[0])
    exact = len(columns) <= scanned
    if not exact:
        order = by_weight(rates)
        columns, counts = np.sort(order[:scanned]), np.ones(scanned)
        for bound, size in _group_bounds(rates, rows, order[scanned:]):
            sums[rows] += bound.astype(np.float64) * size
    for part in strips(rows, len(columns)):
        sums[part] += rates.block(part, columns) @ counts
    for part in strips(rows, 256):
        owners, found, values = table.overlay.by_row.entries(part)
        sums[part] += np.bincount(owners, values.astype(np.float64) - rates.pairs(part[owners], found), len(part))
    return np.maximum(sums, 0), exact


def _distinct_columns(rates: Rates) -> tuple[Keys, Doubles]:
    """Open columns, and how many each stands for. To a subject without a value, all unseen values score 0."""
    objects = rates.objects
    unseen = (rates.scores.object_values.lengths() == 0) & (objects.factors > 0)
    kinds = rates.bans.object_kinds if rates.bans else np.zeros(len(unseen))
    traits = np.column_stack([objects.factors, objects.base, objects.factless, kinds])[unseen]
    _, firsts, repeats = np.unique(traits, axis=0, return_index=True, return_counts=True)
    counts = ((objects.factors > 0) & ~unseen).astype(np.float64)
    counts[np.flatnonzero(unseen)[firsts]] = repeats
    columns = np.flatnonzero(counts)
    return columns, counts[columns]


def _group_bounds(rates: Rates, rows: Keys, columns: Keys) -> Iterator[tuple[Floats, int]]:
    """For groups of columns, a bound on each row's entries there (by Cauchy and Schwarz), and the group's size."""
    if not len(columns):
        return
    scores, subjects, objects = rates.scores, rates.subjects, rates.objects
    own, as_value = scores.subject_rows.lengths()[rows], scores.subject_values.lengths()[rows]
    values, theirs = scores.object_values.lengths(), scores.object_rows.lengths()
    factors, base, factless = subjects.factors[rows], subjects.base[rows], subjects.factless[rows]
    # The heavy columns differ most, so their groups are the smallest.
    for group in np.split(columns, np.unique(np.geomspace(1, len(columns), _GROUPS).astype(int))[:-1]):
        reach = (own * values[group].max() + as_value * theirs[group].max()) * np.float32(_SLACK)
        bound = rates.link(reach) * factors * objects.factors[group].max()
        plain = base * objects.base[group].max() * (factless | objects.factless[group].any())
        yield np.maximum(bound, plain) * np.float32(_SLACK), len(group)
