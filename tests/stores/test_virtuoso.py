"""What only Virtuoso does."""

import pytest

from support.servers import virtuoso
from withprob.app.stores.base import Dataset, Request, Restriction

NODES = 120


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    with virtuoso(tmp_path_factory.mktemp("virtuoso"), max_rows=50) as server:
        malformed = "<urn:a> <urn:link> <http://example.org/a b>, <no-scheme> ."
        blanks = " ".join(f"<urn:a> <urn:part> _:b{n} . <urn:b> <urn:part> _:b{n} ." for n in range(NODES))
        server.sql(f"DB.DBA.TTLP('{malformed} {blanks}', '', 'urn:data', 255);")
        yield server


def test_malformed_iris_are_mended_and_can_be_asked_for(server, opened):
    store, terms = opened(server.url), ["<http://example.org/a%20b>", "<relative:no-scheme>"]
    for restriction in (None, Restriction("o", frozenset(terms))):
        assert sorted(store.select(Request(("o",), "?s <urn:link> ?o", restriction))) == [(term,) for term in terms]


def test_blank_nodes_beyond_the_cap_are_paged(server, opened):
    rows = opened(server.url).select(Request(("s", "o"), "?s <urn:part> ?o"))
    assert (len(set(rows)), len({node for _, node in rows})) == (2 * NODES, NODES)


def test_a_plain_query_keeps_the_header_that_says_it_is_cut(server, opened):
    with opened(server.url).forward("SELECT * { ?s ?p ?o }", "application/sparql-results+json", Dataset()) as reply:
        assert reply.headers["x-sparql-maxrows"] == "50"
