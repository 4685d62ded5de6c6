"""Whole queries: the prologue, the four forms and their modifiers."""

from dataclasses import replace
from typing import Any, NoReturn

import pyparsing as pp

from .. import tree as t
from . import marks
from .context import At, context, fail, first_since, take_since
from .elements import Ahead, Choice, Many, Maybe, Start, Terminal, keyword, located, rule
from .expressions import bracketed, call, constraint, expression, marked_group, refuse_aggregates
from .patterns import group_body, sub_select, values
from .projection import check_projection
from .terminals import full_iri, iri, variable, variable_or_iri
from .tokens import END
from .triples import template_triples

_UPDATES = ("INSERT", "DELETE", "WITH", "LOAD", "CLEAR", "DROP", "CREATE", "ADD", "MOVE", "COPY")
_LARGEST_COUNT = 2**63 - 1

# A clause's result is a dictionary of the fields that it gives to its query.
Fields = dict[str, Any]


def _label(written: str, position: int) -> str:
    label, _, local = written.partition(":")
    if local:
        fail(f"A prefix ends at its colon: write {label}: here.", position)
    return label


def _prefix(_: int, parts: list[Any]) -> list[Any]:
    context().prefixes[parts[0]] = parts[1][1:-1]
    return []


def _base(_: int, parts: list[Any]) -> list[Any]:
    context().base = parts[0][1:-1]
    return []


def _count(written: str, position: int) -> int:
    if not written.isdigit():
        fail(f"Expected a whole number, found {written[:40]!r}.", position)
    return min(int(written.lstrip("0")[:20] or "0"), _LARGEST_COUNT)


def _dataset(_: int, parts: list[Any]) -> Fields:
    return {
        "default_graphs": tuple(graph for graph in parts if isinstance(graph, str)),
        "named_graphs": tuple(graph[0] for graph in parts if isinstance(graph, tuple)),
    }


def _group_by(position: int, keys: list[Any]) -> Fields:
    refuse_aggregates(position, "GROUP BY", "Compute it in a sub-select.")
    return {"group_by": tuple(keys)}


def _query(position: int, form: t.Select | t.Ask | t.Construct | t.Describe, clauses: list[Fields]) -> t.Query:
    """Also takes the query's aggregates off the list, so that an enclosing query does not count them as its own."""
    aggregates = context().aggregates
    while aggregates and aggregates[-1] >= position:
        aggregates.pop()
    return t.Query(form, **{name: value for clause in clauses for name, value in clause.items()})


def _select(position: int, parts: list[Any]) -> t.Query:
    modifier = parts[0] if isinstance(parts[0], str) else None
    items = [part for part in parts if isinstance(part, At)]
    has_aggregates = first_since(position, context().aggregates) is not None
    is_star = items[0].node == "*"
    # SELECT ?a ?a is SELECT ?a, and not every store takes the first.
    distinct_items = {item.node if isinstance(item.node, t.Var) else item.position: item.node for item in items}
    form = t.Select(None if is_star else tuple(distinct_items.values()), modifier)  # type: ignore[arg-type]
    query = _query(position, form, [part for part in parts if isinstance(part, dict)])
    grouped = has_aggregates or bool(query.group_by)
    if not is_star:
        check_projection(query, items, grouped)
    elif grouped:
        fail("SELECT * cannot be grouped. List the grouped variables and the aggregates.", items[0].position)
    return query


def _template(position: int, triples: list[Any]) -> t.Construct:
    marks.refuse_marks(position, "A CONSTRUCT template cannot be marked. Mark the pattern in WHERE.")
    take_since(position, context().labels)  # its blank nodes are its own
    return t.Construct(tuple(triples))


def _construct_where(position: int, parts: list[Any]) -> t.Query:
    dataset, where, *clauses = parts
    for element in where.node.elements:
        if not isinstance(element, t.Triple) or not isinstance(element.predicate, str | t.Var):
            message = "CONSTRUCT WHERE takes only triples, without paths. Write CONSTRUCT { … } WHERE { … }."
            fail(message, where.position)
    template = tuple(replace(triple, mark=None) for triple in where.node.elements)
    return _query(position, t.Construct(template), [dataset, {"where": where.node}, *clauses])


def _describe(position: int, parts: list[Any]) -> t.Query:
    marks.refuse_marks(position, "DESCRIBE cannot have a mark. Use SELECT or CONSTRUCT.")
    resources = tuple(part for part in parts if not isinstance(part, dict))
    clauses = [{"where": t.Group(())}, *parts[len(resources) :]]
    return _query(position, t.Describe(None if resources == ("*",) else resources), clauses)


def _refuse_update(_: str, position: int) -> NoReturn:
    fail(
        "This is an update, not a query. An update cannot have a mark: use CONSTRUCT, and insert its answer.", position
    )


