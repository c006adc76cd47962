"""The base colour and alpha of a head's triangles."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from ..arrays import TINY, Bools, Floats, Ints

NO_TEXTURE = -1
# Less alpha than this hides nothing.
OPAQUE = 0.5
_FULL = 255
# The centres of the nine equal triangles that a triangle divides into.
_SAMPLES = np.array([np.roll(point, turn) for point in ((7, 1, 1), (1, 4, 4), (5, 2, 2)) for turn in range(3)]) / 9


@dataclass(frozen=True, eq=False)
class Paint:
    """A texture times a tint, as sRGB and alpha from 0 to 1. Triangles are in the order of the Head's."""

    tints: Floats  # (t, 3, 4) at each corner
    uvs: Floats  # (t, 3, 2)
    slots: Ints  # (t,) into `textures`, or NO_TEXTURE
    textures: tuple[NDArray[np.uint8], ...]  # each (rows, columns, 4), bottom row first; they repeat
    culled: Bools  # (t,) unseen from behind
    coloured: Bools  # (t,) False where the head has no colour of its own, and the tint is white

    @classmethod
    def blank(cls, count: int) -> "Paint":
        """Opaque and without colour, for `count` triangles."""
        tints, uvs = np.ones((count, 3, 4), np.float32), np.zeros((count, 3, 2), np.float32)
        nowhere = np.zeros(count, bool)
        return cls(tints, uvs, np.full(count, NO_TEXTURE), (), nowhere, nowhere)

    def __getitem__(self, chosen: Ints) -> "Paint":
        tints, uvs, slots = self.tints[chosen], self.uvs[chosen], self.slots[chosen]
        return Paint(tints, uvs, slots, self.textures, self.culled[chosen], self.coloured[chosen])

    def see_through(self) -> Bools:
        """(t,) the triangles that are not opaque all over, as far as a few samples tell."""
        clear = self.tints[..., 3].min(1) < 1
        has_alpha = np.array([texture[::4, ::4, 3].min() < _FULL for texture in self.textures] + [False])
        unsure = np.flatnonzero(has_alpha[self.slots] & ~clear)
        clear[unsure] = self[unsure].of_triangles()[:, 3] < 1 - 1 / _FULL
        return clear

    def at(self, triangles: Ints, weights: Floats) -> Floats:
        """(p, 4) at barycentric `weights` (p, 3) in `triangles` (p,)."""
        weights, slots = weights.astype(np.float32)[:, None], self.slots[triangles]
        colours = (weights @ self.tints.take(triangles, 0))[:, 0]
        for slot in np.flatnonzero(np.bincount(slots[slots != NO_TEXTURE])):
            chosen, texture = np.flatnonzero(slots == slot), self.textures[slot]
            u, v = (weights.take(chosen, 0) @ self.uvs.take(triangles[chosen], 0))[:, 0].T
            height, width = texture.shape[:2]
            texels = np.floor(v * height).astype(int) % height * width + np.floor(u * width).astype(int) % width
            colours[chosen] *= texture.reshape(-1, 4).take(texels, 0) / np.float32(_FULL)
        return colours

    def of_triangles(self) -> Floats:
        """(t, 4): each triangle's mean colour, weighted by alpha, and its mean alpha."""
        count = len(self.slots)
        total = np.zeros((count, 4))
        for weights in _SAMPLES:
            sample = self.at(np.arange(count), np.broadcast_to(weights, (count, 3)))
            sample[:, :3] *= sample[:, 3:]
            total += sample
        return np.c_[total[:, :3] / np.maximum(total[:, 3:], TINY), total[:, 3] / len(_SAMPLES)]
