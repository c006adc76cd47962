"""Trace the edges of lids and lips on a head's own surface, from rough landmarks.

Tracing is done in each opening's chart, so the millimetres here are those of an opening of typical size.
"""

from dataclasses import dataclass, replace

import numpy as np
from scipy import ndimage

from ..arrays import Bools, Floats, Ints, norm
from ..geometry.proximity import ProximityQuery, SurfacePoints
from ..geometry.raster import Grid
from ..geometry.triangle_mesh import TriangleMesh, View
from .face import EDGE_POINTS
from .outline import ROW_STEP, Chart, Outline

# Skin that lies this far behind the lids or lips is seen through the opening.
_SOCKET_DEPTH, _MOUTH_DEPTH = 2.5, 6.0
# No edge of a lid is this far behind the landmarks, whatever a gap beside the eyeball shows.
_BEYOND_LIDS = 7.0
_SMALLEST_EYE_HEIGHT, _SOCKET_WALL = 1.5, 0.2
# Open lips are far apart along the skin. Lips that are closer than this have only a crease between them.
_DEEPEST_CREASE = 22.0


@dataclass(frozen=True)
class Traced:
    upper: SurfacePoints
    lower: SurfacePoints
    sealed: bool
    apart: float = 0  # of lips: how far it is from one to the other along the skin, on average


def trace_lids(skin: TriangleMesh, chart: Chart, eyeball: TriangleMesh | None) -> Traced:
    """The border of the visible eyeball or, failing that, of the hole in the skin."""
    skin, outline, eyeball = chart.mesh(skin), chart.outline, eyeball and chart.mesh(eyeball)
    margin = 0.2 * outline.width
    view = skin.view(outline.grid(141, margin, margin))
    expected, plausible = outline.covers(view.grid), outline.covers(view.grid, margin - 2 * view.grid.step_x)
    lids = outline.at(_column_places(view.grid))[..., 1].max(0)
    hole = (view.depth > lids + _SOCKET_DEPTH) & outline.covers(view.grid, margin / 3)
    region = np.zeros_like(expected)
    if eyeball is not None:
        shown = plausible & (eyeball.view(view.grid).depth < view.depth)
        # An eyeball can have gaps of its own, such as a pupil.
        region = component(shown | (hole & (_filled_columns(shown) | _filled_columns(shown.T).T)), expected)
    if region.any(0).sum() * view.grid.step_x < 0.75 * outline.width:
        region = component(region | hole, expected)
        if region.any():
            walls = _slopes_into_opening(view, outline) & outline.covers(view.grid, 0.5)
            region = component(region | walls, expected)
    filled = np.flatnonzero(region.any(0))
    is_hole = len(filled) * view.grid.step_x > 0.6 * outline.width
    if not is_hole or region.sum(0).max() * ROW_STEP < _SMALLEST_EYE_HEIGHT:
        # An iris that floats on a shallow socket has no sharp border, but lids can still close over it.
        is_open = eyeball is not None and outline.height > _SMALLEST_EYE_HEIGHT and region.any()
        return as_outlined(skin, outline, sealed=not is_open)
    columns = np.linspace(filled[0], filled[-1], EDGE_POINTS).round().astype(int)
    rows = np.where(region[:, columns], np.arange(view.grid.rows)[:, None], np.nan)
    upper, lower = np.nanmin(rows, axis=0).astype(int) - 1, np.nanmax(rows, axis=0).astype(int) + 1
    view = replace(view, hit=np.where(view.depth > lids + _BEYOND_LIDS, -1, view.hit))
    return Traced(_shown_near(view, upper, columns), _shown_near(view, lower, columns), sealed=False)


