"""The artist's changes to a finished rig: mirror a key, set the range of the gaze, move the jaw's pivot."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
from scipy.spatial.transform import Rotation

from ..anatomy.face import EYEBALLS, MOUTH, Face, Part
from ..arrays import Floats, dot, norm, unit
from ..constraints.contacts import closures
from ..constraints.features import LID_PLAY, LidTarget
from ..constraints.followers import Followers
from ..constraints.linings import Linings, outer_jaw_weights
from ..constraints.solve import ConstraintSolver, Targets
from ..errors import FacewrightError
from ..frame import SIDES, landmark_pairs
from ..geometry.mirror import FLIP, mirror_map
from ..geometry.rigid import Rigid
from ..keys.names import driving_keys
from ..keys.spelling import arkit_keys, other_side
from ..steps import finish
from ..transfer.rigid_parts import read_gaze, read_jaw, turn_eye
from .rebuild import Keys, as_keys, settled, whole_poses

_RIGID_PARTS = (Part.LEFT_EYE, Part.RIGHT_EYE, Part.UPPER_TEETH, Part.LOWER_TEETH)
_SYMMETRIC = 0.05  # mm between a lid's edge and the mirror image of the other's
_LEAST_OPENING = np.radians(2)
# A hinge lies at least this far behind the lips, and no further than that from them.
_HINGE_BEHIND_LIPS, _HINGE_REACH = 30.0, 250.0


@dataclass(frozen=True)
class GazeRange:
    """In radians."""

    up: float
    down: float
    sideways: float


def mirrored(solver: ConstraintSolver, keys: Keys, partners: Mapping[str, str]) -> Keys:
    """Each key's mirror image under its partner's name. Unlike eyes still close by the same share of their opening."""
    face = solver.face
    opposite = mirror_map(face.vertices, face.triangles, landmark_pairs(face.landmarks))
    source = whole_poses(face, keys, list(partners))
    motion = (opposite.of(source.motion) * FLIP).astype(np.float32)
    for part in _RIGID_PARTS:
        if len(rows := face.rows(part)) >= 3:
            motion[rows] = Rigid.fitted(face.vertices[rows], motion[rows]).motion(face.vertices[rows])
    lids = {
        opening: LidTarget(closures(face, other_side(opening), source.motion)[::-1], LID_PLAY)
        for opening in sorted(EYEBALLS.keys() - face.sealed)
        if np.abs(face.edges(opening) - face.edges(other_side(opening))[:, ::-1] * FLIP).max() > _SYMMETRIC
    }
    finish(solver.solve(motion, Targets(lids=lids, keeps_followers=True)))
    return {partners[name]: delta for name, delta in as_keys(source.poses, motion).items() if name in partners}


def with_gaze_range(solver: ConstraintSolver, keys: Keys, wanted: GazeRange) -> Keys:
    """The gaze keys and what they drive: eyeballs turn by exactly these angles, and lids follow in proportion."""
    angles = {"Up": wanted.up, "Down": wanted.down, "In": wanted.sideways, "Out": wanted.sideways}
    face, spelt, looks, scaled = solver.face, arkit_keys(keys), [], dict(keys)
    for word, side in SIDES.items():
        opening = f"eye.{side}"
        for name, angle in [(key, angles[way]) for way in angles for key in spelt.get(f"eyeLook{way}{word}", ())]:
            turn = read_gaze(face, opening, keys[name][:, None])
            if turn.any():
                gain = angle / norm(turn[0])
                scaled |= {key: gain * delta for key, delta in scaled.items() if name in (key, *driving_keys(key))}
                turn_eye(face, opening, gain * turn, scaled[name][:, None])
                looks.append(name)
    if not looks:
        raise FacewrightError("No gaze key turns an eyeball of this head")
    return {name: delta for name, delta in scaled.items() if delta is not keys[name]} | settled(solver, scaled, looks)


def jaw_hinge(face: Face, keys: Keys) -> tuple[Floats, Floats]:
    """The point nearest to the face's middle on the line that `jawOpen` turns the jaw about, and that turn."""
    opening = sum((keys[name] for name in arkit_keys(keys).get("jawOpen", ())), np.zeros(face.vertices.shape))
    jaw = read_jaw(face, opening[:, None])
    turn = Rotation.from_matrix(jaw.rotations[0]).as_rotvec()
    if norm(turn) < _LEAST_OPENING:
        raise FacewrightError("This head has no jawOpen key that turns its jaw")
    return np.linalg.lstsq(np.eye(3) - jaw.rotations[0], jaw.shifts[0], rcond=1e-3)[0], turn


def with_jaw_pivot(face: Face, keys: Keys, pivot: Floats) -> Keys:
    """The keys that open the jaw, turning it as far as before about a parallel line through `pivot`."""
    lips = face.edges(MOUTH).mean((0, 1))
    if pivot[1] < lips[1] + _HINGE_BEHIND_LIPS or norm(pivot - lips) > _HINGE_REACH:
        raise FacewrightError("The pivot must lie in the head, well behind the lips: just in front of the ear is usual")
    hinge, turn = jaw_hinge(face, keys)
    source = whole_poses(face, keys, list(keys))
    opened = dot(Rotation.from_matrix(source.jaw.rotations).as_rotvec(), unit(turn))
    turns = Rotation.from_rotvec((opened * (opened > _LEAST_OPENING / 2))[:, None] * unit(turn))
    # Turning about another point is the same turn and a shift, which each vertex takes by its share in the jaw.
    shifts = pivot - hinge - turns.apply(pivot - hinge)
    weights = np.isin(face.parts, (Part.LOWER_TEETH, Part.TONGUE)).astype(float)
    weights[: face.skin_count] = Linings(face).jaw_weights(outer_jaw_weights(face, source.motion, source.jaw))
    weights[face.parts == Part.UPPER_TEETH] = 0
    motion = source.motion + (weights[:, None, None] * shifts).astype(np.float32)
    Followers(face).add_change(motion, source.motion)
    changes = as_keys(source.poses, motion - source.motion)
    return {name: keys[name] + delta for name, delta in changes.items() if norm(delta).max() > 0.01}
