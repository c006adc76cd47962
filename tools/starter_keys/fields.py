"""Smooth falloffs and the fields of motion made from them. All are exactly zero beyond their reach."""

from collections.abc import Mapping
from typing import Any, TypeAlias

import numpy as np
from scipy.interpolate import PchipInterpolator
from scipy.spatial.distance import cdist

from ...solver.arrays import Bools, Floats

# Heights by place. Places may be int or float, and a mapping's key type cannot say so.
Knots: TypeAlias = Mapping[Any, float]


def curve(values: Floats, knots: Knots) -> Floats:
    """A smooth curve through ascending knots that never overshoots them, and is level beyond both ends."""
    at, heights = list(knots), list(knots.values())
    padded = PchipInterpolator([at[0] - 1, *at, at[-1] + 1], [heights[0], *heights, heights[-1]])
    return np.where(values >= at[-1], heights[-1], padded(np.clip(values, at[0], at[-1])))


def bell(distances: Floats) -> Floats:
    """1 at distance 0, a half at 0.45, and 0 from 1 on, with no step in slope or curvature."""
    return (1 - np.minimum(distances**2, 1)) ** 3


def rbf_field(handles: Floats, values: Floats, points: Floats, reach: float) -> Floats:
    """RBF interpolation of `values` from `handles` to `points`, by a Wendland kernel of support `reach`."""

    def kernel(at: Floats) -> Floats:
        distances = np.minimum(cdist(at, handles) / reach, 1)
        return (1 - distances) ** 4 * (4 * distances + 1)

    return kernel(points) @ np.linalg.solve(kernel(handles), values)


def soft_ramp(values: Floats, softness: Floats | float) -> Floats:
    """max(values, 0) with its corner rounded over `softness` on either side."""
    rounded = np.clip(values + softness, 0, None) ** 2 / (4 * softness)
    return np.where(values > softness, values, rounded)


def along(weights: Floats | Bools, x: Floats | float = 0, back: Floats | float = 0, up: Floats | float = 0) -> Floats:
    """Offsets (n, 3) from weights (n,) and a motion in millimetres, the same everywhere or one for each vertex."""
    return np.stack([weights * x, weights * back, weights * up], axis=1)
