"""Which pieces are the skin."""

import numpy as np

from ..arrays import Bools, Floats, Ints
from ..geometry.mesh import linked_groups
from ..geometry.proximity import ProximityQuery
from ..geometry.stitch import Cracks
from .pieces import Pieces

_WIDEST_CRACK = 1.0
# Two pieces are one surface if a crack of this length lies between them. A lash or a card has less room for one.
_LONG_CRACK, _BROAD = 60.0, 400.0
# A beard or a visor passes some landmarks and only the skin passes all, so distances are capped at this.
_FAR = 15.0
_MOST_TRIED = 20


class SkinPieces:
    """Of the surfaces that cracks divide into pieces, the one that passes closest to all the landmarks.

    `allowed` and `chosen` are by piece: what may be skin, and what the artist says is. No crack is closed at `apart`.
    """

    def __init__(self, found: Pieces, landmarks: Floats, allowed: Bools, chosen: Bools, apart: Bools) -> None:
        mesh = found.mesh
        broad = allowed & (chosen | (found.mean(mesh.areas) * found.sizes > _BROAD))
        among = broad[found.of_vertex] & ~apart
        self.cracks = Cracks(mesh.vertices, mesh.triangles, found.of_vertex, among, _WIDEST_CRACK)
        sides = self.cracks.pieces
        pair = np.unique(sides.min(1) * len(found) + sides.max(1), return_inverse=True)[1]
        is_long = np.bincount(pair, self.cracks.lengths)[pair] > 2 * _LONG_CRACK
        surfaces = linked_groups(sides[is_long], len(found))
        best, self.gaps = nearest_surface(found, surfaces, landmarks, allowed)  # each landmark's distance from it
        self.is_skin = allowed & np.isin(surfaces, [best, *surfaces[chosen]])
        if np.sum(self.is_skin) > np.sum(surfaces == best):
            self.gaps = _gaps(found, self.is_skin, landmarks)

    def stitched(self) -> tuple[Ints, Ints]:
        """As `Cracks.closed`, for those within the skin."""
        return self.cracks.closed(self.is_skin[self.cracks.pieces].all(1))


def nearest_surface(found: Pieces, surfaces: Ints, landmarks: Floats, allowed: Bools) -> tuple[int, Floats]:
    """Given each piece's surface: the one that passes closest to all the landmarks, and its distance from each."""
    least = np.full((surfaces.max(initial=0) + 1, len(landmarks)), np.inf)
    np.minimum.at(least, surfaces[allowed], found.box_gaps(landmarks)[allowed].clip(0, _FAR))
    best, best_gaps, best_cost = -1, np.full(len(landmarks), np.inf), np.inf
    for surface in np.argsort(least.sum(1))[:_MOST_TRIED]:
        if least[surface].sum() >= best_cost:
            break
        gaps = _gaps(found, surfaces == surface, landmarks)
        if (cost := gaps.clip(0, _FAR).sum()) < best_cost:
            best, best_gaps, best_cost = int(surface), gaps, cost
    return best, best_gaps


def _gaps(found: Pieces, chosen: Bools, landmarks: Floats) -> Floats:
    mesh = found.mesh
    triangles = mesh.triangles[chosen[found.of_vertex[mesh.triangles[:, 0]]]]
    return ProximityQuery(mesh.vertices, triangles).closest(landmarks).distances
