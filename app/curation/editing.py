"""Adding and removing the values of derived properties in one graph, as its own editors would."""

from collections import defaultdict
from collections.abc import Callable, Sequence, Set

from ...grammar.tree import Term
from ...models.data.intermediates import TYPE
from ...models.data.property_paths import IN_CONTAINER, IN_LIST, SLOT, SOME_VALUES
from ...models.data.schema import Directed
from ...models.data.wikibase import RANK
from ..rdf.terms import Triple, canonical, is_blank, is_literal
from ..rdf.vocabulary import FIRST, NIL, REST
from .habits import Usage
from .surroundings import Hop, Surroundings

LATER_CELL = f"{REST}*"
"""In an anchor, the step from a list's head to one of its cells."""

_SHARED = "It changes a node that {} has too."
_SECOND = "It makes a second node where one is usual, since the first has another value. Reject that if it is wrong."
_QUALIFIERS = "Its node goes, and with it {}."


class Editor:
    """Values are cut first, then the new ones are added, and only then are the nodes that are spent dropped.

    So a correction keeps its node, and its place in a list.
    """

    def __init__(self, graph: Surroundings, confirmed: Set[Triple], is_taken: Callable[[Term], bool]) -> None:
        """A node stays for the sake of a `confirmed` triple."""
        self._graph, self._confirmed, self._is_taken = graph, confirmed, is_taken
        self.anchors: set[Triple] = set()
        """The stored triples by which the nodes were found."""
        self.warnings: list[tuple[Triple, str]] = []
        self._cut: list[tuple[Triple, Sequence[Hop], Sequence[Usage]]] = []
        self._vacated: dict[tuple[Term, Directed], list[Hop]] = defaultdict(list)
        """By the first node of a list or by any other node, and by the step, the values that were cut."""
        self._created: set[Term] = set()

    def cut(self, statement: Triple, route: Sequence[Hop], usages: Sequence[Usage]) -> None:
        """Remove the value at the end of a route, or the link to a node that is there for it and that others share."""
        graph, usage, entry, last = self._graph, usages[-1], route[-2], route[-1]
        if any(hop.triple not in graph.triples for hop in route):
            return
        for before, hop, own in zip(route, route[1:], usages, strict=False):
            self._anchor(before, own, hop)
        graph.remove(last.triple)
        is_spent = not graph.along(entry.other, usage.onward) and self._is_spent(entry.other, usage)
        if is_spent and self._sharers(entry, usage):
            graph.add(last.triple)
            self._unlink(entry, usage)
            route = route[:-1]
        else:
            self._unlink(last, usage)
            self._vacated[entry.other, usage.onward].append(last)
        for hop, own in zip(route[:-1], usages, strict=False):
            self._warn_of_sharers(statement, hop, own)
        self._cut.append((statement, route, usages))

    def add(self, statement: Triple, from_holder: Triple, usages: Sequence[Usage]) -> bool:
        """Lead from the holder to the value. False if that needs a node which the statement does not tell."""
        subject, _, value = from_holder
        node, step, entries = subject, usages[0].habit.holder.turned(), list[Hop]()
        for usage in usages:
            if not (entry := self._fitting(node, step, usage, usage is usages[-1])):
                break
            entries.append(entry)
            node, step = entry.other, usage.onward
        if not all(usage.habit.is_single or usage.is_purpose for usage in usages[len(entries) :]):
            return False
        for entry, usage in zip(entries, usages, strict=False):
            self._anchor(entry, usage)
            self._warn_of_sharers(statement, entry, usage)
        for stop, usage in list(enumerate(usages))[len(entries) :]:
            if usage.habit.is_single and not usage.is_purpose:
                self._graph.remove((node, step.property, NIL))  # an empty list
                self.warnings += [(statement, _SECOND)] * bool(self._graph.nodes(node, step, usage.conditions))
            new = self._new(usage, *from_holder, str(stop))
            for property, each in usage.conditions:
                self._graph.add((new, property, each))
            self._link(node, step, new, usages[stop - 1] if stop else None, subject)
            for link in usage.with_mirrors(step.turned()) - {step.turned()}:
                self._graph.add(Hop(new, link, node).triple)
            node, step = new, usage.onward
        self._link(node, step, value, usages[-1], subject)
        return True

    def drop_spent(self) -> None:
        for statement, route, usages in self._cut:
            for hop, usage in list(zip(route[1:], usages, strict=False))[::-1]:
                if usage.onward.property == IN_LIST:
                    if self._graph.along(hop.node, Directed(FIRST)):
                        break
                    self._splice(hop.node)
                elif self._is_spent(hop.node, usage):
                    if lost := sorted({each.link.property for each in self._others(hop.node, usage)}):
                        self.warnings.append((statement, _QUALIFIERS.format(" and ".join(lost))))
                    self._drop(hop.node)
                else:
                    break

    def _fitting(self, holder: Term, step: Directed, usage: Usage, is_last: bool) -> Hop | None:
        """The holder's node that takes the value: one that has just lost it, one just made, or its only one."""
        graph, onward = self._graph, usage.onward
        if usage.is_purpose and (not usage.habit.is_single or onward == usage.habit.holder):
            return None
        own = [
            hop for hop in graph.nodes(holder, step, usage.conditions) if not is_literal(hop.other) and hop.other != NIL
        ]
        takes_more = onward.property in (IN_LIST, IN_CONTAINER) or onward in usage.habit.repeated or not is_last
        fit = [hop for hop in own if (takes_more and not usage.is_purpose) or not graph.along(hop.other, onward)]
        vacated = [hop for hop in own if self._vacated[hop.other, onward]]
        created = [hop for hop in fit if hop.other in self._created and (usage.habit.is_single or len(own) == 1)]
        return next(iter(vacated or created or fit * (len(own) == 1)), None)

    def _link(self, node: Term, step: Directed, other: Term, usage: Usage | None, subject: Term) -> None:
        graph, vacated = self._graph, self._vacated[node, step]
        if vacated:
            node, step, _ = vacated.pop()
        elif step.property == IN_CONTAINER:
            slots = (hop.link.property[len(SLOT) + 1 : -1] for hop in graph.along(node, step))
            step = Directed(f"<{SLOT}{max((int(slot) for slot in slots if slot.isdecimal()), default=0) + 1}>")
        elif usage and step.property == IN_LIST:
            if cells := graph.cells(node):
                self.anchors.add((node, LATER_CELL, cells[-1]))
                node = self._new(usage, subject, usage.habit.holder.property, other)
                graph.remove((cells[-1], REST, NIL))
                graph.add((cells[-1], REST, node))
            graph.add((node, REST, NIL))
            step = Directed(FIRST)
        for link in usage.with_mirrors(step) if usage else [step]:
            if not (link.flipped and is_literal(other)):
                graph.add(Hop(node, link, other).triple)

    def _unlink(self, hop: Hop, usage: Usage) -> None:
        """From either end, with the links that repeat it."""
        for node, link, other in (hop, Hop(hop.other, hop.link.turned(), hop.node)):
            for each in usage.with_mirrors(link):
                self._graph.remove(Hop(node, each, other).triple)

    def _new(self, usage: Usage, *key: str) -> Term:
        node = next(name for name in usage.names(*key) if name not in self._created and not self._is_taken(name))
        self._created.add(node)
        for property, value in usage.habit.usual:
            self._graph.add((node, property, value))
        return node

    def _anchor(self, entry: Hop, usage: Usage, onward: Hop | None = None) -> None:
        self.anchors.add(entry.triple)
        for property, _ in usage.conditions:
            self.anchors.update(hop.triple for hop in self._graph.along(entry.other, Directed(property)))
        if onward:
            self.anchors |= {onward.triple, (entry.other, LATER_CELL, onward.node)}

    def _sharers(self, entry: Hop, usage: Usage) -> list[Term]:
        """The node's other holders. A restriction is a class, which anything may refer to."""
        if usage.onward == Directed(SOME_VALUES):
            hops = [hop for hop in self._graph.around(entry.other) if hop.link.flipped]
        else:
            hops = self._graph.along(entry.other, usage.habit.holder)
        return [hop.other for hop in hops if hop.triple != entry.triple]

    def _warn_of_sharers(self, statement: Triple, entry: Hop, usage: Usage) -> None:
        self.warnings += [(statement, _SHARED.format(each)) for each in self._sharers(entry, usage)[:1]]

    def _others(self, node: Term, usage: Usage) -> list[Hop]:
        """What a node says beyond its class, its conditions and its holder."""
        habit = usage.habit
        settled = {TYPE, RANK, *usage.with_mirrors(habit.holder), *(Directed(each) for each, _ in usage.conditions)}
        hops = (hop for hop in self._graph.around(node) if hop.link not in settled)
        return [hop for hop in hops if not hop.link.flipped or hop.link in habit.ends]

    def _is_spent(self, node: Term, usage: Usage) -> bool:
        graph = self._graph
        if len(graph.along(node, usage.onward)) > (usage.onward == usage.habit.holder):
            return False
        is_confirmed = any((*hop.triple[:2], canonical(hop.triple[2])) in self._confirmed for hop in graph.around(node))
        is_bare = usage.is_purpose or usage.onward.property == IN_LIST or not self._others(node, usage)
        return is_bare and not is_confirmed

    def _splice(self, cell: Term) -> None:
        """What led to the cell leads to the next. A list that is left empty goes."""
        graph = self._graph
        for rest in graph.along(cell, Directed(REST)):
            for _, link, referrer in graph.around(cell):
                if link.flipped and (rest.other != NIL or link.property == REST):
                    graph.add((referrer, link.property, rest.other))
        self._drop(cell)

    def _drop(self, node: Term) -> None:
        """With the links to it, and the blank nodes that only it points to."""
        graph, hops = self._graph, self._graph.around(node)
        for hop in hops:
            graph.remove(hop.triple)
        for _, link, part in hops:
            if is_blank(part) and not link.flipped and not any(hop.link.flipped for hop in graph.around(part)):
                self._drop(part)
