import csv
import io
import json

import pytest
import rdflib

from support.servers import free_port, oxigraph

PREFIX = "PREFIX : <http://example.org/> "
LIKES = PREFIX + "SELECT ?band ?p { :p1 :likes ?band WITH PROB ?p } LIMIT 5"
NAME = PREFIX + "SELECT ?name { :p1 :name ?name }"


def test_a_pipe_gets_tsv_with_facts_before_estimates(learned, withprob):
    outcome = withprob("query clubs.ttl -q", LIKES)
    head, *rows = [line.split("\t") for line in outcome.out.splitlines()]
    assert head == ["?band", "?p"]
    assert [float(p.strip('"').partition('"')[0]) == 1 for _, p in rows] == [True, True, True, False, False]
    assert {band for band, _ in rows} == {f"<http://example.org/band{number}>" for number in range(1, 20, 4)}


@pytest.mark.parametrize("format", ["json", "xml", "csv", "tsv"])
def test_rdflib_reads_each_format_of_rows(folder, withprob, format):
    out = withprob(f"query clubs.ttl --format {format} -q", NAME).out
    assert [str(row[0]) for row in rdflib.query.Result.parse(io.BytesIO(out.encode()), format=format)] == ["Person 1"]


@pytest.mark.parametrize(
    ("flag", "parser"),
    [("", "nt"), ("--format turtle", "turtle"), ("--format rdfxml", "xml"), ("--format jsonld", "json-ld")],
)
def test_rdflib_reads_each_format_of_graphs(folder, withprob, flag, parser):
    out = withprob(f"query clubs.ttl {flag} -q", PREFIX + "CONSTRUCT WHERE { :p1 :name ?name }").out
    assert list(rdflib.Graph().parse(data=out, format=parser).objects()) == [rdflib.Literal("Person 1")]


def test_a_false_ask_is_no_failure(folder, withprob):
    assert withprob("query clubs.ttl -q", PREFIX + "ASK { :p1 :name 0 }").out == "false\n"


def test_a_query_may_come_from_a_file_or_standard_input_as_windows_saves_it(folder, withprob):
    saved = ("# José's\r\n" + NAME.replace(" {", "\r\n{")).encode("utf-8-sig")
    (folder / "name.rq").write_bytes(saved)
    expected = '?name\n"Person 1"\n'
    assert withprob("query clubs.ttl -f name.rq").out == expected
    assert withprob("query clubs.ttl -f -", stdin=saved).out == expected
    assert withprob("query clubs.ttl", stdin=saved).out == expected


def test_csv_holds_no_formula_and_tsv_the_exact_terms(folder, withprob):
    query = r'SELECT ?v { VALUES ?v { "=1+1" "@SUM(A1)"@en "\t=A1" "-2+A1" -5 "a=b" "" UNDEF } }'
    cells = [row and row[0] for row in csv.reader(io.StringIO(withprob("query clubs.ttl --format csv -q", query).out))]
    assert cells[1:7] == ["'=1+1", "'@SUM(A1)", "'\t=A1", "'-2+A1", "-5", "a=b"]
    assert '\n"=1+1"\n' in withprob("query clubs.ttl -q", query).out


def test_options_reach_the_engine(learned, withprob):
    inverse = PREFIX + "ASK { [] :likedBy :p1 }"
    assert withprob("query clubs.ttl -q", inverse).out == "false\n"
    assert withprob("query clubs.ttl --infer -q", inverse).out == "true\n"
    assert len(withprob("query clubs.ttl --cutoff 0.999 -q", LIKES).out.splitlines()) == 1 + 3
    assert "# Request 1" in withprob("query clubs.ttl --plan -q", LIKES).out
    assert "'tastes'" in withprob("query clubs.ttl --model taste -q", LIKES, code=2).err


def test_notices_stay_out_of_the_data(learned, withprob):
    outcome = withprob("query clubs.ttl --format json -q", LIKES.replace(":p1", ":nobody"))
    assert json.loads(outcome.out)["results"]["bindings"] == []
    assert "nobody" in outcome.err


def test_the_files_definitions_are_learned_at_first_need(folder, withprob):
    (folder / "c.toml").write_text(
        '[prefixes]\nx = "http://example.org/"\n[models.m]\nkey = "x:Person"\npredict = ["x:likes"]\nmethod = "svd"'
    )
    assert len(withprob("query clubs.ttl --config c.toml -q", LIKES).out.splitlines()) == 1 + 5
    assert [card["name"] for card in json.loads(withprob("models --json").out)["models"]] == ["m"]


def test_a_remote_store_gives_the_same_answer_as_its_file(learned, withprob):
    with oxigraph(learned / "store", [learned / "clubs.ttl"]) as store:
        definition = "--key http://example.org/Person --predict http://example.org/likes --method svd --rank 4"
        withprob(f"learn {store.url} --name tastes {definition}")
        assert withprob(f"query {store.url} -q", LIKES).out == withprob("query clubs.ttl -q", LIKES).out
        withprob(f"models delete tastes {store.url}")
    assert withprob("models show tastes").out.count("clubs.ttl") == 1


def test_a_store_that_is_down_is_no_mistake_of_the_user(folder, withprob):
    address = f"127.0.0.1:{free_port()}/sparql"
    outcome = withprob(f"query http://ann:hush@{address} --store-retries 0 -q 'ASK {{}}'", code=1)
    assert address in outcome.err
    assert "hush" not in outcome.err


@pytest.mark.parametrize(
    ("line", "expected"),
    [
        ("query absent.ttl -q 'ASK {}'", "absent.ttl"),
        ("query clubs.ttl -f absent.rq", "absent.rq"),
        ("query clubs.ttl", "The query is empty"),
        ("query clubs.ttl -q 'ASK {}' -f clubs.ttl", "not both"),
        ("query clubs.ttl -q 'SELECT * { ?s ?p WITH PROB ?x }'", "Line 1, column"),
        ("query clubs.ttl -q 'SELECT * { ?s ?p }'", "column"),
        ("query clubs.ttl -q 'ASK { \udce9 }'", "UTF-8"),
        ("query clubs.ttl -q 'CLEAR ALL'", "update"),
        ("query clubs.ttl -q 'ASK {}' --format turtle", "cannot be written as turtle"),
        ("query clubs.ttl -q 'ASK {}' --max-query-bytes 5", "--max-query-bytes"),
        ("query clubs.ttl -q 'ASK {}' --cutoff 2", "cutoff"),
        ("query clubs.ttl -q 'ASK {}' --config absent.toml", "absent.toml"),
        ("query clubs.ttl -q 'ASK {}' --ontology absent.ttl", "absent.ttl"),
        ("serve clubs.ttl --token hush", "No such option"),
    ],
)
def test_a_mistake_is_named(folder, withprob, line, expected):
    outcome = withprob(line, code=2)
    assert expected in outcome.err
    assert outcome.out == ""
