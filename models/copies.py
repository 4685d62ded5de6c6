"""Relations that repeat one another, though no axiom says so."""

from typing import NamedTuple

import numpy as np
from scipy import sparse

from .arrays import Keys, contains, flags, pair_keys, run_starts
from .graph import Graph

_LEAST_PAIRS = 10
# Statements that go missing one by one, a tenth at a time, leave an overlap of 0.9. That is evidence, not a copy.
_LEAST_SHARE = 0.97
_LEAST_SHARE_BACK = 0.8


class Implication(NamedTuple):
    """A pair of `premise` is a pair of `conclusion` too, with its ends swapped if `flipped`."""

    premise: str
    conclusion: str
    flipped: bool


class ListCopy(NamedTuple):
    """`holder` leads from a subject to a node of its own, such as an `rdf:Seq`, that has the values of `relation`."""

    holder: str
    relation: str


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
        # A relation that is mostly made up of a copy of another repeats that one too.
        returned = count >= max(_LEAST_SHARE * sizes[other], _LEAST_SHARE_BACK * sizes[side])
        if side % 2 or side == other or count < _LEAST_PAIRS or not (count >= _LEAST_SHARE * sizes[side] or returned):
            continue
        copy = Implication(names[side // 2], names[other // 2], bool(other % 2))
        if not (copy.flipped and graph.relations[copy.conclusion].symmetric):
            copies.append(copy)
    return sorted(copies)


def find_list_copies(graph: Graph) -> list[ListCopy]:
    relations = graph.relations
    incoming = sum((np.bincount(pairs.objects, minlength=graph.size) for pairs in relations.values()), np.zeros(1))
    copies = []
    for holder, lists in relations.items():
        own = graph.entities[lists.objects] & (incoming[lists.objects] == 1)
        if own.sum() < max(_LEAST_PAIRS, _LEAST_SHARE * len(lists)):
            continue
        entries = np.sort(np.concatenate([list_entries(graph, holder, name)[1] for name in relations]))
        owners = flags(lists.subjects, graph.size)
        for name, pairs in relations.items():
            stated = pairs.only(owners[pairs.subjects])
            shared = contains(entries, stated.keys()).sum()
            if shared >= max(_LEAST_PAIRS, _LEAST_SHARE * len(stated), _LEAST_SHARE_BACK * len(pairs)):
                copies.append(ListCopy(holder, name))
    return copies


def list_entries(graph: Graph, holder: str, name: str) -> tuple[Keys, Keys]:
    """The pairs of `name` that start at one of `holder`'s lists: their keys, and the keys of (owner, value)."""
    lists, pairs = graph.relations[holder], graph.relations[name]
    owners = np.full(graph.size, -1, np.int32)
    owners[lists.objects] = lists.subjects
    entries = pairs.only(owners[pairs.subjects] >= 0)
    return entries.keys(), pair_keys(owners[entries.subjects], entries.objects)
