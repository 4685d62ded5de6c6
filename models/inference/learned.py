"""The part of a model that queries do without: what a refresh keeps, and what reasons are read from."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

import numpy as np

from ..arrays import Floats, Ids, pair_keys, run_starts
from ..calibration.curve import Curve
from ..calibration.records import Record
from ..data.dataset import Evidence
from ..data.graph import Relation
from ..data.layout import Layout
from ..data.terms import Terms
from ..options import Options
from ..quantities.distributions import Regressor
from ..quantities.inputs import Input
from ..reranker.ensemble import Ensemble
from ..reranker.features import Fitted, Shortlist


@dataclass(frozen=True)
class Fit:
    """What learning fits. A refresh keeps it, apart from numbering the nodes anew."""

    options: Options
    layout: Layout
    rank: int | None
    """Of the low-rank signal, if that is in use."""
    signals: Sequence[str]
    """The signals that the networks read, in order."""
    parameters: Fitted
    ensemble: Ensemble | None
    """None where there were too few facts to fit one. Every estimate is then a base rate."""
    curve: Curve | None
    records: Mapping[str, Record]
    copies: Mapping[str, Sequence[str]]


@dataclass(frozen=True)
class Scores:
    """The shortlist with its calibrated log odds. The pairs of one slot and entity are a run, and slots ascend."""

    slots: Ids
    entities: Ids
    lengths: Ids
    """These three are for each run."""
    values: Ids
    log_odds: Floats
    change: float
    """The share of the facts that has changed since all pairs were last scored."""

    @classmethod
    def of(cls, pairs: Shortlist, log_odds: Floats, change: float = 0) -> "Scores":
        """Take pairs that are sorted by slot and entity."""
        starts = np.flatnonzero(run_starts(pair_keys(pairs.slots, pairs.entities)))
        lengths = np.diff(starts, append=len(pairs)).astype(np.int32)
        return cls(pairs.slots[starts], pairs.entities[starts], lengths, pairs.values, log_odds, change)

    def pairs(self) -> Shortlist:
        """Spell the runs out."""
        return Shortlist(self.slots.repeat(self.lengths), self.entities.repeat(self.lengths), self.values)


@dataclass(frozen=True)
class Learned:
    fit: Fit
    nodes: Terms
    evidence: Evidence
    stored: Mapping[str, Relation]
    """The pairs that are stored under each property that has several names, or that an implication adds to."""
    inputs: Mapping[str, Sequence[tuple[Input, float]]]
    """For each predicted quantity, what its distributions rest on most."""
    scores: Scores | None = None
    """Without them, a refresh scores every pair."""
    regressors: Mapping[str, Regressor] = field(default_factory=dict)
    """For each predicted quantity. Earlier formats lack them."""
