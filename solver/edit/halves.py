"""Left and right, upper and lower: where a face divides, and which keys are the halves of one expression."""

from collections.abc import Sequence

import numpy as np

from ..arrays import TINY, Floats, Ints, dot, smoothstep
from ..frame import LANDMARK
from ..geometry.mesh import geodesics
from ..geometry.triangle_mesh import TriangleMesh
from ..keys.spelling import arkit_name, partner

_ONE_SIDED_SHARE = 0.85
# A blend about the centre line must end before the inner corners of the eyes.
_BLEND_BETWEEN_EYES = 22.0
_EYE_HEIGHTS = (10.0, 30.0)
# This far from a cut, height alone tells upper from lower, even on the inside of a lip.
_CLEAR_OF_CUT = 10.0
_LIP_PAIRS = (("mouthRollUpper", "mouthRollLower"), ("mouthShrugUpper", "mouthShrugLower"))


def left_share(points: Floats, blend: float, has_eyes: bool = True) -> Floats:
    """1 on the character's left and 0 on the right, crossing over `blend` millimetres; less between the eyes."""
    narrow = min(blend, _BLEND_BETWEEN_EYES) if has_eyes else blend
    width = narrow + (blend - narrow) * smoothstep(*_EYE_HEIGHTS, np.abs(points[:, 2]))
    return smoothstep(-0.5, 0.5, points[:, 0] / np.maximum(width, 1e-3))


def sided_pairs(skin: TriangleMesh, names: Sequence[str], keys: Floats, weights: Floats | None = None) -> Ints:
    """(p, 2) left and right keys that are the halves of one expression, as `jawLeft` and `jawRight` are not.

    With a recipe's `weights`, only those that some scan holds together and none holds alone.
    """
    energy = dot(keys, keys) * skin.areas
    leftness = energy @ (1 + np.sign(skin.vertices[:, 0])) / 2 / (energy.sum(1) + TINY)
    others = ((k, partner(name, names)) for k, name in enumerate(names) if leftness[k] > _ONE_SIDED_SHARE)
    pairs = [(k, names.index(other)) for k, other in others if other in names]
    pairs = [(left, right) for left, right in pairs if leftness[right] < 1 - _ONE_SIDED_SHARE]
    return _inseparable(pairs, weights)


def lip_pairs(names: Sequence[str], weights: Floats) -> Ints:
    """(p, 2) keys of the upper and the lower lip that no scan of the recipe shows apart."""
    index = {arkit_name(name): k for k, name in enumerate(names)}
    pairs = [(index[upper], index[lower]) for upper, lower in _LIP_PAIRS if upper in index and lower in index]
    return _inseparable(pairs, weights)


def lip_height(landmarks: Floats) -> float:
    return float(landmarks[[LANDMARK["lip_upper"], LANDMARK["lip_lower"]], 2].mean())


def upper_share(mesh: TriangleMesh, height: float, blend: float) -> Floats:
    """1 above and 0 below. Near the cut it goes by distance along the surface, so each lip or lid stays whole."""
    rise, clear = mesh.vertices[:, 2] - height, max(_CLEAR_OF_CUT, blend / 2)
    to_upper, to_lower = (_distance_past(mesh, side * rise - clear) for side in (1, -1))
    joined = np.isfinite(to_upper) & np.isfinite(to_lower) & (np.abs(rise) < clear)
    rise[joined] = (to_lower[joined] - to_upper[joined]) / 2
    return smoothstep(-0.5, 0.5, rise / max(blend, 1e-3))


def _inseparable(pairs: Sequence[tuple[int, int]], weights: Floats | None) -> Ints:
    together = [pair for pair in pairs if weights is None or np.array_equal(*(weights[:, k] != 0 for k in pair))]
    return np.array(together, int).reshape(-1, 2)


def _distance_past(mesh: TriangleMesh, excess: Floats) -> Floats:
    """Along the surface to where `excess` turns positive."""
    if not (excess > 0).any():
        return np.full(len(mesh), np.inf)
    distance, source = geodesics(mesh.graph, np.flatnonzero(excess > 0))
    return distance - excess[source.clip(0)]
