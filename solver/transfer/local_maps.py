"""How a motion of the reference turns and scales on its way to the head."""

import numpy as np

from ..anatomy.face import MOUTH, OPENINGS, Face
from ..arrays import Floats, cells, dot, norm, smoothstep, unit
from ..geometry.rigid import nearest_rotation
from ..wrap.correspondence import Correspondence

_CELL, _NEIGHBOURHOOD = 16.0, 11.0
_FEATURE_REACH = {"eye.L": (14.0, 4.0), "eye.R": (14.0, 4.0), MOUTH: (30.0, 8.0)}
# An eye counts as round from this height over width, and a pose as closing it from this share.
_ROUND_OPENING, _CLOSING = 0.55, 0.2


class LocalMaps:
    """The linear part of the affine map that best explains the wrap around each place on the reference."""

    def __init__(self, match: Correspondence) -> None:
        source = match.source
        rows = np.flatnonzero(~source.lining)
        first, cell = cells(source.vertices[rows], _CELL / 4)
        areas, rows = np.bincount(cell, source.skin.areas[rows]) + 1e-6, rows[first]
        rest, moved = source.vertices[rows], match.wrapped[rows]
        self._centres = rest[cells(rest, _CELL)[0]]
        weights = _gaussian_weights(self._centres, rest, _NEIGHBOURHOOD, areas)

        def covariance(points: Floats) -> Floats:
            products = (points[:, :, None] * rest[:, None]).reshape(-1, 9)
            return (weights @ products).reshape(-1, 3, 3) - (weights @ points)[:, :, None] * (weights @ rest)[:, None]

        # Nearly flat skin leaves the map open along its normal, so it is regularised towards the best similarity.
        spread, cross = covariance(rest), covariance(moved)
        rotations, singular = nearest_rotation(cross), np.linalg.svd(cross, compute_uv=False)
        prior = (0.3 * _NEIGHBOURHOOD) ** 2
        sizes = (singular.sum(1) + prior) / (np.trace(spread, axis1=1, axis2=2) + prior)
        self._maps = (cross + prior * sizes[:, None, None] * rotations) @ np.linalg.inv(spread + prior * np.eye(3))

    def at(self, points: Floats) -> Floats:
        """(p, 3, 3)"""
        return (
            _gaussian_weights(points, self._centres, 0.6 * _CELL) @ self._maps.reshape(-1, 9).astype(np.float32)
        ).reshape(-1, 3, 3)


def feature_maps(match: Correspondence, maps: Floats) -> Floats:
    """`maps` of the reference's skin, with each eye and the mouth scaled by its own width, height and depth."""
    source, target = match.source, match.target
    for opening in sorted(OPENINGS.keys() - source.sealed - target.sealed):
        our_axes, ours = _box(source, opening, source.vertices, source)
        their_axes, theirs = _box(target, opening, match.wrapped, source)
        ratios = theirs / ours
        # Depth is a small difference on a flat feature, so it may only bend the other two ratios so far.
        ratios[1] = np.clip(ratios[1], 0.7 * ratios[[0, 2]].min(), 1.2 * ratios[[0, 2]].max())
        share = _feature_weights(source, opening)[:, None, None]
        maps = maps + share * (their_axes.T @ np.diag(ratios) @ our_axes - maps)
    return maps


def limit_round_eyes(match: Correspondence, opening: str, motion: Floats, closure: Floats) -> Floats:
    """Shorten the lids' travel in `motion` where a pose does not close them, and return the closure that then holds.

    A blink must cross the whole opening, but an eye that is already round cannot open further in proportion.
    """
    ours, theirs = (face.height(opening) / face.width(opening) for face in (match.source, match.target))
    if theirs <= (roundest := max(ours, _ROUND_OPENING)):
        return closure
    cut = (1 - roundest / theirs) * smoothstep(_CLOSING, 0, np.median(closure, axis=0))
    share = match.carry(_feature_weights(match.source, opening))
    motion[: len(share), :, 2] *= 1 - np.outer(share, cut)
    return closure * (1 - cut)


def _feature_weights(face: Face, opening: str) -> Floats:
    return smoothstep(*_FEATURE_REACH[opening], face.edge_distances[opening].min(0))


def _box(face: Face, opening: str, outlined: Floats, reference: Face) -> tuple[Floats, Floats]:
    """A feature's axes as rows, and its size: corner to corner, corner to foremost point, top to bottom."""
    edges = face.edges(opening)
    start, end = edges[:, [0, -1]].mean(0)
    across = unit(end - start)
    up = unit([0, 0, 1] - across[2] * across)
    axes = np.array([across, np.cross(up, across), up])
    if opening == MOUTH and "lip_outline_upper" in reference.curves:
        edges = np.array([reference.curves[f"lip_outline_{side}"].of(outlined) for side in ("upper", "lower")])
    local = (edges - (start + end) / 2) @ axes.T
    third = edges.shape[1] // 3
    height = (local[0, third:-third, 2] - local[1, third:-third, 2]).mean()
    width = norm(end - start)
    return axes, np.maximum([width, -local[..., 1].min(), height], 0.05 * width)


def _gaussian_weights(points: Floats, others: Floats, radius: float, sizes: Floats | float = 1) -> Floats:
    """Gaussian weights (points, others) that add up to one for each point."""
    points, others = (points / radius).astype(np.float32), (others / radius).astype(np.float32)
    exponents = points @ others.T
    exponents -= dot(others, others) / 2
    exponents -= exponents.max(1, keepdims=True)
    weights = np.exp(np.maximum(exponents, -30, out=exponents), out=exponents) * sizes
    return np.divide(weights, weights.sum(1, keepdims=True), out=weights)
