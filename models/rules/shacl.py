"""The parts of SHACL shapes, in Turtle and SPARQL: https://www.w3.org/TR/shacl/

A path lists every name under which the graph stores a property, so that a validator needs no reasoning about those.
"""

import json
from collections.abc import Iterable, Sequence

from ..data.rules import Rule
from ..data.schema import Directed
from ..data.terms import RDF_TYPE
from ..data.traits import Trait
from .index import ON_HIERARCHIES, SKOLEM, TripleIndex

_LIMITS = {"<=": "sh:maxInclusive", ">=": "sh:minInclusive"}


def any_of(constraints: Iterable[str]) -> str:
    """Give the constraint that one of these holds."""
    found = list(constraints)
    return found[0] if len(found) == 1 else f"sh:or ( {' '.join(f'[ {each} ]' for each in found)} )"


def text(string: str) -> str:
    """Write a string as a literal."""
    return json.dumps(string, ensure_ascii=False)


class Shapes:
    def __init__(self, index: TripleIndex) -> None:
        self._index = index

    def on_values(self, rule: Rule, *constraints: str) -> str:
        """Give a rule's shape, which holds for the values of its property."""
        return self.on_focus(rule, f"sh:path {self.path(rule.end())}", *constraints)

    def without(self, rule: Rule, pattern: str) -> str:
        """Give a rule's shape, which holds where a SPARQL pattern about `$this` and its `?value` has no match."""
        query = f"SELECT DISTINCT $this ?value WHERE {{ $this {self.sparql(rule, [rule.end()])} ?value . {pattern} }}"
        return self.on_focus(rule, f"sh:sparql [ sh:select {text(query)} ]")

    def on_focus(self, rule: Rule, *constraints: str) -> str:
        """Give a rule's shape, with its targets. Those of them that the rule is not about are let off."""
        scope = rule.scope or Trait(*rule.end())
        if is_class := bool(scope.value and scope[:2] == (RDF_TYPE, False)):
            targets = [f"sh:targetClass {scope.value}"]
        else:
            sources = self._sources(Directed(*scope[:2]), rule.claim in ON_HIERARCHIES)
            targets = [f"sh:target{'Objects' if flipped else 'Subjects'}Of {name}" for name, flipped in sources]
        narrowing = [scope] * bool(scope.value and not is_class) + [*filter(None, [rule.condition])]
        excused = [f"sh:not [ {self._trait(trait)} ]" for trait in narrowing]
        excused += ["sh:nodeKind sh:BlankNode"] * bool((self._index.having(scope) & self._index.is_blank).any())
        body = [any_of([*excused, " ; ".join(constraints)])] if excused else constraints
        kind = "sh:PropertyShape" if body[0].startswith("sh:path") else "sh:NodeShape"
        return " ;\n    ".join([f"a {kind}", *targets, *body])

    def unknown_values(self, rule: Rule) -> list[str]:
        """List the constraints that tell a stand-in for an unknown value, if the rule's property has such."""
        values = self._index.own(rule).values
        values = values[self._index.is_unknown[values]]
        found = ["sh:nodeKind sh:BlankNode"] * bool(self._index.is_blank[values].any())
        return found + [f'sh:nodeKind sh:IRI ; sh:pattern "{SKOLEM}"'] * bool((~self._index.is_blank[values]).any())

    def path(self, end: Directed) -> str:
        """Write a property as a path of SHACL."""
        names = [f"[ sh:inversePath {name} ]" if flipped else name for name, flipped in self._sources(end)]
        return names[0] if len(names) == 1 else f"[ sh:alternativePath ( {' '.join(names)} ) ]"

    def sparql(self, rule: Rule, steps: Sequence[Directed]) -> str:
        """Write some steps of a rule as a path of SPARQL."""
        choices = (self._sources(step, rule.claim in ON_HIERARCHIES) for step in steps)
        return "/".join(f"({'|'.join('^' * flipped + name for name, flipped in names)})" for names in choices)

    def _sources(self, end: Directed, widely: bool = False) -> list[Directed]:
        return self._index.sources(end, widely=widely) or [end]

    def _trait(self, trait: Trait) -> str:
        path = f"sh:path {self.path(Directed(*trait[:2]))}"
        if not trait.value:
            return f"{path} ; sh:minCount 1"
        if trait.comparison in _LIMITS:
            limit = f"{_LIMITS[trait.comparison]} {trait.value}"
            return f"{path} ; sh:qualifiedValueShape [ {limit} ] ; sh:qualifiedMinCount 1"
        return f"sh:class {trait.value}" if trait[:2] == (RDF_TYPE, False) else f"{path} ; sh:hasValue {trait.value}"
