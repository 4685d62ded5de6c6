"""Recognising a query that differs from earlier ones only in its constants and in the names of its variables.

A program asks the same thing about one entity after another, and parsing and planning would take half of the time.
The text is cut at what looks like a term or a variable. Nothing rests on that guess being right: the parser reads the
text with placeholders in those places, and a template is kept only if filling them in gives the query's own tree.
"""

import re
from collections import Counter
from collections.abc import Callable, Mapping, Sequence, Set
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import lru_cache
from itertools import chain
from typing import NamedTuple

from ...grammar import ParseError, transform, tree, walk
from ...grammar.tree import Term
from ..errors import WithProbError
from .analysis.functions import is_quantile
from .analysis.syntax import mentioned
from .answers import Answer, Solutions
from .coverage import Coverage
from .planning.prepare import Prepared
from .planning.sharing import Constants, SharedPlan
from .planning.translate import Affects

_LONGEST = 8192
_KEPT = 256

# Only spellings that need no unescaping, resolving or normalising, between characters that cannot belong to them.
_TOKEN = re.compile(
    r"""( (?<=[\s({\[,;])
          (?: <[A-Za-z][A-Za-z0-9+.-]*:[^\x00-\x20<>"{}|^`\\\ud800-\udfff]*+>
            | "[^"\\\x00-\x1f\x7f\ud800-\udfff\ufffe\uffff]*+"(?:@[a-z]++)?+(?=\.?[\s)}\],;])(?!\s*+[@^#])
            | (?:[A-Za-z]\w*+)?:\w[\w-]*+(?=\.?[\s)}\],;]) )
        | \?[A-Za-z]\w*+(?![^\x00-\x7f]) )""",
    re.VERBOSE | re.ASCII,
)
_RESERVED = re.compile("withprob[_-]")
_VARIABLE = re.compile(r"\?(withprob_\d+)")


@dataclass(frozen=True)
class Template:
    query: tree.Query
    """With placeholders."""
    prefixes: Mapping[str, str]
    plans: dict[str, SharedPlan] = field(default_factory=dict)
    """For each extent of reasoning."""


@dataclass(frozen=True)
class Instance:
    """One query, as a template and what is to be put into it."""

    template: Template
    constants: Constants
    names: Mapping[str, str]
    """For each variable of the template that the query calls otherwise, that name."""

    def prepared(self, coverage: Coverage, affects: Affects, extent: str) -> Prepared:
        shared = self.template.plans.get(extent)
        if shared is None or not shared.holds(self.constants, coverage, affects):
            shared = self.template.plans[extent] = SharedPlan(self.template.query, self.constants, coverage, affects)
        return shared.bound(self.constants, coverage)

    def answered(self, run: Callable[[Prepared], Answer], prepared: Prepared) -> Answer:
        """What `run` gives or raises, with the variables called as the query calls them."""
        try:
            answer = run(prepared)
        except WithProbError as error:
            error.args = (self._reworded(str(error)),)
            raise
        if isinstance(result := answer.result, Solutions):
            result = Solutions(self._named(result.variables), result.rows, self._named(result.probabilities))
        return replace(answer, result=result, notices=tuple(map(self._reworded, answer.notices)))

    def _named(self, variables: Sequence[str]) -> tuple[str, ...]:
        return tuple(self.names.get(name, name) for name in variables)

    def _reworded(self, message: str) -> str:
        return _VARIABLE.sub(lambda found: f"?{self.names.get(found[1], found[1])}", message)


class _Cut(NamedTuple):
    """A text in pieces. `slots` are the places among `tokens` that get a placeholder."""

    between: tuple[str, ...]
    tokens: list[str]
    variables: tuple[int | None, ...]
    """For each token that is a variable its number, in alphabetical order, by which the planner breaks ties."""

    @classmethod
    def of(cls, text: str) -> "_Cut":
        parts = _TOKEN.split(text)
        numbers = {name: at for at, name in enumerate(sorted({token for token in parts[1::2] if token[0] == "?"}))}
        return cls(tuple(parts[::2]), parts[1::2], tuple(map(numbers.get, parts[1::2])))

    def with_placeholders(self, slots: Set[int]) -> str:
        tokens = [self._placeholder(at) if at in slots else token for at, token in enumerate(self.tokens)]
        return "".join(chain.from_iterable(zip(self.between, [*tokens, ""], strict=True)))

    def instance(self, template: Template, slots: Set[int]) -> Instance | None:
        constants, names = {}, {}
        for at in slots:
            if self.variables[at] is not None:
                names[self._placeholder(at)[1:]] = self.tokens[at][1:]
            elif term := _term(self.tokens[at], template.prefixes):
                constants[self._placeholder(at)] = term
            else:
                return None
        return Instance(template, constants, names)

    def _placeholder(self, at: int) -> str:
        number = self.variables[at]
        return f"<urn:withprob-constant:{at}>" if number is None else f"?withprob_{number:04}"


