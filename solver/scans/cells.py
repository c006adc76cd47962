"""A coarse copy of the skin. How motion divides among keys varies slowly, so it is solved on a few thousand cells."""

from collections.abc import Callable
from functools import cached_property

import numpy as np
from scipy import sparse

from ..arrays import TINY, Floats, Ints, norm, ramps
from ..geometry.laplace import Diffusion
from ..geometry.mesh import geodesics, patches
from ..geometry.triangle_mesh import TriangleMesh
from ..geometry.weld import distinct_triangles

SPACING = 7.0
_BLEND = 0.6
_POLISH = 2.0


class Cells:
    """Patches of skin about `spacing` across. They follow the surface, so none spans two lips."""

    def __init__(self, skin: TriangleMesh, spacing: float = SPACING) -> None:
        self.skin, self.spacing = skin, spacing
        self._others: dict[float, Cells] = {}
        seeds, self.of_vertex = np.unique(geodesics(skin.graph, _seeds(skin, spacing))[1], return_inverse=True)
        areas = skin.areas + 1e-9
        self.areas = np.bincount(self.of_vertex, areas)
        self._means = sparse.csr_matrix((areas / self.areas[self.of_vertex], (self.of_vertex, np.arange(len(skin)))))
        self.mesh = TriangleMesh(skin.vertices[seeds], distinct_triangles(self.of_vertex[skin.triangles]))

    def spaced(self, spacing: float) -> "Cells":
        """Cells of another size on the same skin."""
        if spacing != self.spacing and spacing not in self._others:
            self._others[spacing] = Cells(self.skin, spacing)
        return self._others.get(spacing, self)

    def means(self, fields: Floats) -> Floats:
        """Fields (f, vertices, ...) averaged over each cell, (f, cells, ...)."""
        return across(self._means.dot, fields)

    def interpolated(self, fields: Floats) -> Floats:
        """Fields (f, cells, ...) as smooth fields on the skin, (f, vertices, ...)."""
        return across(lambda columns: self._polish(self.blend @ columns), fields)

    def blurred(self, fields: Floats) -> Floats:
        return self.interpolated(self.means(fields))

    @cached_property
    def links(self) -> sparse.coo_matrix:
        """Each pair of neighbouring cells once, with its cotangent weight."""
        return sparse.triu(-self.mesh.laplacian, 1).tocoo()

    @cached_property
    def _polish(self) -> Diffusion:
        return Diffusion(self.skin.vertices, self.skin.triangles, _POLISH)

    @cached_property
    def blend(self) -> sparse.csr_matrix:
        around = (self.mesh.graph + sparse.identity(len(self.mesh))).tocsr()
        counts = np.diff(around.indptr)[self.of_vertex]
        vertex = np.repeat(np.arange(len(self.skin)), counts)
        cell = around.indices[around.indptr[self.of_vertex][vertex] + ramps(counts)]
        weights = (
            np.exp(-((norm(self.skin.vertices[vertex] - self.mesh.vertices[cell]) / (_BLEND * self.spacing)) ** 2))
            + TINY
        )
        return sparse.csr_matrix((weights / np.bincount(vertex, weights)[vertex], (vertex, cell)))


def across(operator: Callable[[Floats], Floats], fields: Floats) -> Floats:
    """Apply an operator on columns (n, c) to fields (f, n, ...)."""
    columns = np.moveaxis(fields, 1, 0)
    done = operator(columns.reshape(len(columns), -1))
    return np.ascontiguousarray(np.moveaxis(done.reshape(len(done), *columns.shape[1:]), 0, 1), fields.dtype)


def _seeds(skin: TriangleMesh, spacing: float) -> Ints:
    """The middle vertex of each connected patch of skin in each box of a grid."""
    patch = patches(skin.vertices, skin.triangles, spacing)
    counts = np.bincount(patch)
    middles = np.stack([np.bincount(patch, axis) for axis in skin.vertices.T], 1) / counts[:, None]
    return np.lexsort((norm(skin.vertices - middles[patch]), patch))[np.cumsum(counts) - counts]
