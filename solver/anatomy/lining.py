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
    """Hidden skin whose shortest way into view leads over a lid's or a lip's edge."""
    skin = front.sheet
    edges = SurfacePoints.joined(edge for opening in openings for edge in (opening.upper, opening.lower))
    rim = skin.distances(edges, _RIM) < _RIM
    shown = (skin.vertices[:, 1] < front.depths_around(skin.vertices).max(0) + 0.5) & (skin.normals[:, 1] < 0.1)
    shown &= np.isfinite(front.depths_around(skin.vertices)).any(0)
    for opening in openings:
        shown &= ~_seen_through(skin, opening)
    shown[edges.nearest_vertices] = rim[edges.nearest_vertices] = True
    way_out = geodesics(skin.graph, np.flatnonzero(shown))[1]
    outer = skin.within(shown | (way_out < 0) | ~rim[way_out.clip(0)])[0]
    # A vertex with no outer triangle of its own is lining too.
    lining = np.ones(len(skin), bool)
    lining[outer] = False
    return lining


def _seen_through(skin: TriangleMesh, opening: Traced) -> Bools:
    """Behind the edges and between them; the further behind, the further beside them too, as past an eye's corner."""
    x, y, z = skin.vertices.T
    upper, lower = opening.upper.of(skin.vertices), opening.lower.of(skin.vertices)
    top, bottom = (np.interp(x, edge[:, 0], edge[:, 2]) for edge in (upper, lower))
    above, below = (np.interp(x, edge[:, 0], edge[:, 1]) for edge in (upper, lower))
    behind = y - np.where(z > (top + bottom) / 2, above, below)
    outside = np.max([upper[0, 0] - x, x - upper[-1, 0], z - top, bottom - z], axis=0)
    return (behind > (10 if opening.sealed else 1)) & (outside < np.interp(behind, [1, 10], [1.2, 5]))
