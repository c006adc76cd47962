"""What the tongue does beyond riding the jaw."""

import numpy as np

from ..anatomy.face import MOUTH, Face, Part
from ..arrays import Floats, norm, smoothstep
from ..geometry.mesh import geodesics

_SLICES = 8
_LEAST_MOTION = 1.5
_ROOT_BLEND = 15.0


def tongue_motion(source: Face, own_motion: Floats, target: Face) -> Floats:
    """The motion (n, poses, 3) of the target's tongue, from that of the source's, slice by slice from tip to root.

    It is stretched so that a tip which passes the source's lips passes the target's by as much, and between them.
    """
    ours, theirs = source.vertices[source.rows(Part.TONGUE)], target.vertices[target.rows(Part.TONGUE)]
    if not len(ours) or not len(theirs):
        return np.zeros((len(theirs), *own_motion.shape[1:]), np.float32)
    slices = _tents(ours)
    profile = np.einsum("ns,nki->ski", slices / np.maximum(slices.sum(0), 1e-9), own_motion)
    profile *= (norm(profile).max(0) > _LEAST_MOTION)[:, None]

    size = target.width(MOUTH) / source.width(MOUTH)
    shortfall = _tip_to_lips(target, theirs) - size * _tip_to_lips(source, ours)
    way_out = (profile[..., 1:2] / min(_tip_to_lips(source, ours)[1], -1)).clip(0, 1)
    motion = np.einsum("ns,ski->nki", _tents(theirs), size * profile + way_out * shortfall)
    return (_freedom(target)[:, None, None] * motion).astype(np.float32)


def _tents(tongue: Floats) -> Floats:
    along = (tongue[:, 1] - tongue[:, 1].min()) / max(np.ptp(tongue[:, 1]), 1e-9)
    return (1 - np.abs(along[:, None] * (_SLICES - 1) - np.arange(_SLICES))).clip(0)


def _tip_to_lips(face: Face, tongue: Floats) -> Floats:
    lips = face.edges(MOUTH).mean(0)
    return lips[len(lips) // 2] - tongue[tongue[:, 1] < tongue[:, 1].min() + 3].mean(0)


def _freedom(face: Face) -> Floats:
    """0 where the tongue grows from the floor of the mouth, 1 well away from there."""
    is_tongue = face.parts == Part.TONGUE
    touched = np.zeros(len(is_tongue), bool)
    touched[face.triangles[is_tongue[face.triangles].any(1)]] = True
    rows, mesh = face.whole.within(touched)
    freedom, roots = np.ones(len(is_tongue)), np.flatnonzero(~is_tongue[rows])
    if len(roots):
        distances = geodesics(mesh.graph, roots)[0]
        freedom[rows] = smoothstep(0, min(_ROOT_BLEND, distances[np.isfinite(distances)].max()), distances)
    return freedom[is_tongue]
