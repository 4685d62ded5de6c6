"""`WITH PROB`: what it attaches to, and where it is refused."""

import re
from dataclasses import replace
from typing import Any, NoReturn

from ..terms import MARK_NAMESPACE, REST
from ..traversal import walk
from ..tree import Group, Mark, NegatedPath, RepeatedPath, Term, Triple, Var
from .context import context, fail, first_since
from .elements import Terminal, rule
from .terminals import variable
from .tokens import VARIABLE_NAME

_VARIABLE_NAME = re.compile(VARIABLE_NAME)

UNION, BRACKETS, COLLECTION, LIST = "a UNION", "[ … ]", "( … )", "the dot that ends a list"
_CLEAR_SPELLINGS = {
    UNION: ("`{ { A } UNION { B } } MARK`", "the last branch, write `{ A } UNION { { B } MARK }`"),
    BRACKETS: ("`{ ?a :p [ :q ?b ] } MARK`", "one triple, write `?a :p [ :q ?b MARK ]`"),
    COLLECTION: ("`{ ?a :p (1 2) } MARK`", "one triple, write `?a :p ?list MARK`"),
    LIST: ("`{ ?a :p ?b ; :q ?c } MARK`", "the last triple, write `?a :p ?b ; :q ?c MARK .`"),
}


def _mark(position: int, parts: list[Any]) -> Mark:
    context().marks.append(position)
    return Mark(parts[0], position)


mark = rule([Terminal("WITH"), Terminal("PROB"), variable], _mark)


def service_mark(endpoint: Term | Var, position: int) -> Mark | None:
    """The mark that `SERVICE <urn:withprob:p>` stands for, or None for any other endpoint."""
    if isinstance(endpoint, Var) or not endpoint.startswith(MARK_NAMESPACE, 1):
        return None
    name = endpoint[len(MARK_NAMESPACE) + 1 : -1]
    if not _VARIABLE_NAME.fullmatch(name):
        fail(f"{endpoint} must end in a variable's name, as <{MARK_NAMESPACE}p> does for ?p.", position)
    context().marks.append(position)
    return Mark(Var(name), position)


def marked_triple(triple: Triple, mark: Mark) -> Triple:
    if triple.mark:
        fail("This triple is marked already. Remove one of the two marks.", mark.position)
    parts = (part for part in walk(triple.predicate) if part != RepeatedPath(REST, "*"))  # a list may be predicted
    if any(isinstance(part, RepeatedPath | NegatedPath) for part in parts):
        fail(
            "A path with *, +, ? or ! cannot be marked. Write the step to estimate as a triple of its own, as in "
            f"`?a :p ?b {_spelled(mark)} . ?b :q* ?c`.",
            mark.position,
        )
    return Triple(triple.subject, triple.predicate, triple.object, mark)


def marked_group(group: Group, mark: Mark) -> Group:
    if group.mark:
        fail("This group is marked already. Remove one of the two marks.", mark.position)
    return replace(group, mark=mark)


def refuse_marks(position: int, message: str) -> None:
    """Fail at the first mark in the rule that started at `position` and has just ended."""
    if (found := first_since(position, context().marks)) is not None:
        fail(message, found)


def refuse_ambiguous(mark: Mark, after: str) -> NoReturn:
    whole, part = (spelling.replace("MARK", _spelled(mark)) for spelling in _CLEAR_SPELLINGS[after])
    fail(f"A mark after {after} reads two ways. To mark all of it, write {whole}. To mark {part}.", mark.position)


def _spelled(mark: Mark) -> str:
    return f"WITH PROB ?{mark.variable.name}"
