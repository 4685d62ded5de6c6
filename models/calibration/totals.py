"""What takes a target's whole table to work out. With that kept, a part of the table can be worked out by itself."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field

import numpy as np

from ..arrays import NO_IDS, Doubles, Floats, Ids, Mask, flags
from .missing import Missing
from .peers import Scope
from .whether import End


@dataclass(frozen=True)
class Margins:
    """For the candidates at one end that have listed pairs, numbers that depend on all of those, such as their sum."""

    nodes: Ids = field(default_factory=lambda: NO_IDS)
    numbers: Mapping[str, Floats] = field(default_factory=dict)


@dataclass(frozen=True)
class Totals:
    missing: Missing
    scopes: Sequence[Sequence[Scope]]
    """For each end, as are the margins."""
    margins: Sequence[Margins] = ()
    constants: Mapping[str, float] = field(default_factory=dict)
    """As learning found them. They follow a few extreme pairs, and would move every estimate at every refresh."""


class Tally:
    """The `Totals` of a table while it is worked out."""

    def __init__(
        self,
        ends: Sequence[End],
        constants: Mapping[str, float],
        earlier: Sequence[Margins] = (),
        is_whole: Mask | None = None,
    ) -> None:
        """Given `earlier` margins, the table lists all pairs only of the nodes that are marked in `is_whole`."""
        self._ends, self.constants = ends, dict(constants)
        self._numbers: list[dict[str, Doubles]] = [{} for _ in ends]
        self._earlier, self._kept = [], []
        for end, margins in zip(ends, earlier or [Margins()] * len(ends), strict=True):
            is_kept = end.positions[margins.nodes] >= 0
            is_kept &= True if is_whole is None else ~is_whole[margins.nodes]
            self._kept.append(end.positions[margins.nodes[is_kept]])
            self._earlier.append({name: own[is_kept] for name, own in margins.numbers.items()})

    def constant(self, name: str, work_out: Callable[[], float]) -> float:
        """Give a number of the whole table: the earlier one, if there is one."""
        if name not in self.constants:
            self.constants[name] = float(work_out())
        return self.constants[name]

    def margin(self, name: str, side: int, numbers: Doubles) -> Doubles:
        """Take a number for each candidate at one end, and put the earlier one back where pairs are left out."""
        if name in self._earlier[side]:
            numbers[self._kept[side]] = self._earlier[side][name]
        self._numbers[side][name] = numbers
        return numbers

    def is_partial(self, side: int) -> Mask:
        """Tell for the candidates at one end whether the table leaves out pairs of theirs."""
        return flags(self._kept[side], len(self._ends[side].nodes))

    def totals(self, missing: Missing, is_listed: Sequence[Mask]) -> Totals:
        """`is_listed` tells for the candidates at each end whether this table has a pair of theirs."""
        margins = []
        for end, numbers, wanted, kept in zip(self._ends, self._numbers, is_listed, self._kept, strict=True):
            wanted[kept] = True
            margins.append(
                Margins(end.nodes[wanted], {name: own[wanted].astype(np.float32) for name, own in numbers.items()})
            )
        return Totals(missing, [end.scopes for end in self._ends], margins, self.constants)
