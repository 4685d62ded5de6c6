"""Records as tf-idf vectors of unit length, so that two are compared by one dot product."""

from collections.abc import Sequence
from functools import cached_property
from itertools import chain

import numpy as np
from scipy import sparse

from ..arrays import Floats, Ids, Sparse, expand, runs
from ..matrices import binary, column_lengths, lengths, matrix, scale_columns, stack, unit_rows
from .texts import UNSEEN, Texts, has_letters

_BUCKET_BITS = 22
"""Trigrams are hashed."""
_CHARACTERS_PER_BLOCK = 4e6
_UNSEEN_WORD = 0.02
"""The share of an entity that is taken to have a word which only the two of a pair have."""


class Vectors:
    """Each matrix has a row for each entity, unless it is of fields."""

    def __init__(self, texts: Texts, earlier: "Vectors | None" = None) -> None:
        """With `earlier`, only the texts that it lacks are cut into tokens."""
        self.texts, records = texts, texts.records
        first = len(earlier.texts.listed) if earlier else 0
        self._vocabulary: dict[str, int] = dict(earlier._vocabulary) if earlier else {}
        self._trigrams: Sparse = _trigrams(texts.listed[first:], first)
        self._words: Sparse = _words(texts.listed[first:], self._vocabulary)
        if earlier:
            old, width = earlier._words, len(self._vocabulary)
            self._words = stack(
                [sparse.csr_array((old.data, old.indices, old.indptr), (first, width)), self._words], width
            )
            self._trigrams = stack([earlier._trigrams, self._trigrams], 1 << _BUCKET_BITS)
        self._rarity = _rarity(texts.entities @ self._trigrams)
        self.names = self._by_trigrams(texts.names)
        self.literal_fields = self._by_trigrams(texts.fields)
        self.words = weighted(sparse.hstack([texts.entities @ self._words, texts.entities], format="csr"))
        """The words of an entity's literals, and each literal as a whole."""
        self._neighbours = binary(records.by_owner(~records.is_literal) @ texts.links)

    @cached_property
    def text(self) -> Sparse:
        """The trigrams of all an entity's literals."""
        return self._by_trigrams(self.texts.entities)

    @cached_property
    def context(self) -> Sparse:
        """Its words and the names of what it links to, since one source has a string where another has an entity."""
        texts, records = self.texts, self.texts.records
        around = records.by_owner(records.field_slots % 2 == 0) @ texts.links
        return weighted((texts.entities + around @ texts.names) @ self._words)

    @cached_property
    def name_chances(self) -> Floats:
        """For each entity, the chance that another has the words of its name, if words combined at random."""
        words = binary(self.texts.names @ self._words)
        shares = (column_lengths(words) - 2).clip(_UNSEEN_WORD) / (np.count_nonzero(lengths(words)) + UNSEEN)
        return np.asarray(np.exp(words @ np.log(shares)) * (lengths(words) > 0), np.float32)

    def neighbours(self, clusters: Ids) -> Sparse:
        """Give what each entity is linked with, by any property. The entities of a cluster count as one."""
        return weighted(self._neighbours @ _one_hot(clusters, len(clusters)))

    def profiles(self, clusters: Ids) -> Sparse:
        """Give its words and its neighbours together, so that whichever it has more of counts more."""
        words = self.texts.entities @ self._words
        return weighted(sparse.hstack([words, self._neighbours @ _one_hot(clusters, len(clusters))], format="csr"))

    def link_fields(self, clusters: Ids) -> Sparse:
        """Give the entities in each field. Two that have one name, and are not yet in one cluster, agree by half."""
        names, width = self.texts.names, len(clusters) + len(self.texts.listed)
        called = np.where(lengths(names) > 0, np.append(names.indices, 0)[names.indptr[:-1]] + len(clusters), clusters)
        return weighted(self.texts.links @ (_one_hot(clusters, width) + _one_hot(called[clusters], width)))

    def _by_trigrams(self, texts: Sparse) -> Sparse:
        return unit_rows(scale_columns(binary(texts @ self._trigrams), self._rarity))


def weighted(bags: Sparse) -> Sparse:
    """Weigh each token that a row has by its inverse document frequency, and scale the row to length 1."""
    return unit_rows(scale_columns(binary(bags), _rarity(bags)))


def _rarity(bags: Sparse) -> Floats:
    return np.asarray(np.log((np.count_nonzero(lengths(bags)) + UNSEEN) / (column_lengths(bags) + 1)), np.float32)


def _one_hot(columns: Ids, width: int) -> Sparse:
    return matrix(np.arange(len(columns)), columns, (len(columns), width))


def _words(texts: Sequence[str], numbers: dict[str, int]) -> Sparse:
    """New words are added to the `numbers`."""
    counts = [text.count(" ") + 1 if text else 0 for text in texts]
    found = (numbers.setdefault(word, len(numbers)) for word in chain.from_iterable(map(str.split, texts)))
    columns = np.fromiter(found, np.int32, sum(counts))
    return matrix(np.arange(len(texts)).repeat(counts), columns, (len(texts), len(numbers)))


def _trigrams(texts: Sequence[str], first: int) -> Sparse:
    """Without spaces, which sources put in different places. A number is one token: 1993 is no misspelling of 1994."""
    blocks = []
    for run in runs(np.fromiter(map(len, texts), np.int64, len(texts)) + 2, _CHARACTERS_PER_BLOCK):
        is_number = np.array([not has_letters(text) for text in texts[run]])
        padded = [
            " 0 " if whole else f" {text.replace(' ', '')} "
            for text, whole in zip(texts[run], is_number.tolist(), strict=True)
        ]
        sizes = np.fromiter(map(len, padded), np.int64, len(padded))
        letters = np.frombuffer("".join(padded).encode("utf-32-le", "surrogatepass"), np.uint32).astype(np.uint64)
        rows, places = expand(sizes.cumsum() - sizes, sizes.cumsum() - 2)
        keys = letters[places] << np.uint64(42) | letters[places + 1] << np.uint64(21) | letters[places + 2]
        keys = np.where(is_number[rows], (rows + run.start + first).astype(np.uint64), keys)
        buckets = keys * np.uint64(0x9E3779B97F4A7C15) >> np.uint64(64 - _BUCKET_BITS)
        blocks.append(matrix(rows, buckets, (len(padded), 1 << _BUCKET_BITS)))
    return stack(blocks, 1 << _BUCKET_BITS)
