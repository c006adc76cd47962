"""Points on a triangle mesh, and the closest ones to given points."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy import sparse
from scipy.spatial import cKDTree

from ..arrays import TINY, Bools, Floats, Ints, dot, norm

# Tags differ a little between neighbouring triangles; only a larger mismatch may outweigh being closer.
_TAG_SLACK = 2.5
# As a share of the mesh's size: well above the rounding of the float32 boxes.
TOLERANCE = 1e-5
_BRANCHES, _PAIRS_AT_ONCE, _MANY_POINTS = 4, 12_000, 2000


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

    def __getitem__(self, chosen: Ints | Bools | slice) -> "SurfacePoints":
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


class Closest(NamedTuple):
    points: SurfacePoints
    triangles: Ints  # (p,)
    distances: Floats  # (p,)


class ProximityQuery:
    """Closest points on a mesh, exact to within TOLERANCE, by branch and bound on a tree of bounding boxes.

    `tags` (n, d) are further coordinates of each vertex, such as its normal, which keep a point from a surface that is
    close but of the wrong kind. Queries then bring their own, and a triangle costs its distance plus the excess of the
    tags' difference over a slack.
    """

    def __init__(self, vertices: Floats, triangles: Ints, tags: Floats | None = None) -> None:
        self._vertices, self._triangles = vertices, triangles
        a, b, c = (vertices.take(corner, 0) for corner in triangles.T)
        self._tags = np.empty((len(a), 0)) if tags is None else tags.take(triangles.T, 0).mean(0)
        self._centres = cKDTree(np.c_[(a + b + c) / 3, self._tags], balanced_tree=False, compact_nodes=False)
        # The k-d tree's order keeps neighbours together, so each run of triangles in it makes a small box.
        sides = np.minimum(np.minimum(a, b), c), np.maximum(np.maximum(a, b), c)
        self._origin = a[0]
        low, high = ((side - self._origin).astype(np.float32).take(self._centres.indices, 0).T for side in sides)
        self._levels: list[tuple[Floats, Floats]] = []
        while not self._levels or low.shape[1] > 1:
            self._levels.insert(0, (_by_parent(low, np.inf), _by_parent(high, -np.inf)))
            low, high = self._levels[0][0].min(1), self._levels[0][1].max(1)
        self._tolerance = TOLERANCE * float((high - low).max()) + TINY

    def closest(self, points: Floats, tags: Floats | None = None, reach: float = np.inf) -> Closest:
        """For points (p, 3). One whose least cost is above `reach` gets a nearby triangle, not always the best."""
        queries = points if tags is None else np.c_[points, tags]
        best = self._centres.query(queries, eps=1, workers=-1 if len(points) > _MANY_POINTS else 1)[1]
        weights, distances, costs = self._tested(queries, best)
        bounds = np.minimum(costs, reach) - self._tolerance
        for askers, rivals, least in self._leaves(points, bounds):
            least += self._mismatch(queries.take(askers, 0), rivals)
            hopeful = (least < bounds[askers]) & (rivals != best[askers])
            askers, rivals = askers[hopeful], rivals[hopeful]
            their_weights, their_distances, their_costs = self._tested(queries.take(askers, 0), rivals)
            np.minimum.at(costs, askers, their_costs)
            won = their_costs == costs[askers]
            rows = askers[won]
            best[rows], weights[rows], distances[rows] = rivals[won], their_weights[won], their_distances[won]
            bounds[rows] = np.minimum(bounds[rows], costs[rows] - self._tolerance)
        return Closest(SurfacePoints(self._triangles[best], weights), best, distances)

    def _leaves(self, points: Floats, bounds: Floats) -> Iterator[tuple[Ints, Ints, Floats]]:
        """Batches of (point, triangle, distance to its box) within `bounds`, which the caller may lower meanwhile."""
        places = np.ascontiguousarray((points - self._origin).T, np.float32)[:, None]
        askers = np.flatnonzero(bounds > 0)
        waiting = [(0, askers, np.zeros_like(askers))]
        while waiting:
            level, askers, nodes = waiting.pop()
            if len(askers) > _PAIRS_AT_ONCE:
                waiting += zip((level, level), np.array_split(askers, 2), np.array_split(nodes, 2), strict=True)
                continue
            at, (low, high) = places.take(askers, 2), (side.take(nodes, 2) for side in self._levels[level])
            offsets = np.minimum(np.maximum(low, at, out=low), high, out=low) - at
            squares = np.einsum("abp,abp->bp", offsets, offsets)
            kept = np.flatnonzero(squares < np.square(bounds.take(askers), dtype=np.float32))
            child, pair = np.divmod(kept, len(askers))
            askers, nodes = askers.take(pair), nodes.take(pair) * _BRANCHES + child
            if level + 1 < len(self._levels):
                waiting.append((level + 1, askers, nodes))
            else:
                yield askers, self._centres.indices[nodes], np.sqrt(squares.take(kept))

    def _mismatch(self, queries: Floats, triangles: Ints) -> Floats:
        return np.maximum(norm(self._tags.take(triangles, 0) - queries[:, 3:]) - _TAG_SLACK, 0)

    def _tested(self, queries: Floats, triangles: Ints) -> tuple[Floats, Floats, Floats]:
        """The barycentric weights, distance and cost of each query's closest point in one triangle."""
        corners = self._vertices.take(self._triangles.take(triangles, 0), 0)
        weights = closest_weights(corners, queries[:, :3])
        distances = norm(np.einsum("pc,pci->pi", weights, corners) - queries[:, :3])
        # Triangles tie at a shared edge. Left to rounding, the winner would differ between machines, and fits with it.
        step = self._tolerance / 100
        return weights, distances, np.round((distances + self._mismatch(queries, triangles)) / step) * step


def _by_parent(sides: Floats, empty: float) -> Floats:
    """Boxes' sides (3, boxes) as (3, _BRANCHES, parents), filled up with boxes that hold nothing."""
    filled = np.pad(sides, [(0, 0), (0, -sides.shape[1] % _BRANCHES)], constant_values=empty)
    return np.ascontiguousarray(filled.reshape(3, -1, _BRANCHES).swapaxes(1, 2))
