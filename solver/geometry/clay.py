"""Smooth-shaded clay pictures, with no GPU and no Blender."""

import numpy as np

from ..arrays import Floats, Ints, dot, unit
from .mesh import vertex_normals
from .proximity import closest_weights
from .raster import Grid, rasterise

CLAY = (0.87, 0.76, 0.68)
BACKGROUND = 0.16
_KEY_LIGHT, _FILL_LIGHT = unit(np.array([[0.4, -0.7, 0.6], [-0.7, -0.6, -0.1]]))


def clay(vertices: Floats, triangles: Ints, grid: Grid, colours: Floats | None = None) -> Floats:
    """An RGB picture (rows, columns, 3) from -Y, with optional vertex colours (n, 3)."""
    hit, depth = rasterise(vertices, triangles, grid)
    rows, columns = np.nonzero(hit >= 0)
    corners = triangles[hit[rows, columns]]
    weights = closest_weights(vertices[corners], grid.points(rows, columns, depth[rows, columns]))[..., None]
    normals = unit((weights * vertex_normals(vertices, triangles)[corners]).sum(1))
    normals *= np.where(normals[:, 1:2] > 0, -1, 1)
    key = dot(normals, _KEY_LIGHT).clip(0)
    light = 0.14 + 0.72 * key + 0.2 * dot(normals, _FILL_LIGHT).clip(0) + 0.08 * key**24
    picture = np.full((grid.rows, grid.columns, 3), BACKGROUND)
    picture[rows, columns] = light[:, None] * (CLAY if colours is None else (weights * colours[corners]).sum(1))
    return picture.clip(0, 1)
