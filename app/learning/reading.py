"""From a definition to its facts. What is read follows the population, whatever else the store holds.

1. The members' triples, out and in.
2. The triples that leave their values, and the values' peers: the other entities of the same classes.
3. Transitive properties, followed to their end.
4. One step through the blank nodes beside the members.
5. What the ontology entails from all that.
"""

from collections.abc import Callable, Iterable, Sequence, Set
from dataclasses import dataclass, replace
from functools import partial

import numpy as np
from numpy.typing import NDArray

from ...grammar.tree import Term
from ...models.facts import Facts
from ...models.options import Progress
from ..errors import LimitError, UsageError
from ..reasoning import Ontology, entail, vocabulary
from ..stores.base import Request, Restriction
from ..stores.terms import is_blank, is_iri, write
from .blanks import through_blanks
from .definition import Definition
from .edges import IN, OUT, Edges, Fetched
from .names import RDF_TYPE, WELL_KNOWN
from .population import read_members
from .source import Source
from .table import Ids, Table

Mask = NDArray[np.bool_]

_OWL = f"<{WELL_KNOWN['owl']}"
_AXIOMS = frozenset({*vocabulary.RELATIONS, vocabulary.DISJOINT_UNION, vocabulary.MEMBERS})
_MOST_STEPS = 64
"""Along a transitive property, beyond the values."""


@dataclass(frozen=True)
class Reading:
    facts: Facts
    predict: tuple[Term, ...]
    """Empty for every property of the members."""
    notes: list[str]


def read_facts(source: Source, ontology: Ontology, definition: Definition, progress: Progress) -> Reading:
    reader = _Reader(source, ontology if definition.infer else Ontology(), definition, progress)
    reader.keep_in_full(_stating(ontology, definition.predict))
    facts = reader.whole_graph() if definition.takes_everything else reader.neighbourhood()
    if not len(facts.triples):
        raise UsageError("There are no facts to learn from. Check the source, and the model's `graphs` and `ignore`.")

    notes = []
    if definition.infer:
        progress("reasoning", 0.95)
        limit = source.settings.max_entailed
        facts, unclosed = entail(ontology, facts, max_entailed=limit)
        facts = _without(facts, definition.ignore)
        notes += [f"{name} entails over {limit:,} facts (--max-entailed), and was read as stored." for name in unclosed]
    predict = definition.predict
    if reader.capped and not predict:
        predict = _fully_read(facts, ontology, reader.capped)
        notes += [
            f"Some members have over {source.settings.max_edges:,} facts of {name} (--max-edges), so it serves as a "
            "feature only. Name it under `predict` to have it read in full and covered."
            for name in sorted(reader.capped)
        ]
        if not predict:
            raise UsageError(" ".join(notes))
    return Reading(facts, predict, notes)


