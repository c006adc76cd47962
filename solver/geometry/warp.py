"""A smooth warp of space that takes some points of a face to others."""

from scipy.interpolate import RBFInterpolator

from ..arrays import Floats

_FEATURE_SIZE, _SLACK = 14.0, 0.15


def interpolated(ours: Floats, theirs: Floats, points: Floats) -> Floats:
    """With no linear term the warp stays bounded at the back of the head, where nothing guides it."""
    # A multiquadric is smooth across a feature, so a large eye also pushes its lid's fold and its brow away.
    warp = RBFInterpolator(
        ours,
        theirs - ours,
        kernel="multiquadric",
        epsilon=1 / _FEATURE_SIZE,
        smoothing=_SLACK / _FEATURE_SIZE,
        degree=0,
    )
    return points + warp(points)
