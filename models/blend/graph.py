"""What the blend is given: a graph of numbered nodes, and the relations to predict in it."""

from dataclasses import dataclass
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

Integers: TypeAlias = NDArray[np.integer[Any]]
Floats: TypeAlias = NDArray[np.floating[Any]]
Mask: TypeAlias = NDArray[np.bool_]
Triple: TypeAlias = tuple[int, int, int]


@dataclass(frozen=True)
class Graph:
    size: int
    """The number of nodes."""
    relations: int
    triples: Integers
    """Shape (n, 3): subject, relation, object, without repeats."""

    def without(self, hidden: Mask) -> "Graph":
        return Graph(self.size, self.relations, self.triples[~hidden])


@dataclass(frozen=True)
class Target:
    """A relation to predict, and the nodes that may stand at its ends, in ascending order."""

    relation: int
    subjects: Integers
    objects: Integers
    symmetric: bool = False
    """If so, `subjects` and `objects` are the same."""
    reflexive: bool = False
    """Whether a node may be paired with itself."""
