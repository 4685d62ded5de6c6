"""How a source writes the nodes of a derived property, learned from a sample of it."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import count
from typing import cast
from uuid import UUID

from ...grammar.tree import Term
from ...models.data.intermediates import (
    NEARLY_ALL,
    TYPE,
    Habit,
    Node,
    are_intermediate,
    habit_of,
    is_name,
    standard_of,
)
from ...models.data.nodes import MOST_HOLDERS
from ...models.data.property_paths import (
    IN_CONTAINER,
    IN_LIST,
    OWL,
    SOME_VALUES,
    Conditions,
    conditions_of,
    restricted_property,
    steps_of,
)
from ...models.data.schema import Directed
from ...models.data.syntax import local_name, namespace
from ..errors import LimitError
from ..rdf.paths import written
from ..rdf.terms import is_blank, is_iri, write
from ..rdf.vocabulary import NIL, REST
from ..registry.decisions_file import digest
from ..stores.base import Request, Restriction
from .graphs import Graphs
from .surroundings import Surroundings, as_step, to_nodes

_HOLDERS = 1000
_MOST_TRIPLES = 500_000
"""Around the nodes of those holders. With more, those are entities that much refers to."""
_SERIAL = re.compile(r"(?i)(?:([\da-f]{8}(?:-[\da-f]{4}){3}-[\da-f]{12})|(\d+)|[\da-f]{8,})(?=>)")
_HOLDER, _UUID, _NUMBER, _HASH = "{holder}", "{uuid}", "{number}", "{hash}"


@dataclass(frozen=True)
class Usage:
    """Of the nodes at one stop of a path."""

    habit: Habit
    conditions: Conditions
    onward: Directed
    """The path's step from there."""
    is_purpose: bool
    """Whether a node is there for that step, as a membership is for its club, and does not just gather values."""
    template: str = ""
    """Of their IRIs. It is empty where they are blank."""

    def with_mirrors(self, link: Directed) -> set[Directed]:
        return {link, *(each for pair in self.habit.mirrors.items() if link in pair for each in pair)}

    def names(self, subject: Term, *key: str) -> Iterator[Term]:
        """Terms for a new node, of which the first that is free is to be taken. They depend on nothing but the key."""
        for attempt in count():
            code, template = digest(subject, *key, str(attempt)), self.template or f"_:new{_HASH}"
            if attempt and not any(part in template for part in (_UUID, _NUMBER, _HASH)):
                template = f"{template[:-1]}-{attempt + 1}>"
            parts = {_UUID: UUID(code, version=4), _NUMBER: int(code, 16) % 10**12, _HASH: code[:16]}
            for part, text in (parts | {_HOLDER: local_name(subject)}).items():
                template = template.replace(part, str(text))
            yield template


def usages_of(graphs: Graphs, name: str, *, is_folded: bool) -> list[Usage] | None:
    """One for each stop, or none if the source has no such nodes to go by. None if the path passes entities.

    It does not if it `is_folded` by a model, which has seen more of the graph than a sample shows.
    """
    steps, ways = steps_of(name), list(to_nodes(name))
    if any(flipped and property in (IN_LIST, IN_CONTAINER) for property, flipped in steps):
        return None
    some = (
        f"{{ SELECT DISTINCT ?s {{ {way} FILTER(isIRI(?s)) }} LIMIT {_HOLDERS} }}" for way in (ways[0], written(name))
    )
    subjects = {cast(Term, s) for pattern in some for (s,) in graphs.source.select(Request(("s",), pattern))}
    try:
        sample = Surroundings(graphs.around([(way, subjects) for way in ways], most=_MOST_TRIPLES)[1])
    except LimitError:
        return None
    usages = []
    for stop, conditions in enumerate(conditions_of(name), 1):
        holder, onward = steps[stop - 1].turned(), steps[stop]
        owners = {route[-1].other: s for s in sorted(subjects) for route in sample.routes(s, name, stop)}
        owners = {term: owner for term, owner in owners.items() if term != NIL and (is_iri(term) or is_blank(term))}
        nodes = [_node(sample, term) for term in owners]
        if not nodes and not restricted_property(name):
            return []
        habit = habit_of(nodes, holder, [Directed(property) for property, _ in conditions])
        if not (is_folded or standard_of(holder) or _are_intermediate(graphs, list(owners), nodes, habit)):
            return None
        if onward == Directed(SOME_VALUES):
            habit = replace(habit, usual=((TYPE.property, f"<{OWL}Restriction>"),))
        # Where each holder happens to have one membership, it still shows by never lacking its other party.
        is_party = stop == len(ways) and not holder.flipped and all(any(map(is_iri, n.get(onward, ()))) for n in nodes)
        is_end = habit.mirrors.get(onward, onward) in habit.ends or not habit.ends
        is_purpose = onward == holder or (is_party if habit.is_single else is_end)
        usages.append(Usage(habit, conditions, onward, is_purpose, _template(owners)))
    return usages


