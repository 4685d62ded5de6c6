"""Relations that state the same thing twice, though no axiom says so.

A fact that is hidden while its copy stays in view teaches a learner to read the copy, and nothing else.
"""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np
from scipy import sparse
from scipy.sparse.csgraph import connected_components

from .graph import Graph, Integers

FEWEST_SHARED = 8
# Facts that go missing one by one, a tenth at a time, leave an overlap of 0.9. Such a relation is evidence, not a copy.
SHARE_OF_SMALLER = 0.95
SHARE_OF_LARGER = 0.8


class Copy(NamedTuple):
    """`other` repeats `relation`. A relation that is its own flipped copy is symmetric."""

    relation: int
    other: int
    flipped: bool
    """`other` runs from the object to the subject."""
    listed: bool = False
    """`other` leads to a node of its own, such as an `rdf:Seq`, which holds the values."""


def find_copies(graph: Graph) -> list[Copy]:
    return [*_direct_copies(graph), *_listed_copies(graph)]


def statements(graph: Graph, copies: Sequence[Copy]) -> Integers:
    """A number for each triple, shared by the triples that copy one another."""
    ones, others = [np.empty(0, np.int64)], [np.empty(0, np.int64)]
    for copy in copies:
        one, other = _repeats(graph, copy)
        ones.append(one)
        others.append(other)
    ends = np.concatenate(ones), np.concatenate(others)
    links = sparse.coo_array((np.ones(len(ends[0]), bool), ends), shape=(len(graph.triples),) * 2)
    numbers: Integers = connected_components(links, directed=False)[1].astype(np.int64)
    return numbers


def _direct_copies(graph: Graph) -> Iterator[Copy]:
    subjects, relations, objects = graph.triples.T
    keys = _keys(graph, np.minimum(subjects, objects), np.maximum(subjects, objects))
    distinct, pairs = np.unique(keys, return_inverse=True)
    rising, falling = (
        sparse.csr_array((np.ones(way.sum(), np.int32), (pairs[way], relations[way])), (len(distinct), graph.relations))
        for way in (subjects < objects, subjects > objects)
    )
    sizes = np.bincount(relations[subjects != objects], minlength=graph.relations)
    along = sparse.triu(rising.T @ rising + falling.T @ falling, 1)
    against = sparse.triu(rising.T @ falling + falling.T @ rising)
    for flipped, overlap in ((False, along), (True, against)):
        for relation, other, shared in sorted(zip(overlap.row, overlap.col, overlap.data, strict=True)):
            if _nearly_all(shared, sizes[relation], sizes[other]):
                yield Copy(int(relation), int(other), flipped)


def _listed_copies(graph: Graph) -> Iterator[Copy]:
    subjects, relations, objects = graph.triples.T
    sizes = np.bincount(relations, minlength=graph.relations)
    # A list has one owner, and members of its own.
    is_list = (np.bincount(objects, minlength=graph.size) == 1) & (np.bincount(subjects, minlength=graph.size) > 0)
    lists = np.bincount(relations[is_list[objects]], minlength=graph.relations)
    for other in np.flatnonzero((lists >= FEWEST_SHARED) & (lists >= SHARE_OF_SMALLER * sizes)):
        _, owners, values = _list_entries(graph, other)
        owned = np.flatnonzero(np.isin(subjects, owners))
        repeated = np.isin(_keys(graph, subjects[owned], objects[owned]), _keys(graph, owners, values))
        shared = np.bincount(relations[owned[repeated]], minlength=graph.relations)
        stated = np.bincount(relations[owned], minlength=graph.relations)
        # The owners must be most of the relation's subjects, and their lists must hold nearly all of their values.
        found = (shared >= FEWEST_SHARED) & (shared >= SHARE_OF_SMALLER * stated) & (shared >= SHARE_OF_LARGER * sizes)
        for relation in np.flatnonzero(found):
            yield Copy(int(relation), int(other), flipped=False, listed=True)


def _nearly_all(shared: int, one: int, other: int) -> bool:
    return bool(shared >= max(FEWEST_SHARED, SHARE_OF_SMALLER * min(one, other), SHARE_OF_LARGER * max(one, other)))


def _list_entries(graph: Graph, relation: int) -> tuple[Integers, Integers, Integers]:
    """The triples that leave the objects of `relation`: their positions, the owners of those objects, their values."""
    subjects, relations, objects = graph.triples.T
    owner = np.full(graph.size, -1)
    owner[objects[relations == relation]] = subjects[relations == relation]
    positions = np.flatnonzero(owner[subjects] >= 0)
    return positions, owner[subjects[positions]], objects[positions]


def _repeats(graph: Graph, copy: Copy) -> tuple[Integers, Integers]:
    """The positions of the relation's triples that are copied, and of their copies."""
    subjects, relations, objects = graph.triples.T
    copies: Integers
    if copy.listed:
        copies, starts, ends = _list_entries(graph, copy.other)
    else:
        copies = np.flatnonzero(relations == copy.other)
        starts, ends = (objects[copies], subjects[copies]) if copy.flipped else (subjects[copies], objects[copies])
    originals = np.flatnonzero(relations == copy.relation)
    keys = _keys(graph, subjects[originals], objects[originals]), _keys(graph, starts, ends)
    _, one, other = np.intersect1d(*keys, return_indices=True)
    return originals[one], copies[other]


def _keys(graph: Graph, subjects: Integers, objects: Integers) -> Integers:
    return subjects.astype(np.int64) * graph.size + objects
