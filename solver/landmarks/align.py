"""Align rough windows to the face in them by cascaded regression, scoring them on the way."""

import numpy as np
from scipy.spatial.transform import Rotation

from ..arrays import Floats, norm
from ..geometry.network import Network
from ..geometry.rigid import affine
from .cloud import Cloud, splat
from .pictures import shading, squashed

SIZE = 24
# One unit of the network's output: a rotation (radians), a translation (pixels) and a change of the scale's logarithm.
STEP_UNITS = np.array([0.2, 0.2, 0.2, 1, 1, 1, 0.12])
# What lies further before or behind the nose, in pixels, is no part of a face.
_LOW, _HIGH = np.array([[0.01 - SIZE / 2, -10, 0.01 - SIZE / 2], [SIZE / 2 - 0.01, 16, SIZE / 2 - 0.01]], np.float32)
# Each round keeps the windows that score above this.
_ROUND_SCORES = (-7.0, -4.0, -3.0, -2.0)


def window_depths(cloud: Cloud, poses: Floats) -> Floats:
    """What the windows (k, 4, 4) see: pictures (k, SIZE, SIZE) whose row 0 is the bottom."""
    seen = [cloud.around(pose, _LOW, _HIGH) for pose in poses]
    x, y, z = np.hstack(seen)
    window = np.repeat(np.arange(len(poses)), [points.shape[1] for points in seen])
    rows, columns = ((axis + SIZE / 2).astype(int) for axis in (z, x))
    return splat((window * SIZE + rows) * SIZE + columns, y, (len(poses), SIZE, SIZE))


def window_features(depths: Floats) -> Floats:
    coarse = squashed(depths[:, 1::3, 1::3] / 4)
    return np.hstack([part.reshape(len(depths), -1) for part in (shading(depths, gain=1.0), coarse)])


def stepped(poses: Floats, steps: Floats) -> Floats:
    """Poses (k, 4, 4) after steps (k, 7) in STEP_UNITS."""
    steps = steps * STEP_UNITS
    linear = Rotation.from_rotvec(steps[:, :3]).as_matrix() * np.exp(steps[:, 6, None, None])
    return affine(linear, steps[:, 3:6]) @ poses


def local_maxima(scores: Floats, poses: Floats, count: int, apart: float) -> tuple[Floats, Floats]:
    """Non-maximum suppression: the best `count` windows with a corner over `apart` pixels from each better one's."""
    probes = np.array([[0, 0, 0, 1], [6, 0, 0, 1], [0, 0, 6, 1]], float)
    order = np.argsort(-scores)
    corners = probes @ np.linalg.inv(poses).transpose(0, 2, 1)
    kept: list[int] = []
    while len(order) and len(kept) < count:
        kept.append(order[0])
        order = order[norm(corners[order] @ poses[order[0]].T - probes).max(1) > apart]
    return scores[kept], poses[kept]


def align(cloud: Cloud, poses: Floats, aligner: Network) -> tuple[Floats, Floats]:
    """The scores and poses of the windows that converge on something like a face, best first."""
    scores = np.empty(0)
    for lowest in _ROUND_SCORES:
        if not len(poses):
            break
        outputs = aligner(window_features(window_depths(cloud, poses)))
        alive = outputs[:, 0] > lowest
        scores, poses = local_maxima(outputs[alive, 0], stepped(poses, outputs[:, 1:])[alive], len(poses), apart=2.0)
    return scores, poses
