"""The best few skin weights of every vertex, given how the bones move."""

from dataclasses import dataclass

import numpy as np
from scipy import sparse

from ..arrays import TINY, Floats, Ints
from ..geometry.mesh import edge_graph
from .skin import normalised

# Keeps the system solvable where two bones move a vertex alike.
_RIDGE = 1e-6
# Shading shows the residual's variation and not its size. So for a few rounds each vertex aims at its target plus this
# fraction of its neighbours' mean residual.
SMOOTHNESS, SMOOTHING_ROUNDS = 0.95, 6


@dataclass(frozen=True)
class Influences:
    """Each vertex's bones and their weights, both (influences, n). No vertex lists a bone twice."""

    bones: Ints
    weights: Floats

    def __getitem__(self, rows: Ints) -> "Influences":
        return Influences(self.bones[:, rows], self.weights[:, rows])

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


def solve_weights(
    influences: Influences, points: Floats, offsets: Floats, motions: Floats, penalties: Floats, swaps: int = 1
) -> Influences:
    """Weights on the simplex that fit better, by greedily exchanging bones.

    A bone b moves the vertex at `points[i]` (homogeneous) by `points[i] @ motions[b]`, and `offsets` (n, d) is wanted.
    The cost is the squared residual plus sum(penalties[i, b] * weight^2). Each swap adds to a vertex the bone with the
    largest predicted gain, and drops the one whose removal costs least.
    """
    count, bone_count = penalties.shape
    flat, every = motions.reshape(4 * bone_count, -1), np.arange(count)
    products = flat @ flat.T
    pairs = products.reshape(bone_count, 4, bone_count, 4).transpose(0, 2, 1, 3).reshape(-1, 16)
    squares = (points[:, :, None] * points[:, None]).reshape(count, 16)
    # On the simplex the cost is w' (predicted' predicted - linear - linear' + constant + diag(penalties)) w.
    linear = _at_points((offsets @ flat.T.astype(offsets.dtype)), points)
    constant = np.einsum("vd,vd->v", offsets, offsets, dtype=float)
    single_costs = squares @ pairs[:: bone_count + 1].T + penalties - 2 * linear + constant[:, None]

    for _ in range(swaps):
        bones, weights = influences.bones, influences.weights
        gradient = _at_points(influences.design(points, bone_count) @ products, points) - linear
        gradient += (constant - (weights * linear[every, bones]).sum(0))[:, None]
        gradient[every, bones] += weights * penalties[every, bones]
        cost = (weights * gradient[every, bones]).sum(0)
        slope = (cost[:, None] - gradient).clip(0)
        gain = slope**2 / (np.abs(single_costs - 2 * gradient + cost[:, None]) + TINY)
        gain[every, bones] = -1
        bones = np.vstack([bones, gain.argmax(1)])

        gram, own_linear = np.empty((len(bones), len(bones), count)), linear[every, bones]
        for first, bone in enumerate(bones):
            gram[first, first] = single_costs[every, bone]
            for second in range(first):
                overlap = np.einsum("vq,vq->v", pairs[bone * bone_count + bones[second]], squares)
                gram[first, second] = gram[second, first] = overlap - own_linear[first] - own_linear[second] + constant
        found, dropped = _solve_dropping_one(gram)
        found_cost = np.einsum("av,abv,bv->v", found, gram, found)
        found[dropped, every], bones[dropped, every] = found[-1], bones[-1]
        better = found_cost < cost
        influences = Influences(np.where(better, bones[:-1], influences.bones), np.where(better, found[:-1], weights))
    return influences


def neighbour_means(vertices: Floats, triangles: Ints) -> sparse.csr_matrix:
    """(n, n) takes per-vertex values to their mean around each vertex, the nearer neighbours counting more."""
    return normalised(edge_graph(vertices / np.ptp(vertices), triangles).power(-1.0)).astype(np.float32)


def _at_points(values: Floats, points: Floats) -> Floats:
    return (values.reshape(len(points), -1, 4) @ points[:, :, None].astype(values.dtype))[..., 0]


def _solve_dropping_one(gram: Floats) -> tuple[Floats, Ints]:
    """Weights (m, n) on the simplex that make w' gram w small, with at least one zero, and where that zero is."""
    size, _, count = gram.shape
    every, diagonal = np.arange(count), np.arange(size)
    inverse = gram / (np.abs(gram[diagonal, diagonal]).max(0) + TINY)
    inverse[diagonal, diagonal] += _RIDGE
    for pivot in range(size):  # the sweep operator: far quicker than LAPACK on many tiny matrices
        column, scale = inverse[:, pivot].copy(), 1 / inverse[pivot, pivot]
        inverse -= column[:, None] * (column * scale)
        inverse[:, pivot] = inverse[pivot] = column * scale
        inverse[pivot, pivot] = -scale
    inverse = -inverse

    weights, gone, rows, dropped = np.empty((size, count)), np.zeros((size, count), bool), every, []
    while len(rows):
        sums = inverse.sum(1)
        losses = np.where(gone, np.inf, sums * np.abs(sums) / (np.abs(inverse[diagonal, diagonal]) + TINY))
        worst, local = losses.argmin(0), np.arange(len(rows))
        column = inverse[:, worst, local]
        inverse -= column[:, None] * (column / column[worst, local])
        gone[worst, local] = True
        dropped.append(worst)
        weights[:, rows] = np.where(gone, 0, inverse.sum(1))
        again = (weights[:, rows] < 0).any(0) & (gone.sum(0) < size - 1)
        rows, inverse, gone = rows[again], inverse[..., again], gone[:, again]
    return weights / weights.sum(0), dropped[0]
