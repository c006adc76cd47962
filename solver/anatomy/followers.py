"""Followers: the loose pieces that move with the skin, as opposed to those that only lie near it."""

import numpy as np
from scipy.spatial import cKDTree

from ..arrays import Bools, Floats
from ..frame import EYE_DISTANCE, LANDMARK
from ..geometry.proximity import ProximityQuery, SurfacePoints
from ..geometry.triangle_mesh import TriangleMesh
from .pieces import Pieces

# Lashes and brows start at the skin. A beard's outer cards may rest on its inner ones.
_ROOTED, _ROOTED_IN_BEARD = 3.0, 12.0
_HAIRLINE_ABOVE_LIDS = 42.0
_EAR_DEPTH, _BEHIND_BROWS = 85.0, 55.0
_FACE_REACH = 85.0
_LIES_CLOSE = 5.5
_HOVERS = 8.0


def follower_pieces(found: Pieces, free: Bools, skin: TriangleMesh, edges: SurfacePoints, landmarks: Floats) -> Bools:
    """Of the `free` pieces: lashes, brows, beards, tear lines and piercings; not hair, glasses, hats or collars."""
    nose, chin = landmarks[LANDMARK["nose_tip"]], landmarks[LANDMARK["chin"]]
    low, high = found.low, found.high
    on_face = free & (high[:, 2] < landmarks[:, 2].max() + _HAIRLINE_ABOVE_LIDS) & (high[:, 1] < _EAR_DEPTH + 25)
    on_face &= (low[:, 1] < _EAR_DEPTH - 25) & (high[:, 2] > chin[2] - 25)
    # Only a whole beard reaches behind the ears; a lock of hair does so from the side.
    on_face &= (high[:, 1] < _EAR_DEPTH) | ((low[:, 0] < chin[0]) & (high[:, 0] > chin[0]))
    rows = np.flatnonzero(on_face[found.of_vertex])
    if not len(rows):
        return on_face
    gaps = np.full(len(found.mesh), 1e3)
    # Hair and collars can be joined to the skin, but are a long way from the eyes and lips along it.
    facial = np.isfinite(skin.distances(edges, _FACE_REACH))
    surface = ProximityQuery(skin.vertices, skin.triangles[facial[skin.triangles].any(1)])
    gaps[rows] = surface.closest(found.mesh.vertices[rows])[2]

    below_eyes = high[:, 2] < nose[2] / 2
    rooted = found.least(gaps) < np.where(below_eyes, _ROOTED_IN_BEARD, _ROOTED)
    # Spectacles touch the nose and the ears, but most of them stands off the face. Only lashes and beards do that too.
    # Hair at the temples lies as close as brows do, but runs back over the ears.
    lies_close = (found.mean(gaps) < _LIES_CLOSE) & ((high[:, 2] < 0) | (high[:, 1] < _BEHIND_BROWS))
    # Brow cards are often lifted clear of the skin, but unlike spectacles and fringes they keep to it all over.
    hovers = (-found.least(-gaps) < _HOVERS) & (low[:, 2] > 0) & (high[:, 1] < _BEHIND_BROWS)
    gaps[rows] = cKDTree(edges.of(skin.vertices)).query(found.mesh.vertices[rows])[0]
    lashes = (found.least(gaps) < _ROOTED) & (high[:, 0] - low[:, 0] < EYE_DISTANCE) & (high[:, 1] < _EAR_DEPTH / 2)
    beard = (low[:, 1] < chin[1] + 45) & (low[:, 2] < nose[2] - 10) & (high[:, 2] > chin[2] - 25)
    beard &= below_eyes | (low[:, 2] < chin[2] + 10)
    return on_face & (hovers | (rooted & (lies_close | lashes | beard)))
