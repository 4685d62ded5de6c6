"""Plain queries and updates for a remote store: its answer, streamed through the event loop."""

import asyncio
import json
import time
from collections.abc import Sequence

from aiohttp import ClientResponse

from ..errors import StoreError
from ..settings import Settings
from ..stores.base import Dataset
from ..stores.endpoint import RETRY_STATUSES, TRUNCATION_HEADERS, dataset_parameters, retry_pause
from ..stores.results import FORMATS
from .endings import Ending
from .outlet import Outlet
from .tables import TableWriter, conforms
from .upstream import UnreachableError, Upstream

_STAND_INS = {"csv": "json", "tsv": "json", "nquads": "ntriples", "trig": "turtle", "n3": "turtle"}
"""What to ask a store for if it lacks a format. Tables are rewritten; the others contain their stand-in."""
_BY_MEDIA_TYPE = {media_type: name for name, known in reversed(FORMATS.items()) for media_type in known.media_types}
_PASSED_HEADERS = ("retry-after", *TRUNCATION_HEADERS)
_PARTIAL = json.dumps("The store reached its own limit on rows or time, so this answer may not be whole.").encode()
_MESSAGE_BYTES = 1 << 16
_LONGEST_PAUSE = 300.0
_HEALTH_SECONDS = 1.0
_PROBE_SECONDS = 5.0


class _LackingError(Exception):
    """The store does not write the format that was asked for."""


