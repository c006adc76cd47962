"""Tell the motion that belongs to a scan's keys from another expression that crept into it."""

import numpy as np
from scipy import sparse
from scipy.sparse import csgraph

from ..arrays import TINY, Bools, Floats, Ints
from ..geometry.triangle_mesh import TriangleMesh

# Motion is another expression's where it rises to several times the level at which it joins a key's region.
_FOREIGN_RISE = 3.0
_FOREIGN_FLOOR = 1.0


def foreign(sheet: TriangleMesh, sizes: Floats, home: Bools) -> Floats:
    """(n,) 1 all over each hill of its own in a scan's motion `sizes`, and 0 on the slopes of the region `home`.

    A point's level is the least motion on the best path to it from home. A maximum spanning tree holds those paths.
    """
    summits = _summits(sheet, sizes)
    if (sizes[summits[~home[summits]]] <= _FOREIGN_FLOOR).all():
        return np.zeros(len(sheet))
    count, top = len(sheet), sizes.max() + 1
    a, b = sparse.triu(sheet.graph).nonzero()
    a, b = np.r_[a, np.arange(count)], np.r_[b, np.full(count, count)]
    levels = np.r_[np.minimum(sizes[a[:-count]], sizes[b[:-count]]), sizes * home]
    tree = csgraph.minimum_spanning_tree(sparse.csr_matrix((top - levels, (a, b)), shape=(count + 1,) * 2))
    parent = csgraph.breadth_first_order(tree, count, directed=False)[1]
    parent[count] = count
    level = top - np.asarray((tree + tree.T)[np.arange(count + 1), parent]).ravel()
    while (parent != count).any():
        level, parent = np.minimum(level, level[parent]), parent[parent]
    is_foreign = (sizes > _FOREIGN_RISE * level[:count] + _FOREIGN_FLOOR)[summits]
    return (is_foreign & ~home).astype(float)


def _summits(sheet: TriangleMesh, heights: Floats) -> Ints:
    """Where the steepest way up from each vertex ends."""
    graph, step = sheet.graph, np.arange(len(sheet))
    owner = np.repeat(step, np.diff(graph.indptr))
    slopes, steepest = (heights[graph.indices] - heights[owner]) / graph.data, np.full(len(sheet), TINY)
    np.maximum.at(steepest, owner, slopes)
    taken = slopes == steepest[owner]
    step[owner[taken]] = graph.indices[taken]
    while (step[step] != step).any():
        step = step[step]
    return step
