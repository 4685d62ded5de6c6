"""Comparing two records field by field, and learning which properties correspond, as PARIS does.

Suchanek, Abiteboul and Senellart, "PARIS: Probabilistic alignment of relations, instances, and schema", 2011.
"""

from typing import NamedTuple

import numpy as np

from ..arrays import Doubles, Floats, Ids, Integers, Keys, expand, matches, pair_keys, runs, scramble, sums_by
from ..matrices import lengths
from ..products import paired_dots
from .sources import MOST_SOURCES
from .vectors import Vectors

_BLOCK = 2e6
_PRIOR_PAIRS = 3
_LEAST_AGREEMENT = 0.1
_MOST_AGREEMENT = 0.95


class Alignment(NamedTuple):
    """The slots that correspond. Within a source, each corresponds to itself."""

    keys: Keys
    """Ascending: a slot of one source, and that with another source."""
    slots: Ids
    """The slot that corresponds to it in the other source."""
    agreement: Doubles
    """How alike the two fields are expected to be in records of one thing."""
    support: Doubles

    def sources(self) -> tuple[Integers, Integers]:
        """Give the two sources of each."""
        return np.divmod(self.keys >> 32, MOST_SOURCES)


class Evidence(NamedTuple):
    """For each pair, sums over the fields that both have, names aside. The unit is the nat."""

    agreeing: Floats
    """The information in what agrees."""
    differing: Floats
    """The information in what was expected to agree, and does not."""
    surprise: Floats
    """Minus the logarithm of the chance that records of one thing differ so."""


class Fields:
    """The fields of all records, with the entities of each cluster taken for one."""

    def __init__(self, vectors: Vectors, sources: Ids, clusters: Ids) -> None:
        self._vectors, self._records, self._sources = vectors, vectors.records, sources
        self._links = vectors.link_fields(clusters)

    def alignment(self, first: Ids, second: Ids, probabilities: Doubles) -> Alignment:
        """Learn from likely pairs. A property is expected to agree with itself, and more so if it has one value."""
        records, sources, starts = self._records, self._sources, self._records.starts
        counts = np.diff(starts)
        is_likely = probabilities >= _LEAST_AGREEMENT
        share = _BLOCK / max((counts[first] * counts[second])[is_likely].sum(), 1)
        chosen = np.flatnonzero(is_likely & (scramble(pair_keys(first, second), 0) < share))
        pairs, own = expand(starts[first[chosen]], starts[first[chosen] + 1])
        places, other = expand(starts[second[chosen[pairs]]], starts[second[chosen[pairs]] + 1])
        pairs, own = chosen[pairs[places]], own[places]
        slots = records.field_slots
        is_wanted = (sources[first[pairs]] != sources[second[pairs]]) | (slots[own] == slots[other])
        pairs, own, other = pairs[is_wanted], own[is_wanted], other[is_wanted]
        weights, similarity = probabilities[pairs], self.similarity(own, other)

        used = np.unique(pair_keys(slots, sources[records.owners]))
        one, two = matches(used >> 32, used >> 32)
        is_ordered = one <= two
        shared, one, two = (
            (used[one] >> 32)[is_ordered],
            used[one][is_ordered] & 0xFFFFFFFF,
            used[two][is_ordered] & 0xFFFFFFFF,
        )
        is_single = sums_by(slots, lengths(records.values) == 1) / np.maximum(np.bincount(slots), 1)
        prior = 0.3 + 0.6 * is_single[shared] ** 4

        width = len(records.slots)
        seen = (sources[first[pairs]].astype(np.int64) * MOST_SOURCES + sources[second[pairs]]) * width + slots[own]
        keys, places = np.unique(
            np.append(seen * width + slots[other], ((one * MOST_SOURCES + two) * width + shared) * width + shared),
            return_inverse=True,
        )
        support = sums_by(places[: len(pairs)], weights, len(keys))
        agreeing = sums_by(places, np.append(weights * similarity, _PRIOR_PAIRS * prior), len(keys))
        agreement = agreeing / (support + _PRIOR_PAIRS)
        (between, slot), other_slot = np.divmod(keys // width, width), keys % width
        kept = (agreement >= _LEAST_AGREEMENT) | (slot == other_slot)
        return Alignment(
            pair_keys(between, slot)[kept], other_slot[kept].astype(np.int32), agreement[kept], support[kept]
        )

    def evidence(self, first: Ids, second: Ids, alignment: Alignment) -> Evidence:
        """The first of a pair is of the source with the lower number."""
        records, vectors, starts = self._records, self._vectors, self._records.starts
        sums = np.zeros((3, len(first)), np.float32)
        for run in runs(np.diff(starts)[first] + 1, _BLOCK):
            one, two = first[run], second[run]
            pairs, own = expand(starts[one], starts[one + 1])
            between = (self._sources[one] * MOST_SOURCES + self._sources[two])[pairs]
            places, aligned = matches(alignment.keys, pair_keys(between, records.field_slots[own]))
            pairs, own = pairs[places], own[places]
            other = records.fields(two[pairs], alignment.slots[aligned])
            kept = (other >= 0) & ~(vectors.is_name[own] & vectors.is_name[other])
            pairs, own, other, expected = pairs[kept], own[kept], other[kept], alignment.agreement[aligned[kept]]
            similarity = self.similarity(own, other)
            information = np.minimum(vectors.information[own], vectors.information[other])
            parts = (
                similarity * information,
                (1 - similarity) * information * expected,
                (similarity - 1) * np.log1p(-np.minimum(expected, _MOST_AGREEMENT)),
            )
            sums[:, run] = [sums_by(pairs, part, len(one)) for part in parts]
        return Evidence(*sums)

    def similarity(self, own: Integers, other: Integers) -> Floats:
        """Give the cosine of each pair of fields."""
        return np.maximum(
            paired_dots(self._vectors.literal_fields, own, other), paired_dots(self._links, own, other)
        ).clip(max=1)