class Relay:
    def __init__(self, address: str, settings: Settings) -> None:
        self._upstream = Upstream(address, settings)
        self._retries = settings.store_retries
        self._lacking: set[str] = set()
        self._probe: asyncio.Task[str | None] | None = None
        self._probed_at = 0.0

    async def query(
        self, text: str, form: str | None, dataset: Dataset, format: str, deadline: float, outlet: Outlet
    ) -> None:
        """`deadline` is in the loop's time. No further try is waited for that would start after it."""
        fields = [("query", text), *dataset_parameters(dataset)]
        tries = 0
        while True:
            # The standard has no table for ASK, and stores differ.
            stand_in = format in self._lacking or (form == "ask" and format in ("csv", "tsv"))
            failure, retry_after, rest = None, None, b""
            try:
                rest = await self._fetch(fields, _STAND_INS[format] if stand_in else format, format, outlet)
            except _LackingError:
                self._lacking.add(format)
                outlet.clear()
                continue
            except UnreachableError as error:
                failure = error
            else:
                if outlet.status not in RETRY_STATUSES:
                    break
                retry_after = dict(outlet.headers).get(b"retry-after", b"").decode() or None
            pause = retry_pause(tries, retry_after)
            if retry_after and pause <= _LONGEST_PAUSE:
                self._upstream.pacer.pause(pause)
            tries += 1
            if outlet.started or tries > self._retries or asyncio.get_running_loop().time() + pause > deadline:
                if failure:
                    raise failure
                break
            outlet.clear()
            await asyncio.sleep(pause)
        await outlet.end(rest)

    async def update(self, fields: Sequence[tuple[str, str]], outlet: Outlet) -> bytes:
        """The store's message. An update is sent once only: a second time might not leave the same data."""
        async with self._upstream.post(self._upstream.endpoint.update_url, fields, "text/plain, */*") as response:
            return await self._message(response, outlet)

    async def _fetch(self, fields: Sequence[tuple[str, str]], asked: str, format: str, outlet: Outlet) -> bytes:
        """Write the answer to the outlet but for its end, which is returned once the answer has proved whole."""
        upstream = self._upstream
        async with upstream.post(upstream.endpoint.url, fields, FORMATS[asked].media_types[0]) as response:
            if response.status == 406 and asked in _STAND_INS:
                raise _LackingError
            if response.status != 200:
                return await self._message(response, outlet)
            content_type = response.headers.get("content-type", "")
            media_type = content_type.partition(";")[0].strip().lower()
            given = asked if media_type in FORMATS[asked].media_types else _BY_MEDIA_TYPE.get(media_type)
            chunk = await response.content.readany()
            if asked in _STAND_INS and (given != asked or not conforms(asked, chunk)):
                raise _LackingError
            if given is None:
                raise self._no_endpoint(media_type)
            _pass_headers(response, outlet)
            label = FORMATS[format].content_type if given == asked != format else content_type
            outlet.headers.append((b"content-type", _printable(label)))
            table = TableWriter(format) if given == asked == "json" != format else None
            ending = Ending(given)
            try:
                while chunk:
                    ending.feed(chunk)
                    await outlet.write(table.feed(chunk) if table else chunk)
                    if outlet.started:
                        await asyncio.sleep(0)  # neither side may ever block, and other requests need their turn
                    chunk = await response.content.readany()
                if ending.whole:
                    return table.end() if table else b""
            except (ValueError, SyntaxError):
                pass
            last_words = " ".join(upstream.endpoint.redact(ending.tail.decode(errors="replace"))[-200:].split())
            raise StoreError(upstream.about(f"sent a broken answer, ending in: {last_words}"))

    async def _message(self, response: ClientResponse, outlet: Outlet) -> bytes:
        """What the store says that is no result, under its own status."""
        if response.status in (401, 407):  # passed on, these would ask the client for the store's credentials
            fault = f"answered {response.status}. Check store_user and store_password, or store_token."
            raise StoreError(self._upstream.about(fault))
        body = b""
        while len(body) < _MESSAGE_BYTES and (chunk := await response.content.readany()):
            body += chunk
        outlet.status = response.status
        _pass_headers(response, outlet)
        # An error page may repeat the query, and must not run scripts on this origin.
        media_type = _printable(response.headers.get("content-type", "text/plain").partition(";")[0])
        outlet.headers += [(b"content-type", media_type + b"; charset=utf-8"), (b"content-security-policy", b"sandbox")]
        return self._upstream.endpoint.redact(body.decode(errors="replace")).encode()

    def _no_endpoint(self, media_type: str) -> StoreError:
        fault = f"answered with {media_type or 'no content type'}, not with a result. Is it the query endpoint?"
        return StoreError(self._upstream.about(fault))

    async def check(self) -> None:
        """Raise `StoreError` unless the store answers. It is asked once a second at most."""
        if self._probe is None or (self._probe.done() and time.monotonic() > self._probed_at + _HEALTH_SECONDS):
            self._probe = asyncio.create_task(self._fault())
        if fault := await asyncio.shield(self._probe):
            raise StoreError(fault)

    async def _fault(self) -> str | None:
        upstream, results = self._upstream, FORMATS["json"].media_types
        try:
            async with (
                asyncio.timeout(_PROBE_SECONDS),
                upstream.post(upstream.endpoint.url, [("query", "ASK {}")], results[0]) as response,
            ):
                await response.content.readany()
                if response.status != 200:
                    return upstream.about(f"answered {response.status} {response.reason}.")
                return None if response.content_type in results else str(self._no_endpoint(response.content_type))
        except TimeoutError:
            return upstream.about(f"did not answer within {_PROBE_SECONDS:g} s.")
        except StoreError as error:
            return str(error)
        finally:
            self._probed_at = time.monotonic()

    async def close(self) -> None:
        await self._upstream.close()


def _pass_headers(response: ClientResponse, outlet: Outlet) -> None:
    passed = [name for name in _PASSED_HEADERS if name in response.headers]
    outlet.headers += [(name.encode(), _printable(response.headers[name])) for name in passed]
    if response.status == 200 and any(name in TRUNCATION_HEADERS for name in passed):
        outlet.headers.append((b"withprob-notice", _PARTIAL))


def _printable(value: str) -> bytes:
    return " ".join(value.split()).encode("ascii", "replace")
