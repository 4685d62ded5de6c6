"""Facts and estimates, every one of them listed."""

from collections import Counter
from dataclasses import dataclass, field
from functools import cache

import numpy as np

from support.ontologies import SUBCLASS, TYPE, closure, random_axioms, term, terms
from withprob.app.query.coverage import Covered
from withprob.app.reasoning import Ontology

ENTITIES = terms(":e1 :e2 :e3 :e10")
BLANKS = terms("_:x _:y")
LITERALS = terms('1 20 "text"')
CLASSES = terms(":A :B :C")
PROPERTIES = terms(":p :q :r :s")
GRAPH, DISJOINT = terms(":g owl:disjointWith")
MAX_SPLITS = 3_000


class Undecided(Exception):
    """The language leaves the answer open, or enumerating it would take too long."""


@dataclass(frozen=True)
class Terms:
    terms: tuple

    def __len__(self):
        return len(self.terms)

    def find(self, terms):
        return np.array([self.terms.index(term) if term in self.terms else -1 for term in terms], np.int64)

    def take(self, positions):
        return [self.terms[position] for position in positions]


@dataclass(frozen=True)
class Table:
    """`Estimates` from a list of (subject, object, probability). It holds its callers to the protocol."""

    subjects: Terms
    objects: Terms
    entries: tuple
    symmetric: bool = False
    single_valued: bool = False
    inverse_single_valued: bool = False
    shrinks: tuple = (False, False)
    counts: tuple = ({}, {})
    """For each end, how many values each term had when the estimates were made. Each further one halves them."""
    has_shortcut: bool = False

    @property
    def _matrix(self):
        matrix = np.zeros((len(self.subjects), len(self.objects)), np.float32)
        for subject, object, probability in self.entries:
            matrix[self.subjects.find([subject]), self.objects.find([object])] = probability
        return matrix + matrix.T if self.symmetric else matrix

    @property
    def ceilings(self):
        return self._matrix.max(axis=1, initial=0)

    def block(self, rows, columns):
        assert all((np.diff(positions, prepend=-1) > 0).all() for positions in (rows, columns))
        return self._matrix[np.ix_(rows, columns)]

    def pairs(self, rows, columns):
        assert len(rows) == len(columns)
        assert all((positions >= 0).all() for positions in (rows, columns))
        return self._matrix[rows, columns]

    def retention(self, end, positions, counts):
        assert self.shrinks[end]
        then = [self.counts[end].get(term, 0) for term in (self.subjects, self.objects)[end].take(positions)]
        return np.float32(0.5) ** np.maximum(counts - then, 0).astype(np.float32)

    def leading(self, end, position, count):
        if not self.has_shortcut:
            return None
        line = (self._matrix.T if end else self._matrix)[position]
        return np.flatnonzero((line > 0) & (line >= np.sort(line)[-count:][0]))


@dataclass(frozen=True)
class World:
    """A store's triples, and a `Coverage`."""

    stored: tuple
    tables: dict
    """By family; None where there was nothing to learn."""
    families: dict = field(default_factory=dict)
    """For each covered property, its family and whether it is flipped."""
    in_graph: tuple = ()
    """The triples of the one named graph."""
    unchanged: bool = False
    """If so, the estimates hold as they are, whatever entities and values the store has."""
    graphs: tuple = ()

    def cover(self, property):
        if property not in self.families:
            return None
        family, flipped = self.families[property]
        return Covered("model", family, flipped, self.tables[family], self.graphs, unchanged=self.unchanged)

    def paths(self, steps):
        return {}

    def properties(self):
        return sorted(self.families)

    def quads(self):
        return [*self.stored, *((*triple, GRAPH) for triple in self.in_graph)]


def random_world(rng, *, changed):
    """If `changed`, the store has gained facts since the estimates were made, and may have lost a term."""
    axioms = random_axioms(rng, rng.choice([0, 0, 1, 2, 3, 5]), CLASSES, PROPERTIES)
    if rng.random() < 0.3:
        axioms.append((CLASSES[0], DISJOINT, CLASSES[1]))
    nodes = ENTITIES + (BLANKS if rng.random() < 0.5 else [])

    schema = Ontology(axioms).schema
    # A literal under a property with an inverse is a value from one side only.
    inverted = {
        p for p in PROPERTIES for _, q, _ in closure([*axioms, (ENTITIES[0], p, LITERALS[0])]) if q in schema.aliases
    }

    def facts(count):
        for _ in range(count):
            predicate = rng.choice([*PROPERTIES, TYPE])
            objects = (
                CLASSES
                if predicate == TYPE
                else LITERALS
                if rng.random() < 0.12 and predicate not in inverted
                else nodes
            )
            yield rng.choice(nodes), predicate, rng.choice(objects)

    then = [*axioms, *facts(rng.randint(8, 28))]
    known = closure(then)
    leaders = {property: schema.representative(property) for property in (*PROPERTIES, TYPE)}
    covered = {leaders[p].property for p in leaders if p == PROPERTIES[0] or rng.random() < 0.65}
    # Eighths multiply exactly and tie often. Arbitrary numbers test the rounding.
    draw = rng.choice([lambda: rng.choice([1, 2, 2, 4, 4, 6, 7]) / 8] * 3 + [lambda: rng.uniform(0.001, 0.999)])
    erased = rng.choice([*ENTITIES, *LITERALS, *CLASSES]) if changed and rng.random() < 0.5 else None
    now = [fact for fact in (*then[len(axioms) :], *facts(rng.randint(1, 8) if changed else 0)) if erased not in fact]
    return World(
        stored=tuple(dict.fromkeys([*axioms, *now])),
        tables={family: _random_table(rng, family, schema, known, draw) for family in sorted(covered)},
        families={property: tuple(leader) for property, leader in leaders.items() if leader.property in covered},
        in_graph=tuple(dict.fromkeys(facts(6))),
        unchanged=not changed and rng.random() < 0.7,
    )


