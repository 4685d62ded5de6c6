"""Each subject's best estimates, without scoring every pair of a large population."""

from collections.abc import Iterator

import numpy as np

from .arrays import Floats, Keys, distinct, pair_keys, run_starts
from .bounds import LEADERS, strips
from .prediction import Prediction

EXACT_UP_TO = 50_000
"""Objects up to which every one is scored."""


def best(estimates: Prediction, rows: Keys, count: int, floor: float = 0.0) -> tuple[Keys, Keys, Floats]:
    """Rows, columns and probabilities of each row's `count` best estimates that reach `floor`; `rows` ascending.

    They are sorted by row, then falling probability, then column. With more than `EXACT_UP_TO` objects, and a
    `count` of `LEADERS` at most, the choice is approximate, though each probability is exact: a row is scored against
    its shortlist, the most prominent objects, and those that lead along its strongest latent variable. The result
    does not depend on the other rows asked for.
    """
    rows = rows[estimates.ceilings[rows] >= max(np.float32(floor), np.finfo(np.float32).tiny)]
    width = len(estimates.objects)
    found = [(np.empty(0, np.int64), np.empty(0, np.int64), np.empty(0, np.float32))]
    is_exact = width <= EXACT_UP_TO or count > LEADERS or estimates.spread is not None
    if not is_exact:
        owners, listed, values = estimates.table.overlay.by_row.entries(rows)
        found.append((rows[owners], listed.astype(np.int64), values))
    for group, columns in [(rows, np.arange(width))] if is_exact else _probes(estimates, rows):
        for part in strips(group, len(columns)):
            block = estimates.block(part, columns)
            least = np.partition(block, -count, axis=1)[:, -count] if count < len(columns) else np.zeros(len(part))
            i, j = np.nonzero(block >= np.maximum(least, max(floor, 1e-38)).astype(np.float32)[:, None])
            found.append((part[i].astype(np.int64), columns[j], block[i, j]))

    subjects, objects, values = (np.concatenate(parts) for parts in zip(*found, strict=True))
    order = np.lexsort((objects, -values, subjects))
    order = order[run_starts(pair_keys(subjects, objects)[order])]
    order = order[(values[order] > 0) & (values[order].astype(np.float64) >= floor)]
    owners = subjects[order]
    order = order[np.arange(len(order)) - owners.searchsorted(owners) < count]
    return subjects[order], objects[order], values[order]


def _probes(estimates: Prediction, rows: Keys) -> Iterator[tuple[Keys, Keys]]:
    """Groups of rows, each with the columns that are worth scoring for it."""
    leaders = estimates.leaders
    left = np.hstack(estimates.table.rates.scores.left(rows))
    strongest = (np.hstack([left, -left]) * leaders.reach).argmax(axis=1)
    for variable in distinct(strongest).tolist():
        yield rows[strongest == variable], np.union1d(leaders.prominent, leaders.lists[variable])
