"""What a costly scorer hands over: a few pairs per row and column."""

from dataclasses import dataclass

from .arrays import Floats, Ids


@dataclass(frozen=True)
class Shortlist:
    """Distinct pairs of nodes that `Target.admits`, in any order. Of two symmetric twins, one or both may be given."""

    subjects: Ids
    objects: Ids
    logits: Floats
    """The log odds that such a pair, in a hold-out, is a hidden fact rather than unknown to the whole graph."""
