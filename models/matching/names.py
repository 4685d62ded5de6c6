"""How two names differ. That of a duplicate is misspelt or abridged, while a sibling's has other words."""

import json
import re
import unicodedata
from enum import IntEnum
from urllib.parse import unquote

from rapidfuzz.distance import OSA

from ..data.property_paths import steps_of
from ..data.quantities import is_date, magnitude
from ..data.syntax import lexical_form, local_name
from ..data.text import words_of

_NAMING = re.compile("name|title|label", re.IGNORECASE)
_ACCENTS = re.compile("[\u0300-\u036f]")
_DECIMAL = re.compile(r"\s*-?\d{1,15}\.\d+\s*")
_NUMBERING = re.compile(r".*\d.*|x{0,3}(ix|iv|v?i{0,3})|[js]r|junior|senior")
_CAMEL = re.compile(r"(?<=[a-z])(?=[A-Z\d])")
_MOST_CHARACTERS = 500
_LETTERS_PER_SLIP = 6


class Likeness(IntEnum):
    """Of two names, from the least alike."""

    DIFFERENT = 0
    RENUMBERED = 1
    """As a sequel's is, or a son's."""
    REWORDED = 2
    """Most words are the same."""
    EXTENDED = 3
    VARIANT = 4
    """By the order of words, initials, abbreviations or slips."""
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


def name_in(path: str) -> str:
    """Give the name that the end of an IRI spells out.

    >>> [name_in(each) for each in ("TomHanks", "2008/chair", "Bj%C3%B6rk")]
    ['tom hanks', '2008 chair', 'bjork']
    """
    return normal_form(json.dumps(_CAMEL.sub(" ", unquote(path))))


def likeness(one: str, other: str) -> Likeness:
    """Compare two names in normal form.

    >>> [likeness("john f smith", each).name for each in ("johnf smith", "smith j", "john f smith jr", "jane smith")]
    ['SAME', 'VARIANT', 'RENUMBERED', 'REWORDED']
    """
    words, others = one.split(), other.split()
    if "".join(words) == "".join(others):
        return Likeness.SAME if words else Likeness.DIFFERENT
    left, right = _without(words, others), _without(others, words)
    for word in list(left):
        # Only a first name or the like is abridged, and a name is not known by slips alone.
        twins = (each for each in right if _is_variant(word, each, (word, each) != (words[-1], others[-1])))
        if (len(left) < len(words) or len(words) == 1) and (twin := next(twins, None)):
            left.remove(word)
            right.remove(twin)
    extra = left + right
    is_initial = [len(word) == 1 and word.isalpha() and word not in (words[-1], others[-1]) for word in extra]
    if "".join(left) == "".join(right) or (all(is_initial) and not (left and right)):
        return Likeness.VARIANT
    shared = len(words) - len(left)
    if not shared or shared < min(len(left), len(right)):
        return Likeness.DIFFERENT
    if any(map(_NUMBERING.fullmatch, extra)):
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
    # A slip is seldom in the first letter, while a sibling's name often differs just there.
    is_close = short[0] == long[0] and OSA.distance(short, long) <= (len(long) + 1) // _LETTERS_PER_SLIP
    return (is_close or (may_be_abridged and long.startswith(short))) and not _NUMBERING.fullmatch(long)
