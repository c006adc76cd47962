"""Confine a key to its mask, and leave no edge: solve, multiply, solve."""

import numpy as np
from scipy import sparse

from ..arrays import TINY, Floats, norm
from ..geometry.laplace import factor
from ..geometry.mesh import geodesics
from ..geometry.triangle_mesh import TriangleMesh
from .settings import SplitSettings

# At weight 1 an edge is smoothed over a few times this length; nothing changes beyond _REACH times it.
_SMOOTHING_LENGTH = 3.5
_REACH = 3.5
_VISIBLE_STEP = 0.05
_LEAST_WEIGHT = 1e-6


def confined(skin: TriangleMesh, key: Floats, mask: Floats, settings: SplitSettings) -> Floats:
    """`key` (n, 3) was solved for as mask * whole key. Returns it with a smooth edge, and zero where the mask is.

    The first solve holds the whole key where the mask is above the threshold and draws it to zero below. The second
    smooths the product with the mask. Both keep the Laplacian coordinates that the key came with inside the mask, and
    each cycle divides by the mask before it multiplies, so that repeating it drains nothing.
    """
    inside = mask > settings.mask_threshold
    unmask = (inside / np.maximum(mask, TINY))[:, None]
    at_edge = skin.grown(~inside) & (norm(key) > _VISIBLE_STEP)
    key = key * (mask > 0)[:, None]
    if not at_edge.any() or not settings.cycles:
        return key
    reach = _REACH * _SMOOTHING_LENGTH / max(settings.inside_weight, _LEAST_WEIGHT) ** 0.25
    free = np.isfinite(geodesics(skin.graph, np.flatnonzero(at_edge), reach)[0]) & (mask > 0)
    ring = skin.grown(free)
    laplacian, areas = skin.laplacian[ring], skin.areas + 1e-6
    # The coordinates of a vertex at the edge would only describe the step there.
    interior = ~skin.grown(~inside)[ring, None]
    whole_shape, masked_shape = interior * (laplacian @ (key * unmask)), interior * (laplacian @ key)

    sides = np.where(inside, settings.inside_weight, settings.outside_weight).clip(_LEAST_WEIGHT)
    hold = (sides * areas / _SMOOTHING_LENGTH**4)[free]
    bending = laplacian[:, free].T @ sparse.diags(1 / areas[ring])
    solver = factor(bending @ laplacian[:, free] + sparse.diags(hold))

    def solved(target: Floats, shape: Floats) -> Floats:
        result = target.copy()
        result[free] += solver.solve(bending @ (shape - laplacian @ target))
        return result

    for _ in range(settings.cycles):
        key = np.where(free[:, None], mask[:, None] * solved(key * unmask, whole_shape), key)
        key = solved(key, masked_shape)
    return key
