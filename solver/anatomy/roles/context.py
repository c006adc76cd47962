"""What the other pieces around each sample seem to be, so that parts are chosen jointly (Tu 2008, auto-context)."""

import numpy as np
from scipy import sparse

from ...arrays import Floats, Ints, cells
from ..face import Part
from .evidence import squashed
from .model import IN_MOUTH, ROLE

# As shares of the mouth's width or the eye's: the boxes in which neighbours are counted.
_NEAR, _FAR, _COLUMN = 0.15, 0.4, 0.22
_TEETH, _EYE = IN_MOUTH[:2], ROLE[Part.LEFT_EYE]
_A_LITTLE = 0.05  # of a sample


def context(points: Floats, piece: Ints, masses: Floats, chances: Floats, mouth: float, eye: float) -> Floats:
    """(s, c) from each sample's `chances` (s, roles). `mouth` and `eye` are those openings' widths."""
    own = _sums(piece, chances) / _sums(piece, np.ones((len(piece), 1)))

    def others(places: Floats, values: Floats) -> Floats:
        """Summed over other pieces' samples in the same unit box, on two grids so that no border of a box decides."""
        totals = np.zeros_like(values)
        for shift in (0, 0.5):
            box = cells(np.floor(places + shift), 1)[1]
            totals += _sums(box, values) - _sums(np.unique(box * len(piece) + piece, return_inverse=True)[1], values)
        return totals

    def offsets(places: Floats, weights: Floats, along: Floats, unit: float) -> Floats:
        """How much there is of each role that `weights` (s, r) are of, and the sample's offset from its mean."""
        amounts, moments = np.split(others(places, np.c_[weights, weights * along[:, None]]), 2, axis=1)
        amounts = amounts.clip(0)
        return np.c_[np.tanh(amounts), squashed((along[:, None] * amounts - moments) / (amounts + _A_LITTLE), unit)]

    (x, y, z), weighted = points.T, chances * masses[:, None]
    columns = [chances, own]
    for size in (_NEAR, _FAR):
        near = others(points / (size * mouth), chances)
        columns.append(near / (near.sum(1, keepdims=True) + 1))
    side = 2.0 * (x > 0)[:, None]
    columns.append(squashed(np.sqrt(others(side, weighted).clip(0)), 0.3 * mouth))
    columns.append(offsets(points[:, :2] / (_COLUMN * mouth), chances[:, IN_MOUTH], z, 0.06 * mouth))
    columns.append(offsets(np.c_[np.abs(x), z] / (_COLUMN * mouth), chances[:, _TEETH], y, 0.06 * mouth))
    columns += [offsets(0 * side, weighted[:, IN_MOUTH], along, 0.1 * mouth)[:, 3:] for along in (y, z)]
    columns.append(offsets(points[:, ::2] / (2 * _COLUMN * eye), chances[:, [_EYE]], y, 0.1 * eye))
    columns += [offsets(side, weighted[:, [_EYE]], along, 0.2 * eye)[:, 1:] for along in (np.abs(x), y, z)]
    return np.hstack(columns, dtype=np.float32)


def _sums(groups: Ints, values: Floats) -> Floats:
    """Each row's group's total."""
    members = sparse.csr_matrix((np.ones(len(groups)), groups, np.arange(len(groups) + 1)))
    return members @ (members.T @ values)
