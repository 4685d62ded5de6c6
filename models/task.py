"""Everything that a learner starts from."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property

from .classes import Classes
from .facts import Facts
from .graph import Graph
from .holdout import Hider, HoldOut
from .indexing import Edges, index, preferred_names
from .options import Options
from .schema import Schema
from .targets import Target, Traits, choose_traits, covered_families, find_target


@dataclass(frozen=True)
class Layout:
    """How facts are read: decided in learning, and kept by a refresh."""

    edges: Edges
    names: Mapping[str, str]
    """For every covered family, the property by which users know it."""
    traits: Mapping[str, Traits | None]
    """For every covered family; None where it gave nothing to learn."""


@dataclass(frozen=True)
class Task:
    graph: Graph
    schema: Schema
    options: Options
    layout: Layout
    _hold_outs: dict[int, HoldOut] = field(default_factory=dict, init=False, repr=False)

    @classmethod
    def of(cls, facts: Facts, schema: Schema, options: Options, layout: Layout | None = None) -> "Task":
        graph, edges = index(facts, schema, options, layout.edges if layout else None)
        if layout is None:
            preferred = preferred_names(facts, schema, options)
            names = {family: preferred.get(family, family) for family in covered_families(graph, schema, options)}
            layout = Layout(edges, names, choose_traits(graph, schema, options, names))
        return cls(graph, schema, options, layout)

    @cached_property
    def classes(self) -> Classes:
        return Classes(self.graph, self.schema)

    @cached_property
    def targets(self) -> list[Target]:
        """Sorted by name. After a refresh, a family may have no facts or no members left, and is then no target."""
        found = [
            find_target(self.graph, self.schema, self.classes, name, traits)
            for name, traits in self.layout.traits.items()
            if traits and len(self.graph.relations.get(name, ()))
        ]
        return [target for target in found if len(target.subjects) and len(target.objects)]

    @cached_property
    def hider(self) -> Hider:
        return Hider(self.graph, self.schema, self.classes, self.targets)

    def hold_out(self, fold: int) -> HoldOut:
        if fold not in self._hold_outs:
            self._hold_outs[fold] = self.hider.fold(fold, self.options.seed)
        return self._hold_outs[fold]
