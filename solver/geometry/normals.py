"""How a shape key turns a mesh's shading normals."""

import numpy as np

from ..arrays import Floats, Ints, dot, norm, unit
from .rigid import swing

# A normal that turns by less than this, in radians, shades no differently.
_UNSEEN = 2e-3


class ShadingNormals:
    """For a mesh that is split wherever normals or UVs differ. Vertices alike in place and normal shade as one."""

    def __init__(self, vertices: Floats, normals: Floats, triangles: Ints) -> None:
        self._vertices, self._normals, self._triangles = vertices, normals, triangles
        alike = np.ascontiguousarray(np.c_[vertices, normals.round(3)] + 0.0)
        self._groups = np.unique(alike.view(f"V{6 * alike.itemsize}").ravel(), return_inverse=True)[1]
        self._rest = self._summed(vertices, triangles)

    def changes(self, offsets: Floats) -> Floats:
        """(n, 3) to add to the normals, exactly zero away from what moves. Custom normals turn with the surface."""
        touched = self._triangles[offsets.any(1)[self._triangles].any(1)]
        change = self._summed(self._vertices + offsets, touched) - self._summed(self._vertices, touched)
        rows = np.flatnonzero(change.any(1)[self._groups])
        rest, normals = self._rest[self._groups[rows]], self._normals[rows]
        turned = swing(unit(rest), unit(rest + change[self._groups[rows]]), normals)
        changes = np.zeros(offsets.shape, np.float32)
        changes[rows] = turned * (norm(turned) > _UNSEEN)[:, None]
        return changes

    def _summed(self, vertices: Floats, triangles: Ints) -> Floats:
        """The triangles' normals on each group of vertices, weighted by their angles there as Blender's are."""
        corners = vertices[triangles].astype(float)
        edges = unit(np.roll(corners, -1, 1) - corners)
        angles = np.arccos((-dot(edges, np.roll(edges, 1, 1))).clip(-1, 1))
        shares = (unit(np.cross(edges[:, 0], edges[:, 1]))[:, None] * angles[..., None]).reshape(-1, 3)
        groups, count = self._groups[triangles].ravel(), self._groups.max() + 1
        return np.stack([np.bincount(groups, column, count) for column in shares.T], 1)
