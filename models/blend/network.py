"""The network that turns a pair's features into the log-odds that it is a missing fact.

All relations share it. Each has only a few numbers of its own, which stay near zero unless its facts say otherwise.
"""

from dataclasses import dataclass, fields

import numpy as np

from ..arrays import Floats, Integers
from .matrices import matrix
from .tune import T

WIDTHS = T("W1", 64), T("W2", 32)


@dataclass(frozen=True)
class Network:
    """Two hidden layers, and a linear term that passes them by. Features are expected standardised."""

    first: Floats
    first_bias: Floats
    second: Floats
    second_bias: Floats
    last: Floats
    """Weights on the second layer, then on the features."""
    last_bias: Floats
    own_first_bias: Floats
    """This and the fields below have a row for each relation."""
    own_last: Floats
    own_last_bias: Floats

    @classmethod
    def random(cls, features: int, relations: int, random: np.random.Generator) -> "Network":
        one, two = WIDTHS
        arrays = [
            random.normal(0, features**-0.5, (features, one)),
            np.zeros(one),
            random.normal(0, one**-0.5, (one, two)),
            np.zeros(two),
            np.zeros(two + features),
            np.zeros(1),
            np.zeros((relations, one)),
            np.zeros((relations, two + features)),
            np.zeros((relations, 1)),
        ]
        return cls(*(array.astype(np.float32) for array in arrays))

    def arrays(self) -> list[Floats]:
        return [getattr(self, field.name) for field in fields(self)]

    def log_odds(self, features: Floats, relation: int) -> Floats:
        """For pairs of one relation. `features` has a row for each."""
        _, two = self._layers(features, self.own_first_bias[relation])
        last, split = self.last + self.own_last[relation], two.shape[1]
        return two @ last[:split] + features @ last[split:] + (self.last_bias + self.own_last_bias[relation])

    def forward(self, features: Floats, relations: Integers) -> tuple[Floats, tuple[Floats, Floats, Floats]]:
        """For pairs of several relations: the log-odds, and what `gradients` needs."""
        one, two = self._layers(features, self.own_first_bias[relations])
        inputs, last = np.hstack([two, features]), self.last + self.own_last[relations]
        return np.einsum("ij,ij->i", inputs, last) + self.last_bias + self.own_last_bias[relations, 0], (
            one,
            inputs,
            last,
        )

    def gradients(self, relations: Integers, layers: tuple[Floats, Floats, Floats], errors: Floats) -> list[Floats]:
        """In the order of `arrays`, given the loss's derivative by each pair's log-odds."""
        one, inputs, last = layers
        split = len(self.second_bias)
        by_two = errors[:, None] * last[:, :split] * (inputs[:, :split] > 0)
        by_one = by_two @ self.second.T
        by_one *= one > 0
        per_relation = matrix(relations, np.arange(len(relations)), (len(self.own_last), len(relations)))
        own_first, own_last = per_relation @ by_one, per_relation @ (errors[:, None] * inputs)
        return [
            inputs[:, split:].T @ by_one,
            own_first.sum(axis=0),
            one.T @ by_two,
            by_two.sum(axis=0),
            own_last.sum(axis=0),
            errors.sum(keepdims=True),
            own_first,
            own_last,
            per_relation @ errors[:, None],
        ]

    def _layers(self, features: Floats, own_bias: Floats) -> tuple[Floats, Floats]:
        one = features @ self.first
        one += self.first_bias + own_bias
        np.maximum(one, 0, out=one)
        two = one @ self.second
        two += self.second_bias
        return one, np.maximum(two, 0, out=two)
