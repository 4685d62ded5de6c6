"""What the string values say about each node, as weighted bags of words and of character n-grams."""

import re
import unicodedata
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import chain

import numpy as np

from ..arrays import NO_IDS, Floats, Ids, Integers, Mask, Sparse, distinct, run_starts
from ..matrices import binary, column_lengths, matrix, scale_columns, scale_rows, unit_rows, with_values
from .graph import Graph
from .layout import Layout
from .roles import is_string
from .terms import Terms

_MOST_CHARACTERS = 1000
"""Of one value. A long text says what it is about at its start."""
_WORDS_OF_A_NAME = 8
_OPENING_WORDS = 6
_LETTERS_OF_A_STEM = 7
"""Words that start alike are one word. That joins most inflections, and needs no rules for any one language."""
_GRAM_LENGTHS = (3, 4)
_ESCAPE = re.compile(r"\\(?:[uU][0-9A-Fa-f]{4}|.)")
_UNSPACED = "\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff\u3040-\u30ff\u3400-\u9fff"
"""Thai, Lao, Burmese, Khmer, Japanese and Chinese put no spaces between words. Pairs of characters stand in."""
_MARKS = "\u0300-\u036f\u0591-\u05bd\u064b-\u065f\u0900-\u0963\u0966-\u0dff"
"""Python does not count vowel signs and accents as parts of a word."""
_WORD = re.compile(
    rf"(?=([{_UNSPACED}]{{2}}))|((?<![{_UNSPACED}])[{_UNSPACED}](?![{_UNSPACED}])|(?:[^\W_{_UNSPACED}]|[{_MARKS}])+)"
)
_ASCII_WORD = re.compile(r"[a-z0-9]+")


def words_of(literal: str) -> list[str]:
    """Split a string literal, in N-Triples syntax and in any script, into words in lower case."""
    text = _ESCAPE.sub(" ", literal[1 : literal.rfind('"')][:_MOST_CHARACTERS])
    if text.isascii():
        return _ASCII_WORD.findall(text.lower())
    return [pair or word for pair, word in _WORD.findall(unicodedata.normalize("NFKC", text).casefold())]


def stem(word: str) -> str:
    """Give what the forms of a word have in common."""
    return word[:_LETTERS_OF_A_STEM].removesuffix("s") if len(word) > 3 else word


