"""Rules about a graph, such as "each film has a director", and users' verdicts on them."""

import json
from collections.abc import Iterator
from itertools import product
from typing import Any, Literal, NamedTuple, Self

from ...grammar.tree import Term
from ...models.data.traits import Trait
from ..rdf.terms import is_blank
from .decisions_file import digest
from .names import Names

Claim = Literal["has_value"]


class Rule(NamedTuple):
    """Each entity that has the `scope` and the `condition` meets the `claim` about the `property`."""

    claim: Claim
    scope: Trait
    condition: Trait | None
    property: Term
    flipped: bool
    """Whether those entities are the property's objects."""

    def key(self) -> str:
        return digest(json.dumps(self))

    def id(self) -> str:
        """Short enough to type."""
        return self.key()[:8]

    def spellings(self, names: Names) -> Iterator["Rule"]:
        """The rule itself, and then the same under the other names of its properties."""

        def alike(trait: Trait) -> list[Trait]:
            others = (name.turned(trait.flipped) for name in names.of(trait.property))
            return [trait._replace(property=property, flipped=flipped) for property, flipped in others]

        conditions = alike(self.condition) if self.condition else [None]
        for scope, condition, name in product(alike(self.scope), conditions, names.of(self.property)):
            yield Rule(self.claim, scope, condition, *name.turned(self.flipped))

    def without_bound(self) -> "Rule":
        """The bound on a number shifts with the data, and the group is still the same."""
        if self.condition and self.condition.comparison != "=":
            return self._replace(condition=self.condition._replace(value=None))
        return self

    def terms(self) -> set[Term]:
        traits = filter(None, (self.scope, self.condition))
        return {self.property, *(term for trait in traits for term in (trait.property, trait.value) if term)}

    def is_nameable(self) -> bool:
        """A blank node has another label in the next version."""
        return not any(map(is_blank, self.terms()))

    def to_json(self) -> dict[str, Any]:
        return self._asdict() | {
            "scope": self.scope._asdict(),
            "condition": self.condition and self.condition._asdict(),
        }

    @classmethod
    def from_json(cls, fields: dict[str, Any]) -> Self:
        condition = fields["condition"] and Trait(**fields["condition"])
        return cls(fields["claim"], Trait(**fields["scope"]), condition, fields["property"], fields["flipped"])


class RuleDecision(NamedTuple):
    rule: Rule
    is_true: bool
    note: str = ""
    time: str = ""
    """As that of a decision on a statement."""

    @property
    def verdict(self) -> str:
        return "true" if self.is_true else "false"

    def to_json(self) -> dict[str, Any]:
        told = {"verdict": self.verdict, "note": self.note, "time": self.time}
        return {"id": self.rule.id(), "rule": self.rule.to_json(), **told}
