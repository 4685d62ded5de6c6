"""One number or date comes before another, or lies at a usual distance from it: at one entity, or across a link."""

import re
from abc import abstractmethod
from collections.abc import Iterator
from contextlib import suppress
from datetime import datetime
from itertools import product
from typing import ClassVar, NamedTuple

import numpy as np

from ..arrays import Doubles, Ids, Integers, Mask, contains, ids_of, locate, run_starts
from ..data.datatypes import DATES
from ..data.rules import Breach, Rule
from ..data.schema import Directed
from ..data.terms import RDF_TYPE, datatype, lexical_form
from .base import FEWEST, LEAST_SHARE, Kind, Outcome
from .quantities import YEARS, double, in_sparql, on_scale, outward, scales_of
from .strength import suspicion
from .words import bound, pattern, quoted

_SAMPLE = 2000
_LEAST_BY_CHANCE = 0.1
"""If values that are paired at random break a rule less often, it only repeats where each of them lies."""
_MARGIN = 1
"""Beyond the middle nine tenths of the distances, in widths of those."""
_EDIT_TIMES = frozenset(
    f"<{namespace}{name}>"
    for namespace, names in {
        "http://purl.org/dc/terms/": "created modified",
        "http://purl.org/pav/": "createdOn lastUpdateOn",
        "http://schema.org/": "dateModified",
        "https://schema.org/": "dateModified",
    }.items()
    for name in names.split()
)
"""They tell in which order records were typed in, and links are added at any time."""
_DAY = "^-?[0-9]+((-[0-9][0-9]){0,2})([^:0-9].*)?$"
"""Its first group has the month and the day, as far as a date has them."""


class _Sample(NamedTuple):
    """Pairs of an entity's `first` value and the `second` one that a rule's path leads to."""

    rule: Rule
    first: Doubles
    second: Doubles

    def turned(self) -> "_Sample":
        *links, (other, _) = self.rule.path
        path = (*(link.turned() for link in links), Directed(self.rule.property))
        return _Sample(self.rule._replace(property=other, path=path), self.second, self.first)

    def says_something(self, low: float, high: float) -> bool:
        """Whether the distances nearly all lie within bounds, and not by chance. An entity's dates always relate."""
        real, chance = (self.second - first for first in (self.first, np.random.default_rng(0).permutation(self.first)))
        breaks, by_chance = (((each < low) | (each > high)).mean() for each in (real, chance))
        are_own_dates = self.rule.terms == (YEARS,) and len(self.rule.path) == 1
        return bool(breaks <= 1 - LEAST_SHARE and (are_own_dates or by_chance >= max(_LEAST_BY_CHANCE, 4 * breaks)))


class _Comparison(Kind):
    """The `path` leads to the later value, and the `terms` have the scale of both."""

    needs: ClassVar[tuple[str, ...]] = ("path", "terms")

    def check(self, rule: Rule) -> Outcome:
        index, own = self.index, self.index.own(rule)
        places, walks = index.walks(own.holders, rule.path)
        values = np.c_[own.values[places], walks.ends]
        distances = on_scale(index, values[:, 1], rule.terms[0]) - on_scale(index, values[:, 0], rule.terms[0])
        known = ~np.isnan(distances)
        holders, facts, distances = walks.starts[known], np.c_[own.facts[places], walks.facts][known], distances[known]
        holds, breaches = self._holds(rule, distances, values[known]), []
        for case, weights in zip(ids_of(~holds).tolist(), suspicion(facts, holds).tolist(), strict=True):
            triples = tuple(map(index.triple, facts[case].tolist()))
            breaches.append(Breach((index.terms[holders[case]],), triples, weights=tuple(weights)))
        return Outcome(int(holds.sum()), breaches)

    def shape(self, rule: Rule) -> str:
        distance = f"{in_sparql('?other', rule.terms[0])} - {in_sparql('?value', rule.terms[0])}"
        later = f"$this {self.shapes.sparql(rule, rule.path)} ?other BIND({distance} AS ?distance)"
        return self.shapes.without(rule, f"{later} FILTER({self._breaks_in_sparql(rule)})")

    @abstractmethod
    def _holds(self, rule: Rule, distances: Doubles, values: Ids) -> Mask: ...

    @abstractmethod
    def _breaks_in_sparql(self, rule: Rule) -> str: ...

    def _samples(self) -> Iterator[_Sample]:
        """Each two quantities that can be compared, turned so that the second is mostly the larger."""
        index, columns, seen = self.index, {}, set[bytes]()
        for name in index.all_properties:
            for scale in scales_of(index, name, FEWEST):
                pairs = index.pairs(Directed(name))
                numbers = on_scale(index, pairs.values, scale, whole_years=False)
                holders, numbers = pairs.holders[~np.isnan(numbers)], numbers[~np.isnan(numbers)]
                columns[name, scale] = holders[run_starts(holders)], np.append(numbers[run_starts(holders)], np.nan)

        def read(nodes: Integers) -> dict[tuple[str, str], Doubles]:
            found = {key: numbers[locate(holders, nodes)] for key, (holders, numbers) in columns.items()}
            return {key: numbers for key, numbers in found.items() if np.isfinite(numbers).sum() >= FEWEST}

        def compared(links: tuple[Directed, ...], starts: Ids, ends: Ids, only: object = None) -> Iterator[_Sample]:
            step = 1 + len(starts) // _SAMPLE
            for (one, first), (other, second) in product(read(starts[::step]).items(), read(ends[::step]).items()):
                # Across a link, only dates and the same quantity are of one dimension for sure.
                is_comparable = one == other or one[1] == YEARS if links else only == one < other
                is_comparable &= not links or _EDIT_TIMES.isdisjoint((one[0], other[0]))
                both = np.isfinite(first + second)
                if is_comparable and one[1] == other[1] and both.sum() >= FEWEST:
                    rule = Rule(self.claim, one[0], path=(*links, Directed(other[0])), terms=(one[1],))
                    sample = _Sample(rule, first[both], second[both])
                    sample = sample if np.sign(sample.second - sample.first).sum() >= 0 else sample.turned()
                    # A property and its subproperty, or the two ways of a mutual one, may give the same pairs.
                    content = np.sort(sample.first + 1j * sample.second).tobytes()
                    if content not in seen and not {one[0], other[0]}.isdisjoint(index.properties):
                        seen.add(content)
                        yield sample

        for key, (holders, _) in columns.items():
            yield from compared((), holders, holders, key)
        measured = np.unique(np.concatenate([[-1], *(holders for holders, _ in columns.values())]))
        for name in (name for name in index.all_properties if name != RDF_TYPE and columns):
            pairs = index.pairs(Directed(name))
            pairs = pairs[contains(measured, pairs.holders) & contains(measured, pairs.values)]
            if len(pairs) >= FEWEST:
                yield from compared((Directed(name),), pairs.holders, pairs.values)


