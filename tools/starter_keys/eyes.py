"""Lids and gaze of the left eye.

Lids travel in fractions of the eye's opening, measured at each place along it. So every key changes the gap between
them in proportion, and a corrective can give a blink exactly what is left to close.
"""

from dataclasses import dataclass

import numpy as np
from scipy.spatial.transform import Rotation

from ...solver.arrays import Floats, smoothstep
from .face import FaceFields
from .fields import along, bell, curve


@dataclass(frozen=True)
class Lids:
    """How far each lid rises, in fractions of the opening."""

    upper: float
    lower: float


_BLINK = Lids(upper=-0.81, lower=0.22)
# A tracker reports most of the lid's fall in a downward look as a blink, so the gaze key adds only the rest.
_LIDS = {
    "eyeLookDownLeft": Lids(upper=-0.28, lower=-0.28),
    "eyeLookUpLeft": Lids(upper=0.36, lower=0.14),
    "eyeSquintLeft": Lids(upper=-0.1, lower=0.32),
    "eyeWideLeft": Lids(upper=0.36, lower=-0.1),
}
# Rotation vectors in degrees.
_GAZE = {
    "eyeLookDownLeft": (35, 0, 0),
    "eyeLookUpLeft": (-26, 0, 0),
    "eyeLookInLeft": (0, 0, -35),
    "eyeLookOutLeft": (0, 0, 35),
}
_LID_RADIUS = 17.0
_SIDEWAYS_DRAG = 1.1

# The fraction of a lid's travel that the skin takes, by distance from the lid's edge.
_LID_FALLING = {0: 1, 1: 0.9, 2.7: 0.56, 4.5: 0.27, 7: 0.11, 14: 0}
_LID_RISING = {0: 1, 3: 0.8, 6: 0.52, 10: 0.24, 19: 0}
# Millimetres forwards: a shut lid passes in front of the lower one and rounds over the cornea.
_BLINK_LEAD = {0: 0.5, 2.5: 1, 5: 0.5, 9: 0}
# Towards the nose the lids close in on the eyeball, so less of it shows than lies between their edges. By x.
_SHOWING = {18: 0.66, 21: 0.85, 24.5: 1}
_LOWER_LID = {0: 1, 3: 0.8, 8: 0.36, 13: 0.1, 20: 0}


def keys(face: FaceFields) -> dict[str, Floats]:
    poses = {name: moved_lids(face, lids) for name, lids in _LIDS.items()}
    poses["eyeSquintLeft"] += _tightened(face)
    poses["eyeLookInLeft"], poses["eyeLookOutLeft"] = _dragged(face, -_SIDEWAYS_DRAG), _dragged(face, _SIDEWAYS_DRAG)
    for name, degrees in _GAZE.items():
        eyeball = face.part("helper-l-eye")
        arms = face.vertices[eyeball] - face.eye_centre
        poses[name][eyeball] = Rotation.from_rotvec(degrees, degrees=True).apply(arms) - arms
    poses["eyeBlinkLeft"], poses["eyeBlinkLeft@50"] = _blink(face, 1), _blink(face, 0.5)
    return poses | {f"eyeBlinkLeft+{name}": blink_corrective(face, lids) for name, lids in _LIDS.items()}


def blink_corrective(face: FaceFields, lids: Lids) -> Floats:
    """With a full blink and the key that moves `lids`, the upper lid ends on the lower lid wherever that has gone."""
    wanted = moved_lids(face, Lids(_BLINK.upper + lids.lower, _BLINK.lower + lids.lower))
    return wanted - moved_lids(face, _BLINK) - moved_lids(face, lids)


def moved_lids(face: FaceFields, lids: Lids) -> Floats:
    """Both lids slid over the eyeball."""
    upper, lower = _edge_heights(face, face.x)
    above, below = (face.z - upper).clip(0), (lower - face.z).clip(0)
    is_upper = _is_upper(face)
    upper_take = curve(above, _LID_FALLING if lids.upper < 0 else _LID_RISING)
    lower_take = curve(below, _LOWER_LID)
    rise = _opening(face) * (is_upper * upper_take * lids.upper + (1 - is_upper) * lower_take * lids.lower)
    height = face.z - face.eye_centre[2]
    # Only the lids proper lie on the ball; the skin beyond them slides on the rim of the socket.
    on_ball = smoothstep(9, 0, above + below)
    back = on_ball * rise * (2 * height + rise) / (2 * _LID_RADIUS)
    return along(_around_eye(face), back=back, up=rise)


def _blink(face: FaceFields, weight: float) -> Floats:
    above = (face.z - _edge_heights(face, face.x)[0]).clip(0)
    lead = _is_upper(face) * curve(above, _BLINK_LEAD) * _opening(face) / _opening(face).max() * _around_eye(face)
    shut = moved_lids(face, Lids(weight * _BLINK.upper, weight * _BLINK.lower))
    return shut + along(lead, back=-weight)


def _tightened(face: FaceFields) -> Floats:
    """Orbicularis oculi (AU 7) also bunches the skin under the eye and draws the outer corner in."""
    bunch = along(face.patch(33, -10, 24, 14), x=-0.7, back=-1, up=0.9)
    corner = along(face.patch(50, -2, 20, 20), x=-1, back=-0.7, up=0.5)
    return face.sparing_lids(bunch + corner, within=7)


def _dragged(face: FaceFields, by: float) -> Floats:
    """The cornea takes the lids a little way with it, round the ball."""
    across, height = face.x - face.eye_centre[0], face.z - face.eye_centre[2]
    weights = _around_eye(face) * bell(np.hypot(across / 21, height / 17))
    return along(weights, x=by, back=by * 0.7 * across / _LID_RADIUS)


def _edge_heights(face: FaceFields, x: Floats) -> tuple[Floats, Floats]:
    """The heights of the upper and lower lids' edges at these places."""
    upper, lower = (np.interp(x, face.x[lid], face.z[lid]) for lid in (face.upper_lid, face.lower_lid))
    return upper, lower


def _is_upper(face: FaceFields) -> Floats:
    upper, lower = _edge_heights(face, face.x)
    handover = 0.4 * (upper - lower) + 0.9 * face.from_lids * ~face.sockets
    return smoothstep(-handover, handover, face.z - (upper + lower) / 2)


def _opening(face: FaceFields) -> Floats:
    """The height of the opening at each vertex's x, blurred more and more away from the lids' edges."""
    blur = 0.2 + 1.1 * np.minimum(face.from_lids, 9) * ~face.sockets
    steps = np.linspace(-1, 1, 21)
    at = face.x[:, None] + blur[:, None] * steps
    heights = np.subtract(*_edge_heights(face, at))
    inner, outer = face.x[face.upper_lid[[0, -1]]]
    within = smoothstep(inner - 1.5, inner, at) * smoothstep(outer + 1.5, outer, at)
    return np.average(heights * within * curve(at, _SHOWING), axis=1, weights=bell(steps))


def _around_eye(face: FaceFields) -> Floats:
    """The skin of the left eye, with the front of its socket."""
    depth = np.where(face.sockets, smoothstep(12, 5, face.from_lids), smoothstep(30, 15, face.y))
    return face.skin * (face.x > 0) * depth
