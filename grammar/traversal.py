"""Ways through a syntax tree. Terms count as nodes; the names of functions and operators do not."""

from collections.abc import Callable, Iterator
from typing import Any, TypeAlias, TypeVar, cast

from . import tree as t

Node: TypeAlias = (
    t.Element | t.Expression | t.Path | t.Mark | t.OrderKey | t.Select | t.Ask | t.Construct | t.Describe
)  # fmt: skip
N = TypeVar("N", bound=Node)

# For each kind of inner node, its children in the order of the text. A None stands for an absent one.
_CHILDREN: dict[type, Callable[[Any], tuple[Node | None, ...]]] = {
    t.Mark: lambda n: (n.variable,),
    t.InversePath: lambda n: (n.path,),
    t.SequencePath: lambda n: n.steps,
    t.AlternativePath: lambda n: n.options,
    t.RepeatedPath: lambda n: (n.path,),
    t.NegatedPath: lambda n: n.forward + n.backward,
    t.Operation: lambda n: n.operands,
    t.Call: lambda n: n.arguments,
    t.Aggregate: lambda n: (n.argument, n.separator),
    t.Exists: lambda n: (n.pattern,),
    t.Triple: lambda n: (n.subject, n.predicate, n.object, n.mark),
    t.Group: lambda n: (*n.elements, n.mark),
    t.Union: lambda n: n.branches,
    t.Optional: lambda n: (n.pattern,),
    t.Minus: lambda n: (n.pattern,),
    t.Graph: lambda n: (n.name, n.pattern),
    t.Service: lambda n: (n.endpoint, n.pattern),
    t.Filter: lambda n: (n.condition,),
    t.Bind: lambda n: (n.expression, n.variable),
    t.Values: lambda n: (*n.variables, *(term for row in n.rows for term in row)),
    t.Select: lambda n: n.items or (),
    t.Construct: lambda n: n.template,
    t.Describe: lambda n: n.resources or (),
    t.OrderKey: lambda n: (n.expression,),
    t.Query: lambda n: (n.form, n.where, *n.group_by, *n.having, *n.order_by, n.values),
}

# The same kinds, built anew with `f` applied to each child.
_REBUILD: dict[type, Callable[[Any, Callable[[Any], Any]], Node]] = {
    t.Mark: lambda n, f: t.Mark(f(n.variable), n.position),
    t.InversePath: lambda n, f: t.InversePath(f(n.path)),
    t.SequencePath: lambda n, f: t.SequencePath(_each(f, n.steps)),
    t.AlternativePath: lambda n, f: t.AlternativePath(_each(f, n.options)),
    t.RepeatedPath: lambda n, f: t.RepeatedPath(f(n.path), n.modifier),
    t.NegatedPath: lambda n, f: t.NegatedPath(_each(f, n.forward), _each(f, n.backward)),
    t.Operation: lambda n, f: t.Operation(n.operator, _each(f, n.operands)),
    t.Call: lambda n, f: t.Call(n.function, _each(f, n.arguments), n.distinct),
    t.Aggregate: lambda n, f: t.Aggregate(n.function, f(n.argument), n.distinct, f(n.separator)),
    t.Exists: lambda n, f: t.Exists(f(n.pattern), n.negated),
    t.Triple: lambda n, f: t.Triple(f(n.subject), f(n.predicate), f(n.object), f(n.mark), n.within_mark),
    t.Group: lambda n, f: t.Group(_each(f, n.elements), f(n.mark)),
    t.Union: lambda n, f: t.Union(_each(f, n.branches)),
    t.Optional: lambda n, f: t.Optional(f(n.pattern)),
    t.Minus: lambda n, f: t.Minus(f(n.pattern)),
    t.Graph: lambda n, f: t.Graph(f(n.name), f(n.pattern)),
    t.Service: lambda n, f: t.Service(f(n.endpoint), f(n.pattern), n.silent),
    t.Filter: lambda n, f: t.Filter(f(n.condition)),
    t.Bind: lambda n, f: t.Bind(f(n.expression), f(n.variable)),
    t.Values: lambda n, f: t.Values(_each(f, n.variables), tuple([_each(f, row) for row in n.rows])),
    t.Select: lambda n, f: t.Select(n.items and _each(f, n.items), n.modifier),
    t.Construct: lambda n, f: t.Construct(_each(f, n.template)),
    t.Describe: lambda n, f: t.Describe(n.resources and _each(f, n.resources)),
    t.OrderKey: lambda n, f: t.OrderKey(f(n.expression), n.descending),
    t.Query: lambda n, f: t.Query(
        f(n.form),
        f(n.where),
        _each(f, n.group_by),
        _each(f, n.having),
        _each(f, n.order_by),
        n.offset,
        n.limit,
        f(n.values),
        n.default_graphs,
        n.named_graphs,
        n.base,
        n.prefixes,
    ),
}


def _each(function: Callable[[Any], Any], nodes: tuple[Any, ...]) -> tuple[Any, ...]:
    return tuple([function(node) for node in nodes])


def walk(node: Node) -> Iterator[Node]:
    """The node and all below it, parents first, also inside `EXISTS` and sub-selects."""
    pending: list[Node | None] = [node]
    while pending:
        current = pending.pop()
        if current is not None:
            yield current
            if children := _CHILDREN.get(type(current)):
                pending += children(current)[::-1]


def transform(node: N, function: Callable[[Any], Any]) -> N:
    """Rebuild a tree from the leaves up. `function` gets each node, its children done, and returns its replacement."""

    def visit(current: Node | None) -> Any:
        if current is None:
            return None
        rebuild = _REBUILD.get(type(current))
        return function(rebuild(current, visit) if rebuild else current)

    return cast(N, visit(node))


def in_scope(element: t.Element) -> tuple[t.Var, ...]:
    """The variables that an element can bind, probabilities included, in order of first appearance.

    https://www.w3.org/TR/sparql11-query/#variableScope
    """
    found: dict[str, t.Var] = {}
    pending: list[Node | None] = [element]
    while pending:
        node = pending.pop()
        if isinstance(node, t.Var):
            found[node.name] = node
        elif type(node) in _TRANSPARENT:
            pending += _CHILDREN[type(node)](node)[::-1]
        elif isinstance(node, t.Bind):
            pending.append(node.variable)
        elif isinstance(node, t.Values):
            pending += node.variables[::-1]
        elif isinstance(node, t.Query):
            items = node.form.items if isinstance(node.form, t.Select) else None
            pending += (node.values, node.where) if items is None else items[::-1]
    return tuple(found.values())


_TRANSPARENT = frozenset({t.Triple, t.Mark, t.Group, t.Union, t.Optional, t.Graph, t.Service})
