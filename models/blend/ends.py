"""One end of a relation: the nodes that may plausibly stand there, and what is known of each by itself."""

from dataclasses import dataclass

import numpy as np

from ..arrays import Floats, Ids, Mask, ids_of
from .signals import Scene

PLAUSIBLE = 0.04
FEW_CANDIDATES = 300


@dataclass(frozen=True)
class End:
    slot: int
    nodes: Ids
    claims: Floats
    """On the budget of candidates. A node that has many values, or is likely to have some, is missing more."""


def plausible(scene: Scene, slot: int, candidates: Mask) -> End:
    """The candidates that have the slot, or resemble those that do."""
    degrees = scene.table.degree(slot)
    has = (degrees > 0).astype(np.float32)
    kind = scene.profiles @ scene.signals.kinds.weights[slot, :, 0]
    likeness = np.maximum(kind, scene.sharp_votes @ has).clip(0, 1)
    likely = (has + likeness >= PLAUSIBLE) | (candidates.sum() <= FEW_CANDIDATES)
    # A node with no facts at all has nothing to go by. While fitting, it would give away that one was hidden.
    nodes = ids_of(candidates & likely & (scene.popularity > 0))
    return End(slot, nodes, (degrees + likeness + 0.01)[nodes].astype(np.float32) ** 0.5)


def node_features(scene: Scene, end: End, other: End) -> list[Floats]:
    degrees = scene.table.degree(end.slot).astype(np.float32)
    summary = np.column_stack([degrees > 0, np.log1p(degrees)]).astype(np.float32)
    own = summary[end.nodes]
    return [
        *own.T,
        degrees[end.nodes] == 1,
        np.log1p(scene.table.degree(other.slot)[end.nodes]),
        np.log1p(scene.popularity[end.nodes]),
        scene.closeness[end.nodes],
        *(scene.profiles[end.nodes] @ scene.signals.kinds.weights[end.slot]).T,
        *(scene.votes[end.nodes] @ summary).T,
        *(scene.sharp_votes[end.nodes] @ summary).T,
    ]
