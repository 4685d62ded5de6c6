"""The members of a model: the entities of its key class that fit its population pattern."""

from collections.abc import Sequence

from ...grammar import to_sparql
from ...grammar.tree import Term
from ..errors import UsageError
from ..reasoning import Ontology, match
from ..stores.base import Request
from ..stores.terms import is_iri
from .definition import Definition
from .names import RDF_TYPE
from .patterns import KEY, read_pattern
from .source import Source

_UNLIMITED = 2**31 - 1


def read_members(source: Source, ontology: Ontology, definition: Definition) -> Sequence[Term]:
    """Sorted IRIs. A blank node cannot be asked about, so it is no member."""
    found = []
    if definition.key is not None:
        typed = match(ontology, source.select, RDF_TYPE, None, {definition.key}, max_rows=_UNLIMITED)
        found.append({entity for entity, _ in typed if is_iri(entity)})
        if not found[0]:
            raise UsageError(
                f"No entity with an IRI is in the class {definition.key}{_where(definition)}. "
                "`withprob models suggest SOURCE` lists the classes that have some."
            )
    if definition.population is not None:
        found.append(_matching(source, ontology, definition.population))
    members = sorted(set.intersection(*found))
    if not members:
        of_class = f" of the class {definition.key}" if definition.key else ""
        raise UsageError(
            f"No entity{of_class} fits the population pattern{_where(definition)}: {definition.population}"
        )
    return members


def _matching(source: Source, ontology: Ontology, text: str) -> set[Term]:
    pattern = read_pattern(text, {})
    rows = source.select(Request((KEY.name,), to_sparql(pattern), distinct=True))
    return {entity for (entity,) in rows if entity is not None and is_iri(entity)}


def _where(definition: Definition) -> str:
    return f" in {' '.join(definition.graphs)}" if definition.graphs else ""
