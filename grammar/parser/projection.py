"""What a `SELECT` may project: https://www.w3.org/TR/sparql11-query/#aggregateRestrictions."""

from collections.abc import Iterator, Sequence

from .. import tree as t
from ..traversal import in_scope
from .context import At, fail


def check_projection(query: t.Query, items: Sequence[At[t.Var | t.Bind]], grouped: bool) -> None:
    if not grouped and all(isinstance(item.node, t.Var) for item in items):
        return
    if grouped:
        keys = (key.variable if isinstance(key, t.Bind) else key for key in query.group_by)
        visible = {key for key in keys if isinstance(key, t.Var)}
    else:
        visible = set(in_scope(query.where))
    visible.update(query.values.variables if query.values else ())
    projected = set()
    for item in items:
        value, name = (item.node.expression, item.node.variable) if isinstance(item.node, t.Bind) else (item.node,) * 2
        for used in _outside_aggregates(value) if grouped else ():
            if used not in visible:
                way_out = f"Add it to GROUP BY, or use an aggregate such as SAMPLE(?{used.name})."
                fail(f"?{used.name} is not grouped. {way_out}", item.position)
        if isinstance(item.node, t.Bind):
            if name in visible or name in projected:
                fail(f"?{name.name} is in use already. AS needs a new variable.", item.position)
            visible.add(name)
        projected.add(name)


def _outside_aggregates(expression: t.Expression) -> Iterator[t.Var]:
    pending = [expression]
    while pending:
        match pending.pop():
            case t.Var() as variable:
                yield variable
            case t.Operation(_, parts) | t.Call(_, parts, False):
                pending += parts[::-1]
