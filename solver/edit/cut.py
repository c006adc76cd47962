"""Cutting one key in two, and mirroring a mask. Both work on any mesh, and know more on a face."""

from dataclasses import dataclass

import numpy as np
from scipy.spatial import cKDTree

from ..anatomy.analysis import Anatomy
from ..anatomy.face import Part
from ..arrays import TINY, Floats, Ints, dot, smoothstep, transformed
from ..frame import landmark_pairs
from ..geometry.mirror import mirror_map
from ..geometry.triangle_mesh import TriangleMesh
from ..geometry.weld import distinct_triangles, seam_groups
from ..head import Head
from .halves import left_share, lip_height, upper_share

_HEAD_WIDTH = 160.0
_SNAP = 25.0
_MIRROR_BLEND = 4.0


@dataclass(frozen=True, eq=False)
class Upright:
    """A whole head, welded and in the face frame."""

    mesh: TriangleMesh
    rows: Ints  # for each vertex of the head, its vertex in the mesh
    parts: Ints  # of the head's vertices
    landmarks: Floats | None

    @classmethod
    def of(cls, head: Head, anatomy: Anatomy | None, to_world: Floats) -> "Upright":
        """With no face, the axes are those of the object at `to_world` (4, 4), and the mesh is as wide as a head."""
        if anatomy:
            points, parts = transformed(anatomy.to_face, head.vertices), anatomy.parts
        else:
            points, parts = transformed(np.linalg.pinv(to_world), head.vertices), np.full(len(head.vertices), Part.SKIN)
            points = (points - (points.min(0) + points.max(0)) / 2) * _HEAD_WIDTH / (np.ptp(points[:, 0]) + TINY)
        rows = seam_groups(points, head.triangles)
        mesh = TriangleMesh(points[np.unique(rows, return_index=True)[1]], distinct_triangles(rows[head.triangles]))
        return cls(mesh, rows, parts, anatomy.face.landmarks if anatomy else None)

    def left_share(self, blend: float) -> Floats:
        return self.whole_parts(left_share(self.mesh.vertices, blend, self.landmarks is not None)[self.rows])

    def upper_share(self, key: Floats, blend: float) -> Floats:
        return self.whole_parts(upper_share(self.mesh, self._cut_height(key), blend)[self.rows])

    def whole_parts(self, share: Floats) -> Floats:
        """Lashes, and whatever has a share of NaN, take that of the nearest skin; teeth and eyes get one share each."""
        share, points = share.copy(), self.mesh.vertices[self.rows]
        loose = np.isnan(share) | ~np.isin(self.parts, (Part.SKIN, Part.STILL))
        if loose.any() and not loose.all():
            share[loose] = share[~loose][cKDTree(points[~loose], balanced_tree=False).query(points[loose])[1]]
        for parts in ((Part.LEFT_EYE,), (Part.RIGHT_EYE,), (Part.UPPER_TEETH,), (Part.LOWER_TEETH, Part.TONGUE)):
            if (rigid := np.isin(self.parts, parts)).any():
                share[rigid] = share[rigid].mean()
        return np.nan_to_num(share)

    def mirrored(self, mask: Floats, keep: int = 0) -> Floats:
        """The mask on the other side. With `keep` 1 its left half stays as it is, and with -1 its right half."""
        guides = None if self.landmarks is None else landmark_pairs(self.landmarks)
        welded = np.zeros(len(self.mesh))
        np.maximum.at(welded, self.rows, np.nan_to_num(mask))
        flipped = mirror_map(self.mesh.vertices, self.mesh.triangles, guides).of(welded)
        kept = abs(keep) * smoothstep(-_MIRROR_BLEND, 0, keep * self.mesh.vertices[:, 0])
        return (kept * welded + (1 - kept) * flipped).clip(0, 1)[self.rows]

    def _cut_height(self, key: Floats) -> float:
        """The middle of the key's motion, or the line of the lips or the lids if one is near it."""
        weights = (self.mesh.areas[self.rows] * (self.parts == Part.SKIN) + TINY) * dot(key, key)
        middle = float(np.average(self.mesh.vertices[self.rows, 2], weights=weights))
        if self.landmarks is None:
            return middle
        lines = (lip_height(self.landmarks), 0.0)
        nearest = min(lines, key=lambda line: abs(line - middle))
        return float(nearest) if abs(nearest - middle) < _SNAP else middle
