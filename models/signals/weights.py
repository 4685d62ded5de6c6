"""Tables of weights for the columns of the feature matrix, whose numbers move whenever a column comes or goes.

A table keeps the numbers that it began with. Its note `keys` names those columns, and later ones follow as `added`.
"""

from dataclasses import replace

import numpy as np

from ..arrays import Keys, Sparse, distinct, locate
from ..data.matrix import FeatureMatrix
from ..kernels import ids
from ..rows import Rows
from .product import Product
from .tables import Table


def numbers_in(weights: Table, keys: Keys) -> Keys:
    """Give a table's numbers for the columns with these keys, and one past the end for those that it lacks."""
    numbers, order = locate(weights.notes["keys"], keys), np.argsort(weights.added)
    later = np.flatnonzero(numbers < 0)
    places = np.append(order, len(order))[locate(weights.added[order], keys[later])]
    numbers[later] = len(weights.notes["keys"]) + places
    return numbers


def with_keys(weights: Table, keys: Keys) -> Table:
    """Give numbers to those of these columns that have none."""
    is_new = numbers_in(weights, keys) == len(weights.notes["keys"]) + len(weights.added)
    return replace(weights, added=np.append(weights.added, distinct(keys[is_new])))


def weighed(left: Sparse, weights: Table, table: FeatureMatrix, rows: Rows, of_columns: bool) -> Product:
    """Give `left @ weights` for these rows. The columns of `left` are the feature matrix's, or else words."""
    if rows.chosen is None:
        return Product(left, weights.base, table)
    left, used = rows.reached(left)
    used = Rows(ids(numbers_in(weights, used.of(table.keys)))) if of_columns else used
    keys = np.append(weights.notes["keys"], weights.added)
    return Product.by_keys(left, weights.read(used, len(keys)), keys, table, rows)
