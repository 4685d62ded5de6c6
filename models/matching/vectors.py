"""Records as tf-idf vectors of unit length, so that two are compared by one dot product."""

from collections.abc import Sequence
from functools import cached_property
from itertools import chain

import numpy as np
from scipy import sparse

from ..arrays import Floats, Ids, Mask, Sparse, expand, flags, ids_of, maxima_by, pair_keys, runs, sums_by
from ..matrices import binary, column_lengths, lengths, matrix, row_numbers, scale_columns, stack, unit_rows
from .names import LABELS, is_naming, name_in, normal_form
from .records import Records

_BUCKETS = 1 << 22
"""Trigrams are hashed into these."""
_MOST_NAMES = 4
_UNSEEN = 10
"""Added to the number of a property's holders, so that a value can be rare in a small graph too."""


class Vectors:
    """A text is a literal in normal form, or the name that an IRI spells out."""

    def __init__(self, records: Records, kinds: Ids) -> None:
        self.records, size = records, len(records)
        numbers: dict[str, int] = {"": 0}
        of_literals = [numbers.setdefault(normal_form(each), len(numbers)) for each in records.literals.all()]
        has_literal = flags(records.owners[records.is_literal], size)
        spelled = [
            numbers.setdefault(name_in(iri), len(numbers)) for iri in records.entities.take(ids_of(~has_literal))
        ]
        self.texts, self.of_literals = list(numbers), np.array(of_literals, np.int32)
        of_values = matrix(
            size + np.arange(len(of_literals)), np.array(of_literals, np.int32), (size + len(of_literals), len(numbers))
        )
        of_values = scale_columns(of_values, (np.arange(len(numbers)) > 0).astype(np.float32))
        self.field_texts: Sparse = binary(records.values @ of_values)
        """Shape (fields, texts)."""
        self.is_name: Mask
        """For each field."""
        self.is_name, self._is_label = self._name_fields(kinds)
        of_iris = matrix(
            ids_of(~has_literal),
            np.array(spelled, np.int32),
            (size, len(numbers)),
            np.sign(np.array(spelled, np.float32)),
        )
        self._names = binary(records.by_owner(self.is_name) @ self.field_texts + of_iris)
        own = binary(records.by_owner(records.is_literal) @ self.field_texts + of_iris)

        grams, words = _trigrams(self.texts), _words(self.texts)
        text = binary(own @ grams)
        rarity = _rarity(text)
        self.text: Sparse = unit_rows(scale_columns(text, rarity))
        """The trigrams of all an entity's literals."""
        self.names: Sparse = unit_rows(scale_columns(binary(self._names @ grams), rarity))
        self.literal_fields: Sparse = unit_rows(scale_columns(binary(self.field_texts @ grams), rarity))
        self.words: Sparse = weighted(sparse.hstack([own @ words, own], format="csr"))
        """The words of an entity's literals, and each literal as a whole."""
        self._links = records.values[:, :size]
        self._neighbours = binary(records.by_owner(~records.is_literal) @ self._links)
        around = records.by_owner(records.field_slots % 2 == 0) @ self._links
        self.context: Sparse = weighted((own + around @ self._names) @ words)
        """Those words, and the names of what it links to. One source has a string where another has an entity."""

    def neighbours(self, clusters: Ids) -> Sparse:
        """Give what each entity is linked with, by any property. The entities of a cluster count as one."""
        return weighted(self._neighbours @ _one_hot(clusters))

    def link_fields(self, clusters: Ids) -> Sparse:
        """Give the entities in each field. Two that have one name and are in no cluster together agree by half."""
        names = (
            np.where(
                lengths(self._names) > 0,
                self._names.indices.take(self._names.indptr[:-1], mode="clip") + len(clusters),
                clusters,
            )
            if self._names.nnz
            else clusters
        )
        width = len(clusters) + len(self.texts)
        return weighted(self._links @ (_one_hot(clusters, width) + _one_hot(names[clusters], width)))

    @cached_property
    def information(self) -> Floats:
        """For each field, minus the logarithm of the chance that another with its property has the same values."""
        records = self.records
        values = sparse.hstack([self._links, self.field_texts], format="csr")
        fields, holders = row_numbers(values), np.bincount(records.field_slots)[records.field_slots] + _UNSEEN
        _, places, counts = np.unique(
            pair_keys(records.field_slots[fields], values.indices), return_inverse=True, return_counts=True
        )
        total = sums_by(fields, np.log(holders[fields] / counts[places]), len(holders))
        return np.minimum(total, np.log(holders)).astype(np.float32)

    def spelled_names(self, entities: Ids) -> list[list[str]]:
        """List each entity's names. Labels are alternatives; other fields, such as given and family name, are parts."""
        rows = self._names[entities]
        texts, starts = [self.texts[number] for number in rows.indices.tolist()], rows.indptr.tolist()
        in_parts = (np.bincount(self.records.owners[self.is_name & ~self._is_label], minlength=len(self.records)) > 1)[
            entities
        ].tolist()
        listed = (texts[start:stop] for start, stop in zip(starts, starts[1:], strict=False))
        return [[" ".join(own)] if joins else own[:_MOST_NAMES] for own, joins in zip(listed, in_parts, strict=True)]

    def _name_fields(self, kinds: Ids) -> tuple[Mask, Mask]:
        """An entity's labels; else its properties that call themselves names; else the most telling text of its kind."""
        records, slots = self.records, self.records.field_slots
        is_wordy = np.array([any(map(str.isalpha, text)) for text in self.texts])
        has_words = self.field_texts @ is_wordy.astype(np.float32) > 0
        is_label = np.array([name in LABELS for name, _ in records.slots], np.bool_)[slots]
        is_naming_ = np.array([is_naming(name) for name, _ in records.slots], np.bool_)[slots]
        self._links = records.values[:, : len(records)]
        sizes = self.field_texts @ np.array([len(text) for text in self.texts], np.float32)
        columns = np.unique(pair_keys(kinds[records.owners], slots), return_inverse=True)[1]
        # A name is neither a code of a few letters nor a paragraph.
        telling = sums_by(
            columns, has_words * self.information * np.minimum(sizes / 20, 100 / (sizes + 1)).clip(max=1)
        )[columns]
        is_best = has_words & (
            telling == maxima_by(kinds[records.owners], telling, len(records))[kinds[records.owners]]
        )
        ranks = np.select([is_label, is_naming_, is_best], [3.0, 2.0, 1.0]) * (lengths(self.field_texts) > 0)
        return (ranks > 0) & (ranks == maxima_by(records.owners, ranks, len(records))[records.owners]), is_label


