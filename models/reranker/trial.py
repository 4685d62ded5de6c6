"""One hold-out, run as the whole graph will be: what the shortlist finds, and the examples and questions it gives."""

from dataclasses import dataclass

import numpy as np

from ..arrays import Doubles, Floats, Mask, contains, count_true, flags, locate, pair_keys, scramble, sums_by
from ..data.dataset import Dataset
from ..data.terms import RDF_TYPE
from ..parallel import Workers
from ..validation.holdout import HoldOut
from ..validation.metrics import Questions, popularity_ranks
from .candidates import claims, find_candidates, plan_queries
from .examples import Examples, draw_examples
from .features import BoundSignals, Shortlist

_QUESTIONS, _FEWEST_QUESTIONS, _MOST_QUESTIONS = 6000, 60, 1500
"""For all relations and folds together, and for one relation."""
_WORTH_SAMPLING = 3
"""A population up to this many times the sample is tried whole, since pairs are proposed from both of their ends."""
_WORTH_COMMUNITIES = 500
"""Where the shortlist leaves out fewer hidden facts, communities are not looked for."""


@dataclass(frozen=True)
class Trial:
    pairs: Examples
    """Those that are examples, or rivals of a question's answer."""
    is_example: Mask
    base_rates: Floats
    """For each pair, its log odds by the claims of its two ends alone."""
    is_unlinked: Mask
    """For each pair, whether one of its ends has no links."""
    questions: Questions
    hidden: Doubles
    """Shape (slots,): the hidden facts of sampled members."""
    unlisted: Doubles
    """Those among them that get an estimate, but are not on the shortlist."""
    local: Doubles
    """Those of the unlisted whose ends are in one community."""


