"""Frames that lead from one pose to the next."""

from collections.abc import Callable

import numpy as np

from ..arrays import Floats, Ints, smoothstep
from ..errors import FacewrightError
from ..skinning.channels import mixed_poses

_EASINGS: dict[str, Callable[[Floats], Floats]] = {
    "SMOOTH": lambda t: smoothstep(0, 1, t),
    "LINEAR": lambda t: t,
    "IN": lambda t: t * t,
    "OUT": lambda t: t * (2 - t),
}


def progress(stops: int, frames: int, easing: str) -> tuple[Floats, Ints]:
    """How far along the stops each frame is, from 0 to `stops` - 1, and the frame on which each is reached exactly."""
    if frames < stops:
        raise FacewrightError(f"{frames} frames cannot show the base pose and {stops - 1} more: give more frames")
    reached = np.linspace(0, frames - 1, stops).round().astype(int)
    legs = [leg + _EASINGS[easing](np.arange(1, length + 1) / length) for leg, length in enumerate(np.diff(reached))]
    return np.concatenate([[0], *legs]), reached


def transition(poses: Floats, along: Floats) -> Floats:
    """(frames, bones, 10) through poses (stops, bones, 10), at the places `along` them."""
    legs = np.minimum(along.astype(int), len(poses) - 2)
    frames = [mixed_poses(poses[leg], poses[leg + 1], along[legs == leg] - leg) for leg in np.unique(legs)]
    return np.concatenate(frames)
