"""Decisions that stand for several: a fact with its right value, and a verdict on a whole finding."""

from collections import Counter
from collections.abc import Mapping, Sequence

from ...grammar.tree import Term
from ...models.data.datatypes import CHECKED, DATES, NUMBERS, STRING, retyped
from ...models.data.syntax import language, local_name
from ...models.data.terms import datatype
from ..errors import ConflictError, UsageError
from ..rdf.prefixes import read_as_spelled
from ..rdf.terms import Triple, is_blank, literal, write
from ..registry.decisions import Decision
from ..registry.facts import Facts, every_dataset
from ..registry.registry import Registry
from ..stores.base import Request
from .doubts import Doubt
from .findings import are_conflicts, repair_of
from .reading import Correction, OnFinding, Submission, Submitted, read_triple

_SAMPLE = 200
_RARE = 0.1
"""If a smaller share of the values has the old one's form, that may be what is wrong with it."""


def on_each(verdict: OnFinding, doubts: Sequence[Doubt]) -> list[Submitted]:
    """The decisions on a finding's facts."""
    named, found = f"The finding {verdict.id}", list[Submitted]()
    if verdict.size not in (None, len(doubts)):
        raise ConflictError(f"{named} has {len(doubts):,} facts now. Nothing was stored.")
    if verdict.is_true is False and are_conflicts([each.suspect for each in doubts]):
        raise UsageError(
            f"{named} has facts that contradict others, and may be the right ones. Reject them one by one."
        )
    for one, model, *_ in doubts:
        repair = repair_of(one) if verdict.is_true is None else None
        judged = [(one.triple, bool(verdict.is_true))] * (verdict.is_true is not None or bool(repair))
        for triple, is_true in (*judged, *([(repair, True)] if repair else [])):
            found.append(Submission(Decision(triple, is_true, verdict.note, model=model)))
    if not found:
        raise UsageError(f"{named} has no open fact{' with a repair' * (verdict.is_true is None)}. Nothing was stored.")
    return found


def correction(registry: Registry, handed: Correction) -> list[Submitted]:
    """The rejection of a fact, and the acceptance of the same with the right value."""
    wrong, sources = handed.wrong.decision, [Facts(registry, graphs) for graphs in every_dataset(registry)]
    value = _as_term(sources, wrong.triple, handed.typed, registry.prefixes)
    triple, spelling = read_triple([*wrong.triple[:2], value], registry.prefixes)
    right = Decision(triple, True, wrong.note, spelling=spelling, graph=wrong.graph, model=wrong.model)
    return [handed.wrong, Submission(right, is_row=handed.wrong.is_row)]


def _as_term(sources: Sequence[Facts], wrong: Triple, typed: str, prefixes: Mapping[str, str]) -> Term:
    """Bare text takes the form of the property's values: 1995 is an `xsd:gYear` among those."""
    _, property, old = wrong
    request = Request(("o",), f"{{ SELECT ?o {{ ?s {write(property)} ?o }} LIMIT {_SAMPLE} }}")
    values = (value for facts in sources for (value,) in facts.source.select(request))
    forms = Counter(_form(value) for value in values if value and not is_blank(value))
    is_usual = forms[_form(old)] >= _RARE * forms.total()
    kind, tag = _form(old) if is_usual else forms.most_common(1)[0][0]
    if kind is None or typed.startswith(('"', "<")):
        return read_as_spelled(typed, prefixes)
    if kind not in CHECKED:
        return literal(typed) + (f"@{tag}" if tag else f"^^{kind}" * (kind != STRING))
    kindred = NUMBERS if kind in NUMBERS else DATES if kind in DATES else ()
    if not (found := retyped(literal(typed), (kind, *kindred))):
        raise UsageError(
            f"{typed[:100]!r} is no valid xsd:{local_name(kind)}. If it is meant as text, put it in quotes."
        )
    return found


def _form(term: Term) -> tuple[Term | None, str]:
    return datatype(term), language(term)
