"""A welded mesh's connected pieces, and which of them is the skin."""

from functools import cached_property

import numpy as np

from ..arrays import Bools, Floats, Ints, norm
from ..geometry.mesh import pieces
from ..geometry.proximity import ProximityQuery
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

    def inside(self, low: Floats, high: Floats) -> Bools:
        return ((self.low >= low) & (self.high <= high)).all(1)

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


def skin_piece(found: Pieces, landmarks: Floats, allowed: Bools) -> tuple[int, Floats]:
    """Of the allowed pieces, the one that passes closest to all the landmarks, and its distance from each."""
    # A beard or a visor passes some landmarks and only the skin passes all, so distances are capped at this.
    far = 15.0
    box_gaps = np.maximum(found.low[:, None] - landmarks, landmarks - found.high[:, None]).clip(0)
    best_possible = np.where(allowed, norm(box_gaps).clip(0, far).sum(1), np.inf)
    best, best_distances = -1, np.full(len(landmarks), np.inf)
    for piece in np.argsort(best_possible)[: min(allowed.sum(), 20)]:
        if best >= 0 and best_possible[piece] >= best_distances.clip(0, far).sum():
            break
        mesh = found.mesh_of(piece)
        distances = ProximityQuery(mesh.vertices, mesh.triangles).closest(landmarks)[2]
        if best < 0 or distances.clip(0, far).sum() < best_distances.clip(0, far).sum():
            best, best_distances = int(piece), distances
    return best, best_distances
