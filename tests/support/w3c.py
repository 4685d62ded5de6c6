"""The W3C's SPARQL test suites, unpacked once per run, and the entries of their manifests."""

import atexit
import shutil
import tarfile
import tempfile
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from urllib.parse import urlsplit
from urllib.request import url2pathname

import pyoxigraph as ox

from support.needs import shared

MF = "http://www.w3.org/2001/sw/DataAccess/tests/test-manifest#"
QT = "http://www.w3.org/2001/sw/DataAccess/tests/test-query#"
RDF = "http://www.w3.org/1999/02/22-rdf-syntax-ns#"


@dataclass(frozen=True)
class Entry:
    """A test. `name` is like `sparql11/bind/bind01`, and `kind` like `QueryEvaluationTest`."""

    name: str
    kind: str
    query: Path | None
    data: tuple[Path, ...]
    graph_data: tuple[Path, ...]
    result: Path | None
    node: ox.NamedNode
    manifest: ox.Store


@cache
def root():
    """The folder that holds `sparql10` and `sparql11`. A file's base IRI is its `as_uri()`."""
    archive = shared("data/w3c-sparql.tar.gz")
    folder = tempfile.mkdtemp(prefix="w3c-")
    atexit.register(shutil.rmtree, folder, ignore_errors=True)
    with tarfile.open(archive) as tar:
        for member in tar:
            target = Path(folder, member.name).resolve()
            if member.isfile() and target.is_relative_to(Path(folder).resolve()):
                target.parent.mkdir(parents=True, exist_ok=True)
                target.write_bytes(tar.extractfile(member).read())
    return Path(folder).resolve() / "w3c-sparql"


@cache
def entries(pattern="*/*"):
    """The tests that are listed in the manifests of the folders that match, such as `sparql11/entailment`."""
    return [entry for path in sorted(root().glob(f"{pattern}/manifest.ttl")) for entry in _read(path)]


def _read(path):
    manifest = ox.Store()
    manifest.load(path=path, base_iri=path.as_uri(), lenient=True)

    def values(subject, predicate):
        return [quad.object for quad in manifest.quads_for_pattern(subject, ox.NamedNode(predicate), None)]

    def files(nodes):
        iris = (node.value for node in nodes if isinstance(node, ox.NamedNode))
        return tuple(sorted(Path(url2pathname(urlsplit(iri).path)) for iri in iris if iri.startswith("file:")))

    for cell in values(None, MF + "entries"):
        while cell != ox.NamedNode(RDF + "nil"):
            (node,), (cell,) = values(cell, RDF + "first"), values(cell, RDF + "rest")
            for action in values(node, MF + "action")[:1]:
                yield Entry(
                    name=f"{path.parent.relative_to(root()).as_posix()}/{node.value.rpartition('#')[2]}",
                    kind=values(node, RDF + "type")[0].value.rpartition("#")[2],
                    query=next(iter(files([action, *values(action, QT + "query")])), None),
                    data=files(values(action, QT + "data")),
                    graph_data=files(values(action, QT + "graphData")),
                    result=next(iter(files(values(node, MF + "result"))), None),
                    node=node,
                    manifest=manifest,
                )
