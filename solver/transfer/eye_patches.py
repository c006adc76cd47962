"""Eyes that end at the lids. Turned whole they would leave a hole, so they stretch behind the iris instead."""

import numpy as np
from scipy.spatial import cKDTree

from ..anatomy.face import EYEBALLS, Face
from ..anatomy.pieces import Pieces
from ..arrays import Floats, Ints, dot, norm, smoothstep, unit
from ..geometry.laplace import harmonic_fill
from ..geometry.mesh import border_edges, geodesics
from ..geometry.proximity import ProximityQuery
from ..geometry.triangle_mesh import TriangleMesh

# The white has to stretch as far as the iris moves, so a patch looks less far aside than a ball does.
PATCH_GAZE = 0.6
# As shares of the opening's width: how near to the lids' edges a patch's border is, and the iris's radius.
_AT_LIDS, _IRIS = 0.13, 0.25
# The iris is rigid from this share of the way between the border and the middle.
_RIGID_FROM = 0.5
# A border that goes this share further out than it has to stays behind the lids.
_TUCKED = 0.25


class EyePatch:
    """The piece `mesh`, which is the face's vertices `rows`."""

    def __init__(self, face: Face, opening: str, rows: Ints, mesh: TriangleMesh) -> None:
        self._face, self._rows, self._mesh = face, rows, mesh
        self._centre, self._radius = face.edges(opening).mean((0, 1)), _IRIS * face.width(opening)
        self._border = border_edges(mesh.triangles)
        self._rim = np.unique(self._border)
        inside = geodesics(mesh.graph, self._rim)[0]
        is_iris = (norm((mesh.vertices - self._centre)[:, ::2]) < self._radius) & (inside > _RIGID_FROM * inside.max())
        self.iris, self._known = rows[is_iris], is_iris | (inside == 0)

    @classmethod
    def of(cls, face: Face, opening: str) -> "EyePatch | None":
        """The eye's widest piece, if its border runs along the lids' edges."""
        rows, eye = face.mesh_of(EYEBALLS[opening])
        if not len(rows):
            return None
        found, edges = Pieces(eye), face.edges(opening).reshape(-1, 3)
        mesh = found.mesh_of(widest := int((found.high - found.low)[:, 0].argmax()))
        ends = mesh.vertices[border_edges(mesh.triangles)]
        # An iris card's border may follow the lids too, but it stops short of the corners.
        if not len(ends) or np.ptp(ends[..., 0]) < (1 - _AT_LIDS) * np.ptp(edges[:, 0]):
            return None
        marks = np.linspace(ends[:, 0], ends[:, 1], 4).reshape(-1, 3)
        gaps = (np.median(cKDTree(ours).query(theirs)[0]) for ours, theirs in ((edges, marks), (marks, edges)))
        return (
            cls(face, opening, rows[found.rows(widest)], mesh) if max(gaps) < _AT_LIDS * face.width(opening) else None
        )

    def hold(self, motion: Floats) -> None:
        """Change the patch's rigid `motion` (n, poses, 3): its border opens with the lids, and the white stretches."""
        vertices, turn = self._mesh.vertices, motion[self._rows[self._rim]]
        rest, line = vertices[self._rim, None], ProximityQuery(vertices, self._border[:, [0, 1, 1]])
        # Over and under the iris the border slides along itself. At the corners that would cut them off.
        slid = line.closest((rest + turn).reshape(-1, 3)).points.of(vertices).reshape(turn.shape) - rest
        slid *= smoothstep(1.6, 0.6, np.abs(rest - self._centre)[..., :1] / self._radius) * turn.any(2, keepdims=True)
        lids = motion[cKDTree(self._face.skin.vertices).query(rest[:, 0])[1]]
        outwards = unit((rest - self._centre) * np.array([0.2, 0, 1]))
        opened = smoothstep(-0.3, 0.1, dot(unit(lids), outwards))[..., None] * lids
        change = np.zeros_like(motion[self._rows])
        change[self._rim] = slid + opened + _TUCKED * (opened + norm(slid)[..., None] * outwards) - turn
        motion[self._rows] += harmonic_fill(self._mesh.laplacian, self._known, change)
