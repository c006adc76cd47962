"""The first guess of new bones: which vertices move together, and where each bone sits and points."""

import numpy as np
from scipy.spatial.distance import cdist
from scipy.spatial.transform import Rotation

from ..arrays import TINY, Floats, Ints, dot, norm
from ..geometry.mesh import pieces
from ..geometry.rigid import best_rigid

FREE, ANCHOR = -1, 0
# A piece is rigid if a rigid motion fits it to within this fraction of its displacement.
_RIGID_TOLERANCE = 0.015
_SMALLEST_PIECE, _PIECES_TRIED = 12, 40
_CLUSTER_ROUNDS = 12
_AXES_TRIED = 160


def rigid_parts(vertices: Floats, triangles: Ints, offsets: Floats, most: int) -> tuple[Ints, list[Floats]]:
    """For each vertex FREE, ANCHOR if it is still, or the number of the eyeball or jaw that it is part of; and pivots.

    `offsets` is (n, 3, keys).
    """
    labels = np.where(offsets.any((1, 2)), FREE, ANCHOR)
    pivots: list[Floats] = []
    centre, flat = vertices.mean(0), offsets.reshape(len(offsets), -1)
    vertices = vertices - centre
    points = np.c_[vertices, np.ones(len(vertices))].astype(np.float32)
    piece_of = pieces(triangles, len(vertices))
    sizes = np.bincount(piece_of, labels == FREE)
    for piece in np.argsort(-sizes, kind="stable")[:_PIECES_TRIED]:
        rows = np.flatnonzero(piece_of == piece)
        if len(pivots) == most or sizes[piece] < _SMALLEST_PIECE or (labels[rows] > ANCHOR).any():
            continue
        rows = rows[:: len(rows) // 200 + 1]
        rotations, shifts = best_rigid(vertices[rows], vertices[rows] + offsets[rows].transpose(2, 0, 1))
        motion = np.dstack([rotations - np.eye(3), shifts]).transpose(2, 1, 0).reshape(4, -1)

        tolerance = _RIGID_TOLERANCE * norm(flat[rows]).mean()
        if norm(points[rows] @ motion - flat[rows]).mean() < tolerance:
            residuals = norm(points @ motion.astype(np.float32) - flat)
            riding = np.bincount(piece_of, (residuals - tolerance) * (labels == FREE), len(sizes)) < 0
            riding[piece] = True
            labels[riding[piece_of]] = len(pivots) + 1
            # The pivot is the point that moves least; on a hinge's axis, the one nearest to the piece.
            middle, spread = vertices[rows].mean(0), motion[:3] @ motion[:3].T
            stiff = spread + (1e-3 * np.trace(spread) + 1e-4) * np.eye(3)
            pivots.append(centre + middle - np.linalg.solve(stiff, motion[:3] @ (middle @ motion[:3] + motion[3])))
    return labels, pivots


def clusters(vertices: Floats, offsets: Floats, masses: Floats, count: int) -> Ints:
    """K-means on position and motion (n, d), from farthest-point seeds that crowd where there is more motion."""
    travel = norm(offsets)
    modes = np.linalg.eigh(offsets.T @ offsets)[1][:, -10:]
    features, weights = np.c_[vertices, 0.5 * offsets @ modes / np.average(travel, weights=masses)], masses * travel
    centres = features[[weights.argmax()]]
    gaps = np.full(len(features), np.inf)
    while len(centres) < count:
        gaps = np.minimum(gaps, norm(features - centres[-1]))
        centres = np.vstack([centres, features[(gaps * travel**0.25).argmax()]])
    for _ in range(_CLUSTER_ROUNDS):
        labels = cdist(features, centres).argmin(1)
        members = (labels == np.arange(count)[:, None]) * weights
        totals = members.sum(1, keepdims=True)
        centres = np.where(totals > 0, members @ features / (totals + TINY), centres)
    return labels


def stretch_axes(linear: Floats, covariances: Floats) -> Floats:
    """For each bone, the axes (bones, 3, 3) along which scaling best approximates its maps (bones, keys, 3, 3).

    A bone cannot shear. But skin is thin, and scaling along three axes oblique to it gives any in-plane strain.
    `covariances` (bones, 3, 3) are those of the bones' vertices.
    """
    strains = (np.swapaxes(linear, -1, -2) @ linear - np.eye(3)) / 2
    tried = Rotation.random(_AXES_TRIED, np.random.default_rng(0)).as_matrix()
    skews = np.broadcast_to(np.cross(np.eye(3)[:, None], np.eye(3)), (len(tried), 3, 3, 3))
    allowed = np.concatenate([np.einsum("tik,tjk->tkij", tried, tried), skews], axis=1)
    best = []
    for strain, covariance in zip(strains, covariances, strict=True):
        root = np.linalg.cholesky(covariance + (0.02 * np.trace(covariance) + TINY) * np.eye(3))
        basis = np.linalg.qr((allowed @ root).reshape(-1, 6, 9).transpose(0, 2, 1))[0]
        reached = ((strain @ root).reshape(-1, 9) @ basis).reshape(len(tried), -1)
        best.append(tried[dot(reached, reached).argmax()])
    return np.array(best)
