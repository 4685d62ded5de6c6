"""Running every contender on every repeat."""

import time
from collections.abc import Sequence
from concurrent.futures import Executor, ThreadPoolExecutor
from dataclasses import dataclass, replace
from itertools import pairwise
from statistics import mode

import numpy as np

from ..arrays import Doubles, distinct, matches
from ..bounds import strips
from ..calibration import BANDS
from ..facts import Facts
from ..learning import learn_task
from ..methods import FACTORISERS
from ..metrics import Quality, ndcg
from ..options import METHODS, LearningError, Method, Options, Progress, silent
from ..schema import Schema
from ..task import Task
from . import baselines
from .report import Figure, Reliability, Report, Result
from .split import Scorer, Split, from_test, one_per_key

CONTENDERS = (*METHODS, "rrpp", "popularity", "random", "svm-attributes", "svm-links")
DEPTHS = (1, 2, 5, 10, 20, 50, 100, 200, 500)
_MOST_BANDED_PAIRS = 200_000_000


@dataclass(frozen=True)
class Design:
    methods: Sequence[str] = CONTENDERS
    repeats: int = 3
    ranks: Sequence[int] = (5, 10, 20, 50, 100)
    """Those at which the low-rank methods are compared."""


@dataclass(frozen=True)
class _Run:
    ranks: Doubles
    seconds: float
    rank: int | None
    by_rank: dict[int, float]
    bands: Doubles | None
    """For each band the number of estimates, their sum, and the hidden facts among them."""


def evaluate(
    facts: Facts,
    schema: Schema,
    options: Options,
    design: Design | None = None,
    test: Sequence[tuple[str, str, str]] | None = None,
    progress: Progress = silent,
) -> Report:
    """For the one property in `options.predict`. Without `test` facts, each repeat hides one per key entity."""
    design = design or Design()
    if unknown := sorted({*design.methods} - {*CONTENDERS}):
        raise LearningError(f"There is no method {unknown[0]!r} to evaluate. Choose from {', '.join(CONTENDERS)}.")
    if len(options.predict) != 1:
        raise LearningError("An evaluation is of one property. Name exactly one to predict.")
    progress("indexing facts", 0.0)
    task = Task.of(facts, schema, options)
    if not task.targets:
        raise LearningError(f"{options.predict[0]} gives nothing to learn: its values are too few, or are names.")

    runs: dict[str, list[_Run]] = {method: [] for method in design.methods}
    questions = []
    with ThreadPoolExecutor() as executor:
        for repeat in range(design.repeats):
            seed = options.seed + repeat
            split = one_per_key(task, seed) if test is None else from_test(task, test, seed)
            questions.append(len(split.asked) + split.misses)
            for number, method in enumerate(runs):
                progress(
                    f"{method}, repeat {repeat + 1} of {design.repeats}", (repeat + number / len(runs)) / design.repeats
                )
                runs[method].append(_run(split, method, design.ranks, executor))
    results = [_summarise(method, found) for method, found in runs.items()]
    return Report(options.predict[0], round(np.mean(questions)), design.repeats, results)


def _run(split: Split, method: str, ranks: Sequence[int], executor: Executor) -> _Run:
    start = time.perf_counter()
    rank, curve = None, {}
    if method in METHODS:
        scorer, rank = _learned(split, method, executor)
    elif method == "rrpp":
        rank = split.task.options.rank or max(ranks, default=100)
        penalty = baselines.best_penalty(split, rank, executor)
        scorer = baselines.penalised_regression(split, rank, penalty, executor)
    elif method.startswith("svm"):
        scorer = baselines.one_class_svm(split, with_links=method == "svm-links")
    else:
        scorer = baselines.popularity(split) if method == "popularity" else baselines.random_scores(split)
    seconds = time.perf_counter() - start

    if method in FACTORISERS:
        curve = {k: baselines.reconstruction(split, method, k, executor) for k in ranks}
    elif method == "rrpp":
        curve = {k: baselines.penalised_regression(split, k, penalty, executor) for k in ranks}
    by_rank = {k: ndcg(split.ranks(split.among_candidates(scores))) for k, scores in curve.items()}
    if method in METHODS:
        return _Run(split.ranks(scorer), seconds, rank, by_rank, _bands(split, scorer))
    return _Run(split.ranks(split.among_candidates(scorer)), seconds, rank, by_rank, None)


def _learned(split: Split, method: Method, executor: Executor) -> tuple[Scorer, int]:
    model = learn_task(replace(split.task, options=replace(split.task.options, method=method)), executor=executor)
    table = model.predictions[split.target.name].table
    table = table.transposed() if split.flipped else table
    columns = np.arange(len(split.nodes[1]))
    return lambda rows: table.block(rows, columns), model.card["rank"]


def _bands(split: Split, scorer: Scorer) -> Doubles:
    height, width = map(len, split.nodes)
    totals = np.zeros((len(BANDS) - 1, 3))
    rows = distinct(np.linspace(0, height - 1, min(height, _MOST_BANDED_PAIRS // width + 1)).round().astype(np.int64))
    for part in strips(rows, width):
        block = scorer(part)
        lines, facts = matches(split.rows, part)
        true, values = block[lines, split.columns[facts]], block[block > 0].astype(np.float64)
        totals[:, 0] += np.histogram(values, BANDS)[0]
        totals[:, 1] += np.histogram(values, BANDS, weights=values)[0]
        totals[:, 2] += np.histogram(true, BANDS, weights=split.weights[facts] * (true > 0))[0]
    return totals


def _summarise(method: str, runs: Sequence[_Run]) -> Result:
    bands = [run.bands for run in runs if run.bands is not None]
    errors = [float(np.abs(found[:, 2] - found[:, 1]).sum() / max(found[:, 2].sum(), 1)) for found in bands]
    totals = np.sum(bands, axis=0).tolist() if bands else []
    return Result(
        method,
        mode(run.rank for run in runs),
        Figure.of([ndcg(run.ranks) for run in runs]),
        Figure.of([ndcg(run.ranks, 10) for run in runs]),
        Figure.of([Quality.of(run.ranks).mrr for run in runs]),
        Figure.of(errors) if errors else None,
        Figure.of([run.seconds for run in runs]),
        {depth: float(np.mean([ndcg(run.ranks, depth) for run in runs])) for depth in DEPTHS},
        {rank: Figure.of([run.by_rank[rank] for run in runs]) for rank in runs[0].by_rank},
        [
            Reliability(low, high, round(estimates), expected, round(found))
            for (low, high), (estimates, expected, found) in zip(pairwise(BANDS), totals, strict=False)
            if estimates
        ],
    )
