"""Scores that are no probabilities: the paper's baselines, and the low-rank methods before calibration."""

from concurrent.futures import Executor
from dataclasses import dataclass, replace

import numpy as np

from ..arrays import Floats, Integers, Sparse, distinct, locate
from ..features import Features
from ..lowrank import Embedding, LowRank, fit_basis
from ..methods import Factoriser, Fold
from ..methods.svd import SVD
from ..metrics import ndcg
from ..options import LearningError
from .split import Scorer, Split, one_per_key

_PENALTIES = (0.01, 0.1, 1.0)
"""As shares of the mean of the ten largest squared singular values."""
_MOST_SVM_PAIRS = 2000
_MOST_KERNEL_ENTRIES = 100_000_000
_KERNEL_WIDTH = 2.0


def random_scores(split: Split) -> Scorer:
    random = np.random.default_rng(split.task.options.seed)
    return lambda rows: random.random((len(rows), len(split.nodes[1])), np.float32)


def popularity(split: Split) -> Scorer:
    graph = split.task.graph
    values = graph.relations[split.target.name].ends(split.flipped)[1]
    counts = np.bincount(values, minlength=graph.size)[split.nodes[1]].astype(np.float32)
    return lambda rows: np.tile(counts, (len(rows), 1))


def reconstruction(split: Split, method: str, rank: int, executor: Executor) -> Scorer:
    graph = split.task.graph
    return _from_embedding(split, LowRank.fit(graph, method, rank, split.task.options.seed).embed(graph, executor))


def penalised_regression(split: Split, rank: int, penalty: float, executor: Executor) -> Scorer:
    """Reduced-rank penalised regression: SVD, with each direction shrunk by d² / (d² + λ)."""
    graph = split.task.graph
    features = Features.choose(graph)
    basis = fit_basis(SVD(), features.matrix(graph, graph.sample), rank, split.task.options.seed)
    factoriser: Factoriser = _Penalised(penalty, basis)
    return _from_embedding(split, Embedding(graph, factoriser, features, basis, executor))


def best_penalty(split: Split, rank: int, executor: Executor) -> float:
    """Chosen by hiding further facts among the visible ones."""
    try:
        inner = one_per_key(split.task, split.task.options.seed + 1)
    except LearningError:
        return _PENALTIES[1]
    scorers = {penalty: penalised_regression(inner, rank, penalty, executor) for penalty in _PENALTIES}
    return max(scorers, key=lambda penalty: ndcg(inner.ranks(inner.among_candidates(scorers[penalty]))))


def one_class_svm(split: Split, with_links: bool) -> Scorer:
    """Learns what known pairs look like. The kernel of two pairs is the product of Gaussian kernels of their ends."""
    from sklearn.preprocessing import normalize
    from sklearn.svm import OneClassSVM

    graph, name, (keys, values) = split.task.graph, split.target.name, split.nodes
    nodes = distinct(np.concatenate([keys, values]))
    relations = {other: pairs for other, pairs in graph.relations.items() if with_links or other != name}
    described = replace(graph, relations=relations, sample=nodes)
    matrix = Features.choose(described).matrix(described, nodes)
    matrix = normalize(matrix) if matrix.shape[1] else matrix

    def kernel(some: Integers, others: Integers) -> Floats:
        cosines: Sparse = matrix[locate(nodes, some)] @ matrix[locate(nodes, others)].T
        similarity: Floats = np.exp(_KERNEL_WIDTH * (cosines.toarray() - 1))
        return similarity

    starts, ends = graph.relations[name].ends(split.flipped)
    usable = np.flatnonzero((locate(keys, starts) >= 0) & (locate(values, ends) >= 0))
    count = min(_MOST_SVM_PAIRS, _MOST_KERNEL_ENTRIES // len(values))
    chosen = np.random.default_rng(split.task.options.seed).permutation(usable)[:count]
    starts, ends = starts[chosen], ends[chosen]
    machine = OneClassSVM(kernel="precomputed").fit(kernel(starts, starts) * kernel(ends, ends))
    right = kernel(ends[machine.support_], values) * machine.dual_coef_.T.astype(np.float32)
    return lambda rows: kernel(keys[rows], starts[machine.support_]) @ right


def _from_embedding(split: Split, embedding: Embedding) -> Scorer:
    scores, columns = embedding.scores(split.target), np.arange(len(split.nodes[1]))
    return lambda rows: scores.block(columns, rows).T if split.flipped else scores.block(rows, columns)


@dataclass(frozen=True)
class _Penalised(SVD):
    """Rows are projected as in SVD, and values are found from them by ridge regression."""

    penalty: float
    basis: Floats

    def fold(self, given: Floats) -> Fold:
        if given is self.basis:
            return super().fold(given)
        gram = (given.T @ given).astype(np.float64)
        ridge = self.penalty * np.linalg.eigvalsh(gram)[-10:].mean() + 1e-9
        inverse = np.linalg.inv(gram + ridge * np.eye(len(gram))).astype(np.float32)
        return lambda matrix: (matrix @ given) @ inverse
