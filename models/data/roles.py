"""What each relation is good for: links, quantities, text, or nothing but bookkeeping."""

import re
from typing import Literal, TypeAlias

import numpy as np

from ..arrays import Ids, Integers, distinct
from .graph import Graph
from .property_paths import steps_of
from .quantities import is_date
from .terms import RDF_TYPE, XSD, datatype

Role: TypeAlias = Literal["link", "quantity", "text", "bookkeeping"]

_INSPECTED = 500
_FEW_NUMBERS = 12
"""Up to this many different numbers, each used several times, are categories, as the stars of a rating are."""
_MANY_FACTS = 100
_BOOKKEEPING = re.compile(
    r"(?i)(change|editorial|history)Note|versionInfo|priorVersion|identifier|notation|revision.*|wikiPage(Revision)?ID"
)
_TIME_OF_EDIT = re.compile(r"(?i).*(creat|modif|updat|edit|generated|retriev|timestamp|submitted|accepted).*")
_IDENTIFIER = re.compile(r'"\S*(\d|://|@)\S*"(?:@|\^\^|$)')


def choose_roles(graph: Graph, asked_for: set[str]) -> dict[str, Role]:
    """Give each relation its role. One that the user `asked_for` is not taken for a timestamp or a serial number."""
    degrees = link_degrees(graph)
    return {name: _role(graph, name, name in asked_for, degrees) for name in graph.relations}


def link_degrees(graph: Graph) -> Integers:
    """Count each node's facts, classes aside."""
    ends = [end for name, pairs in graph.relations.items() if name != RDF_TYPE for end in pairs.ends()]
    return np.bincount(np.concatenate([np.empty(0, np.int32), *ends]), minlength=graph.size)


def are_categories(graph: Graph, values: Ids, degrees: Integers) -> bool:
    """Tell whether these values, one for each fact, are more than names: used once, with nothing else known of them."""
    nodes, places, uses = np.unique(values, return_inverse=True, return_counts=True)
    is_iri = graph.nodes.text[graph.nodes.starts[nodes]] == ord("<")
    telling = (uses >= (3 if len(values) >= _MANY_FACTS else 2)) | (is_iri & (degrees[nodes] > 1))
    return len(values) >= 2 and bool(telling[places].mean() >= 0.1)


def _role(graph: Graph, name: str, asked_for: bool, degrees: Integers) -> Role:
    values = graph.relations[name].objects
    literals = [term for term in graph.nodes.take(values[:: 1 + len(values) // _INSPECTED]) if term.startswith('"')]
    local_name = re.split(r"[/#:]", steps_of(name)[-1].property[:-1])[-1]
    is_timestamp = _TIME_OF_EDIT.fullmatch(local_name) and any("#dateTime" in term for term in literals)
    if (is_timestamp or _BOOKKEEPING.fullmatch(local_name)) and not asked_for:
        return "bookkeeping"
    if 2 * len(literals) <= len(values[:: 1 + len(values) // _INSPECTED]):
        return "link"
    numbers = values[~np.isnan(graph.magnitudes[values])]
    if 2 * len(numbers) > len(values):
        if not asked_for and not any(map(is_date, literals)) and _are_serial_numbers(graph, numbers):
            return "bookkeeping"
        return "quantity" if len(distinct(numbers)) > min(_FEW_NUMBERS, max(len(numbers) / 3, 2)) else "link"
    if are_categories(graph, values, degrees):
        return "link"
    is_text = [is_string(term) and not _IDENTIFIER.match(term) for term in literals]
    return "text" if np.mean(is_text) > 0.2 else "bookkeeping"


def is_string(term: str) -> bool:
    """Tell whether a term is a string, with or without a language and a direction.

    >>> [is_string(term) for term in ('"a"', '"a"@ar', '"a"@ar--rtl', "<urn:a>")]
    [True, True, True, False]
    """
    return (kind := datatype(term)) is not None and (
        kind == f"<{XSD}string>" or kind.endswith(("#langString>", "#dirLangString>"))
    )


def _are_serial_numbers(graph: Graph, values: Ids) -> bool:
    """Whether the values are many distinct whole numbers that fill most of their range."""
    numbers = graph.magnitudes[values]
    if len(values) < _MANY_FACTS or len(distinct(values)) < len(values):
        return False
    return bool((numbers % 1 == 0).all() and np.ptp(numbers) < 2 * len(numbers))