def _unit(_: int, parts: list[Any]) -> t.Query:
    state = context()
    query: t.Query = parts[0]
    return replace(query, base=state.base, prefixes=tuple(state.prefixes.items()))


def _clause(field: str, *parts: pp.ParserElement) -> pp.ParserElement:
    return rule(parts, lambda _, results: {field: results[0]})


def _list_clause(field: str, head: pp.ParserElement, item: pp.ParserElement) -> pp.ParserElement:
    return rule([head, item, Many(item)], lambda _, results: {field: tuple(results)})


_open, _close, _as, _by = Terminal("("), Terminal(")"), Terminal("AS"), Terminal("BY")

_declaration = Choice(
    "PREFIX or BASE",
    rule([Terminal("PREFIX"), Terminal("name", convert=_label, name="a prefix and its colon"), full_iri], _prefix),
    rule([Terminal("BASE"), full_iri], _base),
)
_named = rule([Terminal("NAMED"), iri], lambda _, parts: (parts[0],))
_from = rule([Many(Terminal("FROM") + Choice("an IRI or NAMED", iri, _named))], _dataset)
_where = _clause("where", Choice("WHERE or '{'", Terminal("WHERE") + marked_group, marked_group))

_named_key = rule(
    [_open, expression, Maybe(_as + variable), _close], lambda _, parts: t.Bind(*parts) if parts[1:] else parts[0]
)
_group_key = Choice("a variable, '(' or a function call", variable, _named_key, call)
_order_key = Choice(
    "a variable, ASC, DESC, '(' or a function call",
    rule([keyword("ASC", "DESC"), bracketed], lambda _, parts: t.OrderKey(parts[1], parts[0] == "DESC")),
    rule([Choice("an order", variable, constraint)], lambda _, parts: t.OrderKey(parts[0])),
)
_whole_number = Terminal("number", convert=_count, name="a whole number")
_limit = _clause("limit", Terminal("LIMIT"), _whole_number)
_offset = _clause("offset", Terminal("OFFSET"), _whole_number)
_modifiers = (
    Maybe(rule([Terminal("GROUP"), _by, _group_key, Many(_group_key)], _group_by))
    + Maybe(_list_clause("having", Terminal("HAVING"), constraint))
    + Maybe(_list_clause("order_by", Terminal("ORDER") + _by, _order_key))
    + Maybe(Choice("LIMIT or OFFSET", _limit + Maybe(_offset), _offset + Maybe(_limit)))
    + Maybe(_clause("values", values))
)

_item = Choice(
    "a variable or '('",
    Terminal("variable", convert=lambda written, position: At(position, t.Var(written[1:]))),
    rule([_open, expression, _as, variable, _close], lambda position, parts: At(position, t.Bind(*parts))),
)
_select_clause = (
    Terminal("SELECT")
    + Maybe(keyword("DISTINCT", "REDUCED"))
    + Choice("a variable, (… AS ?name) or '*'", located(keyword("*")), Many(_item))
)
sub_select <<= rule([_select_clause, _where, _modifiers, Ahead("}", END, name="'}'")], _select)

_template_end = Choice("'.', ';', ',' or '}'", Terminal(".") + Maybe(marks.mark + Maybe(Terminal("."))), Ahead("}"))
_template_triples = Terminal("{") + Many(template_triples + _template_end) + Terminal("}", name="a triple or '}'")
_construct = Terminal("CONSTRUCT") + Choice(
    "'{' or WHERE",
    rule(
        [rule([_template_triples, Maybe(marks.mark)], _template), _from, _where, _modifiers],
        lambda position, parts: _query(position, parts[0], parts[1:]),
    ),
    rule([Ahead("FROM", "WHERE"), _from, Terminal("WHERE"), located(marked_group), _modifiers], _construct_where),
)
_resources = Choice("a variable, an IRI or '*'", keyword("*"), Many(variable_or_iri))
_form = Choice(
    "SELECT, ASK, CONSTRUCT or DESCRIBE",
    rule([_select_clause, _from, _where, _modifiers], _select),
    rule([Terminal("ASK"), _from, _where, _modifiers], lambda position, parts: _query(position, t.Ask(), parts)),
    _construct,
    rule([Terminal("DESCRIBE"), _resources, _from, Maybe(_where), _modifiers], _describe),
    Terminal(*_UPDATES, convert=_refuse_update),
)

query_unit = rule([Start(), Many(_declaration), _form, Terminal(END, name="the end of the query")], _unit)
group_unit = Start() + group_body + Terminal(END, name="a triple or a pattern")
for _entry in (query_unit, group_unit):
    _entry.parse_with_tabs().streamline()