def _node(sample: Surroundings, term: Term) -> Node:
    links = defaultdict(set)
    for hop in sample.around(term):
        if hop.link.property != REST:
            links[as_step(hop.link)].add(hop.other)
    return dict(links)


def _are_intermediate(graphs: Graphs, terms: Sequence[Term], nodes: Sequence[Node], habit: Habit) -> bool:
    """By the tests that the learner puts to a whole graph."""
    share_named = sum(any(is_name(link.property) and not link.flipped for link in node) for node in nodes) / len(nodes)
    if 2 * sum(map(is_blank, terms)) >= len(terms):
        return 2 * share_named < 1
    holder = habit.holder
    if share_named > 1 - NEARLY_ALL or sum(len(node[holder]) for node in nodes) > MOST_HOLDERS * len(nodes):
        return False
    near = frozenset(term for node in nodes for own in node.values() for term in own if is_iri(term))
    request = Request(("s", "p"), "?s ?p ?o", Restriction("s", near), distinct=True)
    having = cast(list[tuple[Term, Term]], graphs.source.select(request))
    named, described = {s for s, p in having if is_name(p)}, {s for s, _ in having}
    return are_intermediate(nodes, habit, named, described, holder.flipped and _live_alone(graphs, nodes, holder))


def _live_alone(graphs: Graphs, nodes: Sequence[Node], holder: Directed) -> bool:
    """Whether more of the nodes' class are without a holder than of the holders' class are without a node."""
    holders = frozenset(filter(is_iri, (term for node in nodes for term in node[holder])))
    kinds = graphs.source.select(Request(("s", "o"), written(TYPE.property), Restriction("s", holders)))

    def lacking(classes: Counter[Term], link: str) -> int:
        commonest = [kind for kind, _ in classes.most_common(1) if is_iri(kind)]
        return sum(graphs.source.count(f"?n a {write(kind)} FILTER NOT EXISTS {{ {link} }}") for kind in commonest)

    alone = lacking(Counter(kind for node in nodes for kind in node.get(TYPE, ())), "?s ?p ?n")
    return alone > 0 and alone > lacking(Counter(cast(Term, kind) for _, kind in kinds), f"?n {holder.property} ?o")


def _template(owners: dict[Term, Term]) -> str:
    """What the IRIs of most nodes have in common, but for their subject's name and a serial number at their end."""
    iris = sorted(filter(is_iri, owners))
    if 2 * len(iris) <= len(owners):
        return ""

    def shape(iri: Term) -> str:
        iri = re.sub(rf"(.*[\W_]){re.escape(local_name(owners[iri]))}(?=[\W_])", rf"\1{_HOLDER}", iri, count=1)
        return _SERIAL.sub(lambda found: _UUID if found[1] else _NUMBER if found[2] else _HASH, iri, count=1)

    template, fitting = Counter(map(shape, iris)).most_common(1)[0]
    return template if 2 * fitting > len(iris) else f"{Counter(map(namespace, iris)).most_common(1)[0][0]}{_HASH}>"
