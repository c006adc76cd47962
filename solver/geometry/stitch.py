"""Close the cracks between pieces whose borders run side by side, however differently they are divided."""

import numpy as np
from scipy.spatial import cKDTree

from ..arrays import TINY, Bools, Floats, Ints, dot, norm, ramps
from .mesh import half_edges, linked_groups, open_half_edges
from .weld import wings

# Across a crack, the surface turns by less than the angle with this cosine.
_RUNS_ON = 0.5
# A vertex that is this near to an end of the opposite edge, as a share of its length, is that end's twin.
_AT_END = 0.15
_MOST_STEPS = 16


class Cracks:
    """Each border vertex in `among` (n,) that has another piece's border within `width`, and where on that it lies."""

    def __init__(self, vertices: Floats, triangles: Ints, pieces: Ints, among: Bools, width: float) -> None:
        self._vertices, self._triangles = vertices, triangles
        border = open_half_edges(triangles)
        border = border[among[half_edges(triangles)[border]].all(1)]
        edges, inwards = half_edges(triangles)[border], wings(vertices, triangles, border)
        start, run = vertices[edges[:, 0]], np.subtract(*vertices[edges[:, ::-1].T])
        lengths = norm(run)
        # Marks along each edge let a k-d tree find a long one from anywhere beside it.
        counts = np.ceil(lengths / (2 * width)).clip(1, _MOST_STEPS).astype(int)
        marked = np.repeat(np.arange(len(edges)), counts)
        marks = start[marked] + ((ramps(counts) + 0.5) / counts[marked])[:, None] * run[marked]
        near = cKDTree(start).sparse_distance_matrix(cKDTree(marks), 2 * width, output_type="ndarray")
        ours, theirs = near["i"], marked[near["j"]]
        kept = (pieces[edges[ours, 0]] != pieces[edges[theirs, 0]]) & (dot(inwards[ours], inwards[theirs]) < -_RUNS_ON)
        ours, theirs = ours[kept], theirs[kept]
        along = (dot(start[ours] - start[theirs], run[theirs]) / (lengths[theirs] ** 2 + TINY)).clip(0, 1)
        gaps = norm(start[theirs] + along[:, None] * run[theirs] - start[ours])
        order = np.argsort(gaps, kind="stable")[: np.sum(gaps < width)]
        best = order[np.unique(ours[order], return_index=True)[1]]
        self._vertex, self._half_edge, self._along = edges[ours[best], 0], border[theirs[best]], along[best]
        self._ends = edges[theirs[best]]
        self.pieces = pieces[np.c_[self._vertex, self._ends[:, 0]]]  # (c, 2) on the two sides
        self.lengths = lengths[ours[best]]  # (c,) of border that each vertex stands for

    def closed(self, chosen: Bools) -> tuple[Ints, Ints]:
        """Close the cracks at the chosen vertices: a group for each vertex, and the triangles before grouping.

        A vertex joins an end of the opposite edge, or else divides that edge and its triangle.
        """
        vertex, half_edge, along, ends = (a[chosen] for a in (self._vertex, self._half_edge, self._along, self._ends))
        twins = np.c_[vertex, ends[np.arange(len(ends)), along.round().astype(int)]][
            np.abs(along - 0.5) > 0.5 - _AT_END
        ]
        groups = linked_groups(twins, len(self._vertices))
        divides = np.flatnonzero(~np.isin(vertex, twins))
        return groups, _divided(self._triangles, half_edge[divides], along[divides], vertex[divides])


def _divided(triangles: Ints, half_edge: Ints, along: Floats, vertex: Ints) -> Ints:
    """With each vertex put into its half-edge, one for each triangle in a round."""
    order = np.lexsort((-along, half_edge))
    half_edge, vertex = half_edge[order], vertex[order]
    while len(vertex):
        first = np.unique(half_edge // 3, return_index=True)[1]
        split, corner = np.divmod(half_edge[first], 3)
        after, added = (corner + 1) % 3, len(triangles) + np.arange(len(first))
        tails = triangles[split]
        tails[np.arange(len(first)), corner] = vertex[first]
        triangles = np.r_[triangles, tails]
        triangles[split, after] = vertex[first]
        # The next edge round each triangle now belongs to its tail.
        renumbered = np.arange(triangles.size)
        renumbered[3 * split + after] = 3 * added + after
        half_edge, vertex = renumbered[np.delete(half_edge, first)], np.delete(vertex, first)
    return triangles