def _random_table(rng, family, schema, known, draw):
    if rng.random() < 0.04:
        return None
    symmetric = family in schema.symmetric
    plain = not symmetric and family not in schema.aliases
    subjects = rng.sample(ENTITIES, rng.choice([3, 4, 4]))
    pool = CLASSES if family == TYPE else ENTITIES + (LITERALS if plain and rng.random() < 0.3 else [])
    objects = subjects if symmetric else rng.sample(pool, len(pool) - rng.choice([0, 0, 1]))
    single = rng.choice([None, None, None, 0, 0, 1])
    ends = [] if single is None else [0, 1] if symmetric else [single]

    left = {(end, fact[2 * end]): 0 for fact in known if fact[1] == family for end in ends}
    entries, density = [], rng.choice([0.3, 0.6, 1])
    for pair in ((s, o) for s in subjects for o in objects if not symmetric or s < o):
        keys = [(side, pair[end]) for end in ends for side in (ends if symmetric else [end])]
        probability = float(np.float32(draw()))
        fits = all(probability <= left.get(key, 1) for key in keys)
        if fits and (pair[0], family, pair[1]) not in known and rng.random() < density:
            entries.append((*pair, probability))
            left |= {key: left.get(key, 1) - probability for key in keys}
    shrinks = (rng.random() < 0.6,) * 2 if symmetric else (rng.random() < 0.6, rng.random() < 0.6)
    counts = tuple(Counter(fact[2 * end] for fact in known if fact[1] == family) for end in (0, 1))
    flags = symmetric, 0 in ends, 1 in ends, shrinks
    return Table(Terms(tuple(subjects)), Terms(tuple(objects)), tuple(entries), *flags, counts, rng.random() < 0.5)


@dataclass(frozen=True)
class Statement:
    """An estimate. Those that share a `choice` exclude each other, and all others are independent."""

    choice: tuple
    pair: tuple
    probability: float


def list_estimates(world, facts, cutoff):
    """Each triple that is an estimate today, with the statement that it makes."""
    found, entailed = {}, closure(world.stored)
    present = {term for s, _, o in world.stored for term in (s, o)}
    for property, (family, flipped) in world.families.items():
        table = world.tables[family]
        if table is None:
            continue
        rows, columns = np.arange(len(table.subjects)), np.arange(len(table.objects))
        subjects, objects, matrix = table.subjects.take(rows), table.objects.take(columns), table.block(rows, columns)
        known = {(s, o) for s, p, o in facts if p == family}
        for row, column in np.argwhere(matrix):
            s, o, probability = subjects[row], objects[column], float(matrix[row, column])
            for end, (node, position) in enumerate([(s, row), (o, column)] * (not world.unchanged)):
                probability *= node in present
                if table.shrinks[end]:
                    count = sum(fact[1] == family and fact[2 * end] == node for fact in entailed)
                    probability *= float(table.retention(end, np.array([position]), np.array([count]))[0])
            if (
                not probability
                or probability < cutoff
                or (s, o) in known
                or (table.single_valued and any(s == other for other, _ in known))
                or (table.inverse_single_valued and any(o == other for _, other in known))
                or (family == TYPE and _disjoint(facts, o, {kind for entity, kind in known if entity == s}))
            ):
                continue
            pair = tuple(sorted((s, o))) if table.symmetric else (s, o)
            one_of = pair if table.symmetric else (s,) if table.single_valued else pair
            if table.inverse_single_valued and not (table.symmetric or table.single_valued):
                one_of = (o,)
            found[(o, property, s) if flipped else (s, property, o)] = Statement((family, *one_of), pair, probability)
    return found


def _disjoint(facts, kind, own):
    member = term(":member")
    hierarchy = [triple for triple in facts if triple[1] in (SUBCLASS, term("owl:equivalentClass"))]
    implied = {o for s, _, o in closure([*hierarchy, (member, TYPE, kind)]) if s == member}
    return any(p == DISJOINT and ((s in implied and o in own) or (o in implied and s in own)) for s, p, o in facts)


def chance(rows):
    """The weight of the possible worlds in which all the statements of at least one row hold."""

    @cache
    def weight(rows):
        if frozenset() in rows or not rows:
            return float(bool(rows))
        if weight.cache_info().currsize > MAX_SPLITS:
            raise Undecided("too many possible worlds")
        choice = min(statement.choice for row in rows for statement in row)
        options = {statement for row in rows for statement in row if statement.choice == choice}
        outcomes = [({option}, option.probability) for option in sorted(options, key=lambda option: option.pair)]
        outcomes.append((set(), max(0.0, 1 - sum(probability for _, probability in outcomes))))
        return sum(
            probability * weight(frozenset(row - true for row in rows if not row & (options - true)))
            for true, probability in outcomes
        )

    rows = frozenset(map(frozenset, rows))
    return 1.0 if frozenset() in rows else min(float(f"{weight(rows):.7g}"), 0.9999999)
