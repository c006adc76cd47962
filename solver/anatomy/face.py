"""A head as the solver understands it. References and the artist's heads are both held this way."""

from collections.abc import Mapping
from dataclasses import dataclass
from enum import IntEnum
from functools import cached_property

import numpy as np

from ..arrays import Bools, Floats, Ints, norm, smoothstep
from ..geometry.proximity import SurfacePoints
from ..geometry.triangle_mesh import TriangleMesh
from .ball import Ball
from .outline import MOUTH, Chart, Outline


class Part(IntEnum):
    """The numbers are stored in reference files and on meshes."""

    STILL = 0
    SKIN = 1
    LEFT_EYE = 2
    RIGHT_EYE = 3
    UPPER_TEETH = 4  # with their gums and the palate
    LOWER_TEETH = 5
    TONGUE = 6
    FOLLOWER = 7  # whatever else rides on the skin: tear lines, blush, piercings
    LASHES = 8
    BROWS = 9
    FACIAL_HAIR = 10


FOLLOWERS = (Part.FOLLOWER, Part.LASHES, Part.BROWS, Part.FACIAL_HAIR)
# In place of a Part, where the artist chose none.
UNASSIGNED = -1
EYEBALLS = {"eye.L": Part.LEFT_EYE, "eye.R": Part.RIGHT_EYE}
# Each opening has an upper and a lower edge curve, with the same number of points, running from -X to +X.
OPENINGS = {
    "eye.L": ("lid_upper.L", "lid_lower.L"),
    "eye.R": ("lid_upper.R", "lid_lower.R"),
    MOUTH: ("lip_upper", "lip_lower"),
}
EDGE_POINTS = 33
# Nothing that belongs to an opening is further than this from its edges.
EDGE_REACH = 45.0


@dataclass(frozen=True, eq=False)
class Face:
    """Welded, cropped to what an expression can move, and in the face frame.

    The first `skin_count` vertices are the skin and all that is joined to it, wound to face outwards.
    """

    vertices: Floats  # (n, 3)
    triangles: Ints  # (t, 3)
    skin_count: int
    parts: Ints  # (n,) Part values
    lining: Bools  # (skin_count,) inside the mouth or an eye socket
    ids: Ints  # (skin_count,) each vertex's index in its own object, by which a shared topology is known
    landmarks: Floats  # (14, 3)
    curves: Mapping[str, SurfacePoints]  # on the skin: the edges of OPENINGS, and on a reference also outlines
    sealed: frozenset[str]  # the openings that are shut for good, or only painted on

    @cached_property
    def skin(self) -> TriangleMesh:
        return TriangleMesh(self.vertices[: self.skin_count], self.triangles[self.triangles[:, 0] < self.skin_count])

    @property
    def whole(self) -> TriangleMesh:
        return TriangleMesh(self.vertices, self.triangles)

    @cached_property
    def edge_distances(self) -> dict[str, Floats]:
        """By opening, (2, skin_count): geodesic distances from its upper and its lower edge, at most EDGE_REACH."""
        return {
            opening: np.minimum([self.skin.distances(self.curves[name], EDGE_REACH) for name in names], EDGE_REACH)
            for opening, names in OPENINGS.items()
        }

    @cached_property
    def to_edges(self) -> Floats:
        """(skin_count,) the geodesic distance to the nearest edge of any opening, at most EDGE_REACH."""
        return np.min([distances.min(0) for distances in self.edge_distances.values()], axis=0)

    @cached_property
    def sides(self) -> Floats:
        """(skin_count,) 1 at an upper edge, -1 at a lower one, 0 away from both: what tells touching lips apart."""
        sides = np.zeros(self.skin_count)
        for opening, (upper, lower) in self.edge_distances.items():
            if opening not in self.sealed:
                sides += ((lower - upper) / 6).clip(-1, 1) * smoothstep(9, 3, np.minimum(upper, lower))
        return sides

    @cached_property
    def balls(self) -> dict[str, Ball]:
        """By opening, for the eyes that have an eyeball."""
        eyes = {opening: self.mesh_of(part)[1] for opening, part in EYEBALLS.items()}
        return {opening: Ball.around(eye) for opening, eye in eyes.items() if len(eye)}

    def edges(self, opening: str, values: Floats | None = None) -> Floats:
        """Positions, or other per-vertex values, along the upper and lower edge: (2, EDGE_POINTS, ...)."""
        values = self.vertices if values is None else values
        return np.array([self.curves[name].of(values) for name in OPENINGS[opening]])

    def chart(self, opening: str) -> Chart:
        return Chart(Outline.around(self.edges(opening)), opening)

    def width(self, opening: str) -> float:
        middle = self.edges(opening).mean(0)
        return float(norm(middle[-1] - middle[0]))

    def height(self, opening: str) -> float:
        return float(np.ptp(self.edges(opening)[..., 2]))

    def rows(self, *parts: Part) -> Ints:
        return np.flatnonzero(np.isin(self.parts, parts))

    def mesh_of(self, *parts: Part) -> tuple[Ints, TriangleMesh]:
        return self.whole.within(np.isin(self.parts, parts))
