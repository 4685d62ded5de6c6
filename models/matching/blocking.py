"""The few pairs that are worth comparing, found in time that is linear in the entities."""

import numpy as np

from ..arrays import Ids, Keys, Mask, Sparse, distinct, pair_keys
from ..matrices import column_lengths, keep, row_numbers
from ..parallel import Workers
from ..products import largest_of_product
from .pairs import unordered

_NEAREST_ACROSS = 5
_STEPS = 1000
"""An entity is looked up by its rarest tokens, until these have so many holders between them."""


def nearest_pairs(
    vectors: Sparse, sources: Ids, wanted: Mask, workers: Workers, within: int, asking: Mask | None = None
) -> Keys:
    """Pair each wanted entity, or only those `asking`, with the likest in other sources and `within` its own."""
    vectors = keep(vectors, wanted[row_numbers(vectors)])
    holders = column_lengths(vectors)
    vectors = keep(vectors, ((holders > 1) & (holders <= _STEPS))[vectors.indices])
    rows, costs = row_numbers(vectors), holders[vectors.indices]
    order = np.argsort(pair_keys(rows, costs), kind="stable")
    spent = np.append(0, costs[order].cumsum())
    is_affordable = np.empty(len(rows), np.bool_)
    is_affordable[order] = spent[1:] - spent[vectors.indptr[rows]] <= _STEPS
    del rows, costs, order, spent
    queries, index = (
        keep(vectors, is_affordable if asking is None else is_affordable & asking[row_numbers(vectors)]),
        vectors.T.tocsr(),
    )
    own, found = np.eye(sources.max(initial=0) + 1, dtype=np.bool_), [np.empty(0, np.int64)]
    for table, count in ((own, within), (~own, _NEAREST_ACROSS))[: len(own)]:
        nearest = largest_of_product(queries, index, count, workers, diagonal=False, groups=(table, sources))
        found.append(unordered(row_numbers(nearest), nearest.indices))
    return distinct(np.concatenate(found))
