"""From facts to the indexed graph."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from typing import NamedTuple, TypeAlias

import numpy as np

from .arrays import Doubles, Ids, Mask, distinct, flags, ids_of, matches, pair_keys
from .bins import bin_name, bin_numbers, magnitude, quantile_edges
from .facts import Facts
from .graph import Graph, Relation
from .options import Options
from .schema import Schema
from .terms import RDF_TYPE, Terms

Edges: TypeAlias = Mapping[str, tuple[float, ...]]
"""The edges of each relation's bins."""

# A blank node with more neighbours than this is a container, not a record, and pairing them all would be quadratic.
_MOST_BLANK_NEIGHBOURS = 64
_LEAST_MUTUAL = 20


class _Pairs(NamedTuple):
    """As positions in `Facts.terms`."""

    subjects: Ids
    objects: Ids
    entailed: Mask

    def only(self, keep: Mask) -> "_Pairs":
        return self if keep.all() else _Pairs(self.subjects[keep], self.objects[keep], self.entailed[keep])

    def flipped(self) -> "_Pairs":
        return _Pairs(self.objects, self.subjects, self.entailed)


def index(facts: Facts, schema: Schema, options: Options, edges: Edges | None = None) -> tuple[Graph, Edges]:
    """The graph and the edges of its bins, which are chosen here unless they are given."""
    terms = facts.terms
    # A triple term may hold blank nodes, and is no more a candidate than they are.
    blank = np.fromiter((term.startswith(("_:", "<<")) for term in terms), np.bool_, len(terms))
    families = _families(facts, schema)
    named = {name: pairs.only(~blank[pairs.subjects] & ~blank[pairs.objects]) for name, pairs in families.items()}
    named |= _through_blanks(families, blank)

    used = flags(facts.members, len(terms))
    for pairs in families.values():
        used[pairs.subjects] = used[pairs.objects] = True
    used &= ~blank
    kept = ids_of(used)
    names = [terms[i] for i in kept.tolist()]
    magnitudes = np.full(len(terms), np.nan)
    magnitudes[kept] = [magnitude(name) if name[0] == '"' else np.nan for name in names]

    # The same pair may come through several aliases or blank nodes, and must count once in the quantiles.
    if edges is None:
        edges = {
            name: quantile_edges(magnitudes[Relation.of(*pairs.only(numeric)).objects])
            for name, pairs in sorted(named.items())
            if (numeric := ~np.isnan(magnitudes[pairs.objects])).any()
        }
    bins = [bin_name(name, number) for name in edges for number in range(len(edges[name]) + 1)]
    nodes, numbers = _number([*names, *bins])
    node_of = np.full(len(terms), -1, np.int32)
    node_of[kept] = numbers[: len(kept)]
    node_magnitudes = np.full(len(nodes), np.nan)
    node_magnitudes[node_of[kept]] = magnitudes[kept]

    relations = {
        name: Relation.of(node_of[pairs.subjects], node_of[pairs.objects], pairs.entailed, name in schema.symmetric)
        for name, pairs in sorted(named.items())
    }
    relations |= {name: replace(pairs, symmetric=True) for name, pairs in relations.items() if _is_mutual(pairs)}
    unbinned = {name: relations[name] for name in edges if name in relations and not relations[name].symmetric}
    for name, relation in unbinned.items():
        first_bin = int(nodes.find([bin_name(name, 0)])[0])
        relations[name] = _binned(relation, edges[name], first_bin, node_magnitudes)

    def beside_blanks(flipped: bool) -> dict[str, Ids]:
        sides = {name: pairs.flipped() if flipped else pairs for name, pairs in sorted(families.items())}
        found = {name: side.subjects[blank[side.objects] & ~blank[side.subjects]] for name, side in sides.items()}
        return {name: distinct(node_of[ends]) for name, ends in found.items() if len(ends)}

    members = distinct(node_of[facts.members[~blank[facts.members]]])
    sample = np.sort(np.random.default_rng(options.seed).permutation(members)[: options.sample])
    entities = _entities(nodes, relations, schema)
    graph = Graph(nodes, entities, members, sample, relations, unbinned, beside_blanks(False), beside_blanks(True))
    return graph, edges


def preferred_names(facts: Facts, schema: Schema, options: Options) -> dict[str, str]:
    """For each family, the property by which users know it: the one that they asked for, else the one stored most."""
    counts = np.bincount(facts.triples[~facts.entailed, 1])
    stored = sorted((int(counts[i]), facts.terms[i]) for i in np.flatnonzero(counts).tolist())
    names = [*(name for _, name in stored), *reversed(options.predict)]
    return {schema.representative(name).property: name for name in names}


