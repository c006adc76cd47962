"""Whether coincident borders at an eye or the mouth are a seam, or two things that touch."""

import numpy as np

from ..arrays import Bools, Floats, Ints, norm
from ..geometry.mesh import area_vectors, edge_ids, linked_groups, pieces
from ..geometry.triangle_mesh import TriangleMesh
from ..geometry.weld import Seams
from .clues import Clues
from .outline import Chart

# In the opening's chart: how far from the line between the lips, along each axis, a seam may be that line.
_AT_LIPS = np.array([8, 14, 6])
# An eye's surface ends within this of its opening's centre, and its middle is no deeper than that behind the lids.
_EYE_REACH, _SOCKET = 2.0, 2.5
_BESIDE_LIDS = 2.0
_OVER_WINDING = 100.0
# The log-odds that a seam is the mouth: a constant, then per unit of each piece of evidence in `lip_slit`.
_SLIT_ODDS = np.array([-4.0, 6.0, -1.5, 3.0, 3.0, 3.0, 8.0])


def eye_islands(mesh: TriangleMesh, chart: Chart) -> Bools:
    """The vertices of what fills an eye's opening, if it is an island of the mesh that ends there and is no socket."""
    outline, near = chart.outline, norm(chart(mesh.vertices) - chart.outline.centre) < _EYE_REACH * chart.outline.width
    islands, grid = pieces(mesh.triangles, len(mesh)), outline.grid(40, outline.width / 2, outline.width / 2)
    view = chart.mesh(TriangleMesh(mesh.vertices, mesh.triangles[near[mesh.triangles].any(1)])).view(grid)
    shown = np.append(islands[view.mesh.triangles[:, 0]], len(mesh))[view.hit]

    def pixels(within: Bools) -> Ints:
        return np.bincount(shown[within], minlength=len(mesh) + 1)

    opening, middle = outline.covers(grid), outline.covers(grid, -outline.height / 4) & outline.covers(grid, 1)
    is_eye = pixels(outline.covers(grid, _BESIDE_LIDS)) > 0.8 * pixels(view.hit >= 0)
    is_eye[np.r_[islands[~near], len(mesh)]] = False
    filled = opening & is_eye[shown]
    if filled.sum() <= 0.6 * opening.sum():
        return np.zeros(len(mesh), bool)
    lids = outline.at(grid.left + grid.step_x * np.arange(grid.columns))[..., 1].mean(0)
    depths = (view.depth - lids)[filled & middle if (filled & middle).any() else filled]
    return is_eye[islands] & (np.median(depths) < _SOCKET)


def at_lips(mesh: TriangleMesh, seams: Seams, chart: Chart) -> Bools:
    """The pairs of edges that run along the line between the lips."""
    ends = chart(mesh.vertices[seams.edges[seams.a]])
    runs = np.abs(ends[:, 1] - ends[:, 0])
    return (np.abs(_off_the_line(ends.mean(1), chart)) < _AT_LIPS).all(1) & (runs[:, 0] > runs[:, 2] / 2)


def folding_costs(seams: Seams) -> Floats:
    """Where both lips and their linings meet on one line, costs that weld each lip to its own lining.

    The two faces that rise most go together, and the two that rise least, however they are wound.
    """
    rises = seams.wings[seams.a, 2] + seams.wings[seams.b, 2]
    place = np.unique(edge_ids(seams.places[seams.a]), return_inverse=True)[1]
    return -_OVER_WINDING * np.abs(rises - np.bincount(place, rises)[place] / np.bincount(place)[place])


def lip_slit(mesh: TriangleMesh, seams: Seams, chart: Chart, clues: Clues, loose: Bools) -> Bools:
    """Of the pairs that closed a mouth, those that are lips which touch. `loose` (n,) is what is not skin."""
    rising = seams.wings[:, 2]
    pairs = np.flatnonzero(at_lips(mesh, seams, chart) & (rising[seams.a] * rising[seams.b] < 0))
    slit, width = np.zeros(len(seams.a), bool), chart.outline.width
    if not len(pairs):
        return slit
    a, b, places = seams.a[pairs], seams.b[pairs], seams.places[seams.a]
    chains = linked_groups(places[pairs], len(mesh))[places[pairs, 0]]
    ends = chart(mesh.vertices[seams.edges[a]])
    spans, offsets = np.abs(ends[:, 1, 0] - ends[:, 0, 0]), np.abs(_off_the_line(ends.mean(1), chart)[:, 2])
    # Both lips lead forwards from the groove between them.
    grooves = -(seams.wings[a, 1] + seams.wings[b, 1]) / 2
    parted = clues.parts(seams.edges[a], seams.edges[b])
    behind = chart(mesh.vertices[mesh.triangles].mean(1)) - chart.outline.centre - [0, width / 2, 0]
    in_mouth = loose[mesh.triangles[:, 0]] & (np.abs(behind) < [width / 2, width / 2, width / 4]).all(1)
    has_teeth = chart.scale**2 * norm(area_vectors(mesh.vertices, mesh.triangles[in_mouth])).sum() > width**2 / 20

    def odds(chain: Bools) -> float:
        offset, groove, keyed = (np.average(of[chain], weights=spans[chain]) for of in (offsets, grooves, parted))
        # A seam runs on to somewhere; a mouth ends at its corners.
        others = np.delete(places, pairs[chain], axis=0)
        ends_blind = not np.isin(places[pairs[chain]], others).any()
        length = min(np.ptp(ends[chain, :, 0]) / (0.7 * width), 1)
        return float(_SLIT_ODDS @ [1, 2 * length - 1, offset, groove, ends_blind, has_teeth, keyed])

    best = max((chains == chain for chain in np.unique(chains)), key=odds)
    slit[pairs[best]] = odds(best) > 0
    return slit


def _off_the_line(points: Floats, chart: Chart) -> Floats:
    outline = chart.outline
    return points - outline.at(points[:, 0].clip(outline.start[0], outline.end[0])).mean(0)
