"""Tables of weights for the columns of the feature matrix, whose numbers move whenever a column comes or goes.

A table keeps the numbers that it began with. Its note `keys` names those columns, and later ones follow as `added`.
"""

from dataclasses import replace

import numpy as np
from scipy import sparse

from ..arrays import Keys, Sparse, contains, distinct, locate
from ..data.matrix import FeatureMatrix
from ..matrices import Rows
from .tables import Table


def count_of(weights: Table) -> int:
    """Give the number of a table's columns, of which the last is empty and stands for any that is absent."""
    return len(weights.notes["keys"]) + len(weights.added) + 1


def numbers_in(weights: Table, keys: Keys) -> Keys:
    """Give a table's numbers for the columns with these keys."""
    numbers, order = locate(weights.notes["keys"], keys), np.argsort(weights.added)
    later = np.flatnonzero(numbers < 0)
    numbers[later] = (
        len(weights.notes["keys"]) + np.append(order, len(order))[locate(weights.added[order], keys[later])]
    )
    return numbers


def with_keys(weights: Table, keys: Keys) -> Table:
    """Give numbers to those of these columns that have none."""
    keys = distinct(keys[~contains(weights.notes["keys"], keys)])
    return replace(weights, added=np.append(weights.added, keys[~contains(np.sort(weights.added), keys)]))


def weighed(weights: Table, left: Sparse, rows: Rows, table: FeatureMatrix, of_columns: bool) -> tuple[Sparse, Sparse]:
    """Give two factors whose product is `left @ weights`, with the columns of today's feature matrix.

    `left` has these `rows` of the nodes. It is `of_columns` if it has those columns too, rather than words.
    """
    if rows.chosen is None:
        return left, weights.base
    if of_columns:
        left, used = rows.reached(left)
        left = _renumbered(left, numbers_in(weights, used.of(table.keys)), count_of(weights))
    left, used = rows.reached(left)
    right, outputs = rows.reached(weights.read(used, count_of(weights)))
    keys = outputs.of(np.append(weights.notes["keys"], weights.added))
    return left, _renumbered(right, locate(table.keys, keys) % table.width, table.width)


def _renumbered(source: Sparse, numbers: Keys, width: int) -> Sparse:
    columns = numbers.astype(np.int32).take(source.indices)
    return sparse.csr_array((source.data, columns, source.indptr), (source.shape[0], width))
