"""Property paths."""

from typing import Any

import pyparsing as pp

from ..terms import RDF_TYPE
from ..tree import AlternativePath, InversePath, NegatedPath, Path, RepeatedPath, SequencePath
from .elements import Choice, Many, Maybe, Terminal, keyword, rule, separated
from .terminals import iri


def _negated(_: int, members: list[Any]) -> NegatedPath:
    forward: list[Any] = [member for member in members if isinstance(member, str)]
    backward: list[Any] = [member.path for member in members if isinstance(member, InversePath)]
    return NegatedPath(tuple(forward), tuple(backward))


def _path(_: int, parts: list[Any]) -> Path:
    """Fold steps and operators by precedence: `* + ?`, then `^`, then `/`, then `|`."""
    options: list[list[Path]] = [[]]
    inverse = False
    parts.append("|")
    for part in parts:
        steps = options[-1]
        if part in ("*", "+", "?"):
            steps[-1] = RepeatedPath(steps[-1], part)
        elif part == "^":
            inverse = True
        elif part in ("/", "|"):
            if inverse:
                steps[-1], inverse = InversePath(steps[-1]), False
            if part == "|":
                options.append([])
        else:
            steps.append(part)
    sequences = [steps[0] if len(steps) == 1 else SequencePath(tuple(steps)) for steps in options if steps]
    return sequences[0] if len(sequences) == 1 else AlternativePath(tuple(sequences))


path = pp.Forward()
property_ = Choice("a property", iri, Terminal("a", convert=lambda *_: RDF_TYPE))

_member = Choice("a property", property_, rule([Terminal("^"), property_], lambda _, parts: InversePath(parts[0])))
_members = Choice("a property or '('", _member, Terminal("(") + Maybe(separated(_member, "|")) + Terminal(")"))
_primary = Choice(
    "a property or a path",
    property_,
    rule([Terminal("!"), _members], _negated),
    Terminal("(") + path + Terminal(")"),
)
_step = Choice("a property or a path", _primary, keyword("^") + _primary)
_modifier = keyword("*", "+", "?")
path <<= rule([_step, Maybe(_modifier), Many(keyword("/", "|") + _step + Maybe(_modifier))], _path)
