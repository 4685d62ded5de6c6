"""The properties to predict, and which pairs are candidates for each."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from .arrays import Ids, Integers, Mask, distinct, flags, ids_of
from .bins import magnitude
from .classes import Classes
from .graph import Graph, Relation, is_path
from .options import Options, PropertyOptions, Values
from .schema import Directed, Schema
from .terms import RDF_TYPE

_SUBJECTS_FOR_VERDICT = 100
_SHARED_VALUE = 3
"""A value with this many facts is a category rather than a name."""


@dataclass(frozen=True)
class Traits:
    """What is decided about a family of properties in learning, and kept by a refresh."""

    key_is_object: bool
    values: Values
    """How many objects a subject has."""
    inverse_values: Values
    """How many subjects an object has."""
    missing: float

    @property
    def exclusive(self) -> bool:
        """Whether some estimates exclude each other."""
        return self.values != "many" or self.inverse_values != "many"


@dataclass(frozen=True)
class Target:
    """A relation to complete. Candidates are nodes, ascending; for a symmetric relation both ends are the same."""

    name: str
    traits: Traits
    subjects: Ids
    objects: Ids
    symmetric: bool
    reflexive: bool
    """Whether a node may be paired with itself."""

    def open_ends(self, graph: Graph) -> tuple[Mask, Mask]:
        """Per node, whether it may get an estimate as a subject and as an object.

        It may if it is a candidate, unless it has the one value that it can have. `graph` may be a hold-out's.
        """
        relation = graph.relations[self.name]
        subjects, objects = flags(self.subjects, graph.size), flags(self.objects, graph.size)
        if self.traits.values != "many":
            subjects[relation.subjects] = subjects[graph.blank_objects.get(self.name, [])] = False
        if self.traits.inverse_values != "many":
            objects[relation.objects] = objects[graph.blank_subjects.get(self.name, [])] = False
        return (subjects & objects,) * 2 if self.symmetric else (subjects, objects)

    def admits(self, graph: Graph, subjects: Integers, objects: Integers) -> Mask:
        """Which of these pairs get an estimate: candidates that are no fact of `graph`."""
        open_subjects, open_objects = self.open_ends(graph)
        admitted: Mask = open_subjects[subjects] & open_objects[objects]
        if not self.reflexive:
            admitted &= subjects != objects
        if self.symmetric:
            members = flags(graph.members, graph.size)
            admitted &= members[subjects] | members[objects]
        return admitted & ~graph.relations[self.name].holds(subjects, objects)


def covered_families(graph: Graph, schema: Schema, options: Options) -> list[str]:
    if options.predict:
        return sorted({schema.representative(name).property for name in options.predict})
    members = flags(graph.members, graph.size)
    beside_blanks = {
        name for ends in (graph.blank_objects, graph.blank_subjects) for name in ends if members[ends[name]].any()
    }
    return [
        name
        for name, pairs in graph.relations.items()
        if not is_path(name)
        and (name in beside_blanks or members[pairs.subjects].any() or members[pairs.objects].any())
    ]


def choose_traits(graph: Graph, schema: Schema, options: Options, names: Mapping[str, str]) -> dict[str, Traits | None]:
    """For each family in `names` its traits, or None if it gives nothing to learn."""
    members, sampled = flags(graph.members, graph.size), flags(graph.sample, graph.size)
    degrees = np.zeros(graph.size, np.int64)
    for name, relation in graph.relations.items():
        if name != RDF_TYPE:
            degrees += np.bincount(np.concatenate(relation.ends(False)), minlength=graph.size)

    chosen: dict[str, Traits | None] = {}
    for name, known_as in names.items():
        flipped = schema.representative(known_as).flipped
        chosen[name] = None
        if name not in graph.relations:
            continue
        relation = graph.relations[name]
        outgoing, incoming = (int(members[ends].sum()) for ends in relation.ends(flipped))
        key_is_object = flipped != (2 * outgoing < incoming) and not relation.symmetric
        keys, values = relation.ends(key_is_object)
        if not _is_learnable(graph, name, values[members[keys]], degrees):
            continue
        given = [_given(name, side, schema, options) for side in (False, True)]
        declared = name in schema.functional, name in schema.inverse_functional
        # Only the key end's facts are all read, so only there does the data show that nobody has two.
        has_inverse = Directed(name, True) in schema.aliases.values()
        seen_all = [
            not key_is_object or members[relation.subjects].all(),
            key_is_object or (has_inverse and members[relation.objects].all()),
        ]
        verdicts: list[Values] = [
            given[side].values
            or (
                "at-most-one"
                if declared[side] or (seen_all[side] and _looks_single(graph, name, bool(side), sampled))
                else "many"
            )
            for side in (0, 1)
        ]
        if relation.symmetric:
            verdicts = [given[0].values or given[1].values or min(verdicts)] * 2
        missing = given[0].missing or given[1].missing or options.missing
        chosen[name] = Traits(key_is_object, verdicts[0], verdicts[1], missing)
    return chosen


def find_target(graph: Graph, schema: Schema, classes: Classes, name: str, traits: Traits) -> Target:
    relation = graph.relations[name]
    members = flags(graph.members, graph.size)
    subjects = _candidates(graph, classes, relation.subjects, schema.domains.get(name, frozenset()))
    objects = _candidates(graph, classes, relation.objects, schema.ranges.get(name, frozenset()))
    if name == RDF_TYPE:
        objects = flags(relation.objects, graph.size)
    if traits.values == "one" and not traits.key_is_object:
        subjects |= members
    if traits.inverse_values == "one" and traits.key_is_object:
        objects |= members
    if relation.symmetric:
        subjects = objects = subjects & objects
    elif traits.key_is_object:
        objects &= members
    else:
        subjects &= members
    reflexive = bool((relation.subjects == relation.objects).any())
    return Target(name, traits, ids_of(subjects), ids_of(objects), relation.symmetric, reflexive)


def _candidates(graph: Graph, classes: Classes, seen: Ids, required: frozenset[str]) -> Mask:
    candidates = flags(seen, graph.size)
    if graph.entities[seen].any():
        candidates |= graph.entities & classes.alike(candidates) & ~classes.excluded_from(required)
    return candidates


def _given(family: str, flipped: bool, schema: Schema, options: Options) -> PropertyOptions:
    for name, given in sorted(options.properties.items()):
        if schema.representative(name) == (family, flipped):
            return given
    return PropertyOptions()


def _looks_single(graph: Graph, name: str, flipped: bool, sampled: Mask) -> bool:
    relation: Relation = graph.unbinned.get(name, graph.relations[name])
    blanks = (graph.blank_subjects if flipped else graph.blank_objects).get(name, np.empty(0, np.int32))
    counts = np.bincount(np.concatenate([relation.ends(flipped)[0], blanks]), minlength=graph.size)
    return bool(np.count_nonzero(counts[sampled]) >= _SUBJECTS_FOR_VERDICT and counts.max() == 1)


def _is_learnable(graph: Graph, name: str, values: Ids, degrees: Integers) -> bool:
    """Not if nearly every value is a name or an identifier: used once, with nothing else known about it."""
    if len(values) < 2 or _is_serial_number(graph, name):
        return False
    uses = np.bincount(values)[values]
    is_iri = graph.nodes.initials()[values] == ord("<")
    shared = uses >= (_SHARED_VALUE if len(values) >= _SUBJECTS_FOR_VERDICT else 2)
    return bool((shared | (is_iri & (degrees[values] > 1))).mean() >= 0.1)


def _is_serial_number(graph: Graph, name: str) -> bool:
    """Whether the values are many distinct whole numbers that fill most of their range."""
    if name not in graph.unbinned:
        return False
    values = graph.unbinned[name].objects
    if len(values) < _SUBJECTS_FOR_VERDICT or len(distinct(values)) < len(values):
        return False
    numbers = np.array([magnitude(term) for term in graph.nodes.take(values)])
    return bool((numbers % 1 == 0).all() and np.ptp(numbers) < 2 * len(numbers))
