"""Facts in the form that learning works on: numbered nodes, and one list of pairs per family of properties."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
from scipy import sparse

from .arrays import Ids, Integers, Keys, Mask, Sparse, contains, pair_keys, run_starts, split_keys
from .terms import Terms


@dataclass(frozen=True)
class Relation:
    """Distinct pairs of nodes, sorted by subject, then object. A symmetric relation holds both twins."""

    subjects: Ids
    objects: Ids
    entailed: Mask
    symmetric: bool = False

    @classmethod
    def of(cls, subjects: Integers, objects: Integers, entailed: Mask, symmetric: bool = False) -> "Relation":
        """From pairs in any order. One that comes twice is entailed only if it is so both times."""
        keys = pair_keys(subjects, objects) << 1 | entailed
        if symmetric:
            keys = np.concatenate([keys, pair_keys(objects, subjects) << 1 | entailed])
        keys.sort()
        keys = keys[run_starts(keys >> 1)]
        return cls(*split_keys(keys >> 1), (keys & 1).astype(np.bool_), symmetric)

    def __len__(self) -> int:
        return len(self.subjects)

    def keys(self) -> Keys:
        return pair_keys(self.subjects, self.objects)

    def holds(self, subjects: Integers, objects: Integers) -> Mask:
        return contains(self.keys(), pair_keys(subjects, objects))

    def only(self, keep: Mask) -> "Relation":
        return replace(self, subjects=self.subjects[keep], objects=self.objects[keep], entailed=self.entailed[keep])

    def ends(self, flipped: bool) -> tuple[Ids, Ids]:
        return (self.objects, self.subjects) if flipped else (self.subjects, self.objects)

    def matrix(self, size: int) -> Sparse:
        """Nodes by nodes, a float32 one for each pair."""
        starts = np.zeros(size + 1, np.int32)
        np.cumsum(np.bincount(self.subjects, minlength=size), out=starts[1:])
        return sparse.csr_array((np.ones(len(self), np.float32), self.objects, starts), shape=(size, size))


def is_path(name: str) -> bool:
    """Whether a relation is a step through a blank node, rather than a property."""
    return ">/<" in name


class Reason(NamedTuple):
    """A pair of a relation, and how much it adds to the score of an estimate."""

    relation: str
    subject: int
    object: int
    weight: float


@dataclass(frozen=True)
class Graph:
    """It depends on the set of facts alone: nodes and relations are sorted by name, and blank nodes are gone."""

    nodes: Terms
    """IRIs, literals and bins."""
    entities: Mask
    """Per node: whether it is an IRI, and neither a class nor a property."""
    members: Ids
    """The population, ascending."""
    sample: Ids
    """The members to learn from, ascending."""
    relations: Mapping[str, Relation]
    """By the property that stands for its inverses and equivalents, with numbers and dates replaced by their bins.

    A step through a blank node is a relation too, named as a path: `<p>/<q>` or `^<p>/<q>`.
    """
    unbinned: Mapping[str, Relation]
    """For each relation with bins, its pairs as they were."""
    blank_objects: Mapping[str, Ids]
    """Per property, the subjects that have a blank node as a value."""
    blank_subjects: Mapping[str, Ids]

    @property
    def size(self) -> int:
        return len(self.nodes)
