"""The few pairs that are worth comparing, found in time that is linear in the entities."""

import numpy as np

from ..arrays import Integers, Keys, Mask, Sparse, distinct, pair_keys
from ..matrices import column_lengths, keep, row_numbers
from ..parallel import Workers
from ..products import largest_of_product
from .pairs import unordered
from .sources import Sources

_NEAREST_WITHIN, _NEAREST_ACROSS = 3, 5
_STEPS = 1000
"""An entity is looked up by its rarest tokens, until these have so many holders between them."""
_MOST_KINDS = 500
"""The entities of smaller kinds look among all."""


class Blocking:
    def __init__(self, sources: Sources, workers: Workers) -> None:
        self._is_described, self._workers = sources.is_described, workers
        is_large = np.argsort(np.argsort(-np.bincount(sources.kinds), kind="stable"))[sources.kinds] < _MOST_KINDS
        keys = pair_keys(sources.numbers, is_large * (sources.kinds + 1))
        _, firsts, self._groups = np.unique(keys, return_index=True, return_inverse=True)
        one, other = np.meshgrid(firsts, firsts)
        fits = sources.are_compatible(one.ravel(), other.ravel()).reshape(one.shape) | ~is_large[one] | ~is_large[other]
        is_own = sources.numbers[one] == sources.numbers[other]
        self._within, self._across = fits & is_own, fits & ~is_own

    def nearest(
        self, vectors: Sparse, within: int = _NEAREST_WITHIN, among: Mask | bool = True, asking: Mask | None = None
    ) -> Keys:
        """Pair each entity, or only those `asking`, with the likest in other sources and `within` its own."""
        vectors = keep(vectors, (self._is_described & among)[row_numbers(vectors)])
        holders = column_lengths(vectors)
        vectors = keep(vectors, ((holders > 1) & (holders <= _STEPS))[vectors.indices])
        queries = _rarest(vectors if asking is None else keep(vectors, asking[row_numbers(vectors)]), holders)
        index, found = vectors.T.tocsr(), [np.empty(0, np.int64)]
        for table, count in ((self._within, within), (self._across, _NEAREST_ACROSS)):
            if table.any():
                groups = table, self._groups
                nearest = largest_of_product(queries, index, count, self._workers, diagonal=False, groups=groups)
                found.append(unordered(row_numbers(nearest), nearest.indices))
        return distinct(np.concatenate(found))


def _rarest(vectors: Sparse, holders: Integers) -> Sparse:
    rows, costs = row_numbers(vectors), holders[vectors.indices]
    order = np.argsort(pair_keys(rows, costs), kind="stable")
    spent = np.append(0, costs[order].cumsum())
    is_affordable = np.empty(len(rows), np.bool_)
    is_affordable[order] = spent[1:] - spent[vectors.indptr[rows]] <= _STEPS
    return keep(vectors, is_affordable)
