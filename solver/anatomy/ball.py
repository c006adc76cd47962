"""The sphere that an eye turns in."""

from dataclasses import dataclass

import numpy as np

from ..arrays import Floats, norm
from ..geometry.rigid import best_sphere
from ..geometry.triangle_mesh import TriangleMesh

# A flat iris is treated as part of a sphere this large, so that turning it slides it.
_FLAT_RADIUS = 400.0


@dataclass(frozen=True)
class Ball:
    centre: Floats
    radius: float

    @classmethod
    def around(cls, eye: TriangleMesh) -> "Ball":
        """A robust sphere fit (IRLS with Cauchy weights), which a cornea's bulge or a sunken iris does not move."""
        weights = eye.areas + 1e-9
        middle = np.average(eye.vertices, axis=0, weights=weights)
        spreads, axes = np.linalg.eigh(np.cov(eye.vertices.T, aweights=weights, bias=True))
        if spreads[0] < 1e-3 * spreads[2]:
            return cls(middle + _FLAT_RADIUS * axes[:, 0] * np.copysign(1, axes[1, 0]), _FLAT_RADIUS)
        centre, radius = best_sphere(eye.vertices, weights)
        for _ in range(4):
            misfit = (norm(eye.vertices - centre) - radius) / (0.03 * radius)
            centre, radius = best_sphere(eye.vertices, weights / (1 + misfit**2))
        if centre[1] < middle[1] - 0.3 * radius:  # a dish, as the irises of stylised heads often are
            return cls(middle + _FLAT_RADIUS * (middle - centre) / norm(middle - centre), _FLAT_RADIUS)
        return cls(centre, radius)
