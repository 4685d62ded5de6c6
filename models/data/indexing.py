"""From facts to the indexed graph."""

from collections import defaultdict
from collections.abc import Collection, Mapping
from typing import NamedTuple

import numpy as np

from ..arrays import Ids, Mask, count_true, distinct, flags, ids_of
from ..options import Options
from .aliases import with_aliases
from .composition import compose
from .facts import Facts
from .graph import Graph, Relation, Routes
from .property_paths import (
    SUBCLASS,
    SUBPROPERTY,
    conditions_of,
    is_own_reverse,
    is_path,
    path_family,
    path_name,
    steps_of,
)
from .quantities import magnitude
from .schema import Directed, Schema
from .terms import RDF_TYPE, Terms


class _Pairs(NamedTuple):
    """As positions in `Facts.terms`."""

    subjects: Ids
    objects: Ids
    entailed: Mask

    def only(self, keep: Mask) -> "_Pairs":
        return self if keep.all() else _Pairs(self.subjects[keep], self.objects[keep], self.entailed[keep])

    def turned(self, flip: bool = True) -> "_Pairs":
        return _Pairs(self.objects, self.subjects, self.entailed) if flip else self


def index(facts: Facts, schema: Schema, options: Options) -> tuple[Graph, dict[str, Relation]]:
    """Number the nodes and sort the facts by family. Also give the stored pairs of each property, as it has them."""
    terms = facts.terms
    # A triple term may hold blank nodes, and is no more a candidate than they are.
    blank = np.fromiter((term.startswith(("_:", "<<")) for term in terms), np.bool_, len(terms))
    properties = _by_property(facts)
    families = _families(properties, schema)

    used = flags(facts.members, len(terms))
    for pairs in families.values():
        used[pairs.subjects] = used[pairs.objects] = True
    kept = sorted(ids_of(used & ~blank).tolist(), key=terms.__getitem__)
    names = [terms[i] for i in kept]
    node_of = np.full(len(terms), -1, np.int32)
    node_of[kept] = np.arange(len(kept))

    def numbered(pairs: _Pairs, symmetric: bool = False) -> Relation:
        ends = node_of[pairs.subjects], node_of[pairs.objects]
        return Relation.of(*_Pairs(*ends, pairs.entailed).only((ends[0] >= 0) & (ends[1] >= 0)), symmetric)

    def beside_blanks(flipped: bool) -> dict[str, Ids]:
        sides = {name: pairs.turned(flipped) for name, pairs in sorted(families.items())}
        found = {name: side.subjects[blank[side.objects] & ~blank[side.subjects]] for name, side in sides.items()}
        return {name: distinct(node_of[ends]) for name, ends in found.items() if len(ends)}

    symmetric = schema.symmetric | {name for name in families if is_path(name) and is_own_reverse(name, schema)}
    relations = {name: numbered(pairs, name in symmetric) for name, pairs in sorted(families.items())}
    paths = {name: _legs(name, relations.keys() - {name}, schema) for name in options.predict if is_path(name)}
    nodes = with_aliases(Terms.of(names), facts.aliases)
    members = distinct(node_of[facts.members[~blank[facts.members]]])
    graph = Graph(
        nodes,
        _entities(nodes, relations, schema),
        np.array([magnitude(name) if name[0] == '"' else np.nan for name in names]),
        members,
        np.sort(np.random.default_rng(options.seed).permutation(members)[: options.sample]),
        dict(sorted(relations.items())),
        beside_blanks(False),
        beside_blanks(True),
        {name: legs for name, legs in paths.items() if name in relations and _lead_to_most(legs, relations, name)},
        _routes(facts, node_of, schema),
        facts.folded.usual,
        facts.folded.qualifiers,
        facts.folded.steps,
    )
    return graph, {name: numbered(pairs.only(~pairs.entailed)) for name, pairs in sorted(properties.items())}


def _by_property(facts: Facts) -> dict[str, _Pairs]:
    order = np.argsort(facts.triples[:, 1], kind="stable")
    counts = np.bincount(facts.triples[:, 1])
    stops = counts.cumsum()
    found = {}
    for predicate in np.flatnonzero(counts).tolist():
        rows = order[stops[predicate] - counts[predicate] : stops[predicate]]
        found[facts.terms[predicate]] = _Pairs(facts.triples[rows, 0], facts.triples[rows, 2], facts.entailed[rows])
    return found


def _families(properties: Mapping[str, _Pairs], schema: Schema) -> dict[str, _Pairs]:
    parts = defaultdict(list)
    for name, pairs in properties.items():
        family, flipped = schema.representative(name)
        parts[family].append(pairs.turned(flipped))
    return {family: _Pairs(*map(np.concatenate, zip(*found, strict=True))) for family, found in parts.items()}


def _legs(name: str, relations: Collection[str], schema: Schema) -> list[Directed]:
    """Cut a path into other relations, the longest first. There are none if it cannot be cut so."""
    families = {
        family.property: Directed(each, family.flipped) for each in relations for family in [path_family(each, schema)]
    }
    steps, conditions, legs = steps_of(name), conditions_of(name), []
    while steps:
        for size in range(len(steps), 0, -1):
            family, flipped = path_family(path_name(steps[:size], conditions[: size - 1]), schema)
            if family in families:
                break
        else:
            return []
        legs.append(families[family].turned(flipped))
        steps, conditions = steps[size:], conditions[size:]
    return legs


def _lead_to_most(legs: list[Directed], relations: Mapping[str, Relation], name: str) -> bool:
    """They do not where most routes lead through blank nodes, which the graph does not have."""
    return bool(legs) and 2 * count_true(compose(legs, relations).holds(*relations[name].ends())) > len(relations[name])


def _routes(facts: Facts, node_of: Ids, schema: Schema) -> dict[str, Routes]:
    """Those through a node that has other pairs too."""
    routes, found = facts.folded.routes, {}
    routes = routes[(np.bincount(routes[:, 3])[routes[:, 3]] > 1) & (node_of[routes[:, ::2]] >= 0).all(axis=1)]
    for number in distinct(routes[:, 1]).tolist():
        own, (family, flipped) = routes[routes[:, 1] == number], schema.representative(facts.terms[number])
        found[family] = Routes(node_of[own[:, 2 * flipped]], node_of[own[:, 2 - 2 * flipped]], own[:, 3])
    return dict(sorted(found.items()))


def _entities(nodes: Terms, relations: Mapping[str, Relation], schema: Schema) -> Mask:
    entities: Mask = nodes.initials() == ord("<")
    retired = nodes.find(schema.constraints.retired_terms())
    entities[retired[retired >= 0]] = False
    if any(schema.representative(name).property in relations for name in (SUBCLASS, SUBPROPERTY)):
        return entities
    if RDF_TYPE in relations:
        entities[relations[RDF_TYPE].objects] = False
    classes = {*schema.superclasses}.union(*schema.superclasses.values(), *schema.disjoint)
    classes = classes.union(*schema.domains.values(), *schema.ranges.values())
    vocabulary = nodes.find([*relations, *schema.aliases, *schema.superproperties, *classes])
    entities[vocabulary[vocabulary >= 0]] = False
    return entities
