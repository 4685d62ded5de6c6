"""The facts behind a low-rank score."""

import numpy as np

from .arrays import Floats, contains
from .features import binary_matrix
from .graph import Graph, Reason
from .lowrank import LowRank
from .methods import FACTORISERS
from .scores import Scores

_MOST_WEIGHED = 200


def low_rank_reasons(
    model: LowRank, graph: Graph, scores: Scores, nodes: tuple[int, int], row: int, column: int
) -> list[Reason]:
    """The facts of the two ends, each with what the score loses when that end's vector is found without it."""
    _, subject_as_value = scores.left(np.array([row]))
    object_as_value, _ = scores.right(np.array([column]))
    return [
        *_weigh(model, graph, nodes[0], object_as_value[0]),
        *_weigh(model, graph, nodes[1], subject_as_value[0]),
    ]


def _weigh(model: LowRank, graph: Graph, member: int, value: Floats) -> list[Reason]:
    if not (contains(graph.members, np.array([member]))[0] and value.any()):
        return []
    facts: list[tuple[str, int, int]] = []
    found: list[int] = []
    for side, nodes, numbers in model.features.located(graph):
        keys, values = graph.relations[side.relation].ends(side.flipped)
        own = np.isin(nodes, values[keys == member])
        for node in nodes[own].tolist():
            facts.append((side.relation, node, member) if side.flipped else (side.relation, member, node))
        found += numbers[own].tolist()
    if not facts:
        return []

    columns = np.array(found)
    weighed = np.argsort(-(model.basis[columns] @ value), kind="stable")[:_MOST_WEIGHED]
    kept = np.ones((len(weighed) + 1, len(columns)), np.bool_)
    kept[np.arange(len(weighed)), weighed] = False
    rows, places = np.nonzero(kept)
    variants = binary_matrix(rows, columns[places], shape=(len(kept), len(model.basis)))
    scores = FACTORISERS[model.method].fold(model.basis)(variants) @ value
    return [Reason(*facts[int(fact)], float(scores[-1] - scores[i])) for i, fact in enumerate(weighed)]
