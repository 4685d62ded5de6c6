"""One test of the W3C's suites: its data, its query with marks, and whether an answer is its result."""

import itertools
from dataclasses import replace
from functools import cache
from urllib.parse import urlsplit
from urllib.request import url2pathname

import pyoxigraph as ox

from support.ontologies import TYPE
from withprob.app.query.answers import Solutions, Triples
from withprob.app.query.coverage import Covered
from withprob.app.rdf.terms import canonical
from withprob.grammar import parse, tree, walk
from withprob.models.data.property_paths import is_path

MARK = "marked_"
RESULT_SET = "PREFIX : <http://www.w3.org/2001/sw/DataAccess/tests/result-set#>"


class NothingEstimated:
    """A `Coverage` of every property and no path, by a model that has no estimates."""

    def __init__(self, quads, table):
        self._properties = sorted({TYPE, *(quad[1] for quad in quads)})
        self._table = table

    def cover(self, property):
        return None if is_path(property) else Covered("model", property, False, self._table)

    def paths(self, steps):
        return {}

    def properties(self):
        return self._properties


@cache
def read_query(file):
    return parse(file.read_text(), base=file.as_uri())


def read_quads(entry, query):
    named = {f"<{file.as_uri()}>" for file in entry.graph_data} | {*query.default_graphs, *query.named_graphs}
    quads = [triple for file in entry.data for triple in _triples(file.as_uri())]
    return quads + [(*triple, graph) for graph in sorted(named) for triple in _triples(graph[1:-1])]


def _triples(iri):
    quads = ox.parse(path=url2pathname(urlsplit(iri).path), base_iri=iri, rename_blank_nodes=True, lenient=True)
    return [tuple(map(str, quad.triple)) for quad in quads]


def marked(query):
    """Every markable pattern marked, with one variable for each scope and a filter that uses it."""
    names = (tree.Var(f"{MARK}{number}") for number in itertools.count())

    def select(query):
        # A merging DISTINCT takes one probability variable, so its OPTIONALs stay unmarked.
        merges = getattr(query.form, "modifier", None) == "DISTINCT"
        return replace(query, where=scope(query.where, merges))

    def scope(group, merges=False):
        mark = tree.Mark(next(names))
        group = element(group, mark, merges)
        if mark not in walk(group):
            return group
        is_likely = tree.Operation(">", (mark.variable, '"0"^^<http://www.w3.org/2001/XMLSchema#integer>'))
        return tree.Group((*group.elements, tree.Filter(is_likely)))

    def element(node, mark, merges):
        match node:
            case tree.Triple(_, path) if not any(
                isinstance(p, tree.RepeatedPath | tree.NegatedPath) for p in walk(path)
            ):
                return replace(node, mark=mark)
            case tree.Group(elements):
                return tree.Group(tuple(element(each, mark, merges) for each in elements))
            case tree.Union(branches):
                return tree.Union(tuple(element(each, mark, merges) for each in branches))
            case tree.Optional(pattern) if not merges:
                return tree.Optional(scope(pattern))
            case tree.Minus(pattern):
                return tree.Minus(scope(pattern))
            case tree.Filter(condition):
                return tree.Filter(expression(condition))
            case tree.Query():
                return select(node)
        return node

    def expression(node):
        match node:
            case tree.Exists(pattern):
                return replace(node, pattern=scope(pattern))
            case tree.Operation(_, operands):
                return replace(node, operands=tuple(map(expression, operands)))
        return node

    return select(query)


def from_planner(result):
    """A boolean, or rows as dicts. Triples are rows too."""
    match result:
        case Solutions(variables, rows):
            rows = [{name: term for name, term in zip(variables, row, strict=True) if term} for row in rows]
            assert all(term.startswith('"1"') for row in rows for name, term in row.items() if name.startswith(MARK))
            return [{name: term for name, term in row.items() if not name.startswith(MARK)} for row in rows]
        case Triples(triples):
            return [dict(zip("spo", triple, strict=True)) for triple in triples]
    return result


def from_oxigraph(result):
    if isinstance(result, ox.QueryBoolean):
        return bool(result)
    if isinstance(result, ox.QuerySolutions):
        names = [variable.value for variable in result.variables]
        return [{name: str(row[name]) for name in names if row[name] is not None} for row in result]
    return from_planner(Triples({tuple(map(str, triple)) for triple in result}))


def expected_result(entry):
    if entry.result.suffix in (".srx", ".srj", ".tsv"):
        return from_oxigraph(ox.parse_query_results(path=entry.result))
    graph = ox.Store()
    graph.load(path=entry.result, base_iri=entry.result.as_uri(), lenient=True)
    if not graph.query(f"{RESULT_SET} ASK {{ [] a :ResultSet }}"):
        return from_oxigraph(quad.triple for quad in graph)
    for (boolean,) in graph.query(f"{RESULT_SET} SELECT ?boolean {{ [] :boolean ?boolean }}"):
        return boolean.value == "true"
    rows = {}
    cells = (
        "[] :solution ?row OPTIONAL { ?row :index ?at } OPTIONAL { ?row :binding [ :variable ?name ; :value ?term ] }"
    )
    for row, name, term in graph.query(f"{RESULT_SET} SELECT ?row ?name ?term {{ {cells} }} ORDER BY ?at"):
        rows.setdefault(row, {}).update({name.value: str(term)} if name is not None else {})
    return list(rows.values())


def agree(query, found, expected):
    """Equal but for blank labels, the spelling of literals, and the order of rows that tie."""
    if isinstance(found, bool) or isinstance(expected, bool):
        return found is expected
    if getattr(query.form, "modifier", None) == "REDUCED":
        found, expected = (
            [dict(row) for row in {frozenset(row.items()) for row in rows}] for rows in (found, expected)
        )
    keys = [getattr(key.expression, "name", None) for key in query.order_by]
    shown = {name for row in expected for name in row}
    keys = keys if shown.issuperset(keys) else shown

    def order(rows):
        return [[None if row.get(key, "_:").startswith("_:") else canonical(row[key]) for key in keys] for row in rows]

    return _as_graph(found) == _as_graph(expected) and order(found) == order(expected)


def _as_graph(rows):
    lines = [f"_:row{number} <urn:is> <urn:row> ." for number in range(len(rows))]
    lines += [f"_:row{n} <urn:{name}> {canonical(term)} ." for n, row in enumerate(rows) for name, term in row.items()]
    graph = ox.Dataset(ox.parse("\n".join(lines), ox.RdfFormat.N_TRIPLES, lenient=True))
    graph.canonicalize(ox.CanonicalizationAlgorithm.UNSTABLE)
    return sorted(map(str, graph))
