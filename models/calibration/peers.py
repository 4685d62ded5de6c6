"""An entity's peers: those of its class, narrowed by what it has. What else it lacks plays no part."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from scipy import sparse
from scipy.special import xlogy

from ..arrays import Doubles, Ids, Integers, Mask, count_true, locate, sums_by
from ..data.dataset import Dataset
from ..data.notations import typed
from ..data.terms import RDF_TYPE
from ..data.traits import Comparison, Trait
from ..matrices import lengths, row_maxima, row_numbers

_ORDERS: tuple[tuple[int, Comparison], ...] = (1, "<="), (-1, ">=")
_MOST_EXCEPTIONS = 8
_FEWEST_SHARING = 20
"""A few entities that share a value and a lack are as likely one batch as one kind."""


class Peers(NamedTuple):
    scope: Trait
    condition: Trait | None
    holders: int
    size: int
    set_aside: int
    """The others in the scope, whom earlier groups have taken."""


class Traits:
    """The nodes' stated classes, their slots, and the values that they share, numbered in that order."""

    def __init__(self, dataset: Dataset) -> None:
        self.dataset, profiles, table = dataset, dataset.profiles, dataset.evidence.matrix
        shared = np.flatnonzero(table.counts >= _FEWEST_SHARING)
        self._columns = shared[table.is_link[table.slots[shared]]]
        parts = profiles.stated_types[profiles.of_nodes], profiles.slots[profiles.of_nodes]
        self._matrix = sparse.hstack([*parts, table.ones[:, self._columns]], format="csr")
        self._holders = self._matrix.T.tocsr()
        self._classes, self._scopes = parts[0].shape[1], parts[0].shape[1] + parts[1].shape[1]
        self._choices = np.repeat([self._scopes, len(self._columns)], [self._scopes, len(self._columns)])

    def scopes(self, nodes: Ids, has: Mask, among: Mask) -> Iterator[tuple[Trait, Ids, Ids]]:
        """Give each scope, with the nodes `among` all that are in it, and those of the `nodes` whose scope it is.

        That is their class or, without one, their slot that coincides best with those who `has` a value.
        """
        holders = self._holders[: self._scopes]
        fits = (holders @ has) ** 2 / (holders @ among + 1)
        order = np.lexsort((fits, np.arange(self._scopes) < self._classes))
        best = _highest(self._matrix[nodes][:, order])
        for rank in np.unique(best[best >= 0]).tolist():
            inside = self._having(order[rank])
            yield self._named(order[rank]), inside[among[inside]], nodes[best == rank]

    def groups(self, scope: Trait, inside: Ids, has: Mask) -> Iterator[tuple[Peers, Ids]]:
        """Divide the nodes `inside` a scope: first those with a trait that explains a lack, then all the others.

        A trait that promises a value divides nothing, since that would hold its absence against the others.
        """
        everyone = len(inside)

        def peers(condition: Trait | None, own: Ids) -> Peers:
            return Peers(scope, condition, count_true(has[own]), len(own), everyone - len(inside))

        for _ in range(_MOST_EXCEPTIONS):
            gain, condition, chosen = max(self._explanations(inside, has), key=lambda found: found[0])
            if gain <= 0:
                break
            yield peers(condition, chosen), chosen
            inside = np.setdiff1d(inside, chosen, assume_unique=True)
        yield peers(None, inside), inside

    def _explanations(self, inside: Ids, has: Mask) -> Iterator[tuple[float, Trait, Ids]]:
        """The trait, and the highest and lowest stretch of each number, whose nodes most clearly have fewer values."""
        own, has = self._matrix[inside], has[inside]
        present, columns = np.unique(own.indices, return_inverse=True)
        owners = row_numbers(own)
        gains = _gains(sums_by(columns, has[owners]), np.bincount(columns), has, self._choices[present])
        yield gains.max(), self._named(present[gains.argmax()]), inside[owners[columns == gains.argmax()]]
        for slot in sorted(
            self.dataset.evidence.numbers.keys() & (present[present < self._scopes] - self._classes).tolist()
        ):
            numbers = self.dataset.evidence.numbers[slot]
            places = locate(numbers.nodes, inside)
            places, holds = places[places >= 0], has[places >= 0]
            bars, firsts, ranks = np.unique(numbers.magnitudes[places], return_index=True, return_inverse=True)
            for order, comparison in _ORDERS if len(bars) else ():
                holders, sizes = sums_by(ranks, holds)[::order].cumsum(), np.bincount(ranks)[::order].cumsum()
                gains = _gains(holders, sizes, has, len(bars))[::order]
                bar = self.dataset.graph.nodes[numbers.literals[places[firsts[gains.argmax()]]]]
                bar = typed(bar, self.dataset.layout.notation(self.dataset.layout.directed(slot).property))
                chosen = numbers.nodes[places[order * ranks <= order * gains.argmax()]]
                yield gains.max(), Trait(*self.dataset.layout.directed(slot), bar, comparison), chosen

    def _having(self, trait: int) -> Ids:
        having: Ids = self._holders.indices[slice(*self._holders.indptr[trait : trait + 2])]
        return having

    def _named(self, trait: int) -> Trait:
        layout, nodes, table = self.dataset.layout, self.dataset.graph.nodes, self.dataset.evidence.matrix
        if trait < self._classes:
            return Trait(RDF_TYPE, False, nodes[self.dataset.classes.nodes[trait]])
        if trait < self._scopes:
            return Trait(*layout.directed(trait - self._classes))
        column = self._columns[trait - self._scopes]
        return Trait(*layout.directed(table.slots[column]), nodes[table.values[column]])


def _highest(rows: sparse.csr_array) -> Integers:
    """The last column in which each row has an entry, or -1."""
    return np.where(lengths(rows), row_maxima(rows.indptr, rows.indices), -1).astype(np.intp)


def _gains(holders: Doubles, sizes: Doubles | Integers, has: Mask, choices: Integers | int) -> Doubles:
    """For each subset, the log-likelihood ratio of giving it a share of its own, or -1 unless that share is lower.

    The best of so many `choices` gains something by chance, which is taken off.
    """
    all_holders, everyone = int(has.sum()), len(has)

    def likelihood(some: Doubles | int, of: Doubles | Integers | int) -> Doubles:
        return np.asarray(xlogy(some, some) + xlogy(of - some, of - some) - xlogy(of, of))

    gains = likelihood(holders, sizes) + likelihood(all_holders - holders, everyone - sizes)
    gains -= likelihood(all_holders, everyone) + np.log(choices) + 2
    return np.where(holders * everyone < all_holders * sizes, gains, -1)
