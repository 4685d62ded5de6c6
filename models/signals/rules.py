"""Rules with constants: whoever has this value tends to have that one (as in AnyBURL; Meilicke and others, 2019)."""

from collections.abc import Iterator, Mapping
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from ..arrays import Floats, Ids, Integers, Keys, Sparse, distinct, flags
from ..data.dataset import Evidence
from ..data.matrix import FeatureMatrix
from ..kernels import ids
from ..matrices import binary, column_lengths, keep, lengths, matrix, row_numbers, scale_columns, scale_rows
from ..parallel import Workers
from ..products import largest_of_product
from ..rows import Rows
from .base import Pairs, Parameters, Reason, Search, Statements, Support, Tables, fact_of, squash
from .citing import best_of_each, holders_of
from .effort import hub_size
from .product import Product, share_of
from .tables import Patch, Table, exceeds_floor, floors_of
from .tabulated import Tabulated
from .weights import numbers_in, weighed, with_keys

DOUBT = 5
"""A rule's confidence is counted as if it had failed this many more times."""
_LEAST_CONFIDENCE = 0.01
_RULES_PER_VALUE, _RULES_PER_FACT = 30, 3
_MOST_RULES = 12_000_000


class Conditions(NamedTuple):
    """What rules start from, after a change."""

    bodies: Sparse
    """A row for each node, with an entry for each condition that it meets."""
    counts: Integers
    renewed: Ids
    """Those whose rules are to be mined again."""
    meeting: Sparse
    """A row for each of those, with an entry for each node that meets it."""
    keys: Keys | None = None
    """If the conditions are the columns of the feature matrix."""


class Rules(Tabulated[tuple[Product, Product]]):
    name = "rules"
    features = ("best confidence", "share of the best", "summed confidence", "share of the best sum")

    def _tabulate(self, workers: Workers) -> Mapping[str, Table]:
        table = self._evidence.matrix
        return {"rules": mine_rules(table.ones, table, self._settings.slots, workers)}

    def _follow(self, earlier: Evidence, changed: Ids) -> Mapping[str, Table]:
        table = self._evidence.matrix
        renewed = _columns_of(table, changed)
        conditions = Conditions(table.ones, table.counts, renewed, Rows(renewed).of(table.holders), table.keys)
        return {
            "rules": mine_again(self._tables["rules"], conditions, earlier.matrix, table, self._settings.slots, changed)
        }

    def _factors(self, rows: Rows, workers: Workers) -> tuple[Product, Product]:
        table = self._evidence.matrix
        summed = weighed(rows.of(table.ones), self._tables["rules"], table, rows, of_columns=True)
        return summed.by_maximum(), summed

    def _candidates(self, factors: tuple[Product, Product], search: Search) -> list[Sparse]:
        return [scale_rows(factors[1].largest(search), self._damping(search.queries.entities))]

    def _transform(self, factors: tuple[Product, Product], pairs: Pairs) -> list[Floats]:
        damping = self._damping(pairs.queries.entities)[pairs.owners]
        sums, best = (damping * own for own in factors[1].at(pairs))
        return [*factors[0].features(pairs), squash(sums), share_of(sums, best)]

    def _damping(self, entities: Ids) -> Floats:
        """The factor on each one's summed confidences, which grow with its facts."""
        starts = self._evidence.matrix.ones.indptr
        return np.asarray(1 / np.sqrt(starts[entities + 1] - starts[entities] + 1), np.float32)

    @staticmethod
    def support(evidence: Evidence, parameters: Parameters, asked: Statements) -> Support:
        table = evidence.matrix
        for at, column, weight, remark in best_rules(table.ones, table.counts, table, asked):
            yield at, Reason((fact_of(evidence, int(asked.entities[at]), column),), weight, remark)


def mine_rules(bodies: Sparse, table: FeatureMatrix, slots: Ids, workers: Workers) -> Table:
    """Give the confidences of the best rules for each value of these slots. The shape is (bodies, columns).

    `bodies` has a row for each node, with a one for each condition that it meets.
    """
    counts = column_lengths(bodies)
    bodies = keep(bodies, (counts > 1)[bodies.indices])
    # A node that meets a great many conditions says little by each, and would cost the square of their number.
    hub = hub_size(lengths(bodies), table.size)
    bodies = keep(bodies, (lengths(bodies) <= hub)[row_numbers(bodies)])
    is_wanted = flags(slots, len(table.inverse))[table.slots]
    holders = keep(table.holders, is_wanted[row_numbers(table.holders)])
    share = min(1, _MOST_RULES / (_wanted(holders).sum() + 1))
    best, floors = _best(holders, bodies, counts, share, workers)
    notes: Tables = {"keys": table.keys, "floors": floors, "hub": np.array([hub]), "share": np.array([share])}
    return Table(best.T.tocsr(), notes)


