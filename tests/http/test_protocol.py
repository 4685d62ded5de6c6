"""The SPARQL Protocol as clients really speak it, over each kind of store."""

import csv
import gzip
import io
import json
import subprocess

import pyoxigraph as ox
import pytest
import rdflib
import SPARQLWrapper
from rdflib.plugins.stores.sparqlstore import SPARQLStore

from support.endpoint import JSON
from support.needs import program
from withprob.app.stores.results import FORMATS, GRAPH_FORMATS, SOLUTION_FORMATS

EX = "PREFIX : <http://example.org/> "
SAYING = 'a "quote", a\ttab and a\rreturn'
MARKED = "PREFIX : <http://example.org/films/> SELECT * { ?actor :actsIn ?film WITH PROB ?p FILTER(?p < 1) } LIMIT 5"


def curl(*arguments):
    return subprocess.run(
        [program("curl"), "-sS", "--noproxy", "*", *arguments], capture_output=True, check=True
    ).stdout


@pytest.mark.parametrize(
    "way",
    [
        ["--get", "--data-urlencode", "query={}"],
        ["--data-urlencode", "query={}"],
        ["--data-urlencode", "query={}", "-H", "Content-Type: application/x-www-form-urlencoded; charset=UTF-8"],
        ["--data-binary", "{}", "-H", "Content-Type: application/sparql-query"],
        ["--data-binary", "\ufeff{}\r\n", "-H", 'Content-Type: Application/SPARQL-Query;charset="utf-8"'],
    ],
)
def test_text_arrives_unchanged_by_every_way(server, way):
    arguments = [argument.format('SELECT ("café 5+5 %41" AS ?t) {}') for argument in way]
    answer = json.loads(curl(*arguments, f"{server.url}/sparql"))
    assert [row["t"]["value"] for row in answer["results"]["bindings"]] == ["café 5+5 %41"]


@pytest.mark.parametrize("format", SOLUTION_FORMATS)
def test_select_in_every_format(server, format):
    response = server.query(EX + "SELECT ?text ?none { :ann :says ?text }", FORMATS[format].media_types[0])
    assert response.headers["content-type"].startswith(FORMATS[format].media_types[0])
    if format == "csv":
        assert response.content == b'text,none\r\n"a ""quote"", a\ttab and a\rreturn",\r\n'
    elif format == "tsv":
        assert response.content == b'?text\t?none\n"a \\"quote\\", a\\ttab and a\\rreturn"\t\n'
    else:
        (row,) = ox.parse_query_results(response.content, FORMATS[format].writer)
        assert row["text"].value.split() == SAYING.split()


@pytest.mark.parametrize("format", SOLUTION_FORMATS)
@pytest.mark.parametrize(("age", "truth"), [(30, True), (31, False)])
def test_ask_in_every_format(server, format, age, truth):
    response = server.query(EX + f"ASK {{ :ann :age {age} }}", FORMATS[format].media_types[0])
    reader = FORMATS["tsv" if format == "csv" else format].writer
    assert bool(ox.parse_query_results(response.content, reader)) is truth


@pytest.mark.parametrize("format", GRAPH_FORMATS)
@pytest.mark.parametrize(("subject", "count"), [(":ann", 3), (":nobody", 0)])
def test_construct_in_every_format(server, format, subject, count):
    response = server.query(EX + f"CONSTRUCT WHERE {{ {subject} :likes ?x }}", FORMATS[format].media_types[0])
    assert response.headers["content-type"].startswith(FORMATS[format].media_types[0])
    assert len(list(ox.parse(response.content, FORMATS[format].writer))) == count


def test_tsv_keeps_the_kinds_of_terms_in_a_long_answer(server):
    response = server.query("SELECT * { ?s ?p ?o . ?who <http://example.org/age> ?age }", "text/tab-separated-values")
    rows = list(ox.parse_query_results(response.content, ox.QueryResultsFormat.TSV))
    assert len(rows) == 2 * int(server.select("SELECT (COUNT(*) AS ?n) { ?s ?p ?o }")[0]["n"])
    assert {type(row["o"]) for row in rows} == {ox.NamedNode, ox.BlankNode, ox.Literal}


def test_a_row_with_nothing_bound_is_a_row(server):
    query = EX + "SELECT ?z { :ann :age ?a OPTIONAL { :ann :pet ?z } }"
    assert server.select(query) == server.select(query, infer="true") == [{}]
    assert len(list(csv.reader(io.StringIO(server.query(query, "text/csv").text)))) == 2


@pytest.mark.parametrize("infer", ["false", "true"])
def test_awkward_names_are_read_as_the_standard_says(embedded, infer):
    query = EX + r"SELECT ?s { ?s :likes :v1.2.?s :age ?a FILTER(?a<40 && ?a>20) ?s :likes :AC\/DC, :green%20tea }"
    assert embedded.select(query, infer=infer) == [{"s": "http://example.org/ann"}]


def test_a_mark_is_found_after_a_hash_in_an_iri_but_not_in_a_comment_or_string(embedded):
    assert len(embedded.select(f"PREFIX v: <http://example.org/v#> {MARKED}")) == 5
    response = embedded.query('SELECT ("WITH PROB ?p" AS ?t) {} # WITH PROB ?p')
    assert response.json()["head"]["vars"] == ["t"]
    assert "withprob-model" not in response.headers


