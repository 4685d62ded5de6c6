"""What the intermediate nodes of one kind are like: events, memberships, statements, restrictions and lists.

The learner reads their pairs by this, and a patch writes a new one by it.
"""

import re
from collections import Counter, defaultdict
from collections.abc import Collection, Mapping, Sequence, Set
from dataclasses import dataclass, field
from itertools import combinations
from typing import TypeAlias

from .property_paths import (
    CONDITION_VALUE,
    IN_CONTAINER,
    IN_LIST,
    ON_PROPERTY,
    OWL,
    RDF,
    SOME_VALUES,
    SUBCLASS,
    Conditions,
)
from .schema import Directed
from .syntax import local_name

Node: TypeAlias = Mapping[Directed, Set[str]]
"""A node's neighbours by each of its links. A link is flipped if it points at the node."""

FEWEST = 10
NEARLY_ALL, MOST = 0.9, 0.8
TYPE = Directed(f"<{RDF}type>")
RANK = Directed("<http://wikiba.se/ontology#rank>")
REIFIED = Directed(f"<{RDF}subject>")
CLAIM = re.compile(r"(<[^<>]*/prop/)(P\d+>)")
"""A property of a Wikibase that leads to statements: https://www.mediawiki.org/wiki/Wikibase/Indexing/RDF_Dump_Format"""

_NORMAL_RANK = "<http://wikiba.se/ontology#NormalRank>"
_STANDARD = {
    Directed(SUBCLASS, True): (Directed(SOME_VALUES), Directed(ON_PROPERTY)),
    REIFIED: (Directed(f"<{RDF}object>"), Directed(f"<{RDF}predicate>")),
    Directed(f"<{OWL}annotatedSource>"): (Directed(f"<{OWL}annotatedTarget>"), Directed(f"<{OWL}annotatedProperty>")),
}
_NAMES = ("label", "prefLabel", "name", "title")
_VALUES = ("value", "numericValue")
_SORT = re.compile("type|kind|property", re.IGNORECASE)
"""By their shape alone, an event's sort and a country's few religions cannot be told apart."""
_FEW_VALUES = 12
"""A link with no more different values gives a role or a sort, and does not lead to a party."""


@dataclass(frozen=True)
class Habit:
    """How a graph writes the nodes that have the same link to their `holder`, the entity that they are about."""

    holder: Directed
    ends: Sequence[Directed]
    """The links to what the node joins its holder to. Any other link is a qualifier."""
    is_single: bool
    """Whether a holder has one such node, which gathers its values."""
    usual: Conditions = ()
    """The triples that any such node has: its classes, and in a Wikibase its rank."""
    mirrors: Mapping[Directed, Directed] = field(default_factory=dict)
    """The links that only repeat another, as a link back does."""
    parties: Sequence[Directed] = ()
    """The ends that are related to one another too."""
    repeated: Set[Directed] = frozenset()
    """The links of which a node often has several."""


def standard_of(holder: Directed) -> tuple[Directed, Directed | None] | None:
    """Give the end of the nodes that a standard defines, and the link that says which relation each stands for."""
    if holder.flipped and (claim := CLAIM.fullmatch(holder.property)):
        return Directed(f"{claim[1]}statement/{claim[2]}"), None
    return _STANDARD.get(holder)


def is_name(property: str) -> bool:
    """Tell whether a property gives names. What has a name is an entity in its own right."""
    return local_name(property) in _NAMES


def sorting_link(nodes: Sequence[Node], holder: Directed) -> Directed | None:
    """Find the link that tells several relations apart, as the class does where one property leads to all events."""
    if standard := standard_of(holder):
        return standard[1]
    counts = class_counts(nodes)
    classes = Counter(sort_of(node.get(TYPE, ()), counts) for node in nodes)
    if sum(count >= FEWEST for kind, count in classes.items() if kind) > 1:
        return TYPE
    for link, values in sorted(_values(nodes).items()):
        is_sort = link not in (TYPE, holder) and not link.flipped and _SORT.search(local_name(link.property))
        pairs = [(each, value) for node in nodes for each in node[holder] for value in node.get(link, ())]
        # A holder has several sorts of node, and few of each.
        is_key = len(set(pairs)) >= max(MOST * len(nodes), len(dict(pairs)) + FEWEST, FEWEST * len(values))
        if is_sort and is_key and all(map(CONDITION_VALUE.fullmatch, values)):
            return link
    return None


def class_counts(nodes: Sequence[Node]) -> Counter[str]:
    """Count the nodes in each class."""
    return Counter(kind for node in nodes for kind in node.get(TYPE, ()))


def sort_of(values: Collection[str], counts: Mapping[str, int]) -> str | None:
    """Give the rarest of a node's classes, which says most about it."""
    return min(filter(CONDITION_VALUE.fullmatch, values), key=lambda each: (counts.get(each, 0), each), default=None)


