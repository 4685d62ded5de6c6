"""A model to and from a version's folder, in whichever format that has."""

from __future__ import annotations

from functools import cache, partial
from typing import TYPE_CHECKING

from ..data.terms import Terms
from ..inference.model import Model
from . import format1, serving
from .parts import Part
from .versions import LEARNING, SERVING, TABLES, DamagedError, Version

if TYPE_CHECKING:
    from ..inference.learned import Learned

_MISREAD = KeyError, TypeError, ValueError


def encode(model: Model, updated: Version | None = None) -> dict[str, Part | Version]:
    """Give the parts that `Version.write` takes. A model shares the tables of the version that it has `updated`."""
    from . import basis, learning

    assert model.learned.basis is not None
    first, second = serving.encode(model, model.learned.nodes), learning.encode(model.learned)
    tables = basis.encode_tables(model.learned.basis)
    # A version that cannot be read back would be learned again without end.
    _ = serving.decode(first, model.card, partial(learning.decode, second, load_tables=lambda: tables)).learned
    return {SERVING: first, LEARNING: second, TABLES: updated or tables}


def load(version: Version) -> Model:
    """Read what queries need. The rest is read when it is first asked for, and may raise `DamagedError` then."""

    def load_learned(terms: Terms) -> Learned:
        from . import learning  # it loads the whole learner

        try:
            return learning.decode(Part(*version.load(LEARNING)), terms, cache(lambda: Part(*version.load(TABLES))))
        except _MISREAD as error:
            raise DamagedError(version.folder) from error

    part, card = Part(*version.load(SERVING)), version.summary().get("card", {})
    try:
        return format1.decode(part, card) if version.format() == 1 else serving.decode(part, card, load_learned)
    except _MISREAD as error:
        raise DamagedError(version.folder) from error
