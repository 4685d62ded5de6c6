"""Rules and findings over HTTP, on a live store."""

import pytest
import rdflib

from support import servers
from support.clubs import clubs, ex
from support.endpoint import AUTHORISED, endpoint, eventually

STRINGS = ':p0 :likes "band0" . :p1 :likes "band1" .'


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    folder = tmp_path_factory.mktemp("rules")
    (folder / "clubs.ttl").write_text(f"{clubs()} {STRINGS}")
    with (
        servers.oxigraph(folder / "store", [folder / "clubs.ttl"]) as store,
        endpoint(folder, store.url, "--workers", 1) as server,
    ):
        server.learn("people", key=ex("Person"), predict=[ex("likes")], method="svd", rank=4)
        yield server


def get(server, path, **parameters):
    return eventually(lambda: (reply := server.client.get(path, params=parameters)).status_code != 503 and reply, 600)


def post(server, **body):
    return server.client.post("/decisions", json=body, headers=AUTHORISED)


def test_from_a_rule_to_the_repair_of_its_exceptions(server):
    (rule,) = (row for row in get(server, "/rules", examples=1).json()["rows"] if row["rule"]["claim"] == "datatype")
    assert (rule["origin"], rule["breaks"], len(rule["exceptions"])) == ("mined", 2, 1)
    assert len(get(server, "/rules", rule=rule["id"]).json()["rows"][0]["exceptions"]) == 2
    assert post(server, rules=[{"rule": rule["rule"], "verdict": "true"}]).json() == {"stored": 1}
    shapes = get(server, "/rules", format="shacl")
    assert shapes.headers["content-type"].startswith("text/turtle")
    shape = rdflib.URIRef(f"urn:withprob:rule:{rule['id']}")
    assert rdflib.Graph().parse(data=shapes.text).value(shape, rdflib.SH.severity) == rdflib.SH.Violation

    (row,) = get(server, "/audit", limit=1).json()["rows"]
    assert (row["doubt"] >= 0.99, row["reasons"][0]["rule"], row["finding"]["count"]) == (True, rule["id"], 2)
    verdict = {"finding": row["finding"]["id"], "verdict": "repair"}
    assert post(server, findings=[verdict | {"count": 3}]).status_code == 409
    stored = post(server, findings=[verdict | {"count": 2}]).json()["decisions"]
    assert {(each["triple"][2], each["verdict"]) for each in stored} == {
        *((f'"band{n}"', "false") for n in (0, 1)),
        *((ex(f"band{n}"), "true") for n in (0, 1)),
    }


@pytest.mark.parametrize(
    ("path", "status", "message"),
    [
        ("/rules?rule=none", 404, "no rule with the id"),
        ("/audit?finding=none", 404, "no finding with the id"),
        ("/rules?format=csv", 400, "one of json, shacl"),
        ("/rules?model=nobody", 400, "no model 'nobody'"),
    ],
)
def test_a_slip_is_named(server, path, status, message):
    reply = eventually(lambda: (reply := server.client.get(path)).status_code != 503 and reply, 600)
    assert (reply.status_code, message in reply.text) == (status, True)


def test_a_rule_that_cannot_be_checked_is_not_stored(server):
    reply = post(server, rules=[{"rule": {"claim": "order", "property": ex("age")}, "verdict": "true"}])
    assert (reply.status_code, "lacks what a claim" in reply.text) == (400, True)
