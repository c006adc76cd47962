"""What each key is expected to be for this actor, and how far it may depart from that at each point."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from ..anatomy.face import Face
from ..arrays import TINY, Bools, Floats, Ints, dot, norm, smoothstep
from ..edit.halves import left_share, lip_height, lip_pairs, sided_pairs, upper_share
from ..geometry.laplace import Diffusion
from .attribution import attributed, posed
from .cells import Cells, across
from .masks import ownership, regions, starting_masks
from .recipe import Recipe
from .settings import MaskSettings
from .unlisted import unlisted_motion

_GAIN_RANGE = (0.15, 4.0)
_GAIN_RIDGE = 0.002
_NEAR, _FAR, _FAR_SHARE = 3.0, 15.0, 0.3
_LEARNT_BLUR, _LEARNT_SHARE, _LEARNING_ROUNDS = 10.0, 0.8, 6
_LEAST_SPREAD = 1e-5
_OWN_SHARE = 0.1
_LEAST_MOTION, _ABOVE_NOISE = 0.05, 3.5
_TRUST_POWER = 8
_LIP_BLEND = 8.0
_SHARPENING = 0.5


@dataclass(frozen=True, eq=False)
class Evidence:
    """Aligned scans on the skin."""

    motion: Floats  # (scans, n, 3) from the neutral
    seen: Floats  # (scans, n) 0 in a scan's holes
    noise: Floats  # (scans,) the typical length of the motion of still skin

    def __getitem__(self, scans: Ints) -> "Evidence":
        return Evidence(self.motion[scans], self.seen[scans], self.noise[scans])


@dataclass(frozen=True, eq=False)
class Priors:
    gains: Floats  # (keys,) the multiple of each starting key that the scans support
    spreads: Floats  # (keys, n) standard deviations: a key takes the residual in proportion to their square
    owned: Floats  # (keys, n) as from `ownership`
    masks: Floats  # (keys, n)

    def __getitem__(self, keys: Ints) -> "Priors":
        return Priors(self.gains[keys], self.spreads[keys], self.owned[keys], self.masks[keys])


def fit_priors(
    face: Face, cells: Cells, recipe: Recipe, keys: Floats, evidence: Evidence, zone: Floats, settings: MaskSettings
) -> Priors:
    """`keys` (keys, n, 3) are the starting keys. Masks grow only where `zone` (n,) is above 0."""
    weights, skin = recipe.weights, cells.skin
    pairs = sided_pairs(skin, recipe.keys, keys, weights)
    motion, seen, sizes = cells.means(evidence.motion), cells.means(evidence.seen), cells.means(norm(keys))
    for blank in np.flatnonzero(~sizes.any(1)):
        # An empty key says nothing about its region, so it is whatever the others leave of its first scan.
        scan = np.flatnonzero(weights[:, blank])[0]
        sizes[blank] = norm(motion[scan]) * ~_own_region(sizes[weights[scan] != 0])
    unlisted = np.array(
        [
            unlisted_motion(cells.mesh, norm(scan), _own_region(sizes[row != 0]))
            for scan, row in zip(motion, weights, strict=True)
        ]
    )
    motion = motion * (1 - unlisted[..., None])
    coarse = cells.means(keys)
    gains, trust = _gains(weights, coarse, motion, seen * cells.areas)

    sides = np.ones(sizes.shape)
    sides[pairs[:, 0]] = left_share(cells.mesh.vertices, settings.centre_blend)
    sides[pairs[:, 1]] = 1 - sides[pairs[:, 0]]
    # A lip that pushes the other says nothing about whose motion that is: each key of such a pair gets its own lip.
    lips, upper = lip_pairs(recipe.keys, weights), upper_share(skin, lip_height(face.landmarks), _LIP_BLEND)
    by_lip = np.array([upper, 1 - upper]) + _LEAST_SPREAD
    sides[lips] = cells.means(by_lip)
    expected = coarse * (gains * trust)[:, None, None]
    left_over = motion - posed(weights, expected)

    def split_by(spreads: Floats) -> Floats:
        return norm(expected + attributed(weights, spreads**2 * sides, left_over, seen))

    spreads, found = _learnt_spreads(cells, sizes * gains[:, None], np.r_[pairs, lips], split_by)

    owned, moved = ownership(skin, keys, pairs), regions(keys)
    masks = starting_masks(skin, moved, owned, pairs, settings)
    if settings.grow_masks:
        noise = ((weights != 0) * evidence.noise[:, None]).max(0)
        reached = cells.interpolated(found) > np.maximum(_ABOVE_NOISE * noise, _LEAST_MOTION)[:, None]
        masks = np.maximum(masks, zone * starting_masks(skin, moved | reached, owned, pairs, settings))
    barred = cells.interpolated(np.array([unlisted[column != 0].max(0) for column in weights.T]))
    masks *= np.maximum(smoothstep(0.6, 0.05, barred), regions(keys, _OWN_SHARE))
    spreads = np.exp(cells.interpolated(np.log(spreads)))
    spreads[lips] *= np.sqrt(by_lip)
    return Priors(*(values.astype(np.float32) for values in (gains * trust, spreads, owned, masks)))


def _learnt_spreads(
    cells: Cells, sizes: Floats, pairs: Ints, split_by: Callable[[Floats], Floats]
) -> tuple[Floats, Floats]:
    """Expectation-maximisation: a key that was given much of the motion near a point gets a larger spread there.

    It starts from the keys' `sizes` (keys, cells). Also returns the sizes that the last split gave them.
    """
    near, far, wide = (Diffusion(cells.mesh.vertices, cells.mesh.triangles, r) for r in (_NEAR, _FAR, _LEARNT_BLUR))
    sizes = _pooled(sizes, pairs)
    sizes *= (sizes / (sizes.max(1, keepdims=True) + TINY)) ** _SHARPENING
    spreads = given = (1 - _FAR_SHARE) * across(near, sizes) + _FAR_SHARE * across(far, sizes) + _LEAST_SPREAD
    for _ in range(_LEARNING_ROUNDS):
        found = split_by(spreads)
        learnt = across(wide, _pooled(found, pairs)).clip(0) + _LEAST_SPREAD
        spreads = given ** (1 - _LEARNT_SHARE) * learnt**_LEARNT_SHARE
    return spreads, found


def _own_region(sizes: Floats) -> Bools:
    return (sizes > _OWN_SHARE * sizes.max(1, keepdims=True)).any(0)


def _pooled(sizes: Floats, pairs: Ints) -> Floats:
    """Both halves of a pair get the size of the whole, so that their masks alone divide it."""
    pooled = sizes.copy()
    pooled[pairs] = sizes[pairs].sum(1, keepdims=True)
    return pooled


def _gains(weights: Floats, keys: Floats, motion: Floats, areas: Floats) -> tuple[Floats, Floats]:
    """The best multiple of each key, and how much of the motion in its region those multiples explain (0 to 1)."""
    gram, pull = np.zeros((len(keys), len(keys))), np.zeros(len(keys))
    for row, scan, area in zip(weights, motion, areas, strict=True):
        own, root = np.flatnonzero(row), np.sqrt(area)[:, None]
        parts = (row[own, None, None] * keys[own] * root).reshape(len(own), -1)
        gram[np.ix_(own, own)] += parts @ parts.T
        pull[own] += parts @ (scan * root).ravel()
    ridge = _GAIN_RIDGE * gram.diagonal() + TINY
    gains = np.linalg.solve(gram + np.diag(ridge), pull + ridge).clip(*_GAIN_RANGE)
    missed = motion - posed(weights * gains, keys)
    unexplained, whole = (
        (weights.T**2 @ (areas * dot(field, field)) * norm(keys)).sum(1) for field in (missed, motion)
    )
    return gains, (1 - unexplained / (whole + TINY)).clip(0, 1) ** _TRUST_POWER
