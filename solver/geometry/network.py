"""A small neural network in numpy."""

from dataclasses import dataclass

import numpy as np

from ..arrays import Floats


@dataclass(frozen=True)
class Network:
    """Dense layers with ReLU between them."""

    layers: tuple[Floats, ...]  # each (inputs + 1, outputs) float32; the last row is the bias

    def __call__(self, inputs: Floats) -> Floats:
        return self.finished(inputs @ self.layers[0][:-1] + self.layers[0][-1])

    def finished(self, values: Floats) -> Floats:
        """The outputs, from those of the first layer."""
        for layer in self.layers[1:]:
            values = np.maximum(values, 0) @ layer[:-1] + layer[-1]
        return values
