"""A few entities' values of one property, read straight from Oxigraph's indexes.

Most requests of a marked query are of this kind, and writing, parsing and planning them takes as long as the reading.
"""

from collections.abc import Sequence
from itertools import islice

import pyoxigraph as ox

from ....grammar import tree
from ...rdf.terms import from_oxigraph
from ..base import Request, Row

_MOST_LOOK_UPS = 40
_MOST_ROWS = 100
"""Beyond these, a query is quicker."""
_DEFAULT_GRAPH = ox.DefaultGraph()


def indexed_rows(database: ox.Store, request: Request) -> list[Row] | None:
    """The answer to `?s <p> ?o` or a union of such, perhaps with `FILTER(?o IN (…))`. None for any other request."""
    restriction, dataset = request.restriction, request.dataset
    if restriction is None or restriction.counted or dataset.default_graphs or dataset.named_graphs:
        return None
    if isinstance(request.where, str) or len(request.variables) != 2 or restriction.variable not in request.variables:
        return None
    step = 1 if request.variables[0] == restriction.variable else -1
    given, other = request.variables[::step]
    match request.where.elements:
        case [pattern]:
            among: list[tree.Expression] = []
        case [pattern, tree.Filter(tree.Operation("IN", [tree.Var(name), *among]))] if name == other and among:
            pass
        case _:
            return None
    branches = [each.elements for each in pattern.branches] if isinstance(pattern, tree.Union) else [(pattern,)]
    if len(branches) * len(restriction.terms) * max(1, len(among)) > _MOST_LOOK_UPS:
        return None
    terms, wanted = _nodes(sorted(restriction.terms)), _nodes(among)
    if terms is None or wanted is None:
        return None
    rows: list[Row] = []
    for branch in branches:
        match branch:
            case [tree.Triple(tree.Var(s), p, tree.Var(o))] if {s, o} == {given, other} and (named := _nodes([p])):
                (predicate,), forward = named.values(), s == given
            case _:
                return None
        for term, node in terms.items():
            rows += [(term, value)[::step] for value in _values(database, node, predicate, forward, wanted)]
            if len(rows) > _MOST_ROWS:
                return None
    return list(dict.fromkeys(rows)) if request.distinct else rows


def _nodes(terms: Sequence[object]) -> dict[str, ox.NamedNode] | None:
    """None unless all are valid IRIs."""
    nodes = {}
    for term in terms:
        if not isinstance(term, str) or term[0] != "<":
            return None
        try:
            nodes[term] = ox.NamedNode(term[1:-1])
        except ValueError:  # a triple term is none either
            return None
    return nodes


def _values(
    database: ox.Store, node: ox.NamedNode, predicate: ox.NamedNode, forward: bool, wanted: dict[str, ox.NamedNode]
) -> list[str]:
    if wanted:
        step = 1 if forward else -1
        return [term for term, other in wanted.items() if ox.Quad(*(node, predicate, other)[::step]) in database]
    subject, object = (node, None) if forward else (None, node)
    quads = [*islice(database.quads_for_pattern(subject, predicate, object, _DEFAULT_GRAPH), _MOST_ROWS + 1)]
    return [from_oxigraph(quad.object if forward else quad.subject) for quad in quads]
