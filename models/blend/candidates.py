"""The pairs worth a closer look: each subject's and each object's best, by the plain sum of a few signals."""

from concurrent.futures import Executor
from functools import partial
from math import ceil

import numpy as np
from scipy import sparse

from ..arrays import Integers, Mask, Sparse
from .evidence import Evidence
from .matrices import keep, largest_per_row, lengths, matrix, row_numbers, runs, with_values
from .product import Product
from .workers import spread

BARRED = -1e6


def candidates(
    evidence: Evidence, rows: Mask, columns: Mask, reflexive: bool, depth: int, executor: Executor | None
) -> Sparse:
    """Subjects by objects: a rough positive score for each pair chosen among these rows and columns."""
    subjects, objects = evidence.subjects.nodes, evidence.objects.nodes
    barred = evidence.known
    if not reflexive:
        barred = barred + matrix(*np.intersect1d(subjects, objects, return_indices=True)[1:], barred.shape)
    parts = [*evidence.guides, Product(BARRED * barred, sparse.eye_array(len(objects), dtype=np.float32, format="csr"))]
    guide = Product(_beside([part.left for part in parts], rows), _beside([part.right for part in parts], columns))
    if len(subjects) * len(objects) <= depth * (len(subjects) + len(objects)):
        chosen = _rough(sparse.csr_array((guide.block(slice(None)).toarray() + 1e-9) * np.outer(rows, columns)))
    else:
        chosen = _best(guide, ceil(depth * columns.mean()), executor)
        if not evidence.symmetric:
            chosen = chosen.maximum(_best(guide.transposed(), ceil(depth * rows.mean()), executor).T)
    return _one_of_twins(chosen, lengths(evidence.known)) if evidence.symmetric else chosen


def _beside(parts: list[Sparse], rows: Mask) -> Sparse:
    """Side by side, with all but the given rows emptied."""
    if not rows.all():
        parts = [keep(part, np.repeat(rows, lengths(part))) for part in parts]
    return sparse.hstack(parts, format="csr")


def _best(guide: Product, depth: int, executor: Executor | None) -> Sparse:
    reach = with_values(guide.left, np.ones(guide.left.nnz)) @ lengths(guide.right_transposed).astype(np.float32)
    blocks = list(runs(np.minimum(reach, guide.right.shape[0]) + 1, 4e6))
    best = spread(executor, partial(_best_of_block, guide.left, guide.right_transposed, depth), blocks)
    return sparse.vstack(best, format="csr")


def _best_of_block(left: Sparse, right: Sparse, depth: int, rows: slice) -> Sparse:
    best = _rough(largest_per_row(left[rows] @ right, depth))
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
