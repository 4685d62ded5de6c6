"""Signal: whether a node is of the kind that has a slot, and how many values it should have, from its other slots."""

from dataclasses import dataclass

import numpy as np
from scipy import sparse

from ..arrays import Floats, Integers, Sparse
from .matrices import lengths, with_values
from .table import ITSELF, Table

MOST_INPUTS = 512
MOST_ROWS = 50_000
PENALTY = 5


@dataclass(frozen=True)
class Kinds:
    inputs: Integers
    """The slots that are read: the commonest."""
    weights: Floats
    """Shape (slots, 2 * inputs, 2): from a node's profile to having the slot, and to its log degree there."""

    @classmethod
    def fit(cls, table: Table, seed: int) -> "Kinds":
        inputs = np.sort(np.argsort(-lengths(table.degrees), kind="stable")[:MOST_INPUTS])
        rows = np.sort(np.random.default_rng(seed).permutation(table.size)[:MOST_ROWS])
        read, wanted = (
            profiles(table, slots)[rows].astype(np.float64) for slots in (inputs, np.arange(table.slot_count))
        )
        precision = np.linalg.inv((read.T @ read).toarray() + PENALTY * np.eye(read.shape[1]))
        weights = ((wanted.T @ read) @ precision).reshape(2, table.slot_count, -1).transpose(1, 2, 0)
        # A slot that is itself an input must be predicted without its own two columns.
        for place, slot in enumerate(inputs):
            own = [place, place + len(inputs)]
            weights[slot] = -precision[:, own] @ np.linalg.inv(precision[np.ix_(own, own)])
            weights[slot, own] = 0
        weights[ITSELF] = 0
        return cls(inputs, np.ascontiguousarray(weights, np.float32))


def profiles(table: Table, slots: Integers) -> Sparse:
    """A row per node: which of the slots it has, then the logarithm of its degree in each."""
    degrees = table.degrees[slots]
    parts = [with_values(degrees, np.ones(degrees.nnz)), with_values(degrees, np.log1p(degrees.data))]
    return sparse.vstack(parts, format="csr").T.tocsr()
