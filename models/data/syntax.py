"""The parts of a term in N-Triples syntax. The command line starts without numpy, and may import this."""

import json
import re

_LONGEST = 100


def lexical_form(literal: str) -> str:
    """Give a literal's text. The escapes of its canonical form are those of JSON."""
    return str(json.loads(literal[: literal.rfind('"') + 1], strict=False))


def opening(text: str, longest: int = _LONGEST) -> str:
    """Shorten a long text, such as an abstract, to a start that is enough to know it by."""
    return text if len(text) <= longest else f"{text[: longest - 1]}…"


def language(term: str) -> str:
    """Give a literal's language tag, or "" for any other term."""
    return suffix[1:] if term[0] == '"' and (suffix := term.rpartition('"')[2]).startswith("@") else ""


def local_name(iri: str) -> str:
    """Give the last part of an IRI."""
    return re.split(r"[/#:]", iri[1:-1].rstrip("/#:"))[-1]


def namespace(iri: str) -> str:
    """Give what comes before an IRI's `local_name`."""
    return iri[:-1].removesuffix(local_name(iri))


def shared_namespace(one: str, other: str) -> str:
    """Give the longest start of two IRIs that ends in a separator.

    >>> shared_namespace("<http://example.org/id/ann>", "<http://example.org/id/al/home>")
    '<http://example.org/id/'
    """
    starts = (namespace(one)[: found.end()] for found in re.finditer("[/#:]", namespace(one)))
    return max((start for start in starts if other.startswith(start)), key=len, default="<")
