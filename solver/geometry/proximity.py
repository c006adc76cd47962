"""Points on a triangle mesh, and the closest ones to given points."""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np
from scipy import sparse
from scipy.spatial import cKDTree

from ..arrays import TINY, Floats, Ints, dot, norm

_TAG_SLACK = 2.5
_MANY_POINTS = 2000


@dataclass(frozen=True)
class SurfacePoints:
    """Points that follow a mesh, each a weighted mean of three vertices."""

    corners: Ints  # (p, 3)
    weights: Floats  # (p, 3)

    @classmethod
    def joined(cls, many: Iterable["SurfacePoints"]) -> "SurfacePoints":
        corners, weights = zip(*((points.corners, points.weights) for points in many), strict=True)
        return cls(np.concatenate(corners), np.concatenate(weights))

    @property
    def nearest_vertices(self) -> Ints:
        return self.corners[np.arange(len(self.corners)), self.weights.argmax(1)]

    def __getitem__(self, chosen: Ints | slice) -> "SurfacePoints":
        return SurfacePoints(self.corners[chosen], self.weights[chosen])

    def of(self, values: Floats) -> Floats:
        """Per-vertex values (n, ...) at the points, (p, ...)."""
        return np.einsum("pc,pc...->p...", self.weights, values[self.corners])

    def matrix(self, count: int) -> sparse.csr_matrix:
        """The same as a (p, count) matrix."""
        starts = np.arange(0, self.corners.size + 1, 3)
        return sparse.csr_matrix(
            (self.weights.ravel(), self.corners.ravel(), starts), (len(self.corners), count), copy=True
        )


def closest_weights(corners: Floats, points: Floats) -> Floats:
    """Barycentric weights (..., 3) of the point nearest to `points` (..., 3) in each triangle (..., 3, 3)."""
    u, v, p = (end - corners[..., 0, :] for end in (corners[..., 1, :], corners[..., 2, :], points))
    uu, uv, vv, pu, pv = dot(u, u), dot(u, v), dot(v, v), dot(p, u), dot(p, v)
    determinant = uu * vv - uv * uv
    s, t = (vv * pu - uv * pv) / (determinant + TINY), (uu * pv - uv * pu) / (determinant + TINY)
    inside = (s >= 0) & (t >= 0) & (s + t <= 1) & (determinant > TINY)
    across = ((pv - pu - uv + uu) / (uu - 2 * uv + vv + TINY)).clip(0, 1)
    zero = np.zeros_like(s)
    edge_s = np.stack([(pu / (uu + TINY)).clip(0, 1), zero, 1 - across])
    edge_t = np.stack([zero, (pv / (vv + TINY)).clip(0, 1), across])
    excess = edge_s * (edge_s * uu + 2 * edge_t * uv - 2 * pu) + edge_t * (edge_t * vv - 2 * pv)
    best = excess.argmin(0)
    s, t = np.where(inside, s, np.choose(best, edge_s)), np.where(inside, t, np.choose(best, edge_t))
    return np.stack([1 - s - t, s, t], -1)


class ProximityQuery:
    """Closest points on a mesh, sought among the triangles whose centres are nearest.

    `tags` (n, d) are further coordinates of each vertex, such as its normal: they keep a point from a surface that is
    close but of the wrong kind. Queries must then bring their own.
    """

    def __init__(self, vertices: Floats, triangles: Ints, tags: Floats | None = None) -> None:
        self.triangles = triangles
        self._corners = vertices[triangles]
        self._tags = np.empty((len(triangles), 0)) if tags is None else tags[triangles].mean(1)
        self._tree = cKDTree(np.c_[self._corners.mean(1), self._tags], balanced_tree=False, compact_nodes=False)

    def closest(
        self, points: Floats, candidates: int = 6, tags: Floats | None = None
    ) -> tuple[SurfacePoints, Ints, Floats]:
        """For points (p, 3): the closest surface points, their triangles (p,) and their distances (p,)."""
        tags = np.empty((len(points), 0)) if tags is None else tags
        workers = -1 if len(points) > _MANY_POINTS else 1
        nearby = self._tree.query(
            np.c_[points, tags], list(range(1, min(candidates, len(self.triangles)) + 1)), workers=workers
        )[1]
        corners = self._corners[nearby]
        weights = closest_weights(corners, points[:, None])
        distances = norm(np.einsum("pkc,pkci->pki", weights, corners) - points[:, None])
        # Tags differ a little between neighbouring triangles; only a real mismatch may outweigh being closer.
        mismatch = np.maximum(norm(self._tags[nearby] - tags[:, None]) - _TAG_SLACK, 0)
        best = np.arange(len(points)), (distances + mismatch).argmin(1)
        return SurfacePoints(self.triangles[nearby[best]], weights[best]), nearby[best], distances[best]
