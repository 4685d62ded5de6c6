"""What follows from the ontology, worked out in front of a store that has no reasoner."""

from .bulk import entail
from .matching import count_values, identity_in, match
from .ontology import Ontology
from .reading import read_ontology

__all__ = ["Ontology", "count_values", "entail", "identity_in", "match", "read_ontology"]
