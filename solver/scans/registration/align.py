"""Take the head's own motion out of a scan."""

from typing import NamedTuple

import numpy as np

from ...arrays import Floats, Ints, norm, smoothstep, transformed
from ...geometry.rigid import best_similarity
from ...geometry.triangle_mesh import TriangleMesh

# The neck and shoulders move against the skull, so they only count where nothing else is still.
_SKULL_HEIGHTS = (-90.0, -50.0)
_BELOW_SKULL = 0.02
# Scalp and ears slide in strong expressions; the crown and the back of the head, this far from the eyes, do not.
_CRANIUM, _CRANIUM_WEIGHT = (100.0, 130.0), 4.0
_STILL_MOTION = 0.2
_SAMPLES = 1000
_ROUNDS, _SETTLED = 40, 0.003
_STILL_SHARE = 0.3
# A scan gets its own scale only if that fits this many times better.
_SCALE_ADVANTAGE = 1.5
_PERFECT = 0.05
_FACE_DEPTH = (70.0, 30.0)
_CENTRE_LINE_WIDTH, _CENTRE_LINE_WEIGHT = 4.0, 30.0


class Alignment(NamedTuple):
    matrix: Floats  # (4, 4) that puts the scan in place
    misfit: float  # how far the stillest part then lies from where it should


def stillness(skin: TriangleMesh, expected_motion: Floats) -> Floats:
    """(n,) how much each vertex says about the skull's place, given the length of the motion expected there."""
    _, depth, height = skin.vertices.T
    skull = _BELOW_SKULL + smoothstep(*_SKULL_HEIGHTS, height)
    skull *= 1 + _CRANIUM_WEIGHT * smoothstep(*_CRANIUM, np.hypot(depth, 1.2 * height.clip(0)))
    return skin.areas * skull / (1 + (expected_motion / _STILL_MOTION) ** 2)


def align(points: Floats, rest: Floats, weights: Floats) -> Alignment:
    """Fit `points` (n, 3) to `rest` by the part that agrees best, however the remainder moves."""
    chosen = weighted_samples(weights, _SAMPLES)
    rigid = _robust_fit(points[chosen], rest[chosen], scale=False)
    if rigid.misfit < _PERFECT:
        return rigid
    scaled = _robust_fit(points[chosen], rest[chosen], scale=True)
    return scaled if _SCALE_ADVANTAGE * scaled.misfit < rigid.misfit else rigid


def align_neutral(points: Floats, skin: TriangleMesh, seen: Floats) -> Floats:
    """The similarity (4, 4) that lays an actor's neutral on the head, centre line on centre line."""
    centre_line = np.exp(-((skin.vertices[:, 0] / _CENTRE_LINE_WIDTH) ** 2))
    on_face = skin.areas * seen * smoothstep(*_FACE_DEPTH, skin.vertices[:, 1])
    return best_similarity(points, skin.vertices, on_face * (1 + _CENTRE_LINE_WEIGHT * centre_line))


def weighted_samples(weights: Floats, count: int) -> Ints:
    """`count` indices, each as often as its weight asks."""
    return np.searchsorted(np.cumsum(weights), (np.arange(count) + 0.5) / count * weights.sum())


def _robust_fit(points: Floats, rest: Floats, scale: bool) -> Alignment:
    """Geman-McClure reweighting, with a tolerance that shrinks as the stillest part falls into place."""
    trust, gaps = np.ones(len(points)), np.zeros(len(points))
    for _ in range(_ROUNDS):
        matrix = best_similarity(points, rest, trust, None if scale else 1)
        before, gaps = gaps, norm(transformed(matrix, points) - rest)
        misfit = float(np.quantile(gaps, _STILL_SHARE))
        if np.abs(gaps - before).max() < _SETTLED:
            break
        trust = 1 / (1 + (gaps / (misfit + _PERFECT / 2)) ** 2) ** 2
    return Alignment(matrix, misfit)
