"""Keeping an end's groups of peers, so that users can be asked about each."""

import numpy as np

from ..arrays import Doubles, ids_of, sums_by
from ..calibration.whether import End
from ..saturation import ALMOST_ONE
from .places import Group, Places


def places_of(end: End, whether: Doubles, best: Doubles) -> Places:
    """`best` has each candidate's highest estimate."""
    whether = whether.clip(max=ALMOST_ONE)
    positions = ids_of((end.groups >= 0) & (whether > 0) & end.is_described)
    used, numbers = np.unique(end.groups[positions], return_inverse=True)
    lacking, fillable = np.bincount(numbers), sums_by(numbers, best[positions] / whether[positions])
    totals = zip((end.peers[int(one)] for one in used), lacking, fillable, strict=True)
    groups = tuple(Group(*peers, int(count), round(float(filled), 1)) for peers, count, filled in totals)
    return Places(groups, positions, numbers.astype(np.int32), whether[positions].astype(np.float32))
