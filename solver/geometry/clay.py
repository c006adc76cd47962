"""Smooth-shaded pictures, in clay or in a mesh's own paint, with no GPU and no Blender."""

import numpy as np

from ..arrays import Bools, Floats, Ints, dot, unit
from .mesh import vertex_normals
from .paint import Paint
from .proximity import closest_weights
from .raster import Grid, fragments, rasterise

CLAY = (0.87, 0.76, 0.68)
BACKGROUND = 0.16
_PAINTED_AMBIENT = 0.35
_KEY_LIGHT, _FILL_LIGHT = unit(np.array([[0.4, -0.7, 0.6], [-0.7, -0.6, -0.1]]))


def clay(vertices: Floats, triangles: Ints, grid: Grid, colours: Floats | None = None) -> Floats:
    """An RGB picture (rows, columns, 3) from -Y, with optional vertex colours (n, 3)."""
    hit, depth = rasterise(vertices, triangles, grid)
    rows, columns = np.nonzero(hit >= 0)
    corners = triangles[hit[rows, columns]]
    weights = closest_weights(vertices[corners], grid.points(rows, columns, depth[rows, columns]))[..., None]
    light = _light(unit((weights * vertex_normals(vertices, triangles)[corners]).sum(1)))
    picture = np.full((grid.rows, grid.columns, 3), BACKGROUND)
    picture[rows, columns] = light[:, None] * (CLAY if colours is None else (weights * colours[corners]).sum(1))
    return picture.clip(0, 1)


def painted(vertices: Floats, triangles: Ints, normals: Floats, grid: Grid, paint: Paint, clear: Bools) -> Floats:
    """The same in the mesh's own paint, with the triangles that are `clear` (t,) composited front to back."""
    hits = fragments(vertices, triangles, grid, paint.culled)
    hits = hits[hits.depths <= hits[~clear[hits.triangles]].nearest()[1].ravel()[hits.pixels]]
    hits = hits[np.lexsort((hits.depths, hits.pixels))]
    weights = hits.weights(vertices, triangles)
    colours = paint.at(hits.triangles, weights)
    light = _light(unit(np.einsum("pc,pci->pi", weights, normals[triangles[hits.triangles]])))
    # Textures have their own shadows painted in.
    light = np.where(paint.coloured[hits.triangles], _PAINTED_AMBIENT + (1 - _PAINTED_AMBIENT) * light, light)
    alpha = np.where(clear[hits.triangles], colours[:, 3], 1).clip(0, 1 - 1e-4).astype(float)
    absorbed = np.cumsum(-np.log1p(-alpha)) + np.log1p(-alpha)
    shares = alpha * np.exp(absorbed[np.searchsorted(hits.pixels, hits.pixels)] - absorbed)
    added = shares * (light * colours[:, :3].T - BACKGROUND)
    picture = BACKGROUND + np.array([np.bincount(hits.pixels, channel, grid.rows * grid.columns) for channel in added])
    return picture.T.reshape(grid.rows, grid.columns, 3).clip(0, 1)


def _light(normals: Floats) -> Floats:
    normals = normals * np.where(normals[:, 1:2] > 0, -1, 1)
    key = dot(normals, _KEY_LIGHT).clip(0)
    return 0.14 + 0.72 * key + 0.2 * dot(normals, _FILL_LIGHT).clip(0) + 0.08 * key**24