def run_trial(held: HoldOut, signals: BoundSignals, folds: int, seed: int, workers: Workers) -> tuple[Trial, Shortlist]:
    """Shortlist the sample's pairs in one of `folds` hold-outs, and read the features of those that are needed."""
    dataset, graph, inverse = held.visible, held.visible.graph, held.visible.layout.inverse
    in_view = flags(graph.sample, graph.size) | ~flags(graph.members, graph.size)
    in_view |= len(graph.members) <= _WORTH_SAMPLING * len(graph.sample)
    plan = plan_queries(dataset)
    pairs, rough = find_candidates(dataset, signals, plan[in_view[plan.entities]], workers)
    facts = _hidden_facts(held)
    facts = facts[in_view[facts.entities]]

    # Each pair from its key end, and from the other too if it is seen from there, with its place among the pairs
    keyed = pairs.turned(inverse, ~_key_slots(dataset)[pairs.slots])
    twins = np.flatnonzero((inverse[pairs.slots] == pairs.slots) | (keyed.slots != pairs.slots))
    facing = Shortlist.join([keyed, keyed[twins].turned(inverse)])
    places, keys = np.append(np.arange(len(pairs)), twins), facing.keys(graph.size)
    answered = locate(facts.keys(graph.size), keys)
    labels, is_listed = flags(places[answered >= 0], len(pairs)), flags(answered[answered >= 0], len(facts))
    is_keyed = _key_slots(dataset)[facing.slots]
    wanted = flags(places[in_view[facing.entities] & is_keyed], len(pairs)) & _can_be_judged(held, pairs)
    is_example, offsets = np.zeros(len(pairs), np.bool_), np.zeros(len(pairs), np.float32)
    is_example[wanted], offsets[wanted] = draw_examples(pairs[wanted], rough[wanted], labels[wanted], seed)

    admitted, is_new = dataset.admits(facts.slots, facts.entities, facts.values), flags(held.newcomers, graph.size)
    usual = facts[admitted & ~is_new[facts.entities] & ~is_new[facts.values]]
    back = usual[(inverse[usual.slots] != usual.slots) & np.isin(inverse[usual.slots], pairs.slots)].turned(inverse)
    asked = Shortlist.join([_choose_questions(own, folds, seed) for own in (usual, back[_is_empty(dataset, back)])])
    asked = asked[np.argsort(asked.keys(graph.size))]
    rivals = np.flatnonzero(contains(asked.keys(graph.size) // graph.size, keys // graph.size))
    rivals = rivals[np.argsort(keys[rivals])]
    is_kept = is_example | flags(places[rivals], len(pairs))
    of_rivals, of_asked = keys[rivals] // graph.size, asked.keys(graph.size) // graph.size
    questions = Questions(
        asked.slots,
        (is_kept.cumsum() - 1)[places[rivals]],
        of_rivals.searchsorted(of_asked),
        of_rivals.searchsorted(of_asked, "right"),
        locate(keys[rivals], asked.keys(graph.size)),
        *popularity_ranks(dataset, asked.slots, asked.entities, asked.values),
        _is_empty(dataset, asked),
    )
    kept, is_unlinked = pairs[is_kept], dataset.profiles.is_unlinked[dataset.profiles.of_nodes]
    trial = Trial(
        Examples(signals.features(kept, workers), kept.slots, kept.entities, labels[is_kept], offsets[is_kept]),
        is_example[is_kept],
        base_rates(dataset, kept),
        is_unlinked[kept.entities] | is_unlinked[kept.values],
        questions,
        _tally(dataset, facts),
        _tally(dataset, facts[admitted & ~is_listed]),
        _count_local(dataset, facts[admitted & ~is_listed]),
    )
    return trial, pairs


def base_rates(dataset: Dataset, pairs: Shortlist) -> Floats:
    """Give each pair's log odds of being hidden if a tenth of the facts were, and they joined the ends at random."""
    table = dataset.evidence.matrix
    facts = np.bincount(table.slots, table.counts, len(table.inverse))
    ends = claims(dataset, pairs.slots, pairs.entities) * claims(dataset, table.inverse[pairs.slots], pairs.values)
    rates: Floats = np.log(
        np.minimum(ends / (10 * facts + 10).astype(np.float32)[pairs.slots], 0.1) + np.float32(1e-12)
    )
    return rates


def _hidden_facts(held: HoldOut) -> Shortlist:
    """From their key ends, and sorted."""
    layout, parts = held.visible.layout, []
    for target in layout.link_targets:
        entities, values = held.hidden[target.name].ends(target.key_is_object)
        parts.append(
            Shortlist(np.full(len(values), layout.slots[target.name][target.key_is_object], np.int32), entities, values)
        )
    facts = Shortlist.join(parts)
    return facts[np.argsort(facts.keys(held.visible.graph.size))]


def _key_slots(dataset: Dataset) -> Mask:
    slots = [dataset.layout.slots[target.name][target.key_is_object] for target in dataset.layout.link_targets]
    return flags(np.array(slots, np.intp), len(dataset.layout.inverse))


def _can_be_judged(held: HoldOut, pairs: Shortlist) -> Mask:
    """Where everyone has a value, the lack of one says nothing, so only those whose value was hidden count.

    The same goes for entities without links. The networks would learn the real ones by heart, as having none.
    """
    layout, profiles = held.visible.layout, held.visible.profiles
    is_new = profiles.is_unlinked[profiles.of_nodes]
    for nodes in (
        held.newcomers,
        *(end for name, gone in held.hidden.items() if name != RDF_TYPE for end in gone.ends()),
    ):
        is_new[nodes] = False
    judged = ~(is_new[pairs.entities] | is_new[pairs.values]) | np.isin(pairs.slots, layout.slots.get(RDF_TYPE, ()))
    for target in layout.link_targets:
        for side, slot in enumerate(layout.slots[target.name]):
            if target.values[side] == "one":
                lacking = flags(held.hidden[target.name].ends(bool(side))[0], held.visible.graph.size)
                judged &= (pairs.slots // 2 != slot // 2) | lacking[
                    np.where(pairs.slots == slot, pairs.entities, pairs.values)
                ]
    return judged


def _choose_questions(facts: Shortlist, folds: int, seed: int) -> Shortlist:
    counts = np.bincount(facts.slots)
    wanted = np.clip(_QUESTIONS / max(count_true(counts), 1), _FEWEST_QUESTIONS, _MOST_QUESTIONS) / folds
    return facts[scramble(pair_keys(facts.entities, facts.values), seed + 1) * counts[facts.slots] < wanted]


def _count_local(dataset: Dataset, facts: Shortlist) -> Doubles:
    slots = len(dataset.layout.inverse)
    if len(facts) < _WORTH_COMMUNITIES:
        return np.zeros(slots)
    local = sums_by(facts.slots, dataset.communities[facts.entities] == dataset.communities[facts.values], slots)
    return np.maximum(local, local[dataset.layout.inverse])


def _is_empty(dataset: Dataset, pairs: Shortlist) -> Mask:
    table = dataset.evidence.matrix
    return np.asarray(table.counts[table.columns(table.inverse[pairs.slots], pairs.entities)] == 0)


def _tally(dataset: Dataset, facts: Shortlist) -> Doubles:
    inverse = dataset.layout.inverse
    counts = sums_by(facts.slots, np.ones(len(facts)), len(inverse))
    return np.maximum(counts, counts[inverse])
