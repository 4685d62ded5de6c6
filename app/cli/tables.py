"""Tables for people. They are laid out here because rich's take a minute for 100,000 rows."""

import math
import shutil
import sys
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import chain, zip_longest

import click

from .terminal import in_colour, visible, write_bytes

_GAP = "  "
_BAR_WIDTH = 10
_NARROWEST = 8


@dataclass(frozen=True, slots=True)
class Cell:
    text: str
    colour: str | None = None
    right: bool = False


def number(value: float | None, spelling: str = ",") -> Cell:
    return Cell("" if value is None else format(value, spelling), right=True)


def figure(estimate: float) -> str:
    """An estimate is never rounded to 1 or 0."""
    return ">0.999" if estimate > 0.999 else f"{estimate:.3f}" if estimate >= 0.001 else f"{estimate:.1e}"


def probability(value: float) -> Cell:
    """A bar and a figure. Only a fact's bar is full."""
    if value >= 1:
        return Cell("█" * _BAR_WIDTH + " 1", "green")
    whole, eighths = divmod(math.floor(value * _BAR_WIDTH * 8), 8)
    return Cell(f"{'█' * whole + ' ▏▎▍▌▋▊▉'[eighths]:{_BAR_WIDTH}} {figure(value)}", "cyan")


def print_table(headings: Sequence[str], rows: Sequence[Sequence[Cell | str]]) -> None:
    """On a terminal, long cells are folded to fit it. Nothing is ever cut off."""
    room = shutil.get_terminal_size().columns if sys.stdout.isatty() else sys.maxsize
    write_bytes(f"{line}\n".encode() for line in lay_out(headings, rows, room, in_colour(sys.stdout.isatty())))


def lay_out(headings: Sequence[str], rows: Sequence[Sequence[Cell | str]], room: int, colour: bool) -> Iterator[str]:
    from rich.cells import cell_len, chop_cells

    body = [[Cell(cell) if isinstance(cell, str) else cell for cell in row] for row in rows]
    head = [Cell(text, right=bool(body) and body[0][at].right) for at, text in enumerate(headings)]
    natural = [max(cell_len(visible(cell.text)) for cell in column) for column in zip(head, *body, strict=True)]
    widths = _fitted(natural, room - len(_GAP) * (len(natural) - 1))
    rule = [Cell("─" * width, "bright_black") for width in widths]
    for row in chain([head, rule], body):
        texts = [visible(cell.text) for cell in row]
        folded = [chop_cells(text, w) if cell_len(text) > w else [text] for text, w in zip(texts, widths, strict=True)]
        for pieces in zip_longest(*folded, fillvalue=""):
            line = []
            for piece, cell, width in zip(pieces, row, widths, strict=True):
                padding = " " * (width - cell_len(piece))
                if colour and (cell.colour or row is head):
                    piece = click.style(piece, fg=cell.colour, bold=row is head or None)
                line.append(padding + piece if cell.right else piece + padding)
            yield _GAP.join(line).rstrip()


def _fitted(widths: Sequence[int], room: int) -> list[int]:
    """Narrow columns keep their width, and the wide ones share what is left."""
    fitted = list(widths)
    for done, column in enumerate(sorted(range(len(widths)), key=widths.__getitem__)):
        fitted[column] = min(widths[column], max(room // (len(widths) - done), _NARROWEST))
        room -= fitted[column]
    return fitted
