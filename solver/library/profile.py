"""A face in a few hundred points: all that matching knows of a head or a reference.

Only the edges of lids and lips can be traced. The other points come from laying a sparse template over the skin.
Heads and references are measured in the same way, so a head's offset from itself is zero.
"""

import numpy as np
from scipy.spatial.distance import cdist

from ..anatomy.face import OPENINGS, Face
from ..arrays import Floats, Ints, dot, norm, unit
from ..frame import LANDMARKS
from ..geometry.matcher import SurfaceMatcher
from ..geometry.proximity import ProximityQuery, SurfacePoints
from ..wrap.register import warped
from .reference import OUTLINES

_EDGES = tuple(name for pair in OPENINGS.values() for name in pair)
CURVE_POINTS, SAMPLES = 9, 64
# Where proportions are measured: places near the left half of an average face. Each has a mirror image.
GAUGES = {
    "temple": (56, 24, 32),
    "cheekbone": (62, 28, -20),
    "jaw_corner": (54, 32, -66),
    "chin_side": (31, 4, -93),
    "bridge_side": (12, -4, -10),
    "tip_side": (9, -25, -37),
    "upper_lip": (3, -24, -59),
    "lower_lip": (3, -22, -71),
    "chin_fold": (3, -14, -84),
}
# Profiles are stored in reference files, so this layout is part of their format.
_SIZES = {
    "landmarks": len(LANDMARKS),
    **dict.fromkeys((*_EDGES, *OUTLINES), CURVE_POINTS),
    **dict.fromkeys(GAUGES, 2),
    "samples": SAMPLES,
}
_ENDS = np.cumsum(list(_SIZES.values())).tolist()
ROWS = {name: np.arange(end - size, end) for (name, size), end in zip(_SIZES.items(), _ENDS, strict=True)}
PROFILE_POINTS = _ENDS[-1]

_GUIDES = 230
# (the distance beyond which a match is ignored, the noise allowed in one), in mm.
_ROUNDS = ((30.0, 3.0), (12.0, 1.0), (5.0, 0.3))
# (size, amount) of the broad and the fine ways in which faces differ, in mm.
_VARIATION = ((45.0, 6.0), (12.0, 1.5))
_MOST_TRIANGLES = 30_000


class Template:
    """Points on a face that has outlines, ready to be laid over other faces."""

    def __init__(self, face: Face) -> None:
        self._face, skin = face, face.skin
        surface = ProximityQuery(skin.vertices, _outer_triangles(face))
        gauges = np.array(list(GAUGES.values()))[:, None] * [[-1, 1, 1], [1, 1, 1]]
        points = SurfacePoints.joined(
            [*(_thinned(face, name) for name in OUTLINES), surface.closest(gauges.reshape(-1, 3))[0]]
        )
        in_front = (skin.vertices[:, 1] < 38) & (skin.vertices[:, 2] < 45) & (skin.normals[:, 1] < 0.1)
        in_front &= ~face.lining & (skin.vertices[:, 2] > face.landmarks[:, 2].min() - 6)
        guides = np.flatnonzero(in_front)[_spread(skin.vertices[in_front], _GUIDES)]
        self._points = np.r_[points.of(skin.vertices), skin.vertices[guides]]
        self._normals = unit(np.r_[points.of(skin.normals), skin.normals[guides]])
        self._kept = len(points.corners) + SAMPLES

        # The landmarks are in place after the warp, so the fit is conditioned on their staying there.
        pins = face.landmarks
        across = _covariance(self._points, pins)
        among = _covariance(pins, pins) + 0.2 * np.eye(len(pins))
        self._covariance = _covariance(self._points, self._points) - across @ np.linalg.solve(among, across.T)

    def profile(self, face: Face) -> Floats:
        """(PROFILE_POINTS, 3), laid out as ROWS says."""
        matcher = SurfaceMatcher(face.skin, triangles=_outer_triangles(face))
        placed = start = warped(self._face, face, self._points)
        for reach, noise in _ROUNDS:
            *_, facing, gaps, trust = matcher.match(placed, self._normals, fade=(reach, reach / 2))
            # Gaussian process regression of the displacement, of which each match tells only the part along its normal.
            system = self._covariance * (facing @ facing.T) + np.diag(noise**2 / (trust + 1e-6))
            pulls = np.linalg.solve(system, gaps + dot(placed - start, facing))
            placed = start + self._covariance @ (pulls[:, None] * facing)
        edges = [_thinned(face, name).of(face.vertices) for name in _EDGES]
        return np.concatenate([face.landmarks, *edges, placed[: self._kept]])


def surface_distances(face: Face, points: Floats) -> Floats:
    """Of points (..., 3) from the face's outer skin."""
    surface = ProximityQuery(face.skin.vertices, _outer_triangles(face))
    return surface.closest(points.reshape(-1, 3)).distances.reshape(points.shape[:-1])


def _outer_triangles(face: Face) -> Ints:
    """A dense skin is flat between its triangles, so a share of them serves as well."""
    triangles = face.skin.triangles[~face.lining[face.skin.triangles].all(1)]
    return triangles[:: len(triangles) // _MOST_TRIANGLES + 1]


def _thinned(face: Face, name: str) -> SurfacePoints:
    curve = face.curves[name]
    return curve[np.linspace(0, len(curve.corners) - 1, CURVE_POINTS).round().astype(int)]


def _covariance(first: Floats, second: Floats) -> Floats:
    squares = cdist(first, second, "sqeuclidean")
    return np.sum([amount**2 * np.exp(-(squares / (2 * size**2)).clip(max=30)) for size, amount in _VARIATION], 0)


def _spread(points: Floats, count: int) -> Ints:
    """Farthest-point sampling, so that any first few cover the whole face."""
    chosen, gaps = [], np.full(len(points), np.inf)
    for _ in range(count):
        chosen.append(gaps.argmax())
        gaps = np.minimum(gaps, norm(points - points[chosen[-1]]))
    return np.array(chosen)
