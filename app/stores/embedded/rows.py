"""From an answer of the embedded Oxigraph to rows of terms, by way of its TSV."""

import pyoxigraph as ox

from ....grammar.tree import Term
from ...rdf.terms import from_oxigraph
from ...rdf.vocabulary import XSD
from ..base import Row
from ..requests import check_deadline, check_rows

_CHUNK_BYTES = 1 << 16


class _Terms(dict[str, Term | None]):
    """From a cell to its term. Each is worked out once, and rows share the one string."""

    def __missing__(self, cell: str) -> Term | None:
        if not cell:
            term = None
        elif cell[0] in '<"_' and cell.isprintable() and not cell.startswith("<<"):
            term = cell
        elif cell.isdecimal():
            term = f'"{cell}"^^<{XSD}integer>'
        else:  # TSV has Turtle's short forms, and escapes less than N-Triples does
            (row,) = ox.parse_query_results(f"?term\n{cell}\n", ox.QueryResultsFormat.TSV)  # type: ignore[misc]
            term = from_oxigraph(row[0])
        self[cell] = term
        return term


class RowReader:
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
