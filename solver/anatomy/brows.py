"""Which of the pieces that follow the skin is an eye's brow."""

import numpy as np
from scipy.spatial import cKDTree

from ..arrays import Ints
from .face import EDGE_POINTS, Face, Part
from .pieces import Pieces

# Lashes start this near a lid's edge.
ON_LID_EDGE = 3.5
# No human eye is taller than this.
TALL_EYE = 13.0


def brow_rows(face: Face, opening: str) -> Ints:
    """This side's brows or, failing those, the highest wide follower that lies over the eye and clear of its lid."""
    brows, (rows, followers) = face.rows(Part.BROWS), face.mesh_of(Part.FOLLOWER)
    brows = brows[face.vertices[brows, 0] * face.edges(opening)[..., 0].mean() > 0]
    if len(brows) or not len(rows):
        return brows
    found, lid = Pieces(followers), face.edges(opening)[0]
    x, _, z = lid[EDGE_POINTS // 2]
    low, high, margin = found.low, found.high, face.width(opening) / 5
    over = (low[:, 0] < x - margin) & (high[:, 0] > x + margin) & (high[:, 2] > z)
    over &= found.least(cKDTree(lid).query(followers.vertices)[0]) > ON_LID_EDGE
    return rows[found.rows(int(np.where(over, high[:, 2], -np.inf).argmax()))] if over.any() else rows[:0]
