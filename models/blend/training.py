"""Fitting networks to examples: pairs that were candidates while some facts were hidden."""

from concurrent.futures import Executor
from dataclasses import dataclass
from functools import partial

import numpy as np
from scipy.special import expit

from ..arrays import Floats, Integers
from .examples import Examples
from .network import Network
from .tune import T
from .workers import spread

NETWORKS = T("NETS", 4)
BATCH = T("BATCH", 512)


@dataclass(frozen=True)
class Committee:
    """Networks whose log-odds are averaged. Each was fitted without the examples of some subjects."""

    centre: Floats
    scale: Floats
    networks: tuple[Network, ...]

    @classmethod
    def fit(cls, examples: Examples, relations: int, seed: int, executor: Executor | None) -> "Committee":
        """Standardises the examples' features in place."""
        features = examples.features
        centre, scale = features[::7].mean(axis=0), 1 / (features[::7].std(axis=0) + np.float32(0.05))
        features -= centre
        features *= scale
        return cls(centre, scale, tuple(spread(executor, partial(_train, examples, relations, seed), range(NETWORKS))))

    def log_odds(self, relation: int, features: Floats, _subjects: Integers) -> Floats:
        standard = (features - self.centre) * self.scale
        return np.asarray(np.mean([network.log_odds(standard, relation) for network in self.networks], axis=0))

    def unseen_log_odds(self, relation: int, features: Floats, subjects: Integers) -> Floats:
        """For each pair, from the one network that never saw its subject's examples."""
        standard, result = (features - self.centre) * self.scale, np.empty(len(features), np.float32)
        for number, network in enumerate(self.networks):
            unseen = subjects % NETWORKS == number
            result[unseen] = network.log_odds(standard[unseen], relation)
        return result


def _train(examples: Examples, relations: int, seed: int, number: int) -> Network:
    """Adam on the logistic loss, at a rate that falls to zero, with weights decaying the faster the fewer the facts."""
    random = np.random.default_rng([seed, number])
    network = Network.random(examples.features.shape[1], relations, random)
    seen = np.flatnonzero(examples.subjects % NETWORKS != number)
    if len(seen) == 0:
        seen = np.arange(len(examples.subjects))
    hidden = examples.hidden[seen]
    network.last_bias[:] = np.log((hidden.sum() + 1) / (np.exp(examples.offsets[seen][~hidden]).sum() + 1))
    steps = int(np.clip(T("EPOCHS", 4.0) * len(seen) / BATCH, T("MINSTEPS", 300), T("MAXSTEPS", 8000)))
    shared, own = T("L2", 10.0) / len(seen), T("OWN", 30.0) / len(seen)
    penalties = [shared, 0, shared, 0, shared, 0, own, own * T("OWNLAST", 3.0), own / 10]
    arrays = network.arrays()
    means, squares = [np.zeros_like(a) for a in arrays], [np.zeros_like(a) for a in arrays]
    order = np.concatenate([random.permutation(seen) for _ in range(-(-steps * BATCH // len(seen)))])
    for step, batch in enumerate(order[: steps * BATCH].reshape(steps, BATCH), 1):
        log_odds, layers = network.forward(examples.features[batch], examples.relations[batch])
        errors = (expit(log_odds + examples.offsets[batch]) - examples.hidden[batch]) / BATCH
        gradients = network.gradients(examples.relations[batch], layers, errors)
        rate = T("LR", 0.006) * min(step / 30, 1 - step / steps) * (1 - 0.99**step) ** 0.5
        for array, gradient, penalty, mean, square in zip(arrays, gradients, penalties, means, squares, strict=True):
            # The constant keeps unused weights from decaying into subnormal numbers, on which processors are slow.
            gradient += penalty * array + 1e-12
            mean += 0.1 * (gradient - mean)
            square += 0.01 * (gradient * gradient - square)
            array -= rate * mean / (np.sqrt(square) + 1e-7)
    return network
