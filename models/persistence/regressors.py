"""What is fitted for a number or date. docs/format.md lists the keys."""

from collections.abc import Iterable, Sequence
from typing import Any

from ..data.quantities import Scale
from ..quantities.distributions import Features, Regressor, Trees
from ..quantities.forest import Forest
from ..quantities.inputs import Columns, Input
from ..quantities.linear import Linear
from .parts import ArrayNames, Json, Part


def encode(one: Regressor, put: ArrayNames) -> Json:
    """Write all but its `inputs`, which are stored for the reasons."""

    def arrays(fields: Iterable[Any]) -> list[str]:
        return [*map(put, fields)]

    return {
        "unit": one.scale.unit,
        "teachers": put(one.teachers),
        "folds": put(one.folds),
        "columns": arrays(one.columns),
        "linear": arrays(one.linear),
        "trees": one.trees and [arrays(own) for own in one.trees],
        "median": one.median,
        "blend": put(one.blend),
        "least_spread": one.least_spread,
        "errors": put(one.errors),
        "drift": one.drift,
    }


def decode(one: Json, part: Part, inputs: Sequence[tuple[Input, float]]) -> Regressor:
    """Read it back."""
    get, trees = part.arrays.__getitem__, one["trees"]
    return Regressor(
        Scale(one["unit"]),
        get(one["teachers"]),
        get(one["folds"]),
        Columns(*map(get, one["columns"])),
        Linear(*map(get, one["linear"])),
        trees and Trees(Features(*map(get, trees[0])), *(Forest(*map(get, own)) for own in trees[1:])),
        one["median"],
        get(one["blend"]),
        one["least_spread"],
        get(one["errors"]),
        inputs,
        one.get("drift", 0),
    )
