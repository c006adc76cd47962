"""A z-buffer in numpy: what a grid of parallel rays along +Y hits first."""

from dataclasses import dataclass

import numpy as np
from scipy.spatial.transform import Rotation

from ..arrays import TINY, Floats, Ints, ramps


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


def rasterise(vertices: Floats, triangles: Ints, grid: Grid) -> tuple[Ints, Floats]:
    """The first triangle (-1: none) and its Y (inf: none) at each pixel, both (rows, columns)."""
    row, column = grid.pixels(vertices)
    beyond = np.packbits([row < 0, row > grid.rows - 1, column < 0, column > grid.columns - 1], axis=0)[0][triangles]
    in_view = np.flatnonzero(beyond[:, 0] & beyond[:, 1] & beyond[:, 2] == 0)
    triangles = triangles[in_view]
    corners = np.ascontiguousarray(triangles.T)
    r, c = row[corners], column[corners]
    first, last = np.maximum(np.ceil(r.min(0)), 0), np.minimum(np.floor(r.max(0)), grid.rows - 1)
    spans_a_column = np.maximum(np.ceil(c.min(0)), 0) <= np.minimum(np.floor(c.max(0)), grid.columns - 1)
    area = (c[1] - c[0]) * (r[2] - r[0]) - (c[2] - c[0]) * (r[1] - r[0])
    drawn = np.flatnonzero((first <= last) & spans_a_column & (np.abs(area) > TINY))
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
    pixel = line[span] * grid.columns + x
    depth = np.full(grid.rows * grid.columns, np.inf)
    np.minimum.at(depth, pixel, depths)
    nearest = depths == depth[pixel]
    hit = np.full(len(depth), -1)
    hit[pixel[nearest]] = in_view[drawn][owner[span[nearest]]]
    return hit.reshape(grid.rows, grid.columns), depth.reshape(grid.rows, grid.columns)


def view_turn(yaw: float, pitch: float) -> Floats:
    """Rotate points by this (3, 3) to see them from `yaw` degrees towards +X and `pitch` degrees above."""
    return Rotation.from_euler("zx", [-yaw, pitch], degrees=True).as_matrix()
