"""A learned model, applied to one state of the facts."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any

from ..data.aliases import Aliases
from ..data.schema import Directed
from .lazy import Lazy
from .prediction import Prediction
from .quantiles import Quantiles

if TYPE_CHECKING:  # a process that only answers queries never loads the learner
    from .explanation import Cited
    from .learned import Learned


class OutdatedError(Exception):
    """The model was learned from other signals than today's. It gives estimates, but must be learned again for more."""


@dataclass(frozen=True)
class Model:
    families: Mapping[str, Directed]
    """For every covered property, the relation that stands for it and for its inverses, equivalents and duplicates."""
    predictions: Mapping[str, Prediction]
    """For each relation that gave something to learn, and for each of its duplicates, in the relation's direction."""
    spellings: Mapping[str, str]
    """For each covered property, its key in `predictions`."""
    card: Mapping[str, Any]
    """Ready for JSON."""
    load_learned: Callable[[], Learned]
    aliases: Aliases | None = None
    """The names of the entities that have several. The predictions find an entity under any of them."""

    @cached_property
    def learned(self) -> Learned:
        """What reasons and a refresh need. Reading it may raise `OutdatedError`."""
        return self.load_learned()

    @property
    def covered(self) -> list[str]:
        """Every property that the model serves."""
        return sorted(self.families)

    def family(self, property: str) -> Directed | None:
        """Give the relation that stands for a property, or None if it is not covered."""
        return self.families.get(property)

    def estimates(self, property: str) -> Prediction | None:
        """Give a property's estimates in its family's direction, or None if it is not covered or has none."""
        return self.predictions.get(self.spellings.get(property, ""))

    def advice(self, property: str) -> str | None:
        """Give the change to the definition that the card recommends for a property, under any of its names."""
        return self._advice.get(self.families[property].property)

    @cached_property
    def _advice(self) -> dict[str, str]:
        entries = (entry for entry in self.card.get("properties", ()) if entry.get("advice"))
        return {self.families[entry["property"]].property: entry["advice"] for entry in entries}

    def quantiles(self, property: str) -> Quantiles | None:
        """Give the medians and intervals of a number or date, or None for any other property."""
        family = self.family(property)
        return None if family is None or family.flipped else self._quantiles.get(self.spellings[property])

    @cached_property
    def _quantiles(self) -> Mapping[str, Quantiles | None]:
        predictions = self.predictions
        return Lazy(predictions, lambda name: Quantiles.of(predictions[name]))

    def explain(self, subject: str, property: str, object: str) -> list[Cited]:
        """Give the reasons for an estimate, heaviest first. A base rate has none, nor has what is no estimate.

        The reasons for a number or date are those of the subject's whole distribution, whatever the object.
        """
        from .explanation import of_their_own

        family, prediction = self.family(property), self.estimates(property)
        if family is None or prediction is None:
            return []
        ends = (object, subject) if family.flipped else (subject, object)
        rows, columns = prediction.subjects.find(ends[:1]), prediction.objects.find(ends[1:])
        if quantiles := self.quantiles(property):
            is_estimated = rows[0] >= 0 and quantiles.chances(rows)[0] > 0
            return self.support(subject, property, subject) if is_estimated else []
        if min(rows[0], columns[0]) < 0 or not prediction.pairs(rows, columns)[0]:
            return []
        if not any(overlay.by_row.slots(rows, columns)[0] >= 0 for overlay in prediction.overlays):
            return []
        usual = *prediction.subjects.take(rows), *prediction.objects.take(columns)
        return of_their_own(self.learned, self.support(subject, property, object), *usual)

    def support(self, subject: str, property: str, object: str) -> list[Cited]:
        """Give what speaks for any statement of a predicted property, even one that a stored value rules out."""
        from .explanation import explain

        family, nodes = self.families[property], self.learned.nodes.find([subject, object]).tolist()
        if min(nodes) < 0 or self.estimates(property) is None:
            return []
        cited = explain(self.learned, family.property, self.spellings[property], *nodes[:: -1 if family.flipped else 1])
        return [reason.turned() for reason in cited] if family.flipped else cited
