"""The embedded store: a read-only Oxigraph over the loaded files."""

import io
import queue
import re
import threading
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from itertools import chain
from typing import IO, Any, cast

import pyoxigraph as ox

from ...grammar.tree import Term
from ..errors import QueryError, StoreError, UsageError, WithProbError
from .base import Dataset, Reply, Request, Row
from .requests import check_deadline, check_rows, projection, select_query, values
from .results import FORMATS, GRAPH_FORMATS, SOLUTION_FORMATS, negotiate
from .snapshots import Snapshot
from .terms import XSD, canonical, is_blank, to_oxigraph

_BLANK_NODE = ox.NamedNode("urn:withprob:blank-node")
_FUNCTIONS = {_BLANK_NODE: lambda label: ox.BlankNode(label.value)}
_CHUNK_BYTES = 1 << 16


class EmbeddedStore:
    stable_blanks = True

    def __init__(self, snapshot: Snapshot) -> None:
        self._snapshot = snapshot
        self.name = snapshot.name
        self.fingerprint = snapshot.fingerprint
        self.prefixes: Mapping[str, str] = snapshot.prefixes

    def select(self, request: Request, *, max_rows: int | None = None, deadline: float | None = None) -> list[Row]:
        check_deadline(deadline)
        reader = _RowReader(len(request.variables), max_rows, deadline)
        for query in self.describe(request):
            try:
                solutions = self._snapshot.database.query(query, custom_functions=_FUNCTIONS)  # type: ignore[arg-type]
                assert isinstance(solutions, ox.QuerySolutions)
                solutions.serialize(cast(IO[bytes], reader), ox.QueryResultsFormat.TSV)
            except (SyntaxError, RuntimeError) as error:
                raise UsageError(f"The store cannot run a part of this query: {error}") from error
            except OSError as error:
                raise StoreError(f"The store failed: {error}") from error
        return reader.finish()

    def select_together(
        self, requests: Sequence[Request], *, max_rows: int | None = None, deadline: float | None = None
    ) -> list[list[Row]]:
        return [self.select(request, max_rows=max_rows, deadline=deadline) for request in requests]

    def describe(self, request: Request) -> list[str]:
        restriction = request.restriction
        if restriction is None:
            return [select_query(request, projection(request), request.pattern)]
        if not restriction.terms:
            return []
        terms = sorted(restriction.terms)
        blanks = [f'"{term[2:]}"' for term in terms if is_blank(term)]
        bindings = values(restriction.variable, terms[: len(terms) - len(blanks)])
        if blanks:
            labelled = (
                f"{values('withprob_label', blanks)} BIND({_BLANK_NODE}(?withprob_label) AS ?{restriction.variable})"
            )
            bindings = f"{{ {bindings} }} UNION {{ {labelled} }}"
        return [select_query(request, projection(request), f"{bindings} {request.pattern}")]

    @contextmanager
    def forward(self, query: str, accept: str, dataset: Dataset, *, deadline: float | None = None) -> Iterator[Reply]:
        pipe = _Pipe(deadline)
        # Oxigraph pushes its output, and a result must stay on the thread that made it.
        threading.Thread(target=self._answer, args=(query, accept, dataset, pipe), daemon=True).start()
        try:
            chunks = pipe.chunks()
            first = next(chunks, b"")
            yield Reply(200, {"content-type": pipe.content_type}, chain([first], chunks))
        finally:
            pipe.abandon()

    def _answer(self, query: str, accept: str, dataset: Dataset, pipe: "_Pipe") -> None:
        try:
            result = self._snapshot.database.query(query, **_dataset_arguments(dataset))
            offered = GRAPH_FORMATS if isinstance(result, ox.QueryTriples) else SOLUTION_FORMATS
            chosen = FORMATS[negotiate(accept, offered) or offered[0]]
            pipe.content_type = chosen.content_type
            result.serialize(cast(IO[bytes], pipe), chosen.writer)  # type: ignore[arg-type]
        except SyntaxError as error:
            pipe.end(_query_error(query, str(error)))
        except RuntimeError as error:
            pipe.end(UsageError(f"The store cannot run this query: {error}"))
        except WithProbError as error:
            pipe.end(error)
        except BaseException as error:  # a panic in Oxigraph is no Exception, and the reader must not wait for ever
            pipe.end(StoreError(f"The store failed: {error}"))
        else:
            pipe.end(None)

    def close(self) -> None:
        self._snapshot.close()


