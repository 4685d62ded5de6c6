"""The time limit of a request that waits for a model or an audit, on a clock that only the test moves."""

import asyncio

import pytest
from starlette.requests import Request

from withprob.app.errors import DeadlineError
from withprob.app.http.active_queries import ActiveQueries
from withprob.app.http.problems import HttpError
from withprob.app.settings import Settings


def served(waits, working):
    """The body of a request with 60 s, which waits for these spans and then takes `working` seconds."""
    now, sent = [0.0], []

    async def pass_time(seconds):
        for _ in range(seconds):
            now[0] += 1
            await asyncio.sleep(0)

    async def answer(parameters, active):
        for seconds in waits:
            await active.wait_for(asyncio.create_task(pass_time(seconds)), lambda: HttpError(503, "still learning"))
        await pass_time(working)
        await active.stream.end(b"rows")

    async def send(message):
        sent.append(message.get("body", b""))

    async def serve():
        asyncio.get_running_loop().time = lambda: now[0]
        scope = {"type": "http", "method": "GET", "client": None, "headers": [], "query_string": b""}
        await ActiveQueries(Settings(timeout=60)).serve(Request(scope, asyncio.Event().wait), send, answer)

    asyncio.run(serve())
    return b"".join(sent)


@pytest.mark.parametrize("waits", [[], [55], [25, 30]])
def test_the_wait_takes_nothing_from_the_time_for_the_answer(waits):
    assert served(waits, 55) == b"rows"
    with pytest.raises(DeadlineError, match="stopped after 60 s"):
        served(waits, 65)


@pytest.mark.parametrize("waits", [[65], [35, 35]])
def test_all_waits_together_end_at_the_timeout_with_the_advice_to_ask_again(waits):
    with pytest.raises(HttpError, match="still learning"):
        served(waits, 0)
