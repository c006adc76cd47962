"""Which of the skin lines the mouth and the eye sockets."""

from collections.abc import Collection

import numpy as np

from ..arrays import Bools
from ..geometry.mesh import geodesics
from ..geometry.proximity import SurfacePoints
from ..geometry.triangle_mesh import TriangleMesh, View
from .edges import Traced

_RIM = 2.5


def find_lining(front: View, openings: Collection[Traced]) -> Bools:
    """Hidden skin whose geodesic to the nearest visible vertex ends at the edge of a lid or a lip."""
    skin = front.mesh
    edges = SurfacePoints.joined(edge for opening in openings for edge in (opening.upper, opening.lower))
    rim = skin.distances(edges, _RIM) < _RIM
    depths = front.depths_around(skin.vertices)
    shown = (skin.vertices[:, 1] < depths.max(0) + 0.5) & (skin.normals[:, 1] < 0.1) & np.isfinite(depths).any(0)
    for opening in openings:
        shown &= ~_seen_through(skin, opening)
    shown[edges.nearest_vertices] = rim[edges.nearest_vertices] = True
    nearest_shown = geodesics(skin.graph, np.flatnonzero(shown))[1]
    outer = skin.within(shown | (nearest_shown < 0) | ~rim[nearest_shown.clip(0)])[0]
    # A vertex with no outer triangle of its own is lining too.
    lining = np.ones(len(skin), bool)
    lining[outer] = False
    return lining


def _seen_through(skin: TriangleMesh, opening: Traced) -> Bools:
    """The vertices behind an opening, in a frustum that widens with depth to include walls past an eye's corner."""
    x, y, z = skin.vertices.T
    upper, lower = opening.upper.of(skin.vertices), opening.lower.of(skin.vertices)
    top, bottom = (np.interp(x, edge[:, 0], edge[:, 2]) for edge in (upper, lower))
    above, below = (np.interp(x, edge[:, 0], edge[:, 1]) for edge in (upper, lower))
    behind = y - np.where(z > (top + bottom) / 2, above, below)
    outside = np.max([upper[0, 0] - x, x - upper[-1, 0], z - top, bottom - z], axis=0)
    return (behind > (10 if opening.sealed else 1)) & (outside < np.interp(behind, [1, 10], [1.2, 5]))
