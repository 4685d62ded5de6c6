"""Expressions. The grammar reads operands and operators in a row, and a fold applies their precedence."""

from dataclasses import dataclass
from itertools import pairwise
from typing import Any

import pyparsing as pp

from ..errors import NestingError
from ..tree import Aggregate, Call, Exists, Expression, Operation
from .context import At, context, fail, first_since, take_since
from .elements import Choice, Many, Maybe, Parsed, Terminal, keyword, rule, separated
from .terminals import iri, literal, string, variable
from .tokens import token_at

_ANY = 1 << 30
# The least and the most arguments of each built-in function.
_ARITY = {
    name: arity
    for arity, names in {
        (0, 0): "NOW RAND STRUUID UUID",
        (0, 1): "BNODE",
        (0, _ANY): "COALESCE CONCAT",
        (1, 1): "ABS CEIL DATATYPE DAY ENCODE_FOR_URI FLOOR HOURS IRI ISBLANK ISIRI ISLITERAL ISNUMERIC ISURI LANG "
        "LCASE MD5 MINUTES MONTH ROUND SECONDS SHA1 SHA256 SHA384 SHA512 STR STRLEN TIMEZONE TZ UCASE URI YEAR",
        (2, 2): "CONTAINS LANGMATCHES SAMETERM STRAFTER STRBEFORE STRDT STRENDS STRLANG STRSTARTS",
        (2, 3): "REGEX SUBSTR",
        (3, 3): "IF",
        (3, 4): "REPLACE",
    }.items()
    for name in names.split()
}
_RELATIONS = ("=", "!=", "<", ">", "<=", ">=", "IN", "NOT IN")
_ARITHMETIC = ("+", "-", "*", "/")
_OPERATIONS_PER_BRACKET = 4


@dataclass(frozen=True, slots=True)
class _Members:
    """The list after `IN`."""

    expressions: tuple[Expression, ...]


class _Operator(Terminal):
    """A binary operator. In `?a -1` the sign of the number is one."""

    def parseImpl(self, instring: str, loc: int, do_actions: bool = True) -> Parsed:
        kind, written, end = token_at(instring, loc)
        return (loc + 1, At(loc, written[0])) if kind == "signed" else (end, At(loc, written))


def _fold(position: int, parts: list[Any]) -> Expression:
    """`parts` has operands at its even places and operators at its odd ones."""
    if len(parts) == 1:
        only: Expression = parts[0]
        return only
    _limit_chains(position, parts[1::2])
    return _connect(
        "||", [_connect("&&", [_relation(each) for each in _split(part, "&&")]) for part in _split(parts, "||")]
    )


def _split(parts: list[Any], *operators: str) -> list[list[Any]]:
    cuts = [-1, *(index for index in range(1, len(parts), 2) if parts[index].node in operators), len(parts)]
    return [parts[start + 1 : end] for start, end in pairwise(cuts)]


def _connect(operator: str, operands: list[Expression]) -> Expression:
    return operands[0] if len(operands) == 1 else Operation(operator, tuple(operands))


def _relation(parts: list[Any]) -> Expression:
    left, *others = _split(parts, *_RELATIONS)
    if not others:
        return _sum(left)
    operator, right = parts[len(left)], others[0]
    if len(others) > 1 or (isinstance(right[0], _Members) and len(right) > 1):
        extra = parts[len(left) + 1 + (1 if isinstance(right[0], _Members) else len(right))]
        fail(
            f"'{extra.node}' cannot follow a comparison. Use parentheses, or join comparisons with &&.", extra.position
        )
    operands = right[0].expressions if isinstance(right[0], _Members) else (_sum(right),)
    return Operation(operator.node, (_sum(left), *operands))


def _sum(parts: list[Any]) -> Expression:
    first, *others = _split(parts, "+", "-")
    signs = [operator.node for operator in parts[1::2] if operator.node in ("+", "-")]
    total = _product(first)
    for sign, term in zip(signs, others, strict=True):
        total = Operation(sign, (total, _product(term)))
    return total


def _product(parts: list[Any]) -> Expression:
    product: Expression = parts[0]
    for operator, factor in zip(parts[1::2], parts[2::2], strict=True):
        product = Operation(operator.node, (product, factor))
    return product


