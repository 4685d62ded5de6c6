"""Signal: paths of one or two steps that tend to join a relation's subjects to its objects.

A path is a pair of slots: the subject has some node in the first, and the object has the same node in the second.
"""

from dataclasses import dataclass

import numpy as np

from ..arrays import Floats, Integers, flags, matches
from .matrices import column_lengths, entries, largest_per_row, lengths, matrix, row_numbers, runs, with_values
from .product import Product
from .table import ITSELF, Table

PATHS_TRIED = 80
PATHS_KEPT = 30
MOST_FACTS_ON_PATHS = 30_000_000
"""Bounds the memory of `Walks`, which holds the facts of both steps of each path."""
FACTS_READ = 300
ROWS_READ = 600
LEVELS = np.array([0, 0, 1, 2, 2, 3, 3, 3, 3, 4])
"""A pair that a path joins in several ways is likelier. This groups the numbers of ways; the last stands for more."""
FEATURES = 6


@dataclass(frozen=True)
class Paths:
    slots: Integers
    """Shape (paths, 2)."""
    confidences: Floats
    """Shape (paths, levels): the share of facts among the pairs that the path joins."""


class Walks:
    """The ways in which given paths lead from some subjects to some objects."""

    def __init__(self, table: Table, slots: Integers, subjects: Integers, objects: Integers, hub: int) -> None:
        self.slots = slots
        # A bridge takes a subject's column to the column that an object must have: one per path and middle node.
        departures, arrivals = table.ones[subjects], table.ones[objects]
        used = np.flatnonzero(flags(departures.indices, table.width))
        paths, places = matches(table.column_slots[used], slots[:, 0])
        starts = used[places]
        ends = table.columns(slots[paths, 1], table.column_values[starts])
        reach = column_lengths(arrivals)[ends]
        useful = (reach > 0) & (reach <= hub)
        starts, ends, self._paths = starts[useful], ends[useful], paths[useful].astype(np.int32)
        self._damping = (table.counts[starts].astype(np.float32) * table.counts[ends]) ** -0.25
        bridges, shape = np.arange(len(starts)), (table.width, len(starts))
        self.product = Product(departures @ matrix(starts, bridges, shape), arrivals @ matrix(ends, bridges, shape))
        self.product.left.sort_indices()
        self.product.right.sort_indices()

    def weighted(self, confidences: Floats) -> Product:
        """The sum of the paths' confidences, in which a way through a busy node counts for less."""
        left = self.product.left
        return Product(with_values(left, (confidences[self._paths] * self._damping)[left.indices]), self.product.right)

    def ways(self, rows: Integers) -> tuple[Integers, Integers, Integers, Floats]:
        """Each path, place in `rows` and object that are joined, and in how many ways."""
        left = self.product.left[rows]
        stacked = matrix(
            self._paths[left.indices] * len(rows) + row_numbers(left),
            left.indices,
            (len(self.slots) * len(rows), left.shape[1]),
        )
        joined = stacked @ self.product.right_transposed
        paths, places = np.divmod(np.arange(joined.shape[0], dtype=np.int32), len(rows))
        return np.repeat(paths, lengths(joined)), np.repeat(places, lengths(joined)), joined.indices, joined.data

    def features(self, confidences: Floats, rows: Integers, places: Integers, columns: Integers) -> Floats:
        """Shape (FEATURES, pairs), for the pairs (rows[places[i]], columns[i])."""
        count = len(places)
        pairs, paths, ways = self._joining(rows, places, columns)
        confidence = confidences[paths, level(ways)]
        features = np.zeros((FEATURES, count), np.float32)
        np.maximum.at(features[0], pairs, confidence)
        direct = self.slots[paths, 1] == ITSELF
        np.maximum.at(features[1], pairs[direct], confidence[direct])
        features[2] = np.bincount(pairs, -np.log1p(-confidence), count)
        features[3] = np.bincount(pairs, confidence * (confidence < features[0, pairs]), count)
        features[4] = np.bincount(pairs, confidences[paths, 0] * ways, count)
        features[5] = np.bincount(pairs, minlength=count) / PATHS_KEPT
        return features

    def _joining(self, rows: Integers, places: Integers, columns: Integers) -> tuple[Integers, Integers, Floats]:
        """Each of the pairs and path that are joined, and in how many ways."""
        if self.product.quicker_by_pair(rows, places, columns):
            terms = self.product.terms(rows[places], columns)
            joined = matrix(row_numbers(terms), self._paths[terms.indices], (len(places), len(self.slots)))
            return row_numbers(joined), joined.indices, joined.data
        paths, starts, ends, ways = self.ways(rows)
        shape = len(rows), self.product.right.shape[0]
        numbered = matrix(places, columns, shape, np.arange(1, len(places) + 1, dtype=np.float32))
        numbers = entries(numbered, starts, ends)
        asked = np.flatnonzero(numbers)
        return numbers[asked].astype(np.intp) - 1, paths[asked], ways[asked]


