"""From pairs to their calibrated log odds."""

from collections.abc import Callable

import numpy as np

from ..arrays import Floats
from ..calibration.curve import Curve
from ..data.dataset import Dataset
from ..parallel import Workers
from ..reranker.features import BoundSignals, Features, Shortlist
from ..reranker.trial import base_rates


def log_odds_of(
    dataset: Dataset,
    signals: BoundSignals,
    pairs: Shortlist,
    networks: Callable[[Features, Shortlist], Floats],
    curve: Curve,
    workers: Workers,
) -> Floats:
    """Score sorted pairs."""
    scores = np.concatenate([np.empty(0, np.float32), *signals.read(pairs, networks, workers)])
    return curve(scores, base_rates(dataset, pairs), pairs.slots // 2)
