"""What people call a term."""

from ...models.data.vocabularies import LABEL_PROPERTIES

LABEL_ENDINGS = (*LABEL_PROPERTIES, *(f"{mark}{word}>" for mark in "/#" for word in ("label", "name", "title")))
"""Many graphs coin their own property for names."""
