"""Between two sources an entity has one partner at most, so its candidates share one probability."""

import numpy as np

from ..arrays import Doubles, Ids, Integers, pair_keys, sums_by

CERTAIN = 1e12
"""The odds of a pair that is known."""
_SWEEPS = 30


class Rivalry:
    """Belief propagation over the matchings of some pairs (Williams and Lau, 2014). It is exact on a tree."""

    def __init__(self, first: Ids, second: Ids, sources: Ids) -> None:
        ends = np.append(pair_keys(first, sources[second]), pair_keys(second, sources[first]))
        self._ends: Integers = np.unique(ends, return_inverse=True)[1].reshape(2, -1).astype(np.int32)
        self._free = np.ones((2, len(first)))
        """For each end of each pair, the chance that none of its other candidates takes it."""

    def probabilities(self, odds: Doubles, sweeps: int = _SWEEPS) -> Doubles:
        """`odds` are those of each pair if it had no rivals. A later call goes on from where this one ends."""
        for sweep in range(2 * sweeps):
            ends, offers = self._ends[sweep % 2], odds * self._free[1 - sweep % 2]
            self._free[sweep % 2] = 1 / (1 + (sums_by(ends, offers)[ends] - offers).clip(0))
        settled = odds * self._free[0] * self._free[1]
        return np.asarray(settled / (1 + settled))
