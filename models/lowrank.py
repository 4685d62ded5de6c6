"""Learning a low-rank model from the sample, and applying it to the whole population."""

from collections.abc import Callable, Iterator
from concurrent.futures import Executor
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from .arrays import Floats, Ids, Mask, Sparse, flags, ids_of, positions_of
from .features import Features, binary_matrix
from .graph import Graph
from .methods import FACTORISERS, Factoriser, Fold
from .scores import Factor, Scores, Vectors, quantise
from .targets import Target
from .terms import RDF_TYPE

_ROWS_AT_ONCE = 32_768


@dataclass(frozen=True)
class LowRank:
    method: str
    features: Features
    basis: Floats
    """A vector for each feature."""

    @classmethod
    def fit(cls, graph: Graph, method: str, rank: int, seed: int) -> "LowRank":
        features = Features.choose(graph)
        return cls(method, features, fit_basis(FACTORISERS[method], features.matrix(graph, graph.sample), rank, seed))

    @property
    def rank(self) -> int:
        return int(self.basis.shape[1])

    def embed(self, graph: Graph, executor: Executor) -> "Embedding":
        return Embedding(graph, FACTORISERS[self.method], self.features, self.basis, executor)


def fit_basis(factoriser: Factoriser, matrix: Sparse, rank: int, seed: int) -> Floats:
    """As `Factoriser.fit`, at a lower rank if the matrix is too small for this one."""
    matrix = matrix[np.diff(matrix.indptr) > 0]
    if min(matrix.shape) < 2:
        return np.ones((matrix.shape[1], 1), np.float32)
    return factoriser.fit(matrix, min(rank, *matrix.shape), seed % 2**32)


class Embedding:
    """Vectors for every member and every value of a graph, each from its own facts and with nothing fitted anew."""

    def __init__(
        self, graph: Graph, factoriser: Factoriser, features: Features, basis: Floats, executor: Executor
    ) -> None:
        self.graph, self._factoriser = graph, factoriser
        matrix = features.matrix(graph, graph.members)
        self._members = Vectors(graph.members, _fold_in(factoriser.fold(basis), matrix, basis.shape[1], executor.map))

        telling = [columns for side, _, columns in features.located(graph) if side.relation != RDF_TYPE]
        is_telling = flags(np.concatenate([np.empty(0, np.int32), *telling]), len(features))
        self.factless: Mask = flags(graph.members[matrix @ is_telling.astype(np.float32) == 0], graph.size)
        """The members of which nothing is known but their classes, and names that they share with nobody."""
        for name, relation in graph.relations.items():
            if name != RDF_TYPE and self.factless.any():
                links = graph.entities[relation.objects]
                self.factless[relation.subjects[links]] = self.factless[relation.objects[links]] = False

    def scores(self, target: Target) -> Scores:
        relation = self.graph.relations[target.name]
        objects = self._values(*relation.ends(False))
        subjects = objects if relation.symmetric else self._values(*relation.ends(True))
        return Scores(
            Factor(self._members, target.subjects),
            Factor(objects, target.objects),
            Factor(subjects, target.subjects),
            Factor(self._members, target.objects),
        )

    @cached_property
    def _fold_values(self) -> Fold:
        return self._factoriser.fold(self._members.values)

    def _values(self, keys: Ids, values: Ids) -> Vectors:
        """Folding a value in from all the members that have it reaches those that the sample never saw."""
        rows = positions_of(self.graph.members, self.graph.size)[keys]
        rows, values = rows[rows >= 0], values[rows >= 0]
        nodes = ids_of(flags(values, self.graph.size))
        columns = positions_of(nodes, self.graph.size)[values]
        matrix = binary_matrix(columns, rows, shape=(len(nodes), len(self.graph.members)))
        # Every block needs the vectors of the whole population, which would cost more to send than to use here.
        return Vectors(nodes, _fold_in(self._fold_values, matrix, self._members.values.shape[1], map))


def _fold_in(fold: Fold, matrix: Sparse, rank: int, each: Callable[..., Iterator[Floats]]) -> Floats:
    starts = range(0, matrix.shape[0], _ROWS_AT_ONCE)
    blocks = each(fold, (matrix[start : start + _ROWS_AT_ONCE] for start in starts))
    vectors = np.empty((matrix.shape[0], rank), np.float32)
    for start, block in zip(starts, blocks, strict=True):
        vectors[start : start + _ROWS_AT_ONCE] = quantise(block)
    return vectors
