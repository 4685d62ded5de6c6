"""Why an estimate is likely: the facts that the signals cite for it, as the store has them."""

from collections import Counter
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from ..arrays import contains
from ..data.schema import Triple
from ..data.terms import RDF_TYPE
from ..matrices import binary, lengths
from ..quantities.inputs import ITSELF, TRAITS
from ..reranker.features import signal_named
from ..signals.base import Fact, Reason, fact_of, number_fact
from ..signals.words import saying
from .learned import Learned

_MOST_REASONS, _MOST_OF_A_SIGNAL = 5, 3
_LEAST_SHARE = 0.03
"""Of the heaviest reason's weight. Lighter ones would only distract."""
_LEAST_Z_SCORE = 3


class Cited(NamedTuple):
    """Facts that speak for an estimate together. Those on a path come in its order."""

    facts: tuple[Triple, ...]
    weight: float
    remark: str
    signal: str

    def turned(self) -> "Cited":
        """Give the same reason as it reads from the statement's other end."""
        return self._replace(facts=self.facts[::-1])


def explain(learned: Learned, relation: str, stated_as: str, subject: int, object: int) -> list[Cited]:
    """Give the reasons for a pair of a relation, heaviest first. It is asked for under the property `stated_as`."""
    layout, evidence = learned.fit.layout, learned.evidence
    pair = Fact(layout.slots[relation][0], subject, object)
    if implied := list(_implying(learned, stated_as, pair)):
        return implied[:1]
    if relation in learned.inputs:
        found = [("numbers", reason) for reason in _of_quantity(learned, relation, subject)]
    else:
        found = []
        for name, parameters in learned.fit.parameters.items():
            support = signal_named(name).support
            found += [(name, reason) for reason in support(evidence, parameters, pair)]
            back = support(evidence, parameters, Fact(layout.slots[relation][1], object, subject))
            found += [(name, reason._replace(facts=reason.facts[::-1])) for reason in back]
        idle = set(_shared_classes(learned, pair))
        found = [(name, reason) for name, reason in found if idle.isdisjoint(reason.facts)]

    merged: dict[frozenset[Triple], Cited] = {}
    for name, (facts, weight, remark) in sorted(found, key=lambda item: -item[1].weight):
        triples = [_as_stored(learned, fact) for fact in facts if fact.slot >= 0]
        if all(triples) and triples:
            cited = Cited(tuple(dict.fromkeys(filter(None, triples))), weight, remark, name)
            if earlier := merged.get(frozenset(cited.facts)):
                cited = earlier._replace(
                    weight=earlier.weight + (1 - min(earlier.weight, 1)) * weight / 2, remark=earlier.remark or remark
                )
            merged[frozenset(cited.facts)] = cited
    ranked, chosen, counts = sorted(merged.values(), key=lambda cited: (-cited.weight, cited.facts)), [], Counter[str]()
    for cited in ranked:
        counts[cited.signal] += 1
        is_crowding = counts[cited.signal] > _MOST_OF_A_SIGNAL and len({other.signal for other in ranked}) > 1
        if cited.weight >= _LEAST_SHARE * ranked[0].weight and not is_crowding:
            chosen.append(cited)
    return chosen[:_MOST_REASONS]


def is_bare(learned: Learned, node: int) -> bool:
    """Tell whether the model knows nothing of a node but its classes and its text."""
    table = learned.evidence.matrix
    of_classes = learned.fit.layout.slots.get(RDF_TYPE, (-1,))[0]
    return bool((table.slots[table.row(node)] == of_classes).all())


def of_their_own(learned: Learned, cited: list[Cited], *ends: str) -> list[Cited]:
    """Keep the reasons unless, of one of these terms, they say no more than its class. That is a base rate."""
    named = {term for reason in cited for fact in reason.facts if fact[1] != RDF_TYPE for term in fact}
    unnamed = learned.nodes.find([term for term in ends if term not in named]).tolist()
    return [] if any(is_bare(learned, node) for node in unnamed) else cited


def _shared_classes(learned: Learned, pair: Fact) -> Iterator[Fact]:
    """Each end's classes that all others at that end have too, and so say nothing. They come in both directions."""
    table, slots = learned.evidence.matrix, learned.fit.layout.slots
    if learned.fit.layout.roles.get(RDF_TYPE) != "link":
        return
    for node, slot in ((pair.entity, table.inverse[pair.slot]), (pair.value, pair.slot)):
        others = table.values[slice(*table.slot_starts[slot : slot + 2])]
        for kind in table.known(np.array([node]), slots[RDF_TYPE][0]).indices.tolist():
            if contains(table.known(np.array([kind]), slots[RDF_TYPE][1]).indices, others).all():
                yield from (Fact(slots[RDF_TYPE][0], node, kind), Fact(slots[RDF_TYPE][1], kind, node))


