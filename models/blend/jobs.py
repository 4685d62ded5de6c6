"""Going through the candidate pairs of every relation, a block at a time."""

from collections.abc import Callable, Mapping, Sequence
from concurrent.futures import Executor
from dataclasses import dataclass, replace
from functools import partial
from typing import TypeAlias, TypeVar

import numpy as np

from ..arrays import Floats, Ids
from ..graph import Graph
from ..targets import Target
from .candidates import Pairs, candidates
from .effort import shortlist_depth
from .ends import End, plausible
from .evidence import Evidence
from .matrices import runs
from .signals import Scene
from .table import Slots
from .workers import spread

Result = TypeVar("Result")
Reader: TypeAlias = Callable[[Floats, Ids], Floats]
"""Takes the features of some pairs, a row for each, and their subjects. Gives a row or a number for each."""

LARGE = 500_000
"""A relation with more candidates is itself spread over the executor. The others are one task each."""
PAIRS_PER_BLOCK = 50_000
ENTRIES_PER_BLOCK = 3_000_000


@dataclass(frozen=True)
class Job:
    """One relation's candidates, and the means to read their features."""

    target: Target
    pairs: Pairs
    evidence: Evidence
    executor: Executor | None

    def read(self, reader: Reader, pairs: Pairs) -> Floats:
        starts = np.flatnonzero(np.diff(pairs.subjects, prepend=-1, append=-1))
        entries = self.evidence.row_lengths(pairs.subjects[starts[:-1]])
        costs = np.diff(starts) / PAIRS_PER_BLOCK + entries / ENTRIES_PER_BLOCK
        blocks = [pairs[starts[run.start] : starts[run.stop]] for run in runs(costs, 1)]
        return np.concatenate(spread(self.executor, partial(_read, self.evidence, reader), blocks))


@dataclass(frozen=True)
class Plan:
    target: Target
    subjects: End
    objects: End
    depth: float = 0
    pairs: Pairs | None = None
    """The candidates, if they have been chosen before."""

    @property
    def cells(self) -> int:
        return len(self.subjects.nodes) * len(self.objects.nodes)

    @property
    def claims(self) -> float:
        return float(self.subjects.claims.sum() + (0 if self.subjects is self.objects else self.objects.claims.sum()))

    @property
    def large(self) -> bool:
        return min(self.cells, self.depth * self.claims) > LARGE


@dataclass(frozen=True)
class Jobs:
    """A job for each relation of one graph."""

    scene: Scene
    graph: Graph
    plans: Sequence[Plan]

    @classmethod
    def of(cls, scene: Scene, graph: Graph, targets: Sequence[Target], slots: Slots) -> "Jobs":
        plans = [_plan(scene, graph, target, *slots[target.name]) for target in targets]
        facts = sum(len(graph.relations[target.name]) for target in targets)
        depth = shortlist_depth(facts, np.array([p.cells for p in plans]), np.array([p.claims for p in plans]))
        return cls(scene, graph, [replace(plan, depth=depth) for plan in plans if plan.cells])

    def limited_to(self, pairs: Mapping[str, Pairs]) -> "Jobs":
        plans = [replace(plan, pairs=pairs[plan.target.name]) for plan in self.plans if plan.target.name in pairs]
        return replace(self, plans=plans)

    def run(self, work: Callable[[Job], Result | None], executor: Executor | None) -> dict[str, Result]:
        """What `work` gives for each relation that has candidates."""
        run = partial(_run, work, self.scene, self.graph)
        small, large = ([plan for plan in self.plans if plan.large == wanted] for wanted in (False, True))
        results = [*spread(executor, partial(run, None), small), *(run(executor, plan) for plan in large)]
        names = [plan.target.name for plan in small + large]
        return {name: result for name, result in zip(names, results, strict=True) if result is not None}


def _plan(scene: Scene, graph: Graph, target: Target, forward: int, backward: int) -> Plan:
    open_subjects, open_objects = target.open_ends(graph)
    subjects = plausible(scene, forward, open_subjects)
    twins = target.symmetric and forward == backward
    return Plan(target, subjects, subjects if twins else plausible(scene, backward, open_objects))


def _run(
    work: Callable[[Job], Result | None], scene: Scene, graph: Graph, executor: Executor | None, plan: Plan
) -> Result | None:
    target, pairs = plan.target, plan.pairs
    evidence = Evidence(scene, target.name, plan.subjects, plan.objects)
    if pairs is None:
        pairs = candidates(evidence, target.reflexive, plan.depth, executor)
        pairs = pairs[target.admits(graph, pairs.subjects, pairs.objects)]
    return work(Job(target, pairs, evidence, executor)) if len(pairs) else None


def _read(evidence: Evidence, reader: Reader, pairs: Pairs) -> Floats:
    return reader(evidence.features(pairs.subjects, pairs.objects).T, pairs.subjects)
