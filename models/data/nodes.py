"""Finding the intermediate nodes of a graph from its shape. The nodes with the same link to a holder are one kind."""

from collections import defaultdict
from collections.abc import Collection, Iterator
from dataclasses import dataclass, replace
from zlib import crc32

import numpy as np

from ..arrays import NO_IDS, Ids, Mask, distinct, flags, ids_of, matches, run_starts
from .facts import Facts
from .intermediates import (
    FEWEST,
    NEARLY_ALL,
    RELATION_CLASS,
    TYPE,
    Habit,
    Node,
    are_intermediate,
    habit_of,
    is_name,
    sorting_link,
    standard_of,
)
from .property_paths import CONDITION_VALUE, OWL, REST, Conditions, as_step
from .schema import Directed

MOST_NEIGHBOURS = 64
"""A node with more is a container, which says nothing about any one of them."""
MOST_HOLDERS = 2
"""Of a named node, on average. A wedding has two."""
_SAMPLE = 1000


@dataclass(frozen=True)
class Kind:
    nodes: Ids
    habit: Habit
    conditions: Conditions
    """What tells them from other nodes with the same link to a holder."""
    are_values: bool = False
    """Whether they are entities or classes without an IRI, and so only evidence."""


class Links:
    """The stored triples, seen from each node that may be intermediate. Terms are positions in `Facts.terms`."""

    def __init__(self, facts: Facts, kept: Ids) -> None:
        """The `kept` nodes are entities, whatever their shape."""
        self.terms, size = facts.terms, len(facts.terms)
        subjects, properties, objects = facts.triples[~facts.entailed].T
        used = ids_of(flags(properties, size)).tolist()
        steps = {number: as_step(self.terms[number]) for number in used}
        self.links = [Directed(step, flipped) for step in sorted(set(steps.values())) for flipped in (False, True)]
        self.numbers = {link: number for number, link in enumerate(self.links)}
        link_of = np.zeros(size, np.int32)
        link_of[used] = [self.numbers[Directed(steps[number])] for number in used]
        links = link_of[properties]

        def with_link(*chosen: Directed) -> Mask:
            return flags(
                np.array([self.numbers[each] for each in chosen if each in self.numbers], int), len(self.links)
            )

        initials = np.array([term[:2] for term in self.terms], "U2")
        self.is_blank: Mask = initials == "_:"
        self.is_iri: Mask = (initials.astype("U1") == "<") & (initials != "<<")
        self.is_described = flags(subjects, size)
        names = with_link(*(link for link in self.links if is_name(link.property)))
        is_typing = with_link(TYPE)[links]
        known = [kind for kind in distinct(objects[is_typing]).tolist() if RELATION_CLASS.fullmatch(self.terms[kind])]
        self.is_named = flags(subjects[names[links]], size) & ~flags(
            subjects[is_typing & np.isin(objects, known)], size
        )
        degrees = np.bincount(subjects, minlength=size) + np.bincount(objects, minlength=size)
        is_class = flags(objects[is_typing], size)
        self.is_open: Mask = (self.is_blank | self.is_iri & (degrees <= MOST_NEIGHBOURS)) & ~is_class
        self.is_open &= ~flags(np.concatenate([kept, properties, subjects[with_link(Directed(REST))[links]]]), size)
        # Two steps from the members, a node's own triples are not read, so its shape is unknown.
        self.is_read: Mask = self.is_described | flags(objects[flags(facts.members, size)[subjects]], size)
        self.is_unreferred: Mask = ~flags(objects, size)

        order = np.argsort(both := np.append(links, links + 1), kind="stable")
        self._nodes, self._others = np.append(subjects, objects)[order], np.append(objects, subjects)[order]
        both = both[order]
        self._starts = both.searchsorted(np.arange(len(self.links) + 1))
        order = np.flatnonzero(self.is_open[self._nodes])
        order = order[np.argsort(self._nodes[order], kind="stable")]
        self._by_node = self._nodes[order], both[order], self._others[order]

    def pairs(self, link: Directed) -> tuple[Ids, Ids]:
        """Give every node that has a link, and the neighbour that it leads to."""
        number = self.numbers.get(link)
        span = slice(0) if number is None else slice(*self._starts[number : number + 2])
        return self._nodes[span], self._others[span]

    def around(self, nodes: Ids) -> tuple[Ids, Ids, Ids]:
        """Give each link of these nodes as its node, its number and its neighbour, in the nodes' order."""
        _, rows = matches(self._by_node[0], nodes)
        return self._by_node[0][rows], self._by_node[1][rows], self._by_node[2][rows]

    def sample(self, nodes: Ids, holder: Directed, is_node: Mask) -> list[Node]:
        """Give all the nodes of some holders, which their names choose. Other intermediate nodes look blank."""
        own, links, holders = self.around(nodes)
        own, holders = own[links == self.numbers[holder]], holders[links == self.numbers[holder]]
        if len(own) > _SAMPLE:
            lots = ([crc32(self.terms[each].encode()) for each in part.tolist()] for part in (own, holders))
            own = own[np.lexsort(tuple(lots))[:_SAMPLE]]
        found: dict[int, dict[Directed, set[str]]] = defaultdict(lambda: defaultdict(set))
        for node, link, other in zip(*(part.tolist() for part in self.around(distinct(own))), strict=True):
            found[node][self.links[link]].add("_:" * bool(is_node[other]) + self.terms[other])
        return [dict(node) for node in found.values()]


