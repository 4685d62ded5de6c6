"""Relations that repeat one another, though no axiom says so."""

from typing import NamedTuple

import numpy as np
from scipy import sparse

from .arrays import flags, pair_keys, run_starts
from .graph import Graph

_LEAST_PAIRS = 10
_LEAST_SHARE = 0.97


class Implication(NamedTuple):
    """A pair of `premise` is a pair of `conclusion` too, with its ends swapped if `flipped`."""

    premise: str
    conclusion: str
    flipped: bool


def find_copies(graph: Graph) -> list[Implication]:
    """What holds for nearly all pairs that touch the sample. A relation that implies itself flipped is symmetric."""
    names = list(graph.relations)
    sampled = flags(graph.sample, graph.size)
    keys = []
    for relation in graph.relations.values():
        near = relation.only(sampled[relation.subjects] | sampled[relation.objects])
        near = near.only(near.subjects != near.objects)
        keys += [near.keys(), pair_keys(near.objects, near.subjects)]
    sizes = np.array([len(part) for part in keys], np.int64)
    if not sizes.any():
        return []
    everything = np.concatenate(keys)
    order = np.argsort(everything)
    pairs = run_starts(everything[order]).cumsum() - 1
    sides = np.repeat(np.arange(len(keys)), sizes)[order]
    incidence = sparse.csr_array((np.ones(len(pairs), np.int32), (pairs, sides)), shape=(pairs[-1] + 1, len(keys)))
    shared = (incidence.T @ incidence).tocoo()

    copies = []
    for side, other, count in zip(shared.row.tolist(), shared.col.tolist(), shared.data.tolist(), strict=True):
        if side % 2 or side == other or count < max(_LEAST_PAIRS, _LEAST_SHARE * sizes[side]):
            continue
        copy = Implication(names[side // 2], names[other // 2], bool(other % 2))
        if not (copy.flipped and graph.relations[copy.conclusion].symmetric):
            copies.append(copy)
    return sorted(copies)
