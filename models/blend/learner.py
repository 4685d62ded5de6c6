"""Fitting a blend on hold-outs, and applying it to a graph."""

from collections.abc import Callable
from concurrent.futures import Executor
from dataclasses import dataclass, replace
from functools import partial

import numpy as np
from threadpoolctl import threadpool_limits

from ..arrays import Floats, Ids, flags
from ..graph import Graph
from ..holdout import FOLDS
from ..shortlist import Shortlist
from ..task import Task
from ..terms import Terms
from .examples import Examples, draw
from .matrices import renumber
from .pairs import Job, each_relation
from .signals import Scene, Signals
from .table import Slots, Table, assign_slots
from .training import Committee
from .tune import T

FEWEST_HIDDEN = 20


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
    with threadpool_limits(1):
        slots, seed, count = assign_slots(task.graph, task.hider.copies), task.options.seed, _fold_count(task)
        parts: list[Examples] = []
        trials = []
        for fold in range(count):
            hold_out = task.hold_out(fold)
            table = Table(hold_out.visible, slots)
            scene = Scene(table, _fit_signals(task, table, slots, executor), executor)
            run = partial(each_relation, scene, hold_out.visible, task.targets, slots, task.graph.sample, executor)
            parts += run(partial(draw, hold_out, seed + fold)).values()
            if fold < folds:
                trials.append(run)
            progress(0.5 * (fold + 1) / count)
        if sum(part.hidden.sum() for part in parts) < FEWEST_HIDDEN:
            return None, []
        committee = Committee.fit(Examples.join(parts), table.slot_count, seed, executor)
        del parts
        progress(0.65)
        shortlists = [trial(partial(_shortlist, committee.unseen_log_odds)) for trial in trials]
        del trials, run, scene, table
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
        work = partial(_shortlist, blend.committee.log_odds)
        return each_relation(scene, task.graph, targets, blend.slots, None, executor, work)


def _fold_count(task: Task) -> int:
    """The fewer the facts, the more hold-outs it takes to have enough of them hidden, and the less each one costs."""
    facts = sum(len(task.graph.relations[target.name]) for target in task.targets)
    return T("FOLDS", 0) or int(np.clip(100_000 / facts, 1, FOLDS))


def _fit_signals(task: Task, table: Table, slots: Slots, executor: Executor | None) -> Signals:
    predicted = {target.name: slots[target.name] for target in task.targets}
    return Signals.fit(table, predicted, flags(task.graph.sample, table.size), task.options.seed, executor)


def _shortlist(log_odds: Callable[[int, Floats, Ids], Floats], job: Job) -> Shortlist:
    logits = job.map(partial(log_odds, job.evidence.subjects.slot), job.pairs)
    return Shortlist(job.pairs.subjects, job.pairs.objects, logits)
