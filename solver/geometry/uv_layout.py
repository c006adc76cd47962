"""Between one value per vertex and a grey picture over the UVs. Pictures have their top row first."""

from dataclasses import dataclass

import numpy as np
from scipy import ndimage, sparse

from ..arrays import Floats, Ints
from .proximity import SurfacePoints
from .raster import Grid
from .triangle_mesh import TriangleMesh

_UV_SLACK = 1e-3


def corner_means(values: Floats, vertices: Ints, count: int) -> Floats:
    """The values of face corners, averaged at their vertices."""
    return np.bincount(vertices, values, count) / np.bincount(vertices, minlength=count).clip(1)


@dataclass(frozen=True, eq=False)
class UVLayout:
    uvs: Floats  # (corners, 2)
    vertices: Ints  # (corners,)
    triangles: Ints  # (t, 3) of corners
    count: int

    def sampled(self, picture: Floats) -> Floats:
        """(count,) The picture repeats outside the unit square."""
        u, v = np.where(np.abs(self.uvs - 0.5) > 0.5 + _UV_SLACK, self.uvs % 1, self.uvs).T
        places = (1 - v) * picture.shape[0] - 0.5, u * picture.shape[1] - 0.5
        return corner_means(
            ndimage.map_coordinates(picture, places, order=1, mode="nearest"), self.vertices, self.count
        )

    def painter(self, size: int) -> sparse.csr_matrix:
        """(size * size, count): pixels from the vertices' values. Those off the islands repeat the nearest edge."""
        corners = self.uvs[self.triangles].astype(float)
        u, v = (corners - np.floor(corners.mean(1, keepdims=True))).reshape(-1, 2).T
        mesh = TriangleMesh(np.c_[u, 0 * u, v] * size, np.arange(len(u)).reshape(-1, 3))
        view = mesh.view(Grid.around(size / 2, size / 2, size / 2, size / 2, 1))
        if (view.hit < 0).all():
            return sparse.csr_matrix((size * size, self.count))
        rows, columns = ndimage.distance_transform_edt(view.hit < 0, return_distances=False, return_indices=True)
        points = view.points(rows.ravel(), columns.ravel())
        return SurfacePoints(self.vertices[self.triangles.ravel()[points.corners]], points.weights).matrix(self.count)
