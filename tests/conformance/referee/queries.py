"""A query's tree, and its text. Terms, variables and expressions are strings as they stand in the query.

A path is a predicate, or a tuple of an operator and its operands: `("/", ":p", ("^", ":q"))`.
"""

import re
from dataclasses import dataclass


@dataclass(frozen=True)
class Pattern:
    subject: str
    path: str | tuple
    object: str
    mark: str | None = None
    spelling: str = "before the dot"
    """Or "after the dot", or "in a list", which carries on from the pattern before it where it can."""


@dataclass(frozen=True)
class Group:
    elements: tuple
    mark: str | None = None
    as_service: bool = False


@dataclass(frozen=True)
class Union:
    branches: tuple


@dataclass(frozen=True)
class Scope:
    """A group after `OPTIONAL`, `MINUS` or some use of `EXISTS`, with the text before and after it."""

    opening: str
    group: Group
    closing: str = ""


@dataclass(frozen=True)
class InGraph:
    name: str
    group: Group


@dataclass(frozen=True)
class Filter:
    parts: tuple


@dataclass(frozen=True)
class Bind:
    """Also an item of `SELECT`, where a plain variable is bound to itself."""

    expression: str
    variable: str


@dataclass(frozen=True)
class Values:
    variables: tuple
    rows: tuple


@dataclass(frozen=True)
class Select:
    where: Group
    items: tuple | None = None
    distinct: bool = False
    group_by: tuple | None = None
    """Empty for aggregates over all rows."""
    having: tuple = ()
    order_by: tuple = ()
    """Pairs of `ASC` or `DESC` and an expression."""
    offset: int = 0
    limit: int | None = None
    values: Values | None = None


@dataclass(frozen=True)
class Ask:
    where: Group


@dataclass(frozen=True)
class Construct:
    template: tuple
    where: Group


def variables_in(text):
    return re.findall(r"\?[a-z]\w*", text)


def children(node):
    """The elements whose variables are in scope around this one."""
    match node:
        case Group(elements) | Union(elements):
            return elements
        case Scope("OPTIONAL", inner) | InGraph(_, inner):
            return [inner]
    return []


def marks(node, *, optional):
    """The probability variables of a scope, with those of its `OPTIONAL`s if asked for."""
    if isinstance(node, Scope) and not optional:
        return []
    own = [node.mark] if getattr(node, "mark", None) else []
    return list(dict.fromkeys(own + [mark for child in children(node) for mark in marks(child, optional=optional)]))


def in_scope(node):
    match node:
        case Pattern(subject, path, object):
            own = variables_in(f"{subject} {path_text(path)} {object}")
        case Bind(_, name) | InGraph(name) | Scope(_, _, name):
            own = variables_in(name)
        case Values(names):
            own = list(names)
        case Select(where, items):
            own = in_scope(where) if items is None else [item.variable for item in items]
        case _:
            own = []
    inner = [variable for child in children(node) for variable in in_scope(child)]
    return list(dict.fromkeys(own + inner + marks(node, optional=True)))


def path_text(path):
    match path:
        case ("/" | "|" as operator, one, other):
            return f"({path_text(one)}{operator}{path_text(other)})"
        case ("^" | "!" as operator, inner):
            return f"({operator}{path_text(inner)})"
        case (operator, inner):
            return f"({path_text(inner)}{operator})"
    return path


def item_text(item):
    return item.variable if item.expression == item.variable else f"({item.expression} AS {item.variable})"


def grouping_text(select):
    keys = f" GROUP BY {' '.join(select.group_by)}" if select.group_by else ""
    return keys + "".join(f" HAVING({condition})" for condition in select.having)


def text(node):
    match node:
        case Group(elements, mark, as_service):
            braces = f"{{ {_elements_text(elements)} }}"
            if mark and as_service:
                return f"SERVICE <urn:withprob:{mark[1:]}> {braces}"
            return f"{braces} WITH PROB {mark}" if mark else braces
        case Union(branches):
            return " UNION ".join(map(text, branches))
        case Scope(opening, group, closing):
            return f"{opening} {text(group)}{closing}"
        case InGraph(name, group):
            return f"GRAPH {name} {text(group)}"
        case Filter(parts):
            return f"FILTER({' && '.join(f'({part})' for part in parts)})"
        case Bind(expression, variable):
            return f"BIND({expression} AS {variable})"
        case Values(variables, rows):
            return f"VALUES ({' '.join(variables)}) {{ {' '.join('(' + ' '.join(row) + ')' for row in rows)} }}"
        case Ask(where):
            return f"ASK {text(where)}"
        case Construct(template, where):
            return f"CONSTRUCT {{ {' . '.join(template)} }} WHERE {text(where)}"
    items = "*" if node.items is None else " ".join(map(item_text, node.items))
    order = " ".join(f"{direction}({key})" for direction, key in node.order_by)
    clauses = [
        f"SELECT {'DISTINCT ' * node.distinct}{items} WHERE {text(node.where)}{grouping_text(node)}",
        order and f"ORDER BY {order}",
        node.limit is not None and f"LIMIT {node.limit}",
        node.offset and f"OFFSET {node.offset}",
        node.values and text(node.values),
    ]
    return " ".join(filter(None, clauses))


def _elements_text(elements):
    parts, previous = [], None
    for element in elements:
        if not isinstance(element, Pattern):
            parts.append(f"{{ {text(element)} }}" if isinstance(element, Select) else text(element))
            previous = None
            continue
        words = [element.subject, path_text(element.path), element.object]
        mark = [f"WITH PROB {element.mark}"] if element.mark else []
        if element.spelling == "in a list" and previous and previous.subject == element.subject:
            words = [",", words[2]] if previous.path == element.path else [";", *words[1:]]
            parts.pop()
        after = element.spelling == "after the dot" and mark
        parts += [*words, ".", *mark] if after else [*words, *mark, "."]
        previous = None if after else element
    return " ".join(parts)
