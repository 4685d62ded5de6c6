"""What the most similar nodes have. Similarity is the cosine of rows, with rare columns weighing more."""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from ..arrays import Floats, Ids, Sparse
from ..data.dataset import Evidence
from ..data.matrix import FeatureMatrix
from ..matrices import (
    binary,
    keep,
    row_maxima,
    row_numbers,
    row_shares,
    scale_columns,
    scale_rows,
    with_values,
)
from ..parallel import Workers
from ..products import largest_of_product, largest_per_row
from ..rows import Rows
from .base import Fact, Pairs, Parameters, Reason, Search, Statements, Support, fact_of
from .citing import best_of_each, dots, holders_of
from .effort import hub_size, neighbour_count
from .product import Product
from .tables import Table, nearest_after, nearest_table
from .tabulated import Tabulated

_SHARPNESS = 4
"""The power of similarity by which the nearest get most of a vote."""


class _Factors(NamedTuple):
    votes: list[Product]
    similar: Product
    summaries: list[Product]
    nearest: Floats
    rows: Rows


class Neighbours(Tabulated[_Factors]):
    name = "neighbours"
    features = (
        *("votes", "share of the most votes", "votes of the nearest", "share of the most votes of the nearest"),
        *("similarity", "share of the highest similarity", "similarity of the nearest"),
        *("holders", "degree", "holders among the nearest", "degree of the nearest"),
    )

    def _tabulate(self, workers: Workers) -> Mapping[str, Table]:
        table = self._evidence.matrix
        hub, count = hub_size(table.counts, table.size, 2), neighbour_count(table.size)
        shared = _shared(table, table.ones, hub)
        similar = largest_of_product(shared, shared.T.tocsr(), count, workers, diagonal=False)
        return {"similar": nearest_table(similar, count, hub)}

    def _follow(self, earlier: Evidence, changed: Ids) -> Mapping[str, Table]:
        table, similar, rows = self._evidence.matrix, self._tables["similar"], Rows(changed)
        shared, columns = rows.reached(_shared(table, rows.of(table.ones), similar.notes["hub"][0]))
        weights = np.log1p(table.size / table.counts.clip(1)).astype(np.float32)
        scales = 1 / np.sqrt(table.ones @ weights**2 + np.log1p(table.size) ** 2)
        holders = scale_columns(scale_rows(columns.of(table.holders), columns.of(weights)), scales)
        cosines = largest_of_product(shared, holders, table.size, diagonal=False, rows=rows)
        return {"similar": nearest_after(similar, neighbour_count(table.size), changed, cosines, cosines)}

    def _factors(self, rows: Rows, workers: Workers) -> _Factors:
        table = self._evidence.matrix
        similar = largest_per_row(self._tables["similar"].read(rows, table.size), neighbour_count(table.size))
        votes = [row_shares(similar), row_shares(similar, _SHARPNESS)]
        narrow, peers = rows.reached(similar)
        degrees = peers.of(table.degrees)
        summaries = binary(degrees), with_values(degrees, np.log1p(degrees.data))
        return _Factors(
            [Product(shares, table.ones, table, rows=rows) for shares in votes],
            Product.of(similar, rows),
            [Product(with_values(narrow, shares.data), one, rows=rows) for shares in votes for one in summaries],
            row_maxima(similar.indptr, similar.data),
            rows,
        )

    def _candidates(self, factors: _Factors, search: Search) -> list[Sparse]:
        return [factors.votes[1].largest(search)]

    def _transform(self, factors: _Factors, pairs: Pairs) -> list[Floats]:
        queries = pairs.queries
        nearest = factors.nearest[factors.rows.places(queries.entities)]
        of_queries = [nearest, *(summary.of_slots(queries) for summary in factors.summaries)]
        of_pairs = [feature for product in (*factors.votes, factors.similar) for feature in product.features(pairs)]
        return [*of_pairs, *(feature[pairs.owners] for feature in of_queries)]

    @staticmethod
    def support(evidence: Evidence, parameters: Parameters, asked: Statements) -> Support:
        table, pairs = evidence.matrix, asked.facts()
        owners, peers, _ = holders_of(table, table.columns(asked.slots, asked.values))
        nodes, rows = np.unique(np.append(asked.entities[owners], peers), return_inverse=True)
        unit, (own, theirs) = _unit_rows(table, table.ones[nodes]), rows.reshape(2, -1)
        cosines = dots(unit, own, theirs)
        best = best_of_each(owners, cosines, 3)
        best = best[cosines[best] > 0]
        terms = unit[own[best]].multiply(unit[theirs[best]]).tocsr()
        columns = terms.indices[best_of_each(row_numbers(terms), terms.data, 1)]
        weights = cosines[best] ** 2 / np.bincount(owners)[owners[best]] ** 0.25
        found = (each.tolist() for each in (owners[best], peers[best], columns, weights))
        for at, peer, column, weight in zip(*found, strict=True):
            slot, entity, value = pairs[at]
            facts = fact_of(evidence, entity, column), fact_of(evidence, peer, column), Fact(slot, peer, value)
            yield at, Reason(facts, weight)


def _shared(table: FeatureMatrix, rows: Sparse, hub: int) -> Sparse:
    """Rows of the feature matrix at unit length, without the columns that no other node has, or too many."""
    return keep(_unit_rows(table, rows), ((table.counts > 1) & (table.counts <= hub))[rows.indices])


def _unit_rows(table: FeatureMatrix, rows: Sparse) -> Sparse:
    weighted = with_values(rows, np.log1p(table.size / table.counts[rows.indices]))
    # Rows count as a little longer than they are, so that one shared fact makes no twins.
    squares = with_values(weighted, weighted.data**2).sum(axis=1) + np.log1p(table.size) ** 2
    return scale_rows(weighted, 1 / np.sqrt(squares))
