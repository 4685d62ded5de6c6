"""Numbers and dates as the rules about them read them, here and in SPARQL.

A rule's `terms` have its scale: `YEARS` for dates and for whole numbers that are years, `PLAIN` for other numbers,
or the datatype that names a unit.
"""

import math
from collections import Counter

import numpy as np

from ..arrays import Doubles, Ids
from ..data.datatypes import DATES, NUMBERS, retyped
from ..data.quantities import magnitude
from ..data.schema import Directed
from ..data.terms import XSD
from .base import FEWEST
from .index import TripleIndex

YEARS, PLAIN = DATES[0], NUMBERS[1]
_YEARS = (-3000, 2200)


def scales_of(index: TripleIndex, name: str) -> list[str]:
    """List the scales on which a property has enough values."""
    values, counts = index.pairs(Directed(name)).values, Counter[str]()
    for kind, count in Counter(index.datatypes[values].tolist()).items():
        is_unit = kind and not kind.startswith("<http://www.w3.org/")
        counts[YEARS if kind in DATES else PLAIN if kind in NUMBERS else kind if is_unit else ""] += count
    found = [scale for scale, count in counts.items() if scale and count >= FEWEST]
    found = [scale for scale in found if np.isfinite(on_scale(index, values, scale)).sum() >= FEWEST]
    return sorted({YEARS if scale == PLAIN and _are_years(index, values) else scale for scale in found})


def on_scale(index: TripleIndex, nodes: Ids, scale: str, *, whole_years: bool = True) -> Doubles:
    """Give each node's number or year, or NaN."""
    kinds = index.datatypes[nodes]
    if scale in (YEARS, PLAIN):
        numbers = np.where(np.isin(kinds, (*NUMBERS, *DATES * (scale == YEARS))), index.magnitudes[nodes], np.nan)
        return np.floor(numbers) if scale == YEARS and whole_years else numbers
    numbers = np.full(len(nodes), np.nan)
    numbers[kinds == scale] = [magnitude(retyped(index.terms[n], [NUMBERS[2]]) or "") for n in nodes[kinds == scale]]
    return numbers


def in_sparql(variable: str, scale: str) -> str:
    """Give the expression for what `on_scale` does. Where that has NaN, it fails."""
    text = f"STR({variable})"
    if scale == YEARS:
        test = f"DATATYPE({variable}) IN ({', '.join(DATES)}) || isNumeric({variable})"
        text = f'REPLACE({text}, "^(-?[0-9]+).*$", "$1")'
    else:
        test = f"isNumeric({variable})" if scale == PLAIN else f"DATATYPE({variable}) = {scale}"
    return f'<{XSD}double>(IF({test}, {text}, ""))'


def outward(low: float, high: float) -> tuple[float, float]:
    """Widen a range to round numbers.

    >>> outward(1774.2, 2164.9), outward(0.0317, 52_400)
    ((1770.0, 2170.0), (0.031, 53000.0))
    """

    def rounded(bound: float, direction: int) -> float:
        step = 10.0 ** (math.floor(math.log10(min(abs(bound) or math.inf, high - low))) - 1)
        return float(f"{direction * math.ceil(direction * bound / step) * step:.12g}") + 0.0

    return rounded(low, -1), rounded(high, 1)


def _are_years(index: TripleIndex, values: Ids) -> bool:
    numbers = on_scale(index, values, PLAIN)
    numbers = numbers[~np.isnan(numbers)]
    low, middle, high = np.quantile(numbers, [0.05, 0.5, 0.95])
    return bool(_YEARS[0] <= low and middle >= 1000 and high <= _YEARS[1] and (numbers % 1 == 0).all())
