"""A worker process: one engine, one task at a time, with the answer written out here and sent in parts."""

import json
import pickle
import socket
import traceback
from collections.abc import Iterator, Sequence
from contextlib import suppress
from urllib.parse import quote

from ..engine import Engine
from ..errors import WithProbError
from ..query.answers import Answer, PlanText, Solutions, Triples
from ..settings import Settings
from ..stores.base import Dataset
from ..stores.results import FORMATS, write_boolean, write_solutions, write_triples
from .console.inquiries import Inquiry
from .messages import LENGTH, Headers, OutOfMemoryError, Part, PlainQuery, PlannedQuery, Ready, Task, Why, frame
from .processes import cap_memory, follow_parent

_PART_BYTES = 1 << 18
# Reverse proxies refuse a response whose headers pass 4 kB, which is nginx's default buffer.
_NOTICE_BYTES = 2500


def work(channel: socket.socket, sources: Sequence[str], settings: Settings, warm: bool) -> None:
    follow_parent()
    channel.setblocking(True)
    with suppress(ConnectionError), channel.makefile("rb") as inbox:
        try:
            engine = Engine(sources, settings)
        except Exception as error:
            channel.sendall(frame(_reportable(error, settings)))
            return
        cap_memory(settings.max_query_memory_mb)
        if warm:
            _warm_up(engine)
        channel.sendall(frame(Ready()))
        while length := inbox.read(LENGTH.size):
            task = pickle.loads(inbox.read(*LENGTH.unpack(length)))
            for message in _replies(engine, task):
                channel.sendall(frame(message))


def _warm_up(engine: Engine) -> None:
    """Load the models now. If a timeout killed each worker while it did that, no query would ever get past it."""
    for card in engine.catalog.cards():
        if card["version"] is not None:
            with suppress(Exception):  # the query that needs this model will meet the same fault, and report it
                coverage = engine.catalog.coverage([card["name"]], Dataset())
                coverage.cover(coverage.properties()[0])


def _replies(engine: Engine, task: Task) -> Iterator[Part | WithProbError]:
    try:
        match task:
            case PlannedQuery(text, options, format):
                answer = engine.query(text, options)
                content_type, content = _written(engine, answer, format)
                yield from _parts([(b"content-type", content_type.encode()), *_remarks(answer)], content)
            case PlainQuery():
                yield from _forwarded(engine, task)
            case Why(triple, models):
                yield from _json_parts(engine.why(*triple, models))
            case Inquiry():
                yield from _json_parts(task.answer(engine))
    except Exception as error:
        yield _reportable(error, engine.settings)


def _forwarded(engine: Engine, task: PlainQuery) -> Iterator[Part]:
    with engine.forward(task.text, FORMATS[task.format].media_types[0], task.options) as reply:
        headers = [(name.encode(), value.encode()) for name, value in reply.headers.items()]
        # One chunk behind, so that a short answer is one message.
        held = next(reply.body, b"")
        for chunk in reply.body:
            yield Part(headers, held, last=False)
            headers, held = [], chunk
    yield Part(headers, held, last=True)


def _written(engine: Engine, answer: Answer, format: str) -> tuple[str, bytes]:
    match answer.result:
        case PlanText(text):
            return "text/plain; charset=utf-8", f"{text.rstrip()}\n".encode()
        case Solutions(variables, rows):
            content = write_solutions(variables, rows, format)
        case Triples(triples):
            content = write_triples(triples, format)
        case bool(value):
            content = write_boolean(value, format)
    return FORMATS[format].content_type, content


def _parts(headers: Headers, content: bytes) -> Iterator[Part]:
    for start in range(0, len(content) or 1, _PART_BYTES):
        end = start + _PART_BYTES
        yield Part(headers, content[start:end], last=end >= len(content))
        headers = []


def _json_parts(document: object) -> Iterator[Part]:
    return _parts([(b"content-type", b"application/json")], json.dumps(document).encode())


def _remarks(answer: Answer) -> Headers:
    """Names and notices hold what users wrote, so they are encoded as printable ASCII."""
    variables = answer.result.probabilities if isinstance(answer.result, Solutions) else ()
    lists = {b"withprob-model": answer.models, b"withprob-variables": variables}
    headers = [(header, ", ".join(map(quote, names)).encode()) for header, names in lists.items() if names]
    return headers + [(b"withprob-notice", notice.encode()) for notice in _fitted(answer.notices)]


def _fitted(notices: Sequence[str]) -> Iterator[str]:
    room = _NOTICE_BYTES
    for index, notice in enumerate(notices):
        encoded = json.dumps(notice if len(notice) <= 600 else f"{notice[:200]}...{notice[-400:]}")
        room -= len(encoded)
        if room < 0:
            yield json.dumps(f"{len(notices) - index} more notices do not fit here. `withprob query` prints them all.")
            return
        yield encoded


def _reportable(error: Exception, settings: Settings) -> WithProbError:
    if isinstance(error, WithProbError):
        return error
    if isinstance(error, MemoryError):
        return OutOfMemoryError.under(settings)
    traceback.print_exception(error)
    return WithProbError(f"A fault in withprob ({type(error).__name__}). The server's log has the details.")
