"""What the most similar nodes have. Similarity is the cosine of rows, with rare columns weighing more."""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from ..arrays import Floats, Ids, Integers, Sparse
from ..data.dataset import Evidence
from ..data.matrix import FeatureMatrix
from ..matrices import Rows, binary, keep, row_maxima, row_shares, scale_columns, scale_rows, with_values
from ..parallel import Workers
from ..products import largest_of_product, largest_per_row
from .base import Fact, Pairs, Parameters, Reason, Search, fact_of
from .effort import hub_size, neighbour_count
from .product import Product
from .tables import Table, nearest_after, nearest_table
from .tabulated import Tabulated

_SHARPNESS = 4
"""The power of similarity by which the nearest get most of a vote."""
_MOST_PEERS = 300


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
        return {"similar": nearest_table(similar, count, hub=np.array([hub]))}

    def _follow(self, changed: Ids) -> Mapping[str, Table]:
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
    def support(evidence: Evidence, parameters: Parameters, pair: Fact) -> list[Reason]:
        table = evidence.matrix
        holders = peers_with_value(table, pair)
        own, theirs = _unit_rows(table, table.ones[[pair.entity]]), _unit_rows(table, table.ones[holders])
        terms = theirs.multiply(own).tocsr()
        cosines, reasons = terms.sum(axis=1), []
        for place in np.argsort(-cosines, kind="stable")[:3].tolist():
            if cosines[place] > 0:
                peer, shared = int(holders[place]), terms[[place]]
                column = int(shared.indices[shared.data.argmax()])
                facts = fact_of(evidence, pair.entity, column), fact_of(evidence, peer, column)
                weight = float(cosines[place] ** 2 / len(holders) ** 0.25)
                reasons.append(Reason((*facts, Fact(pair.slot, peer, pair.value)), weight))
        return reasons


def peers_with_value(table: FeatureMatrix, pair: Fact) -> Integers:
    """List the nodes that already have a pair's value, or an even choice of them if there are many."""
    holders: Integers = table.known(np.array([pair.value]), table.inverse[pair.slot]).indices
    return holders[:: 1 + len(holders) // _MOST_PEERS]


def _shared(table: FeatureMatrix, rows: Sparse, hub: int) -> Sparse:
    """Rows of the feature matrix at unit length, without the columns that no other node has, or too many."""
    return keep(_unit_rows(table, rows), ((table.counts > 1) & (table.counts <= hub))[rows.indices])


def _unit_rows(table: FeatureMatrix, rows: Sparse) -> Sparse:
    weighted = with_values(rows, np.log1p(table.size / table.counts[rows.indices]))
    # Rows count as a little longer than they are, so that one shared fact makes no twins.
    squares = with_values(weighted, weighted.data**2).sum(axis=1) + np.log1p(table.size) ** 2
    return scale_rows(weighted, 1 / np.sqrt(squares))
