"""The opposite point of every vertex, on meshes that are only nearly symmetric."""

import numpy as np
from scipy import sparse
from scipy.interpolate import RBFInterpolator
from scipy.spatial import cKDTree

from ..arrays import TINY, Floats, Ints, norm, ramps
from .laplace import Diffusion
from .mesh import pieces, vertex_areas
from .proximity import SurfacePoints, closest_weights

FLIP = np.array([-1.0, 1.0, 1.0])

_BODY_RADIUS = 4.0
_BODY_WEIGHT = 2.0
_PIECE_WEIGHT = 3.0
_WARP_RADII = (20.0, 6.0)
_ROUNDS = 4
_FAR = 8.0
_GUIDE_REACH = 50.0
_GUIDE_SLACK = 0.1
_EXACT = 0.01


def mirror_map(vertices: Floats, triangles: Ints, guides: Floats | None = None) -> SurfacePoints:
    """For each vertex (n, 3) of a welded mesh, in millimetres and about symmetric in X, its opposite on that mesh.

    `opposite.of(weights)` mirrors a mask and `opposite.of(delta) * FLIP` a key. The flipped mesh is fitted to the
    mesh itself, matching on position, on the size of the piece, and on each vertex's mean-curvature vector.
    That vector points into an upper lip and into a lower lip, so surfaces that touch keep to their own sides.
    `guides` (g, 2, 3) are points with their opposites, such as `landmark_pairs`: they start the fit on a crooked face.
    """
    areas, piece = vertex_areas(vertices, triangles), pieces(triangles, len(vertices))
    body = _BODY_WEIGHT * (Diffusion(vertices, triangles, _BODY_RADIUS)(vertices) - vertices)
    size = _PIECE_WEIGHT * np.log(np.bincount(piece, areas)[piece] + 1)
    tree = cKDTree(np.c_[vertices, body, size], balanced_tree=False)
    flipped = vertices * FLIP
    warped = flipped if guides is None else flipped + _guided(vertices, guides)
    traits = np.c_[body * FLIP, size]
    for radius in _WARP_RADII:
        smoothed = Diffusion(vertices, triangles, radius)
        for _ in range(_ROUNDS):
            distance, match = tree.query(np.c_[warped, traits], eps=0.5)
            trust = 1 / (1 + (distance[:, None] / _FAR) ** 4)
            pull = smoothed(np.c_[trust * (vertices[match] - warped), trust])
            warped = warped + pull[:, :3] / (pull[:, 3:] + TINY)
    match = tree.query(np.c_[warped, traits])[1]
    exact = norm(flipped - vertices[match]) < _EXACT
    return _closest_around(vertices, triangles, match, np.where(exact[:, None], vertices[match], warped))


def _guided(vertices: Floats, guides: Floats) -> Floats:
    """The guides' departures from symmetry, spread over the vertices by Gaussian interpolation."""
    points, opposites = guides[:, 0], guides[:, 1]
    kernel = {"kernel": "gaussian", "epsilon": 1 / _GUIDE_REACH, "smoothing": _GUIDE_SLACK, "degree": -1}
    return RBFInterpolator(points, opposites - points * FLIP, **kernel)(vertices)


def _closest_around(vertices: Floats, triangles: Ints, centres: Ints, points: Floats) -> SurfacePoints:
    """The closest point to each of `points` on the triangles around its own vertex in `centres`."""
    own = (np.ones(triangles.size, bool), (triangles.ravel(), np.arange(triangles.size) // 3))
    around = sparse.csr_matrix(own, shape=(len(vertices), len(triangles)))
    counts = np.diff(around.indptr)[centres]
    asker = np.repeat(np.arange(len(points)), counts)
    corners = triangles[around.indices[around.indptr[centres][asker] + ramps(counts)]]
    weights = closest_weights(vertices[corners], points[asker])
    distance = norm(SurfacePoints(corners, weights).of(vertices) - points[asker])
    best = np.lexsort((distance, asker))[(np.cumsum(counts) - counts)[counts > 0]]
    found = SurfacePoints(np.repeat(centres[:, None], 3, axis=1), np.tile([1.0, 0, 0], (len(points), 1)))
    found.corners[counts > 0], found.weights[counts > 0] = corners[best], weights[best]
    return found
