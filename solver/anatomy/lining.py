"""Which of the skin lines the mouth and the eye sockets."""

from collections.abc import Mapping

import numpy as np

from ..arrays import Bools, Floats
from ..geometry.mesh import geodesics, half_edges, linked_groups
from ..geometry.proximity import SurfacePoints
from ..geometry.raster import Grid
from ..geometry.triangle_mesh import TriangleMesh, View
from .edges import Traced
from .outline import Chart, Outline

_RIM = 2.5
# An open mouth shows its lips this far in, so the way out from what lies straight behind it may end there.
_INNER_LIP = 9.0


def find_lining(front: View, openings: Mapping[str, Traced]) -> Bools:
    """Hidden skin whose geodesic to the nearest visible vertex ends at the edge of a lid or a lip."""
    skin = front.mesh
    edges = SurfacePoints.joined(edge for opening in openings.values() for edge in (opening.upper, opening.lower))
    to_edges = skin.distances(edges, _INNER_LIP)
    rim = to_edges < _RIM
    shown, behind = _shown(front), np.zeros(len(skin), bool)
    for opening, traced in openings.items():
        curves = np.array([traced.upper.of(skin.vertices), traced.lower.of(skin.vertices)])
        chart = Chart(Outline.around(curves), opening)
        if not chart.is_frontal:
            (x, _, z), reach = chart.outline.centre, 1.5 * chart.outline.width
            shown |= _shown(chart.mesh(skin).view(Grid.around(x, z, reach, reach, chart.scale)))
        behind |= seen_through(chart(skin.vertices), chart(curves), traced.sealed)
    shown &= ~behind
    shown[edges.nearest_vertices] = rim[edges.nearest_vertices] = True
    nearest_shown = geodesics(skin.graph, np.flatnonzero(shown))[1]
    ends = nearest_shown.clip(0)
    inside = rim[ends] | (behind & (to_edges[ends] < _INNER_LIP))
    outer = skin.within(shown | (nearest_shown < 0) | ~inside)[0]
    # A vertex with no outer triangle of its own is lining too.
    lining = np.ones(len(skin), bool)
    lining[outer] = False
    return lining | _surrounded(skin, lining, rim)


def seen_through(points: Floats, edges: Floats, sealed: bool) -> Bools:
    """The points behind an opening, in a frustum that widens with depth to include walls past an eye's corner."""
    (x, y, z), upper = points.T, edges[0]
    top, bottom = (np.interp(x, edge[:, 0], edge[:, 2]) for edge in edges)
    above, below = (np.interp(x, edge[:, 0], edge[:, 1]) for edge in edges)
    behind = y - np.where(z > (top + bottom) / 2, above, below)
    outside = np.max([upper[0, 0] - x, x - upper[-1, 0], z - top, bottom - z], axis=0)
    return (behind > (10 if sealed else 1)) & (outside < np.interp(behind, [1, 10], [1.2, 5]))


def _shown(view: View) -> Bools:
    skin, depths = view.mesh, view.depths_around(view.mesh.vertices)
    return (skin.vertices[:, 1] < depths.max(0) + 0.5) & (skin.normals[:, 1] < 0.1) & np.isfinite(depths).any(0)


def _surrounded(skin: TriangleMesh, lining: Bools, rim: Bools) -> Bools:
    """Patches that only lining leads to, such as the back of a mouth that shows through an eye's hole."""
    edges = half_edges(skin.triangles)
    patch = linked_groups(edges[~lining[edges].any(1)], len(skin))
    return np.isin(patch, patch[skin.grown(lining)]) & ~np.isin(patch, patch[rim & ~lining])
