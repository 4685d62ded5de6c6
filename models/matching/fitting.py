"""The stages of matching, in order. Each round takes the matches so far as evidence about their neighbours."""

import numpy as np

from ..arrays import (
    NO_IDS,
    Floats,
    Ids,
    Integers,
    Keys,
    Sparse,
    contains,
    distinct,
    pair_keys,
    split_keys,
)
from ..data.facts import Facts
from ..data.schema import Schema
from ..data.vocabularies import SAME_AS
from ..matrices import components, lengths, matrix, row_numbers
from ..options import Progress, silent
from ..parallel import Workers
from ..products import largest_per_row, paired_dots
from .blocking import nearest_pairs
from .clusters import LEAST, LIKELY, Pairs, bounded_components, by_source, pairs_within, unordered
from .constraints import declared, stated_pairs
from .deduplication import deduplicate
from .fields import Alignment, Fields
from .linkage import link
from .matches import Correspondence, Matches, judged_pairs
from .names import likeness
from .records import Records
from .sources import Sources
from .vectors import Vectors

_ROUNDS = 6
_MOST_SIMILAR = 20
_NO_PAIRS = Pairs(NO_IDS, NO_IDS, np.empty(0))
DEBUG = {}


def find_matches(facts: Facts, schema: Schema, progress: Progress = silent, workers: Workers = Workers()) -> Matches:
    """Verdicts on `owl:sameAs` serve as examples. They take effect through `Matches.judged`."""
    progress("reading the records", 0)
    records = Records.of(facts, schema)
    sources = Sources.of(records, schema)
    vectors, size = Vectors(records, sources.kinds), len(records)
    distinctions, keyed = declared(facts, records, schema)
    one, other = stated_pairs(facts, records, SAME_AS)
    links, (accepted, rejected) = Pairs.of(one, other, np.ones(len(one))), judged_pairs(records, facts.verdicts)
    known = Pairs.joined(links.only(rejected.at(links.first, links.second) == 0), accepted)
    joined = components(known.first, known.second, size)
    linked = distinct(unordered(*records.links()))

    def nearest(tokens: Sparse) -> Keys:
        return nearest_pairs(tokens, sources.numbers, sources.is_described, workers)

    def possible(keys: Keys) -> Keys:
        first, second = split_keys(keys := distinct(keys))
        is_relative = contains(linked, keys) & (sources.numbers[first] == sources.numbers[second])
        is_open = sources.is_described[first] & sources.is_described[second] & ~distinctions.differ(first, second)
        return keys[
            is_open & ((sources.are_compatible(first, second) & ~is_relative) | (joined[first] == joined[second]))
        ]

    progress("finding candidates", 0.2)
    by_text = np.concatenate([nearest(vectors.names), nearest(vectors.words), pair_keys(known.first, known.second)])
    found, clusters = known, joined
    for round in range(_ROUNDS):
        progress("comparing the candidates", 0.4 + 0.5 * round / _ROUNDS)
        neighbours, fields = vectors.neighbours(clusters), Fields(vectors, sources.numbers, clusters)
        inside = pair_keys(
            *pairs_within(groups := bounded_components(found, size), np.flatnonzero(np.bincount(groups)[groups] > 1))
        )
        by_links = nearest(neighbours)
        keys = possible(np.concatenate([by_text, by_links, inside, pair_keys(found.first, found.second)]))
        first, second = by_source(*split_keys(keys), sources.numbers)
        labels = np.where(joined[first] == joined[second], 1, np.where(rejected.at(first, second) > 0, 0, np.nan))
        before = found.at(first, second)
        alignment = fields.alignment(first, second, before)
        evidence = fields.evidence(first, second, alignment)
        names = paired_dots(vectors.names, first, second)
        odds, probabilities = np.zeros((2, len(keys)))

        own = sources.numbers[first] == sources.numbers[second]
        levels = _likeness(vectors, first[own], second[own], names[own])
        part = type(evidence)(*(each[own] for each in evidence))
        probabilities[own] = deduplicate(
            unordered(sources.kinds[first[own]], sources.kinds[second[own]]), levels, part
        ).clip(max=0.999)
        DEBUG.update(
            within=(first[own], second[own], levels, part, probabilities[own]),
            vectors=vectors,
            sources=sources,
            keys=keys,
        )
        odds[own] = probabilities[own] / (1 - probabilities[own])
        if (far := ~own).any():
            ends = first[far], second[far]
            text = paired_dots(vectors.text, *ends)
            is_named = lengths(vectors.names) > 0
            features = np.column_stack(
                [
                    np.ones(far.sum(), np.float32),
                    np.where(is_named[ends[0]] & is_named[ends[1]], names[far], text),
                    text,
                    paired_dots(vectors.context, *ends),
                    paired_dots(neighbours, *ends),
                    np.log1p(evidence.agreeing[far]),
                    evidence.surprise[far],
                ]
            )
            odds[far], probabilities[far] = link(
                *ends, features, labels[far], before[far] * (round > 0), sources, clusters
            )
            DEBUG.update(across=(*ends, features, probabilities[far]))
        probabilities = np.where(np.isnan(labels), probabilities, labels)
        found = Pairs(*split_keys(keys), probabilities).only(probabilities >= LEAST)
        likely = Pairs.joined(known, found.only(found.values >= LIKELY))
        earlier, clusters = clusters, components(likely.first, likely.second, size)
        if (earlier == clusters).all():
            break

    progress("settling the clusters", 0.9)
    kept = Pairs(*split_keys(keys), odds).only(odds >= LEAST)
    kept = Pairs.joined(kept, Pairs(*split_keys(keyed), np.full(len(keyed), 1e6)))
    matches = Matches(
        records,
        sources.numbers,
        sources.names,
        _correspondences(alignment, records),
        _holders(vectors, clusters),
        _nearest(keys, vectors, neighbours),
        kept,
        links,
        distinctions,
        NO_IDS,
        NO_IDS,
        np.empty(0, np.float32),
        joined,
    )
    return matches.settled(kept, _NO_PAIRS, _NO_PAIRS, _NO_PAIRS)


