"""Fewer bones on each vertex, with as little change as possible to how the skin moves."""

import numpy as np
from scipy import sparse

from ..arrays import Bools, Floats, Ints
from .reweighting import limited, merged
from .skin import Skin, normalised
from .weights import SMOOTHING_ROUNDS, SMOOTHNESS, Influences, neighbour_means, solve_weights

# Relative to the error over all poses: the cost of changing a vertex's total on the jaw, and of changing any weight.
_KEEP_JAW, _KEEP_WEIGHTS = 3.0, 0.1
_FORBIDDEN = 1e3


def limit_influences(skin: Skin, triangles: Ints, poses: Floats, limit: int, on_jaw: Bools) -> sparse.csr_matrix:
    """Weights with at most `limit` of each vertex's bones, chosen to match the skin in poses (poses, bones, 10).

    Just dropping the weakest bones leaves ridges wherever the choice changes, once bones move as far as in a smile.
    """
    weights, cut = skin.weights, limited(skin.weights, limit, on_jaw)
    rows, used = np.flatnonzero(weights.getnnz(1) > limit), np.flatnonzero(weights.getnnz(0))
    motions = skin.rig.motions(poses)[used]
    if not len(rows) or not motions.any():
        return cut
    points, wanted = np.c_[skin.vertices[rows], np.ones(len(rows))], weights[rows][:, used].toarray()
    size = np.sqrt(np.square(points.mean(0) @ motions).sum(1).mean())
    shifts = np.c_[_KEEP_JAW * on_jaw[used], _KEEP_WEIGHTS * np.eye(len(used))]
    motions = np.dstack([motions / size, shifts[:, None] * np.array([0, 0, 0, 1])[:, None]])
    flat = motions.reshape(4 * len(used), -1)
    offsets = ((wanted[:, :, None] * points[:, None]).reshape(len(rows), -1) @ flat).astype(np.float32)
    first = cut[rows][:, used].toarray()
    bones = np.argsort(-first - 1e-9 * wanted, axis=1)[:, :limit]
    influences, penalties = Influences(bones.T, np.take_along_axis(first, bones, 1).T), _FORBIDDEN * (wanted == 0)
    influences = solve_weights(influences, points, offsets, motions, penalties, swaps=3)
    around = neighbour_means(skin.vertices, triangles)[rows][:, rows]
    for _ in range(SMOOTHING_ROUNDS):
        residuals = influences.design(points, len(used)) @ flat - offsets
        influences = solve_weights(influences, points, offsets + SMOOTHNESS * (around @ residuals), motions, penalties)
    order = np.arange(weights.shape[0])
    order[rows] = len(order) + np.arange(len(rows))
    found = merged(influences.matrix(len(used)).multiply(wanted > 0).tocsr(), used, weights.shape[1])
    return normalised(sparse.vstack([weights, found], "csr")[order])