def _limit_chains(position: int, operators: list[At[str]]) -> None:
    """`1+1+1+…` has no brackets, but its tree is as deep as it is long."""
    state = context()
    limit = _OPERATIONS_PER_BRACKET * state.max_nesting
    inner = max((chain.node for chain in take_since(position, state.chains)), default=0)
    deepest = depth = inner
    for operator in operators:
        depth = depth + 1 if operator.node in _ARITHMETIC else inner
        deepest = max(deepest, depth)
        if depth > limit:
            message = f"This calculation chains more than {limit} operations. Split it with BIND, or raise max_nesting."
            raise NestingError(message, state.text, operator.position)
    state.chains.append(At(position, deepest))


def _built_in(position: int, parts: list[Any]) -> Call:
    name, *arguments = parts
    least, most = _ARITY[name]
    if not least <= len(arguments) <= most:
        count = f"{least} or {most} arguments" if most > least else f"{least} argument{'s' * (least != 1)}"
        fail(f"{name} takes {count}, not {len(arguments)}.", position)
    return Call(name, tuple(arguments))


def _iri_or_call(position: int, parts: list[Any]) -> Any:
    function, *arguments = parts
    if not arguments:
        return function
    if arguments[1:2] != ["DISTINCT"]:
        return Call(function, tuple(arguments[1:]))
    _note_aggregate(position)
    return Call(function, tuple(arguments[2:]), distinct=True)


def _aggregate(position: int, parts: list[Any]) -> Aggregate:
    _note_aggregate(position)
    distinct = parts[1] == "DISTINCT"
    argument, *separator = parts[1 + distinct :]
    return Aggregate(parts[0], None if argument == "*" else argument, distinct, *separator)


def _note_aggregate(position: int) -> None:
    refuse_aggregates(position, "another aggregate", "Compute the inner one in a sub-select.")
    context().aggregates.append(position)


def refuse_aggregates(position: int, place: str, way_out: str) -> None:
    """Fail at the first aggregate in the rule that started at `position` and has just ended."""
    if (found := first_since(position, context().aggregates)) is not None:
        fail(f"An aggregate cannot stand in {place}. {way_out}", found)


expression = pp.Forward()
marked_group = pp.Forward()
"""`{ … }` and its mark, if it has one. Defined with the graph patterns."""

_open, _close = Terminal("("), Terminal(")")
_distinct = Maybe(keyword("DISTINCT"))
_list = Maybe(separated(expression, ",")) + Terminal(")", name="',' or ')'")
_arguments = keyword("(") + Choice(
    "an expression or ')'",
    _close,
    Maybe(keyword("DISTINCT")) + separated(expression, ",") + Terminal(")", name="',' or ')'"),
)
_separator = Terminal(";") + Terminal("SEPARATOR") + Terminal("=") + string

bracketed = _open + expression + _close
_built_in_call = Choice(
    "a function call",
    rule([keyword(*_ARITY), _open, _list], _built_in),
    rule([keyword("BOUND"), _open, variable, _close], lambda _, parts: Call("BOUND", (parts[1],))),
    rule([Terminal("EXISTS"), marked_group], lambda _, parts: Exists(parts[0])),
    rule([Terminal("NOT"), Terminal("EXISTS"), marked_group], lambda _, parts: Exists(parts[0], negated=True)),
    rule(
        [keyword("COUNT"), _open, _distinct, Choice("an expression or '*'", keyword("*"), expression), _close],
        _aggregate,
    ),
    rule([keyword("SUM", "MIN", "MAX", "AVG", "SAMPLE"), _open, _distinct, expression, _close], _aggregate),
    rule([keyword("GROUP_CONCAT"), _open, _distinct, expression, Maybe(_separator), _close], _aggregate),
)
call = Choice("a function call", _built_in_call, rule([iri, _arguments], _iri_or_call))
constraint = Choice("'(' or a function call", bracketed, call)

_primary = Choice(
    "an expression", variable, literal, bracketed, _built_in_call, rule([iri, Maybe(_arguments)], _iri_or_call)
)
_operand = Choice(
    "an expression",
    _primary,
    rule([keyword("!", "+", "-"), _primary], lambda _, parts: Operation(parts[0], (parts[1],))),
)
_in = Choice(
    "IN",
    rule([Terminal("IN")], lambda position, _: At(position, "IN")),
    rule([Terminal("NOT"), Terminal("IN")], lambda position, _: At(position, "NOT IN")),
)
_continuation = Choice(
    "an operator",
    _Operator("||", "&&", *_RELATIONS[:6], *_ARITHMETIC, "signed") + _operand,
    _in + rule([_open, _list], lambda _, members: _Members(tuple(members))),
)
expression <<= rule([_operand, Many(_continuation)], _fold)