def find_kinds(links: Links, asked: Collection[str]) -> list[Kind]:
    """List the kinds. Named nodes that have one of the `asked` properties are entities."""
    size, kinds = len(links.terms), list[Kind]()
    is_node = np.zeros(size, np.bool_)
    ends = (end for name in asked for end in links.pairs(Directed(name)))
    is_entity = flags(np.concatenate([NO_IDS, *ends]), size) & links.is_iri
    is_asked = is_entity.copy()
    for holder in _holder_links(links):
        nodes, holders = links.pairs(holder)
        is_free = ~is_node[nodes] & links.is_read[nodes] & (links.is_blank | links.is_iri)[holders]
        is_free &= holder.flipped | ~(is_node[holders] | links.is_blank[holders])
        # A role of schema.org repeats the property that leads to it, and there that leads to its value.
        is_free &= ~(flags(nodes, size) & ~links.is_named)[holders] | (links.is_described & ~links.is_named)[nodes]
        nodes, holders = nodes[is_free], holders[is_free]
        if standard := standard_of(holder):
            is_fit = links.is_open & (standard[1] is None or flags(links.pairs(standard[0])[0], size))
            found = list(_kinds(links, distinct(nodes[is_fit[nodes] & ~is_asked[nodes]]), holder, is_node))
            for kind in found:
                is_entity[links.around(kind.nodes)[2]] = True
            is_entity &= links.is_iri
        else:
            found = _by_shape(links, nodes, holders, holder, is_node, is_entity)
        kinds += found
        for kind in found:
            is_node[kind.nodes] = True
    return kinds


def _holder_links(links: Links) -> list[Directed]:
    """A node belongs to what points at it. Else it is about the end that has most different entities."""

    def rank(link: Directed) -> tuple[bool, bool, int, Directed]:
        others = distinct(links.pairs(link)[1])
        return standard_of(link) is None, not link.flipped, -int(links.is_iri[others].sum()), link

    return sorted((link for link in links.links if link.property != TYPE.property), key=rank)


def _by_shape(links: Links, nodes: Ids, holders: Ids, holder: Directed, is_node: Mask, is_entity: Mask) -> list[Kind]:
    everyone = distinct(nodes)
    is_fit = links.is_open[everyone] & links.is_described[everyone]
    is_plain = is_fit & ~(links.is_named | is_entity)[everyone] & (holder.flipped | links.is_unreferred[everyone])
    # Entities of one sort point at each other, and intermediate nodes do not.
    is_plain &= ~flags(holders, len(is_node))[everyone]
    # What has an IRI is not a part of what has none.
    is_plain &= ~np.isin(everyone, nodes[links.is_blank[holders]])
    is_blank = links.is_blank[everyone]
    if (
        (is_plain & ~is_blank).sum() >= FEWEST
        and is_plain.mean() >= NEARLY_ALL
        and len(nodes) <= MOST_HOLDERS * len(everyone)
    ):
        found = list(_kinds(links, everyone[links.is_open[everyone] & ~is_entity[everyone]], holder, is_node))
        if found and _stand_between(links, max(found, key=lambda kind: len(kind.nodes)), nodes, holders, is_node):
            return found
    is_fit &= is_blank & (holder.flipped | links.is_unreferred[everyone])
    are_values = 2 * links.is_named[everyone[is_fit]].sum() >= is_fit.sum() or holder.property.startswith(OWL, 1)

    def is_exception(kind: Kind) -> bool:
        """Whether entities have the same links, so that these nodes are only some that lack an IRI."""
        alike = everyone if holder.flipped else np.intersect1d(everyone, links.pairs(kind.habit.ends[0])[0])
        return bool(links.is_blank[alike].mean() < NEARLY_ALL)

    found = list(_kinds(links, everyone[is_fit], holder, is_node))
    return [replace(kind, are_values=bool(are_values or (kind.habit.ends and is_exception(kind)))) for kind in found]


