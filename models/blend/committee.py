"""Several networks that vote. Each is fitted without some subjects, so that it can also judge those fairly."""

from concurrent.futures import Executor
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from ..arrays import Floats, Ids, distinct, locate
from .examples import Examples
from .network import Network
from .training import train
from .workers import spread

NETWORKS = 4
HOPELESS = -7.0
"""Log-odds under which the first network's word is final. Most candidates end here."""
CHUNK = 2048
"""Pairs scored at once: few enough to stay in the processor's cache."""


@dataclass(frozen=True)
class Committee:
    relations: Ids
    """Those that it was fitted on, as the slots of their subjects, ascending."""
    centre: Floats
    scale: Floats
    networks: tuple[Network, ...]

    @classmethod
    def fit(cls, examples: Examples, seed: int, executor: Executor | None) -> "Committee":
        """Standardises the examples' features in place."""
        features, relations = examples.features, distinct(examples.relations)
        some = features[:: 1 + len(features) // 100_000]
        centre, scale = some.mean(axis=0), 1 / (some.std(axis=0) + np.float32(0.05))
        features -= centre
        features *= scale
        examples = replace(examples, relations=locate(relations, examples.relations).astype(np.int32))
        # One more set of a relation's own numbers stays zero, and serves any relation that had no examples.
        networks = spread(executor, partial(_member, examples, len(relations) + 1, seed), range(NETWORKS))
        return cls(relations, centre, scale, tuple(networks))

    def log_odds(self, slot: int, features: Floats, _subjects: Ids) -> Floats:
        """The networks' mean."""
        relation, result = self._relation(slot), np.empty(len(features), np.float32)
        for start in range(0, len(features), CHUNK):
            chunk = (features[start : start + CHUNK] - self.centre) * self.scale
            result[start : start + CHUNK] = self.networks[0].log_odds(chunk, relation)
        hopeful = np.flatnonzero(result > HOPELESS)
        for start in range(0, len(hopeful), CHUNK):
            places = hopeful[start : start + CHUNK]
            chunk = (features[places] - self.centre) * self.scale
            others = sum(network.log_odds(chunk, relation) for network in self.networks[1:])
            result[places] = (result[places] + others) / len(self.networks)
        return result

    def unseen_log_odds(self, slot: int, features: Floats, subjects: Ids) -> Floats:
        """For each pair, from the one network that never saw its subject's examples."""
        relation, result = self._relation(slot), np.empty(len(features), np.float32)
        for number, network in enumerate(self.networks):
            unseen = np.flatnonzero(subjects % len(self.networks) == number)
            for start in range(0, len(unseen), CHUNK):
                places = unseen[start : start + CHUNK]
                result[places] = network.log_odds((features[places] - self.centre) * self.scale, relation)
        return result

    def _relation(self, slot: int) -> int:
        return int(locate(self.relations, np.array([slot]))[0])


def _member(examples: Examples, relations: int, seed: int, number: int) -> Network:
    chosen = np.flatnonzero(examples.subjects % NETWORKS != number)
    if not examples.hidden[chosen].any():
        chosen = np.arange(len(examples.subjects))
    return train(examples, chosen, relations, np.random.default_rng([seed, number]))