@dataclass
class _Form:
    """What is known of the queries that have the same text between their tokens."""

    seen: bool = False
    slots: frozenset[int] | None = None
    """The tokens that may differ among the queries of a template."""


class Templates:
    """`parse` reads a query in which `prefixes` need no declaration."""

    def __init__(self, parse: Callable[[str], tree.Query], prefixes: Mapping[str, str]) -> None:
        self._parse = parse
        self._prefixes = prefixes
        self._form = lru_cache(_KEPT)(lambda *key: _Form())
        self._cell = lru_cache(_KEPT)(lambda *key: list[Template | None]())

    def find(self, text: str) -> Instance | None:
        """None for a query that is the first of its form, or that cannot share a plan."""
        if len(text) > _LONGEST or _RESERVED.search(text):
            return None
        cut = _Cut.of(text)
        form = self._form(cut.between, cut.variables)
        if not form.seen:
            form.seen = True
            return None
        try:
            if form.slots is None:
                form.slots = self._slots(self._parse(text), cut)
            fixed = (token for at, token in enumerate(cut.tokens) if at not in form.slots)
            if not (cell := self._cell(cut.between, cut.variables, form.slots, *fixed)):
                cell.append(self._template(self._parse(text), cut, form.slots))
        except ParseError:
            return None
        return cut.instance(cell[0], form.slots) if cell[0] else None

    def _slots(self, query: tree.Query, cut: _Cut) -> frozenset[int]:
        free, prefixes, tokens = _free_terms(query), {**self._prefixes, **dict(query.prefixes)}, cut.tokens
        constants = {at for at, token in enumerate(tokens) if token[0] != "?" and _term(token, prefixes) in free}
        variables = {at for at, token in enumerate(tokens) if token[0] == "?"}
        # A variable that is spelled in another way too, as in SERVICE <urn:withprob:p>, has to keep its name.
        can_rename = self._template(query, cut, constants | variables) is not None
        return frozenset(constants | variables if can_rename else constants)

    def _template(self, query: tree.Query, cut: _Cut, slots: Set[int]) -> Template | None:
        if any(isinstance(part, tree.Service) or getattr(part, "function", None) == "NOW" for part in walk(query)):
            return None  # a service may read meaning into names, and the time is fixed while planning
        if any(map(is_quantile, walk(query))):
            return None  # its plan holds on to the model's version
        with suppress(ParseError):
            template = Template(self._parse(cut.with_placeholders(slots)), {**self._prefixes, **dict(query.prefixes)})
            if (instance := cut.instance(template, slots)) and _is_faithful(instance, query):
                return template
        return None


def _term(token: str, prefixes: Mapping[str, str]) -> Term | None:
    if token[0] in '<"':
        return token
    prefix, _, local = token.partition(":")
    return f"<{prefixes[prefix]}{local}>" if prefix in prefixes else None


def _free_terms(query: tree.Query) -> set[Term]:
    """The terms that stand nowhere but at the ends of the pattern's triples and in `VALUES`."""
    elsewhere = Counter(part for part in walk(query) if isinstance(part, str))
    for part in chain(walk(query.where), [query.values]):
        if isinstance(part, tree.Triple):
            elsewhere.subtract(end for end in (part.subject, part.object) if isinstance(end, str))
        elif isinstance(part, tree.Values):
            elsewhere.subtract(term for row in part.rows for term in row if term)
    return {term for term, count in elsewhere.items() if not count}


def _is_faithful(instance: Instance, query: tree.Query) -> bool:
    def fill(part: object) -> object:
        if isinstance(part, tree.Var):
            return tree.Var(instance.names.get(part.name, part.name))
        return instance.constants.get(part, part) if isinstance(part, str) else part

    general = instance.template.query
    return (
        transform(general, fill) == query
        and general.prefixes == query.prefixes
        and instance.constants.keys() <= _free_terms(general)
        and (not instance.names or mentioned(general) <= instance.names.keys())
    )
