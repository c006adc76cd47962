"""Eyes that end at the lids. Turned whole they would leave a hole, so they stretch behind the iris instead."""

import numpy as np
from scipy.spatial import cKDTree

from ..anatomy.face import EYEBALLS, Face
from ..anatomy.pieces import Pieces
from ..arrays import Floats, dot, norm, unit
from ..geometry.laplace import harmonic_fill
from ..geometry.mesh import geodesics, half_edges, open_half_edges
from ..geometry.proximity import ProximityQuery
from ..geometry.triangle_mesh import TriangleMesh

# As shares of the opening's width: how near to the lids' edges a patch's border is, and the iris's radius.
_AT_LIDS, _IRIS = 0.2, 0.25
# The white of a patch has to stretch as far as the iris moves, so it looks less far aside than a ball does.
_GAZE_SHARE = 0.6


def hold_patches(face: Face, opening: str, motion: Floats) -> None:
    """Change the rigid `motion` (n, poses, 3) of an eye's pieces so that a border at the lids stays behind them."""
    rows, eye = face.mesh_of(EYEBALLS[opening])
    found, edges, width = Pieces(eye), face.edges(opening).reshape(-1, 3), face.width(opening)
    border = half_edges(eye.triangles)[open_half_edges(eye.triangles)]
    for piece in np.unique(found.of_vertex[border]):
        rim = eye.vertices[border[found.of_vertex[border[:, 0]] == piece]]
        marks = np.linspace(rim[:, 0], rim[:, 1], 4).reshape(-1, 3)
        if max(np.median(cKDTree(a).query(b)[0]) * 1.5 for a, b in ((edges, marks), (marks, edges))) < _AT_LIDS * width:
            motion[rows] *= _GAZE_SHARE
            own = rows[found.rows(piece)]
            motion[own] = _stretched(face, found.mesh_of(piece), edges.mean(0), _IRIS * width, motion[own], motion)
            return


def _stretched(face: Face, patch: TriangleMesh, centre: Floats, iris: float, turn: Floats, motion: Floats) -> Floats:
    """The iris turns, the border slides along itself and opens with the lids, and the white is smooth between them."""
    border = half_edges(patch.triangles)[open_half_edges(patch.triangles)]
    rim = np.unique(border)
    rest, line = patch.vertices[rim, None], ProximityQuery(patch.vertices, border[:, [0, 1, 1]])
    slid = line.closest((rest + turn[rim]).reshape(-1, 3)).points.of(patch.vertices).reshape(turn[rim].shape) - rest
    lids, outwards = (
        motion[cKDTree(face.skin.vertices).query(rest[:, 0])[1]],
        unit((rest - centre) * np.array([1.0, 0, 1])),
    )
    change = np.zeros_like(turn)
    change[rim] = slid * turn[rim].any(2, keepdims=True) + dot(lids, outwards).clip(0)[..., None] * outwards - turn[rim]
    inside = geodesics(patch.graph, rim)[0]
    is_iris = (norm((patch.vertices - centre)[:, ::2]) < iris) & (inside > 0.6 * inside.max())
    return turn + harmonic_fill(patch.laplacian, is_iris | (inside == 0), change)