def _dataset_arguments(dataset: Dataset) -> dict[str, Any]:
    if not dataset.default_graphs and not dataset.named_graphs:
        return {}
    return {
        "default_graph": [to_oxigraph(graph) for graph in dataset.default_graphs],
        "named_graphs": [to_oxigraph(graph) for graph in dataset.named_graphs],
    }


def _query_error(query: str, message: str) -> QueryError:
    place = re.match(r"error at (\d+):(\d+): (.*)", message, re.DOTALL)
    if place is None:
        return QueryError(f"The query is not valid SPARQL: {message}")
    line, column = int(place[1]), int(place[2])
    start = max(0, column - 60)
    excerpt = query.split("\n")[line - 1][start : column + 40].replace("\t", " ").rstrip()
    pointer = " " * (column - 1 - start) + "^"
    return QueryError(
        f"Syntax error at line {line}, column {column}: {place[3][:200]}\n{excerpt}\n{pointer}", line, column
    )


class _Terms(dict[str, Term | None]):
    """From a cell of Oxigraph's TSV to its term. Each is worked out once, and rows share the one string."""

    def __missing__(self, cell: str) -> Term | None:
        if not cell:
            term = None
        elif cell[0] in '<"_':
            term = cell if cell.isprintable() and not cell.startswith("<<") else canonical(_spelled_out(cell))
        elif cell in ("true", "false"):
            term = f'"{cell}"^^<{XSD}boolean>'
        elif "e" in cell.lower():
            term = canonical(f'"{cell}"^^<{XSD}double>')
        else:
            term = f'"{cell}"^^<{XSD}{"decimal" if "." in cell else "integer"}>'
        self[cell] = term
        return term


def _spelled_out(cell: str) -> Term:
    (row,) = cast(ox.QuerySolutions, ox.parse_query_results(f"?term\n{cell}\n", ox.QueryResultsFormat.TSV))
    return f"<<( {row[0]} )>>" if isinstance(row[0], ox.Triple) else str(row[0])


class _RowReader:
    """Takes Oxigraph's TSV as it is written. That is much quicker than a Python object for each term."""

    def __init__(self, width: int, max_rows: int | None, deadline: float | None) -> None:
        self._width = width
        self._max_rows = max_rows
        self._deadline = deadline
        self._unread = bytearray()
        self._past_header = False
        self._terms = _Terms()
        self._rows: list[Row] = []

    def write(self, data: bytes) -> int:
        check_deadline(self._deadline)
        self._unread += data
        if len(self._unread) >= _CHUNK_BYTES and b"\n" in data:
            self._read_lines()
        return len(data)

    def flush(self) -> None:
        pass

    def finish(self) -> list[Row]:
        self._read_lines()
        return self._rows

    def _read_lines(self) -> None:
        lines, newline, self._unread = self._unread.rpartition(b"\n")
        text = (lines + newline).decode()
        if not self._past_header:
            text, self._past_header = text.partition("\n")[2], True
        if self._width:
            terms = map(self._terms.__getitem__, text.replace("\n", "\t").split("\t")[:-1])
            self._rows += zip(*[terms] * self._width, strict=True)
        else:
            self._rows += [()] * text.count("\n")
        check_rows(len(self._rows), self._max_rows)


class _Pipe:
    """Carries an answer from the thread that writes it to the one that sends it, a few chunks at a time."""

    def __init__(self, deadline: float | None) -> None:
        self.content_type = ""
        self._deadline = deadline
        self._buffer = io.BytesIO()
        self._queue: queue.Queue[tuple[bytes, bool] | Exception] = queue.Queue(maxsize=4)
        self._abandoned = False

    def write(self, data: bytes) -> int:
        if self._abandoned:
            raise StoreError("Nobody reads the answer.")
        check_deadline(self._deadline)
        self._buffer.write(data)
        if self._buffer.tell() >= _CHUNK_BYTES:
            self._queue.put((self._buffer.getvalue(), False))
            self._buffer = io.BytesIO()
        return len(data)

    def flush(self) -> None:
        pass

    def end(self, error: Exception | None) -> None:
        self._queue.put(error or (self._buffer.getvalue(), True))

    def chunks(self) -> Iterator[bytes]:
        last = False
        while not last:
            item = self._queue.get()
            if isinstance(item, Exception):
                raise item
            chunk, last = item
            yield chunk

    def abandon(self) -> None:
        self._abandoned = True
        while not self._queue.empty():
            self._queue.get()
