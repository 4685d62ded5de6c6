"""How one triple stands: stored, entailed or estimated. And what people call its terms."""

from collections.abc import Iterable
from typing import Literal, NamedTuple

import pyoxigraph as ox

from ...grammar import tree
from ..errors import UsageError
from ..reasoning import Ontology
from ..settings import Settings
from ..stores.base import Dataset, Request, Restriction, Store
from ..stores.terms import is_iri, to_oxigraph, write
from .answers import Options, Solutions
from .context import NO_AXIOMS
from .coverage import Coverage
from .lexicon import number
from .planner import answer, crisp_rows

LABEL_PROPERTIES = (
    "<http://www.w3.org/2000/01/rdf-schema#label>",
    "<http://www.w3.org/2004/02/skos/core#prefLabel>",
    "<http://xmlns.com/foaf/0.1/name>",
    "<http://schema.org/name>",
    "<https://schema.org/name>",
    "<http://purl.org/dc/terms/title>",
    "<http://purl.org/dc/elements/1.1/title>",
)
"""In order of preference."""


class Standing(NamedTuple):
    status: Literal["stored", "entailed", "estimate", "none"]
    probability: float | None = None
    model: str | None = None


def standing(
    triple: tuple[tree.Term, tree.Term, tree.Term],
    store: Store,
    coverage: Coverage,
    ontology: Ontology,
    settings: Settings,
) -> Standing:
    if not is_iri(triple[1]):
        raise UsageError(f"A property is an IRI, and {triple[1]} is none.")
    pattern = " ".join(map(write, triple))
    unmarked = tree.Query(tree.Select(None), tree.Group((tree.Triple(*triple),)))
    if crisp_rows(store, NO_AXIOMS, unmarked, Dataset(), settings):
        return Standing("stored", 1.0)
    if crisp_rows(store, ontology, unmarked, Dataset(), settings):
        return Standing("entailed", 1.0)
    if (covered := coverage.cover(triple[1])) is None:
        return Standing("none")
    marked = f"SELECT ?p {{ {pattern} WITH PROB ?p }}"
    result = answer(marked, Options(), store=store, coverage=coverage, ontology=ontology, settings=settings).result
    assert isinstance(result, Solutions)
    probability = next((number(term) for (term,) in result.rows if term), None)
    return Standing("estimate" if probability else "none", probability, covered.model)


def labels(terms: Iterable[tree.Term], store: Store, deadline: float) -> dict[tree.Term, str]:
    """A name for each IRI that has one, in English or without a language if there is a choice."""
    pattern = " UNION ".join(
        f"{{ ?term {name} ?label BIND({at} AS ?rank) }}" for at, name in enumerate(LABEL_PROPERTIES)
    )
    request = Request(("term", "label", "rank"), pattern, Restriction("term", frozenset(filter(is_iri, terms))))
    found = []
    for term, label, rank in store.select(request, deadline=deadline):
        if term and label and isinstance(text := to_oxigraph(label), ox.Literal):
            found.append((not (text.language or "en").startswith("en"), rank, text.value, term))
    return {term: text for *_, text, term in sorted(found, reverse=True)}
