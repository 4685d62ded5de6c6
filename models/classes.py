"""The classes of the nodes, as far as candidates depend on them."""

from collections.abc import Iterable

import numpy as np
from scipy import sparse

from .arrays import Ids, Mask, Sparse, distinct, flags
from .features import binary_matrix
from .graph import Graph
from .schema import Schema
from .terms import RDF_TYPE

# Everything is in these, so they say nothing about what an entity is like.
_UNIVERSAL = (
    "<http://www.w3.org/2002/07/owl#Thing>",
    "<http://www.w3.org/2002/07/owl#NamedIndividual>",
    "<http://www.w3.org/2000/01/rdf-schema#Resource>",
)


class Classes:
    def __init__(self, graph: Graph, schema: Schema) -> None:
        self._graph, self._schema = graph, schema
        self.types: Sparse = sparse.csr_array((graph.size, graph.size), dtype=np.float32)
        """Nodes by their classes."""
        if RDF_TYPE in graph.relations:
            relation = graph.relations[RDF_TYPE]
            self.types = relation.only(~np.isin(relation.objects, graph.nodes.find(_UNIVERSAL))).matrix(graph.size)
        self.used: Ids = distinct(self.types.indices)
        self._above = [self._ancestors([name]) for name in graph.nodes.take(self.used)]
        self._below: dict[str, list[int]] = {}
        for node, names in zip(self.used.tolist(), self._above, strict=True):
            for name in names:
                self._below.setdefault(name, []).append(node)
        self.superclasses = self._superclasses()
        """Classes by their superclasses and equivalents, themselves included."""
        strict = self.superclasses - self.superclasses.multiply(self.superclasses.T)
        self._specific = self.types - self.types.multiply(self.types @ strict > 0)

    def alike(self, seen: Mask) -> Mask:
        """The nodes that share a most specific class with one of those seen, or have no class."""
        classes = self._specific.T @ seen.astype(np.float32)
        alike: Mask = (self._specific @ classes > 0) | (np.diff(self.types.indptr) == 0)
        return alike

    def disjoint_from(self, classes: Iterable[str]) -> Ids:
        """The classes in use that share no instance with one of these."""
        above = self._ancestors(classes)
        rivals = {rival for group in self._schema.disjoint for own in group & above for rival in group - {own}}
        return np.array(sorted({node for rival in rivals for node in self._below.get(rival, ())}), np.int32)

    def excluded_from(self, classes: Iterable[str]) -> Mask:
        """The nodes that cannot be in all of these classes."""
        excluded: Mask = self.types @ flags(self.disjoint_from(classes), self._graph.size).astype(np.float32) > 0
        return excluded

    def clashes(self, nodes: Ids, classes: Ids) -> tuple[Ids, Mask]:
        """A kind for each node, and for each kind and each of these classes whether it cannot be an instance."""
        if not self._schema.disjoint:
            return np.zeros(len(nodes), np.int32), np.zeros((1, len(classes)), np.bool_)
        types = self.types[nodes]
        # Sums of random whole numbers, which are exact, tell one set of classes from another.
        marks = types.astype(np.int64) @ np.random.default_rng(0).integers(2**50, size=self._graph.size)
        _, examples, kinds = np.unique(marks, return_index=True, return_inverse=True)
        rivals = [self.disjoint_from([name]) for name in self._graph.nodes.take(classes)]
        columns = np.repeat(np.arange(len(classes)), [len(found) for found in rivals])
        opposed = binary_matrix(np.concatenate(rivals), columns, shape=(self._graph.size, len(classes)))
        return kinds.astype(np.int32), (types[examples] @ opposed).toarray() > 0

    def _ancestors(self, classes: Iterable[str]) -> set[str]:
        found, pending = set(classes), list(classes)
        while pending:
            new = self._schema.superclasses.get(pending.pop(), frozenset()) - found
            found |= new
            pending.extend(new)
        return found

    def _superclasses(self) -> Sparse:
        lower = np.repeat(self.used, [len(names) for names in self._above])
        upper = self._graph.nodes.find([name for names in self._above for name in names])
        return binary_matrix(lower[upper >= 0], upper[upper >= 0], shape=self.types.shape)
