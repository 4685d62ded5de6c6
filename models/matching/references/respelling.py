"""One source's literals as another would write them, and whether two differ only in spelling, precision or format."""

import html
import re
import unicodedata
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from decimal import Decimal
from difflib import SequenceMatcher

from ...data.datatypes import CHECKED, DATES, retyped
from ...data.notations import date_notation, number_notation, typed
from ...data.quantities import is_date
from ...data.syntax import language, lexical_form
from ...data.text import words_of
from ...options import Notation

_RARE = 0.05
"""A datatype or language that a smaller share of a property's values has is not how they are written."""
_LEAST_LIKENESS = 0.8
_MOST_WORDS = 0.7
_COMPARED = 200
"""Characters, at the start of a text."""
_DATE = re.compile(r"((-?\d{4,})(?:-\d\d)?)(?:-\d\d)?")
_NUMBER = re.compile(r"[+-]?\d{1,30}(\.\d{1,30})?([eE][+-]?\d\d?)?", re.ASCII)


@dataclass(frozen=True)
class Style:
    """How the literals of one property are written in one source."""

    suffixes: tuple[str, ...]
    """The usual ones first: `@en`, `^^<…>`, or nothing for a plain string."""
    notation: Notation | None
    """In which its strings are numbers or dates."""
    are_years: bool

    @classmethod
    def of(cls, values: Sequence[str]) -> "Style":
        """Read it off a sample of the values, which may have IRIs among them."""
        literals = [value for value in values if value[0] == '"']
        counts = Counter(map(_suffix, literals)).most_common()
        strings = sorted({value for value in literals if not _suffix(value).startswith("^^")})
        return cls(
            tuple(suffix for suffix, count in counts if count >= _RARE * len(values)),
            (date_notation(strings) or number_notation(strings)) if strings else None,
            all(re.match(r'"\d{4}"', value) for value in values),
        )

    def written(self, literal: str, origin: "Style") -> str | None:
        """Give a literal of another source in this style, unless that would take more than it says.

        >>> years, days = Style.of(['"1994"']), Style.of(['"2001-02-03"^^<http://www.w3.org/2001/XMLSchema#date>'])
        >>> years.written('"1998-05-12"^^<http://www.w3.org/2001/XMLSchema#date>', days), days.written('"1998"', years)
        ('"1998"', None)
        """
        value = typed(literal, origin.notation)
        date = _DATE.match(lexical_form(value)) if is_date(value) else None
        if date and self.are_years:
            literal = value = f'"{date[2]}"'
        elif _suffix(literal) in self.suffixes:
            return literal
        if language(literal) and not set(self.suffixes).isdisjoint(origin.suffixes):
            return None  # the other source has these values in a language that is used here, too
        cuts = [f'"{cut}"' for cut in date.group(0, 1, 2)] if date else [re.sub(r'\.0*"', '"', value)]
        for suffix in self.suffixes:
            if (kind := suffix.removeprefix("^^")) not in CHECKED:
                return literal.removesuffix(_suffix(literal)) + suffix
            texts = [value, *cuts] if kind in DATES or not date else [value]
            if found := next(filter(None, (retyped(text, [kind]) for text in texts)), None):
                return found
        return None


def are_alike(one: str, other: str, *, exactly: bool = False) -> bool:
    """Tell whether two literals may stand for one value. With `exactly`, texts must have the same words.

    >>> are_alike('"1.83"', '"1.8"'), are_alike('"1998"', '"1999"'), are_alike('"Núñez, José"', '"J. Nunez"')
    (True, False, True)
    """
    short, long = sorted((lexical_form(one).strip(), lexical_form(other).strip()), key=len)
    if _NUMBER.fullmatch(short) and _NUMBER.fullmatch(long):
        return _are_close(Decimal(short), Decimal(long))
    if is_date(one) or is_date(other):
        return long.startswith(short.removesuffix("Z").removesuffix("T00:00:00"))
    fewer, more = sorted((_words(one), _words(other)), key=len)
    if exactly or not fewer:
        return short == long or (bool(fewer) and sorted(fewer) == sorted(more))
    # A changed digit is another value, however long the text around it.
    digits = sorted((re.sub(r"\D", "", "".join(words)) for words in (fewer, more)), key=len)
    if digits[0] not in digits[1]:
        return sorted(fewer) == sorted(more)
    shared = sum(any(word.startswith(each) or each.startswith(word) for each in more) for word in fewer)
    if shared >= _MOST_WORDS * len(fewer):
        return True
    matcher = SequenceMatcher(None, " ".join(fewer)[:_COMPARED], " ".join(more)[:_COMPARED], autojunk=False)
    return matcher.quick_ratio() >= _LEAST_LIKENESS and matcher.ratio() >= _LEAST_LIKENESS


def _are_close(one: Decimal, other: Decimal) -> bool:
    """Whether one is the other rounded. Zeros show rounding only from ten thousand on: 2000 may be a year."""
    steps = [Decimal(10) ** int(each.normalize().as_tuple().exponent) for each in (one, other)]
    steps = [step if step < 1 or (step >= 1000 and abs(one) >= 10_000) else Decimal(1) for step in steps]
    return one == other or (steps[0] != steps[1] and 2 * abs(one - other) <= max(steps))


def _words(literal: str) -> list[str]:
    return words_of(re.sub("[\u0300-\u036f]", "", unicodedata.normalize("NFKD", html.unescape(literal))))


def _suffix(literal: str) -> str:
    return literal.rpartition('"')[2]
