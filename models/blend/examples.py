"""Examples to fit on: a hold-out's candidates that are hidden facts, and some of the many that are not."""

from dataclasses import dataclass, fields

import numpy as np

from ..arrays import Floats, Ids, Integers, Mask, flags, pair_keys, scramble
from ..graph import Relation
from ..holdout import HoldOut
from .candidates import Pairs
from .jobs import Job

OTHERS_PER_HIDDEN = 20
FEWEST_OTHERS = 200
MOST_HIDDEN = 15_000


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

    def __getitem__(self, places: Integers) -> "Examples":
        return Examples(*(getattr(self, field.name).take(places, axis=0) for field in fields(self)))


def of_sample(hold_out: HoldOut, seed: int, job: Job) -> tuple[Pairs, Examples] | None:
    """The candidates that have a sampled member at the key end, if any, and the examples drawn from them."""
    sampled, target = flags(hold_out.visible.sample, hold_out.visible.size), job.target
    subjects, objects = sampled[job.pairs.subjects], sampled[job.pairs.objects]
    pairs = job.pairs[subjects | objects if target.symmetric else objects if target.traits.key_is_object else subjects]
    return (pairs, _draw(job, pairs, hold_out.hidden[target.name], seed)) if len(pairs) else None


def _draw(job: Job, pairs: Pairs, facts: Relation, seed: int) -> Examples:
    """The pairs that look best are the likeliest to be drawn, since they are the ones to be told from facts."""
    hidden = facts.holds(pairs.subjects, pairs.objects)
    appeal = (pairs.rough + 1e-3) ** 0.75
    chances = np.minimum(1, appeal * ((FEWEST_OTHERS + OTHERS_PER_HIDDEN * hidden.sum()) / appeal.sum()))
    share = min(1, MOST_HIDDEN / (hidden.sum() + 1))
    drawn = scramble(pair_keys(pairs.subjects, pairs.objects), seed) < share * np.where(hidden, 1, chances)
    return Examples(
        job.read(_unchanged, pairs[drawn]),
        np.full(drawn.sum(), job.evidence.subjects.slot, np.int32),
        pairs.subjects[drawn],
        hidden[drawn],
        -np.log(chances[drawn], dtype=np.float32),
    )


def _unchanged(features: Floats, _subjects: Ids) -> Floats:
    return np.ascontiguousarray(features)
