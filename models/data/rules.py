"""What a rule says, as a plain value. `models/rules` mines, checks and words each kind of claim."""

import hashlib
import json
from typing import Any, Literal, NamedTuple, Self, TypeAlias

from .schema import Directed, Triple
from .traits import Trait

Claim: TypeAlias = Literal[
    "has_value",
    "at_most",
    "class",
    "datatype",
    "one_of",
    "pattern",
    "well_formed",
    "between",
    "path",
    "order",
    "distance",
    "acyclic",
    "irreflexive",
    "disjoint",
    "across_hierarchy",
    "disjoint_classes",
    "denied",
    "spelling",
    "retired",
    "different",
]
Origin: TypeAlias = Literal["declared", "mined", "confirmed"]


class Rule(NamedTuple):
    """Each entity that has the `scope` and the `condition` meets the `claim` about the `property`."""

    claim: Claim
    property: str
    flipped: bool = False
    """Whether those entities are the property's objects."""
    scope: Trait | None = None
    condition: Trait | None = None
    path: tuple[Directed, ...] = ()
    """What leads from the entity to the values that its own are compared with."""
    terms: tuple[str, ...] = ()
    """The classes, datatypes or values that the claim names."""
    most: int | None = None
    bounds: tuple[float, float] | None = None
    """They shift with the data, and the rule is still the same."""

    def end(self) -> Directed:
        """Give the property as it is read from the entities."""
        return Directed(self.property, self.flipped)

    def key(self) -> str:
        """Give a hash by which the rule is recognised."""
        return hashlib.sha256(json.dumps(self._replace(bounds=None)).encode()).hexdigest()[:32]

    def id(self) -> str:
        """Give the start of the `key`, which is short enough to type."""
        return self.key()[:8]

    def without_bounds(self) -> Self:
        """Leave out what shifts with the data: the rule's own bounds, and that of a condition on a number."""
        is_bounded = self.condition and self.condition.comparison != "="
        condition = self.condition._replace(value=None) if self.condition and is_bounded else self.condition
        return self._replace(condition=condition, bounds=None)

    def named(self) -> set[str]:
        """Give every term in the rule."""
        traits = filter(None, (self.scope, self.condition))
        of_traits = (term for trait in traits for term in (trait.property, trait.value) if term)
        return {self.property, *of_traits, *(step.property for step in self.path), *self.terms}

    def is_nameable(self) -> bool:
        """Tell whether it has no blank node, whose label would be another in the next version."""
        return not any(term.startswith("_:") for term in self.named())

    def to_json(self) -> dict[str, Any]:
        """Give the fields. Those after `condition` are left out where the claim does not use them."""
        traits = {"scope": self.scope, "condition": self.condition}
        fields = {"claim": self.claim, "property": self.property, "flipped": self.flipped}
        fields |= {name: trait and trait._asdict() for name, trait in traits.items()}
        lists = {"path": [step._asdict() for step in self.path], "terms": self.terms, "bounds": self.bounds}
        most = {} if self.most is None else {"most": self.most}
        return fields | {name: list(each) for name, each in lists.items() if each} | most

    @classmethod
    def from_json(cls, fields: dict[str, Any]) -> Self:
        """Undo `to_json`."""
        scope, condition = (fields[name] and Trait(**fields[name]) for name in ("scope", "condition"))
        path, terms = tuple(Directed(**step) for step in fields.get("path", ())), tuple(fields.get("terms", ()))
        head = fields["claim"], fields["property"], fields["flipped"], scope, condition
        return cls(*head, path, terms, fields.get("most"), tuple(fields.get("bounds", ())) or None)


class Breach(NamedTuple):
    """An exception to a rule."""

    entities: tuple[str, ...]
    """Those that SHACL would report as focus nodes."""
    facts: tuple[Triple, ...] = ()
    """The stored facts that cannot all stand. There are none where something is lacking."""
    remark: str = ""
    """What is amiss, if the rule and the facts leave that unclear. Terms stand in it as terms."""
    repairs: tuple[Triple | None, ...] = ()
    """What the rule would put in the place of each fact."""
    cause: str = ""
    """It follows the number of breaches that share it: "values of ‘p’ are strings"."""
    weights: tuple[float, ...] = ()
    """A likelihood ratio for each fact being wrong, by how it fares in the rule's other cases."""
    excess: float = 1
    """How many of the facts are wrong if the rule is binding. It is below 1 if a statement may be missing instead."""
    oddity: float = 1
    """From 0 to 1: how little speaks for it being a true exception. It counts while the rule is only mined."""


Gap: TypeAlias = tuple[str | None, str, str | None]
"""A statement that a rule implies. An end is None if the rule does not say what it is."""


class Measured(NamedTuple):
    """A rule with its record in one graph."""

    rule: Rule
    origin: Origin
    holds: int
    breaches: list[Breach]
    gaps: list[Gap]
    strength: float
    """The probability that an exception is an error, as long as nobody has vouched for the rule."""
    shape: str
    """The properties of its SHACL shape, in Turtle, or "" if SHACL cannot say it."""
