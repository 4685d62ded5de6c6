"""The list of doubtful facts: the models' audits, less what has been judged or has left the store since.

Facts that share a cause are one finding. Its id, its size and its facts do not depend on how the list is narrowed.
"""

from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from heapq import merge
from itertools import islice
from typing import NamedTuple

from ...grammar.tree import Term
from ...models.data.rules import Measured
from ...models.rules.suspects import Audit, Cause, Suspect, suspects
from ..errors import NotFoundError, UsageError
from ..rdf.terms import Triple, canonical, is_iri, is_literal, to_oxigraph
from ..registry.decisions_file import digest
from ..registry.facts import Facts
from ..registry.names import Names
from ..registry.registry import Registry
from .auditing import KeptAudits
from .families import Family
from .options import ListOptions, row_id

_LEAST_BATCH = 50


class Doubt(NamedTuple):
    suspect: Suspect
    model: str
    finding: str = ""
    alike: Sequence[Suspect] = ()
    """All the open facts of the `finding`, if there are several."""


class _Weighed(NamedTuple):
    """One audit under one state of the verdicts."""

    audit: Audit
    state: object
    rows: list[Doubt]
    findings: Mapping[str, list[Suspect]]
    verdicts: Mapping[Triple, bool]
    """Under every name of those that are judged."""


class Doubts:
    def __init__(self, registry: Registry) -> None:
        self._registry, self._kept = registry, KeptAudits(registry, "audit")
        self._weighed: dict[str, _Weighed] = {}

    def head(
        self,
        families: Sequence[Family],
        names: Names,
        options: ListOptions,
        notices: list[str],
        needed: int,
        *,
        earlier: bool,
    ) -> list[Doubt]:
        """The first `needed` rows, or all if there are fewer. With `earlier`, an outdated audit will do."""
        properties: dict[str, set[Term]] = defaultdict(set)
        for family in families:
            for model in (family.covered.model, *family.covered.wider):
                properties[model].update(name.property for name in names.of(family.name))
        self._weighed = {model: self._weigh(model, notices, earlier) for model in properties}
        if options.finding and not any(options.finding in each.findings for each in self._weighed.values()):
            raise NotFoundError(f"There is no open finding with the id {options.finding[:50]!r}.")
        lists = [_within(self._weighed[model].rows, own, options) for model, own in properties.items()]
        rows, shown = _once_each(merge(*lists, key=lambda row: -row.suspect.doubt), names), set[str]()
        is_folded, found = not (options.finding or options.entity), list[Doubt]()
        rows = (row for row in rows if row.finding not in shown)
        while len(found) < needed and (batch := list(islice(rows, max(needed, _LEAST_BATCH)))):
            current: dict[Triple, Suspect] = {}
            for model in {row.model for row in batch}:
                own = [row.suspect for row in batch if row.model == model]
                current |= {one.triple: one for one in self._today(model, own, options.key)}
            for one, model, finding, _ in batch:
                if one.triple in current and finding not in shown and len(found) < needed:
                    alike = (
                        [*self._today(model, self._weighed[model].findings[finding])] if finding and is_folded else []
                    )
                    shown.update([finding] * bool(alike))
                    found.append(Doubt(current[one.triple], model, finding, alike if len(alike) > 1 else ()))
        return found

    def rules(self, models: Iterable[str]) -> Iterator[Measured]:
        """Those that the stored audits of these models cite."""
        return (rule for kept in map(self._kept.any, models) if kept for rule in kept.audit.rules)

    def _weigh(self, model: str, notices: list[str], earlier: bool) -> _Weighed:
        registry, audit = self._registry, self._kept.current(model, notices, earlier=earlier).audit
        rulebook, before = registry.rulebook(), self._weighed.get(model)
        state = registry.decisions.revision(), rulebook.decisions
        if before and before.audit is audit and before.state == state:
            return before
        names = registry.statement_names()
        judged = sorted(registry.decisions.listed(), key=lambda each: each.is_true)  # true if one of its spellings is
        verdicts = {name: each.is_true for each in judged for name in names.spellings(each.triple)}
        on_rules = {each.rule.key(): found.is_true for each in audit.rules if (found := rulebook.on(each.rule))}
        rows, findings = [], defaultdict(list)
        for one in (each for each in suspects(audit, on_rules, verdicts) if _is_named(each.triple)):
            cause = one.shared_cause
            finding = digest(model, cause.rule.rule.key(), cause.shared)[:8] if cause and cause.rule else ""
            rows.append(Doubt(one, model, finding))
            findings[finding].append(one)
        return _Weighed(audit, state, rows, findings, verdicts)

    def _today(self, model: str, suspects: Sequence[Suspect], key: Term | None = None) -> Iterator[Suspect]:
        """A conflict is settled once the other side is judged false or deleted, and is then no cause for doubt."""
        facts = Facts(self._registry, self._registry.summaries()[model]["definition"]["graphs"])
        verdicts = self._weighed[model].verdicts
        if key:
            members = facts.members(key, {term for one in suspects for term in one.triple[::2]})
            suspects = [one for one in suspects if not members.isdisjoint(one.triple[::2])]
        cited = [fact for one in suspects for cause in one.causes for fact in cause.facts]
        others = _statable(triple for one in suspects for triple, _ in one.instead)
        stored = facts.stored(filter(_is_named, [*(one.triple for one in suspects), *cited, *others.values()]))
        holding = {fact for fact in cited if (fact in stored or not _is_named(fact)) and verdicts.get(fact, True)}
        vanished = facts.vanished(term for triple in others.values() for term in triple[::2])
        others = {given: triple for given, triple in others.items() if verdicts.get(triple, True)}

        def standing(cause: Cause) -> Cause:
            left = tuple(fact for fact in cause.facts if fact in holding)
            return cause._replace(facts=left, repair=others.get(cause.repair) if cause.repair else None)

        for one in suspects:
            causes = tuple(
                standing(each) for each in one.causes if not each.facts or not holding.isdisjoint(each.facts)
            )
            if one.triple in stored and causes:
                repairs = {cause.repair for cause in causes}
                instead = ((others[given], probability) for given, probability in one.instead if given in others)
                # A repair may bring in an IRI that was only text so far.
                possible = (each for each in instead if vanished.isdisjoint(each[0]) or each[0] in repairs)
                yield one._replace(causes=causes, instead=tuple(each for each in possible if each[0] not in stored))


