"""The 14 landmarks, and the frame that they give a face.

The face frame looks down -Y with Z up and the character's left at +X. Its origin is between the eyes, whose centres
are 63 mm apart. Every length in the solver is in millimetres of this frame.
"""

import numpy as np

from .arrays import Floats, norm
from .errors import FacewrightError
from .geometry.rigid import affine, best_rotation

EYE_DISTANCE = 63.0
SIDES = {"Left": "L", "Right": "R"}
EYE_LANDMARKS = ("eye_inner", "eye_outer", "lid_upper", "lid_lower")
LANDMARKS = (
    *(f"{name}.{side}" for side in "LR" for name in EYE_LANDMARKS),
    *("mouth_corner.L", "mouth_corner.R", "lip_upper", "lip_lower", "nose_tip", "chin"),
)
# Landmarks travel as a (14, 3) array in that order.
LANDMARK = {name: row for row, name in enumerate(LANDMARKS)}
TIPS = [LANDMARK["nose_tip"], LANDMARK["chin"]]

# An upright adult face, in round numbers: it only settles which way is forward and up.
_LEFT_EYE = np.array([(21, 1, -1), (42, 5, 0), (31, -3, 4), (32, -3, -4)], float)
_LOWER_FACE = [(23, -8, -65), (-23, -8, -65), (0, -19, -65), (0, -18, -66), (0, -33, -36), (0, -11, -104)]
TYPICAL_LANDMARKS = np.vstack([_LEFT_EYE, _LEFT_EYE * [-1, 1, 1], _LOWER_FACE])


def eye_centre(landmarks: Floats, side: str) -> Floats:
    """The middle of an eye's opening."""
    return landmarks[[LANDMARK[f"{name}.{side}"] for name in EYE_LANDMARKS]].mean(0)


def landmark_pairs(landmarks: Floats) -> Floats:
    """(14, 2, 3): each landmark and its opposite, which on the centre line is itself."""
    opposite = [LANDMARK[name.translate(str.maketrans("LR", "RL"))] for name in LANDMARKS]
    return np.stack([landmarks, landmarks[opposite]], axis=1)


def face_frame(landmarks: Floats) -> Floats:
    """The 4 x 4 similarity that takes the landmarks' space to the face frame."""
    left, right = (eye_centre(landmarks, side) for side in "LR")
    if not norm(left - right) > 1e-3 * np.ptp(landmarks, axis=0).max():
        raise FacewrightError("The landmarks of both eyes are in the same place")
    linear = best_rotation(landmarks, TYPICAL_LANDMARKS) * EYE_DISTANCE / norm(left - right)
    return affine(linear, -linear @ (left + right) / 2)
