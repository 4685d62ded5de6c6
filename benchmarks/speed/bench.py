"""Servers to measure, a client that costs little, and the report."""

import gzip
import http.client
import itertools
import subprocess
import sys
import time
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from urllib.parse import urlencode, urlsplit

import psutil
import pyoxigraph as ox

from support.endpoint import JSON, endpoint
from support.needs import program
from support.servers import Server, free_port

LABEL = "<http://www.w3.org/2000/01/rdf-schema#label>"
FORM = {"Content-Type": "application/x-www-form-urlencoded", "Accept": JSON}
_serial = itertools.count()


@dataclass
class Bench:
    data: Path
    folder: Path
    members: int
    baseline: Path | None = None
    """The Python of an environment that has an earlier release."""
    missed: int = 0

    def report(self, what, measured, baseline, unit, *, at_most=None, at_least=None):
        ratio = measured / baseline
        met = ratio <= at_most if at_most else ratio >= at_least
        self.missed += not met
        target = f"at most {at_most}" if at_most else f"at least {at_least}"
        verdict = "met" if met else "MISSED"
        print(f"{what}: {measured:,.2f} / {baseline:,.2f} {unit} = {ratio:.2f} ({target}: {verdict})", flush=True)

    @contextmanager
    def serving(self, name, *flags, baseline=False):
        """`withprob serve` over one of the real graphs, once its default model is fully learned."""
        folder, python = (f"baseline-{name}", self.baseline) if baseline else (name, sys.executable)
        arguments = self.data / f"{name}.ttl.gz", "--timeout", 600, *flags
        with endpoint(self.folder / folder, *arguments, python=python) as server:
            # Unlike one about a single property, this query gets no answer from a preliminary version.
            Client(f"{server.url}/sparql").body(
                "ASK { <urn:example:nothing> ?property ?x WITH PROB ?p FILTER(?p > 0.5) }"
            )
            yield server

    def in_memory(self, name):
        store = ox.Store()
        with gzip.open(self.data / f"{name}.ttl.gz") as file:
            store.bulk_load(file, ox.RdfFormat.TURTLE)
        return store

    def oxigraph(self, name, write_files):
        """An Oxigraph server. `write_files(folder)` is called, and its files loaded, only if they are not kept."""
        folder, executable = self.folder / f"oxigraph-{name}", program("oxigraph")
        if not (folder / "loaded").exists():
            folder.mkdir(exist_ok=True)
            files = [part for file in write_files(folder) for part in ("--file", file)]
            for command in (["load", *files], ["optimize"]):
                subprocess.run([executable, *command, "-l", folder / "db"], check=True, capture_output=True)
            (folder / "loaded").touch()
        address = f"127.0.0.1:{free_port()}"
        command = [executable, "serve-read-only", "-l", "db", "-b", address]
        return Server(command, folder, f"http://{address}/query", None)


def cpu_seconds(server):
    """What a server and its children have used so far. Unlike the clock, it hardly changes on a busy machine."""
    parent = psutil.Process(server.process.pid)
    return sum(sum(process.cpu_times()[:4]) for process in (parent, *parent.children(recursive=True)))


def new_text(query):
    """The same question in words that no cache has seen."""
    return query.replace("?x", f"?x{next(_serial)}")


class Client:
    def __init__(self, url):
        self._address = urlsplit(url)
        self._connection = http.client.HTTPConnection(self._address.netloc, timeout=900)

    def body(self, query, more=None):
        self._connection.request(
            "POST", self._address.path, urlencode({"query": new_text(query), **(more or {})}), FORM
        )
        response = self._connection.getresponse()
        body = response.read()
        assert response.status == 200, body
        return body

    def milliseconds(self, query):
        return milliseconds(self.body, query)


def milliseconds(work, *arguments):
    start = time.perf_counter()
    work(*arguments)
    return (time.perf_counter() - start) * 1000


def pyoxigraph_milliseconds(store, query):
    return milliseconds(lambda: store.query(new_text(query)).serialize(format=ox.QueryResultsFormat.JSON))
