"""Nesting that has no brackets. Stores read `a || b || c …` into a deep tree, and a long one overflows their stack."""

import re

from .errors import NestingError
from .lexical import COMMENT, IRI, NAME_PART, STRING

LINKS_PER_LEVEL = 64

_TOKEN = re.compile(
    rf"""{COMMENT} | {STRING} | {IRI} | \^\^
       | (?P<link> \|\| | && | [{{!|*/+^;.-] | (?i:filter|bind)(?!{NAME_PART}) ) | (?P<comma>,)
       | (?P<list>(?i:values|in))(?!{NAME_PART}) | (?P<closing>[)}}]) | (?P<quote>["'])
       | [?$]\w++ | [0-9]++(?:\.[0-9]++)? | (?:(?!\.(?!{NAME_PART})){NAME_PART})++""",
    re.VERBOSE,
)


def check_chains(text: str, max_nesting: int) -> None:
    """Raises NestingError if a query has too many patterns and operators. Lists in `VALUES` and `IN` are flat."""
    most = LINKS_PER_LEVEL * max_nesting
    if len(text) <= most:
        return
    links, inside = 0, ""
    for token in _TOKEN.finditer(text):
        kind = token.lastgroup
        if kind == "quote":  # of a malformed string, where the store stops reading
            return
        if kind == "list":
            inside = token[0].lower()
        elif kind == "closing" and (inside == "in" or token[0] == "}"):
            inside = ""
        elif (kind == "link" and inside != "values") or (kind == "comma" and not inside):
            links += 1
            if links > most:
                message = (
                    f"The query has more than {most:,} patterns and operators, which can crash a store. "
                    f"Put lists in VALUES, or raise max_nesting: each level allows {LINKS_PER_LEVEL} more."
                )
                raise NestingError(message, text, token.start())
