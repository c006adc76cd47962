"""Normals, areas and connectivity of triangle meshes."""

import numpy as np
from scipy import sparse
from scipy.sparse import csgraph

from ..arrays import TINY, Bools, Floats, Ints, norm, unit


def area_vectors(vertices: Floats, triangles: Ints) -> Floats:
    """Normals as long as their triangles' areas, (..., t, 3) from vertices (..., n, 3)."""
    a, b, c = (vertices.take(triangles[:, corner], axis=-2) for corner in range(3))
    return np.cross(b - a, c - a) / 2


def summed_at_vertices(values: Floats, triangles: Ints, count: int) -> Floats:
    """Per-triangle values (t, ...) added up at each of `count` vertices."""
    corners = (np.ones(triangles.size), triangles.ravel(), np.arange(0, triangles.size + 1, 3))
    return sparse.csc_matrix(corners, shape=(count, len(triangles))) @ values


def vertex_normals(vertices: Floats, triangles: Ints) -> Floats:
    return unit(summed_at_vertices(area_vectors(vertices, triangles), triangles, len(vertices)))


def vertex_areas(vertices: Floats, triangles: Ints) -> Floats:
    return summed_at_vertices(norm(area_vectors(vertices, triangles)) / 3, triangles, len(vertices))


def half_edges(triangles: Ints) -> Ints:
    """(3t, 2): row 3i + k runs from corner k of triangle i to its next corner."""
    return triangles.take([0, 1, 1, 2, 2, 0], axis=1).reshape(-1, 2)


def edge_ids(edges: Ints) -> Ints:
    """One number for each edge (e, 2), whichever way it runs."""
    a, b = edges.T.astype(np.int64)
    return np.minimum(a, b) << 32 | np.maximum(a, b)


def is_same_mesh(triangles: Ints, others: Ints) -> bool:
    """Whether most of the triangles' edges are the others' too. Quads cut the other way still share two thirds."""
    return bool(np.isin(edge_ids(half_edges(triangles)), edge_ids(half_edges(others))).mean() > 0.5)


def twin_half_edges(triangles: Ints) -> Ints:
    """(p, 2) pairs of half-edges that lie on one edge; divide by 3 for their triangles."""
    ids = edge_ids(half_edges(triangles))
    order = np.argsort(ids)
    same = np.flatnonzero(ids[order][1:] == ids[order][:-1])
    return np.c_[order[same], order[same + 1]]


def open_half_edges(triangles: Ints) -> Ints:
    """The half-edges of the mesh's border."""
    return np.delete(np.arange(triangles.size), twin_half_edges(triangles).ravel())


def border_edges(triangles: Ints) -> Ints:
    """(b, 2): the ends of those half-edges."""
    return half_edges(triangles)[open_half_edges(triangles)]


def edge_graph(vertices: Floats, triangles: Ints) -> sparse.csr_matrix:
    """The symmetric (n, n) matrix of edge lengths."""
    edges = half_edges(triangles)
    a, b = np.r_[edges, edges[:, ::-1]].T
    graph = sparse.csr_matrix((np.ones(len(a)), (a, b)), shape=(len(vertices),) * 2)
    starts = np.repeat(vertices, np.diff(graph.indptr), axis=0)
    graph.data = np.maximum(norm(starts - vertices.take(graph.indices, axis=0)), TINY)
    return graph


def linked_groups(pairs: Ints, count: int) -> Ints:
    """A group number for each of `count` items, shared by those that pairs (p, 2) join."""
    links = sparse.coo_matrix((np.ones(len(pairs), bool), tuple(pairs.T)), shape=(count, count))
    return csgraph.connected_components(links, directed=False)[1]


def pieces(triangles: Ints, count: int) -> Ints:
    """The connected piece of each vertex."""
    return linked_groups(triangles[:, [0, 1, 1, 2]].reshape(-1, 2), count)


def geodesics(graph: sparse.csr_matrix, sources: Ints, limit: float = np.inf) -> tuple[Floats, Ints]:
    """Distance along edges to the nearest source (inf beyond `limit`), and that source (negative where none)."""
    distance, _, source = csgraph.dijkstra(graph, indices=sources, min_only=True, return_predecessors=True, limit=limit)
    return distance, source


def submesh(triangles: Ints, kept: Bools) -> tuple[Ints, Ints]:
    """The vertices of the triangles that lie wholly in `kept` (n,), and those triangles renumbered."""
    corners = kept[triangles]
    inside = triangles[corners[:, 0] & corners[:, 1] & corners[:, 2]]
    used = np.zeros(len(kept), bool)
    used[inside] = True
    return np.flatnonzero(used), (np.cumsum(used) - 1)[inside]


def patches(vertices: Floats, triangles: Ints, size: float) -> Ints:
    """For each vertex, its connected patch within a box of a grid. No patch spans two surfaces that only touch."""
    boxes, edges = np.round(vertices / size), half_edges(triangles)
    return linked_groups(edges[(boxes[edges[:, 0]] == boxes[edges[:, 1]]).all(1)], len(vertices))
