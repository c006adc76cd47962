"""Depth pictures as the networks see them. Depth ignores winding, seams and which object a surface belongs to."""

import numpy as np

from ..arrays import Floats

# The depth of empty pixels, in pixels: beyond any surface, yet small enough for differences in float32.
EMPTY = 4000.0


def squashed(values: Floats) -> Floats:
    """Softsign: nearly linear about 0 and never beyond 1, so that a silhouette counts for no more than a fold."""
    return values / (1 + np.abs(values))


def _neighbours(depth: Floats, reach: int) -> tuple[Floats, Floats, Floats, Floats]:
    """The depths to the left, right, above and below; the border repeats."""
    rows, columns = (np.arange(size) for size in depth.shape[-2:])
    left, right = (depth.take(columns + step, -1, mode="clip") for step in (-reach, reach))
    above, below = (depth.take(rows + step, -2, mode="clip") for step in (-reach, reach))
    return left, right, above, below


def relief(depth: Floats, reach: int, gain: float) -> Floats:
    """A saturated Laplacian of depth (..., rows, columns) in pixels: positive on bumps, 0 on any plane."""
    left, right, above, below = _neighbours(depth, reach)
    return squashed(gain * (left + right - 2 * depth)) + squashed(gain * (above + below - 2 * depth))


def shading(depth: Floats, gain: float) -> Floats:
    """The slopes along X and Z and the relief, (..., rows, columns, 3)."""
    left, right, above, below = _neighbours(depth, 1)
    return np.stack([squashed((right - left) / 2), squashed((above - below) / 2), relief(depth, 1, gain) / 2], -1)


def without_pits(depth: Floats) -> Floats:
    """Fill the lone pixels that no sample fell on, where the far side would show through."""
    left, right, above, below = _neighbours(depth, 1)
    farther = np.minimum(np.maximum(left, right), np.maximum(above, below))
    nearer = np.maximum(np.minimum(left, right), np.minimum(above, below))
    second_deepest = np.maximum(farther, nearer)
    return np.where(depth > second_deepest + 1.5, second_deepest, depth)
