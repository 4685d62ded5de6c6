"""Corrections to a shortlist's logits that keep their order."""

from dataclasses import dataclass

import numpy as np

from .arrays import Doubles, Floats, Mask

_GRID = np.linspace(-30, 30, 241)
_BENDS = (-5.0, -2.5)
_DOUBT = 10.0
"""The precision of the prior belief that the logits are right as they are."""
_LEAST_SLOPE = 0.2
_LEAST_RANK = 20


@dataclass(frozen=True)
class Warp:
    images: Doubles
    """Those of evenly spaced logits, rising."""

    def __call__(self, logits: Floats) -> Floats:
        return np.interp(logits, _GRID, self.images).astype(np.float32)

    @classmethod
    def fit(cls, logits: Floats, hits: Mask) -> "Warp":
        """A logistic regression of the hits on the logits, piecewise linear, by Newton's method."""
        places = np.rint(np.interp(logits, _GRID, np.arange(len(_GRID)))).astype(np.intp)
        pairs, found = np.bincount(places, minlength=len(_GRID)), np.bincount(places, hits, len(_GRID))
        low, high = _BENDS
        ramps = np.minimum(_GRID, low) - low, np.clip(_GRID, low, high) - high, np.maximum(_GRID, high) - high
        design = np.column_stack([*ramps, np.ones(len(_GRID))])
        weights = np.zeros(design.shape[1])
        for _ in range(20):
            chances = sigmoid(_GRID + design @ weights)
            curvature = (design.T * (pairs * chances * (1 - chances))) @ design + _DOUBT * np.eye(len(weights))
            step = np.linalg.solve(curvature, design.T @ (found - pairs * chances) - _DOUBT * weights)
            weights += step / max(1, 2 * np.abs(step).max())
        weights[:-1] = np.maximum(weights[:-1], _LEAST_SLOPE - 1)
        return cls(_GRID + design @ weights)

    def after_matching(self, now: Floats, then: Floats, repeats: int) -> "Warp":
        """First moves the nth highest logit of `now` to the nth highest of `then`, which holds `repeats` lists."""
        depth = min(len(now), len(then) // repeats) // 2
        if depth <= _LEAST_RANK:
            return self
        ranks = np.unique(np.geomspace(_LEAST_RANK, depth, 12).astype(np.intp))[::-1]
        sources, images = np.sort(now)[-ranks], np.sort(then)[-ranks * repeats]
        moved = _GRID + np.interp(_GRID, sources, images - sources)
        # Where the two lists differ wildly, pairs would otherwise become ties.
        middle = int(_GRID.searchsorted(sources[len(sources) // 2]).clip(0, len(_GRID) - 1))
        rising = np.append(0, np.maximum(np.diff(moved), _LEAST_SLOPE * np.diff(_GRID)).cumsum())
        return Warp(np.interp(rising - rising[middle] + moved[middle], _GRID, self.images))


def sigmoid(logits: Doubles) -> Doubles:
    chances: Doubles = (1 + np.tanh(logits / 2)) / 2
    return chances
