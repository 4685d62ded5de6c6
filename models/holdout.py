"""Hiding facts so that nothing left in sight gives them away."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from zlib import crc32

import numpy as np

from .arrays import Keys, Mask, contains, flags, locate, matches, pair_keys, scramble
from .classes import Classes
from .copies import Implication, find_copies, find_list_copies, list_entries
from .graph import Graph, Relation, is_path
from .schema import Directed, Schema
from .targets import Target
from .terms import RDF_TYPE

FOLDS = 10


@dataclass(frozen=True)
class HoldOut:
    visible: Graph
    """The same nodes and relations as the whole graph, with fewer pairs."""
    hidden: Mapping[str, Relation]
    """For every target, the hidden facts that get an estimate in `visible`. Both twins, if it is symmetric."""
    shares: Mapping[str, float]
    """For every target, the share of its facts that is hidden, on average over the folds."""


class Hider:
    """Makes the hold-outs of one graph."""

    def __init__(self, graph: Graph, schema: Schema, classes: Classes, targets: Sequence[Target]) -> None:
        self._graph, self._schema, self._classes, self._targets = graph, schema, classes, targets
        self._declared = list(_subproperties(graph, schema))
        self.copies = [copy for copy in find_copies(graph) if copy not in self._declared]
        self.list_copies = find_list_copies(graph)
        self._implied_facts: dict[str, Mask] = {}
        self._kin = _components([*self._declared, *self.copies])

    def fold(self, number: int, seed: int) -> HoldOut:
        """Hides about a tenth of every target's facts, and another tenth for each number below `FOLDS`."""
        chosen = {}
        for target in self._targets:
            relation = self._graph.relations[target.name]
            ends = relation.ends(False)
            # Twins and copies draw the same lot, or they would be hidden more often than other facts.
            if relation.symmetric or target.name in self._kin:
                ends = np.minimum(*ends), np.maximum(*ends)
            lots = scramble(pair_keys(*ends), seed << 32 | crc32(self._kin.get(target.name, target.name).encode()))
            chosen[target.name] = (lots * FOLDS).astype(np.int8) == number
            if target.name == RDF_TYPE or target.name in self._schema.transitive:
                chosen[target.name] &= ~self._implied(target.name)
        held = self.hide(chosen)
        shares = {}
        for name, picked in chosen.items():
            gone = len(picked) - len(held.visible.relations[name])
            shares[name] = min(max(gone / max(int(picked.sum()), 1), 1) / FOLDS, 0.5)
        return replace(held, shares=shares)

    def hide(self, chosen: Mapping[str, Mask]) -> HoldOut:
        """Hides these pairs of each relation, with whatever entails them and whatever only they entail."""
        hidden = dict(chosen)
        count = -1
        while count < (count := sum(int(mask.sum()) for mask in hidden.values())):
            self._hide_premises(hidden)
        self._hide_conclusions(hidden)

        visible = replace(self._graph, relations=self._without(hidden))
        found, shares = {}, {}
        for target in self._targets:
            relation = self._graph.relations[target.name]
            gone = relation.only(self._mask(hidden, target.name))
            found[target.name] = gone.only(target.admits(visible, gone.subjects, gone.objects))
            shares[target.name] = len(gone) / max(len(relation), 1)
        return HoldOut(visible, found, shares)

    def repeats(self, name: str) -> list[str]:
        """The properties that copy this one or are copied by it, with `^` before those that run the other way."""
        found = {copy.holder for copy in self.list_copies if copy.relation == name}
        for premise, conclusion, flipped in self.copies:
            if name in (premise, conclusion):
                found.add("^" * flipped + (premise if conclusion == name else conclusion))
        return sorted(other for other in found if not is_path(other))

    def _without(self, hidden: Mapping[str, Mask]) -> dict[str, Relation]:
        relations = self._graph.relations
        return {name: pairs.only(~hidden[name]) if name in hidden else pairs for name, pairs in relations.items()}

    def _mask(self, hidden: dict[str, Mask], name: str) -> Mask:
        return hidden.setdefault(name, np.zeros(len(self._graph.relations[name]), np.bool_))

    def _add(self, hidden: dict[str, Mask], name: str, keys: Keys) -> None:
        positions = locate(self._graph.relations[name].keys(), np.sort(keys))
        mask = self._mask(hidden, name)
        hidden[name] = mask | flags(positions[positions >= 0], len(mask))

    def _hide_premises(self, hidden: dict[str, Mask]) -> None:
        relations = self._graph.relations
        for name in list(hidden):
            gone = relations[name].only(hidden[name])
            if gone.symmetric:
                self._add(hidden, name, pair_keys(gone.objects, gone.subjects))
            for premise, conclusion, flipped in (*self._declared, *self.copies):
                if conclusion == name:
                    self._add(hidden, premise, pair_keys(*gone.ends(flipped)))
            for holder in (copy.holder for copy in self.list_copies if copy.relation == name):
                for other in relations:
                    entries, repeated = list_entries(self._graph, holder, other)
                    self._add(hidden, other, entries[contains(gone.keys(), repeated)])
            if name in self._schema.transitive:
                left = relations[name].only(~hidden[name])
                fact, step = matches(left.subjects, gone.subjects)
                self._add(hidden, name, left.keys()[step[left.holds(left.objects[step], gone.objects[fact])]])
            if name == RDF_TYPE:
                lower = (gone.matrix(self._graph.size) @ self._classes.superclasses.T).tocoo()
                self._add(hidden, name, pair_keys(lower.row, lower.col))

    def _hide_conclusions(self, hidden: dict[str, Mask]) -> None:
        """Hides the entailed facts that followed from the whole graph and no longer do."""
        relations = self._graph.relations
        derived = {conclusion for _, conclusion, _ in self._declared} | self._schema.transitive | {RDF_TYPE}
        suspects = {
            name: relations[name].entailed & self._implied(name)
            for name in sorted(derived & relations.keys())
            if relations[name].entailed.any()
        }
        # Starting with all of them out of sight keeps facts in a cycle from vouching for each other.
        lost = {name: mask | self._mask(hidden, name) for name, mask in suspects.items()}
        count = -1
        while lost and count != (count := sum(int(mask.sum()) for mask in lost.values())):
            visible = self._without(hidden | lost)
            lost = {name: hidden[name] | (mask & ~self._follows(name, visible)) for name, mask in lost.items()}
        hidden |= lost

    def _implied(self, name: str) -> Mask:
        if name not in self._implied_facts:
            self._implied_facts[name] = self._follows(name, self._graph.relations)
        return self._implied_facts[name]

    def _follows(self, name: str, known: Mapping[str, Relation]) -> Mask:
        """Which facts of a relation follow in one step from other facts among those known."""
        size, own = self._graph.size, known[name]
        keys = [
            pair_keys(*known[premise].ends(flipped))
            for premise, conclusion, flipped in self._declared
            if conclusion == name
        ]
        if name in self._schema.transitive:
            steps = own.only(own.subjects != own.objects)
            twice = (steps.matrix(size) @ steps.matrix(size)).tocoo()
            keys.append(pair_keys(twice.row, twice.col))
        if name == RDF_TYPE:
            above = self._classes.superclasses
            upper = (own.matrix(size) @ above - own.matrix(size).multiply(above.diagonal())).tocoo()
            keys.append(pair_keys(upper.row[upper.data > 0], upper.col[upper.data > 0]))
            for flipped, axioms in ((False, self._schema.domains), (True, self._schema.ranges)):
                for source in axioms.keys() & known.keys():
                    ends = known[source].ends(flipped)[0]
                    classes = self._graph.nodes.find(list(axioms[source]))
                    keys += [pair_keys(ends, np.full(len(ends), node)) for node in classes[classes >= 0]]
        facts = self._graph.relations[name]
        if not keys:
            return np.zeros(len(facts), np.bool_)
        following = np.sort(np.concatenate(keys))
        found = contains(following, facts.keys())
        return found | contains(following, pair_keys(facts.objects, facts.subjects)) if facts.symmetric else found


def _subproperties(graph: Graph, schema: Schema) -> Iterator[Implication]:
    """The closure of the declared ones, among the graph's relations."""
    for name in graph.relations:
        found, pending = {Directed(name)}, [Directed(name)]
        while pending:
            lower = pending.pop()
            for upper in schema.superproperties.get(lower.property, ()):
                if (step := Directed(upper.property, upper.flipped != lower.flipped)) not in found:
                    found.add(step)
                    pending.append(step)
        yield from (
            Implication(name, *upper) for upper in sorted(found - {Directed(name)}) if upper.property in graph.relations
        )


def _components(implications: Sequence[Implication]) -> dict[str, str]:
    """For each relation that implies or is implied, the first name among all that are so connected."""
    groups: dict[str, set[str]] = {}
    for premise, conclusion, _ in implications:
        merged = groups.get(premise, {premise}) | groups.get(conclusion, {conclusion})
        groups |= dict.fromkeys(merged, merged)
    return {name: min(group) for name, group in groups.items()}
