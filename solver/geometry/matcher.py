"""The matching step of iterative closest points (ICP), which every surface fit shares."""

from typing import NamedTuple

import numpy as np

from ..arrays import Floats, Ints, dot, smoothstep, unit
from .mesh import area_vectors
from .proximity import ProximityQuery, SurfacePoints
from .triangle_mesh import TriangleMesh

# Facing the opposite way counts as being about this many millimetres further apart.
NORMAL_AS_MM = 3.0
# Cosines from no trust to full: between the two normals, and between the surface's normal and the offset.
_NORMALS_AGREE, _ALONG_NORMAL = (0.2, 0.7), (0.3, 0.7)


class Matches(NamedTuple):
    points: SurfacePoints
    triangles: Ints  # (p,)
    distances: Floats  # (p,)
    normals: Floats  # (p, 3) of those triangles
    gaps: Floats  # (p,) signed, along those normals to the surface
    trust: Floats  # (p,) from 0 to 1


class SurfaceMatcher:
    """Matches points to a mesh, or to some of its `triangles`, preferring surface that faces as they do.

    A `normal_weight` of 0 is for a mesh whose winding is unknown. `sides` (n,) are lengths that matches should also
    agree in, which tells touching lips apart.
    """

    def __init__(
        self,
        mesh: TriangleMesh,
        normal_weight: float = NORMAL_AS_MM,
        sides: Floats | None = None,
        triangles: Ints | None = None,
    ) -> None:
        self.mesh, self._normal_weight = mesh, normal_weight
        self._triangles = mesh.triangles if triangles is None else triangles
        self._query = ProximityQuery(mesh.vertices, self._triangles, self._tags(mesh.normals, sides))

    def match(
        self,
        points: Floats,
        normals: Floats | None = None,
        sides: Floats | None = None,
        fade: tuple[float, float] | None = None,
        slack: float = 1.0,
    ) -> Matches:
        """Trust falls as the normals disagree, and over the distances `fade` (none, full). It also falls for a match
        that lies more than `slack` to the side, not along the normal: that is on the rim of a hole or of the mesh.
        """
        found, triangles, distances = self._query.closest(
            points, self._tags(normals, sides), fade[0] if fade else np.inf
        )
        facing = unit(area_vectors(self.mesh.vertices, self._triangles[triangles]))
        gaps = dot(found.of(self.mesh.vertices) - points, facing)
        trust = smoothstep(*_ALONG_NORMAL, (np.abs(gaps) + slack) / (distances + slack))
        if normals is not None:
            agreement = dot(normals, facing)
            trust *= smoothstep(*_NORMALS_AGREE, agreement if self._normal_weight else np.abs(agreement))
        if fade:
            trust *= smoothstep(*fade, distances)
        return Matches(found, triangles, distances, facing, gaps, trust)

    def _tags(self, normals: Floats | None, sides: Floats | None) -> Floats | None:
        if normals is None or not self._normal_weight:
            return None
        return self._normal_weight * normals if sides is None else np.c_[self._normal_weight * normals, sides]
