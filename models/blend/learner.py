"""Fitting a blend on hold-outs, and applying it to a graph."""

from collections.abc import Callable
from concurrent.futures import Executor
from dataclasses import dataclass, replace
from functools import partial

import numpy as np
from threadpoolctl import threadpool_limits

from ..arrays import Floats, Ids, flags
from ..graph import Graph
from ..shortlist import Shortlist
from ..task import Task
from ..terms import Terms
from .committee import Committee
from .examples import Examples, of_sample
from .jobs import Job, Jobs
from .matrices import renumber
from .signals import Scene, Signals
from .table import Slots, Table, assign_slots

FEWEST_HIDDEN = 20
MOST_FOLDS = 4


@dataclass(frozen=True)
class Blend:
    slots: Slots
    nodes: Terms
    """The nodes that `signals` refers to, by their positions here."""
    signals: Signals
    committee: Committee

    def signals_for(self, graph: Graph) -> Signals:
        """With nodes numbered as in `graph`."""
        ridge = self.signals.ridge
        return replace(self.signals, ridge=replace(ridge, values=graph.nodes.find(self.nodes.all())[ridge.values]))


def fit(
    task: Task, folds: int, executor: Executor | None, progress: Callable[[float], None]
) -> tuple[Blend | None, list[dict[str, Shortlist]]]:
    """A blend, unless there are too few facts, and its shortlists for the sample in up to `folds` hold-outs."""
    if not task.targets:
        return None, []
    slots = assign_slots(task.graph, task.hider.copies)
    with threadpool_limits(1):
        examples, trials = _rehearse(task, slots, folds, executor, lambda done: progress(0.5 * done))
        if examples is None:
            return None, []
        committee = Committee.fit(examples, task.options.seed, executor)
        progress(0.65)
        shortlists = []
        while trials:
            shortlists.append(trials.pop(0).run(partial(_shortlist, committee.unseen_log_odds), executor))
        progress(0.85)
        signals = _fit_signals(task, Table(task.graph, slots), slots, executor)
    nodes, values = renumber(signals.ridge.values, task.graph.size)
    signals = replace(signals, ridge=replace(signals.ridge, values=values))
    return Blend(slots, Terms.of(task.graph.nodes.take(nodes)), signals, committee), shortlists


def apply(
    blend: Blend, task: Task, executor: Executor | None, progress: Callable[[float], None]
) -> dict[str, Shortlist]:
    """A shortlist for each of the task's targets that the blend was fitted for. Nothing is fitted here."""
    with threadpool_limits(1):
        scene = Scene(Table(task.graph, blend.slots), blend.signals_for(task.graph), executor)
        progress(0.2)
        targets = [target for target in task.targets if target.name in blend.signals.paths]
        jobs = Jobs.of(scene, task.graph, targets, blend.slots)
        return jobs.run(partial(_shortlist, blend.committee.log_odds), executor)


def _rehearse(
    task: Task, slots: Slots, folds: int, executor: Executor | None, progress: Callable[[float], None]
) -> tuple[Examples | None, list[Jobs]]:
    """Fits the signals with some facts hidden, several times over. Gives examples, and the first folds' candidates."""
    parts, trials, count = [], [], _fold_count(task)
    for fold in range(count):
        hold_out = task.hold_out(fold)
        table = Table(hold_out.visible, slots)
        scene = Scene(table, _fit_signals(task, table, slots, executor), executor)
        jobs = Jobs.of(scene, hold_out.visible, task.targets, slots)
        found = jobs.run(partial(of_sample, hold_out, task.options.seed + fold), executor)
        parts += [examples for _, examples in found.values()]
        if fold < folds:
            trials.append(jobs.limited_to({name: pairs for name, (pairs, _) in found.items()}))
        progress((fold + 1) / count)
    enough = sum(part.hidden.sum() for part in parts) >= FEWEST_HIDDEN
    return Examples.join(parts) if enough else None, trials


def _fold_count(task: Task) -> int:
    """The fewer the facts, the more hold-outs it takes to have enough of them hidden, and the less each one costs."""
    facts = sum(len(task.graph.relations[target.name]) for target in task.targets)
    return int(np.clip(100_000 / facts, 1, MOST_FOLDS))


def _fit_signals(task: Task, table: Table, slots: Slots, executor: Executor | None) -> Signals:
    predicted = {target.name: slots[target.name] for target in task.targets}
    return Signals.fit(table, predicted, flags(task.graph.sample, table.size), task.options.seed, executor)


def _shortlist(log_odds: Callable[[int, Floats, Ids], Floats], job: Job) -> Shortlist:
    logits = job.read(partial(log_odds, job.evidence.subjects.slot), job.pairs)
    return Shortlist(job.pairs.subjects, job.pairs.objects, logits)
