"""The pairs worth a closer look: each subject's and each object's best, by the plain sum of a few signals."""

from concurrent.futures import Executor
from dataclasses import dataclass
from functools import partial

import numpy as np
from scipy import sparse

from ..arrays import Floats, Ids, Integers, Mask, Sparse
from .effort import depths
from .evidence import Evidence
from .matrices import keep, largest_per_row, lengths, matrix, row_numbers, runs, with_values
from .product import Product
from .workers import spread

BARRED = -1e6
ENTRIES_PER_BLOCK = 2e6


@dataclass(frozen=True)
class Pairs:
    """Pairs of nodes, grouped by subject."""

    subjects: Ids
    objects: Ids
    rough: Floats
    """The score that they were chosen by, above zero."""

    def __len__(self) -> int:
        return len(self.subjects)

    def __getitem__(self, chosen: Mask | slice) -> "Pairs":
        return Pairs(self.subjects[chosen], self.objects[chosen], self.rough[chosen])


def candidates(evidence: Evidence, reflexive: bool, depth: float, executor: Executor | None) -> Pairs:
    """Every pair that is no fact, if `depth` allows that many. Of symmetric twins, only one."""
    subjects, objects = evidence.subjects.nodes, evidence.objects.nodes
    barred = evidence.known
    if not reflexive:
        _, rows, columns = np.intersect1d(subjects, objects, return_indices=True)
        barred = barred + matrix(rows, columns, barred.shape)
    by_row, by_column = depths(evidence.subjects.claims, depth), depths(evidence.objects.claims, depth)
    if len(subjects) * len(objects) <= by_row.sum() + by_column.sum():
        left, right = _sum(evidence.guides, barred)
        chosen = _rough(sparse.csr_array((left @ right).toarray() + 1e-9))
    else:
        chosen = _best(evidence.guides, barred, by_row, evidence.effort.steps, executor)
        if not evidence.symmetric:
            guides, barred = [guide.transposed() for guide in evidence.guides], barred.T.tocsr()
            chosen = chosen.maximum(_best(guides, barred, by_column, evidence.effort.steps, executor).T)
    if evidence.symmetric:
        chosen = _one_of_twins(chosen, lengths(evidence.known))
    return Pairs(subjects[row_numbers(chosen)], objects[chosen.indices], chosen.data)


def _sum(guides: list[Product], barred: Sparse) -> tuple[Sparse, Sparse]:
    """Two matrices whose product is the sum of the guides, and far below zero for the barred pairs."""
    parts = [*guides, Product(barred, BARRED * sparse.eye_array(barred.shape[1], dtype=np.float32, format="csr"))]
    right = sparse.hstack([part.right for part in parts], format="csr").T.tocsr()
    return sparse.hstack([part.left for part in parts], format="csr"), right


def _best(guides: list[Product], barred: Sparse, counts: Integers, steps: float, executor: Executor | None) -> Sparse:
    guides = [guide.with_shorter_rows(steps) for guide in guides]
    costs = np.minimum(np.sum([guide.steps for guide in guides], axis=0), barred.shape[1]) + 1
    of_block = partial(_best_of_block, *_sum(guides, barred), counts)
    return sparse.vstack(spread(executor, of_block, list(runs(costs, ENTRIES_PER_BLOCK))), format="csr")


def _best_of_block(left: Sparse, right: Sparse, counts: Integers, rows: slice) -> Sparse:
    best = _rough(largest_per_row(left[rows] @ right, counts[rows]))
    best.sort_indices()
    return best


def _rough(scores: Sparse) -> Sparse:
    allowed = keep(scores, scores.data > BARRED / 2)
    return with_values(allowed, allowed.data.clip(1e-6, 1))


def _one_of_twins(chosen: Sparse, degrees: Integers) -> Sparse:
    """Each pair with the end that has fewer facts as its subject, so that the network sees them all one way round."""
    both = chosen.maximum(chosen.T)
    rank = np.argsort(np.argsort(degrees, kind="stable")).astype(np.int32)
    return keep(both, rank[row_numbers(both)] <= rank[both.indices])
