"""One plan for all queries that differ only in the terms at the ends of their triples and in `VALUES`.

The plan is made with placeholders there. Beside the query, planning reads only what it asks of the models and the
ontology. So the plan holds for as long as these questions get the same answers.
"""

from collections.abc import Mapping, Sequence, Set
from dataclasses import replace
from typing import Any, TypeAlias, TypeVar, cast

from ....grammar import transform, tree
from ....grammar.tree import Term
from ....models.data.property_paths import Conditions
from ..coverage import Coverage, Covered
from . import plan
from .prepare import Prepared, prepare
from .translate import Affects

T = TypeVar("T")

Constants: TypeAlias = Mapping[Term, Term]
"""For each placeholder, the term that stands there in one query."""


class UnshareableError(Exception):
    """The plan depends on the query's constants, as it does where they choose among derived properties."""


class SharedPlan:
    def __init__(self, query: tree.Query, constants: Constants, coverage: Coverage, affects: Affects) -> None:
        asked, self._affected = _Recorder(coverage), dict[tuple[tree.Path, Term | None], bool]()

        def recorded(path: tree.Path, object: Term | None) -> bool:
            return self._affected.setdefault((path, object), affects(path, object and constants.get(object, object)))

        prepared = prepare(query, asked, recorded)
        self._properties, self._covered, self._steps = asked.every_property, asked.outlines, asked.steps
        # A plan must not keep a version in memory that has been replaced or deleted.
        self._prepared = _Binder({}, _WithoutEstimates(coverage)).prepared(prepared)

    def holds(self, constants: Constants, coverage: Coverage, affects: Affects) -> bool:
        return (
            (self._properties is None or self._properties == list(coverage.properties()))
            and all(_outline(coverage.cover(property)) == outline for property, outline in self._covered.items())
            and not any(map(coverage.paths, self._steps))
            and all(
                affects(path, object and constants.get(object, object)) == answer
                for (path, object), answer in self._affected.items()
            )
        )

    def bound(self, constants: Constants, coverage: Coverage) -> Prepared:
        """A copy of the plan for these constants and for today's versions of the models."""
        return _Binder(constants, coverage).prepared(self._prepared)


def _outline(covered: Covered | None) -> object:
    """All that planning reads of it."""
    return covered and (covered.model, covered.family, covered.flipped, covered.estimates is None)


class _Recorder:
    def __init__(self, coverage: Coverage) -> None:
        self.outlines: dict[Term, object] = {}
        self.every_property: list[Term] | None = None
        self.steps: list[Set[Term]] = []
        self._coverage = coverage

    def cover(self, property: Term) -> Covered | None:
        covered = self._coverage.cover(property)
        self.outlines[property] = _outline(covered)
        return covered

    def properties(self) -> Sequence[Term]:
        self.every_property = list(self._coverage.properties())
        return self.every_property

    def paths(self, steps: Set[Term]) -> Mapping[str, Sequence[Conditions]]:
        if self._coverage.paths(steps):
            raise UnshareableError
        self.steps.append(steps)
        return {}


class _WithoutEstimates(_Recorder):
    def cover(self, property: Term) -> Covered | None:
        covered = super().cover(property)
        return covered and replace(covered, estimates=None, quantiles=())


class _Binder:
    """Copies a plan. A node that is referred to twice is copied once."""

    def __init__(self, constants: Constants, coverage: Coverage) -> None:
        self._constants = constants
        self._coverage = coverage
        self._copies: dict[int, Any] = {}

    def prepared(self, prepared: Prepared) -> Prepared:
        return replace(prepared, root=self._copy(prepared.root), scores=tuple(map(self._copy, prepared.scores)))

    def _copy(self, node: T) -> T:
        if id(node) not in self._copies:
            copy = self._copies[id(node)] = object.__new__(type(node))
            vars(copy).update(vars(node))
            self._bind(copy)
        return cast(T, self._copies[id(node)])

    def _bind(self, node: object) -> None:
        for name, value in vars(node).items():
            if isinstance(value, _PARTS):
                vars(node)[name] = self._copy(value)
            elif isinstance(value, (list, tuple)) and value and isinstance(value[0], _PARTS):
                vars(node)[name] = type(value)(map(self._copy, value))
        if isinstance(node, plan.Score | plan.Entail):
            node.subject, node.object = self._term(node.subject), self._term(node.object)
        match node:
            case plan.Score():
                node.covered = cast(Covered, self._coverage.cover(node.property))
            case plan.Table():
                node.rows = [tuple(map(self._term, row)) for row in node.rows]
            case plan.Fetch() if not node.terms.isdisjoint(self._constants):
                node.pattern = transform(node.pattern, self._term)

    def _term(self, part: T) -> T:
        return cast(T, self._constants.get(part, part)) if isinstance(part, str) else part


_PARTS = (plan.Plan, plan.Formula, plan.Probe)
