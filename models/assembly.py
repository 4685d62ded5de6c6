"""Putting scores, a calibration and a shortlist together into a table of probabilities."""

from dataclasses import replace

import numpy as np

from .arrays import Doubles, Floats
from .bounds import row_sums
from .calibration import Calibration
from .curve import bounded_exp
from .options import LearningError, Values
from .overlay import Lines, Overlay
from .rates import End, Rates
from .sheet import Axis, Cells, Sheet
from .table import ALMOST_ONE, Table, saturate

_SUMMED_PAIRS = 2_000_000_000


def raw_table(sheet: Sheet, calibration: Calibration, listed: Cells, logits: Floats) -> Table:
    """Final if the relation is many-valued. Otherwise its rows are in the right order, but yet to be scaled."""
    traits, curve, power = calibration.traits, calibration.curve, calibration.power
    facts = len(sheet.graph.relations[sheet.target.name])
    absent = facts * calibration.share * (1 if traits.exclusive else calibration.to_missing)
    rates = Rates(
        sheet.scores,
        calibration.link,
        _end(sheet.subjects, power * curve.of_subjects(sheet.subjects.degrees), absent, traits.values),
        _end(sheet.objects, power * curve.of_objects(sheet.objects.degrees), absent, traits.inverse_values),
        sheet.bans,
    )
    excluded = sheet.excluded
    overlay = Overlay.of(
        np.concatenate([listed.rows, excluded.rows]),
        np.concatenate([listed.columns, excluded.columns]),
        np.concatenate([calibration.of_listed(logits), np.zeros(len(excluded.rows), np.float32)]),
        sheet.shape,
        sheet.target.symmetric,
    )
    return Table(rates, not traits.exclusive, overlay)


def final_table(sheet: Sheet, calibration: Calibration, listed: Cells, logits: Floats) -> Table:
    table = raw_table(sheet, calibration, listed, logits)
    traits, name = calibration.traits, sheet.target.name
    if not traits.exclusive:
        return table
    if sheet.target.symmetric:
        # Both ends take the same factor, or twins would differ.
        root = np.sqrt(_row_factors(table, traits.values, calibration, name))
        table = _scaled(table, root, root)
        shrink = _shrink_factors(table)
        return _scaled(table, shrink, shrink)
    if traits.values == "many" or (traits.values != "one" and traits.inverse_values == "one"):
        return _one_way(table.transposed(), traits.inverse_values, traits.values, calibration, name).transposed()
    return _one_way(table, traits.values, traits.inverse_values, calibration, name)


def _one_way(table: Table, values: Values, inverse_values: Values, calibration: Calibration, name: str) -> Table:
    height, width = table.rates.shape
    table = _scaled(table, _row_factors(table, values, calibration, name), np.ones(width))
    if inverse_values == "many":
        return table
    return _scaled(table, np.ones(height), _shrink_factors(table.transposed()))


def _row_factors(table: Table, values: Values, calibration: Calibration, name: str) -> Doubles:
    """What makes each row sum to the probability that its subject has a value."""
    sums, exact = row_sums(table, _SUMMED_PAIRS)
    sums = np.maximum(sums, 1e-30)
    if not exact and values == "one":
        raise LearningError(
            f'{name} has too many values to make each member\'s estimates sum to 1. Use values = "at-most-one", '
            "or a smaller population."
        )
    if not exact:
        return np.minimum(calibration.to_missing, ALMOST_ONE / sums)
    if values == "one":
        return ALMOST_ONE / sums
    odds = sums / np.maximum(1 - sums, 1e-2)
    return saturate((odds * calibration.to_missing).astype(np.float32)) / sums


def _shrink_factors(table: Table) -> Doubles:
    return ALMOST_ONE / np.maximum(row_sums(table, _SUMMED_PAIRS)[0], ALMOST_ONE)


def _scaled(table: Table, rows: Doubles, columns: Doubles) -> Table:
    def lines(old: Lines, own: Doubles, other: Doubles) -> Lines:
        factors = np.repeat(own, np.diff(old.starts)) * other[old.columns]
        return replace(old, values=(old.values * factors).astype(np.float32))

    rates, overlay = table.rates, table.overlay
    rates = replace(rates, subjects=rates.subjects.scaled(rows), objects=rates.objects.scaled(columns))
    overlay = Overlay(lines(overlay.by_row, rows, columns), lines(overlay.by_column, columns, rows))
    return Table(rates, table.saturated, overlay)


def _end(axis: Axis, logs: Doubles, absent: float, values: Values) -> End:
    """The base rate spreads the `absent` facts by popularity, and takes a factless member for an average one."""
    count, facts = len(axis.degrees), int(axis.degrees.sum())
    popularity = axis.degrees + min(0.5, 0.1 * (facts + 1) / max(count, 1))
    # Where a subject has one value at most, the absent facts all belong to those that have none.
    average = 1 / max(count if values == "many" else np.count_nonzero(axis.open) + absent, 1)
    shares = np.where(axis.factless | (values != "many"), average, popularity / popularity.sum())
    factors, base = bounded_exp(logs, 1e-6, 1e6), shares * np.sqrt(max(absent, 0.01))
    return End((factors * axis.open).astype(np.float32), (base * axis.open).astype(np.float32), axis.factless)
