"""The stages of matching, in order. Each round takes the matches so far as evidence about their neighbours."""

import numpy as np

from ..arrays import NO_IDS, Ids, Keys, Sparse, contains, distinct, pair_keys, split_keys
from ..data.facts import Facts
from ..data.schema import Schema
from ..data.vocabularies import SAME_AS
from ..matrices import components, matrix, row_numbers
from ..options import Progress, silent
from ..parallel import Workers
from ..products import largest_per_row, paired_dots
from .blocking import nearest_pairs
from .clusters import LEAST, LIKELY, bounded_components
from .constraints import declared, stated_pairs
from .deduplication import Deduplication
from .fields import Alignment, Fields
from .linkage import Linkage
from .matches import Correspondence, Matches, judged_pairs
from .pairs import NO_PAIRS, Pairs, by_source, pairs_within, unordered
from .records import Records
from .rivals import CERTAIN
from .sources import MOST_SOURCES, Sources
from .texts import Texts
from .vectors import Vectors

_ROUNDS = 5
_SETTLED = 0.002
"""The rounds end when so few entities change their cluster for each pair that is found."""
_NEAREST_WITHIN = 3
_MOST_SIMILAR = 10


def find_matches(facts: Facts, schema: Schema, progress: Progress = silent, workers: Workers = Workers()) -> Matches:
    """Verdicts on `owl:sameAs` serve as examples. They take effect through `Matches.judged`."""
    progress("reading the records", 0)
    records = Records.of(facts, schema)
    sources, size = Sources.of(records, schema), len(records)
    vectors = Vectors(Texts(records, sources.kinds))
    distinctions, keyed = declared(facts, records, schema)
    links, (accepted, rejected) = stated_pairs(facts, records, SAME_AS), judged_pairs(records, facts.verdicts)
    known = Pairs.joined(links.only(rejected.at(links.first, links.second) == 0), accepted)
    joined, related = components(known.first, known.second, size), distinct(unordered(*records.links()))

    def nearest(tokens: Sparse, within: int = _NEAREST_WITHIN) -> Keys:
        return nearest_pairs(tokens, sources.numbers, sources.is_described, workers, within)

    def possible(keys: Keys) -> Keys:
        first, second = split_keys(keys)
        # A source that links two entities takes them for two.
        are_two = contains(related, keys) & (sources.numbers[first] == sources.numbers[second])
        are_two |= ~sources.are_compatible(first, second) | distinctions.differ(first, second)
        is_open = sources.is_described[first] & sources.is_described[second]
        return keys[np.flatnonzero(is_open & (~are_two | (joined[first] == joined[second])))]

    progress("finding candidates", 0.2)
    by_text = np.append(nearest(vectors.names), nearest(vectors.words))
    deduplication, linkage = Deduplication(vectors, sources), Linkage(vectors, sources)
    found, clusters = known, joined
    for round in range(_ROUNDS):
        progress("comparing the candidates", 0.4 + 0.5 * round / _ROUNDS)
        neighbours, fields = vectors.neighbours(clusters), Fields(vectors, sources.numbers, clusters)
        inside = pair_keys(*pairs_within(bounded_components(found, size)))
        keys = possible(distinct(np.concatenate([by_text, nearest(neighbours), inside, found.keys()])))
        first, second = by_source(*split_keys(keys), sources.numbers)
        alignment = fields.alignment(first, second, found.at(first, second))
        labels = np.select([joined[first] == joined[second], rejected.at(first, second) > 0], [1, 0], np.nan)
        odds, probabilities = np.zeros((2, len(keys)))
        own = sources.numbers[first] == sources.numbers[second]
        odds[own] = deduplication.odds(
            first[own], second[own], labels[own], fields.compared(first[own], second[own], alignment)
        )
        probabilities[own] = odds[own] / (1 + odds[own])
        is_likely = probabilities >= LIKELY
        duplicates = components(first[is_likely], second[is_likely], size)
        if not own.all():
            ends = first[~own], second[~own]
            features = linkage.features(*ends, neighbours, fields.compared(*ends, alignment))
            before = found.at(*ends) if round else None
            odds[~own], probabilities[~own] = linkage.odds(*ends, labels[~own], features, before, duplicates)
            del features
        # Many duplicates of one thing are each other's nearest, so each cluster looks again as one.
        is_head = sources.is_described & (duplicates == np.arange(size))
        asking = is_head & (np.bincount(duplicates, minlength=size) > 2)
        if asking.any():
            by_text = np.append(
                by_text, nearest_pairs(vectors.names, sources.numbers, is_head, workers, _NEAREST_WITHIN, asking)
            )
        found = Pairs(*split_keys(keys), np.where(np.isnan(labels), probabilities, labels))
        found = Pairs.joined(known, found.only(found.values >= LEAST))
        earlier, clusters = clusters, components(*found.only(found.values >= LIKELY)[:2], size)
        if np.count_nonzero(earlier != clusters) <= _SETTLED * len(found.first):
            break

    progress("settling the clusters", 0.9)
    kept = Pairs(*split_keys(keys), odds).only(odds >= LEAST)
    kept = Pairs.joined(kept, keyed._replace(values=keyed.values * CERTAIN))
    profiles = vectors.profiles(clusters)
    first, second = split_keys(nearest(profiles, _MOST_SIMILAR))
    unsettled = Matches(
        records,
        sources.numbers,
        sources.names,
        _correspondences(alignment, records),
        _holders(vectors.texts, clusters),
        _most_similar(profiles, first, second, sources),
        kept,
        links,
        distinctions,
        NO_IDS,
        NO_IDS,
        np.empty(0, np.float32),
        joined,
    )
    return unsettled.settled(kept, NO_PAIRS, NO_PAIRS, NO_PAIRS)


def _correspondences(alignment: Alignment, records: Records) -> tuple[Correspondence, ...]:
    rows = zip(*(each.tolist() for each in (*split_keys(alignment.keys), *alignment[1:])), strict=True)
    return tuple(
        Correspondence(
            divmod(between, MOST_SOURCES), (records.slots[one], records.slots[other]), agreement, round(support)
        )
        for between, one, other, agreement, support in rows
        if round(support)
    )


def _holders(texts: Texts, clusters: Ids) -> Ids:
    records = texts.records
    meanings = np.append(clusters, len(clusters) + texts.of_literals)[records.values.indices]
    slots = records.field_slots[row_numbers(records.values)]
    _, places, counts = np.unique(pair_keys(slots, meanings), return_inverse=True, return_counts=True)
    return np.asarray(counts[places], np.int32)


def _most_similar(profiles: Sparse, first: Ids, second: Ids, sources: Sources) -> Sparse:
    similarity = paired_dots(profiles, first, second).clip(max=1) * sources.are_compatible(first, second)
    both = matrix(first, second, (profiles.shape[0],) * 2, similarity)
    return largest_per_row((both + both.T).tocsr(), _MOST_SIMILAR)
