"""What binds a target's estimates to each other: limits on their sums, cycles, and classes and properties above."""

from collections.abc import Mapping, Sequence

import numpy as np

from ..arrays import Doubles, Ids, Integers, Keys, distinct, locate, matches, pair_keys, split_keys, sums_by
from ..data.constraints import closing_pairs, declared_limits
from ..data.dataset import Dataset
from ..data.terms import RDF_TYPE
from ..saturation import ALMOST_ONE, saturate
from .table import Probabilities, ratios

_STRAY = 30
"""Of n facts on cycles, the share n / (n + this) is taken to be meant."""
_ROUNDS = 10
_GROWTH = 0.2
"""The share by which an entity may outgrow all others."""
_WORTH_LISTING = 1e-3
_MOST_LISTED = 1_000_000


def keep_within_limits(dataset: Dataset, table: Probabilities, lacking: Sequence[Doubles]) -> None:
    """Lower the estimates of each candidate that would have more values than is declared, or than any entity has.

    One that has none yet gets hardly more than is usual. `lacking` has the values that each lacks by its
    peers, for which the other end must have room.
    """
    ends, kept = table.ends, np.ones(len(table.values))
    for side, end in enumerate(ends):
        for number, (counted, room) in enumerate(declared_limits(dataset, end.directed)):
            if counted is not None:
                is_counted, own = counted[ends[1 - side].nodes][table.cells[1 - side]], table.cells[side]
                fitting = ratios(room[end.nodes].clip(0), sums_by(own, table.values * is_counted, len(end.nodes)))
                fitting = table.tally.margin(f"limit {number}", side, fitting)
                kept[is_counted] = np.minimum(kept, fitting[own])[is_counted]
    table.values = table.values * kept
    del kept
    if "one" in (ends[0].values, ends[1].values):
        _sum_to_one(table)

    factors = []
    for side, end in enumerate(ends):
        sums, allowed = table.sums(side), end.room
        if "one" not in (ends[0].values, ends[1].values):
            held = end.degrees[end.degrees > 0] if end.degrees.any() else np.ones(1)
            most = np.where(end.degrees, held.max(), held.mean() + held.std())
            most = most * (1 + lacking[1 - side].sum() / held.sum()) + _GROWTH * (end.degrees - 1).clip(0)
            room = np.minimum(end.room, np.maximum(most - end.degrees, _GROWTH * end.degrees))
            allowed = np.maximum(room * saturate(sums / room.clip(1e-30)), np.minimum(room, lacking[side]))
        factors.append(table.tally.margin("room", side, ratios(ALMOST_ONE * allowed, sums).clip(max=1)) * end.is_open)
    table.lower((factors[0], factors[1]))


def _sum_to_one(table: Probabilities) -> None:
    """Scale each end at which all have one value to that sum. Two such ends take turns (Sinkhorn and Knopp, 1967)."""
    sides = [side for side, end in enumerate(table.ends) if end.values == "one"]
    for turn, side in enumerate(sides * (_ROUNDS if len(sides) > 1 else 1)):
        by = [np.ones(len(end.nodes)) for end in table.ends]
        by[side] = table.tally.margin(f"turn {turn}", side, ratios(table.ends[side].room, table.sums(side)))
        by = [np.sqrt(by[side])] * 2 if table.symmetric else by
        table.values = table.values * (by[0][table.cells[0]] * by[1][table.cells[1]])
        table.factors = table.factors[0] * by[0], table.factors[1] * by[1]


def discount_cycles(dataset: Dataset, table: Probabilities, odds: float) -> None:
    """Cap the summed estimates of the pairs that would close a cycle at what the facts on cycles may lack."""
    relation = dataset.graph.relations[table.ends[0].directed.property]
    if (table.ends[0].positions[relation.objects] < 0).all():  # no value could lead on
        return
    on_cycles, keys = closing_pairs(relation, dataset.graph.size)
    rows, columns = (end.positions[nodes] for end, nodes in zip(table.ends, split_keys(keys), strict=True))
    rows, columns = rows[inside := (rows >= 0) & (columns >= 0)], columns[inside]
    values = _read(table, rows, columns) if len(rows) else np.zeros(0)
    total = table.tally.margin("closing", 0, sums_by(rows, values, len(table.ends[0].nodes))).sum()
    if total > (lacking := odds * on_cycles**2 / (on_cycles + _STRAY)):
        highest = np.argsort(-values, kind="stable")[:_MOST_LISTED]
        _write(table, rows[highest], columns[highest], values[highest] * lacking / total, np.minimum)


def hierarchies(dataset: Dataset, names: Sequence[str]) -> list[list[str]]:
    """Give the relations in groups that imply one another, so that only one group need be held at a time."""
    groups = {name: [name] for name in names}
    for lower, upper, _ in _subproperties(dataset):
        if lower in groups and upper in groups and groups[lower] is not groups[upper]:
            merged = sorted(groups[lower] + groups[upper])
            groups |= dict.fromkeys(merged, merged)
    return [group for name, group in groups.items() if name == group[0]]


