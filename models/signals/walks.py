"""Random walks of up to four steps over links of any kind: where they end, and what the nodes there have."""

from collections.abc import Mapping
from functools import cached_property
from typing import NamedTuple

import numpy as np

from ..arrays import NO_IDS, Floats, Ids, Integers, Mask, Sparse, distinct, pair_keys, split_keys
from ..data.dataset import Evidence
from ..matrices import keep, lengths, row_numbers, row_shares, with_values
from ..parallel import Workers
from ..products import largest_of_product, largest_per_row
from ..rows import Rows
from .base import Pairs, Parameters, Reason, Search, Statements, Support, fact_of
from .citing import best_of_each
from .effort import hub_size, neighbour_count
from .product import Product
from .tables import Patch, Table
from .tabulated import Tabulated


class _Factors(NamedTuple):
    two: Product
    more: Product
    votes: Product
    near: Product


class Walks(Tabulated[_Factors]):
    name = "walks"
    features = (
        *("two steps", "share of the best in two steps", "more steps", "share of the best in more steps"),
        *("votes", "share of the most votes"),
    )

    def _tabulate(self, workers: Workers) -> Mapping[str, Table]:
        hub = hub_size(self._degrees, len(self._degrees), 0.3)
        steps = self._two_steps(Rows(), self._degrees <= hub)
        two = largest_of_product(*steps, self._count, workers, diagonal=False)
        return {"two": Table(two, {"hub": np.array([hub])})}

    def _follow(self, earlier: Evidence, changed: Ids) -> Mapping[str, Table]:
        two, links = self._tables["two"], self._evidence.matrix.links
        is_passable = self._degrees <= two.notes["hub"][0]
        # A walk of two steps changes if it starts at a changed node or passes one.
        nodes = distinct(np.append(changed, Rows(changed[is_passable[changed]]).of(links).indices))
        ends = largest_of_product(
            *self._two_steps(Rows(nodes), is_passable), self._count, diagonal=False, rows=Rows(nodes)
        )
        return {"two": two.patched(Patch(nodes, NO_IDS, nodes, ends.indptr, ends.indices, ends.data))}

    def _factors(self, rows: Rows, workers: Workers) -> _Factors:
        table, count = self._evidence.matrix, self._count
        is_passable = self._degrees <= self._tables["two"].notes["hub"][0]
        two, within_two = self._within_two(rows, is_passable)
        # A walk that is not to end at a hub has no use for one on its way.
        passable, middles = rows.reached(keep(two, is_passable[two.indices]))
        onward = within_two if middles is rows else self._within_two(middles, is_passable)[1]
        more = largest_of_product(passable, onward, count, workers, diagonal=False, rows=rows)
        near = within_two + more
        weights = (is_passable[near.indices] / np.sqrt(self._degrees[near.indices] + 1)).astype(np.float32)
        # Hubs have a vote only for a node that reaches nothing else.
        reached = largest_per_row(with_values(near, near.data * weights + np.float32(1e-20)), count)
        return _Factors(
            Product(*self._two_steps(rows, is_passable), rows=rows),
            Product.of(more, rows),
            Product(row_shares(reached), table.ones, table, rows=rows),
            Product.of(near, rows),
        )

    def _candidates(self, factors: _Factors, search: Search) -> list[Sparse]:
        return [factors.near.largest(search), factors.votes.largest(search)]

    def _transform(self, factors: _Factors, pairs: Pairs) -> list[Floats]:
        return [one for product in (factors.two, factors.more, factors.votes) for one in product.features(pairs)]

    @cached_property
    def _degrees(self) -> Integers:
        return lengths(self._evidence.matrix.links)

    @property
    def _count(self) -> int:
        return neighbour_count(self._evidence.matrix.size) // 2

    def _step(self, rows: Rows, is_passable: Mask) -> Sparse:
        one = row_shares(rows.of(self._evidence.matrix.links))
        return keep(one, is_passable[one.indices])

    def _two_steps(self, rows: Rows, is_passable: Mask) -> tuple[Sparse, Sparse]:
        """The two factors of the chances of ending at each node after two steps."""
        first = self._step(rows, is_passable)
        second = 1 / self._degrees[first.indices].astype(np.float32)
        return with_values(first, first.data * second), self._evidence.matrix.links

    def _within_two(self, rows: Rows, is_passable: Mask) -> tuple[Sparse, Sparse]:
        """The likeliest ends of two steps, and those of one or two."""
        two = self._tables["two"].read(rows, len(is_passable))
        return two, largest_per_row(self._step(rows, is_passable), self._count) + two

    @staticmethod
    def support(evidence: Evidence, parameters: Parameters, asked: Statements) -> Support:
        table, pairs = evidence.matrix, asked.facts()
        rows = [table.ones[nodes] for nodes in (asked.entities, asked.values)]
        own, theirs = (keep(each, table.is_link[table.slots[each.indices]]) for each in rows)
        ours, others = (pair_keys(row_numbers(each), table.values[each.indices]) for each in (own, theirs))
        shared, firsts, seconds = np.intersect1d(ours, others, return_indices=True)
        owners, middles = split_keys(shared)
        degrees = table.ones.indptr[middles + 1] - table.ones.indptr[middles]
        best = best_of_each(owners, -degrees, 2)
        weights = 1 / degrees[best] / (lengths(own)[owners[best]] + 5)
        found = owners[best], own.indices[firsts[best]], theirs.indices[seconds[best]], weights
        for at, first, second, weight in zip(*(each.tolist() for each in found), strict=True):
            facts = fact_of(evidence, pairs[at].entity, first), fact_of(evidence, pairs[at].value, second)
            yield at, Reason(facts, weight)
