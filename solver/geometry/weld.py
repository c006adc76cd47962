"""Undo what exporters do to a surface: split seams, doubled faces and mixed winding."""

import numpy as np
from scipy.spatial import cKDTree

from ..arrays import Bools, Floats, Ints, dot, unit
from .mesh import edge_ids, half_edges, linked_groups, twin_half_edges

SAME_PLACE = 0.005
_MOST_FACES_ON_AN_EDGE = 6


def seam_groups(vertices: Floats, triangles: Ints, apart: Bools | None = None) -> Ints:
    """A number for each vertex, shared by the copies that a seam made of it.

    Only open edges are zipped, each to one other, so surfaces that merely touch stay apart.
    Level edges with both ends in `apart` (n,) are a slit, and stay open.
    """
    edges = half_edges(triangles)
    is_open = np.ones(len(edges), bool)
    is_open[twin_half_edges(triangles)] = False
    if apart is not None:
        runs = np.abs(vertices[edges[:, 1]] - vertices[edges[:, 0]])
        is_open &= ~(apart[edges].all(1) & (runs[:, 0] > runs[:, 2]))
    edges, far = edges[is_open], triangles[:, [2, 0, 1]].ravel()[is_open]
    rim = np.unique(edges)
    together = cKDTree(vertices[rim], balanced_tree=False).query_pairs(SAME_PLACE, output_type="ndarray")
    places = linked_groups(rim[together], len(vertices))[edges]

    a, b = _pairs_of_equals(edge_ids(places))
    opposed = places[a, 0] == places[b, 1]
    along, out = unit(vertices[edges[:, 1]] - vertices[edges[:, 0]]), vertices[far] - vertices[edges[:, 0]]
    wings = unit(out - dot(out, along)[:, None] * along)
    # Where more than two faces meet, a surface continues with its own winding, and then as straight as it can.
    zipped = _best_matching(a, b, dot(wings[a], wings[b]) - 3 * opposed, len(edges))
    partners = np.where(opposed[zipped, None], edges[b[zipped], ::-1], edges[b[zipped]])
    return linked_groups(np.c_[edges[a[zipped]].ravel(), partners.ravel()], len(vertices))


def distinct_triangles(triangles: Ints) -> Ints:
    """Without repeats and without triangles that use a vertex twice."""
    corners = np.sort(triangles, axis=1)
    order = np.lexsort((corners[:, 2], edge_ids(corners[:, :2])))
    kept = (corners[:, 0] < corners[:, 1]) & (corners[:, 1] < corners[:, 2])
    kept[order[1:][(corners[order[1:]] == corners[order[:-1]]).all(1)]] = False
    return triangles[kept]


def consistently_wound(triangles: Ints) -> Ints:
    """Turn the fewest triangles that make neighbours agree."""
    edges, twins, count = half_edges(triangles), twin_half_edges(triangles), len(triangles)
    twins = twins[(np.bincount(twins.ravel())[twins] == 1).all(1)]
    clash = edges[twins[:, 0], 0] == edges[twins[:, 1], 0]
    if not clash.any():
        return triangles
    # Each triangle appears twice, as it is and turned over; an edge links the versions that agree.
    a, b = (twins // 3).T
    mesh = linked_groups(np.r_[np.c_[a, b + count * clash], np.c_[a + count, b + count * ~clash]], 2 * count)
    votes = np.bincount(mesh[:count], minlength=mesh.max() + 1) * (mesh.max() + 1) + np.arange(mesh.max() + 1)
    return np.where((votes[mesh[:count]] < votes[mesh[count:]])[:, None], triangles[:, ::-1], triangles)


def _pairs_of_equals(ids: Ints) -> tuple[Ints, Ints]:
    order = np.argsort(ids, kind="stable")
    pairs = [
        np.c_[order[:-gap], order[gap:]][ids[order[:-gap]] == ids[order[gap:]]]
        for gap in range(1, _MOST_FACES_ON_AN_EDGE)
    ]
    a, b = np.concatenate(pairs).T
    return a, b


def _best_matching(a: Ints, b: Ints, costs: Floats, count: int) -> Ints:
    """The pairs that a greedy choice takes, cheapest first, using each of `count` items once."""
    left, taken = np.argsort(costs, kind="stable"), [np.empty(0, int)]
    while len(left):
        rank, best = np.arange(len(left)), np.full(count, len(left))
        np.minimum.at(best, np.r_[a[left], b[left]], np.r_[rank, rank])
        taken.append(left[(best[a[left]] == rank) & (best[b[left]] == rank)])
        used = np.zeros(count, bool)
        used[a[taken[-1]]] = used[b[taken[-1]]] = True
        left = left[~used[a[left]] & ~used[b[left]]]
    return np.concatenate(taken)
