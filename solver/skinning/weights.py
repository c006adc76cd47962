"""The best few skin weights of every vertex, given how the bones move."""

from dataclasses import dataclass

import numpy as np
from scipy import sparse

from ..arrays import TINY, Floats, Ints
from ..geometry.mesh import edge_graph
from .skin import normalised

# Keeps the system solvable where two bones move a vertex alike.
_RIDGE = 1e-6
# What shows in the shading is not a miss, but missing by more than the neighbours do. So for a few rounds each vertex
# aims at its target plus this share of its neighbours' miss.
SMOOTHNESS, SMOOTHING_ROUNDS = 0.95, 6


@dataclass(frozen=True)
class Shares:
    """Each vertex's bones and their weights, both (influences, n). No vertex lists a bone twice."""

    bones: Ints
    weights: Floats

    def matrix(self, bone_count: int) -> sparse.csr_matrix:
        slots, count = self.bones.shape
        entries = (self.weights.T.ravel(), self.bones.T.ravel(), np.arange(0, slots * count + 1, slots))
        return sparse.csr_matrix(entries, (count, bone_count), copy=True)

    def design(self, points: Floats, bone_count: int) -> sparse.csr_matrix:
        """(n, 4 bones): times the bones' motions, it gives the offsets of the homogeneous `points` (n, 4)."""
        slots, count = self.bones.shape
        values, columns = self.weights.T[..., None] * points[:, None], 4 * self.bones.T[..., None] + np.arange(4)
        starts = np.arange(0, 4 * slots * count + 1, 4 * slots)
        return sparse.csr_matrix((values.ravel(), columns.ravel(), starts), (count, 4 * bone_count))


def improved(shares: Shares, points: Floats, offsets: Floats, motions: Floats, tolls: Floats, swaps: int = 1) -> Shares:
    """Better shares, on the simplex.

    A bone b moves the vertex at `points[i]` (homogeneous) by `points[i] @ motions[b]`, and `offsets` (n, d) is wanted.
    The cost is the squared miss plus sum(tolls[i, b] * weight^2). Each swap offers a vertex the bone that promises
    most, and drops the one that it then misses least.
    """
    count, bone_count = tolls.shape
    flat, every = motions.reshape(4 * bone_count, -1), np.arange(count)
    products = flat @ flat.T
    pairs = products.reshape(bone_count, 4, bone_count, 4).transpose(0, 2, 1, 3).reshape(-1, 16)
    squares = (points[:, :, None] * points[:, None]).reshape(count, 16)
    # On the simplex the cost is w' (predicted' predicted - reach - reach' + constant + diag(tolls)) w.
    reach = _at_points((offsets @ flat.T.astype(offsets.dtype)), points)
    constant = np.einsum("vd,vd->v", offsets, offsets, dtype=float)
    alone = squares @ pairs[:: bone_count + 1].T + tolls - 2 * reach + constant[:, None]

    for _ in range(swaps):
        bones, weights = shares.bones, shares.weights
        crossed = _at_points(shares.design(points, bone_count) @ products, points) - reach
        crossed += (constant - (weights * reach[every, bones]).sum(0))[:, None]
        crossed[every, bones] += weights * tolls[every, bones]
        cost = (weights * crossed[every, bones]).sum(0)
        slope = (cost[:, None] - crossed).clip(0)
        promise = slope**2 / (np.abs(alone - 2 * crossed + cost[:, None]) + TINY)
        promise[every, bones] = -1
        bones = np.vstack([bones, promise.argmax(1)])

        gram, pulled = np.empty((len(bones), len(bones), count)), reach[every, bones]
        for first, bone in enumerate(bones):
            gram[first, first] = alone[every, bone]
            for second in range(first):
                overlap = np.einsum("vq,vq->v", pairs[bone * bone_count + bones[second]], squares)
                gram[first, second] = gram[second, first] = overlap - pulled[first] - pulled[second] + constant
        found, dropped = _without_one(gram)
        found_cost = np.einsum("av,abv,bv->v", found, gram, found)
        found[dropped, every], bones[dropped, every] = found[-1], bones[-1]
        better = found_cost < cost
        shares = Shares(np.where(better, bones[:-1], shares.bones), np.where(better, found[:-1], weights))
    return shares


def neighbour_means(vertices: Floats, triangles: Ints) -> sparse.csr_matrix:
    """(n, n) takes per-vertex values to their mean around each vertex, the nearer neighbours counting more."""
    return normalised(edge_graph(vertices / np.ptp(vertices), triangles).power(-1.0)).astype(np.float32)


def _at_points(values: Floats, points: Floats) -> Floats:
    return (values.reshape(len(points), -1, 4) @ points[:, :, None].astype(values.dtype))[..., 0]


def _without_one(gram: Floats) -> tuple[Floats, Ints]:
    """Weights (m, n) on the simplex that make w' gram w small, with at least one zero, and where that zero is."""
    size, _, count = gram.shape
    every, diagonal = np.arange(count), np.arange(size)
    inverse = gram / (np.abs(gram[diagonal, diagonal]).max(0) + TINY)
    inverse[diagonal, diagonal] += _RIDGE
    for pivot in range(size):
        column, scale = inverse[:, pivot].copy(), 1 / inverse[pivot, pivot]
        inverse -= column[:, None] * (column * scale)
        inverse[:, pivot] = inverse[pivot] = column * scale
        inverse[pivot, pivot] = -scale
    inverse = -inverse

    weights, gone, rows, dropped = np.empty((size, count)), np.zeros((size, count), bool), every, None
    while len(rows):
        sums = inverse.sum(1)
        losses = np.where(gone, np.inf, sums * np.abs(sums) / (np.abs(inverse[diagonal, diagonal]) + TINY))
        worst, local = losses.argmin(0), np.arange(len(rows))
        column = inverse[:, worst, local]
        inverse -= column[:, None] * (column / column[worst, local])
        gone[worst, local], dropped = True, worst if dropped is None else dropped
        weights[:, rows] = np.where(gone, 0, inverse.sum(1))
        again = (weights[:, rows] < 0).any(0) & (gone.sum(0) < size - 1)
        rows, inverse, gone = rows[again], inverse[..., again], gone[:, again]
    return weights / weights.sum(0), dropped