@dataclass(frozen=True, eq=False)
class Text:
    """Every matrix has a row for each node. Words weigh by their inverse document frequency (Spärck Jones, 1972)."""

    vocabulary: Terms
    """The stems that number the columns of `words`, `names` and `openings`."""
    nodes: Terms
    words: Sparse
    """Of all that is said about the node. Rows have length 1."""
    names: Sparse
    """Of its main name. A row sums to nearly 1, or to less where a text may hold its words by chance."""
    openings: Sparse
    """The first words of its longer texts, which tend to name what it is a kind of. Earlier ones weigh more."""
    grams: Sparse
    """The character n-grams of its names. Rows have length 1."""
    sources: Sparse
    """Shape (nodes, nodes): for each node and each of its literals, the number of the relation plus 1."""

    @cached_property
    def counts(self) -> Integers:
        """The number of nodes whose text has each stem."""
        return column_lengths(self.words)

    @classmethod
    def of(cls, graph: Graph, layout: Layout) -> "Text | None":
        """Read a graph's text, if it has any. A string that is the value of a link is its own name."""
        relations = [
            (i, graph.relations[name])
            for i, (name, reading) in enumerate(layout.readings.items())
            if reading.kind == "text" and name in graph.relations
        ]
        if not sum(len(pairs) for _, pairs in relations):
            return None
        links = (name for name, reading in layout.readings.items() if reading.kind == "link")
        linked = [graph.relations[name].objects for name in links if name in graph.relations]
        categories = distinct(np.concatenate([NO_IDS, *linked]))
        categories = categories[graph.nodes.initials()[categories] == ord('"')]
        owners = np.concatenate([*(pairs.subjects for _, pairs in relations), categories])
        values = np.concatenate([*(pairs.objects for _, pairs in relations), categories])
        numbers = np.concatenate(
            [*(np.full(len(pairs), i + 1) for i, pairs in relations), np.zeros(len(categories), int)]
        )
        literals = graph.nodes.take(values)
        texts = [words_of(literal) if is_string(literal) else [] for literal in literals]
        sizes = np.fromiter(map(len, texts), np.int64, len(texts))
        is_name = (np.bincount(numbers, sizes) <= _WORDS_OF_A_NAME * np.bincount(numbers))[numbers] & (sizes > 0)
        is_main = _main_names(owners, numbers, literals, is_name)

        spellings, spelled = _numbered(chain.from_iterable(texts))
        stems, stem_of = _numbered(map(stem, spellings))
        text_of = np.arange(len(texts)).repeat(sizes)
        places = np.arange(len(text_of)) - (sizes.cumsum() - sizes)[text_of]

        def bag(wanted: Mask, weights: Floats | None = None) -> Sparse:
            return matrix(owners[text_of[wanted]], stem_of[spelled[wanted]], (graph.size, len(stems)), weights)

        counts = bag(places >= 0, np.where(is_name[text_of], 2, 1).astype(np.float32))
        rarity = _rarity(counts)
        names = scale_columns(binary(bag(is_main[text_of])), rarity)
        opens = ~is_name[text_of] & (places < _OPENING_WORDS)
        named = matrix(owners[text_of[is_name[text_of]]], spelled[is_name[text_of]], (graph.size, len(spellings)))
        grams = binary(binary(named) @ _grams(spellings, distinct(named.indices)))
        _, firsts = np.unique(owners.astype(np.int64) << 32 | values, return_index=True)
        firsts = firsts[numbers[firsts] > 0]
        return cls(
            Terms.of(stems),
            graph.nodes,
            unit_rows(scale_columns(with_values(counts, np.sqrt(counts.data)), rarity)),
            scale_rows(names, 1 / (names.sum(axis=1) + 0.3 * rarity.max(initial=1))),
            bag(opens, (1 - places[opens] / (2 * _OPENING_WORDS)).astype(np.float32)),
            unit_rows(scale_columns(grams, _rarity(grams))),
            matrix(owners[firsts], values[firsts], (graph.size, graph.size), numbers[firsts].astype(np.float32)),
        )


def _main_names(owners: Ids, numbers: Ids, literals: Sequence[str], is_name: Mask) -> Mask:
    """Each node's name under the property and in the language that name the most nodes."""
    groups = [(number, literal.rpartition('"')[2]) for number, literal in zip(numbers.tolist(), literals, strict=True)]
    coverage = Counter(group for group, _ in set(zip(groups, owners.tolist(), strict=True)))
    names = np.flatnonzero(is_name)
    names = names[np.lexsort((np.array([-coverage[groups[i]] for i in names.tolist()], int), owners[names]))]
    is_main = np.zeros(len(owners), np.bool_)
    is_main[names[run_starts(owners[names])]] = True
    return is_main


def _numbered(words: Iterable[str]) -> tuple[list[str], Ids]:
    """The distinct words in ascending order, and the position of each word among them."""
    listed = list(words)
    ascending = sorted(set(listed))
    numbers = {word: number for number, word in enumerate(ascending)}
    return ascending, np.fromiter(map(numbers.__getitem__, listed), np.int32, len(listed))


def _grams(words: Sequence[str], wanted: Ids) -> Sparse:
    """Shape (words, grams), filled in for the `wanted` words."""
    padded = [f" {words[number]} " for number in wanted.tolist()]
    found = [[word[i : i + n] for n in _GRAM_LENGTHS for i in range(len(word) - n + 1)] for word in padded]
    grams, numbers = _numbered(chain.from_iterable(found))
    return matrix(wanted.repeat([len(part) for part in found]), numbers, (len(words), len(grams)))


def _rarity(bags: Sparse) -> Floats:
    documents = np.count_nonzero(np.diff(bags.indptr))
    rarity: Floats = np.log((documents + 1) / (column_lengths(bags) + 0.5)).astype(np.float32)
    return rarity
