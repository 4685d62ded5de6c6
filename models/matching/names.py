"""What entities are called, and how two names differ. A duplicate is misspelt or abridged; a sibling has other words."""

import json
import re
import unicodedata
from enum import IntEnum
from urllib.parse import unquote

from rapidfuzz.distance import OSA

from ..data.property_paths import RDFS, steps_of
from ..data.quantities import is_date, magnitude
from ..data.syntax import lexical_form, local_name
from ..data.text import words_of

LABELS = frozenset(
    {
        f"<{RDFS}label>",
        "<http://www.w3.org/2004/02/skos/core#prefLabel>",
        "<http://xmlns.com/foaf/0.1/name>",
        "<http://schema.org/name>",
        "<https://schema.org/name>",
        "<http://purl.org/dc/terms/title>",
        "<http://purl.org/dc/elements/1.1/title>",
    }
)
_NAMING = re.compile("name|title|label", re.IGNORECASE)
_ACCENTS = re.compile("[\u0300-\u036f]")
_DECIMAL = re.compile(r"\s*-?\d{1,15}\.\d+\s*")
_NUMBERING = re.compile(r".*\d.*|x{0,3}(ix|iv|v?i{0,3})|[js]r|junior|senior")
_CAMEL = re.compile(r"(?<=[a-z])(?=[A-Z\d])")
_MOST_CHARACTERS = 500


class Likeness(IntEnum):
    """Of two names, from the least alike."""

    DIFFERENT = 0
    RENUMBERED = 1
    """As a sequel's is, or a son's."""
    REWORDED = 2
    """Most words are the same."""
    EXTENDED = 3
    VARIANT = 4
    """By initials, abbreviations or slips."""
    SAME = 5


def is_naming(property: str) -> bool:
    """Tell whether a property, or a step of a path, calls itself a name."""
    return any(_NAMING.search(local_name(step.property)) for step in steps_of(property))


def normal_form(literal: str) -> str:
    """Give a literal's words in lower case and without accents, or the one spelling of a number or date.

    >>> [normal_form(each) for each in ('"Café  au-Lait!"@fr', '"1.50"', '"1994."')]
    ['cafe au lait', '1.5', '1994']
    """
    if literal[-1] == ">" and is_date(literal):
        return " ".join(words_of(literal.replace("T00:00:00", "").replace("T", " ", 1).replace('Z"', '"')))
    text = literal[1 : literal.rfind('"')]
    if (literal[-1] == ">" and (value := magnitude(literal)) == value) or _DECIMAL.fullmatch(text):
        return text.lstrip("+") if text.isdigit() else f"{float(text):.15g}"
    if "\\" in text or not text.isascii():
        text = _ACCENTS.sub("", unicodedata.normalize("NFKD", lexical_form(literal))).replace("\\", " ")
    return " ".join(words_of(f'"{text[:_MOST_CHARACTERS]}"'))


def name_in(iri: str) -> str:
    """Give the name that an IRI spells out.

    >>> [name_in(f"<http://example.org/{each}>") for each in ("TomHanks", "Rocky_2", "Bj%C3%B6rk")]
    ['tom hanks', 'rocky 2', 'bjork']
    """
    return normal_form(json.dumps(_CAMEL.sub(" ", unquote(local_name(iri)))))


def likeness(one: str, other: str) -> Likeness:
    """Compare two names in normal form.

    >>> [likeness("john f smith", each).name for each in ("smith john f", "j smith", "john f smith jr", "jane smith")]
    ['SAME', 'VARIANT', 'RENUMBERED', 'DIFFERENT']
    """
    words, others = one.split(), other.split()
    if "".join(words) == "".join(others) or sorted(words) == sorted(others):
        return Likeness.SAME if words else Likeness.DIFFERENT
    left, right = _without(words, others), _without(others, words)
    for word in list(left):
        if twin := next((each for each in right if _is_variant(word, each, len(words) > 1)), None):
            left.remove(word)
            right.remove(twin)
    if "".join(left) == "".join(right):
        return Likeness.VARIANT
    if not (left and right):  # a middle initial may be left out
        left, right = (
            [w for w in own if len(w) > 1 or w.isdigit() or w == all[-1]]
            for own, all in ((left, words), (right, others))
        )
        if not left and not right:
            return Likeness.VARIANT
    if (
        (2 * len(left) >= len(words) and 2 * len(right) >= len(others))
        or len(left) == len(words)
        or len(right) == len(others)
    ):
        return Likeness.DIFFERENT
    if any(map(_NUMBERING.fullmatch, left + right)):
        return Likeness.RENUMBERED
    return Likeness.REWORDED if left and right else Likeness.EXTENDED


def _without(words: list[str], others: list[str]) -> list[str]:
    left = list(words)
    for word in others:
        if word in left:
            left.remove(word)
    return left


def _is_variant(one: str, other: str, may_be_abridged: bool) -> bool:
    short, long = (one, other) if len(one) <= len(other) else (other, one)
    if not ((may_be_abridged and long.startswith(short)) or OSA.distance(short, long) <= (len(long) + 1) // 6):
        return False
    return not _NUMBERING.fullmatch(long) and ((len(short) == 1 and short.isalpha()) or not _NUMBERING.fullmatch(short))