def _families(facts: Facts, schema: Schema) -> dict[str, _Pairs]:
    order = np.argsort(facts.triples[:, 1], kind="stable")
    counts = np.bincount(facts.triples[:, 1])
    stops = counts.cumsum()
    parts = defaultdict(list)
    for predicate in np.flatnonzero(counts).tolist():
        rows = order[stops[predicate] - counts[predicate] : stops[predicate]]
        pairs = _Pairs(facts.triples[rows, 0], facts.triples[rows, 2], facts.entailed[rows])
        family, flipped = schema.representative(facts.terms[predicate])
        parts[family].append(pairs.flipped() if flipped else pairs)
    return {family: _Pairs(*map(np.concatenate, zip(*found, strict=True))) for family, found in parts.items()}


def _through_blanks(families: Mapping[str, _Pairs], blank: Mask) -> dict[str, _Pairs]:
    """For `a p [ q b ]` the pair (a, b) under `p/q`, and for `[ p a ; q b ]` under `^p/q`."""
    entries = list(_steps_from_blanks(families, blank))
    if not entries:
        return {}
    labels = [label for label, _ in entries]
    steps = np.repeat(np.arange(len(entries)), [len(pairs) for _, pairs in entries])
    hubs = np.concatenate([pairs.subjects for _, pairs in entries])
    ends = np.concatenate([pairs.objects for _, pairs in entries])
    order = np.argsort(hubs, kind="stable")
    order = order[np.bincount(hubs)[hubs[order]] <= _MOST_BLANK_NEIGHBOURS]
    steps, hubs, ends = steps[order], hubs[order], ends[order]

    first, second = matches(hubs, hubs)
    outgoing = np.array([not label.startswith("^") for label in labels])
    keep = outgoing[steps[second]] & (first != second)
    first, second = first[keep], second[keep]
    kinds = steps[first] * len(labels) + steps[second]
    order = np.argsort(kinds, kind="stable")
    paths = {}
    for rows in np.split(order, np.flatnonzero(np.diff(kinds[order])) + 1) if len(order) else ():
        back, onward = labels[steps[first[rows[0]]]], labels[steps[second[rows[0]]]]
        name = f"{back[1:] if back.startswith('^') else '^' + back}/{onward}"
        paths[name] = _Pairs(ends[first[rows]], ends[second[rows]], np.zeros(len(rows), np.bool_))
    return paths


def _steps_from_blanks(families: Mapping[str, _Pairs], blank: Mask) -> Iterator[tuple[str, Relation]]:
    for name, pairs in families.items():
        for label, side in ((name, pairs), (f"^{name}", pairs.flipped())):
            if (leaves := blank[side.subjects] & ~blank[side.objects]).any():
                yield label, Relation.of(*side.only(leaves))


def _number(names: Sequence[str]) -> tuple[Terms, Ids]:
    order = sorted(range(len(names)), key=names.__getitem__)
    numbers = np.empty(len(names), np.int32)
    numbers[order] = np.arange(len(names))
    return Terms.of([names[i] for i in order]), numbers


def _is_mutual(relation: Relation) -> bool:
    """Whether the data shows a relation to be symmetric, declared or not."""
    subjects, objects = relation.ends(False)
    if np.count_nonzero(subjects != objects) < _LEAST_MUTUAL or subjects.sum() != objects.sum():
        return False
    return np.array_equal(relation.keys(), np.sort(pair_keys(objects, subjects)))


def _binned(relation: Relation, edges: Sequence[float], first_bin: int, magnitudes: Doubles) -> Relation:
    values = magnitudes[relation.objects]
    objects = np.where(np.isnan(values), relation.objects, first_bin + bin_numbers(edges, values))
    return Relation.of(relation.subjects, objects, relation.entailed)


def _entities(nodes: Terms, relations: Mapping[str, Relation], schema: Schema) -> Mask:
    entities: Mask = nodes.initials() == ord("<")
    if RDF_TYPE in relations:
        entities[relations[RDF_TYPE].objects] = False
    classes = {*schema.superclasses}.union(*schema.superclasses.values(), *schema.disjoint)
    classes = classes.union(*schema.domains.values(), *schema.ranges.values())
    vocabulary = nodes.find([*relations, *schema.aliases, *schema.superproperties, *classes])
    entities[vocabulary[vocabulary >= 0]] = False
    return entities
