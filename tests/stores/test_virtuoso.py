"""What only Virtuoso does."""

import time

import pytest

from support.servers import virtuoso
from withprob.app.errors import StoreError
from withprob.app.query.plain import store_answer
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


@pytest.mark.parametrize(
    ("form", "items", "cap", "member"), [("select", "*", 50, "rows"), ("construct", "{ ?s <urn:p> ?o }", 51, "triples")]
)
def test_a_plain_answer_at_the_cap_is_whole_only_by_its_own_limit(server, opened, form, items, cap, member):
    store = opened(server.url)

    def size(window):
        query = f"{form} {items} {{ ?s <urn:part> ?o }} {window}"
        return len(getattr(store_answer(query, form, Dataset(), store, time.monotonic() + 60).result, member))

    assert (size("LIMIT 49"), size("LIMIT 50"), size(f"LIMIT {cap}")) == (49, 50, cap)
    for window in ("", f"LIMIT {cap + 1}"):
        with pytest.raises(StoreError, match=f"stops at {cap} {member}"):
            size(window)
