"""One end of a relation: the nodes that may plausibly stand there, and what is known of each by itself."""

from dataclasses import dataclass

import numpy as np

from ..arrays import Floats, Ids, Mask, ids_of
from .signals import Scene
from .tune import T

PLAUSIBLE = T("PLAUS", 0.04)
FEW_CANDIDATES = 300


@dataclass(frozen=True)
class End:
    slot: int
    nodes: Ids


def plausible(scene: Scene, slot: int, candidates: Mask) -> End:
    """The candidates that have the slot, or resemble those that do."""
    has = scene.table.degree(slot) > 0
    kind = scene.profiles @ scene.signals.kinds.weights[slot, :, 0]
    likely = has | (np.maximum(kind, scene.sharp_votes @ has.astype(np.float32)) >= PLAUSIBLE)
    # A node with no facts at all has nothing to go by. While fitting, it would give away that one was hidden.
    return End(slot, ids_of(candidates & (likely | (candidates.sum() <= FEW_CANDIDATES)) & (scene.popularity > 0)))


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
