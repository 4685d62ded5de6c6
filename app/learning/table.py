"""Triples gathered as integers, so that tens of millions fit in memory."""

from collections.abc import Iterable, Sequence
from itertools import chain
from typing import TypeAlias

import numpy as np
from numpy.typing import NDArray

from ...grammar.tree import Term

Ids: TypeAlias = NDArray[np.int32]
Triple: TypeAlias = tuple[Term, Term, Term]


class _Numbering(dict[Term, int]):
    def __missing__(self, term: Term) -> int:
        self[term] = number = len(self)
        return number


class Table:
    def __init__(self) -> None:
        self._numbers = _Numbering()
        self._parts: list[Ids] = [np.empty((0, 3), np.int32)]

    def __len__(self) -> int:
        """The number of terms."""
        return len(self._numbers)

    def terms(self) -> list[Term]:
        return list(self._numbers)

    def number(self, terms: Iterable[Term]) -> Ids:
        return np.fromiter(map(self._numbers.__getitem__, terms), np.int32)

    def flags(self, terms: Iterable[Term]) -> NDArray[np.bool_]:
        """For each term of the table, whether it is among these."""
        flags = np.zeros(len(self), np.bool_)
        flags[[self._numbers[term] for term in terms if term in self._numbers]] = True
        return flags

    def add(self, triples: Sequence[Triple]) -> None:
        self._parts.append(self.number(chain.from_iterable(triples)).reshape(-1, 3))

    def triples(self) -> Ids:
        """Shape (n, 3), perhaps with repeats."""
        if len(self._parts) > 1:
            self._parts = [np.concatenate(self._parts)]
        return self._parts[0]

    def keep(self, wanted: NDArray[np.bool_]) -> None:
        if not wanted.all():
            self._parts = [self.triples()[wanted]]

    def drop_repeats(self) -> None:
        triples = self.triples()
        pairs = triples[:, 0].astype(np.int64) << 32 | triples[:, 2]
        triples = triples[np.lexsort((triples[:, 1], pairs))]
        del pairs
        self._parts = [triples]
        self.keep(np.concatenate([np.ones(min(1, len(triples)), np.bool_), (triples[1:] != triples[:-1]).any(axis=1)]))
