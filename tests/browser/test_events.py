"""A relation through intermediate nodes on the review page."""

import re

from playwright.sync_api import expect

from support.clubs import PREFIXES
from support.endpoint import endpoint
from support.review import Review


def test_a_missing_event_is_one_row_that_is_judged_and_becomes_a_node(unopened, tmp_path):
    people = (f":p{n} a :Person ; :farm :farm{n % 8} ." for n in range(120))
    events = (
        f":p{n} :event [ a :Birth ; :place :town{n % 8} ], [ a :Death ; :place :town{n % 8} ] ." for n in range(1, 120)
    )
    (tmp_path / "events.ttl").write_text(PREFIXES + "\n".join([*people, *events]))
    with endpoint(tmp_path, tmp_path / "events.ttl") as server:
        server.learn("events")
        review = Review(unopened, server)
        review.console.keep_token()
        head = review.open().current.locator(".head")
        expect(head).to_contain_text(re.compile(r":p0 (Birth|Death) / place :town0"))
        review.press("t", re.compile("1 true"))
        assert "place> <http://example.org/town0>" in server.client.get("/decisions", params={"format": "update"}).text
