"""Fewer bones on each vertex, with as little change as possible to how the skin moves."""

import numpy as np
from scipy import sparse

from ..arrays import Bools, Floats, Ints
from .reweighting import limited, merged
from .skin import Skin, normalised
from .weights import SMOOTHING_ROUNDS, SMOOTHNESS, Shares, improved, neighbour_means

# Beside all the poses together: keeping a vertex's share of the jaw, and its weights where the poses say little.
_JAW_MATTERS, _OWN_WEIGHTS_MATTER = 3.0, 0.1
_FORBIDDEN = 1e3


def thinned(skin: Skin, triangles: Ints, poses: Floats, influences: int, on_jaw: Bools) -> sparse.csr_matrix:
    """Weights with at most `influences` of each vertex's bones, chosen to match the skin in poses (poses, bones, 10).

    Just dropping the weakest bones leaves ridges wherever the choice changes, once bones move as far as in a smile.
    """
    weights, cut = skin.weights, limited(skin.weights, influences, on_jaw)
    rows, used = np.flatnonzero(weights.getnnz(1) > influences), np.flatnonzero(weights.getnnz(0))
    motions = skin.rig.motions(poses)[used]
    if not len(rows) or not motions.any():
        return cut
    points, wanted = np.c_[skin.vertices[rows], np.ones(len(rows))], weights[rows][:, used].toarray()
    size = np.sqrt(np.square(points.mean(0) @ motions).sum(1).mean())
    shifts = np.c_[_JAW_MATTERS * on_jaw[used], _OWN_WEIGHTS_MATTER * np.eye(len(used))]
    motions = np.dstack([motions / size, shifts[:, None] * np.array([0, 0, 0, 1])[:, None]])
    flat = motions.reshape(4 * len(used), -1)
    offsets = ((wanted[:, :, None] * points[:, None]).reshape(len(rows), -1) @ flat).astype(np.float32)
    first = cut[rows][:, used].toarray()
    bones = np.argsort(-first - 1e-9 * wanted, axis=1)[:, :influences]
    shares, tolls = Shares(bones.T, np.take_along_axis(first, bones, 1).T), _FORBIDDEN * (wanted == 0)
    shares = improved(shares, points, offsets, motions, tolls, swaps=3)
    around = neighbour_means(skin.vertices, triangles)[rows][:, rows]
    for _ in range(SMOOTHING_ROUNDS):
        misses = shares.design(points, len(used)) @ flat - offsets
        shares = improved(shares, points, offsets + SMOOTHNESS * (around @ misses), motions, tolls)
    order = np.arange(weights.shape[0])
    order[rows] = len(order) + np.arange(len(rows))
    found = merged(shares.matrix(len(used)).multiply(wanted > 0).tocsr(), used, weights.shape[1])
    return normalised(sparse.vstack([weights, found], "csr")[order])
