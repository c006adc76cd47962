"""The base colour and alpha of a head's triangles."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from ..arrays import TINY, Bools, Floats, Ints

NO_TEXTURE = -1
# Less alpha than this hides nothing.
OPAQUE = 0.5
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
        tints, uvs, nowhere = np.ones((count, 3, 4), np.float32), np.zeros((count, 3, 2)), np.zeros(count, bool)
        return cls(tints, uvs, np.full(count, NO_TEXTURE), (), nowhere, nowhere)

    def at(self, triangles: Ints, weights: Floats) -> Floats:
        """(p, 4) at barycentric `weights` (p, 3) in `triangles` (p,)."""
        colours, slots = np.einsum("pc,pci->pi", weights, self.tints[triangles]), self.slots[triangles]
        for slot in np.flatnonzero(np.bincount(slots[slots != NO_TEXTURE])):
            chosen, texture = np.flatnonzero(slots == slot), self.textures[slot]
            u, v = np.einsum("pc,pci->ip", weights[chosen], self.uvs[triangles[chosen]])
            rows, columns = (
                np.floor(a * size).astype(int) % size for a, size in zip((v, u), texture.shape[:2], strict=True)
            )
            colours[chosen] *= texture[rows, columns] / 255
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
