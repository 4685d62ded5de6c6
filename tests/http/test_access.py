"""Safe by default: hosts, origins, the token, updates and SERVICE."""

import socket

import pytest

from support.endpoint import AUTHORISED, EXAMPLES, eventually
from withprob.app.errors import UsageError
from withprob.app.http.server import run
from withprob.app.settings import Settings

ORIGIN = "https://editor.example"
INSERT = "INSERT DATA { <urn:x:s> <urn:x:p> <urn:x:o> }"


@pytest.mark.parametrize("host", ["localhost:1", "127.0.0.1", "[::1]:8000", "LOCALHOST", "graph.example:443"])
def test_own_and_listed_hosts_are_answered(embedded, host):
    assert embedded.query("ASK {}", headers={"Host": host}).status_code == 200


@pytest.mark.parametrize("host", ["elsewhere.example", "localhost.elsewhere.example", "127.0.0.1.example:80"])
@pytest.mark.parametrize("path", ["/sparql?query=ASK{}", "/models", "/"])
def test_other_hosts_are_refused(embedded, host, path):
    response = embedded.client.get(path, headers={"Host": host})
    assert (response.status_code, "--allow-host" in response.text) == (403, True)


def test_a_listed_origin_gets_cors_headers_on_preflight_answer_and_error(embedded):
    asking = {"Access-Control-Request-Method": "POST", "Access-Control-Request-Headers": "authorization,content-type"}
    preflight = embedded.client.options("/sparql", headers={"Origin": ORIGIN, **asking})
    answer, error = (embedded.query(text, headers={"Origin": ORIGIN}) for text in ["ASK {}", "ASK {"])
    assert [response.status_code for response in (preflight, answer, error)] == [200, 200, 400]
    assert {response.headers["access-control-allow-origin"] for response in (preflight, answer, error)} == {ORIGIN}
    assert "authorization" in preflight.headers["access-control-allow-headers"]
    assert "WithProb-Notice" in answer.headers["access-control-expose-headers"]


def test_another_origin_is_refused_and_logged_with_the_flag(embedded):
    response = embedded.query("ASK {}", headers={"Origin": "https://other.example"})
    assert response.status_code == 403
    assert "access-control-allow-origin" not in response.headers
    eventually(lambda: "--cors https://other.example" in embedded.log)


def test_the_servers_own_pages_need_no_cors(embedded):
    behind_a_proxy = {"Origin": "https://public.example", "Sec-Fetch-Site": "same-origin"}
    assert embedded.query("ASK {}", headers={"Origin": embedded.url}).status_code == 200
    assert embedded.query("ASK {}", headers=behind_a_proxy).status_code == 200


@pytest.mark.parametrize("authorization", [{}, {"Authorization": "Bearer wrong"}, {"Authorization": b"Bearer \xff"}])
@pytest.mark.parametrize(("method", "path"), [("PUT", "roles"), ("DELETE", "roles"), ("POST", "roles/refresh")])
def test_changes_need_the_token(embedded, method, path, authorization):
    response = embedded.client.request(method, f"/models/{path}", json={}, headers=authorization)
    assert (response.status_code, response.headers["www-authenticate"]) == (401, "Bearer")
    assert embedded.card("roles")["state"] == "ready"


@pytest.mark.parametrize(
    "way",
    [
        {"data": {"update": INSERT}},
        {"data": {"query": INSERT}},
        {"data": {"query": f"# a comment\nPREFIX : <urn:x:> {INSERT}"}},
        {"data": {"query": "ASK {}"}, "params": {"update": INSERT}},
        {"content": INSERT, "headers": {"Content-Type": "application/sparql-update"}},
        {"content": INSERT, "headers": {"Content-Type": "application/sparql-query"}},
    ],
)
def test_an_update_is_refused_however_it_arrives(server, way):
    response = server.client.post("/sparql", **way | {"headers": way.get("headers", {}) | AUTHORISED})
    assert response.status_code in (400, 403)
    assert "update" in response.text.lower()
    assert server.query("ASK { <urn:x:s> ?p ?o }").json()["boolean"] is False


@pytest.mark.parametrize("clause", ["SERVICE <{}>", "SERVICESILENT<{}>", "service:s"])
def test_service_is_refused_and_nothing_is_called(server, clause):
    with socket.create_server(("127.0.0.1", 0)) as listener:
        address = f"http://127.0.0.1:{listener.getsockname()[1]}/"
        response = server.query(f"PREFIX : <{address}> ASK {{ {clause.format(address)}{{ ?s ?p ?o }} }}", timeout=5)
        assert (response.status_code, "--allow-service" in response.text) == (400, True)
        listener.setblocking(False)
        with pytest.raises(BlockingIOError):
            listener.accept()


@pytest.mark.parametrize(
    ("given", "message"),
    [({"allow_update": True}, "needs a remote store"), ({"cors": ("example.org/page",)}, "a scheme and a host")],
)
def test_settings_that_cannot_work_are_refused_at_the_start(tmp_path, given, message):
    with pytest.raises(UsageError, match=message):
        run([str(EXAMPLES)], Settings(models=tmp_path, port=0, **given), {})


def test_a_port_in_use_is_told(tmp_path):
    with socket.create_server(("127.0.0.1", 0)) as taken, pytest.raises(UsageError, match=r"in use.*--port"):
        run([str(EXAMPLES)], Settings(models=tmp_path, port=taken.getsockname()[1]), {})