def level(ways: Floats) -> Integers:
    return LEVELS[np.minimum(ways, len(LEVELS) - 1).astype(np.intp)]


def mine(table: Table, hub: int, seed: int, slots: tuple[int, int]) -> Paths:
    """The best paths for the relation that has these slots, measured on some of its subjects."""
    random = np.random.default_rng([seed, *slots])
    subjects, objects = (np.flatnonzero(table.degree(slot)) for slot in slots)
    subjects = np.sort(random.permutation(subjects)[:ROWS_READ])
    known = table.holding(slots[1], subjects)
    tried = _frequent(table, subjects[row_numbers(known)], known.indices, slots[0], random)
    known, walks = known[:, objects], Walks(table, tried, subjects, objects, hub)
    shape = len(tried), int(LEVELS[-1]) + 1
    joined, right = np.zeros((2, shape[0] * shape[1]))
    for run in runs(walks.product.steps, 4e6):
        paths, places, columns, ways = walks.ways(np.arange(run.start, run.stop))
        distinct = subjects[run][places] != objects[columns]
        cells = paths * shape[1] + level(ways)
        joined += np.bincount(cells, distinct, len(joined))
        right += np.bincount(cells, distinct * entries(known[run], places, columns), len(right))
    joined, right = joined.reshape(shape), right.reshape(shape)
    overall = right.sum(axis=1) / (joined.sum(axis=1) + 5)
    confidences = (right + 10 * overall[:, None]) / (joined + 10)
    density = known.nnz / max(1, len(subjects) * len(objects))
    gain = (right * np.log(np.maximum(confidences / max(density, 1e-12), 1)) * np.sqrt(confidences)).sum(axis=1)
    best = np.argsort(-gain, kind="stable")[:PATHS_KEPT]
    best = best[(right[best].sum(axis=1) >= 2) & (confidences[best].max(axis=1) > 1.5 * density)]
    sizes = table.degrees.sum(axis=1)[tried[best]].sum(axis=1)
    best = best[: max(1, int((np.cumsum(sizes) <= MOST_FACTS_ON_PATHS).sum()))]
    return Paths(tried[best], confidences[best].astype(np.float32))


def _frequent(table: Table, subjects: Integers, objects: Integers, slot: int, random: np.random.Generator) -> Integers:
    """The paths that most often join the two ends of the given facts, ways through busy nodes counting for less."""
    read = random.permutation(np.flatnonzero(subjects != objects))[:FACTS_READ]
    ends = []
    for nodes in subjects[read], objects[read]:
        distinct, places = np.unique(nodes, return_inverse=True)
        ones = table.ones[distinct]
        ends.append(largest_per_row(with_values(ones, table.counts[ones.indices] ** -0.25), 1000)[places])
    keys = [row_numbers(end).astype(np.int64) * table.size + table.column_values[end.indices] for end in ends]
    middles, numbers = np.unique(np.concatenate(keys), return_inverse=True)
    first, second = (
        matrix(table.column_slots[end.indices], middle, (table.slot_count, len(middles)), end.data)
        for end, middle in zip(ends, np.split(numbers, [len(keys[0])]), strict=True)
    )
    support = (first @ second.T).tocoo()
    allowed = np.flatnonzero((support.row != ITSELF) & ((support.row != slot) | (support.col != ITSELF)))
    best = allowed[np.argsort(-support.data[allowed], kind="stable")[:PATHS_TRIED]]
    return np.column_stack([support.row[best], support.col[best]]).astype(np.int64)