def _kinds(links: Links, nodes: Ids, holder: Directed, is_node: Mask) -> Iterator[Kind]:
    """One kind, or one for each relation that these nodes stand for."""
    if not len(nodes):
        return
    sample = links.sample(nodes, holder, is_node)
    if (sorting := sorting_link(sample, holder)) is None:
        yield Kind(nodes, habit_of(sample, holder), ())
        return
    own, numbers, sorts = links.around(nodes)
    own, sorts = own[numbers == links.numbers.get(sorting)], sorts[numbers == links.numbers.get(sorting)]
    values, places, counts = np.unique(sorts, return_inverse=True, return_counts=True)
    ranks = np.argsort(np.argsort([links.terms[value] for value in values.tolist()]))
    order = np.lexsort((ranks[places], counts[places], own))
    rarest = order[run_starts(own[order])]
    rarest = rarest[np.argsort(ranks[places[rarest]], kind="stable")]
    for group in np.split(rarest, np.flatnonzero(run_starts(sorts[rarest])))[1:]:
        if CONDITION_VALUE.fullmatch(sort := links.terms[sorts[group[0]]]):
            habit = habit_of(links.sample(own[group], holder, is_node), holder, [sorting])
            yield Kind(own[group], habit, ((sorting.property, sort),))


def _stand_between(links: Links, kind: Kind, nodes: Ids, holders: Ids, is_node: Mask) -> bool:
    """Whether named nodes are intermediate. `kind` is the largest among all `nodes`, which have these `holders`."""
    # The source of a river has the links that mountains and towns have, and is a place as they are.
    are_like_entities = [2 * links.is_named[links.pairs(end)[0]].mean() > 1 for end in kind.habit.ends]
    if 2 * sum(are_like_entities) > len(are_like_entities) or _are_like_holders(links, kind, holders):
        return False
    # Like a name, other intermediate nodes show that something is an entity.
    has_nodes = flags(links.around(ids_of(is_node & links.is_iri))[2], len(is_node)) & ~is_node
    is_entity = links.is_named | (has_nodes & (has_nodes[kind.nodes].mean() < 0.5))
    near = distinct(links.around(kind.nodes)[2])
    entities, described = ({links.terms[each] for each in near[own[near]]} for own in (is_entity, links.is_described))
    sample = links.sample(kind.nodes, kind.habit.holder, is_node)
    return are_intermediate(sample, kind.habit, entities, described, _live_alone(links, nodes, holders))


def _are_like_holders(links: Links, kind: Kind, holders: Ids) -> bool:
    """Whether the holders have the nodes' class or, if they have none, their links. A parent is such a node."""
    if (alike := _of_class(links, kind.nodes)) is None:
        alike = np.concatenate([NO_IDS, *(links.pairs(end)[0] for end in kind.habit.ends)])
    return bool(2 * np.isin(holders, alike).sum() > len(holders))


def _of_class(links: Links, some: Ids) -> Ids | None:
    """The instances of the smallest class that most of these are in, if there is one."""
    (instances, classes), size = links.pairs(TYPE), len(links.terms)
    shared = ids_of(2 * np.bincount(classes[flags(some, size)[instances]]) > len(distinct(some)))
    return instances[classes == shared[np.bincount(classes)[shared].argmin()]] if len(shared) else None


def _live_alone(links: Links, nodes: Ids, holders: Ids) -> bool:
    """Whether more of the nodes' class are without a holder than of the holders' class are without a node.

    A birth never occurs without its person, but a person does without a membership, and a city without a country.
    """
    lone, lacking = (
        NO_IDS if (alike := _of_class(links, some)) is None else np.setdiff1d(alike, some) for some in (nodes, holders)
    )
    return bool(links.is_unreferred[lone].sum() > len(lacking))
