"""Train one of the landmark model's networks, by Adam with weight decay."""

from collections.abc import Callable, Sequence
from itertools import pairwise

import numpy as np
from numpy.random import Generator
from scipy.special import expit

from ...solver.arrays import Floats
from ...solver.geometry.network import Network

# (outputs, targets) -> the loss's gradient in the outputs. Target 0 is 1 for a true example and 0 for a false one.
Gradient = Callable[[Floats, Floats], Floats]

_BATCH = 256
_RATE = 2.5e-3
_DECAY = 0.08
_DROPPED_INPUTS = 0.1


def score_and_step(outputs: Floats, targets: Floats) -> Floats:
    """Cross-entropy on the score, and on true examples a smooth L1 loss on the rest."""
    errors = (outputs[:, 1:] - targets[:, 1:]) * targets[:, :1]
    return np.hstack([expit(outputs[:, :1]) - targets[:, :1], 0.4 * errors / np.sqrt(errors**2 + 0.1)])


def score_offset_and_spread(outputs: Floats, targets: Floats) -> Floats:
    """The same, with the offsets' negative log-likelihood under Laplace distributions of the predicted spreads."""
    errors, spreads = outputs[:, 1:4] - targets[:, 1:], np.exp(outputs[:, 4:].clip(-3, 3))
    pull = errors / np.sqrt(errors**2 + 0.01) / np.sqrt(spreads)
    rest = 0.4 * np.hstack([pull, 0.4 * (1 - np.abs(errors) / spreads).clip(-8)]) * targets[:, :1]
    return np.hstack([expit(outputs[:, :1]) - targets[:, :1], rest])


def untrained(rng: Generator, sizes: Sequence[int]) -> Network:
    layers = [np.vstack([rng.normal(0, a**-0.5, (a, b)), np.zeros(b)]) for a, b in pairwise(sizes)]
    return Network(tuple(layer.astype(np.float32) for layer in layers))


def fitted(rng: Generator, start: Network, inputs: Floats, targets: Floats, gradient: Gradient, epochs: int) -> Network:
    layers = [layer.copy() for layer in start.layers]
    means, squares = ([np.zeros_like(layer) for layer in layers] for _ in range(2))
    order = np.concatenate([rng.permutation(len(inputs)) for _ in range(epochs)])
    batches = order[: len(order) // _BATCH * _BATCH].reshape(-1, _BATCH)
    masks = ((rng.random((4 * _BATCH, inputs.shape[1])) > _DROPPED_INPUTS) / (1 - _DROPPED_INPUTS)).astype(np.float32)
    for step, batch in enumerate(batches, 1):
        values = [inputs[batch] * masks[rng.integers(3 * _BATCH) :][:_BATCH]]
        for layer in layers[:-1]:
            values.append(np.maximum(values[-1] @ layer[:-1] + layer[-1], 0))
        back = gradient(values[-1] @ layers[-1][:-1] + layers[-1][-1], targets[batch]).astype(np.float32) / _BATCH
        rate = _RATE * min(step / 100, 1 - step / len(batches))
        for index in reversed(range(len(layers))):
            layer, mean, square = layers[index], means[index], squares[index]
            slope = np.vstack([values[index].T @ back, back.sum(0)])
            if index:
                back = (back @ layer[:-1].T) * (values[index] > 0)
            # The small constants keep the moments of dead units out of the slow subnormal range.
            mean += 0.1 * (slope - mean) + 1e-20
            square += max(0.01, 1 / step) * (slope * slope - square) + 1e-16
            layer -= rate * (mean / np.sqrt(square) + _DECAY * layer)
    return Network(tuple(layers))
