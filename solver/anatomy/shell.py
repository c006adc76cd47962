"""The welded surroundings of a face, while their pieces are being labelled."""

from dataclasses import replace
from functools import cached_property

import numpy as np

from ..arrays import Bools, Floats, Ints, norm
from ..errors import FacewrightError, quoted
from ..frame import LANDMARK, TYPICAL_LANDMARKS
from ..geometry.mesh import area_vectors
from ..geometry.raster import Grid
from ..geometry.triangle_mesh import TriangleMesh, View
from ..geometry.weld import consistently_wound, distinct_triangles, seam_groups
from ..head import Head
from .face import FOLLOWERS, UNASSIGNED, Part
from .pieces import Pieces, skin_piece

# Expressions end within this ball, on a face of typical length; a long beard may hang twice as far.
_ZONE_CENTRE, _ZONE_RADIUS = np.array([0, 25, -45.0]), 140.0
# Where the artist says that these are joined to the skin, they are cut loose from it.
_NEVER_SKIN = (Part.LEFT_EYE, Part.RIGHT_EYE, *FOLLOWERS)


class Shell:
    """`whole` and `landmarks` are in the face frame. Vertices that are `apart` (n,) are not welded."""

    def __init__(
        self, head: Head, whole: TriangleMesh, landmarks: Floats, assigned: Ints, apart: Bools | None = None
    ) -> None:
        self._size = max(1.0, landmarks[LANDMARK["chin"], 2] / TYPICAL_LANDMARKS[LANDMARK["chin"], 2])
        reach = norm(whole.vertices - self._size * _ZONE_CENTRE) / (self._size * _ZONE_RADIUS)
        kept = np.zeros(len(whole), bool)
        kept[whole.triangles[(reach < 2)[whole.triangles].any(1)]] = True
        near, nearby = whole.within(kept)
        if not len(near):
            raise FacewrightError(
                f"No skin was found on {quoted(head.objects)}: the landmarks are nowhere near the mesh"
            )
        groups = seam_groups(nearby.vertices, nearby.triangles, None if apart is None else apart[near])
        first = near[np.unique(groups, return_index=True)[1]]
        self.ids = first - head.starts[np.searchsorted(head.starts, first, side="right") - 1]
        self.welded = np.full(len(whole), -1)
        self.welded[near] = groups
        self.mesh = TriangleMesh(whole.vertices[first], distinct_triangles(groups[nearby.triangles]))
        self.pieces = Pieces(self.mesh)
        self._chosen = np.full(len(first), UNASSIGNED)
        np.maximum.at(self._chosen, groups, assigned[near])
        self.parts = self._chosen.clip(0)

        undecided = self.pieces.least(self._chosen) == UNASSIGNED
        has_faces, chosen_skin = self.pieces.sizes > 2, self.pieces.mean(self._chosen == Part.SKIN) > 0
        # Each landmark's distance from the skin.
        piece, self.gaps = skin_piece(self.pieces, landmarks, has_faces & (undecided | chosen_skin))
        is_skin = chosen_skin | (np.arange(len(self.pieces)) == piece)
        self.free = has_faces & undecided & ~is_skin & (self.pieces.least(-reach[first]) > -2)
        self.in_skin_piece = is_skin[self.pieces.of_vertex] & ~np.isin(self._chosen, _NEVER_SKIN)
        self.skin_rows, self._skin = self.mesh.within(self.in_skin_piece & self.mesh.grown(reach[first] < 1))
        self.label(self.skin_rows, Part.SKIN)

    @cached_property
    def front(self) -> View:
        """The front view of the skin, which is wound to face outwards."""
        skin, size = TriangleMesh(self._skin.vertices, consistently_wound(self._skin.triangles)), self._size
        front = skin.view(Grid.around(0, -45 * size, 85 * size, 105 * size, size))
        shown = skin.triangles[front.hit[front.hit >= 0][::7]]
        inside_out = np.sign(area_vectors(skin.vertices, shown)[:, 1]).sum() > 0
        return replace(front, mesh=TriangleMesh(skin.vertices, skin.triangles[:, ::-1])) if inside_out else front

    @property
    def skin(self) -> TriangleMesh:
        return self.front.mesh

    def has_seam_at(self, vertices: Bools) -> bool:
        return len(np.unique(self.welded[vertices])) < vertices.sum()

    def label(self, rows: Ints | Bools, parts: Part | Ints) -> None:
        """Set these vertices' parts, except where the artist chose one."""
        self.parts[rows] = np.where(self._chosen[rows] == UNASSIGNED, parts, self._chosen[rows])
        self.free[self.pieces.of_vertex[rows]] = False
