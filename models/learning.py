"""Learning a model from facts, and bringing one up to date."""

import os
from collections.abc import Iterator, Mapping
from concurrent.futures import Executor, ThreadPoolExecutor
from contextlib import contextmanager

from . import blend
from .arrays import Floats
from .assembly import final_table
from .calibration import Calibration
from .card import Record
from .facts import Facts
from .lowrank import LowRank
from .model import Learned, Model
from .options import LearningError, Options, Progress, silent
from .prediction import Prediction, Spread
from .schema import Schema
from .selection import Choice, Selection, count_folds
from .sheet import Cells, Sheet
from .shortlist import Shortlist
from .task import Task

_CEILING_PAIRS = 400_000_000


def learn(
    facts: Facts, schema: Schema, options: Options, progress: Progress = silent, executor: Executor | None = None
) -> Model:
    """The result depends on the set of facts, the schema and the options alone. `executor` applies it in blocks."""
    progress("indexing facts", 0.0)
    return learn_task(Task.of(facts, schema, options), progress, executor)


def learn_task(task: Task, progress: Progress = silent, executor: Executor | None = None) -> Model:
    options = task.options
    if options.predict and not len(task.graph.members):
        raise LearningError("The population has no members. Check the key class and the population pattern.")
    if not task.targets:
        return _model(Learned(options, task.layout, None, None, {}, {}), task, {})

    with _or_threads(executor) as executor:
        blender, choice = _choose(task, progress, executor)
        progress(f"fitting {choice.method} at rank {choice.rank}", 0.55)
        low_rank = LowRank.fit(task.graph, choice.method, choice.rank, options.seed)
        calibrations, records, predictions = {}, {}, {}
        tried = {name: verdict.fit.calibration for name, verdict in choice.verdicts.items()}
        if all(calibration.warp is None for calibration in tried.values()):
            blender = None
        for sheet, listed, logits in _apply(task, low_rank, blender, tried, progress, 0.6, executor):
            name = sheet.target.name
            verdict = choice.verdicts[name]
            calibrations[name] = verdict.fit.on_whole_graph(sheet, listed, logits, options.seed)
            method = choice.method if tried[name].warp is None else "blend"
            records[name] = Record.of(method, verdict, task.hider.repeats(name))
            predictions[name] = _predict(task, sheet, calibrations[name], listed, logits)
    return _model(Learned(options, task.layout, low_rank, blender, calibrations, records), task, predictions)


def refresh(
    model: Model, facts: Facts, schema: Schema, progress: Progress = silent, executor: Executor | None = None
) -> Model:
    """The same model applied to today's members and facts. Nothing is fitted anew."""
    progress("indexing facts", 0.0)
    return refresh_task(model, Task.of(facts, schema, model.learned.options, model.learned.layout), progress, executor)


def refresh_task(model: Model, task: Task, progress: Progress = silent, executor: Executor | None = None) -> Model:
    learned, predictions = model.learned, {}
    if learned.low_rank and task.targets:
        with _or_threads(executor) as executor:
            sheets = _apply(task, learned.low_rank, learned.blender, learned.calibrations, progress, 0.1, executor)
            for sheet, listed, logits in sheets:
                name = sheet.target.name
                predictions[name] = _predict(task, sheet, learned.calibrations[name], listed, logits)
    return _model(learned, task, predictions)


def _choose(task: Task, progress: Progress, executor: Executor) -> tuple[blend.Blend | None, Choice]:
    method = task.options.method
    if method != "auto":
        progress("trying it on held-out facts", 0.1)
        return None, Selection(task, count_folds(task, method), executor).best_rank(method)
    folds = count_folds(task, "svd")
    blender, trials = blend.fit(task, folds, executor, lambda done: progress("fitting the blend", 0.05 + 0.35 * done))
    progress("trying it on held-out facts", 0.4)
    selection = Selection(task, len(trials), executor, trials) if blender else Selection(task, folds, executor)
    return blender, selection.best_of_all()


def _apply(
    task: Task,
    low_rank: LowRank,
    blender: blend.Blend | None,
    calibrations: Mapping[str, Calibration],
    progress: Progress,
    start: float,
    executor: Executor,
) -> Iterator[tuple[Sheet, Cells, Floats]]:
    """Each target's scores on the whole graph, with its shortlist. The work from `start` on is reported."""

    def report(done: float) -> None:
        progress("applying it to the population", start + (1 - start) * done)

    report(0)
    shortlists: dict[str, Shortlist] = {}
    if blender:
        shortlists = blend.apply(blender, task, executor, lambda done: report(0.7 * done))
    embedding = low_rank.embed(task.graph, executor)
    for number, target in enumerate(task.targets):
        report(0.7 + 0.3 * number / len(task.targets))
        sheet = Sheet.of(task.graph, target, embedding.scores(target), embedding.factless, task.classes)
        is_used = calibrations[target.name].warp is not None
        yield sheet, *sheet.listed(shortlists.pop(target.name, None) if is_used else None)


def _predict(task: Task, sheet: Sheet, calibration: Calibration, listed: Cells, logits: Floats) -> Prediction:
    graph, target = task.graph, sheet.target
    spread = Spread.of(graph, target, task.layout.edges[target.name]) if target.name in graph.unbinned else None
    # Whole queries over all pairs are likeliest for the properties with the most facts.
    share = len(graph.relations[target.name]) / sum(len(graph.relations[other.name]) for other in task.targets)
    table = final_table(sheet, calibration, listed, logits)
    return Prediction.of(graph, target, table, spread, int(_CEILING_PAIRS * share))


def _model(learned: Learned, task: Task, predictions: Mapping[str, Prediction]) -> Model:
    aliases = {name: family for name, family in task.schema.aliases.items() if family.property in task.layout.traits}
    return Model(learned, task.graph, dict(sorted(aliases.items())), predictions)


@contextmanager
def _or_threads(executor: Executor | None) -> Iterator[Executor]:
    if executor:
        yield executor
    else:
        with ThreadPoolExecutor(os.cpu_count()) as threads:
            yield threads
