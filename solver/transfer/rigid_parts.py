"""The jaw and the eyeballs: read from the reference's poses, and given to the head as exact rigid motions."""

import numpy as np
from scipy.spatial.transform import Rotation

from ..anatomy.ball import Ball
from ..anatomy.face import EYEBALLS, MOUTH, Face, Part
from ..arrays import Floats, norm
from ..frame import LANDMARK
from ..geometry.rigid import Rigid, best_rotation
from ..wrap.correspondence import Correspondence
from ..wrap.register import warped
from .eye_patches import EyePatch
from .local_maps import LocalMaps

# Less than this is rounding or a sculptor's slip, not a gaze.
_LEAST_GAZE = np.radians(1)
# A human eyeball's radius is at most this share of the opening's width. Flatter eyes turn less, and slide as far.
_ROUND_EYE = 0.8


def read_jaw(face: Face, motion: Floats) -> Rigid:
    """From the lower teeth or, without any, from the skin under the chin, where it lies on the bone."""
    rows = face.rows(Part.LOWER_TEETH)
    if len(rows) >= 4:
        rows = rows[face.vertices[rows, 1] <= np.percentile(face.vertices[rows, 1], 75)]
        return Rigid.fitted(face.vertices[rows], motion[rows])
    under_chin = face.landmarks[LANDMARK["chin"]] + [0, 14, -4]
    rows = np.argsort(np.where(face.lining, np.inf, norm(face.skin.vertices - under_chin)))
    rows = rows[: max((norm(face.skin.vertices[rows] - under_chin) < 22).sum(), 8)]
    jaw = Rigid.fitted(face.vertices[rows], motion[rows])
    only_skin = norm(jaw.motion(face.vertices[rows])).mean(0) < 3
    jaw.rotations[only_skin], jaw.shifts[only_skin] = np.eye(3), 0
    return jaw


def carried_jaw(match: Correspondence, maps: LocalMaps, jaw: Rigid) -> Rigid:
    """The rigid motion that moves the head's bite and chin as the wrap says the reference's would move there."""
    source = match.source
    lips, chin = source.edges(MOUTH).mean(0), source.landmarks[LANDMARK["chin"]]
    probes = np.r_[lips[[0, len(lips) // 2, -1]] + [0, 6, -4], [chin], lips[[0, -1]] + [0, 45, -10]]
    motion = np.einsum("pij,pkj->pki", maps.at(probes), jaw.motion(probes))
    return Rigid.fitted(warped(source, match.target, probes), motion, np.array([1, 4, 1, 3, 0.3, 0.3]))


def read_gaze(face: Face, opening: str, motion: Floats) -> Floats:
    """Rotation vectors (poses, 3) of a round eye that looks where this one does."""
    rows, ball = face.rows(EYEBALLS[opening]), face.balls.get(opening)
    if ball is None:
        return np.zeros((motion.shape[1], 3))
    rows = patch.iris if (patch := EyePatch.of(face, opening)) and len(patch.iris) else rows
    rest = face.vertices[rows]
    flatness = _flatness(face, opening, ball)
    if flatness > 1:
        turns = np.cross([0, -1, 0], motion[rows].mean(0)) * flatness / ball.radius
    else:
        turns = Rotation.from_matrix(best_rotation(rest, rest + motion[rows].swapaxes(0, 1))).as_rotvec()
    return turns * (norm(turns) > _LEAST_GAZE)[:, None]


def turn_eye(face: Face, opening: str, turns: Floats, motion: Floats) -> None:
    """Set the eye of `motion` (n, poses, 3) from rotation vectors (poses, 3). A patch needs the lids to be final."""
    rows = face.rows(EYEBALLS[opening])
    motion[rows] = turned_ball(face, opening, face.balls[opening], turns).motion(face.vertices[rows])
    if patch := EyePatch.of(face, opening):
        patch.hold(motion)


def turned_ball(face: Face, opening: str, ball: Ball, turns: Floats) -> Rigid:
    rotations = Rotation.from_rotvec(turns / _flatness(face, opening, ball)).as_matrix()
    return Rigid(rotations, (np.eye(3) - rotations) @ ball.centre)


def _flatness(face: Face, opening: str, ball: Ball) -> float:
    """1 for any eye that can turn by a real eye's angles and keep its iris in view."""
    ratio = ball.radius / (_ROUND_EYE * face.width(opening))
    return max(1.0, min(ratio**2, 1.8 * ratio))
