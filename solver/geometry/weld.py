"""Undo what exporters do to a surface: split seams, doubled faces and mixed winding."""

import numpy as np
from scipy.spatial import cKDTree

from ..arrays import Bools, Floats, Ints, dot, unit
from .mesh import edge_ids, half_edges, linked_groups, open_half_edges, twin_half_edges

SAME_PLACE = 0.005
_MOST_FACES_ON_AN_EDGE = 6
# More than any two costs differ by.
_WINDING_WORTH = 3.0


class Seams:
    """The open edges that coincide, in pairs `a` and `b`: a seam's two sides, or two surfaces that only touch."""

    def __init__(self, vertices: Floats, triangles: Ints) -> None:
        self._count, border = len(vertices), open_half_edges(triangles)
        self.edges, self.wings = half_edges(triangles)[border], wings(vertices, triangles, border)
        rim = np.unique(self.edges)
        together = cKDTree(vertices[rim], balanced_tree=False).query_pairs(SAME_PLACE, output_type="ndarray")
        self.places = linked_groups(rim[together], len(vertices))[self.edges]  # (e, 2), shared by coincident ends
        self.a, self.b = _pairs_of_equals(edge_ids(self.places))
        self._opposed = self.places[self.a, 0] == self.places[self.b, 1]

    @property
    def bends(self) -> Floats:
        """For each pair, from -1 where the surface would run straight on to 1 where it would fold flat."""
        return dot(self.wings[self.a], self.wings[self.b])

    @property
    def crowded(self) -> Bools:
        """The pairs at which more than two faces meet."""
        return np.bincount(np.r_[self.a, self.b], minlength=1)[self.a] > 1

    def groups(self, costs: Floats) -> Ints:
        """A number for each vertex, shared by those that are zipped together.

        Each edge is zipped to at most one other: one that keeps its winding, and then the cheapest. Pairs whose cost
        is infinite stay apart.
        """
        allowed = np.flatnonzero(np.isfinite(costs))
        costs = (costs - _WINDING_WORTH * self._opposed)[allowed]
        zipped = allowed[_best_matching(self.a[allowed], self.b[allowed], costs, len(self.edges))]
        ours, theirs = self.edges[self.a[zipped]], self.edges[self.b[zipped]]
        partners = np.where(self._opposed[zipped, None], theirs[:, ::-1], theirs)
        return linked_groups(np.c_[ours.ravel(), partners.ravel()], self._count)


def seam_groups(vertices: Floats, triangles: Ints) -> Ints:
    """A number for each vertex, shared by the copies that a seam made of it. Surfaces run as straight as they can."""
    seams = Seams(vertices, triangles)
    return seams.groups(seams.bends)


def wings(vertices: Floats, triangles: Ints, chosen: Ints) -> Floats:
    """For the chosen half-edges, the unit vector that leads squarely from each into its triangle."""
    start, end, far = (vertices[triangles[chosen // 3, (chosen + step) % 3]] for step in range(3))
    along = unit(end - start)
    return unit(far - start - dot(far - start, along)[:, None] * along)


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
