"""The audit of assumed triples: what would be in doubt once they are stored, and which entities they are about already.

It needs each model's rules and the matches, but not its audit. Nothing of it is kept.
"""

from collections.abc import Iterator, Mapping, Sequence, Set
from dataclasses import replace
from functools import partial
from itertools import chain
from typing import Any, NamedTuple, TypeAlias

import numpy as np

from ...grammar.tree import Term
from ...models.arrays import contains
from ...models.audit.submitted import facts_with, unusual_among
from ...models.data.change import SOME_BLANK
from ...models.data.facts import ACCEPTED
from ...models.data.facts import Facts as Numbered
from ...models.data.property_paths import as_step, is_path, properties_in
from ...models.data.rules import Measured
from ...models.data.schema import Triple
from ...models.inference.model import Model
from ...models.matching.newcomers import with_newcomers
from ...models.pipeline import update
from ...models.rules import TripleIndex
from ...models.rules.submitted import broken_by
from ...models.rules.suspects import Audit, Cause, Suspect, conflicting_facts, error_chance, suspect_of, suspects
from ..errors import ModelOutdatedError, ModelPendingError, UsageError, WithProbError
from ..query.execution.probability import rounded
from ..rdf.terms import is_blank, is_iri
from ..registry.assuming import change_by, check_assumption, notices_on
from ..registry.confirmed import confirmed_constraints
from ..registry.facts import Facts
from ..registry.matching import verdicts_on_identity
from ..registry.registry import Registry
from ..registry.resolver import Resolver
from ..stores.assumption import Assumption
from ..stores.base import Dataset
from ..training.table import Table
from .auditing import KeptAudits
from .doubts import Doubt, is_named, statable, verdicts_on, within
from .families import families
from .findings import audit_row, rule_remark
from .options import ListOptions, MatchOptions
from .side_by_side import side_by_side
from .stored_names import as_stored

Json: TypeAlias = dict[str, Any]

_MOST_NAMED = 5
_MOST_MATCHES = 3
"""For each record."""


class Audited(NamedTuple):
    """IRIs still stand as terms in its sentences."""

    rows: list[Json]
    more: bool
    lacking: list[Json]
    matches: list[Json]
    is_clean: bool
    """Whether nothing was found or left unchecked, however the list is narrowed."""
    notices: list[str]


def audited(registry: Registry, rules: KeptAudits, options: ListOptions, *, earlier: bool) -> Audited:
    """With `earlier`, outdated rules will do."""
    assumption = options.assume
    assert assumption
    if options.finding:
        raise UsageError("Assumed triples each have a row of their own, so `assume` goes without `finding`.")
    check_assumption(assumption, registry.ontology(Dataset()))
    resolver = Resolver(registry, options.models, Dataset())
    chosen, names = families(registry, resolver, ())
    covering = (each.covered for each in chosen if not each.covered.is_sparse)
    models = dict.fromkeys(model for each in covering for model in (each.model, *each.wider))
    known = {model: rules.current(model, resolver.notices, earlier=earlier).audit for model in models}
    readings = [_Reading(registry, model, assumption) for model in models]
    matches = _matches(
        registry, resolver, {fact: flag for each in readings for fact, flag in each.change.added.items()}
    )

    doubts, lacking = dict[Triple, Doubt](), dict[tuple[Term, Term, bool], Json]()
    found = [(each, *each.judged(known[each.name])) for each in readings]
    for one, name in sorted(((one, each.name) for each, own, _ in found for one in own), key=lambda e: -e[0].doubt):
        if doubts.keys().isdisjoint(names.spellings(one.triple)):
            doubts[one.triple] = Doubt(one, name)
    for row in sorted(chain(*(own for *_, own in found)), key=lambda row: (-row["doubt"], row["entity"])):
        lacking.setdefault((row["entity"], row["property"], row["flipped"]), row)
    unchecked = list(_unchecked(assumption, readings))
    is_clean = not (doubts or lacking or matches is None or matches or unchecked)

    asked = {name.property for each in options.predict for name in names.of(each)}
    ends = assumption.terms if options.key is None else _members(options.key, assumption, readings)
    ends &= {options.entity} if options.entity else ends
    rows = [each for each in doubts.values() if not ends.isdisjoint(each.suspect.triple[::2])]
    rows = rows if options.key or options.entity else list(doubts.values())
    rows = list(within(rows, asked or {triple[1] for triple in doubts}, set(), options))
    page, more = options.page(rows, lambda doubt: doubt.suspect.triple)
    least, is_first = options.above or 0, not options.offset
    assumed = {fact for each in readings for fact in each.as_given}
    return Audited(
        [_row(doubt, assumed) for doubt in page],
        more,
        [
            row
            for row in lacking.values()
            if is_first and row["entity"] in ends and row["doubt"] > least and (not asked or row["property"] in asked)
        ],
        [row for row in matches or () if is_first and row["entities"][0] in ends and row["probability"] > least],
        is_clean,
        [*assumption.remarks, *resolver.notices, *unchecked, *_stored_already(readings)],
    )