def weighted(bags: Sparse) -> Sparse:
    """Weigh each token that a row has by its inverse document frequency, and scale the row to length 1."""
    return unit_rows(scale_columns(binary(bags), _rarity(bags)))


def _rarity(bags: Sparse) -> Floats:
    return np.log((np.count_nonzero(lengths(bags)) + _UNSEEN) / (column_lengths(bags) + 1)).astype(np.float32)


def _one_hot(columns: Ids, width: int = 0) -> Sparse:
    return matrix(np.arange(len(columns)), columns, (len(columns), width or len(columns)))


def _words(texts: Sequence[str]) -> Sparse:
    numbers: dict[str, int] = {}
    counts = [text.count(" ") + 1 if text else 0 for text in texts]
    found = [numbers.setdefault(word, len(numbers)) for word in chain.from_iterable(map(str.split, texts))]
    return matrix(np.arange(len(texts)).repeat(counts), np.array(found, np.int32), (len(texts), len(numbers)))


def _trigrams(texts: Sequence[str]) -> Sparse:
    """Without spaces, which sources put in different places. A number has none: 1993 is no misspelling of 1994."""
    blocks = []
    for run in runs(np.fromiter(map(len, texts), np.int64, len(texts)) + 2, 4e6):
        padded = [f" {text.replace(' ', '')} " for text in texts[run]]
        sizes = np.fromiter(map(len, padded), np.int64, len(padded))
        letters = np.frombuffer("".join(padded).encode("utf-32-le", "surrogatepass"), np.uint32).astype(np.uint64)
        rows, places = expand(sizes.cumsum() - sizes, sizes.cumsum() - 2)
        keys = letters[places] << np.uint64(42) | letters[places + 1] << np.uint64(21) | letters[places + 2]
        is_number = np.array([not any(map(str.isalpha, text)) for text in padded])
        keys = np.where(is_number[rows], (rows + run.start).astype(np.uint64), keys)
        buckets = (keys * np.uint64(0x9E3779B97F4A7C15) >> np.uint64(42)).astype(np.int32)
        blocks.append(matrix(rows, buckets, (len(padded), _BUCKETS)))
    return stack(blocks, _BUCKETS)
