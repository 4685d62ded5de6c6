"""The syntax tree of a query: SPARQL 1.1 plus `WITH PROB`.

The tree keeps a query's meaning, not its layout. Prefixed names and relative IRIs are resolved, and
`;`, `,`, `[ ]` and `( )` are spelled out as triples. A `position` is an offset into the query's text,
and takes no part in comparisons.
"""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import Literal, TypeAlias

Term: TypeAlias = str
"""An RDF term in N-Triples syntax: `<http://…>`, `_:b`, `"text"`, `"text"@en` or `"1"^^<http://…>`."""


@dataclass(frozen=True, slots=True)
class Var:
    name: str


@dataclass(frozen=True, slots=True)
class Mark:
    """`WITH PROB ?variable`, in any of its spellings."""

    variable: Var
    position: int = field(default=0, compare=False)


# Property paths: https://www.w3.org/TR/sparql11-query/#propertypaths


@dataclass(frozen=True, slots=True)
class InversePath:
    path: Path


@dataclass(frozen=True, slots=True)
class SequencePath:
    steps: tuple[Path, ...]


@dataclass(frozen=True, slots=True)
class AlternativePath:
    options: tuple[Path, ...]


@dataclass(frozen=True, slots=True)
class RepeatedPath:
    path: Path
    modifier: Literal["*", "+", "?"]


@dataclass(frozen=True, slots=True)
class NegatedPath:
    forward: tuple[Term, ...]
    backward: tuple[Term, ...]


Path: TypeAlias = Term | InversePath | SequencePath | AlternativePath | RepeatedPath | NegatedPath


# Expressions: https://www.w3.org/TR/sparql11-query/#expressions


@dataclass(frozen=True, slots=True)
class Operation:
    """An operator and its operands.

    `||` and `&&` take two or more. `=`, `!=`, `<`, `>`, `<=`, `>=`, `*` and `/` take two, `+` and `-` one or two,
    and `!` one. `IN` and `NOT IN` take the tested value and then the list's members.
    """

    operator: str
    operands: tuple[Expression, ...]


@dataclass(frozen=True, slots=True)
class Call:
    """A built-in function, named in upper case, or an extension function, named by its `<IRI>`."""

    function: str
    arguments: tuple[Expression, ...]
    distinct: bool = False


@dataclass(frozen=True, slots=True)
class Aggregate:
    """A set function, named in upper case. `COUNT(*)` has no argument."""

    function: str
    argument: Expression | None
    distinct: bool = False
    separator: Term | None = None


@dataclass(frozen=True, slots=True)
class Exists:
    pattern: Group
    negated: bool = False


Expression: TypeAlias = Term | Var | Operation | Call | Aggregate | Exists


# Graph patterns: https://www.w3.org/TR/sparql11-query/#GraphPattern


@dataclass(frozen=True, slots=True)
class Triple:
    subject: Term | Var
    predicate: Path | Var
    object: Term | Var
    mark: Mark | None = None
    within_mark: bool = field(default=False, compare=False)
    """Set when a mark that reached it is taken off, since no model estimates it. It still matches assumed triples."""


@dataclass(frozen=True, slots=True)
class Group:
    """`{ … }`. A sub-select is a group whose only element is a `Query`."""

    elements: tuple[Element, ...]
    mark: Mark | None = None


@dataclass(frozen=True, slots=True)
class Union:
    branches: tuple[Group, ...]


@dataclass(frozen=True, slots=True)
class Optional:
    pattern: Group


@dataclass(frozen=True, slots=True)
class Minus:
    pattern: Group


@dataclass(frozen=True, slots=True)
class Graph:
    name: Term | Var
    pattern: Group


@dataclass(frozen=True, slots=True)
class Service:
    """A call to another endpoint. `SERVICE <urn:withprob:p>` is none: it is read as a marked `Group`."""

    endpoint: Term | Var
    pattern: Group
    silent: bool = False


@dataclass(frozen=True, slots=True)
class Filter:
    condition: Expression


@dataclass(frozen=True, slots=True)
class Bind:
    """`BIND(expression AS ?variable)`, and `(expression AS ?variable)` in `SELECT` and `GROUP BY`."""

    expression: Expression
    variable: Var


@dataclass(frozen=True, slots=True)
class Values:
    variables: tuple[Var, ...]
    rows: tuple[tuple[Term | None, ...], ...]


# Queries: https://www.w3.org/TR/sparql11-query/#QueryForms


@dataclass(frozen=True, slots=True)
class Select:
    """`items` is None for `SELECT *`."""

    items: tuple[Var | Bind, ...] | None
    modifier: Literal["DISTINCT", "REDUCED"] | None = None


@dataclass(frozen=True, slots=True)
class Ask:
    pass


@dataclass(frozen=True, slots=True)
class Construct:
    template: tuple[Triple, ...]


@dataclass(frozen=True, slots=True)
class Describe:
    """`resources` is None for `DESCRIBE *`."""

    resources: tuple[Term | Var, ...] | None


@dataclass(frozen=True, slots=True)
class OrderKey:
    expression: Expression
    descending: bool = False


@dataclass(frozen=True, slots=True)
class Query:
    form: Select | Ask | Construct | Describe
    where: Group
    group_by: tuple[Expression | Bind, ...] = ()
    having: tuple[Expression, ...] = ()
    order_by: tuple[OrderKey, ...] = ()
    offset: int = 0
    limit: int | None = None
    values: Values | None = None
    default_graphs: tuple[Term, ...] = ()
    named_graphs: tuple[Term, ...] = ()
    base: str | None = None
    """Kept because `IRI()` resolves against it at run time."""
    prefixes: tuple[tuple[str, str], ...] = field(default=(), compare=False)


Element: TypeAlias = Triple | Group | Union | Optional | Minus | Graph | Service | Filter | Bind | Values | Query