def _is_named(triple: Sequence[Term]) -> bool:
    """Nobody could decide on a blank node, or tell a store of it."""
    return is_iri(triple[0]) and (is_iri(triple[2]) or is_literal(triple[2]))


def _statable(triples: Iterable[Triple]) -> dict[Triple, Triple]:
    """Those that a store could be given, each in canonical form."""
    found = {}
    for subject, property, object in filter(_is_named, triples):
        with suppress(UsageError):
            to_oxigraph(object)
            found[subject, property, object] = subject, property, canonical(object)
    return found


def _within(rows: Sequence[Doubt], properties: Collection[Term], options: ListOptions) -> Iterator[Doubt]:
    for row in rows:
        (subject, property, object), _, (cause, *_), _ = row.suspect
        is_wanted = property in properties and options.entity in (None, subject, object)
        if is_wanted and options.finding in (None, row.finding):
            known = options.baseline.get(row_id(row.suspect.triple)) if options.baseline else None
            if known is None or (cause.rule and cause.rule.rule.id() not in known):
                yield row


def _once_each(rows: Iterator[Doubt], names: Names) -> Iterator[Doubt]:
    """Several models may have audited a statement, under several names."""
    seen: set[Triple] = set()
    for row in rows:
        if row.suspect.triple not in seen:
            seen.update(names.spellings(row.suspect.triple))
            yield row
