"""Find the motion in a scan that comes from an expression which its recipe does not list."""

import numpy as np
from scipy import sparse
from scipy.sparse import csgraph

from ..arrays import TINY, Bools, Floats, Ints
from ..geometry.triangle_mesh import TriangleMesh

# A peak is another expression if it is this many times its saddle, and this many millimetres more.
_LEAST_RATIO = 3.0
_LEAST_PEAK = 1.0


def unlisted_motion(mesh: TriangleMesh, sizes: Floats, region: Bools) -> Floats:
    """(n,) 1 on the watershed basins of the motion's `sizes` whose peaks stand apart from the listed keys' `region`.

    A vertex's saddle level is the least motion on the widest path to it from the region. A maximum spanning tree holds
    those paths.
    """
    peaks = _peaks(mesh, sizes)
    if (sizes[peaks[~region[peaks]]] <= _LEAST_PEAK).all():
        return np.zeros(len(mesh))
    count, top = len(mesh), sizes.max() + 1
    a, b = sparse.triu(mesh.graph).nonzero()
    a, b = np.r_[a, np.arange(count)], np.r_[b, np.full(count, count)]
    levels = np.r_[np.minimum(sizes[a[:-count]], sizes[b[:-count]]), sizes * region]
    tree = csgraph.minimum_spanning_tree(sparse.csr_matrix((top - levels, (a, b)), shape=(count + 1,) * 2))
    parent = csgraph.breadth_first_order(tree, count, directed=False)[1]
    parent[count] = count
    level = top - np.asarray((tree + tree.T)[np.arange(count + 1), parent]).ravel()
    while (parent != count).any():
        level, parent = np.minimum(level, level[parent]), parent[parent]
    is_unlisted = (sizes > _LEAST_RATIO * level[:count] + _LEAST_PEAK)[peaks]
    return (is_unlisted & ~region).astype(float)


def _peaks(mesh: TriangleMesh, heights: Floats) -> Ints:
    """The local maximum that steepest ascent from each vertex ends at."""
    graph, step = mesh.graph, np.arange(len(mesh))
    owner = np.repeat(step, np.diff(graph.indptr))
    slopes, steepest = (heights[graph.indices] - heights[owner]) / graph.data, np.full(len(mesh), TINY)
    np.maximum.at(steepest, owner, slopes)
    taken = slopes == steepest[owner]
    step[owner[taken]] = graph.indices[taken]
    while (step[step] != step).any():
        step = step[step]
    return step
