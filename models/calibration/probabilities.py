"""From the log odds of the shortlist to the probabilities of all pairs."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

import numpy as np
from scipy.special import expit

from ..arrays import Doubles, Floats, Ids, Mask, maxima_by, sums_by
from ..data.copies import Implication
from ..data.dataset import Dataset
from ..reranker.features import Shortlist
from ..saturation import ALMOST_ONE, saturate
from .base_rates import base_table
from .constraints import discount_cycles, hierarchies, keep_within_limits, order_hierarchy
from .missing import Missing, odds_of
from .peers import Traits
from .records import Record
from .table import Probabilities, ratios
from .twins import find_twins, lone_halves
from .whether import End

_MOST_RESCALING, _RESCALING = 2, 0.75
"""Rescaling all the way overstated the likeliest artists of Last.fm by a fifth, and none understated all by a third."""
_NO_FLUKE = 10
_IF_COMPLETE, _IF_NOT = 0.4, 0.9
"""The chance that a pair which breaks a strong pattern is a gap and no exception, by how complete the data looks."""
_FEW_FACTS = 100
_DEFINING = 4
"""The power of the coverage that lifts the ceiling: by two thirds where nine facts in ten follow a strong pattern."""


@dataclass(frozen=True)
class Estimated:
    table: Probabilities
    whether: tuple[Doubles, Doubles]
    """For each candidate at each end, the chance that it lacks a value."""


def estimate_links(
    traits: Traits, records: Mapping[str, Record], missing: Mapping[str, Missing], pairs: Shortlist, log_odds: Floats
) -> Iterator[tuple[str, Estimated]]:
    """Give the probabilities of each link target that `missing` has."""
    dataset, layout, twins = traits.dataset, traits.dataset.layout, find_twins(traits.dataset.graph)
    for group in hierarchies(dataset, [name for name in missing if name in records]):
        found = {}
        for name in group:
            target, record = layout.targets[name], records[name]
            subjects = End(traits, target, 0, missing[name])
            ends = subjects, subjects if name in layout.symmetric else End(traits, target, 1, missing[name])
            table = base_table(dataset, ends, *_listed(pairs, log_odds, ends), record, missing[name].odds)
            found[name] = _estimate(dataset, table, record, missing[name], twins)
        order_hierarchy(dataset, {name: one.table for name, one in found.items()})
        yield from found.items()


def _estimate(
    dataset: Dataset, table: Probabilities, record: Record, missing: Missing, twins: Sequence[Implication]
) -> Estimated:
    """The `table` comes with each listed pair's chance of being a hidden fact."""
    chances, ends, target = table.values, table.ends, dataset.layout.targets[table.ends[0].directed.property]
    # The networks' odds need examples that lack nothing. None is unlinked, or where all have a value.
    is_judged = ~(ends[0].is_unlinked[table.cells[0]] | ends[1].is_unlinked[table.cells[1]] | ("one" in target.values))
    at_random = _at_random(chances, is_judged, len(dataset.graph.relations[target.name]), record, missing)
    at_random = np.maximum(at_random, lone_halves(dataset.graph, twins, table, missing))
    fitting = [
        ratios(end.most_at_random(), sums_by(own, at_random, len(end.nodes))).clip(max=1)[own]
        for end, own in zip(ends, table.cells, strict=True)
    ]
    table.values = at_random = at_random * np.minimum(*fitting)

    best = [maxima_by(own, chances, len(end.nodes)).clip(1e-30) for end, own in zip(ends, table.cells, strict=True)]
    whether, lacking, factors = [], [], []
    for side, end in enumerate(ends):
        own, others = table.cells[side], table.cells[1 - side]
        sums = sums_by(own, chances, len(end.nodes))
        leads = ratios(best[side], sums) * (sums > 0)
        which = chances * (record.leads[side].trust(leads, 1 - record.unlisted) / sums.clip(1e-30))[own]
        # A value that has room for one goes to the likeliest of those who want it.
        which *= 1 - (ends[1 - side].exclusivity() * (ends[1 - side].degrees == 0))[others] * (
            1 - chances / best[1 - side][others]
        )
        rules, which = end.chance_of_gap(leads, record.leads[side]), 1 - (1 - which) ** end.shortfalls[own]
        # Of an entity without links the networks give this themselves, and know when its words point to nothing.
        which = np.where(end.is_unlinked[own] & (end.values != "one"), chances, which)
        table.values = np.maximum(table.values, rules[own] * which + (1 - rules[own]) * at_random)
        whether.append(rules + (1 - rules) * saturate(sums_by(own, at_random, len(sums))))
        lacking.append(np.where(end.degrees, rules, whether[-1]) * end.shortfalls)
        is_unasked = (leads == 0) & (side == target.key_is_object or table.symmetric or end.values == "one")
        factors.append(table.factors[side] * ratios(lacking[-1] * is_unasked, table.unlisted_sums(side)).clip(1))
    table.factors = factors[0], factors[1]

    discount_cycles(dataset, table, missing.odds)
    keep_within_limits(dataset, table, lacking)
    table.values = table.values.clip(max=ALMOST_ONE)
    return Estimated(table, (whether[0], whether[1]))


def _at_random(chances: Doubles, is_judged: Mask, facts: int, record: Record, missing: Missing) -> Doubles:
    """Each pair's chance of being a fact that went missing at random."""
    rates = chances / (1 - chances) * is_judged / record.share
    # With every fact in sight, entities look fuller than in a hold-out. Together they lack about the same share.
    absent = facts * missing.odds * (1 - record.unlisted)
    rates *= (
        np.clip(absent / max(saturate(rates * missing.odds).sum(), 1e-30), 1 / _MOST_RESCALING, _MOST_RESCALING)
        ** _RESCALING
    )
    if missing.is_given:
        return saturate(rates * missing.odds)
    # A pair that breaks a strong pattern may be an exception: an actor in all of a series but one film may have skipped
    # it. That is likelier where rates above 1 show that less is missing than was assumed, and where facts are few. It
    # is unlikely where the pattern all but defines the property.
    highest = np.partition(np.append(rates, np.zeros(_NO_FLUKE)), -_NO_FLUKE)[-_NO_FLUKE:].mean()
    trust = _IF_COMPLETE + (_IF_NOT - _IF_COMPLETE) / max(highest * odds_of(missing.assumed), 1)
    ceiling = 1 - (1 - record.coverage**_DEFINING) * (1 - trust * facts / (facts + _FEW_FACTS))
    return np.asarray(ceiling * saturate(rates * missing.odds / ceiling))


def _listed(pairs: Shortlist, log_odds: Floats, ends: tuple[End, End]) -> tuple[tuple[Ids, Ids], Doubles]:
    """One relation's part of the shortlist, as subjects and objects, and its chances."""
    span = slice(*pairs.slots.searchsorted(np.array([ends[0].slot, ends[1].slot + 1], np.int32)))
    own, is_turned = pairs[span], pairs.slots[span] != ends[0].slot
    listed = np.where(is_turned, own.values, own.entities), np.where(is_turned, own.entities, own.values)
    return listed, expit(log_odds[span].astype(np.float64).clip(-30, 30))
