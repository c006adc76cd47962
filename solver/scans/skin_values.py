"""Per-vertex values between the artist's meshes and the face's skin."""

from collections.abc import Sequence

import numpy as np

from ..anatomy.analysis import Anatomy
from ..anatomy.face import Face, Part
from ..arrays import Floats, norm
from ..head import Shapes


def dense(face: Face, shapes: Shapes, names: Sequence[str]) -> Floats:
    """(names, the face's vertices, 3)"""
    count = len(face.vertices)
    return np.array([shapes.dense(name, count) for name in names], np.float32).reshape(-1, count, 3)


def on_skin(anatomy: Anatomy, values: Floats) -> Floats:
    """Of the copies along a seam, the largest counts."""
    rows, count = anatomy.rows, anatomy.face.skin_count
    is_skin, result = (rows >= 0) & (rows < count), np.full(count, np.nan, np.float32)
    np.fmax.at(result, rows[is_skin], values[is_skin])
    return result


def on_head(anatomy: Anatomy, values: Floats) -> Floats:
    """Zero off the skin."""
    return anatomy.on_head(np.pad(values, (0, len(anatomy.face.vertices) - len(values)))).astype(np.float32)


def mask_on_head(anatomy: Anatomy, mask: Floats, key: Floats) -> Floats:
    """A mask of the skin, with 1 on the teeth, lashes and other parts that follow the skin in its `key` (n, 3)."""
    whole = np.pad(mask, (0, len(key) - len(mask)))
    return on_head(anatomy, np.where((anatomy.face.parts != Part.SKIN) & (norm(key) > 0), 1, whole))
