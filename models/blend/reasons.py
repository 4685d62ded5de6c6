"""Why a pair is likely: the facts that add most to the signals behind it. Only the pair's surroundings are read."""

from collections import defaultdict
from collections.abc import Iterator
from typing import NamedTuple, TypeAlias

import numpy as np

from ..arrays import flags
from ..graph import Graph, Reason
from .learner import Blend
from .paths import level
from .table import ITSELF, Slots

MOST_REASONS = 10
MOST_PEERS = 30
MOST_WAYS = 12
MOST_FACTS_PER_SLOT = 20_000


class Fact(NamedTuple):
    relation: str
    subject: int
    object: int


Row: TypeAlias = dict[tuple[int, int], Fact]
"""A node's facts, by slot and value."""
Shares: TypeAlias = Iterator[tuple[Fact, float]]


def explain(blend: Blend, graph: Graph, name: str, subject: int, object: int) -> list[Reason]:
    """Heaviest first. A weight is what the fact adds to the plain sum of the signals, each of which is a share."""
    if name not in blend.signals.paths:
        return []
    forward, backward = blend.slots[name]
    # One at a time, so that a hub at one end does not crowd out the facts of the other.
    rows = _rows(graph, blend.slots, [subject]) | _rows(graph, blend.slots, [object])
    weights: defaultdict[Fact, float] = defaultdict(float)
    for fact, weight in [
        *_regression(blend, graph, rows[subject], forward, object),
        *_regression(blend, graph, rows[object], backward, subject),
        *_paths(blend, graph, name, rows[subject], rows[object], object),
        *_peers(graph, blend.slots, rows[subject], rows[object], backward),
        *_peers(graph, blend.slots, rows[object], rows[subject], forward),
    ]:
        weights[fact] += weight
    heaviest = sorted(weights.items(), key=lambda item: (-item[1], item[0]))[:MOST_REASONS]
    return [Reason(*fact, weight) for fact, weight in heaviest if weight > 0]


def _regression(blend: Blend, graph: Graph, row: Row, slot: int, value: int) -> Shares:
    ridge = blend.signals.ridge
    stored = blend.nodes.find([graph.nodes[value]])[0]
    for column in np.flatnonzero((ridge.slots == slot) & (ridge.values == stored)):
        span = slice(ridge.starts[column], ridge.starts[column + 1])
        inputs = ridge.inputs[span]
        values = graph.nodes.find(blend.nodes.take(ridge.values[inputs]))
        keys = zip(ridge.slots[inputs].tolist(), values.tolist(), strict=True)
        yield from ((row[key], w) for key, w in zip(keys, ridge.weights[span].tolist(), strict=True) if key in row)


def _paths(blend: Blend, graph: Graph, name: str, start: Row, end: Row, object: int) -> Shares:
    """A path's confidence is shared among its ways. Both steps of a way get the share: neither counts alone."""
    paths = blend.signals.paths[name]
    for (first, second), confidences in zip(paths.slots.tolist(), paths.confidences, strict=True):
        if second == ITSELF:
            if (first, object) in start:
                yield start[first, object], float(confidences[0])
            continue
        ways = [(fact, end[second, m], m) for (slot, m), fact in start.items() if slot == first and (second, m) in end]
        confidence = float(confidences[level(np.array(len(ways)))])
        # A way through a busy node says less.
        rarities = [_busyness(graph, fact, middle) ** -0.5 for fact, _, middle in ways[:MOST_WAYS]]
        for (one, other, _), rarity in zip(ways, rarities, strict=False):
            weight = confidence * rarity / sum(rarities)
            yield from ((one, weight), (other, weight))


def _peers(graph: Graph, slots: Slots, row: Row, other_row: Row, other_slot: int) -> Shares:
    """The facts of nodes that already have the value, each by how much that node is like the one in question."""
    peers = {peer: fact for (slot, peer), fact in other_row.items() if slot == other_slot}
    read = list(peers)[:: 1 + len(peers) // MOST_PEERS]
    for peer, theirs in _rows(graph, slots, read).items():
        # The half keeps some weight on a value's mere popularity, which is all there is for a node with few facts.
        likeness = (len(row.keys() & theirs.keys()) + 0.5) / (len(row) + len(theirs))
        yield peers[peer], likeness**2 / len(peers) ** 0.5


def _busyness(graph: Graph, fact: Fact, middle: int) -> int:
    """How many facts like this one the middle node has."""
    relation = graph.relations[fact.relation]
    if fact.subject == middle or relation.symmetric:
        return int(np.ptp(relation.subjects.searchsorted(np.array([middle, middle + 1], np.int32))))
    return int(np.count_nonzero(relation.objects == middle))


def _rows(graph: Graph, slots: Slots, nodes: list[int]) -> dict[int, Row]:
    rows: dict[int, Row] = {node: {} for node in nodes}
    wanted = flags(np.array(nodes, np.int32), graph.size)
    for name in sorted(slots.keys() & graph.relations.keys()):
        relation = graph.relations[name]
        for flipped in (False,) if relation.symmetric else (False, True):
            holders, values = relation.ends(flipped)
            places = np.flatnonzero(wanted[holders])
            places = places[:: 1 + len(places) // MOST_FACTS_PER_SLOT]
            for holder, value in zip(holders[places].tolist(), values[places].tolist(), strict=True):
                ends = (value, holder) if flipped or (relation.symmetric and value < holder) else (holder, value)
                rows[holder].setdefault((slots[name][flipped], value), Fact(name, *ends))
    return rows
