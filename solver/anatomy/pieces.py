"""A welded mesh's connected pieces."""

from functools import cached_property

import numpy as np

from ..arrays import Bools, Floats, Ints, norm
from ..geometry.mesh import pieces
from ..geometry.triangle_mesh import TriangleMesh


class Pieces:
    """Bounds and members of every piece, gathered once: hair can have tens of thousands."""

    def __init__(self, mesh: TriangleMesh) -> None:
        self.mesh = mesh
        self.of_vertex = pieces(mesh.triangles, len(mesh))
        self.sizes = np.bincount(self.of_vertex)
        self._order = np.argsort(self.of_vertex, kind="stable")
        self._starts = np.cumsum(self.sizes) - self.sizes
        self.low, self.high = self.least(mesh.vertices), -self.least(-mesh.vertices)

    def __len__(self) -> int:
        return len(self.sizes)

    def least(self, values: Floats) -> Floats:
        """The minimum of per-vertex values over each piece."""
        return np.minimum.reduceat(values[self._order], self._starts)

    def mean(self, values: Floats | Bools) -> Floats:
        return np.bincount(self.of_vertex, values) / self.sizes

    def box_gaps(self, points: Floats) -> Floats:
        """(pieces, p): the distance from each piece's bounding box to each point."""
        return norm(np.maximum(self.low[:, None] - points, points - self.high[:, None]).clip(0))

    def rows(self, piece: int) -> Ints:
        return self._order[self._starts[piece] : self._starts[piece] + self.sizes[piece]]

    def mesh_of(self, piece: int) -> TriangleMesh:
        """One piece, with its vertices in the order of `rows`."""
        order, owners = self._triangles_by_piece
        first, last = np.searchsorted(owners, [piece, piece + 1])
        rows = self.rows(piece)
        return TriangleMesh(self.mesh.vertices[rows], np.searchsorted(rows, self.mesh.triangles[order[first:last]]))

    @cached_property
    def _triangles_by_piece(self) -> tuple[Ints, Ints]:
        owners = self.of_vertex[self.mesh.triangles[:, 0]]
        order = np.argsort(owners, kind="stable")
        return order, owners[order]
