"""Every signal for one relation, ready to be read for any pairs of its plausible subjects and objects."""

import numpy as np

from ..arrays import Doubles, Floats, Ids, Sparse, flags, positions_of, run_starts
from .ends import End, node_features
from .matrices import keep, with_values
from .paths import Walks
from .product import Product
from .signals import Scene
from .table import ITSELF


class Evidence:
    def __init__(self, scene: Scene, name: str, subjects: End, objects: End) -> None:
        table, self.subjects, self.objects = scene.table, subjects, objects
        self._rows, self._columns = (positions_of(end.nodes, table.size) for end in (subjects, objects))
        self.effort = scene.effort
        self.symmetric = subjects is objects
        self.known: Sparse = table.holding(objects.slot, subjects.nodes)[:, objects.nodes]
        """Subjects by objects: the facts."""
        self._paths = scene.signals.paths[name]
        self._walks = Walks(table, self._paths.slots, subjects.nodes, objects.nodes, scene.effort.hub)
        forward = _one_way(scene, subjects, objects)
        backward = forward if self.symmetric else _one_way(scene, objects, subjects)
        paths = self._walks.weighted(self._paths.confidences[:, 0])
        common = _common_neighbours(scene, subjects, objects)
        self._products = [*forward, *(product.transposed() for product in backward), common]
        self.guides = [forward[0], backward[0].transposed(), forward[2], backward[2].transposed(), paths]
        """The signals whose sum picks the pairs that are worth a closer look."""
        self._subject_features = _end_features(scene, subjects, objects, self.guides)
        self._object_features = _end_features(scene, objects, subjects, [guide.transposed() for guide in self.guides])

    def row_lengths(self, subjects: Ids) -> Doubles:
        """A bound on the entries that any one signal has in each subject's row."""
        rows = self._rows[subjects]
        steps = np.max([product.steps[rows] for product in (*self._products, self._walks.product)], axis=0)
        return np.asarray(np.minimum(steps, len(self.objects.nodes)))

    def features(self, subjects: Ids, objects: Ids) -> Floats:
        """Shape (features, pairs), for pairs of nodes that come grouped by subject."""
        rows, columns = self._rows[subjects], self._columns[objects]
        starts = run_starts(rows)
        distinct, places = rows[starts], starts.cumsum() - 1
        scores = np.vstack(
            [
                *(product.at(distinct, places, columns) for product in self._products),
                self._walks.features(self._paths.confidences, distinct, places, columns),
            ]
        )
        return np.vstack(
            [
                _squash(scores),
                np.tanh(scores),
                self._subject_features.take(rows, axis=1),
                self._object_features.take(columns, axis=1),
                subjects == objects,
            ],
            dtype=np.float32,
        )


def _one_way(scene: Scene, end: End, other: End) -> list[Product]:
    """What a node's own row, and the nodes like it, say about its values."""
    table = scene.table
    weights = scene.signals.ridge.predicting(table, end.slot, other.nodes)
    holders = table.holding(end.slot, other.nodes)
    rows = table.ones[end.nodes]
    weighed = keep(rows, flags(weights.indices, table.width)[rows.indices])
    return [
        Product(weighed, weights).with_shorter_columns(scene.effort.steps),
        Product(scene.votes[end.nodes], holders),
        Product(scene.sharp_votes[end.nodes], holders),
        Product(scene.similar[end.nodes], table.holding(ITSELF, other.nodes)),
    ]


def _common_neighbours(scene: Scene, subjects: End, objects: End) -> Product:
    """Each counts for less the more links it has."""
    left = scene.links[subjects.nodes]
    right = left if np.array_equal(subjects.nodes, objects.nodes) else scene.links[objects.nodes]
    shares = 1 / np.maximum(scene.popularity, 1).astype(np.float32)
    return Product(with_values(left, shares[left.indices]), right)


def _end_features(scene: Scene, end: End, other: End, products: list[Product]) -> Floats:
    """With each signal's total over the node's row, which says how much competition a pair has."""
    totals = _squash(np.array([product.row_sums() for product in products], np.float32))
    return np.vstack([*node_features(scene, end, other), totals], dtype=np.float32)


def _squash(scores: Floats) -> Floats:
    """Like a logarithm, but defined at and below zero."""
    return np.copysign(np.log1p(np.abs(scores) * np.float32(300)), scores)
