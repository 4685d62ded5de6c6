"""Going through the candidate pairs of every relation, a block at a time."""

from collections.abc import Callable, Sequence
from concurrent.futures import Executor
from dataclasses import dataclass
from functools import partial
from typing import TypeVar

import numpy as np

from ..arrays import Floats, Ids, Mask, flags
from ..graph import Graph
from ..targets import Target
from .candidates import candidates
from .effort import shortlist_depth
from .ends import End, plausible
from .evidence import Evidence
from .matrices import row_numbers, runs
from .signals import Scene
from .table import Slots
from .workers import spread

Result = TypeVar("Result")

# A relation with more pairs than this is itself spread over the executor. The others are one task each.
LARGE = 500_000
PAIRS_PER_BLOCK = 60_000
CELLS_PER_BLOCK = 3_000_000


@dataclass(frozen=True)
class Pairs:
    """Candidates of one relation, as nodes, grouped by subject."""

    subjects: Ids
    objects: Ids
    rough: Floats
    """The score that they were chosen by."""

    def __getitem__(self, chosen: Mask | slice) -> "Pairs":
        return Pairs(self.subjects[chosen], self.objects[chosen], self.rough[chosen])


@dataclass(frozen=True)
class Job:
    """One relation's candidates, and the means to read their features."""

    target: Target
    pairs: Pairs
    evidence: Evidence
    executor: Executor | None

    def map(self, function: Callable[[Floats, Ids], Floats], pairs: Pairs) -> Floats:
        """`function` of the features, a row per pair, and of the subjects of some of the pairs."""
        starts = np.flatnonzero(np.diff(pairs.subjects, prepend=-1, append=-1))
        width = min(len(self.evidence.objects.nodes), 20_000) if len(self.evidence.objects.nodes) < 50_000 else 500
        costs = np.diff(starts) / PAIRS_PER_BLOCK + width / CELLS_PER_BLOCK
        blocks = [pairs[starts[run.start] : starts[run.stop]] for run in runs(costs, 1)]
        return np.concatenate(spread(self.executor, partial(_read, self.evidence, function), blocks))


def _read(evidence: Evidence, function: Callable[[Floats, Ids], Floats], pairs: Pairs) -> Floats:
    return function(evidence.features(pairs.subjects, pairs.objects).T, pairs.subjects)


@dataclass(frozen=True)
class Plan:
    target: Target
    subjects: End
    objects: End
    depth: int

    @property
    def large(self) -> bool:
        height, width = len(self.subjects.nodes), len(self.objects.nodes)
        return min(height * width, self.depth * (height + width)) > LARGE


def each_relation(
    scene: Scene,
    graph: Graph,
    targets: Sequence[Target],
    slots: Slots,
    keys: Ids | None,
    executor: Executor | None,
    work: Callable[[Job], Result],
) -> dict[str, Result]:
    """The result of `work` for each target that has candidates. `keys` limits the key end to these nodes."""
    plans = _plans(scene, graph, targets, slots)
    run = partial(_run, work, scene, graph, keys)
    small, large = [plan for plan in plans if not plan.large], [plan for plan in plans if plan.large]
    results = [*spread(executor, partial(run, None), small), *(run(executor, plan) for plan in large)]
    return {plan.target.name: result for plan, result in zip(small + large, results, strict=True) if result is not None}


def _plans(scene: Scene, graph: Graph, targets: Sequence[Target], slots: Slots) -> list[Plan]:
    ends = []
    for target in targets:
        (forward, backward), (subjects, objects) = slots[target.name], target.open_ends(graph)
        start = plausible(scene, forward, subjects)
        ends.append((start, start if target.symmetric and forward == backward else plausible(scene, backward, objects)))
    heights, widths = (np.array([len(pair[side].nodes) for pair in ends], np.int64) for side in (0, 1))
    depth = shortlist_depth(sum(len(graph.relations[target.name]) for target in targets), heights, widths)
    return [Plan(targets[place], *ends[place], depth) for place in np.flatnonzero(heights * widths)]


def _run(
    work: Callable[[Job], Result], scene: Scene, graph: Graph, keys: Ids | None, executor: Executor | None, plan: Plan
) -> Result | None:
    target, subjects, objects = plan.target, plan.subjects.nodes, plan.objects.nodes
    wanted = [np.ones(len(subjects), bool), np.ones(len(objects), bool)]
    if keys is not None:
        side = int(target.traits.key_is_object)
        wanted[side] = flags(keys, graph.size)[(subjects, objects)[side]]
        if not wanted[side].any():
            return None
    evidence = Evidence(scene, target.name, plan.subjects, plan.objects)
    chosen = candidates(evidence, wanted[0], wanted[1], target.reflexive, plan.depth, executor)
    pairs = Pairs(subjects[row_numbers(chosen)], objects[chosen.indices], chosen.data)
    pairs = pairs[target.admits(graph, pairs.subjects, pairs.objects)]
    return work(Job(target, pairs, evidence, executor)) if len(pairs.subjects) else None
