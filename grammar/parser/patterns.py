"""Graph patterns: what stands between braces."""

from typing import Any

import pyparsing as pp

from .. import tree as t
from ..traversal import in_scope
from . import marks
from .context import At, context, fail, take_since
from .elements import Ahead, Choice, Many, Maybe, Terminal, keyword, located, rule
from .expressions import constraint, expression, marked_group, refuse_aggregates
from .terminals import iri, literal, variable, variable_or_iri
from .tokens import END
from .triples import pattern_triples


def _statement(_: int, parts: list[Any]) -> list[Any]:
    """The triples of one subject, and perhaps a mark after their dot."""
    if not isinstance(parts[-1], t.Mark):
        return parts
    *triples, mark = parts
    if len(triples) > 1:
        marks.refuse_ambiguous(mark, marks.LIST)
    return [marks.marked_triple(triples[0], mark)]


def _union(_: int, branches: list[Any]) -> Any:
    if len(branches) == 1:
        return branches[0]
    if branches[-1].mark:
        marks.refuse_ambiguous(branches[-1].mark, marks.UNION)
    return t.Union(tuple(branches))


def _graph(position: int, parts: list[Any]) -> t.Graph:
    marks.refuse_marks(
        position, "A GRAPH pattern cannot be marked, as estimates are in no graph. Mark the triple outside it."
    )
    return t.Graph(*parts)


def _service(position: int, parts: list[Any]) -> t.Service | t.Group:
    *silent, endpoint, pattern = parts
    if isinstance(endpoint, t.Mark):
        return marks.marked_group(pattern, endpoint)
    marks.refuse_marks(position, "Another endpoint's patterns cannot be marked. Mark a triple outside the SERVICE.")
    return t.Service(endpoint, pattern, bool(silent))


def _filter(position: int, parts: list[Any]) -> t.Filter:
    refuse_aggregates(position, "a FILTER", "Use HAVING.")
    return t.Filter(parts[0])


def _bind(position: int, parts: list[Any]) -> At[t.Bind]:
    refuse_aggregates(position, "a BIND", "Write it in SELECT, as (… AS ?name).")
    value, target = parts
    return At(target.position, t.Bind(value, target.node))


def _values(_: int, parts: list[Any]) -> t.Values:
    variables: dict[t.Var, None] = {}
    rows = []
    for part in parts:
        if isinstance(part.node, t.Var):
            if part.node in variables:
                fail(f"?{part.node.name} is listed twice.", part.position)
            variables[part.node] = None
        elif len(part.node) == len(variables):
            rows.append(part.node)
        else:
            fail(f"A row needs one value or UNDEF per variable: {len(variables)}, not {len(part.node)}.", part.position)
    return t.Values(tuple(variables), tuple(rows))


def _row(cells: list[Any]) -> tuple[t.Term | None, ...]:
    return tuple([None if cell == "UNDEF" else cell for cell in cells])


def _basic_pattern(position: int, elements: list[Any]) -> list[Any]:
    """A blank node's label holds for one run of triples and filters, and may not be used in another."""
    state = context()
    labels = take_since(position, state.labels)
    for label in labels:
        if label.node in state.claimed_labels:
            fail(f"{label.node} is used in another basic graph pattern too. Use a variable.", label.position)
    state.claimed_labels.update(label.node for label in labels)
    return elements


def _group(_: int, parts: list[Any]) -> t.Group:
    elements: list[t.Element] = []
    bound: set[t.Var] = set()
    counted = 0
    for part in parts:
        if isinstance(part, At):
            bound.update(in_scope(t.Group(tuple(elements[counted:]))))
            counted = len(elements)
            if part.node.variable in bound:
                fail(f"?{part.node.variable.name} is bound already. BIND needs a new variable.", part.position)
        elements.append(part.node if isinstance(part, At) else part)
    return t.Group(tuple(elements))


def _maybe_marked(_: int, parts: list[Any]) -> Any:
    return marks.marked_group(*parts) if len(parts) > 1 else parts[0]


sub_select = pp.Forward()
"""Defined with the queries."""

_open, _close, _dot = Terminal("("), Terminal(")"), Terminal(".")
_cell = Choice("a value", iri, literal, keyword("UNDEF"))
_one_column = (
    located(variable)
    + Terminal("{")
    + Many(rule([_cell], lambda position, cells: At(position, _row(cells))))
    + Terminal("}", name="an IRI, a literal, UNDEF or '}'")
)
_cells = [_open, Many(_cell), Terminal(")", name="an IRI, a literal, UNDEF or ')'")]
_columns = (
    (_open + Many(located(variable)) + Terminal(")", name="a variable or ')'"))
    + Terminal("{")
    + Many(rule(_cells, lambda position, cells: At(position, _row(cells))))
    + Terminal("}", name="'(' or '}'")
)
values = rule([Terminal("VALUES"), Choice("a variable or '('", _one_column, _columns)], _values)

_endpoint = rule([variable_or_iri], lambda position, parts: marks.service_mark(parts[0], position) or parts[0])
_other_pattern = Choice(
    "a pattern",
    rule([marked_group, Many(Terminal("UNION") + marked_group)], _union),
    rule([Terminal("OPTIONAL"), marked_group], lambda _, parts: t.Optional(parts[0])),
    rule([Terminal("MINUS"), marked_group], lambda _, parts: t.Minus(parts[0])),
    rule([Terminal("GRAPH"), variable_or_iri, marked_group], _graph),
    rule([Terminal("SERVICE"), Maybe(keyword("SILENT")), _endpoint, marked_group], _service),
    rule([Terminal("BIND"), _open, expression, Terminal("AS"), located(variable), _close], _bind),
    values,
)
_statement_end = Choice(
    "'.', ';', ',' or '}'",
    _dot + Maybe(marks.mark + Maybe(_dot)),
    Ahead("}", "{", "OPTIONAL", "MINUS", "GRAPH", "SERVICE", "BIND", "VALUES", "FILTER", END),
)
_triples_or_filter = Choice(
    "a triple or FILTER",
    rule([pattern_triples, _statement_end], _statement),
    rule([Terminal("FILTER"), constraint, Maybe(_dot)], _filter),
)
_elements = Many(
    Choice(
        "a pattern",
        rule([Many(_triples_or_filter)], _basic_pattern),
        _other_pattern + Maybe(_dot),
    )
)
group_body = rule([Maybe(Choice("a pattern", sub_select, _elements))], _group)
marked_group <<= rule(
    [Terminal("{"), group_body, Terminal("}", name="a triple, a pattern or '}'"), Maybe(marks.mark)], _maybe_marked
)
