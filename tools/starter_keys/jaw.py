"""The jaw, and the skin that it carries."""

import numpy as np
from scipy.spatial.transform import Rotation

from ...solver.arrays import Floats, norm, smoothstep
from .face import FaceFields
from .fields import along, bell, curve, soft_ramp

_PIVOT = np.array([0, 72, -30])
_OPEN_DEGREES = 18.0
_GLIDE = np.array([0, -4.5, -1.5])  # the condyles slide forwards and down as the mouth opens
_SWING_DEGREES = 5.5
_THRUST = np.array([0, -7.5, -0.6])

# The jaw's weight on closed lips and the skin around them, by height above the lip line.
_CLOSED_OVER_OPEN_JAW = {-40: 1, -28: 0.87, -17: 0.56, -9: 0.38, 0: 0.33, 7: 0.29, 16: 0.13, 28: 0.02, 40: 0}
_CLOSED_OVER_SHIFTED_JAW = {-28: 1, -12: 0.84, 0: 0.55, 10: 0.3, 22: 0.06, 36: 0}


def keys(face: FaceFields) -> dict[str, Floats]:
    return {
        "jawOpen": opened(face, 1),
        "jawOpen@50": opened(face, 0.5),
        "mouthClose": _open_behind_closed_lips(face) - opened(face, 1),
        "jawLeft": _swing(face),
        "jawForward": _thrust(face),
    }


def _turned(face: FaceFields, degrees: tuple[float, float, float]) -> Floats:
    arms = face.vertices - _PIVOT
    return Rotation.from_rotvec(degrees, degrees=True).apply(arms) - arms


def _opened_bone(face: FaceFields, weight: float) -> Floats:
    return _turned(face, (weight * _OPEN_DEGREES, 0, 0)) + weight * _GLIDE


def _jaw_weights(face: FaceFields, at_mouth: Floats) -> Floats:
    """The jaw's weight (n, 3) at each vertex along each axis, given its weights (n,) around the mouth."""
    # In the cheek the weight fades in from the cheekbone to the jaw's edge, which rises towards the ear.
    jaw_edge: Floats = -100 + 0.5 * soft_ramp(face.y - 12, 20)
    in_cheek = smoothstep(-16, jaw_edge - 4, face.z)
    follows = at_mouth + (in_cheek - at_mouth) * smoothstep(20, 58, np.abs(face.across))
    follows *= smoothstep(88, 14, face.y) * smoothstep(-156, -112, face.z) * (face.skin & ~face.sockets)
    # The throat sinks with the jaw, but is not pushed back into the neck.
    throat = smoothstep(jaw_edge + 22, jaw_edge - 16, face.z) * smoothstep(-8, 46, face.y)
    weights = follows[:, None] * (1 - throat[:, None] * [0.5, 0.8, 0.1])
    weights[face.part("helper-lower-teeth") | face.part("helper-tongue")] = 1
    return weights


def _yielding(face: FaceFields) -> Floats:
    """Stretched cheeks fall inwards, and the floor of the mouth sinks, which a turn about the pivot barely lowers."""
    from_floor = np.stack([face.x / 66, (face.y - 38) / 46, (face.z + 118) / 44], axis=1)
    floor = along(face.skin * bell(norm(from_floor)), back=-1.5, up=-9.5)
    return face.swell(54, -58, 38, 42, by=(-2.2, 0.6, 0)) + floor


def opened(face: FaceFields, weight: float) -> Floats:
    """AU 26 and 27. The corners come together and the upper lip is drawn down at its ends."""
    lower = 1 - face.upper_weight()
    # A corner hangs nearer the upper lip than the lower.
    follows = _jaw_weights(face, lower - 0.2 * lower * (1 - lower))
    narrowed = face.pull(40, lips=(0, 0, 0), corner=(-2.2, -0.6, 0))
    return _opened_bone(face, weight) * follows + weight * (face.sparing_nose(narrowed) + _yielding(face))


def _open_behind_closed_lips(face: FaceFields) -> Floats:
    stretched = _opened_bone(face, 1) * _jaw_weights(face, curve(face.above_lips, _CLOSED_OVER_OPEN_JAW))
    # The lips stay in front of the upper teeth, which have not moved.
    held = face.pull(
        42, lips=(0, -3, 0), corner=(-1.6, -2, 0), nose_base=(0, 0, 0), under_lip=(0, -2.4, 0), chin=(0, 0, 0)
    )
    return stretched + face.sparing_nose(held) + _yielding(face)


def _swing(face: FaceFields) -> Floats:
    sealed = curve(face.above_lips, _CLOSED_OVER_SHIFTED_JAW)
    return _turned(face, (0, 0, _SWING_DEGREES)) * _jaw_weights(face, 0.85 * sealed + 0.15 * (1 - face.upper_weight()))


def _thrust(face: FaceFields) -> Floats:
    sealed = curve(face.above_lips, _CLOSED_OVER_SHIFTED_JAW)
    return _THRUST * _jaw_weights(face, 0.45 * sealed + 0.55 * (1 - face.upper_weight()))