def mine_again(
    rules: Table, conditions: Conditions, earlier: FeatureMatrix, table: FeatureMatrix, slots: Ids, changed: Ids
) -> Table:
    """Mine the rules that have a `changed` node as their value again, and those from the renewed conditions."""
    bodies, counts, renewed, meeting, keys = conditions
    is_wanted, heads = flags(slots, len(table.inverse)), _columns_of(table, changed)
    heads = heads[is_wanted[table.slots[heads]]]

    def met_by(nodes: Rows) -> Sparse:
        met = nodes.of(bodies)
        met = binary(keep(met, counts[met.indices] > 1))
        return keep(met, (lengths(met) <= rules.notes["hub"][0]).repeat(lengths(met)))

    holders, nodes = Rows(heads).reached(Rows(heads).of(table.holders))
    met, used = nodes.reached(met_by(nodes))
    best = _best(holders, met, used.of(counts), rules.notes["share"][0], Workers())[0]

    meeting, nodes = Rows(renewed).reached(binary(meeting))
    ones, sizes = nodes.of(table.ones), np.sqrt(counts[renewed] + DOUBT)
    is_open = is_wanted[table.slots[ones.indices]] & ~flags(heads, table.width)[ones.indices]
    ones, columns = nodes.reached(keep(ones, is_open & (lengths(met_by(nodes)) > 0).repeat(lengths(ones))))
    scores, others = scale_rows(meeting, (counts[renewed] > 1) / sizes) @ ones, columns.of(table.keys)
    scores = keep(scores, exceeds_floor(rules, scores.data, numbers_in(rules, others)[scores.indices]))
    rest = _confident(scale_rows(scores, 1 / sizes))

    inputs = [renewed, np.append(used.of(np.arange(len(counts)))[best.indices], renewed[row_numbers(rest)])]
    stale = np.union1d(table.keys[heads], earlier.keys[_columns_of(earlier, changed)])
    outputs = [stale, np.append(table.keys[heads[row_numbers(best)]], others[rest.indices])]
    wider = with_keys(rules, np.concatenate(outputs if keys is None else [*outputs, *(keys[one] for one in inputs)]))
    rows, owners = inputs if keys is None else (numbers_in(wider, keys[one]) for one in inputs)
    replaced, indices = (numbers_in(wider, one) for one in outputs)
    patch = Patch.of(rows, replaced, owners, indices, np.append(best.data, rest.data))
    return replace(rules.patched(patch), added=wider.added)


def _wanted(holders: Sparse) -> Integers:
    counts = lengths(holders)
    return np.where(counts > 0, _RULES_PER_VALUE + _RULES_PER_FACT * counts.clip(max=1000), 0)


def _best(holders: Sparse, bodies: Sparse, counts: Integers, share: float, workers: Workers) -> tuple[Sparse, Floats]:
    """The confidences of each value's best rules, and the score that one more would need to be among them."""
    wanted = np.ceil(_wanted(holders) * share).astype(np.int32)
    # Scaling by the root of a condition's count keeps the rules that apply often as well as those that are sure.
    scales = 1 / np.sqrt(counts + DOUBT)
    best = largest_of_product(holders, scale_columns(bodies, scales), wanted, workers)
    return _confident(scale_columns(best, scales)), floors_of(best, wanted)


def _confident(confidences: Sparse) -> Sparse:
    return keep(confidences, confidences.data >= _LEAST_CONFIDENCE)


def _columns_of(table: FeatureMatrix, nodes: Ids) -> Ids:
    """The columns whose value is one of these nodes."""
    own = Rows(nodes).of(table.ones)
    slots = table.slots[own.indices]
    is_link = table.is_link[slots]
    return ids(distinct(table.columns(table.inverse[slots[is_link]], nodes[row_numbers(own)[is_link]])))


def best_rules(
    bodies: Sparse, counts: Integers, table: FeatureMatrix, asked: Statements
) -> Iterator[tuple[int, int, float, str]]:
    """Give for the best conditions that each entity meets the pair's place, the condition, a weight and the record.

    `counts` has the number of nodes that meet each condition.
    """
    columns, heads = np.unique(table.columns(asked.slots, asked.values), return_inverse=True)
    groups, holders, steps = holders_of(table, columns, 20_000)
    holders, places = np.unique(holders, return_inverse=True)
    together = matrix(groups, places, (len(columns), len(holders))) @ binary(bodies[holders])
    together.sort_indices()
    met = binary(bodies[asked.entities]).multiply(together[heads]).tocsr()
    owners, own = row_numbers(met), counts[met.indices]
    right = np.minimum(met.data * steps[heads[owners]], own - 1)
    weights = right / (own + DOUBT)
    best = np.flatnonzero(weights >= _LEAST_CONFIDENCE)
    best = best[best_of_each(owners[best], weights[best], 5)]
    found = (each[best[right[best] > 1]].tolist() for each in (owners, met.indices, weights, right, own))
    for at, column, weight, holding, count in zip(*found, strict=True):
        yield at, column, weight, f"It holds for {holding:,.0f} of the {count - 1:,} others like this."
