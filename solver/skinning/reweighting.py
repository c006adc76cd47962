"""Skin weights moved between bones."""

from collections.abc import Iterable

import numpy as np
from scipy import sparse

from ..arrays import TINY, Bools, Ints, ramps
from .armature import lineage
from .skin import totals

INFLUENCES = 4
# The head bone is the last one down the hierarchy that carries this fraction of the face, with its descendants.
_HEAD_FRACTION = 0.8
_MINOR_SIDE = 0.01


def limited(weights: sparse.csr_matrix, slots: Ints | int, on_jaw: Bools) -> sparse.csr_matrix:
    """At most `slots` bones for each vertex, with the same total for the bones `on_jaw` and for the others.

    The largest dropped weight is subtracted from the rest, so a bone fades out where truncation would leave a step.
    """
    weights = weights.tocsr(copy=True)
    weights.eliminate_zeros()
    counts, values = np.diff(weights.indptr), weights.data
    rows = np.repeat(np.arange(len(counts)), counts)
    sides = 2 * rows + on_jaw[weights.indices]
    strongest, cut = np.zeros(2 * len(counts)), np.zeros(len(counts))
    np.maximum.at(strongest, sides, values)
    leads = (values == strongest[sides]) & (np.bincount(sides, values)[sides] > _MINOR_SIDE * totals(weights)[rows])
    kept = np.empty(len(rows), bool)
    kept[np.lexsort((-values, ~leads, rows))] = ramps(counts) < np.broadcast_to(slots, counts.shape)[rows]
    np.maximum.at(cut, rows[~kept], values[~kept])
    reduced = np.maximum(values - cut[rows], 1e-3 * values) * kept
    for groups in (sides, rows):
        reduced *= np.bincount(groups, values)[groups] / (np.bincount(groups, reduced)[groups] + TINY**2)
    weights.data = reduced
    weights.eliminate_zeros()
    return weights


def merged(weights: sparse.csr_matrix, into: Ints, count: int) -> sparse.csr_matrix:
    """Each column added to its column of `into`, or dropped where that is negative."""
    kept = np.flatnonzero(into >= 0)
    return weights @ sparse.csr_matrix((np.ones(len(kept)), (kept, into[kept])), (len(into), count))


def nearest_kept(parents: Ints, kept: Bools) -> Ints:
    """For each bone the nearest kept one at or above it, or -1."""
    found = np.full(len(parents) + 1, -1)
    for bone, parent in enumerate(parents):
        found[bone] = bone if kept[bone] else found[parent]
    return found[:-1]


def led_by(parents: Ints, roots: Iterable[int]) -> Bools:
    """These bones and their descendants."""
    return lineage(parents)[:, list(roots)].any(1)


def head_bone(parents: Ints, face_weights: sparse.csr_matrix) -> int | None:
    """The deepest bone that carries most of `face_weights`, the weights of vertices known to be on the face."""
    below = lineage(parents)
    carried = below.T @ totals(face_weights.T)
    holders = np.flatnonzero(carried > _HEAD_FRACTION * face_weights.sum())
    return int(holders[below[holders].sum(1).argmax()]) if len(holders) else None
