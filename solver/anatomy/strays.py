"""Bring landmarks that have strayed, onto a large eyeball or a button nose for instance, to their place on the skin."""

import numpy as np
from scipy import ndimage

from ..arrays import Floats, dot, norm
from ..frame import EYE_DISTANCE, LANDMARK, TIPS
from ..geometry.proximity import ProximityQuery
from ..geometry.raster import Grid
from ..geometry.triangle_mesh import TriangleMesh, View
from .edges import Traced, component
from .face import EDGE_POINTS, EYEBALLS, MOUTH
from .outline import Outline
from .shell import Shell

ON_SURFACE = 10.0
_MOST_CANDIDATES = 4
_PIXEL = 0.7
# Tracing finds lids that are within this fraction of the eye's width from their landmarks.
_TRACEABLE = 0.15
# An eyeball runs into the skin. A lens or a lock of hair ends further in front of it than this.
_MEETS_SKIN = 7.0
# A shadow shell lies on the lids. Behind an eyeball, the skin falls away by more than this.
_SOCKET = 2.5
# The chin's least distance from the lower lip, in mouth widths. A human chin is at about 0.8.
_NEAREST_CHIN = 0.3
# Found corners are moved if the slit is this much wider than they say, or that much narrower.
_SHORT_MOUTH, _LONG_MOUTH = 0.12, 0.18
_INNER_POINT = EDGE_POINTS // 3


def onto_skin(shell: Shell, landmarks: Floats, rough: bool) -> Floats:
    """Project a nose tip or chin that lies on another piece onto the skin. If `rough`, also correct eyes and chin."""
    placed = landmarks.copy()
    if not len(shell.skin_rows):
        return placed
    for row in np.compress(shell.gaps[TIPS] > ON_SURFACE, TIPS):
        if ProximityQuery(shell.mesh.vertices, shell.mesh.triangles).closest(landmarks[[row]])[2] < ON_SURFACE / 2:
            under = ProximityQuery(shell.skin.vertices, shell.skin.triangles).closest(landmarks[[row]])[0]
            placed[row] = under.of(shell.skin.vertices)
    if rough:
        for rows in map(Outline.rows, EYEBALLS):
            if shell.gaps[rows].max() > _SOCKET:
                placed[rows] = _onto_lids(shell, landmarks[rows])
        placed[LANDMARK["chin"]] = _off_the_lip(shell.front, placed)
    return placed


def onto_corners(skin: TriangleMesh, lips: Traced, landmarks: Floats) -> Floats:
    """The landmarks, with the mouth's corners moved to the ends of its slit if they are well short of them or past."""
    placed, width, rows = landmarks.copy(), Outline.of(landmarks, MOUTH).width, Outline.rows(MOUTH)[:2]
    reach = 2 * norm(landmarks[rows] - Outline.of(landmarks, MOUTH).centre).max()
    for row, start, outwards in zip(rows, (_INNER_POINT, EDGE_POINTS - 1 - _INNER_POINT), (-1, 1), strict=True):
        # The shortest way from lip to lip turns at the corner.
        way = np.maximum(*(skin.distances(edge[start : start + 1], reach) for edge in (lips.upper, lips.lower)))
        way[outwards * (skin.vertices[:, 0] - landmarks[rows, 0].mean()) < 0] = np.inf
        if np.isfinite(way.min()):
            placed[row] = skin.vertices[way.argmin()]
    change = Outline.of(placed, MOUTH).width / width - 1
    return placed if change > _SHORT_MOUTH or change < -_LONG_MOUTH else landmarks


def _off_the_lip(skin: View, landmarks: Floats) -> Floats:
    """The chin, moved down if it was found on the lip, as on a chinless face; else the jaw would not open."""
    chin, mouth = landmarks[LANDMARK["chin"]], Outline.of(landmarks, MOUTH)
    if norm(chin - mouth.lower) > _NEAREST_CHIN * mouth.width:
        return chin
    row, column = np.round(skin.grid.pixels(mouth.lower)).astype(int)
    rows = np.arange(row, skin.grid.rows)
    profile = np.r_[[chin], skin.grid.points(rows, column, skin.depth[rows, column])]
    return profile[np.abs(norm(profile - mouth.lower) - 2 * _NEAREST_CHIN * mouth.width).argmin()]


def _onto_lids(shell: Shell, points: Floats) -> Floats:
    """An eye's four landmarks, moved out to the border of the eyeball where much more of it shows than they enclose."""
    outline, found = Outline(*points), shell.pieces
    around = ((found.low < outline.centre + 3) & (found.high > outline.centre - 3)).all(1)
    widths = found.high[:, 0] - found.low[:, 0]
    around &= shell.loose & (widths > 0.7 * outline.width) & (widths < 1.5 * EYE_DISTANCE)
    grid = Grid.around(outline.centre[0], outline.centre[2], 0.6 * EYE_DISTANCE, 0.6 * EYE_DISTANCE, _PIXEL)
    pixels = grid.points(np.arange(grid.rows)[:, None], np.arange(grid.columns), 0.0)
    skin = shell.front.depths_around(pixels).min(0)
    for piece in np.flatnonzero(around)[np.argsort(-found.sizes[around])][:_MOST_CANDIDATES]:
        border = _border(found.mesh_of(piece).view(grid), skin, outline)
        if border is not None:
            is_further = dot(border - points, np.array([[-1, 0, 0], [1, 0, 0], [0, 0, 1], [0, 0, -1]])) > 0
            return np.where(is_further[:, None], border, points)
    return points


def _border(eyeball: View, skin: Floats, outline: Outline) -> Floats | None:
    """The four extremes of the piece's part in front of the `skin` depths; None unless that is a far larger eye."""
    expected = outline.covers(eyeball.grid, _PIXEL)
    shown = component(eyeball.depth < skin, expected)
    # A ring of thick lashes is as wide, but open in the middle.
    if shown[expected].mean() < 0.85 or shown.sum() > shown[1:-1, 1:-1].sum():
        return None
    beyond = shown & ~outline.covers(eyeball.grid, _TRACEABLE * outline.width)
    if beyond.sum() < 0.1 * expected.sum() or np.mean(skin[beyond] - eyeball.depth[beyond] > _SOCKET) < 0.5:
        return None
    rim = ndimage.binary_dilation(shown) & ~shown
    steps = skin[rim] - ndimage.maximum_filter(np.where(shown, eyeball.depth, -1e3), 3)[rim]
    if np.mean(steps > _MEETS_SKIN) > 0.3:
        return None
    rows, columns = np.nonzero(shown)
    middle = columns == (columns.min() + columns.max()) // 2
    ends = [columns == columns.min(), columns == columns.max()]
    ends += [middle & (rows == rows[middle].min()), middle & (rows == rows[middle].max())]
    places = eyeball.grid.points(rows, columns, eyeball.depth[shown])
    return np.array([places[end].mean(0) for end in ends])
