"""Fitting one network by Adam, at a rate that falls to zero."""

import numpy as np

from ..arrays import Floats, Integers
from .examples import Examples
from .network import Network

BATCH = 512
EPOCHS = 5
FEWEST_STEPS, MOST_STEPS = 200, 10_000
RATE = 0.006
# Penalties weigh against the summed loss, so they matter most where facts are few.
SHARED_PENALTY = 5
OWN_PENALTY = 20


def train(examples: Examples, chosen: Integers, relations: int, random: np.random.Generator) -> Network:
    """On the examples at the positions `chosen`."""
    start = Network.random(examples.features.shape[1], relations, random)
    hidden = examples.hidden[chosen]
    start.last_bias[:] = np.log((hidden.sum() + 1) / (np.exp(examples.offsets[chosen][~hidden]).sum() + 1))
    weights, network = _flattened(start)
    shared, own = SHARED_PENALTY / len(chosen), OWN_PENALTY / len(chosen)
    by_array = [shared, 0, shared, 0, shared, 0, own, 3 * own, own / 10]
    penalties = np.repeat(np.array(by_array, np.float32), [array.size for array in start.arrays()])

    steps = int(np.clip(EPOCHS * len(chosen) / BATCH, FEWEST_STEPS, MOST_STEPS))
    order = np.concatenate([random.permutation(chosen) for _ in range(1 + steps * BATCH // len(chosen))])
    mean, square = np.zeros_like(weights), np.zeros_like(weights)
    for step, batch in enumerate(order[: steps * BATCH].reshape(steps, BATCH), 1):
        gradient = np.concatenate(network.gradients(examples[batch]), axis=None)
        # The constant keeps unused weights from decaying into subnormal numbers, on which processors are slow.
        gradient += penalties * weights + 1e-12
        mean += 0.1 * (gradient - mean)
        square += 0.01 * (gradient * gradient - square)
        rate = RATE * min(step / 30, 1 - step / steps) * (1 - 0.99**step) ** 0.5
        weights -= rate * mean / (np.sqrt(square) + 1e-7)
    return network


def _flattened(network: Network) -> tuple[Floats, Network]:
    """All weights in one array, and a network whose arrays are views of it."""
    arrays = network.arrays()
    weights = np.concatenate(arrays, axis=None)
    parts = np.split(weights, np.cumsum([array.size for array in arrays])[:-1])
    return weights, Network(*(part.reshape(array.shape) for part, array in zip(parts, arrays, strict=True)))
