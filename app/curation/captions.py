"""The rows of a list in words, for where only text can be shown."""

import re
from collections.abc import Mapping, Sequence
from typing import Any, cast

import pyoxigraph as ox

from ...grammar.tree import Term
from ...models.data.property_paths import PATH, is_path
from ...models.data.syntax import local_name, opening
from ..rdf.prefixes import shorten
from ..rdf.terms import is_blank, is_iri, is_literal, to_oxigraph

IRI_IN_TEXT = re.compile(rf"{PATH}|<[^<>\s]+:[^<>\s]+>")
"""It also finds the name of a derived property."""


class Captions:
    def __init__(self, labels: Mapping[Term, str], prefixes: Mapping[str, str]) -> None:
        self._labels = labels
        self._prefixes = prefixes

    def term(self, term: Term) -> str:
        if is_path(term):
            return self._labels.get(term) or shorten(term, self._prefixes)
        if is_iri(term):
            return self._labels.get(term) or self._short(term)
        if is_literal(term):
            return cast(ox.Literal, to_oxigraph(term)).value
        return "[]" if is_blank(term) else term

    def sentence(self, text: str) -> str:
        return IRI_IN_TEXT.sub(lambda found: opening(self.term(found[0])), text)

    def triple(self, triple: Sequence[Term]) -> str:
        return " ".join(map(self.term, triple))

    def reason(self, reason: Mapping[str, Any]) -> str:
        facts = ", and ".join(" ".join(opening(self.term(term)) for term in fact) for fact in reason["facts"])
        return " ".join(filter(None, [facts and f"{facts}.", reason["remark"]]))

    def reasons(self, row: Mapping[str, Any]) -> str:
        return " | ".join(map(self.reason, row["reasons"]))

    def instead(self, row: Mapping[str, Any]) -> str:
        """The likelier values, each with its probability."""
        return " | ".join(f"{self.value(row, other)} ({other['probability']:.2f})" for other in row["instead"])

    def value(self, row: Mapping[str, Any], other: Mapping[str, Any]) -> str:
        """What sets a likelier triple apart from the row's."""
        old, new = row["triple"], other["triple"]
        if old[:2] != new[:2]:
            return self.triple(new)
        # A repair may change nothing but the form.
        is_alike = self.term(new[2]) == self.term(old[2])
        return IRI_IN_TEXT.sub(lambda iri: shorten(iri[0], self._prefixes), new[2]) if is_alike else self.term(new[2])

    def _short(self, iri: Term) -> str:
        short = shorten(iri, self._prefixes)
        return short if short != iri else local_name(iri)
