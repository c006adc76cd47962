"""The whole head with its keys, in the face frame: what the checks look at."""

from collections.abc import Mapping
from functools import cached_property

import numpy as np
from scipy.spatial import cKDTree

from ..anatomy.analysis import Anatomy
from ..anatomy.face import OPENINGS, Part
from ..arrays import Bools, Floats, Ints, norm, transformed
from ..geometry.mesh import border_edges, half_edges, linked_groups, submesh
from ..geometry.paint import Paint
from ..geometry.proximity import SurfacePoints
from ..geometry.triangle_mesh import TriangleMesh
from ..geometry.weld import SAME_PLACE
from ..head import Head, Shapes
from ..keys.plan import slider_names
from ..keys.poses import key_values, mixed, sliders_showing

# Still geometry that is further than this from the landmarks' box is not looked at.
_SURROUNDINGS = 120.0
# Open edges that are this close look like one surface.
_SEAM_WIDTH = 0.5


class RiggedHead:
    """Unlike a Face, it has the still pieces, the artist's own seams and the paint."""

    def __init__(self, head: Head, paint: Paint, anatomy: Anatomy, shapes: Shapes, copies: Mapping[str, str]) -> None:
        """`shapes` are over the head, in world space. `copies` has the ARKit name of keys that are called otherwise."""
        self.face, vertices = anatomy.face, transformed(anatomy.to_face, head.vertices)
        low, high = self.face.landmarks.min(0) - _SURROUNDINGS, self.face.landmarks.max(0) + _SURROUNDINGS
        near = ((vertices > low) & (vertices < high)).all(1)
        near[shapes.rows] = True
        near[head.triangles[near[head.triangles].any(1)]] = True
        self.rows, triangles = submesh(head.triangles, near)
        self.mesh = TriangleMesh(vertices[self.rows], triangles)
        self.paint = paint[np.flatnonzero(near[head.triangles].all(1))]
        self.parts = anatomy.parts[self.rows]
        lining = np.r_[self.face.lining, np.zeros(len(self.face.vertices) - self.face.skin_count, bool)]
        self.lining = anatomy.on_head(lining)[self.rows]
        self.outer = (self.parts == Part.SKIN) & ~self.lining

        self.keys = slider_names(shapes.names)
        self._called = {copies.get(key, key): key for key in reversed(self.keys)}
        weights = [key_values(shapes.names, sliders_showing(key, shapes.names)) for key in self.keys]
        wholes = mixed(np.array(weights), shapes.turned(anatomy.to_face).deltas.swapaxes(0, 1)).swapaxes(0, 1)
        # The last row is the motion of every vertex that no key moves.
        self._wholes = np.pad(wholes, [(0, 0), (0, 1), (0, 0)])
        places = np.full(len(vertices), len(shapes.rows))
        places[shapes.rows] = np.arange(len(shapes.rows))
        self._places = places[self.rows]
        self._travels = norm(self._wholes)
        places = np.full(len(vertices), -1)
        places[self.rows] = np.arange(len(self.rows))
        self._of_face = places[anatomy.head_vertices()]  # for each vertex of the face, one here

    def key_for(self, name: str) -> str | None:
        """What an ARKit key is called in this rig, if it has it."""
        return self._called.get(name)

    def motion(self, key: str | None, rows: Ints) -> Floats:
        """(..., 3) in the whole pose that shows a key; None is the neutral."""
        if key is None:
            return np.zeros((*rows.shape, 3), np.float32)
        return self._wholes[self.keys.index(key)].take(self._places[rows], axis=0)

    def motions(self, rows: Ints) -> Floats:
        """(keys, rows, 3)"""
        return self._wholes.take(self._places[rows], axis=1)

    def travels(self, rows: Ints) -> Floats:
        """(keys, rows): how far each key moves these vertices."""
        return self._travels.take(self._places[rows], axis=1)

    @cached_property
    def reach(self) -> Floats:
        """(n,) the furthest that any key moves each vertex."""
        return self._travels.max(0)[self._places]

    def edges(self, opening: str, key: str | None = None) -> Floats:
        """(2, EDGE_POINTS, 3): the upper and lower edge of an opening in a pose."""
        return self.face.edges(opening) + (0 if key is None else self.edge_motions[opening][self.keys.index(key)])

    @cached_property
    def edge_motions(self) -> dict[str, Floats]:
        """By opening, (keys, 2, EDGE_POINTS, 3)."""
        motions = {}
        for opening, names in OPENINGS.items():
            points = SurfacePoints.joined(self.face.curves[name] for name in names)
            moved = np.einsum("pc,kpci->kpi", points.weights, self.motions(self._of_face[points.corners]))
            motions[opening] = moved.reshape(len(self.keys), 2, -1, 3)
        return motions

    @cached_property
    def see_through(self) -> Bools:
        return self.paint.see_through()

    @cached_property
    def seams(self) -> Ints:
        """(p, 2) vertices of open edges that touch."""
        rim = np.unique(border_edges(self.mesh.triangles))
        points = self.mesh.vertices[rim]
        # A few neighbours each, since a hairstyle can have thousands of ends in one place.
        nearest = cKDTree(points, balanced_tree=False).query(points, 4, distance_upper_bound=_SEAM_WIDTH)[1]
        first, column = np.nonzero((nearest < len(rim)) & (nearest != np.arange(len(rim))[:, None]))
        return rim[np.c_[first, nearest[first, column]]]

    @cached_property
    def pieces(self) -> Ints:
        """(n,) a number for each connected piece, across seams, and cut where its part changes."""
        zipped = self.seams[norm(np.subtract(*self.mesh.vertices[self.seams.T])) < SAME_PLACE]
        links = np.r_[half_edges(self.mesh.triangles), zipped]
        return linked_groups(links[np.equal(*self.parts[links.T])], len(self.mesh))

    @cached_property
    def piece_boxes(self) -> tuple[Floats, Floats]:
        """The low and the high corner of each piece, both (pieces, 3)."""
        order = np.argsort(self.pieces, kind="stable")
        starts = np.flatnonzero(np.diff(self.pieces[order], prepend=-1))
        points = self.mesh.vertices[order]
        return np.minimum.reduceat(points, starts), np.maximum.reduceat(points, starts)

    def triangles_in(self, chosen: Bools) -> Bools:
        """(t + 1,) those wholly in `chosen` (n,). The last is False, and is what a pixel that shows nothing picks."""
        a, b, c = chosen[self.mesh.triangles.T]
        return np.append(a & b & c, False)

    def head_rows(self, triangles: Ints) -> Ints:
        """The head's vertices of these triangles; -1 is skipped."""
        return self.rows[np.unique(self.mesh.triangles[triangles[triangles >= 0]])]

    def whole_pieces(self, rows: Ints) -> Ints:
        """The head's vertices of the pieces that hold these vertices."""
        return self.rows[np.isin(self.pieces, self.pieces[rows])]
