"""Divide the scans' motion among their keys, one point at a time."""

from collections.abc import Iterator

import numpy as np

from ..arrays import Floats, Ints
from ..geometry.mesh import linked_groups

# Scans that contradict each other leave a residual. A key with a smaller share of the variance than this leaves it be.
_SOFTNESS = 0.01
_ROUNDS = 3
_BATCH_CELLS, _SMALL_MATRIX = 4_000_000, 12


def posed(weights: Floats, keys: Floats) -> Floats:
    """Each scan's sum of keys (scans, ...) from `weights` (scans, keys) and `keys` (keys, ...)."""
    return np.tensordot(weights.astype(keys.dtype), keys, 1)


def coupled_groups(weights: Floats) -> Iterator[tuple[Ints, Ints]]:
    """The scans and keys of each part of a recipe that shares no key with the rest."""
    scans, keys = np.nonzero(weights)
    groups = linked_groups(np.c_[scans, len(weights) + keys], sum(weights.shape))
    for group in np.unique(groups[scans]):
        yield np.flatnonzero(groups[: len(weights)] == group), np.flatnonzero(groups[len(weights) :] == group)


def attributed(weights: Floats, variances: Floats, motion: Floats, seen: Floats | float = 1.0) -> Floats:
    """The keys (keys, n, 3) with the least sum of |key|^2 / variance that add up to `motion` (scans, n, 3).

    `variances` is (keys, n); a key with none gets nothing. `seen` (scans, n) is how far each scan counts at a point.
    This is iterated Tikhonov regularisation: exact where the scans agree, and least squares where they do not.
    """
    seen = np.broadcast_to(seen, motion.shape[:2])
    if len(weights) == 1:
        return _attributed_from_one(weights[0], variances, motion[0], seen[0])
    keys = np.zeros((*variances.shape, 3), motion.dtype)
    for scans, own in coupled_groups(weights):
        mix, live = weights[np.ix_(scans, own)], np.flatnonzero(variances[own].any(0))
        if len(scans) == 1:
            keys[own] = _attributed_from_one(mix[0], variances[own], motion[scans[0]], seen[scans[0]])
            continue
        for rows in np.array_split(live, 1 + len(live) * len(scans) * len(own) // _BATCH_CELLS):
            variance, wanted = variances[np.ix_(own, rows)].T.astype(float), motion[np.ix_(scans, rows)].swapaxes(0, 1)
            pull = (variance / variance.max(1, keepdims=True, initial=0))[:, :, None] * mix.T
            system = mix @ pull
            slack = _SOFTNESS * (system.diagonal(axis1=1, axis2=2) + 1e-14) / (seen[np.ix_(scans, rows)].T + 1e-9)
            inverse = _inverses(system + slack[:, :, None] * np.eye(len(scans)))
            forces = inverse @ wanted
            for _ in range(_ROUNDS - 1):
                forces = inverse @ (wanted + slack[:, :, None] * forces)
            keys[np.ix_(own, rows)] = (pull @ forces).swapaxes(0, 1)
    return keys


def _inverses(matrices: Floats) -> Floats:
    """Of positive definite matrices (n, s, s). LAPACK costs more per call than eliminating all small ones at once."""
    if matrices.shape[1] > _SMALL_MATRIX:
        return np.linalg.inv(matrices)
    swept = np.ascontiguousarray(np.moveaxis(matrices, 0, -1))
    for k in range(len(swept)):
        column, scale = swept[:, k].copy(), 1 / swept[k, k]
        swept[:, k], swept[k, k] = 0, 1
        row = swept[k] * scale
        swept -= column[:, None] * row
        swept[k] = row
    return np.ascontiguousarray(np.moveaxis(swept, -1, 0))


def _attributed_from_one(weights: Floats, variances: Floats, motion: Floats, seen: Floats) -> Floats:
    """The same in closed form, for the usual case of keys that only one scan shows."""
    pull = weights[:, None] * variances
    accepted = 1 - (_SOFTNESS / (_SOFTNESS + seen)) ** _ROUNDS
    shares = pull * (accepted / np.maximum(weights @ pull, 1e-300))
    return shares.astype(motion.dtype)[..., None] * motion
