"""The pyparsing grammar. It follows https://www.w3.org/TR/sparql11-query/#sparqlGrammar, and never backtracks."""

import re
import sys
from collections.abc import Mapping
from typing import Any, cast

import pyparsing as pp

from ..errors import ParseError
from ..scanner import check_brackets
from ..tree import Group, Query
from .context import CURRENT, Context
from .queries import group_unit, query_unit

_USUAL_RECURSION_LIMIT = 1000
_FRAMES_PER_BRACKET = 50
_SURROGATE = re.compile(r"[\ud800-\udfff]")


def parse_query(text: str, base: str | None, prefixes: Mapping[str, str], max_nesting: int) -> Query:
    return cast(Query, _parse(query_unit, Context(text, base, prefixes, max_nesting)))


def parse_group(text: str, prefixes: Mapping[str, str], max_nesting: int) -> Group:
    return cast(Group, _parse(group_unit, Context(text, None, prefixes, max_nesting)))


def _parse(rule: pp.ParserElement, context: Context) -> Any:
    if surrogate := _SURROGATE.search(context.text):
        raise ParseError("This is not a Unicode character. Save the query as UTF-8.", context.text, surrogate.start())
    check_brackets(context.text, context.max_nesting)  # refuses what is too deep to recurse into
    # The limit is left raised, since comparing and rewriting the tree recurse as deeply as parsing does.
    needed = _USUAL_RECURSION_LIMIT + _FRAMES_PER_BRACKET * context.max_nesting
    if sys.getrecursionlimit() < needed:
        sys.setrecursionlimit(needed)
    token = CURRENT.set(context)
    try:
        return rule.parse_string(context.text)[0]
    finally:
        CURRENT.reset(token)
