"""Putting the cells that were worked out again among those of an earlier prediction."""

import numpy as np

from ..arrays import Floats, Ids, Mask
from ..calibration.table import Probabilities
from ..kernels import Csr, compiled, ids
from .overlay import Lines, Overlay
from .prediction import Prediction


def spliced(earlier: Prediction, table: Probabilities, is_whole: Mask) -> Overlay:
    """The table has every cell of the nodes that are marked in `is_whole`, and every cell that is ruled out."""
    ends, (rows, columns) = table.ends, table.cells
    taken = is_whole[ends[0].nodes][rows] | is_whole[ends[1].nodes][columns] | (table.values == 0)
    shape = len(ends[0].nodes), len(ends[1].nodes)
    new = Overlay.of(rows[taken], columns[taken], table.values[taken].astype(np.float32), shape, table.symmetric)
    moved = [
        ids(np.where(is_whole[axis.nodes], -1, end.positions[axis.nodes]))
        for axis, end in zip((earlier.subjects, earlier.objects), ends, strict=True)
    ]
    old = earlier.overlays[0]
    by_row = _merged(old.by_row, new.by_row, *moved)
    return Overlay(by_row, by_row if table.symmetric else _merged(old.by_column, new.by_column, *moved[::-1]))


def _merged(old: Lines, new: Lines, rows: Ids, columns: Ids) -> Lines:
    """`rows` and `columns` have today's position of each old one, or -1 if its entries are to go."""
    sources, size = np.full(new.height, -1, np.int32), len(old.columns) + len(new.columns)
    sources[rows[rows >= 0]] = np.flatnonzero(rows >= 0)
    out = starts, positions, values = (
        np.zeros(new.height + 1, np.int32),
        np.empty(size, np.int32),
        np.empty(size, np.float32),
    )
    _merge(_read_only(old), _read_only(new), sources, columns, out)
    filled = np.flatnonzero(np.diff(starts)).astype(np.int32)
    return Lines(new.height, filled, starts[filled + 1], positions[: starts[-1]], values[: starts[-1]])


def _read_only(lines: Lines) -> tuple[Ids, Ids, Floats]:
    """Mapped arrays are, and numba would compile the loop once more for those that are not."""
    starts, columns, values = lines.starts.view(), lines.columns.view(), lines.values.view()
    starts.flags.writeable = columns.flags.writeable = values.flags.writeable = False
    return starts, columns, values


@compiled
def _merge(old: Csr, new: Csr, sources: Ids, moved: Ids, out: Csr) -> None:
    """Merge each new row with the old one that is its source, if any. Where both have an entry, the new one wins."""
    (old_starts, old_columns, old_values), (new_starts, new_columns, new_values) = old, new
    starts, columns, values = out
    size = 0
    for row, source in enumerate(sources):
        place, stop = new_starts[row], new_starts[row + 1]
        for entry in range(old_starts[source], old_starts[source + 1]) if source >= 0 else range(0):
            column = moved[old_columns[entry]]
            is_kept = column >= 0
            while place < stop and new_columns[place] <= column:
                is_kept &= new_columns[place] < column
                columns[size], values[size] = new_columns[place], new_values[place]
                place, size = place + 1, size + 1
            if is_kept:
                columns[size], values[size] = column, old_values[entry]
                size += 1
        for entry in range(place, stop):
            columns[size], values[size] = new_columns[entry], new_values[entry]
            size += 1
        starts[row + 1] = size