def habit_of(nodes: Sequence[Node], holder: Directed, settled: Collection[Directed] = ()) -> Habit:
    """Describe all the nodes of some holders. The `settled` links are those that the relation's name fixes."""
    having = Counter(link for node in nodes for link in node)
    values = _values(nodes)
    links = sorted(having.keys() - {TYPE, RANK, *settled}, key=lambda link: (link != holder, link.flipped, link))
    mirrors: dict[Directed, Directed] = {}
    for one, other in combinations(links, 2):
        if one.flipped != other.flipped and one not in mirrors and other not in mirrors:
            alike = sum(node.get(one) == node[other] for node in nodes if other in node)
            mirrors |= {other: one} if alike >= MOST * max(having[one], having[other]) else {}
    links = [link for link in links[1:] if link not in mirrors]
    repeated = {link for link in having if 10 * sum(len(node.get(link, ())) > 1 for node in nodes) > having[link]}
    usual = [(TYPE.property, kind) for kind, count in class_counts(nodes).items() if count >= MOST * len(nodes)]
    usual += [(RANK.property, _NORMAL_RANK)] * (having[RANK] >= MOST * len(nodes))
    counts = Counter(each for node in nodes for each in node[holder])
    is_single = sum(count == 1 for count in counts.values()) >= NEARLY_ALL * len(counts)

    common = [link for link in links if 2 * having[link] >= len(nodes)]
    named = sorted((link for link in common if _are_iris(values[link])), key=lambda link: -len(values[link]))
    parties = [link for link in named if len(values[link]) > _FEW_VALUES]
    shared = [holder] * (2 * sum(len(node[holder]) > 1 for node in nodes) >= len(nodes))
    if standard := standard_of(holder):
        ends, parties, shared, is_single = [standard[0]], [], [], False
    elif listed := [link for link in links if link in (Directed(IN_LIST), Directed(IN_CONTAINER))]:
        ends, parties, is_single = listed, [], True
    elif is_single:
        ends = [link for link in links if not link.flipped or link in common]
        parties = [] if holder.flipped else parties
    else:
        measured = [link for link in common if local_name(link.property) in _VALUES]
        ends = measured or parties or named[:1] or (common if len(common) == 1 and not shared else [])
    usual = [each for each in usual if CONDITION_VALUE.fullmatch(each[1])]
    return Habit(holder, [*ends, *shared], is_single, tuple(sorted(usual)), mirrors, parties, repeated)


def are_intermediate(
    nodes: Sequence[Node], habit: Habit, named: Set[str], described: Set[str], live_alone: bool
) -> bool:
    """Tell whether nodes that have IRIs but no names only stand between other things.

    `named` are the neighbours that have a name, and `described` those that are the subject of some triple. They
    `live_alone` if their like is also found without a holder.

    Where the holders have no names either, a lack of names tells nothing, and the shape has to be plain beyond doubt.
    """
    holder, values = habit.holder, _values(nodes)
    others = values.keys() - {TYPE, holder, *habit.mirrors}
    links = sorted((link for link in others if _are_iris(values[link])), key=lambda link: -len(values[link]))
    referred = sum(any(link.flipped for link in others & node.keys()) for node in nodes)
    telling = [link for link in others if 2 * sum(link in node for node in nodes) >= len(nodes)]
    if not telling or 10 * referred > len(nodes):
        return False
    stand_out = 2 * len(values[holder] & named) >= len(values[holder])
    if holder.flipped:
        has_one_end = len(links) <= 1 and habit.repeated.isdisjoint(links)
        # Without a class, a chain of things that each have one other looks the same.
        is_record = bool(habit.usual) or any(
            link not in links or 2 * len(values[link]) <= len(nodes) for link in telling
        )
        is_own = not live_alone and holder not in habit.repeated
        return stand_out or (is_own and is_record and (habit.is_single or has_one_end))
    if not links or not habit.repeated.isdisjoint([holder, *links]):
        return stand_out and habit.is_single
    # A node of a relation stands for its pair, whereas many entities have the same two values.
    pairs = [(min(node[holder]), min(node[links[0]])) for node in nodes if links[0] in node]
    if len(set(pairs)) < MOST * len(nodes):
        return stand_out and habit.is_single
    are_entities = all(len(values[link] & described) >= MOST * len(values[link]) for link in (holder, links[0]))
    is_bare = len(links) == 1 and len(nodes) >= 2 * len(values[holder])
    return stand_out or (bool(habit.usual) and len(links) <= 2 and (are_entities or is_bare))


def _values(nodes: Sequence[Node]) -> Mapping[Directed, set[str]]:
    values: dict[Directed, set[str]] = defaultdict(set)
    for node in nodes:
        for link, own in node.items():
            values[link] |= own
    return values


def _are_iris(terms: Collection[str]) -> bool:
    return 2 * sum(term[0] == "<" for term in terms) > len(terms)
