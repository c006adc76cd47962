"""The welded surroundings of a face, while their pieces are being labelled."""

from collections.abc import Iterator
from copy import copy
from dataclasses import replace
from functools import cached_property

import numpy as np

from ..arrays import Bools, Floats, Ints, norm, transformed
from ..errors import FacewrightError, quoted
from ..frame import LANDMARK, TYPICAL_LANDMARKS
from ..geometry.mesh import area_vectors
from ..geometry.raster import Grid
from ..geometry.triangle_mesh import TriangleMesh, View
from ..geometry.weld import Seams, consistently_wound, distinct_triangles
from ..head import Head
from .clues import Clues
from .face import EYEBALLS, FOLLOWERS, UNASSIGNED, Part
from .outline import MOUTH, Chart
from .pieces import Pieces
from .seams import at_lips, eye_islands, folding_costs, lip_slit
from .skin import SkinPieces

# Expressions end within this ball, on a face of typical length; a long beard may hang twice as far.
_ZONE_CENTRE, _ZONE_RADIUS = np.array([0, 25, -45.0]), 140.0
# Where the artist says that these are joined to the skin, they are cut loose from it.
_NEVER_SKIN = (Part.LEFT_EYE, Part.RIGHT_EYE, *FOLLOWERS)
# In an opening's chart: this near to it, borders that lie side by side are not a crack in the skin.
_AT_OPENING = 3.0


class Shell:
    """`landmarks` are in the face frame, which `to_face` takes the head to; `assigned` (n,) are the artist's parts."""

    def __init__(self, head: Head, to_face: Floats, landmarks: Floats, assigned: Ints) -> None:
        self._head, self.to_face, self._landmarks, self._assigned = head, to_face, landmarks, assigned
        self.whole = whole = TriangleMesh(transformed(to_face, head.vertices), head.triangles)
        self._size = max(1.0, landmarks[LANDMARK["chin"], 2] / TYPICAL_LANDMARKS[LANDMARK["chin"], 2])
        self._reach = norm(whole.vertices - self._size * _ZONE_CENTRE) / (self._size * _ZONE_RADIUS)
        self.head_triangles = np.flatnonzero((self._reach < 2)[whole.triangles].any(1))  # those that are looked at
        self._nearby = TriangleMesh(whole.vertices, whole.triangles[self.head_triangles])
        if not len(self.head_triangles):
            raise FacewrightError(
                f"No skin was found on {quoted(head.objects)}: the landmarks are nowhere near the mesh"
            )
        self._seams = seams = Seams(whole.vertices, self._nearby.triangles)
        self._weld(seams.bends)
        if self._on_skin[seams.edges[seams.a, 0]].any():
            skin = TriangleMesh(whole.vertices, self._nearby.triangles[self._on_skin[self._nearby.triangles[:, 0]]])
            eyes = np.any([eye_islands(skin, Chart.of(landmarks, opening)) for opening in EYEBALLS], axis=0)
            eyes &= assigned != Part.SKIN
            if (rims := eyes[seams.edges[seams.a, 0]] != eyes[seams.edges[seams.b, 0]]).any():
                self._weld(np.where(rims, np.inf, self._costs))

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

    def with_other_lips(self, clues: Clues, sealed: bool) -> Iterator["Shell"]:
        """Other weldings of the seams at the lips, the one that parts least first. Only `sealed` lips are unwelded."""
        seams, chart = self._seams, Chart.of(self._landmarks, MOUTH)
        crowded = seams.crowded & at_lips(self.whole, seams, chart)
        crowded &= self._on_skin[seams.edges[seams.a, 0]] | self._on_skin[seams.edges[seams.b, 0]]
        if crowded.any():
            yield self._rewelded(crowded, folding_costs(seams))
        if sealed and crowded.any():
            yield self._rewelded(crowded, np.inf)
        if sealed and (slit := lip_slit(self._nearby, seams, chart, clues, ~self._on_skin)).any():
            yield self._rewelded(slit, np.inf)

    def label(self, rows: Ints | Bools, parts: Part | Ints) -> None:
        """Set these vertices' parts, except where the artist chose one."""
        self.parts[rows] = np.where(self.chosen[rows] == UNASSIGNED, parts, self.chosen[rows])

    @property
    def _on_skin(self) -> Bools:
        """Over the head's vertices."""
        return np.append(self.in_skin_piece, False)[self.welded]

    def _rewelded(self, pairs: Bools, costs: Floats | float) -> "Shell":
        other = copy(self)
        other._weld(np.where(pairs, costs, self._costs))
        return other

    def _weld(self, costs: Floats) -> None:
        self._costs = costs
        self._group(self._seams.groups(costs), self._nearby.triangles)
        undecided = self.pieces.least(self.chosen) == UNASSIGNED
        has_faces, chosen_skin = self.pieces.sizes > 2, self.pieces.mean(self.chosen == Part.SKIN) > 0
        allowed = has_faces & (undecided | chosen_skin)
        found = SkinPieces(self.pieces, self._landmarks, allowed, chosen_skin, self._at_openings())
        self.gaps, is_skin = found.gaps, found.is_skin[self.pieces.of_vertex]
        if found.is_skin.sum() > 1:
            (groups, triangles), before, first = found.stitched(), self.welded, self.first
            self._group(np.append(groups, -1)[before], first[triangles])
            is_skin = is_skin[before[self.first]]
        reach, self.parts = self._reach[self.first], self.chosen.clip(0)
        self.in_skin_piece = is_skin & ~np.isin(self.chosen, _NEVER_SKIN)
        # The pieces that may be a part of the face.
        self.loose = (self.pieces.sizes > 2) & (self.pieces.mean(is_skin) == 0) & (self.pieces.least(-reach) > -2)
        self.skin_rows, self._skin = self.mesh.within(self.in_skin_piece & self.mesh.grown(reach < 1))
        self.ids = self.first - self._head.starts[np.searchsorted(self._head.starts, self.first, side="right") - 1]
        self.label(self.skin_rows, Part.SKIN)
        vars(self).pop("front", None)

    def _group(self, groups: Ints, triangles: Ints) -> None:
        """Make the mesh whose vertices are these groups of the head's, from `triangles` of the head's vertices."""
        used = np.zeros(len(groups), bool)
        used[self._nearby.triangles] = True
        near, self.welded = np.flatnonzero(used), np.full(len(groups), -1)
        _, first, self.welded[near] = np.unique(groups[near], return_index=True, return_inverse=True)
        self.first = near[first]  # for each vertex of the mesh, one of the head's
        self.mesh = TriangleMesh(self.whole.vertices[self.first], distinct_triangles(self.welded[triangles]))
        self.pieces, self.chosen = Pieces(self.mesh), np.full(len(first), UNASSIGNED)
        np.maximum.at(self.chosen, self.welded[near], self._assigned[near])

    def _at_openings(self) -> Bools:
        near = np.zeros(len(self.mesh), bool)
        for opening in (*EYEBALLS, MOUTH):
            chart = Chart.of(self._landmarks, opening)
            near |= chart.outline.distances(chart(self.mesh.vertices)) < _AT_OPENING
        return near