def _compared(rule: Rule, relation: str) -> str:
    *links, (other, _) = rule.path
    if not links:
        return f"An entity’s {quoted(other)} {relation} its {quoted(rule.property)}."
    steps = ", and ".join(pattern(chr(65 + i), link, chr(66 + i)) for i, link in enumerate(links))
    return f"If {steps}, then {chr(65 + len(links))}’s {quoted(other)} {relation} A’s {quoted(rule.property)}."


class Order(_Comparison):
    claim, strictness = "order", 0.5

    def mine(self) -> Iterator[Rule]:
        for sample in self._samples():
            if (sample.first < sample.second).any() and sample.says_something(0, np.inf):
                yield sample.rule

    @staticmethod
    def sentence(rule: Rule) -> str:
        return _compared(rule, "is no earlier than" if rule.terms == (YEARS,) else "is at least")

    def _holds(self, rule: Rule, distances: Doubles, values: Ids) -> Mask:
        holds = distances >= 0
        for case in ids_of(abs(distances) <= 1).tolist() if rule.terms == (YEARS,) else ():
            one, other = (self.index.terms[value] for value in values[case].tolist())
            holds[case] = not _is_later(one, other, distances[case])
        return holds

    def _breaks_in_sparql(self, rule: Rule) -> str:
        if rule.terms != (YEARS,):
            return "?distance < 0"
        one, other = (f'REPLACE(STR(?{name}), "{_DAY}", "$1")' for name in ("value", "other"))
        by_day = f"SUBSTR({one}, 1, STRLEN({other})) > SUBSTR({other}, 1, STRLEN({one}))"
        are_times = f"DATATYPE(?value) = {DATES[1]} && DATATYPE(?other) = {DATES[1]}"
        are_times += ' && (TZ(?value) = "") = (TZ(?other) = "")'
        return f"IF(COALESCE({are_times}, false), ?value > ?other, ?distance < 0 || ?distance = 0 && {by_day})"


def _is_later(one: str, other: str, years_between: float) -> bool:
    """Of two dates, as far as the less exact one tells. Times count if both have a time zone, or neither."""
    texts = lexical_form(one), lexical_form(other)
    if datatype(one) == datatype(other) == DATES[1]:
        with suppress(ValueError, TypeError):
            return datetime.fromisoformat(texts[0]) > datetime.fromisoformat(texts[1])
    days = [re.sub(_DAY, r"\1", text) for text in texts]
    return years_between < 0 or (years_between == 0 and days[0][: len(days[1])] > days[1][: len(days[0])])


class Distance(_Comparison):
    claim, needs, strictness, interest = "distance", ("path", "terms", "bounds"), 0.2, 0.7

    def mine(self) -> Iterator[Rule]:
        for sample in self._samples():
            low, high = np.quantile(distances := sample.second - sample.first, [0.05, 0.95])
            # Values that are mostly equal, or dates within a year, have no distance to speak of.
            if np.median(np.abs(distances)) <= (sample.rule.terms == (YEARS,)) / 2:
                continue
            margin = _MARGIN * (high - low) + (sample.rule.terms == (YEARS,))
            if margin and sample.says_something(*(bounds := outward(low - margin, high + margin))):
                yield sample.rule._replace(bounds=bounds)

    @staticmethod
    def sentence(rule: Rule) -> str:
        assert rule.bounds
        (low, high), is_date = rule.bounds, rule.terms == (YEARS,)
        unit, below, above = (" years", "before", "after") if is_date else ("", "below", "above")
        start = f"{bound(-low)}{unit} {below}" if low < 0 else bound(low)
        return _compared(rule, f"lies from {start} to {bound(high)}{unit} {above}")

    def _holds(self, rule: Rule, distances: Doubles, values: Ids) -> Mask:
        assert rule.bounds
        return (rule.bounds[0] <= distances) & (distances <= rule.bounds[1])

    def _breaks_in_sparql(self, rule: Rule) -> str:
        assert rule.bounds
        return f"?distance < {double(rule.bounds[0])} || ?distance > {double(rule.bounds[1])}"
