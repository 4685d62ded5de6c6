"""Examples to fit on: a hold-out's candidates that are hidden facts, and some of the many that are not."""

from dataclasses import dataclass, fields

import numpy as np

from ..arrays import Floats, Ids, Mask, pair_keys, scramble
from ..holdout import HoldOut
from .pairs import Job
from .tune import T

OTHERS_PER_HIDDEN = T("NEG", 20)
FEWEST_OTHERS = 200


@dataclass(frozen=True)
class Examples:
    features: Floats
    """A row for each example."""
    relations: Ids
    """As the slots of their subjects."""
    subjects: Ids
    hidden: Mask
    offsets: Floats
    """What thinning out the other pairs added to the log-odds of being hidden."""

    @classmethod
    def join(cls, parts: list["Examples"]) -> "Examples":
        return cls(*(np.concatenate([getattr(part, field.name) for part in parts]) for field in fields(cls)))


def draw(hold_out: HoldOut, seed: int, job: Job) -> Examples:
    """The pairs that look best are the likeliest to be drawn, since they are the ones to be told from facts."""
    pairs = job.pairs
    hidden = hold_out.hidden[job.target.name].holds(pairs.subjects, pairs.objects)
    appeal = (pairs.rough + 1e-3) ** T("APPEAL", 0.75)
    chances = np.minimum(1, appeal * ((FEWEST_OTHERS + OTHERS_PER_HIDDEN * hidden.sum()) / appeal.sum()))
    drawn = hidden | (scramble(pair_keys(pairs.subjects, pairs.objects), seed) < chances)
    return Examples(
        job.map(_unchanged, pairs[drawn]),
        np.full(drawn.sum(), job.evidence.subjects.slot, np.int32),
        pairs.subjects[drawn],
        hidden[drawn],
        -np.log(chances[drawn], dtype=np.float32),
    )


def _unchanged(features: Floats, _subjects: Ids) -> Floats:
    return np.ascontiguousarray(features)