@pytest.mark.parametrize(
    ("accept", "media_type"),
    [
        (f"image/png, text/csv;q=0.4, {JSON};q=0.9, */*;q=0.1", JSON),
        (f"{JSON},*/*;q=0.9", JSON),
        ("*/*", JSON),
        ("", JSON),
        (f"{JSON};q=0, text/*", "text/csv"),
        ("text/html,application/xhtml+xml,application/xml;q=0.9,*/*;q=0.8", "application/sparql-results+xml"),
    ],
)
def test_negotiation(server, accept, media_type):
    assert server.query("SELECT (1 AS ?n) {}", accept).headers["content-type"].partition(";")[0] == media_type


def test_an_unmet_accept_lists_the_formats(embedded):
    response = embedded.query("ASK {}", "image/png")
    assert response.status_code == 406
    assert "text/csv" in response.text


def test_format_parameters_choose_and_do_not_reach_the_store(server):
    response = server.client.get("/sparql?query=ASK{}&format=json&output=json&results=json&format=json")
    assert response.json()["boolean"] is True
    assert server.query("SELECT (1 AS ?n) {}", format="csv").content == b"n\r\n1\r\n"


def test_compression_is_for_those_who_ask(server):
    asking = ["--data-urlencode", "query=SELECT * { ?s <http://example.org/films/actsIn> ?o }", f"{server.url}/sparql"]
    plain = curl(*asking)
    assert gzip.decompress(curl("-H", "Accept-Encoding: gzip", *asking)) == plain
    assert curl("-H", "Accept-Encoding: gzip;q=0, identity", *asking) == plain
    assert json.loads(plain)["results"]["bindings"]


@pytest.mark.parametrize("method", [SPARQLWrapper.GET, SPARQLWrapper.POST])
def test_sparqlwrapper(server, method):
    client = SPARQLWrapper.SPARQLWrapper(f"{server.url}/sparql")
    client.setMethod(method)
    client.setQuery(EX + "SELECT ?age { :ann :age ?age }")
    assert client.queryAndConvert().getElementsByTagName("literal")[0].firstChild.data == "30"
    client.setReturnFormat(SPARQLWrapper.JSON)
    assert client.queryAndConvert()["results"]["bindings"][0]["age"]["value"] == "30"
    client.setReturnFormat(SPARQLWrapper.XML)
    client.setQuery(EX + "CONSTRUCT WHERE { :ann :likes ?x }")
    assert len(client.queryAndConvert()) == 3
    client.setQuery("SELECT ?x {")
    with pytest.raises(SPARQLWrapper.SPARQLExceptions.QueryBadFormed):
        client.query()


def test_sparqlwrapper_sends_a_marked_query(embedded):
    client = SPARQLWrapper.SPARQLWrapper(f"{embedded.url}/sparql", returnFormat=SPARQLWrapper.JSON)
    client.setQuery(MARKED)
    assert [0 < float(row["p"]["value"]) < 1 for row in client.queryAndConvert()["results"]["bindings"]] == [True] * 5


@pytest.mark.parametrize("method", ["GET", "POST", "POST_FORM"])
def test_rdflib_store(server, method):
    store = SPARQLStore(f"{server.url}/sparql", method=method, context_aware=False)
    ex = rdflib.Namespace("http://example.org/")
    assert rdflib.Graph(store).value(ex.ann, ex.age) == rdflib.Literal(30)


def test_rdflib_store_sends_a_marked_query(embedded):
    rows = list(SPARQLStore(f"{embedded.url}/sparql").query(MARKED))
    assert [row.p.datatype for row in rows] == [rdflib.XSD.double] * 5


def test_no_query_gives_the_service_description(embedded):
    description = rdflib.Graph().parse(data=embedded.client.get("/sparql").text, format="turtle")
    sd = rdflib.Namespace("http://www.w3.org/ns/sparql-service-description#")
    service = description.value(None, rdflib.RDF.type, sd.Service)
    assert description.value(service, sd.endpoint) == rdflib.URIRef(f"{embedded.url}/sparql")
    assert list(description.objects(service, sd.supportedLanguage)) == [sd.SPARQL11Query]
    assert len(list(description.objects(service, sd.resultFormat))) == len(FORMATS)


def test_a_browser_with_no_query_gets_the_console(embedded):
    response = embedded.client.get("/sparql", headers={"Accept": "text/html,*/*;q=0.8"})
    assert (response.status_code, response.text) == (200, embedded.client.get("/").text)


def test_an_error_is_text_or_data(embedded):
    query = "SELECT * {\n  ?s ?p WITH PROB ?q }"
    text, data = embedded.query(query), embedded.query(query, f"{JSON}, application/problem+json")
    assert (text.status_code, text.headers["content-type"]) == (400, "text/plain; charset=utf-8")
    assert data.headers["content-type"] == "application/problem+json"
    assert data.json() == {"status": 400, "title": "Bad Request", "detail": text.text[:-1], "line": 2, "column": 9}


@pytest.mark.parametrize(
    "parameter",
    [
        "timeout=soon",
        "timeout=-1",
        "timeout=nan",
        "cutoff=2",
        "infer=maybe",
        "plan=1&plan=0",
        "default-graph-uri=<a b>",
    ],
)
def test_a_bad_parameter_is_named(embedded, parameter):
    response = embedded.client.get(f"/sparql?query=ASK{{}}&{parameter}")
    assert response.status_code == 400
    assert parameter.partition("=")[0] in response.text


def test_empty_fields_of_a_form_count_as_absent(embedded):
    assert embedded.query(EX + "ASK { :ann :age 30 }", **{"default-graph-uri": "", "timeout": ""}).json()["boolean"]


def test_text_that_is_not_utf8_is_refused_and_not_guessed(embedded):
    response = embedded.client.get('/sparql?query=SELECT("caf%E9" AS ?t){}')
    assert (response.status_code, "UTF-8" in response.text) == (400, True)