class _Reader:
    def __init__(self, source: Source, ontology: Ontology, definition: Definition, progress: Progress) -> None:
        self._source = source
        self._ontology = ontology
        self._definition = definition
        self._progress = progress
        self._table = Table()
        self._edges = self._member_edges = Edges(source, definition.ignore, definition.seed)
        self.capped: set[Term] = set()
        """The properties of which a member has facts that were not read."""

    def keep_in_full(self, properties: Set[Term]) -> None:
        """A fact that was not read would count as unknown, in calibration and as a candidate. So none is predicted."""
        self._member_edges = replace(self._edges, in_full=properties)

    def whole_graph(self) -> Facts:
        self._progress("reading facts", 0.0)
        self._source.check_size()
        self._table.add(self._edges.everything())
        self._drop_axioms()
        self._table.drop_repeats()
        triples = self._table.triples()
        members = self._where(is_iri) & self._flags(triples[:, [0, 2]])
        self._follow_blanks(np.flatnonzero(members).astype(np.int32))
        return self._facts(np.flatnonzero(members).astype(np.int32))

    def neighbourhood(self) -> Facts:
        self._progress("finding the members", 0.0)
        names = read_members(self._source, self._ontology, self._definition)
        members = self._table.number(names)
        self.capped |= self._read(names, partial(self._member_edges.fetch, side=OUT), "the members' facts", 0.05, 0.55)
        self._table.drop_repeats()
        self.capped |= self._read(names, self._incoming(members), "facts about the members", 0.55, 0.75)
        self._drop_axioms()

        self._table.drop_repeats()
        mutual = self._mutual()
        values = self._unread(self._table.triples()[:, [0, 2]], members)
        read = self._read_values(values, members, "the values' facts", 0.75, 0.85)
        peers = self._unread(self._table.number(self._peers(members)), read)
        read = self._read_values(peers, read, "similar values' facts", 0.85, 0.9)
        self._follow_transitive(read)
        self._drop_axioms()
        # Half of a mutual pair would hide that the property is symmetric.
        triples = self._table.triples()
        self._table.keep(~np.isin(triples[:, 1], mutual) | self._flags(read)[triples[:, 2]])
        self._follow_blanks(members)
        return self._facts(members)

    def _read(
        self, entities: Sequence[Term], fetch: Callable[[Sequence[Term]], Fetched], what: str, start: float, end: float
    ) -> set[Term]:
        capped: set[Term] = set()
        for number, fetched in enumerate(self._source.batches(entities, fetch)):
            done = number * self._source.settings.store_batch / len(entities)
            self._progress(f"reading {what}", start + done * (end - start))
            self._table.add(fetched.triples)
            capped |= fetched.capped
        return capped

    def _incoming(self, members: Ids) -> Callable[[Sequence[Term]], Fetched]:
        """Triples between members are in hand already. A count shows which properties have any others."""
        terms, triples, size = self._table.terms(), self._table.triples(), self._source.settings.store_batch
        # The members were numbered first and in order, so a member's number tells its batch.
        inner = triples[triples[:, 2] < len(members)]
        keys, counts = np.unique((inner[:, 2] // size).astype(np.int64) << 32 | inner[:, 1], return_counts=True)
        known = {
            (terms[(key >> 32) * size], terms[key & 0xFFFFFFFF]): count
            for key, count in zip(keys.tolist(), counts.tolist(), strict=True)
        }

        def fetch(batch: Sequence[Term]) -> Fetched:
            stored = self._member_edges.count(batch, IN)
            unread = [property for property, count in stored.items() if count != known.get((batch[0], property))]
            if not unread:
                return Fetched([], set())
            return self._member_edges.fetch(batch, IN, None if len(unread) == len(stored) else unread)

        return fetch

    def _read_values(self, values: Ids, read: Ids, what: str, start: float, end: float) -> Ids:
        self._read(self._names(values), partial(self._edges.fetch, side=OUT), what, start, end)
        return np.concatenate([read, values])

    def _peers(self, members: Ids) -> Iterable[Term]:
        """An entity is a candidate value if it shares a class with one, though no member has it yet.

        A class with over `max_edges` entities is passed over, as its cost would follow the store.
        """
        triples, is_member, is_type = self._table.triples(), self._flags(members), self._table.flags([RDF_TYPE])
        linking = (is_member[triples[:, 0]] != is_member[triples[:, 2]]) & ~is_type[triples[:, 1]]
        if self._definition.predict:
            linking &= self._table.flags(self._member_edges.in_full)[triples[:, 1]]
        is_value = self._flags(triples[linking][:, [0, 2]]) & ~is_member
        typed = triples[is_type[triples[:, 1]] & is_value[triples[:, 0]]]
        classes = [kind for kind in self._names(np.unique(typed[:, 2])) if is_iri(kind)]
        limit = self._source.settings.max_edges
        return sorted({peer for peers in self._instances(classes, limit) for peer in peers})

    def _instances(self, classes: Sequence[Term], limit: int) -> Iterable[list[Term]]:
        request = Request(("s", "o"), f"?s {RDF_TYPE} ?o", Restriction("o", frozenset(classes)), distinct=True)
        if len(classes) == 1:
            request = Request(
                ("s",), f"{{ SELECT DISTINCT ?s {{ ?s {RDF_TYPE} {write(classes[0])} }} LIMIT {limit + 1} }}"
            )
        try:
            rows = self._source.select(request, max_rows=limit) if classes else []
        except LimitError:
            if half := len(classes) // 2:
                yield from self._instances(classes[:half], limit)
                yield from self._instances(classes[half:], limit)
        else:
            yield [row[0] for row in rows if row[0] is not None]

    def _follow_transitive(self, read: Ids) -> None:
        """Paths are followed away from the members, in the direction in which their triples are stored."""
        properties = _stating(self._ontology, self._ontology.schema.transitive).difference(self._definition.ignore)
        for _ in range(_MOST_STEPS):
            triples = self._table.triples()
            ends = self._unread(triples[self._table.flags(properties)[triples[:, 1]], 2], read)
            if not len(ends):
                return
            self._read(self._names(ends), partial(self._edges.fetch, side=OUT, only=properties), "paths", 0.9, 0.9)
            read = np.concatenate([read, ends])

    def _follow_blanks(self, members: Ids) -> None:
        """Triples with a blank node give way to those of `through_blanks`, whose labels hold across responses."""
        triples, blank = self._table.triples(), self._where(is_blank)
        with_blank = blank[triples[:, 0]] | blank[triples[:, 2]]
        beside = members[self._flags(triples[with_blank][:, [0, 2]])[members]]
        self._table.keep(~with_blank)
        self._read(
            self._names(beside),
            lambda batch: Fetched(through_blanks(self._edges, batch), set()),
            "blank nodes",
            0.9,
            0.95,
        )
        self._drop_axioms()

    def _mutual(self) -> list[int]:
        """The properties that hold both ways wherever they were read."""
        triples = self._table.triples()
        size = len(self._table)
        sums = [np.bincount(triples[:, 1], triples[:, end], size) for end in (0, 2)]
        used = np.bincount(triples[:, 1], minlength=size) > 0
        return list(np.flatnonzero(used & (sums[0] == sums[1])))

    def _drop_axioms(self) -> None:
        """The ontology speaks of classes and properties, and reaches the model as its schema."""
        triples, flags = self._table.triples(), self._table.flags
        kinds = self._where(lambda term: term.startswith(_OWL)) | flags(vocabulary.KINDS)
        axioms = flags(_AXIOMS.difference(self._definition.predict))[triples[:, 1]]
        self._table.keep(~(axioms | (flags([RDF_TYPE])[triples[:, 1]] & kinds[triples[:, 2]])))

    def _facts(self, members: Ids) -> Facts:
        self._table.drop_repeats()
        triples = self._table.triples()
        return Facts(self._table.terms(), triples, np.zeros(len(triples), np.bool_), members)

    def _unread(self, ids: Ids, read: Ids) -> Ids:
        return np.flatnonzero(self._flags(ids) & ~self._flags(read) & self._where(is_iri)).astype(np.int32)

    def _names(self, ids: Ids) -> list[Term]:
        terms = self._table.terms()
        return sorted(terms[number] for number in ids.tolist())

    def _flags(self, ids: Ids) -> Mask:
        flags = np.zeros(len(self._table), np.bool_)
        flags[ids] = True
        return flags

    def _where(self, test: Callable[[Term], bool]) -> Mask:
        return np.fromiter(map(test, self._table.terms()), np.bool_, len(self._table))


def _stating(ontology: Ontology, properties: Iterable[Term]) -> frozenset[Term]:
    """The properties whose stored triples are facts of these."""
    return frozenset(source.property for property in properties for source in ontology.sources(property))


def _without(facts: Facts, properties: Sequence[Term]) -> Facts:
    if not properties:
        return facts
    wanted = ~np.isin(facts.triples[:, 1], [number for number, term in enumerate(facts.terms) if term in properties])
    return replace(facts, triples=facts.triples[wanted], entailed=facts.entailed[wanted])


def _fully_read(facts: Facts, ontology: Ontology, capped: Set[Term]) -> tuple[Term, ...]:
    at_members = np.isin(facts.triples[:, 0], facts.members) | np.isin(facts.triples[:, 2], facts.members)
    properties = (facts.terms[number] for number in np.unique(facts.triples[at_members, 1]).tolist())
    return tuple(sorted(name for name in properties if capped.isdisjoint(_stating(ontology, [name]))))
