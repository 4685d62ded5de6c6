"""A parish register with its dates in text, through every command that reads a date."""

import json
import random
from datetime import date

import pytest
import rdflib

from support.graphs import facts_of, iri, learned, person, refreshed, town
from withprob.app import connect
from withprob.app.registry.definition import Definition
from withprob.models.data.schema import Schema
from withprob.models.inference.quantiles import Quantiles
from withprob.models.rules import TripleIndex, find_rules


def register():
    """Each parish has its own decade. The first ten have no baptism, and :p50 is buried before it."""
    draw, lines = random.Random(3), ["@prefix : <http://example.org/> . @prefix dct: <http://purl.org/dc/terms/> ."]

    def written(year):
        day = date(year, draw.randint(1, 12), draw.randint(1, 28))
        return day.strftime(draw.choices(["%d %b %Y", "%b %Y", "%Y", "ABT %Y"], [20, 1, 1, 2])[0]).upper()

    for n in range(240):
        year = 1600 + 30 * (n % 8) + draw.randrange(10)
        dates = {50: ("15 NOV 1669", "3 JAN 1664"), 51: ("9 FEB 1695", "2 MAY 1740")}.get(n)
        baptised, buried = dates or (written(year), written(year + draw.randrange(1, 80)))
        lines.append(f':p{n} a :Person ; :parish :parish{n % 8} ; :buried "{buried}" ; dct:modified "batch {n % 8}" .')
        lines += [f':p{n} :baptised "{baptised}" .'] * (n >= 10)
    return "\n".join(lines)


@pytest.fixture(scope="module")
def home(tmp_path_factory):
    home = tmp_path_factory.mktemp("register")
    (home / "register.ttl").write_text(register())
    with connect(home / "register.ttl", models=home / ".withprob", source_name="register") as graph:
        graph.learn("default", method="svd", rank=2)
    return home


@pytest.fixture
def run(home, withprob, monkeypatch):
    monkeypatch.chdir(home)
    return lambda command, rest="", **more: withprob(f"{command} register.ttl --source-name register {rest}", **more)


def test_a_burial_before_the_baptism_heads_the_audit(run):
    first = json.loads(run("audit", "--format json").out)["rows"][0]
    assert first["triple"][0] == iri("p50")
    assert "is no earlier than" in json.dumps(first)


def test_a_median_is_a_typed_date_whether_estimated_or_stored(run):
    query = "SELECT (<urn:withprob:median>(?who, :baptised) AS ?day) { VALUES ?who { :p3 :p51 } } ORDER BY ?who"
    estimated, stored = run("query", f"-q '{query}' --format csv").out.split()[1:]
    assert 1688 <= date.fromisoformat(estimated).year <= 1702
    assert stored == "1695-02-09"
    assert estimated in run("export", "--intervals --predict :baptised").out


def test_why_takes_a_date_as_the_data_writes_it(run):
    assert "1695" in json.loads(run("why", ":p51 :baptised median --json").out)["triple"][2]
    interval = json.loads(run("why", """:p3 :baptised '"9 FEB 1695"' --json""").out)["interval"]
    assert interval["low"] < '"1695' < interval["high"]


def test_a_rule_on_dates_in_text_is_a_comment_among_the_shapes(run):
    (rule,) = (one for one in json.loads(run("rules", "--format json").out)["rows"] if one["rule"]["claim"] == "order")
    assert (rule["breaks"], rule["exceptions"][0]["entities"]) == (1, [iri("p50")])
    shapes = run("rules", "--format shacl").out
    assert f"# Rule {rule['id']} is left out" in shapes
    assert (rdflib.URIRef(f"urn:withprob:rule:{rule['id']}"), None, None) not in rdflib.Graph().parse(data=shapes)


def test_the_card_says_how_each_property_was_read_and_a_flag_overrules_it(run, withprob):
    shown = " ".join(withprob("models show default").out.split())
    assert "baptised> date in text, like 2007-12-31 or 31 Dec 2007" in shown
    assert "dct:modified bookkeeping about the record" in shown
    card = json.loads(run("learn", "--name own --predict :baptised --read :buried=text --json").out)
    assert {"property": iri("buried"), "read": "text", "format": None, "why": "the definition says so"} in card[
        "readings"
    ]
    assert not card["notes"]


@pytest.mark.parametrize(
    ("flags", "said"),
    [
        ("--read date", "needs to know the property"),
        ("--read :buried=colour", "is not one of"),
        ("--read ^:parish=link", "without ^"),
        ("--predict :parish --read :parish=bookkeeping", "so it is not predicted"),
    ],
)
def test_a_reading_that_makes_no_sense_is_refused(run, flags, said):
    assert said in " ".join(run("learn", f"--name odd --key :Person {flags}", code=2).err.split())


def test_bookkeeping_is_no_ground_for_a_doubt():
    source, shelf = "<http://www.w3.org/2000/01/rdf-schema#isDefinedBy>", iri("shelf")
    triples = [(person(n), source, iri(f"file{n % 25}")) for n in range(200)]
    triples += [(person(n), iri("room"), iri(f"file{(n + (n == 7)) % 25}")) for n in range(200)]
    for name, cited in ((source, False), (shelf, True)):
        index = TripleIndex(facts_of([(s, name if p == source else p, o) for s, p, o in triples]), Schema())
        rules = [each.rule for each in find_rules(index) if iri("room") in each.rule.named() and each.breaches]
        assert any(name in rule.named() for rule in rules) == cited


def test_a_definition_without_a_reading_is_stored_as_earlier_releases_did():
    tables = {iri("p"): {"values": "one", "missing": None}}
    assert Definition.parse({"properties": tables}).model_dump(mode="json")["properties"] == tables


def test_a_refresh_keeps_the_order_of_day_and_month():
    day = iri("joined")
    days = [(person(n), day, f'"{1 + n % 28}/3/{1900 + 20 * (n % 4) + n % 5}"') for n in range(4, 160)]
    model = learned([*town(), *days], predict=(day,), method="svd", rank=2)
    unsettled = [triple for triple in days if int(triple[2][1:].split("/")[0]) <= 12]
    estimates = refreshed(model, [*town(), *unsettled]).estimates(day)
    (median,) = Quantiles.of(estimates).literals(estimates.subjects.find([person(2)]), 0.5)
    assert '"1938' < median < '"1946'
