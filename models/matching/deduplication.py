"""Duplicates within one source."""

import numpy as np

from ..arrays import Doubles, Integers, sums_by
from .fields import Evidence
from .names import Likeness

_NAMES = np.array([0.003, 0.005, 0.02, 0.08, 0.5, 1])
_BANDS = np.array([0.1, 0.3, 0.5, 0.7, 0.9])
_FACTS = np.array([0.01, 0.1, 0.6, 1, 1])


def share_agreeing(evidence: Evidence) -> Doubles:
    return (evidence.agreeing + 1.2) / (evidence.agreeing + evidence.differing + 4)


def deduplicate(strata: Integers, names: Integers, evidence: Evidence) -> Doubles:
    share = share_agreeing(evidence)
    bands = (share * 5).astype(int).clip(0, 4)
    strata = np.unique(strata, return_inverse=True)[1]
    cells = (strata * len(Likeness) + names) * 5 + bands
    plausible = _NAMES[names] * np.interp(share, _BANDS, _FACTS)
    is_clear = (names >= Likeness.VARIANT) & (bands >= 3)
    expected = (sums_by(strata, is_clear)[strata] - is_clear) * plausible
    others = np.bincount(cells)[cells] - 1
    prior = plausible**2 / (plausible**2 + 0.1)
    return (2 * prior + others * -np.expm1(-2 * expected / np.maximum(others, 1))) / (2 + others)
