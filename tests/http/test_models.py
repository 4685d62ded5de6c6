"""The routes for models, reasons and figures, and what an answer says about itself."""

import json
import re

import pytest
from prometheus_client.parser import text_string_to_metric_families

from support.endpoint import AUTHORISED, EXAMPLES, endpoint

FILMS = "PREFIX : <http://example.org/films/> "
ESTIMATES = FILMS + "SELECT * { ?actor :actsIn ?film WITH PROB ?p FILTER(?p < 1) } LIMIT 5"


def test_an_answer_names_its_model_and_its_probabilities(embedded):
    headers = embedded.query(ESTIMATES.replace("?p", "?größe")).headers
    assert (headers["withprob-model"], headers["withprob-variables"]) == ("roles", "gr%C3%B6%C3%9Fe")


def test_a_notice_carries_any_term(embedded):
    response = embedded.query(FILMS + 'SELECT * { :Ünknown東 :actsIn "a, \\"b\\"\\r\\nX-Header: 1" WITH PROB ?p }')
    assert response.status_code == 200
    assert "x-header" not in response.headers
    assert "Ünknown東" in " ".join(json.loads(f"[{response.headers['withprob-notice']}]"))


def test_the_plan_is_text(embedded):
    response = embedded.query(ESTIMATES, plan="true")
    assert response.headers["content-type"] == "text/plain; charset=utf-8"
    assert "actsIn" in response.text


def test_why_gives_the_probability_of_the_query(embedded):
    row = embedded.select(ESTIMATES)[0]
    triple = {"s": f"<{row['actor']}>", "p": "<http://example.org/films/actsIn>", "o": f"<{row['film']}>"}
    why = embedded.client.get("/why", params=triple).json()
    assert (why["status"], why["model"]) == ("estimate", "roles")
    assert why["probability"] == pytest.approx(float(row["p"]), rel=1e-5)
    assert embedded.client.get("/why", params=triple | {"o": "not a term"}).status_code == 400
    assert "`p` is missing" in embedded.client.get("/why", params={"s": triple["s"]}).text


def test_cards_and_prefixes(embedded):
    assert embedded.client.get("/models").json() == {"models": [embedded.card("roles")]}
    assert embedded.client.get("/models/absent").status_code == 404
    assert embedded.client.get("/prefixes").json()["rdfs"] == "http://www.w3.org/2000/01/rdf-schema#"


@pytest.mark.parametrize(
    ("name", "body", "cause"),
    [("m", "{key", "not JSON"), ("m", "[]", "JSON object"), ("m", '{"kye": ":A"}', "kye"), (".m", "{}", "name")],
)
def test_a_bad_definition_names_the_cause_and_defines_nothing(embedded, name, body, cause):
    response = embedded.client.put(f"/models/{name}", content=body, headers=AUTHORISED)
    assert (response.status_code, cause in response.text) == (400, True)
    assert len(embedded.client.get("/models").json()["models"]) == 1


def test_a_query_waits_for_the_default_model_while_plain_ones_pass(tmp_path):
    with endpoint(tmp_path, EXAMPLES, "--workers", 1, environment={"WITHPROB_TOKEN": ""}) as server:
        for timeout in (0.1, 0.2, 0.4, 0.8, 1.6):  # the shortest in which this machine gets as far as the model
            early = server.query(ESTIMATES, "*/*, application/problem+json", timeout=timeout)
            if early.status_code != 504:
                break
        assert (early.status_code, early.headers["retry-after"]) == (503, "2")
        assert (early.json()["model"]["name"], early.json()["model"]["state"]) == ("default", "learning")
        assert server.query("ASK {}").json()["boolean"]
        assert server.query(ESTIMATES).headers["withprob-model"] == "default"

        printed = {"Authorization": f"Bearer {re.search(r'Token: +([^ ]+)', server.log)[1]}"}
        assert server.client.delete("/models/default", headers=printed).status_code == 204
        assert server.client.get("/models").json() == {"models": []}


def figures(server):
    families = text_string_to_metric_families(server.client.get("/metrics").text)
    return {(sample.name, *sample.labels.values()): sample.value for family in families for sample in family.samples}


def test_each_request_is_counted_and_logged_once_without_its_text(embedded):
    embedded.query(ESTIMATES)
    before, lines = figures(embedded), len(embedded.log.splitlines())
    embedded.client.get("/sparql", params={"query": f"{ESTIMATES} # confidential"})
    embedded.client.get("/two%0Alines")
    after = figures(embedded)
    for figure in [("withprob_requests_total", "planned", "200"), ("withprob_request_seconds_count", "planned")]:
        assert after[figure] == before[figure] + 1
    assert after["withprob_model_state", "roles", "ready"] == 1
    planned, unknown = [line for line in embedded.log.splitlines()[lines:] if "/metrics" not in line]
    assert re.search(r'method=GET path="/sparql" kind=planned status=200 bytes=\d+ ms=[\d.]+$', planned)
    assert 'path="/two\\nlines" kind=other status=404' in unknown
    assert "confidential" not in embedded.log
