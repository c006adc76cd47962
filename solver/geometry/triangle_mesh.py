"""A triangle mesh with cached normals, areas and operators."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy import sparse
from scipy.sparse import csgraph

from ..arrays import TINY, Bools, Floats, Ints, norm
from .laplace import laplacian
from .mesh import edge_graph, submesh, vertex_areas, vertex_normals
from .proximity import SurfacePoints, closest_weights
from .raster import Grid, rasterise


@dataclass(frozen=True, eq=False)
class TriangleMesh:
    vertices: Floats  # (n, 3)
    triangles: Ints  # (t, 3)

    def __len__(self) -> int:
        return len(self.vertices)

    @cached_property
    def normals(self) -> Floats:
        return vertex_normals(self.vertices, self.triangles)

    @cached_property
    def areas(self) -> Floats:
        return vertex_areas(self.vertices, self.triangles)

    @cached_property
    def graph(self) -> sparse.csr_matrix:
        return edge_graph(self.vertices, self.triangles)

    @cached_property
    def laplacian(self) -> sparse.csr_matrix:
        return laplacian(self.vertices, self.triangles)

    def within(self, kept: Bools) -> tuple[Ints, "TriangleMesh"]:
        """The triangles that lie wholly in `kept` (n,): their vertices here, and as a mesh of their own."""
        rows, triangles = submesh(self.triangles, kept)
        return rows, TriangleMesh(self.vertices[rows], triangles)

    def grown(self, chosen: Bools) -> Bools:
        """The chosen vertices and their neighbours."""
        return chosen | (self.graph @ chosen > 0)

    def distances(self, points: SurfacePoints, limit: float = np.inf) -> Floats:
        """Along edges, from the nearest of the points to each vertex; inf beyond `limit`."""
        first = np.full(len(self), np.inf)
        np.minimum.at(first, points.corners, norm(self.vertices[points.corners] - points.of(self.vertices)[:, None]))
        reached, graph = np.flatnonzero(np.isfinite(first)), self.graph
        # One extra node, linked to the corners around every point, is the single source.
        data, indices = np.r_[graph.data, first[reached] + TINY], np.r_[graph.indices, reached].astype(np.int32)
        linked = sparse.csr_matrix((data, indices, np.r_[graph.indptr, len(data)]), shape=(len(self) + 1,) * 2)
        return csgraph.dijkstra(linked, indices=len(self), limit=limit)[:-1]

    def view(self, grid: Grid) -> "View":
        return View(self, grid, *rasterise(self.vertices, self.triangles, grid))


@dataclass(frozen=True, eq=False)
class View:
    """A mesh as seen from -Y."""

    mesh: TriangleMesh
    grid: Grid
    hit: Ints  # (rows, columns) triangles, -1 for none
    depth: Floats

    def points(self, rows: Ints, columns: Ints) -> SurfacePoints:
        """What these pixels show; each must show something."""
        corners = self.mesh.triangles[self.hit[rows, columns]]
        places = self.grid.points(rows, columns, self.depth[rows, columns])
        return SurfacePoints(corners, closest_weights(self.mesh.vertices[corners], places))

    def depths_around(self, points: Floats) -> Floats:
        """The depth at the four pixels around each point, (4, p); inf outside the picture."""
        row, column = self.grid.pixels(points)
        padded = np.pad(self.depth, 2, constant_values=np.inf)
        r = np.floor(row).clip(-2, self.grid.rows).astype(int) + 2
        c = np.floor(column).clip(-2, self.grid.columns).astype(int) + 2
        return np.array([padded[r, c], padded[r + 1, c], padded[r, c + 1], padded[r + 1, c + 1]])