class _Reading:
    """The assumed triples as one model would read them."""

    def __init__(self, registry: Registry, name: str, assumption: Assumption) -> None:
        status = registry.status(name)
        assert status.record
        assert status.record.current
        assert status.summary
        definition, self.name, self._registry = status.summary["definition"], name, registry
        self.model: Model = registry.load(name, status.record.current)
        if (basis := registry.learned(name, status.record.current, self.model).basis) is None:
            raise ModelOutdatedError(f"The model {name} is of an earlier release, and is learned again.", name)
        self.graph = graph = basis.indexed
        self.today = today = Facts(registry, definition["graphs"])
        change = change_by(assumption, self.model, definition, today.source, today.ontology)
        aliases, terms = self.model.aliases, sorted(filter(is_iri, assumption.terms))
        self.usual = dict(zip(terms, aliases.usual_names(terms) if aliases else terms, strict=True))
        # No model has a misspelt property, but the rules look for one.
        known = {*graph.properties, *properties_in(filter(is_path, graph.properties)), *definition["ignore"]}
        unknown = {
            (self.usual[s], p, SOME_BLANK if is_blank(o) else self.usual.get(o, o)): False
            for s, p, o in assumption.triples
            if is_iri(s) and as_step(p) not in known
        }
        added = {**change.added, **unknown}
        self.stored = {
            fact for fact in change.added if graph.properties[fact[1]].has(*graph.nodes.find(fact[::2]).tolist())
        }
        self.change = replace(change, added={fact: flag for fact, flag in added.items() if fact not in self.stored})
        self.submitted = {fact for fact, entailed in self.change.added.items() if not entailed}
        self.stored &= {(self.usual.get(s, s), p, self.usual.get(o, o)) for s, p, o in assumption.triples}
        self._given = {usual: term for term, usual in self.usual.items()}
        self.as_given = set(map(self._as_given, self.submitted))
        self.members = {term for term, usual in self.usual.items() if self._is_member(usual)}

    def judged(self, known: Audit) -> tuple[list[Suspect], list[Json]]:
        """The triples in doubt, under the names that they were given with, and the values that are lacking."""
        if not self.submitted:
            return [], []
        registry, model, ontology, submitted = self._registry, self.model, self.today.ontology, self.submitted
        index = TripleIndex(facts_with(model, self.change), ontology.schema, model.learned.fit.options)
        binding = ontology.with_constraints(confirmed_constraints(registry.decisions).values()).schema
        unusual = unusual_among(submitted, model, self.change, index, partial(update, model, schema=binding))
        audit = as_stored(Audit(broken_by(index, submitted, known), unusual), index, self.today)

        rulebook = registry.rulebook()
        on_rules = {each.rule.key(): own.is_true for each in audit.rules if (own := rulebook.on(each.rule))}
        # A stored fact that is rejected, or has been deleted since the version, stands against nothing.
        rivals = conflicting_facts([_touching(each, submitted) for each in audit.rules])
        cited = {fact for one in audit.unusual for cause in one.causes for fact in cause.facts}
        others = set(filter(is_named, rivals | cited)) - submitted
        verdicts = {
            **verdicts_on(registry, others | submitted),
            **dict.fromkeys(others - self.today.stored(others), False),
        }
        found = [_standing(one, verdicts) for one in suspects(audit, on_rules, verdicts, submitted)]
        rejected = Cause("This statement has been judged false.", (), ACCEPTED)
        found += [Suspect(fact, ACCEPTED, (rejected,), ()) for fact in sorted(submitted) if verdicts.get(fact) is False]
        lacking = [row for each in audit.rules for row in self._lacking(each, on_rules.get(each.rule.key()), known)]
        return [self._renamed(one) for one in found if one and is_named(one.triple)], lacking

    def _lacking(self, measured: Measured, verdict: bool | None, known: Audit) -> Iterator[Json]:
        rule, given = measured.rule, self._given
        # It is usual that nothing points at a new record yet, so that is a lack only under a rule that binds.
        is_mere = measured.origin == "confirmed" or (measured.origin == "mined" and rule.flipped)
        if verdict is False or (verdict is None and is_mere):
            return
        before = {each.entities for own in known.rules if own.rule.key() == rule.key() for each in own.breaches}
        for breach in measured.breaches:
            if not breach.facts and breach.entities[0] in given and breach.entities not in before:
                yield {
                    "entity": given[breach.entities[0]],
                    "property": rule.property,
                    "flipped": rule.flipped,
                    "doubt": round(error_chance(measured, breach, bool(verdict)), 6),
                    "remark": rule_remark(measured),
                    "rule": rule.id(),
                    "model": self.name,
                }

    def _renamed(self, one: Suspect) -> Suspect:
        def cited(cause: Cause) -> Cause:
            facts = (self._as_given(each) if each in self.submitted else each for each in cause.facts)
            return cause._replace(facts=tuple(facts))

        possible = statable(triple for triple, _ in one.instead)
        instead = tuple((self._as_given(possible[other]), chance) for other, chance in one.instead if other in possible)
        return Suspect(self._as_given(one.triple), one.doubt, tuple(map(cited, one.causes)), instead)

    def _as_given(self, triple: Triple) -> Triple:
        return self._given.get(triple[0], triple[0]), triple[1], self._given.get(triple[2], triple[2])

    def _is_member(self, term: Term) -> bool:
        return self.change.members.get(term, bool(contains(self.graph.members, self.graph.nodes.find([term]))[0]))