def _subproperties(dataset: Dataset) -> list[tuple[str, str, bool]]:
    """Each relation with each of its declared superproperties, the lowest first."""
    resolve, above = dataset.layout.resolve, dataset.schema.all_superproperties
    return [
        (resolve(name).property, resolve(upper).property, flipped ^ resolve(name).flipped ^ resolve(upper).flipped)
        for name in sorted(dataset.schema.superproperties, key=lambda name: (-len(above(name)), name))
        for upper, flipped in above(name)
        if resolve(name).property != resolve(upper).property
    ]


def order_hierarchy(dataset: Dataset, tables: Mapping[str, Probabilities]) -> None:
    """Make each class and property at least as likely as those under it."""
    if RDF_TYPE in tables and _may_rise(tables[RDF_TYPE]):
        _order_classes(dataset, tables[RDF_TYPE])
    for lower, upper, flipped in _subproperties(dataset) if len(tables) > 1 else ():
        if lower in tables and upper in tables:
            _order_properties(tables[lower], tables[upper], flipped, dataset.graph.relations[upper].keys())


def _may_rise(table: Probabilities) -> bool:
    return all(end.values == "many" for end in table.ends)


def _order_classes(dataset: Dataset, table: Probabilities) -> None:
    above = dataset.classes.above.tocoo()
    lower, upper = (table.ends[1].positions[dataset.classes.nodes[part]] for part in (above.row, above.col))
    strict = (lower != upper) & (lower >= 0) & (upper >= 0)
    order = np.argsort(lower[strict], kind="stable")
    lower, upper = lower[strict][order], upper[strict][order]
    if len(lower):
        rows, columns = _notable(table)
        cells, steps = matches(lower, columns)
        wanted = _read(table, rows[cells], columns[cells])
        _write(table, rows[cells], upper[steps], wanted, np.maximum)


def _order_properties(lower: Probabilities, upper: Probabilities, flipped: bool, facts: Keys) -> None:
    """Where the upper one may not rise, the lower one falls. `facts` are the `pair_keys` of the upper one's."""
    rows, columns = _notable(lower)
    nodes = (lower.ends[0].nodes[rows], lower.ends[1].nodes[columns])[:: -1 if flipped else 1]
    is_open = locate(facts, pair_keys(*nodes)) < 0
    there = upper.ends[0].positions[nodes[0][is_open]], upper.ends[1].positions[nodes[1][is_open]]
    rows, columns, inside = rows[is_open], columns[is_open], (there[0] >= 0) & (there[1] >= 0)
    there, allowed = (there[0][inside], there[1][inside]), np.zeros(len(rows))
    if _may_rise(upper):
        _write(upper, *there, _read(lower, rows[inside], columns[inside]), np.maximum)
    allowed[inside] = _read(upper, *there)
    _write(lower, rows, columns, allowed, np.minimum)


def _notable(table: Probabilities) -> tuple[Ids, Ids]:
    """The listed cells that have an estimate, and the others whose base rate is worth minding."""
    order = np.argsort(-table.factors[1], kind="stable")
    least = _WORTH_LISTING / (table.factors[0] * table.affinity.max(axis=1)[table.groups[0]] + 1e-30)
    counts = np.minimum((-table.factors[1][order]).searchsorted(-least), _MOST_LISTED // len(least) + 1)
    rows, places = (
        np.arange(len(counts)).repeat(counts),
        np.arange(counts.sum()) - (counts.cumsum() - counts).repeat(counts),
    )
    return split_keys(distinct(np.append(pair_keys(*table.cells)[table.values > 0], pair_keys(rows, order[places]))))


def _read(table: Probabilities, rows: Integers, columns: Integers) -> Doubles:
    keys = pair_keys(*table.cells)
    order = np.argsort(keys)
    places = locate(keys[order], pair_keys(rows, columns))
    return np.where(places >= 0, np.append(table.values[order], 0)[places], table.base_rates(rows, columns))


def _write(table: Probabilities, rows: Integers, columns: Integers, values: Doubles, choose: np.ufunc) -> None:
    """List these cells with `choose` of their present and these values. What has no estimate gets none."""
    if table.symmetric:
        rows, columns, values = np.append(rows, columns), np.append(columns, rows), np.append(values, values)
    keys = distinct(np.append(pair_keys(*table.cells), pair_keys(rows, columns)))
    before = _read(table, *split_keys(keys))
    after = before.copy()
    choose.at(after, keys.searchsorted(pair_keys(rows, columns)), values)
    table.cells, table.values = split_keys(keys), after * (before > 0)
