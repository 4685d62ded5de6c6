"""Signal: what the most similar nodes have. Similarity is the cosine of rows, with rare columns weighing more."""

from concurrent.futures import Executor
from functools import partial

import numpy as np
from scipy import sparse

from ..arrays import Sparse
from .effort import Effort
from .matrices import keep, largest_per_row, lengths, row_numbers, runs, with_values
from .product import Product
from .table import ITSELF, Table
from .workers import spread


def similar_nodes(table: Table, effort: Effort, executor: Executor | None) -> Sparse:
    """Nodes by nodes: each one's cosine with the few that are most like it."""
    weights = np.log1p(table.size / np.maximum(table.counts, 1), dtype=np.float32) * (table.column_slots != ITSELF)
    # Rows count as a little longer than they are, so that one shared fact makes no twins.
    scale = 1 / np.sqrt(table.ones @ weights**2 + np.log1p(table.size) ** 2).astype(np.float32)
    shared = keep(table.ones, ((table.counts > 1) & (table.counts <= effort.hub))[table.ones.indices])
    unit = with_values(shared, weights[shared.indices] * np.repeat(scale, lengths(shared)))
    cosines = Product(unit, unit).with_shorter_rows(3 * effort.steps)
    costs = np.minimum(cosines.steps, table.size) + 1
    nearest = partial(_nearest, cosines.left, cosines.right_transposed, effort.neighbours)
    blocks = spread(executor, nearest, list(runs(costs, 4e6)))
    return sparse.vstack(blocks, format="csr")


def shares(similar: Sparse, sharpness: float) -> Sparse:
    """Each neighbour's share of a node's vote. The sharper, the more goes to the nearest."""
    votes = with_values(similar, similar.data**sharpness)
    return with_values(votes, votes.data / np.repeat(votes.sum(axis=1) + 1e-30, lengths(votes)))


def _nearest(unit: Sparse, transposed: Sparse, count: int, rows: slice) -> Sparse:
    nearest = largest_per_row(unit[rows] @ transposed, count + 1)
    return keep(nearest, nearest.indices != row_numbers(nearest) + rows.start)
