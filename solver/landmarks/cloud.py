"""A mesh as evenly spread points, so that a coarse picture of it costs the same at any vertex count."""

from collections.abc import Iterator

import numpy as np
from scipy.spatial import cKDTree

from ..arrays import Bools, Floats, Ints, norm, ramps, transformed
from ..geometry.mesh import linked_groups
from .pictures import EMPTY, without_pits

POINTS_PER_PIXEL = 4.5
_CELL_PIXELS = 4
# The steps of the R2 sequence, whose every run of points covers the unit square evenly.
_EVEN_STEPS = np.array([0.7548776662466927, 0.5698402909980532])


def sample_surface(vertices: Floats, triangles: Ints, areas: Floats, pixel: float) -> Floats:
    """Points (p, 3) in float32, dense enough for pictures with pixels of this size."""
    ends = (np.cumsum(areas) * (POINTS_PER_PIXEL / pixel**2)).astype(int)
    corners = np.repeat(triangles, np.diff(ends, prepend=0), axis=0)
    steps = np.arange(len(corners))[:, None] * _EVEN_STEPS
    s, t = (steps - np.floor(steps)).astype(np.float32).T[..., None]
    a, b, c = vertices.astype(np.float32, copy=False).take(corners.T, axis=0)
    return a + np.sqrt(s) * (b - a + t * (c - b))


class Cloud:
    """Points sorted into cubic cells, so that a window looks only at those near it."""

    def __init__(self, points: Floats, pixel: float) -> None:
        self.pixel = pixel
        cells = np.floor(points / (_CELL_PIXELS * pixel)).astype(np.int64)
        keys = cells[:, 0] + (cells[:, 1] << 21) + (cells[:, 2] << 42)
        order = np.argsort(keys)
        self.points = points.take(order, axis=0)
        self._starts = np.r_[0, np.flatnonzero(np.diff(keys[order])) + 1]
        self._counts = np.diff(self._starts, append=len(points))
        self._cells = cells[order[self._starts]]

    def components(self, fewest: int) -> Iterator[Floats]:
        """The connected groups of cells that have at least `fewest` points, as their points."""
        touching = cKDTree(self._cells).query_pairs(1, p=np.inf, output_type="ndarray")
        group = linked_groups(touching, len(self._cells))
        for large in np.flatnonzero(np.bincount(group, self._counts) >= fewest):
            yield self._in_cells(group == large)

    def around(self, pose: Floats, low: Floats, high: Floats) -> Floats:
        """The points (3, p) that lie in a box after a similarity (4, 4), transformed by it."""
        size = _CELL_PIXELS * self.pixel
        centres, slack = transformed(pose, (self._cells + 0.5) * size), 0.87 * size * norm(pose[0, :3])
        near = self._in_cells(((centres > low - slack) & (centres < high + slack)).all(1))
        x, y, z = moved = pose[:3, :3].astype(np.float32) @ near.T + pose[:3, 3:].astype(np.float32)
        inside = (x > low[0]) & (x < high[0]) & (y > low[1]) & (y < high[1]) & (z > low[2]) & (z < high[2])
        return moved.compress(inside, axis=1)

    def _in_cells(self, chosen: Bools) -> Floats:
        counts = self._counts[chosen]
        return self.points.take(np.repeat(self._starts[chosen], counts) + ramps(counts), axis=0)


def splat(pixels: Ints, depths: Floats, shape: tuple[int, ...]) -> Floats:
    """Depth pictures (..., rows, columns) of points, given their flat pixel numbers."""
    depth = np.full(np.prod(shape), EMPTY, np.float32)
    np.minimum.at(depth, pixels, depths)
    return without_pits(depth.reshape(shape))