def _likeness(vectors: Vectors, first: Ids, second: Ids, cosines: Floats) -> Integers:
    levels, close = np.zeros(len(first), np.int8), np.flatnonzero(cosines > 0.25)
    entities, places = np.unique(np.append(first[close], second[close]), return_inverse=True)
    names = vectors.spelled_names(entities)
    pairs = zip(*places.reshape(2, -1).tolist(), strict=True)
    levels[close] = [max(likeness(one, other) for one in names[i] for other in names[j]) for i, j in pairs]
    return levels


def _correspondences(alignment: Alignment, records: Records) -> tuple[Correspondence, ...]:
    rows = zip(
        *(each.tolist() for each in (*alignment.sources(), alignment.keys & 0xFFFFFFFF, *alignment[1:])), strict=True
    )
    return tuple(
        Correspondence((one, other), (records.slots[slot], records.slots[other_slot]), agreement, round(support))
        for one, other, slot, other_slot, agreement, support in rows
        if one != other and support >= LIKELY
    )


def _holders(vectors: Vectors, clusters: Ids) -> Ids:
    records = vectors.records
    meanings = np.append(clusters, len(clusters) + vectors.of_literals)[records.values.indices]
    slots = records.field_slots[row_numbers(records.values)]
    _, places, counts = np.unique(pair_keys(slots, meanings), return_inverse=True, return_counts=True)
    return counts[places].astype(np.int32)


def _nearest(keys: Keys, vectors: Vectors, neighbours: Sparse) -> Sparse:
    first, second = split_keys(keys)
    similarity = (paired_dots(vectors.words, first, second) + paired_dots(neighbours, first, second)).clip(max=2) / 2
    both = matrix(
        np.append(first, second), np.append(second, first), (len(vectors.records),) * 2, np.tile(similarity, 2)
    )
    both.eliminate_zeros()
    return largest_per_row(both, _MOST_SIMILAR)
