"""The curator's loop over one source: list what is missing or wrong, decide, and have the store changed."""

import json
import logging
import time
from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import suppress
from functools import partial
from itertools import chain, islice, repeat
from pathlib import Path
from typing import Any, Protocol, TypeAlias, TypeVar

from ...grammar.tree import Term
from ...models.data.rules import Rule
from ...models.options import Progress, silent
from ..errors import AuditPendingError, NotFoundError, StoreError, UsageError, WithProbError
from ..query.execution.budget import Budget
from ..rdf.prefixes import expand
from ..registry.decisions import Decision
from ..registry.done import find_done
from ..registry.facts import labels_of, unknown
from ..registry.registry import Registry
from ..registry.resolver import Resolver
from ..registry.rules import RuleDecision
from ..stores.base import Dataset
from . import applying, changes, deciding, elsewhere, exchange, reading, spreadsheet
from .auditing import run_audit
from .captions import IRI_IN_TEXT, Captions
from .corrections import correction, on_each
from .doubts import Doubt, Doubts
from .families import Family, families
from .findings import audit_row
from .gaps import Gap, Gaps
from .options import MOST_ROWS, ListOptions, RuleOptions, check_page, row_id
from .patch import Changes
from .places import place_of
from .questions import askable, questions
from .reading import Correction, Handed, OnFinding, RuleSubmission, Submitted, submitted
from .rules import Listed, Rules, as_shacl, terms_in
from .summary import summary
from .wording import Wording

T = TypeVar("T")
Json: TypeAlias = dict[str, Any]


log = logging.getLogger(__name__)


class CatchUp(Protocol):
    def __call__(self, *, models: bool = False) -> None:
        """Follow the source's changes, in a process that has no server beside it."""


class Attempt(Protocol):
    def __call__(self, work: Callable[[], T]) -> T:
        """Do something that needs models, under the limits of a query."""


