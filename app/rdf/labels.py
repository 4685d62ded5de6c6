"""What people call a term."""

from .prefixes import WELL_KNOWN, expand

_NAMES = "rdfs:label skos:prefLabel foaf:name http://schema.org/name schema:name dct:title dc:title"
LABEL_PROPERTIES = tuple(expand(name, WELL_KNOWN) for name in _NAMES.split())
"""In order of preference."""
LABEL_ENDINGS = (*LABEL_PROPERTIES, *(f"{mark}{word}>" for mark in "/#" for word in ("label", "name", "title")))
"""Many graphs coin their own property for names."""
