"""RDF files as people have them: finding them, and reading them or saying what is wrong, and where."""

import bz2
import codecs
import gzip
import logging
import lzma
import os
import zlib
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO, Any, cast

import pyoxigraph as ox

from ...grammar.tree import Term
from ..errors import UsageError
from .terms import canonical, from_oxigraph, mend_iri

log = logging.getLogger(__name__)

_FORMATS = {
    ".ttl": ox.RdfFormat.TURTLE,
    ".nt": ox.RdfFormat.N_TRIPLES,
    ".nq": ox.RdfFormat.N_QUADS,
    ".trig": ox.RdfFormat.TRIG,
    ".n3": ox.RdfFormat.N3,
    ".rdf": ox.RdfFormat.RDF_XML,
    ".rdfs": ox.RdfFormat.RDF_XML,
    ".owl": ox.RdfFormat.RDF_XML,
    ".jsonld": ox.RdfFormat.JSON_LD,
}
# Most files with these endings are not RDF, so they are read only when named, and not in a folder.
_FORMATS_IF_NAMED = {".xml": ox.RdfFormat.RDF_XML, ".json": ox.RdfFormat.JSON_LD}
_COMPRESSIONS: dict[str, Callable[[Path, str], Any]] = {".gz": gzip.open, ".bz2": bz2.open, ".xz": lzma.open}
_ENDINGS = f"{', '.join(_FORMATS)}, each also with {', '.join(_COMPRESSIONS)}"


def read_triples(paths: Iterable[str | Path]) -> list[tuple[Term, Term, Term]]:
    """Each triple of these files and folders once, in canonical terms."""
    triples = (
        (str(quad.subject), str(quad.predicate), canonical(from_oxigraph(quad.object)))
        for path in find_files(paths)
        for quad in RdfFile(path).quads()
    )
    return list(dict.fromkeys(triples))


def find_files(paths: Iterable[str | Path], skip: Path | None = None) -> list[Path]:
    """The named files, and the RDF files in and below the named folders but for `skip` and hidden ones."""
    found: dict[Path, Path] = {}
    for path in map(Path, paths):
        path = path.expanduser()
        if path.is_dir():
            files = list(_files_below(path, skip.resolve() if skip else None))
            if not files:
                raise UsageError(f"The folder {path} holds no RDF file ({_ENDINGS}).")
        elif not path.exists():
            raise UsageError(f"{path}: there is no such file or folder.")
        elif _ending(path) not in _FORMATS | _FORMATS_IF_NAMED:
            raise UsageError(f"{path}: the ending does not name an RDF format. Use one of {_ENDINGS}.")
        else:
            files = [path]
        for file in files:
            found.setdefault(file.resolve(), file.absolute())
    return [found[real] for real in sorted(found)]


def _files_below(folder: Path, skip: Path | None) -> Iterator[Path]:
    for parent, folders, names in os.walk(folder):
        folders[:] = [name for name in folders if name[0] != "." and Path(parent, name).resolve() != skip]
        yield from (Path(parent, name) for name in names if name[0] != "." and _ending(Path(name)) in _FORMATS)


def _ending(path: Path) -> str:
    uncompressed = Path(path.stem) if path.suffix.lower() in _COMPRESSIONS else path
    return uncompressed.suffix.lower()


class RdfFile:
    def __init__(self, path: Path) -> None:
        self.path = path
        self.format = (_FORMATS | _FORMATS_IF_NAMED)[_ending(path)]
        self.prefixes: dict[str, str] = {}

    def quads(self) -> Iterator[ox.Quad]:
        try:
            try:
                deque(self._parse(lenient=False), maxlen=0)
            except SyntaxError:
                yield from map(_mended, self._parse(lenient=True))
            else:
                yield from self._parse(lenient=True)
        except (SyntaxError, ValueError, OSError, EOFError, zlib.error, lzma.LZMAError) as error:
            raise UsageError(f"{self.path}: {error}") from error

    def _parse(self, lenient: bool) -> Iterator[ox.Quad]:
        with self._open() as stream:
            parser = ox.parse(
                stream, self.format, base_iri=self.path.as_uri(), rename_blank_nodes=True, lenient=lenient
            )
            yield from parser
            self.prefixes = parser.prefixes

    @contextmanager
    def _open(self) -> Iterator[IO[bytes]]:
        with _COMPRESSIONS.get(self.path.suffix.lower(), open)(self.path, "rb") as stream:
            if stream.read(3) != codecs.BOM_UTF8:
                stream.seek(0)
            yield cast(IO[bytes], stream)


def _mended(quad: ox.Quad) -> ox.Quad:
    return ox.Quad(*(ox.NamedNode(mend_iri(part.value)) if isinstance(part, ox.NamedNode) else part for part in quad))