def _row(doubt: Doubt, assumed: Set[Triple]) -> Json:
    row = audit_row(doubt, (), each_fact=False)
    for reason in row["reasons"]:
        if own := [fact for fact in reason["facts"] if tuple(fact) in assumed]:
            reason["assumed"] = own
    return row


def _touching(measured: Measured, submitted: Set[Triple]) -> Measured:
    return measured._replace(breaches=[each for each in measured.breaches if not submitted.isdisjoint(each.facts)])


def _standing(one: Suspect, verdicts: Mapping[Triple, bool]) -> Suspect | None:
    """Without the causes whose facts are all false."""
    causes = [each for each in one.causes if not each.facts or any(verdicts.get(fact, True) for fact in each.facts)]
    return suspect_of(one.triple, causes, dict(one.instead))


def _matches(registry: Registry, resolver: Resolver, added: Mapping[Triple, bool]) -> list[Json] | None:
    """Rows of the duplicates, each with a new entity first. None if the entities cannot be matched."""
    try:
        matched = resolver.matched if added else None
    except ModelPendingError:
        raise
    except WithProbError as error:
        resolver.notices.append(f"The assumed records are not compared with the stored ones. {error}")
        return None
    if matched is None:
        return None if added else []
    if matched.matches.entities.find([end for fact in added for end in fact[::2] if is_iri(end)]).min() >= 0:
        return []
    table, record = Table(), matched.status.record
    table.add(list(added))
    facts = Numbered(table.terms(), table.triples(), np.fromiter(added.values(), np.bool_), np.empty(0, np.int32))
    schema = registry.ontology(Dataset(record.definition.graphs if record else ())).schema
    matches = with_newcomers(matched.matches, facts, schema, verdicts_on_identity(registry.decisions))
    rows, counts = [], dict[Term, int]()
    for at in np.argsort(-matches.probabilities, kind="stable").tolist():
        entities = matches.entities.take(np.array([matches.second[at], matches.first[at]]))
        if matches.probabilities[at] >= MatchOptions.min_prob and counts.get(entities[0], 0) < _MOST_MATCHES:
            comparisons = side_by_side(matches, entities)
            # Between sources, two that are left without a partner gain by that alone.
            if any(each["outcome"] in ("same", "similar") for each in comparisons):
                counts[entities[0]] = counts.get(entities[0], 0) + 1
                probability = float(rounded(matches.probabilities[at : at + 1])[0])
                rows.append({"entities": entities, "probability": probability, "comparisons": comparisons})
    return rows


def _members(key: Term, assumption: Assumption, readings: Sequence[_Reading]) -> frozenset[Term]:
    return frozenset().union(*(each.today.assuming(assumption).members(key, assumption.terms) for each in readings))


def _unchecked(assumption: Assumption, readings: Sequence[_Reading]) -> Iterator[str]:
    """What no model has read must not pass for clean."""
    if not readings:
        yield "No model covers a property, so nothing is checked."
        return
    yield from notices_on(
        assumption, readings[0].today.ontology, {name for each in readings for name in each.graph.properties}
    )
    members = set[Term]().union(*(each.members for each in readings))
    near = {end for s, _, o in assumption.triples if s in members or o in members for end in (s, o)}
    if outside := [subject for subject in assumption.subjects if subject not in near]:
        named = ", ".join(outside[:_MOST_NAMED]) + " and others" * (len(outside) > _MOST_NAMED)
        yield f"No model's population has {named}, nor anything that it links to, so it is not checked."


def _stored_already(readings: Sequence[_Reading]) -> Iterator[str]:
    if count := len(set[Triple]().union(*(each.stored for each in readings))):
        yield f"The source has {count:,} of the assumed triples already. The audit without `assume` judges those."