class Curator:
    """Its answers are ready for JSON, in the shapes that docs/curation.md gives."""

    def __init__(self, registry: Registry, catch_up: CatchUp, attempt: Attempt, progress: Progress | None) -> None:
        self._registry = registry
        self._catch_up = catch_up
        self._attempt = attempt
        self._progress = progress or silent
        self._gaps, self._doubts = Gaps(registry), Doubts(registry)
        self._rules = Rules(registry)

    # Lists

    def gaps(self, options: ListOptions) -> Json:
        self._catch_up(models=True)
        return self._attempt(lambda: self._gaps_page(options.resolved(self._registry.prefixes)))

    def summary(self, options: ListOptions) -> Json:
        self._catch_up(models=True)
        return self._attempt(lambda: self._summary(options.resolved(self._registry.prefixes)))

    def audit(self, options: ListOptions, *, earlier: bool = False, each_fact: bool = False) -> Json:
        """In a server, `AuditPendingError` names the model whose audit is due. With `earlier`, an old one will do."""
        self._catch_up(models=True)
        page = partial(self._audit_page, options.resolved(self._registry.prefixes), each_fact)
        return self._worked_out(page, earlier)

    def rules(self, options: RuleOptions, *, earlier: bool = False) -> Json:
        """As the `audit`, they may be pending."""
        listed, more, notices = self._listed_rules(options, earlier)
        rows = [each.to_json(options.examples) for each in listed]
        texts = [
            (part, name) for row in rows for part, name in ((row, "text"), *zip(row["exceptions"], repeat("remark")))
        ]
        labels = self._labelled(texts, chain.from_iterable(map(terms_in, rows)))
        return {"rows": rows, "more": more, "labels": labels, "notices": [*notices, *self.elsewhere()]}

    def shapes(self, options: RuleOptions, *, earlier: bool = False) -> bytes:
        """The same as SHACL, in Turtle."""
        listed, _, notices = self._listed_rules(options, earlier)
        for notice in notices:
            log.warning("%s", notice)
        labels = self._labels(term for each in listed for term in each.measured.rule.named())
        return as_shacl(listed, Captions(labels, self._registry.prefixes))

    def csv(self, list: str, page: Mapping[str, Any], offset: int) -> bytes:
        """A page of the `gaps`, the `audit` or the `summary` for a spreadsheet."""
        if list == "summary":
            return spreadsheet.summary_csv(page, self.captions(page))
        return (spreadsheet.gaps_csv if list == "gaps" else spreadsheet.audit_csv)(
            page, offset + 1, self.captions(page)
        )

    def captions(self, answer: Mapping[str, Any]) -> Captions:
        return Captions(answer["labels"], self._registry.prefixes)

    # Decisions

    def decide(self, records: Sequence[object], models: Sequence[str] = (), *, reopen: bool = False) -> int:
        """Store all of them or none. Each is a dict with a `triple`, a `verdict` and perhaps a `note` and a `graph`."""
        self._catch_up()
        return _told(self._submit(reading.from_records(records, self._registry.prefixes), models, reopen))

    def decide_from(self, content: bytes, format: str, models: Sequence[str] = (), *, reopen: bool = False) -> int:
        """The same for a document in `json`, `csv` or `turtle`."""
        return _told(self.submit(content, format, models, reopen=reopen))

    def submit(self, content: bytes, format: str, models: Sequence[str] = (), *, reopen: bool = False) -> Json:
        """The same, with all that there is to say about it."""
        self._catch_up()
        if format == "json":
            return self._submit(reading.from_json(content, self._registry.prefixes), models, reopen)
        if format == "csv":
            return self._submit(spreadsheet.from_csv(content, self._registry.prefixes), models, reopen)
        if format != "turtle":
            raise UsageError(f"Decisions are read as json, csv, turtle, not as {format[:50]!r}.")
        return self._submit(
            list(map(submitted, exchange.from_turtle(content, self._registry.prefixes))), models, reopen
        )

    def take_over(self, file: Path, *, reopen: bool = False) -> int:
        """Store the decisions in another source's `decisions.sqlite`."""
        return _told(self._submit(list(map(submitted, elsewhere.taken_over(file))), (), reopen))

    def elsewhere(self) -> list[str]:
        """Notices of other sources' decisions that may be meant for this one."""
        return elsewhere.notices(self._registry)

    def misspelt(self, triples: Iterable[Sequence[str]]) -> list[str]:
        """Notices for typed triples. They are no errors, since a true statement may bring in a new term."""
        prefixes = self._registry.prefixes
        return self._on_unknown(term for each in triples for term in reading.read_triple(each, prefixes)[0])

    def take_back(self, terms: Sequence[str]) -> None:
        deciding.take_back(self._registry, *reading.read_triple(terms, self._registry.prefixes))

    def answer(self, yes: Sequence[str], no: Sequence[str], note: str = "") -> int:
        """Store verdicts on the rules or questions with these ids, all or none."""
        models = self._registry.names()
        rules = {each.rule.id(): each.rule for each in chain(self._doubts.rules(models), self._rules.stored(models))}
        rules |= {each.rule.id(): each.rule for each in self._registry.decisions.rules()}
        if not rules.keys() >= {*yes, *no} and self._registry.summaries():
            self._catch_up(models=True)
            rules |= self._attempt(partial(askable, self._registry))
        if not rules.keys() >= {*yes, *no}:
            listed, *_ = self._listed_rules(RuleOptions(limit=MOST_ROWS), False)
            rules |= {each.measured.rule.id(): each.measured.rule for each in listed}
        judged = [
            (_with_id(rules, id, "question or rule"), verdict)
            for verdict, ids in ((True, yes), (False, no))
            for id in ids
        ]
        return self.decide([{"rule": rule.to_json(), "verdict": verdict, "note": note} for rule, verdict in judged])

    def take_back_answer(self, id: str) -> None:
        rule = _with_id({each.rule.id(): each.rule for each in self._registry.decisions.rules()}, id, "answer")
        deciding.decide(self._registry, [RuleSubmission(RuleDecision(rule, False), takes_back=True)])

    def decisions(self, limit: int | None = None, offset: int = 0) -> Json:
        check_page(limit, offset)
        listed = self._listing(self._up_to_date(self._registry.decisions.listed(limit, offset)))
        listed["rules"] = [] if offset else self.answers()
        return listed | ({"notices": notices} if (notices := self.elsewhere()) else {})

    def answers(self) -> list[Json]:
        """The decisions on rules, the latest first."""
        found = self._registry.decisions.rules()
        labels = self._labels(term for each in found for term in each.rule.named())
        wording = Wording(Captions(labels, self._registry.prefixes))
        return [each.to_json() | {"text": wording.rule(each.rule)} for each in found]

    def decisions_on(self, terms: Sequence[str]) -> Json:
        """Those on one statement, the latest first."""
        triple, _ = reading.read_triple(terms, self._registry.prefixes)
        found = self._registry.decisions.find(self._registry.statement_names().spellings(triple))
        return self._listing(sorted(found, key=lambda decision: decision.time, reverse=True))

    def decisions_about(self, entity: str) -> Json:
        found = self._registry.decisions.about(expand(entity, self._registry.prefixes))
        names = self._registry.statement_names()
        listed = self._listing(found)
        for row, decision in zip(listed["decisions"], found, strict=True):
            row["names"] = list(map(list, names.spellings(decision.triple)))
        return listed

    def written(self, format: str, limit: int | None = None, offset: int = 0) -> bytes:
        """The decisions as `json`, `csv` or `turtle`, or their `changes` as JSON, as an `update` or as a `patch`."""
        match format:
            case "json":
                return json.dumps(self.decisions(limit, offset)).encode()
            case "csv":
                return spreadsheet.decisions_csv(listed := self.decisions(limit, offset), self.captions(listed))
            case "turtle":
                decisions = self._registry.decisions
                return exchange.to_turtle([*self._up_to_date(decisions.listed())[::-1], *decisions.rules()[::-1]])
            case "changes":
                applicable = applying.is_applicable(self._registry)
                return json.dumps(self.changes().to_json() | {"applicable": applicable}).encode()
            case "update":
                return self.changes().to_update().encode()
            case "patch":
                return self.changes().to_patch().encode()
        raise UsageError(f"Decisions cannot be written as {format[:50]!r}.")

    def changes(self) -> Changes:
        self._catch_up()
        pending = changes.pending(self._registry, self._registry.decisions.listed())
        pending.notices += self.elsewhere()
        return pending

    def apply(self) -> Changes:
        for notice in self.elsewhere():
            log.warning("%s", notice)
        return applying.apply(self._registry)

    def _submit(self, handed: Sequence[Handed], models: Sequence[str], reopen: bool) -> Json:
        submissions = [one for each in handed for one in self._spelled_out(each, models)]
        outcome, notices = deciding.decide(self._registry, submissions, models, reopen=reopen), []
        if outcome.overtaken:
            notices.append(
                f"{outcome.overtaken:,} of the decisions have been changed or taken back since this file had them, "
                "and stay as they are."
            )
        with suppress(WithProbError):  # they are stored, and the changes point a breach out again
            found = changes.breaches_by(self._registry, outcome.new)
            captions = Captions({}, self._registry.prefixes)
            notices += [f"{captions.triple(triple)}: {captions.sentence(cause)}" for triple, cause in found]
        answer: Json = {"stored": len(outcome.statements) + outcome.answered}
        if any(not isinstance(each, Submitted) or each.replaces is not None for each in handed):
            answer["decisions"] = [decision and decision.to_json() for decision in outcome.standing]
            answer |= {"rules": [each and each.to_json() for each in outcome.rules]} if outcome.rules else {}
        return answer | ({"notices": notices} if notices else {})

    def _spelled_out(self, handed: Handed, models: Sequence[str]) -> list[Submitted]:
        if isinstance(handed, OnFinding):
            options = ListOptions(models=tuple(models), limit=MOST_ROWS, finding=handed.id)
            self._catch_up(models=True)
            return on_each(handed, self._worked_out(partial(self._whole_finding, options), earlier=True))
        return correction(self._registry, handed) if isinstance(handed, Correction) else [handed]

    def _whole_finding(self, options: ListOptions, earlier: bool) -> list[Doubt]:
        chosen, names = families(self._registry, Resolver(self._registry, options.models, Dataset()), ())
        return list(self._doubts.listed(chosen, names, options, [], earlier=earlier))

    def _worked_out(self, work: Callable[[bool], T], earlier: bool) -> T:
        """`work` is told whether an outdated audit will do."""
        while True:
            try:
                return self._attempt(partial(work, earlier))
            except AuditPendingError as pending:
                if not self._registry.wait:
                    raise
                run_audit(self._registry, pending.name, self._progress, pending.work)
                earlier = True

    def _listed_rules(self, options: RuleOptions, earlier: bool) -> tuple[list[Listed], bool, list[str]]:
        self._catch_up()
        options, notices = options.resolved(self._registry.prefixes), list[str]()
        # Without a server, nothing watches a live store for rules.
        if self._registry.wait and self._registry.store.fingerprint is None:
            for model in self._rules.models(options.models):
                run_audit(self._registry, model, self._progress, "rules", anew=True)
        listed = self._worked_out(lambda earlier: self._rules.listed(options, notices, earlier=earlier), earlier)
        notices += [] if listed else self._on_unknown(filter(None, (*options.predict, options.key)))
        end = options.offset + options.limit
        return listed[options.offset : end], len(listed) > end, notices

    def _up_to_date(self, decisions: list[Decision]) -> list[Decision]:
        with suppress(StoreError):  # a backup must not depend on the store
            self._catch_up()
            return find_done(self._registry, decisions)
        return decisions

    def _listing(self, decisions: Sequence[Decision]) -> Json:
        return {
            "decisions": [decision.to_json() for decision in decisions],
            "counts": self._registry.decisions.counts(),
            "labels": self._labels(term for decision in decisions for term in decision.triple),
        }

    def _gaps_page(self, options: ListOptions) -> Json:
        resolver = Resolver(self._registry, options.models, Dataset())
        chosen, _ = families(self._registry, resolver, options.predict)
        head, rows = self._gaps.head(chosen, options, budget := self._budget()), []
        gaps, more = options.page(head, lambda gap: gap.triple)
        for triple, probability in gaps:
            model, reasons, _ = resolver.explain(triple)
            told = [reason.to_json() for reason in reasons]
            rows.append({"triple": list(triple), "probability": probability, "model": model, "reasons": told})
        notices = [*resolver.notices, *_unlearned(chosen, options), *self._if_empty(head, options)]
        asked = questions(self._registry, resolver, chosen, options, budget)
        places = {gap: place_of(resolver, gap.triple) for gap in chain(gaps, *(examples for _, examples in asked))}
        terms = chain(*(question.rule.named() for question, _ in asked), *(gap.triple for gap in places))
        page = self._page(rows, more, notices, chain(terms, *(place.terms() for place in places.values() if place)))
        wording = Wording(self.captions(page))

        def described(gap: Gap) -> Json:
            which = (place := places[gap]) and place.to_json(gap.probability, wording)
            return {"triple": list(gap.triple), "probability": gap.probability, "which": which}

        return page | {
            "rows": [row | described(gap) for row, gap in zip(page["rows"], gaps, strict=True)],
            "questions": [each.to_json(wording) | {"examples": list(map(described, own))} for each, own in asked],
        }

    def _summary(self, options: ListOptions) -> Json:
        resolver = Resolver(self._registry, options.models, Dataset())
        chosen, _ = families(self._registry, resolver, options.predict)
        rows = summary(self._registry, chosen, options.key, self._budget())
        named = self._labels(term for row in rows for term in (row["class"], row["property"]) if term)
        notices = [*resolver.notices, *_unlearned(chosen, options), *self._if_empty(rows, options)]
        return {"rows": rows, "labels": named, "notices": notices}

    def _audit_page(self, options: ListOptions, each_fact: bool, earlier: bool) -> Json:
        resolver = Resolver(self._registry, options.models, Dataset())
        chosen, names = families(self._registry, resolver, options.predict)
        head = list(
            islice(self._doubts.listed(chosen, names, options, resolver.notices, earlier=earlier), options.needed)
        )
        doubts, more = options.page(head, lambda doubt: doubt.suspect.triple)
        rows = [audit_row(doubt, resolver, each_fact=each_fact) for doubt in doubts]
        return self._page(rows, more, [*resolver.notices, *self._if_empty(head, options)])

    def _if_empty(self, rows: Sequence[object], options: ListOptions) -> list[str]:
        """A list that a slip of the hand has emptied must not pass for a clean bill."""
        return [] if rows else self._on_unknown(filter(None, (options.key, options.entity)))

    def _on_unknown(self, terms: Iterable[Term]) -> list[str]:
        return [f"The source has no triple with {term}. Check its spelling." for term in unknown(self._registry, terms)]

    def _page(self, rows: list[Json], more: bool, notices: list[str], terms: Iterable[Term] = ()) -> Json:
        rows, notices = [row | {"id": row_id(row["triple"])} for row in rows], [*notices, *self.elsewhere()]
        facts = [each for row in rows for each in (row, *row.get("others", ()))]
        statements = [each for row in facts for each in (row, *row.get("instead", ()))]
        reasons = [reason for each in statements for reason in each["reasons"]]
        texts = [*zip(reasons, repeat("remark")), *((row["finding"], "text") for row in rows if row.get("finding"))]
        triples = chain((each["triple"] for each in statements), *(reason["facts"] for reason in reasons))
        labels = self._labelled(texts, chain(terms, *triples))
        return {"rows": rows, "more": more, "labels": labels, "notices": notices}

    def _labelled(self, texts: Sequence[tuple[Json, str]], terms: Iterable[Term]) -> dict[Term, str]:
        """Put labels in the sentences under these keys, and give those labels and the terms'."""
        labels = self._labels(chain(terms, *(IRI_IN_TEXT.findall(part[key]) for part, key in texts)))
        for part, key in texts:
            part[key] = Captions(labels, self._registry.prefixes).sentence(part[key])
        return labels

    def _labels(self, terms: Iterable[Term]) -> dict[Term, str]:
        return labels_of(self._registry, set(terms), time.monotonic() + self._registry.settings.timeout)

    def _budget(self) -> Budget:
        return Budget(self._registry.settings, time.monotonic() + self._registry.settings.timeout)


def _told(answer: Json) -> int:
    for notice in answer.get("notices", ()):
        log.warning("%s", notice)
    return int(answer["stored"])


def _with_id(rules: Mapping[str, Rule], id: str, noun: str) -> Rule:
    if id not in rules:
        raise NotFoundError(f"There is no {noun} with the id {id[:50]!r}.")
    return rules[id]


def _unlearned(chosen: Sequence[Family], options: ListOptions) -> list[str]:
    return [
        f"{family.name} gave the model {family.covered.model} nothing to learn, so it has no estimates."
        for family in chosen
        if options.predict and family.covered.estimates is None
    ]
