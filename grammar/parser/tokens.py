"""The next token of a text, by the standard's rule that the longest match wins."""

import re

from ..lexical import GAP, IRI, STRING

# Written as what they leave out, which compiles far more quickly than the standard's wide ranges.
_NEVER = (
    r"\x00-,./:-@\[-^`{-\xb6\xb8-\xbf\xd7\xf7\u037e\u2000-\u200b\u200e-\u203e\u2041-\u206f\u2190-\u2bff"
    r"\u2ff0-\u3000\ud800-\uf8ff\ufdd0-\ufdef\ufffe\uffff\U000f0000-\U0010ffff"
)
_CHARACTER = f"[^{_NEVER}]"
_START = r"(?![-\xb7\u0300-\u036f\u203f\u2040])"
_LOCAL = rf"(?:{_CHARACTER}++|:|%[0-9A-Fa-f]{{2}}|\\[-_~.!$&'()*+,;=/?\#@%])"
_EXPONENT = "[eE][+-]?[0-9]++"
VARIABLE_NAME = rf"{_START}(?:(?!-){_CHARACTER})++"

# A prefix's length is bounded so that true-true-true-… is not searched for a colon once per word.
_PREFIX = rf"{_START}(?![0-9_.])(?:{_CHARACTER}|\.){{1,255}}+(?<!\.)"
_TOKEN = re.compile(
    rf"""(?: (?P<variable>[?$]{VARIABLE_NAME})
           | (?P<iri>{IRI})
           | (?P<name>(?:{_PREFIX})?:(?:{_START}{_LOCAL}(?:\.*+{_LOCAL})*+)?)
           | (?P<word>(?i:MD5|SHA[0-9]++)|[A-Za-z][A-Za-z_]*+)
           | (?P<number>[+-]?(?:[0-9]++\.[0-9]*+{_EXPONENT}|[0-9]*+\.[0-9]++(?:{_EXPONENT})?|[0-9]++(?:{_EXPONENT})?))
           | (?P<string>{STRING})
           | (?P<blank>_:{_START}{_CHARACTER}++(?:\.++{_CHARACTER}++)*+)
           | (?P<language>@[A-Za-z]++(?:-[A-Za-z0-9]++)*+)
           | (?P<symbol>\|\||&&|[!<>]=|\^\^|.|\Z)
         ){GAP}""",
    re.VERBOSE | re.DOTALL,
)
_LEADING_GAP = re.compile(rf"\ufeff?{GAP}")

END = ""


def token_at(text: str, position: int) -> tuple[str, str, int]:
    """The token's kind, its text, and where the next one starts.

    A keyword's kind is the keyword in upper case, and a symbol's is the symbol. The other kinds are in lower case.
    """
    match = _TOKEN.match(text, position)
    assert match is not None  # any character is a symbol
    assert match.lastgroup is not None
    kind = match.lastgroup
    written = match[kind]
    if kind == "symbol":
        kind = written
    elif kind == "word":
        kind = "a" if written == "a" else written.upper()
    elif kind == "number" and written[0] in "+-":
        kind = "signed"
    return kind, written, match.end()


def first_position(text: str) -> int:
    """Where the first token starts, after any byte order mark, space and comments."""
    gap = _LEADING_GAP.match(text)
    return gap.end() if gap else 0
