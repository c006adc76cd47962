"""A z-buffer in numpy: what a grid of parallel rays along +Y hits first."""

from dataclasses import dataclass

import numpy as np
from scipy.spatial.transform import Rotation

from ..arrays import TINY, Bools, Floats, Ints, ramps


@dataclass(frozen=True)
class Grid:
    """Pixel centres in the XZ plane; row 0 is the top."""

    left: float
    top: float
    step_x: float
    step_z: float
    columns: int
    rows: int

    @classmethod
    def around(cls, x: float, z: float, half_width: float, half_height: float, step: float) -> "Grid":
        columns, rows = (max(round(2 * half / step), 1) for half in (half_width, half_height))
        return cls(x - step * (columns - 1) / 2, z + step * (rows - 1) / 2, step, step, columns, rows)

    @classmethod
    def spanning(cls, low: Floats, high: Floats, pixels: int) -> "Grid":
        """With its corner pixels on the corners of a box."""
        step = (high - low) / (pixels - 1) + 1e-9
        return cls(low[0], high[2], step[0], step[2], pixels, pixels)

    def pixels(self, points: Floats) -> tuple[Floats, Floats]:
        """The fractional row and column of points (..., 3)."""
        return (self.top - points[..., 2]) / self.step_z, (points[..., 0] - self.left) / self.step_x

    def points(self, rows: Floats | Ints, columns: Floats | Ints, depths: Floats | float) -> Floats:
        x, y, z = np.broadcast_arrays(self.left + columns * self.step_x, depths, self.top - rows * self.step_z)
        return np.stack([x, y, z], -1)


@dataclass(frozen=True, eq=False)
class Fragments:
    """Every hit of every ray, in no order."""

    grid: Grid
    triangles: Ints  # (f,)
    pixels: Ints  # (f,) counted row by row
    depths: Floats  # (f,)

    def __getitem__(self, chosen: Bools | Ints) -> "Fragments":
        return Fragments(self.grid, self.triangles[chosen], self.pixels[chosen], self.depths[chosen])

    def nearest(self) -> tuple[Ints, Floats]:
        """The first triangle (-1: none) and its Y (inf: none) at each pixel, both (rows, columns)."""
        shape = self.grid.rows, self.grid.columns
        depth, hit = np.full(shape[0] * shape[1], np.inf), np.full(shape[0] * shape[1], -1)
        np.minimum.at(depth, self.pixels, self.depths)
        nearest = self.depths == depth[self.pixels]
        hit[self.pixels[nearest]] = self.triangles[nearest]
        return hit.reshape(shape), depth.reshape(shape)

    def weights(self, vertices: Floats, triangles: Ints) -> Floats:
        """Barycentric, (f, 3), in the mesh that was drawn."""
        corners = triangles.take(self.triangles, 0).T
        row, column = np.divmod(self.pixels, self.grid.columns)
        rows, columns = self.grid.pixels(vertices)
        r, c = rows[corners] - row, columns[corners] - column
        areas = np.abs([c[a] * r[b] - c[b] * r[a] for a, b in ((1, 2), (2, 0), (0, 1))]) + TINY
        return (areas / areas.sum(0)).T


def rasterise(vertices: Floats, triangles: Ints, grid: Grid) -> tuple[Ints, Floats]:
    """The first triangle (-1: none) and its Y (inf: none) at each pixel, both (rows, columns)."""
    return fragments(vertices, triangles, grid).nearest()


def fragments(vertices: Floats, triangles: Ints, grid: Grid, culled: Bools | None = None) -> Fragments:
    """Triangles that are `culled` (t,) are not drawn from behind."""
    row, column = grid.pixels(vertices)
    beyond = np.packbits([row < 0, row > grid.rows - 1, column < 0, column > grid.columns - 1], axis=0)[0][triangles]
    in_view = np.flatnonzero(beyond[:, 0] & beyond[:, 1] & beyond[:, 2] == 0)
    triangles = triangles[in_view]
    corners = np.ascontiguousarray(triangles.T)
    r, c = row[corners], column[corners]
    first, last = np.maximum(np.ceil(r.min(0)), 0), np.minimum(np.floor(r.max(0)), grid.rows - 1)
    spans_a_column = np.maximum(np.ceil(c.min(0)), 0) <= np.minimum(np.floor(c.max(0)), grid.columns - 1)
    area = (c[1] - c[0]) * (r[2] - r[0]) - (c[2] - c[0]) * (r[1] - r[0])
    facing = np.abs(area) if culled is None else np.where(culled[in_view], -area, np.abs(area))
    drawn = np.flatnonzero((first <= last) & spans_a_column & (facing > TINY))
    r, c, y, area = r.take(drawn, 1), c.take(drawn, 1), vertices[corners.take(drawn, 1), 1], area[drawn]

    # Each barycentric coordinate is linear in the pixel, and a scan line is inside where all three are positive.
    after, before = [1, 2, 0], [2, 0, 1]
    per_column, per_row = (r[after] - r[before]) / area, (c[before] - c[after]) / area
    constant = -per_column * c[after] - per_row * r[after]
    heights = (last - first + 1)[drawn].astype(int)
    owner = np.repeat(np.arange(len(drawn)), heights)
    line = first[drawn].astype(int)[owner] + ramps(heights)
    slope, offset = per_column.take(owner, 1), per_row.take(owner, 1) * line + constant.take(owner, 1)
    with np.errstate(divide="ignore", invalid="ignore"):
        crossing = -(offset + 1e-9) / slope
    start = np.ceil(np.where(slope > 0, crossing, 0).max(0).clip(0, grid.columns)).astype(int)
    end = np.floor(np.where(slope < 0, crossing, np.inf).min(0).clip(-1, grid.columns - 1)).astype(int)
    widths = np.maximum(end - start + 1, 0)

    span = np.repeat(np.arange(len(line)), widths)
    x = start[span] + ramps(widths)
    y_per_column, y_per_row, y_constant = ((part * y).sum(0)[owner] for part in (per_column, per_row, constant))
    depths = y_per_column[span] * x + (y_per_row * line + y_constant)[span]
    return Fragments(grid, in_view[drawn][owner][span], line[span] * grid.columns + x, depths)


def view_turn(yaw: float, pitch: float) -> Floats:
    """Rotate points by this (3, 3) to see them from `yaw` degrees towards +X and `pitch` degrees above."""
    return Rotation.from_euler("zx", [-yaw, pitch], degrees=True).as_matrix()
