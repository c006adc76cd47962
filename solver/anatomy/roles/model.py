"""The fitted weights that turn evidence into the probability of each part."""

from dataclasses import dataclass

import numpy as np

from ...arrays import Floats
from ...geometry.network import Network
from ..face import Part

# What the networks choose among. Both eyes are LEFT_EYE to them, as they see the face folded at its centre line.
ROLES: tuple[Part, ...] = tuple(part for part in Part if part not in (Part.SKIN, Part.RIGHT_EYE))
ROLE = {part: index for index, part in enumerate(ROLES)} | {Part.RIGHT_EYE: ROLES.index(Part.LEFT_EYE)}
ROLE_OF_PART = np.array([ROLE.get(part, -1) for part in Part])
IN_MOUTH = [ROLE[part] for part in (Part.UPPER_TEETH, Part.LOWER_TEETH, Part.TONGUE)]


@dataclass(frozen=True)
class Prior:
    """Where a reference has its parts, in the face frame."""

    features: Floats  # (p, 3) as `feature_points` gives them
    parts: tuple[Floats, ...]  # points on its left eye, upper teeth, lower teeth, tongue and left brow


@dataclass(frozen=True)
class PartModel:
    prior: Prior
    alone: Network  # a sample's evidence -> the log-odds of each role
    together: tuple[Network, ...]  # the same with its context. Where any of them all is unsure, there is doubt
