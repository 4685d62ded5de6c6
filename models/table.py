"""One relation's probabilities, by the positions of its candidate nodes."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from .arrays import Floats, Integers
from .overlay import Overlay
from .rates import Rates

ALMOST_ONE = 0.999998
"""Below 1 in six digits, even after a row of float32 is summed."""
_KNEE = 0.8
_TILE = 1 << 18
"""Entries that are computed at once, so that each pass over them stays in the processor's cache."""
_TILE_SIDE = 512


def saturate(rates: Floats) -> Floats:
    """In place: leaves rates up to the knee alone, and bends higher ones smoothly, and in order, to stay below 1."""
    if rates.size and rates.max() > _KNEE:
        high = rates > _KNEE
        bent = 1 - (1 - _KNEE) ** 2 / (rates[high].astype(np.float64) - (2 * _KNEE - 1))
        rates[high] = np.minimum(bent, ALMOST_ONE)
    return rates


def tiles(height: int, width: int) -> Iterator[tuple[slice, slice]]:
    across = max(min(width, _TILE // max(min(height, _TILE_SIDE), 1)), 1)
    down = _TILE // across
    for top in range(0, height, down):
        for left in range(0, width, across):
            yield slice(top, top + down), slice(left, left + across)


@dataclass(frozen=True)
class Table:
    rates: Rates
    saturated: bool
    """Whether the rates need bending. Those of a single-valued relation are already scaled to sum to 1 at most."""
    overlay: Overlay
    """The shortlist's probabilities, and zeros for facts and for nodes paired with themselves."""

    def block(self, rows: Integers, columns: Integers) -> Floats:
        if len(rows) * len(columns) <= _TILE:
            block = self._bend(self.rates.block(rows, columns))
        else:
            block = np.empty((len(rows), len(columns)), np.float32)
            for down, across in tiles(*block.shape):
                block[down, across] = self._bend(self.rates.block(rows[down], columns[across]))
        self.overlay.write_block(block, rows, columns)
        return block

    def pairs(self, rows: Integers, columns: Integers) -> Floats:
        values = self._bend(self.rates.pairs(rows, columns))
        self.overlay.write_pairs(values, rows, columns)
        return values

    def transposed(self) -> "Table":
        return Table(self.rates.transposed(), self.saturated, Overlay(self.overlay.by_column, self.overlay.by_row))

    def _bend(self, rates: Floats) -> Floats:
        return saturate(rates) if self.saturated else rates
