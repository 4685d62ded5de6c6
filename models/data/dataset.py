"""What the later stages start from: a graph, the way it is read, and its matrices."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from ..arrays import Doubles, Ids, Integers, Mask, Sparse, locate
from ..matrices import keep, lengths
from ..options import Options
from .classes import Classes
from .communities import find_communities
from .copies import Unstated, complete
from .facts import Facts
from .graph import Graph, Relation
from .indexing import index
from .layout import Layout, choose_layout
from .matrix import FeatureMatrix
from .profiles import CLOSED, Profiles
from .schema import Schema
from .text import Text
from .verdicts import apply_verdicts, pairs_by_relation


@dataclass(frozen=True)
class Numbers:
    """The nodes that have a quantity, ascending, with the lowest value that each has and the node of that value."""

    nodes: Ids
    magnitudes: Doubles
    literals: Ids

    def __len__(self) -> int:
        return len(self.nodes)

    def of_nodes(self, nodes: Integers) -> Doubles:
        """Give each node's magnitude, or NaN."""
        places, found = locate(self.nodes, nodes), np.full(nodes.shape, np.nan)
        found[places >= 0] = self.magnitudes[places[places >= 0]]
        return found


@dataclass(frozen=True)
class Evidence:
    """All that signals read. It is stored with a model, so that estimates can be explained."""

    matrix: FeatureMatrix
    text: Text | None
    numbers: Mapping[int, Numbers]
    """By the slot of each quantity."""
    kinds: Ids
    """A number for each node's kind of entity."""
    is_typed: Mask
    """Per node, whether it has a class."""
    other_slots: Sparse
    """Shape (nodes, slots): a one where a node has text or bookkeeping, which the feature matrix leaves out."""
    members: Ids
    sample: Ids


@dataclass(frozen=True)
class Dataset:
    graph: Graph
    """With what the layout's implications give, as if it were stated."""
    schema: Schema
    layout: Layout
    classes: Classes
    text: Text | None
    stored: Mapping[str, Relation]
    """The pairs that are stored under each property."""
    unstated: Mapping[str, Unstated]
    """The pairs of each relation that only an implication or a user's verdict gives."""
    denied: Mapping[str, Relation]
    """The pairs of each relation that are declared or judged false."""
    effort: float = 1
    """The share of the usual candidates and hold-outs that is spent on it."""

    @classmethod
    def of(cls, facts: Facts, schema: Schema, options: Options, layout: Layout | None = None) -> "Dataset":
        """Index the facts, and read them by the given layout or else by a new one."""
        schema = facts.folded.added_to(schema)
        graph, stored = index(facts, schema, options)
        layout = layout or choose_layout(graph, stored, schema, options)
        graph, unstated = complete(graph, layout.implications, layout.aliases.keys() - layout.roles.keys())
        graph, unstated, denied = apply_verdicts(graph, layout, unstated, facts.verdicts)
        graph = layout.with_magnitudes(graph)
        for name, pairs in pairs_by_relation(graph, layout, schema.constraints.denied).items():
            denied[name] = pairs.joined(*denied[name].ends(), denied[name].entailed) if name in denied else pairs
        return cls(graph, schema, layout, Classes(graph, schema), Text.of(graph, layout), stored, unstated, denied)

    def with_relations(self, relations: Mapping[str, Relation]) -> "Dataset":
        """Give the same nodes and text with other links, as in a hold-out."""
        return replace(self, graph=replace(self.graph, relations=relations))

    @cached_property
    def profiles(self) -> Profiles:
        """The nodes, grouped by their classes and properties."""
        return Profiles(self.graph, self.layout, self.schema, self.classes)

    @cached_property
    def evidence(self) -> Evidence:
        """What the signals read of this graph."""
        graph, layout, numbers = self.graph, self.layout, {}
        for name in layout.edges.keys() & graph.relations.keys():
            pairs, magnitudes = graph.relations[name], graph.magnitudes_of(name)
            pairs = pairs.only(~np.isnan(magnitudes[pairs.objects]))
            order = np.lexsort((magnitudes[pairs.objects], pairs.subjects))
            nodes, firsts = np.unique(pairs.subjects[order], return_index=True)
            literals = pairs.objects[order[firsts]]
            numbers[layout.slots[name][0]] = Numbers(nodes, magnitudes[literals], literals)
        kinds = self.profiles.kinds[self.profiles.of_nodes]
        matrix = FeatureMatrix.of(graph, layout)
        is_typed = (lengths(self.profiles.types) > 0)[self.profiles.of_nodes]
        slots = self.profiles.slots
        other_slots = keep(slots, layout.slots_of("text", "bookkeeping")[slots.indices] & (slots.indices % 2 == 0))[
            self.profiles.of_nodes
        ]
        return Evidence(
            matrix, self.text, dict(sorted(numbers.items())), kinds, is_typed, other_slots, graph.members, graph.sample
        )

    @cached_property
    def communities(self) -> Ids:
        """The number of each node's community."""
        return find_communities(self.evidence.matrix.links)

    def admits(self, slots: Integers, entities: Integers, values: Integers) -> Mask:
        """Tell which pairs get an estimate if they are no facts: those whose ends are both candidates, and open."""
        profiles, others = self.profiles, self.layout.inverse[slots]
        here, there = profiles.of_nodes[entities], profiles.of_nodes[values]
        admitted: Mask = (profiles.levels[slots, here] > CLOSED) & (profiles.levels[others, there] > CLOSED)
        admitted &= (entities != values) | self._reflexive[slots // 2]
        return admitted & (profiles.is_member[here] | profiles.is_member[there])

    @cached_property
    def _reflexive(self) -> Mask:
        targets = self.layout.targets
        return np.array([name in targets and targets[name].reflexive for name in self.layout.roles], np.bool_)
