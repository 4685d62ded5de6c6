"""A learned model, applied to one state of the facts."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from . import blend, state
from .bins import bin_name, bin_numbers, magnitude
from .calibration import Calibration
from .card import Record, family_card
from .explanation import low_rank_reasons
from .graph import Graph, Reason, is_path
from .lowrank import LowRank
from .options import Options
from .prediction import Prediction
from .schema import Directed
from .task import Layout

Triple: TypeAlias = tuple[str, str, str]

_MOST_REASONS = 5


@dataclass(frozen=True)
class Learned:
    """What learning fits, and a refresh keeps."""

    options: Options
    layout: Layout
    low_rank: LowRank | None
    """None if no property gave anything to learn."""
    blender: blend.Blend | None
    calibrations: Mapping[str, Calibration]
    records: Mapping[str, Record]


@dataclass(frozen=True)
class Model:
    learned: Learned
    graph: Graph
    aliases: Mapping[str, Directed]
    """Those of the covered families."""
    predictions: Mapping[str, Prediction]

    @property
    def covered(self) -> list[str]:
        """Every property that the model serves, inverses and equivalents included."""
        return sorted({*self.learned.layout.traits, *self.aliases})

    def family(self, property: str) -> Directed | None:
        """The property that stands for this one, or None if it is not covered."""
        family = self.aliases.get(property, Directed(property))
        return family if family.property in self.learned.layout.traits else None

    def estimates(self, property: str) -> Prediction | None:
        """Those of the property's family, or None if it is not covered or gave nothing to learn."""
        family = self.family(property)
        return self.predictions.get(family.property) if family else None

    @cached_property
    def card(self) -> dict[str, Any]:
        """Ready for JSON."""
        learned, graph = self.learned, self.graph
        low_rank = learned.low_rank
        return {
            "method": learned.options.method,
            "low_rank_method": low_rank.method if low_rank else None,
            "rank": low_rank.rank if low_rank else None,
            "members": len(graph.members),
            "sample": len(graph.sample),
            "features": len(low_rank.features) if low_rank else 0,
            "facts": sum(len(pairs) for name, pairs in graph.relations.items() if not is_path(name)),
            "properties": [
                family_card(name, graph, self.aliases, self.predictions.get(family), learned.records.get(family))
                for family, name in learned.layout.names.items()
            ],
        }

    def explain(self, subject: str, property: str, object: str) -> list[tuple[Triple, float]]:
        """The facts that weigh most in an estimate, heaviest first. None for a base rate, or what is no estimate."""
        family, prediction = self.family(property), self.estimates(property)
        if family is None or prediction is None:
            return []
        if family.flipped:
            subject, object = object, subject
        rows, columns = prediction.subjects.find([subject]), prediction.objects.find([object])
        if min(rows[0], columns[0]) < 0 or not prediction.pairs(rows, columns)[0]:
            return []
        column = prediction.spread.columns[columns[0]] if prediction.spread else columns[0]

        weights: dict[Triple, float] = {}
        for reason in self._reasons(prediction, int(rows[0]), int(column)):
            if not is_path(reason.relation):
                triple = self._triple(reason)
                weights[triple] = weights.get(triple, 0) + reason.weight
        ranked = sorted(weights.items(), key=lambda item: (-item[1], item[0]))
        return [(triple, weight) for triple, weight in ranked[:_MOST_REASONS] if weight > 0]

    def to_state(self) -> tuple[dict[str, Any], dict[str, NDArray[Any]]]:
        """JSON, and flat arrays by names that are fit for files."""
        return state.dump(self)

    @classmethod
    def from_state(cls, document: Mapping[str, Any], arrays: state.Arrays) -> "Model":
        return state.load(cls, document, arrays)

    def _reasons(self, prediction: Prediction, row: int, column: int) -> list[Reason]:
        learned, target, table = self.learned, prediction.target, prediction.table
        nodes = int(target.subjects[row]), int(target.objects[column])
        is_listed = table.overlay.by_row.slots(np.array([row]), np.array([column]))[0] >= 0
        if learned.blender and is_listed:
            return blend.explain(learned.blender, self.graph, target.name, *nodes)
        if learned.low_rank is None or table.rates.subjects.factless[row] or table.rates.objects.factless[column]:
            return []
        return low_rank_reasons(learned.low_rank, self.graph, table.rates.scores, nodes, row, column)

    def _triple(self, reason: Reason) -> Triple:
        """With a bin replaced by the subject's own value in it."""
        name, nodes = reason.relation, self.graph.nodes
        value = nodes[reason.object]
        if name in self.graph.unbinned:
            pairs = self.graph.unbinned[name]
            for term in nodes.take(pairs.objects[pairs.subjects == reason.subject]):
                number = bin_numbers(self.learned.layout.edges[name], np.array([magnitude(term)]))[0]
                if bin_name(name, number) == value and not np.isnan(magnitude(term)):
                    return nodes[reason.subject], name, term
        return nodes[reason.subject], name, value
