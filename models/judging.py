"""Calibrating one target on its trials, and measuring how well the result ranks their hidden facts."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np

from .arrays import Doubles, Floats, Integers, Keys
from .assembly import raw_table
from .calibration import Calibration, Fit, Trial, calibrate
from .metrics import Quality, filtered_ranks
from .sheet import Cells
from .table import Table

_LEAST_QUESTIONS, _MOST_QUESTIONS = 60, 3000
_POWERS = np.geomspace(0.25, 4, 41)
_POWER_ENTRIES = 400_000


@dataclass(frozen=True)
class Verdict:
    fit: Fit
    hidden: int
    questions: int
    quality: Quality
    popularity: Quality


def judge(trials: Sequence[Trial], budget: int, seed: int) -> Verdict:
    """`budget` is the number of pairs that may be scored for the questions."""
    fit = calibrate(trials, seed)
    hidden = sum(len(trial.hidden.rows) for trial in trials)
    traits = fit.calibration.traits
    tables = [raw_table(trial.sheet, fit.calibration, trial.listed, trial.logits) for trial in trials]

    ranks, by_popularity = [], []
    for trial, table in zip(trials, tables, strict=True):
        table, facts = _facing(table, trial.hidden, traits.key_is_object)
        width = table.rates.shape[1]
        wanted = np.clip(budget // max(width, 1), _LEAST_QUESTIONS, _MOST_QUESTIONS)
        asked = _spaced(len(facts.rows), wanted / max(hidden, 1))
        degrees = (trial.sheet.subjects if traits.key_is_object else trial.sheet.objects).degrees
        ranks.append(filtered_ranks(_rows_of(table), width, *facts, asked))
        by_popularity.append(filtered_ranks(_popularity(table, degrees), width, *facts, asked))

    if "one" in (traits.values, traits.inverse_values):
        fit = replace(fit, calibration=_sharpened(fit.calibration, trials, tables))
    every = np.concatenate(ranks)
    return Verdict(fit, hidden, len(every), Quality.of(every), Quality.of(np.concatenate(by_popularity)))


def pooled(verdicts: Sequence[Verdict]) -> float:
    """The NDCG over all hidden facts."""
    return sum(one.quality.ndcg * one.hidden for one in verdicts) / max(sum(one.hidden for one in verdicts), 1)


def _facing(table: Table, hidden: Cells, flipped: bool) -> tuple[Table, Cells]:
    if flipped:
        table, hidden = table.transposed(), Cells(hidden.columns, hidden.rows)
    return table, hidden.only(np.argsort(hidden.keys()))


def _spaced(count: int, share: float) -> Keys:
    """That share of the positions below `count`, evenly apart."""
    wanted = min(int(np.ceil(count * share)), count)
    return np.arange(wanted) * count // max(wanted, 1)


def _rows_of(table: Table) -> Callable[[Integers], Floats]:
    columns = np.arange(table.rates.shape[1])
    return lambda rows: table.block(rows, columns)


def _popularity(table: Table, degrees: Integers) -> Callable[[Integers], Floats]:
    """The same candidates as the table's, scored by how many facts each has."""
    columns, counts = np.arange(len(degrees)), ((degrees + 1) * (table.rates.objects.factors > 0)).astype(np.float32)

    def score_rows(rows: Integers) -> Floats:
        scores = np.tile(counts, (len(rows), 1))
        owners, found, values = table.overlay.by_row.entries(rows)
        scores[owners[values == 0], found[values == 0]] = 0
        return scores * table.rates.bans.allow(rows[:, None], columns) if table.rates.bans else scores

    return score_rows


def _sharpened(calibration: Calibration, trials: Sequence[Trial], tables: Sequence[Table]) -> Calibration:
    """With the power under which rows, once scaled to sum to 1, make the hidden values likeliest."""
    likelihoods = -2 * np.log(_POWERS) ** 2
    for logs, right in _choices(trials, tables, calibration.traits.values != "one"):
        likelihoods += [power * right.sum() - np.log(np.exp(power * logs).sum(axis=1)).sum() for power in _POWERS]
    return replace(calibration, power=float(_POWERS[likelihoods.argmax()]))


def _choices(trials: Sequence[Trial], tables: Sequence[Table], flipped: bool) -> Iterator[tuple[Doubles, Doubles]]:
    """Per trial: for subjects whose value is hidden, the log rates of all values, and of the right one."""
    for trial, table in zip(trials, tables, strict=True):
        table, facts = _facing(table, trial.hidden, flipped)
        rows, firsts = np.unique(facts.rows, return_index=True)
        kept = _spaced(len(rows), max(_POWER_ENTRIES / len(trials) / table.rates.shape[1], 30) / max(len(rows), 1))
        kept = kept[~table.rates.subjects.factless[rows[kept]]]
        rates = _rows_of(table)(rows[kept]).astype(np.float64)
        right = rates[np.arange(len(kept)), facts.columns[firsts[kept]]]
        yield np.log(np.maximum(rates[right > 0], 1e-60)), np.log(right[right > 0])