def _implying(learned: Learned, stated_as: str, pair: Fact) -> Iterator[Cited]:
    """The stored fact of which the pair is the lone half."""
    layout = learned.fit.layout
    ends = (pair.entity, pair.value)[:: -1 if layout.resolve(stated_as).flipped else 1]
    for rule in sorted(layout.implications, key=lambda rule: -rule.confidence):
        if rule.conclusion == stated_as:
            premise = layout.resolve(rule.premise)
            entity, value = ends[:: -1 if rule.flipped != premise.flipped else 1]
            slot, table = layout.slots[premise.property][0], learned.evidence.matrix
            if (
                table.is_link[slot]
                and table.columns(slot, np.array([value]))[0] in table.row(entity)
                and (fact := _as_stored(learned, Fact(slot, entity, value)))
            ):
                yield Cited(
                    (fact,),
                    rule.confidence,
                    f"Such a fact goes with this statement in {rule.confidence:.0%} of the cases.",
                    "copies",
                )


def _of_quantity(learned: Learned, relation: str, entity: int) -> Iterator[Reason]:
    evidence, table = learned.evidence, learned.evidence.matrix
    for source, weight in learned.inputs[relation]:
        if source == TRAITS:
            yield from _telling_traits(learned, learned.fit.layout.slots[relation][0], entity, weight)
            continue
        slot, quantity, shared = source
        walks: list[tuple[Fact, ...]] = [()]
        for step in () if slot == ITSELF else (slot, int(table.inverse[slot]))[: 1 + shared]:
            lasts = [walk[-1].value if walk else entity for walk in walks]
            known = table.known(np.array(lasts, np.int32), step)
            walks = [
                (*walk, Fact(step, last, value))
                for i, (walk, last) in enumerate(zip(walks, lasts, strict=True))
                for value in known[[i]].indices[:20].tolist()
                if value != entity
            ]
        lasts = [walk[-1].value if walk else entity for walk in walks]
        numbers = (
            evidence.numbers[quantity].of_nodes(np.array(lasts, np.int32))
            if quantity in evidence.numbers
            else np.array([np.nan])
        )
        if not np.isnan(numbers).all():
            typical = int(np.nanargmin(np.abs(numbers - np.nanmedian(numbers))))
            yield Reason((*walks[typical], number_fact(evidence, quantity, lasts[typical])), weight)


def _telling_traits(learned: Learned, slot: int, entity: int, weight: float) -> Iterator[Reason]:
    """The entity's value, and its word, whose other holders have the most unusual numbers."""
    evidence, numbers = learned.evidence, learned.evidence.numbers[slot]
    table, text, order = evidence.matrix, evidence.text, np.argsort(numbers.magnitudes, kind="stable")
    ranks = np.linspace(-(3**0.5), 3**0.5, len(order))  # their variance is 1
    for traits in (table.ones, *([text.words] if text else [])):
        own = traits[[entity]].indices
        holders = binary(traits[numbers.nodes[order]][:, own]).T.tocsr()
        sums, counts = np.abs(holders @ ranks), lengths(holders)
        scores = sums / (counts + 5) * (sums > _LEAST_Z_SCORE * np.sqrt(counts))
        if not scores.any():
            continue
        best = int(scores.argmax())
        others = np.sort(holders[[best]].indices)
        median = learned.nodes[numbers.literals[order[others[len(others) // 2]]]].split('"')[1]
        record = f"The {len(others):,} others with this have a median of {median}."
        if text and traits is text.words:
            fact, words = saying(text, entity, text.vocabulary.take(own[[best]]))
            yield Reason((fact,), weight, f"It says {words}. {record}")
        else:
            yield Reason((fact_of(evidence, entity, int(own[best])),), weight, record)


def _as_stored(learned: Learned, fact: Fact) -> Triple | None:
    """A fact under the property that the store has it by, or nothing if the store has it by none."""
    layout = learned.fit.layout
    name, flipped = layout.directed(fact.slot)
    ends = (fact.entity, fact.value)[:: -1 if flipped else 1]
    if stored := layout.spell(name, ends[0], ends[1], learned.stored):
        return learned.nodes[stored[0]], stored[1], learned.nodes[stored[2]]
    if any(rule.conclusion == name and rule.confidence < 1 for rule in layout.implications) and name in learned.stored:
        return None
    return learned.nodes[ends[0]], name, learned.nodes[ends[1]]