def trace_lips(skin: TriangleMesh, chart: Chart) -> Traced:
    """The line where, seen from outside, the skin changes from geodesically nearer the upper lip to the lower."""
    outline = chart.outline
    view = chart.mesh(skin).view(outline.grid(EDGE_POINTS, 0, 8))

    def distances(points: SurfacePoints, limit: float) -> Floats:
        return (chart.scale * skin.distances(points, limit / chart.scale)).clip(0, limit)

    columns = np.arange(EDGE_POINTS)
    guess = outline.at(_column_places(view.grid))
    view = replace(view, hit=np.where(view.depth < guess[..., 1].max(0) + _MOUTH_DEPTH, view.hit, -1))
    shown = np.nonzero(view.hit >= 0)
    if not len(shown[0]):
        return as_outlined(view.mesh, outline, sealed=True)
    pixels = view.points(*shown)
    upper, lower = view.grid.pixels(guess)[0].round().astype(int)
    # The first round starts well clear of a lip line that may be misplaced; the second can be exact.
    for clearance in (4.0, 2.0):
        offset = round(clearance / ROW_STEP)
        geodesic = np.full((2, *view.hit.shape), outline.width)
        for side, rows in enumerate((upper - offset, lower + offset)):
            seeds = _shown_near(view, rows[2:-2], columns[2:-2])
            geodesic[side][shown] = pixels.of(distances(seeds, outline.width))
        on_upper, on_lower = (geodesic < geodesic[::-1]) & (geodesic < clearance + 9)
        upper = _found_rows(view.grid.rows - 1 - on_upper[::-1].argmax(0), on_upper.any(0), upper)
        lower = _found_rows(on_lower.argmax(0), on_lower.any(0), lower)
        upper, lower = (rows.clip(0, view.grid.rows - 1) for rows in (upper, lower))
        upper = np.minimum(upper, lower - 1)
    top, bottom = _shown_near(view, upper, columns), _shown_near(view, lower, columns)
    middle, detour = slice(EDGE_POINTS // 3, -EDGE_POINTS // 3), min(0.5 * outline.width, _DEEPEST_CREASE)
    across = bottom.of(distances(top[middle], 2 * detour))
    if across[middle].min() <= detour:
        return as_outlined(view.mesh, outline, sealed=True)
    return Traced(top, bottom, sealed=False, apart=float(across.mean()))


def _found_rows(rows: Ints, found: Bools, guess: Ints) -> Ints:
    """Columns with nothing `found` go by their neighbours if they have them on both sides, and else by the guess."""
    columns = np.flatnonzero(found)
    if not len(columns):
        return guess
    filled, between = guess.copy(), np.arange(columns[0], columns[-1] + 1)
    filled[between] = np.interp(between, columns, rows[columns]).round()
    return filled


def _column_places(grid: Grid) -> Floats:
    return grid.left + grid.step_x * np.arange(grid.columns)


def _slopes_into_opening(view: View, outline: Outline) -> Bools:
    """The walls of a shallow socket, which belong to the opening though they are not deep."""
    middle = outline.at(_column_places(view.grid))[..., 2].mean(0)
    above = view.grid.top - ROW_STEP * np.arange(view.grid.rows)[:, None] > middle
    falls = np.gradient(view.depth.clip(max=1e3), ROW_STEP, axis=0)
    return np.where(above, falls, -falls) > _SOCKET_WALL


def _filled_columns(pixels: Bools) -> Bools:
    """Between the first and the last pixel of each column."""
    return np.maximum.accumulate(pixels) & np.maximum.accumulate(pixels[::-1])[::-1]


def component(pixels: Bools, expected: Bools) -> Bools:
    """The connected region that covers most of `expected`."""
    labels = ndimage.label(pixels)[0]
    overlaps = np.bincount(labels[expected & pixels], minlength=1)
    return pixels & (labels == overlaps.argmax())


def _shown_near(view: View, rows: Ints, columns: Ints) -> SurfacePoints:
    """The surface point at each pixel, or at the nearest pixel that is not empty."""
    rows = rows.clip(0, view.grid.rows - 1)
    if (view.hit[rows, columns] < 0).any():
        steps = view.grid.step_z, view.grid.step_x
        nearest = ndimage.distance_transform_edt(view.hit < 0, steps, return_distances=False, return_indices=True)
        rows, columns = nearest[:, rows, columns]
    return view.points(rows, columns)


def as_outlined(skin: TriangleMesh, outline: Outline, sealed: bool) -> Traced:
    """The outline's parabolas projected onto the skin, for edges that cannot be traced."""
    near = skin.grown(norm(skin.vertices - outline.centre) < outline.width + 10)
    surface = ProximityQuery(skin.vertices, skin.triangles[near[skin.triangles].any(1)])
    upper, lower = outline.at(np.linspace(outline.start[0], outline.end[0], EDGE_POINTS))
    return Traced(surface.closest(upper)[0], surface.closest(lower)[0], sealed)
