"""Other people's queries: the W3C's test suites, and the SIB's examples. None is ever sent to another host."""

import gzip
import json
from collections import Counter

import pyoxigraph as ox
import pytest

from support import w3c
from support.needs import shared
from withprob.grammar import ParseError, parse, scan, to_sparql, transform, tree, walk


def w3c_queries(*kinds):
    return [entry for entry in w3c.entries() if entry.kind in kinds]


def text_of(entry):
    return entry.query.read_bytes().decode()


def services_of(query):
    return [node.endpoint for node in walk(query) if isinstance(node, tree.Service)]


def oxigraph_accepts(text, base=None):
    assert not scan(text).services
    try:
        ox.Store().query(text, base_iri=base)
    except SyntaxError:
        return False
    except RuntimeError:  # parsed, but it calls a function that Oxigraph lacks
        pass
    return True


def without_services(query):
    """`GRAPH` has the syntax of `SERVICE`, and calls nobody."""
    return transform(query, lambda n: tree.Graph(n.endpoint, n.pattern) if isinstance(n, tree.Service) else n)


def check_round_trip(name, text, base=None):
    query = parse(text, base=base)
    assert parse(to_sparql(query)) == query, name
    assert oxigraph_accepts(to_sparql(without_services(query))) or not oxigraph_accepts(text, base), name

    found = scan(f"BASE <{base}> {text}" if base else text)
    assert (found.form, found.marked) == (type(query.form).__name__.lower(), False), name
    endpoints = [endpoint[1:-1] if isinstance(endpoint, str) else None for endpoint in services_of(query)]
    assert [call.endpoint for call in found.services] == endpoints, name


def test_w3c_queries_print_back():
    entries = w3c_queries("PositiveSyntaxTest", "PositiveSyntaxTest11", "QueryEvaluationTest")
    assert len(entries) >= 800
    for entry in entries:
        check_round_trip(entry.name, text_of(entry), entry.query.as_uri())


def test_w3c_faulty_queries_are_rejected():
    entries = w3c_queries("NegativeSyntaxTest", "NegativeSyntaxTest11")
    assert len(entries) >= 90
    for entry in entries:
        with pytest.raises(ParseError):
            parse(text_of(entry), base=entry.query.as_uri())


def test_w3c_updates_are_recognised():
    texts = [text_of(entry) for entry in w3c_queries("PositiveUpdateSyntaxTest11")]
    forms = Counter(scan(text).form for text in texts)
    assert forms == {"update": len(texts) - 3, None: 3}  # three have nothing after their prologue


def answer(store, text, base):
    result = store.query(text, base_iri=base)
    if isinstance(result, ox.QueryBoolean):
        return bool(result)
    rows = result if isinstance(result, ox.QueryTriples) else (map(row.__getitem__, result.variables) for row in result)
    return Counter(tuple("_" if isinstance(term, ox.BlankNode) else str(term) for term in row) for row in rows)


def test_w3c_queries_give_the_same_answers_when_printed():
    compared = 0
    for entry in w3c_queries("QueryEvaluationTest"):
        text, base = text_of(entry), entry.query.as_uri()
        query = parse(text, base=base)
        functions = {node.function for node in walk(query) if isinstance(node, tree.Call)}
        if services_of(query) or functions & {"NOW", "RAND", "UUID", "STRUUID"} or not oxigraph_accepts(text, base):
            continue
        store = ox.Store()
        for path in entry.data:
            store.load(path=path, base_iri=path.as_uri(), lenient=True)
        for path in entry.graph_data:
            store.load(path=path, base_iri=path.as_uri(), to_graph=ox.NamedNode(path.as_uri()), lenient=True)
        assert answer(store, to_sparql(query), None) == answer(store, text, base), entry.name
        compared += 1
    assert compared > 550


def test_sib_queries_print_back():
    with gzip.open(shared("data/sib-queries.jsonl.gz")) as lines:
        records = [json.loads(line) for line in lines]
    assert len(records) > 1200
    for record in records:
        check_round_trip(record["name"], record["query"])
