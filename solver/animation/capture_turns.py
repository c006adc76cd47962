"""A take's head and eye angles as rotations of bones."""

import numpy as np
from scipy.spatial.transform import Rotation

from ..arrays import Floats, norm
from ..frame import LANDMARK, TYPICAL_LANDMARKS
from ..geometry.rigid import best_rotation
from ..head import Head, Shapes
from ..keys.spelling import arkit_keys
from .capture import Take

# Where each of these keys moves most.
_ANCHORS = {
    "eyeBlinkLeft": "lid_upper.L",
    "eyeBlinkRight": "lid_upper.R",
    "mouthSmileLeft": "mouth_corner.L",
    "mouthSmileRight": "mouth_corner.R",
}
_SNAP_ANGLE = np.radians(25)


def facing(head: Head, shapes: Shapes) -> Floats:
    """The rotation (3, 3) from the face frame to the world, read from where the keys act.

    It is only good to several degrees, so a character that stands nearly square to the axes is taken to be square.
    """
    spelt = arkit_keys(shapes.names)
    weights = [norm(shapes.deltas[shapes.names.index(spelt[name][0])]) ** 4 for name in _ANCHORS if name in spelt]
    if sum(weight.any() for weight in weights) < len(_ANCHORS):
        return np.eye(3)
    places = np.array([np.average(head.vertices[shapes.rows], axis=0, weights=weight) for weight in weights])
    found = best_rotation(TYPICAL_LANDMARKS[[LANDMARK[name] for name in _ANCHORS.values()]], places)
    square = Rotation.create_group("O")
    angles = (square.inv() * Rotation.from_matrix(found)).magnitude()
    return square[int(angles.argmin())].as_matrix() if angles.min() < _SNAP_ANGLE else found


def bone_turns(take: Take, part: str, face_to_bone: Floats) -> Floats:
    """Quaternions (rows, 4) in a bone's own axes; `part` is Head, LeftEye or RightEye.

    Positive yaw turns the head to the character's left, but the eyes to its right.
    Positive pitch raises the head, but lowers the eyes.
    """
    still = np.zeros(len(take.times))
    yaw, pitch, roll = (take.channels.get(part + axis, still) for axis in ("Yaw", "Pitch", "Roll"))
    angles = np.c_[yaw, -pitch, -roll] if part == "Head" else np.c_[-yaw, pitch, still]
    in_face = Rotation.from_euler("ZXY", angles).as_matrix()
    return Rotation.from_matrix(face_to_bone @ in_face @ face_to_bone.T).as_quat(canonical=True, scalar_first=True)
