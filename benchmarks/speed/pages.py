"""A page of a list: its requests to an Oxigraph server, and its CPU time on a file."""

import http.client
import shutil
import subprocess
import sys
import threading
import time
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import urlsplit
from uuid import uuid4

from bench import cpu_seconds, milliseconds

DELAY = 0.05
"""Seconds that the way to the store adds to each request."""


def requests(bench):
    """Of whole commands, so the first contact with the store, the ontology and the labels all count."""
    file = bench.data / "films.ttl.gz"
    with bench.serving("films"):
        models = shutil.copytree(bench.folder / "films" / "models", bench.folder / f"requests-{uuid4()}")
    with bench.oxigraph("films", lambda _: [file]) as store, _distant(store.url) as proxy:

        def run(limit):
            proxy.count, source = 0, (proxy.url, "--models", models, "--source-name", file)
            command = [sys.executable, "-m", "withprob.app.cli", "gaps", *source, "--limit", limit, "--format", "json"]
            return milliseconds(subprocess.check_output, list(map(str, command))) / 1000

        run(0)  # refreshes the file's model from the store
        for limit in (100, 200):
            what = f"gaps --limit {limit}, which takes {run(limit):.1f} s with the store {DELAY * 1000:.0f} ms away"
            bench.report(what, proxy.count, 25, "requests", at_most=1)


def reasons(bench):
    """In a server that has loaded its model. Answers are never cached, so the page is worked out each time."""

    def seconds(**release):
        with bench.serving("films", "--workers", 1, **release) as server:
            server.client.get("/gaps?limit=1", timeout=600).raise_for_status()
            before = cpu_seconds(server)
            rows = server.client.get("/gaps?limit=500", timeout=600).raise_for_status().json()["rows"]
            assert sum(bool(row["reasons"]) for row in rows) > 450
            return cpu_seconds(server) - before

    if bench.baseline:
        bench.report(
            "500 gaps with reasons, to the release before", seconds(), seconds(baseline=True), "CPU s", at_most=0.2
        )
    else:
        print(f"500 gaps with reasons: {seconds():.2f} CPU s. --baseline compares that with the release before.")


class _Relay(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def do_POST(self):
        self.server.count += 1
        time.sleep(DELAY)
        store = http.client.HTTPConnection(self.server.store)
        store.request("POST", self.path, self.rfile.read(int(self.headers["Content-Length"])), dict(self.headers))
        answer = store.getresponse()
        body = answer.read()
        store.close()
        self.send_response_only(answer.status)
        for name in ("Server", "Content-Type"):
            self.send_header(name, answer.headers[name])
        self.send_header("Content-Length", len(body))
        self.end_headers()
        self.wfile.write(body)


@contextmanager
def _distant(url):
    """A proxy in front of the store that counts requests and delays them."""
    with ThreadingHTTPServer(("127.0.0.1", 0), _Relay) as proxy:
        proxy.store, proxy.url = urlsplit(url).netloc, f"http://127.0.0.1:{proxy.server_port}{urlsplit(url).path}"
        threading.Thread(target=proxy.serve_forever, daemon=True).start()
        try:
            yield proxy
        finally:
            proxy.shutdown()
