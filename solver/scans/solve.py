"""From aligned scans, starting keys and masks to the actor's own keys, on the skin."""

from collections.abc import Mapping
from dataclasses import replace

import numpy as np

from ..arrays import TINY, Floats, dot, norm, smoothstep
from ..geometry.triangle_mesh import TriangleMesh
from .attribution import attributed, posed
from .cells import Cells, across
from .least_squares import departures, detail_followed
from .mask_cycle import confined
from .priors import Evidence, Priors
from .recipe import Recipe
from .settings import SplitSettings

_NOISE_GATE = (1.3, 2.2)


def with_painted(priors: Priors, recipe: Recipe, painted: Mapping[str, Floats]) -> Priors:
    """The priors with the artist's masks (n,) in place of the automatic ones, wherever they are not NaN."""
    masks = priors.masks.copy()
    for key, mask in painted.items():
        row = recipe.keys.index(key)
        masks[row] = np.where(np.isnan(mask), masks[row], mask)
    # Variance that is painted away goes to the scan's other keys; else a mask at 0.5 would still take all the motion.
    together = (recipe.weights.T @ recipe.weights != 0) & ~np.eye(len(masks), dtype=bool)
    given_up = (priors.masks - masks) * priors.spreads**2
    offered = (together @ given_up + given_up.clip(None, 0)).clip(0)
    return replace(priors, spreads=np.sqrt(priors.spreads**2 + offered), masks=masks)


def solve_keys(
    cells: Cells, weights: Floats, keys: Floats, priors: Priors, evidence: Evidence, settings: SplitSettings
) -> Floats:
    """The solved keys (keys, n, 3) from the starting `keys`, for a recipe's `weights` (scans, keys)."""
    skin, masks, used = cells.skin, priors.masks, weights != 0
    followed = detail_followed(settings)
    known = np.array([evidence.seen[column].max(0) for column in used.T])
    gains = 1 + followed * known * (priors.gains[:, None] - 1)
    # Where a starting key already fades as its mask does, the mask is not applied to it twice.
    allowed = (masks / np.maximum(priors.owned, masks + TINY)).clip(0, 1)
    expected = keys * (gains * np.where(priors.owned > 0, allowed, masks))[..., None]

    covered, moving = (used @ masks).clip(0, 1), _above_noise(skin, evidence)
    left_over = (evidence.motion * (covered * moving)[..., None] - posed(weights, expected)) * evidence.seen[..., None]
    fitted = expected + departures(cells, weights, priors.spreads, masks, left_over, evidence.seen, settings)
    # Where no scan of a key shows more than noise, the key is exactly still, unless the artist holds it to its start.
    silent = np.array([1 - moving[column].max(0) for column in used.T])
    fitted *= 1 - (round(followed) * known * silent)[..., None]
    solved = np.array([confined(skin, key, mask, settings) for key, mask in zip(fitted, masks, strict=True)])

    # Where one key's edge lies inside another's mask, what the smoothing took from the sum is given back.
    takers = priors.spreads**2 * (masks - settings.mask_threshold).clip(0)
    lost = posed(weights, fitted - solved) * smoothstep(0.9, 0.99, cells.blurred(covered))[..., None]
    return solved + attributed(weights, takers * norm(lost).any(0), lost)


def _above_noise(skin: TriangleMesh, evidence: Evidence) -> Floats:
    """(scans, n) 0 where a vertex and its neighbours move no more than still skin does."""
    energy, links = dot(evidence.motion, evidence.motion), skin.graph.sign()
    around = across(links.dot, energy) / np.maximum(np.diff(links.indptr), 1)
    ratios = np.sqrt((energy + around) / 2) / (evidence.noise[:, None] + TINY)
    return smoothstep(*_NOISE_GATE, ratios).astype(np.float32)
