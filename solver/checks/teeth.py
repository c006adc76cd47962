"""Teeth and gums, known by where they stand and what shape they have: each keeps to its jaw, and none bends."""

from collections.abc import Iterator

import numpy as np

from ..anatomy.face import EDGE_POINTS, MOUTH, Part
from ..arrays import Bools, norm
from ..geometry.raster import Grid, rasterise
from ..geometry.rigid import Rigid
from .camera import Camera
from .check import Check
from .mouth import MouthChecks

WRONG_JAW = Check("Teeth or gums on the wrong jaw", 0, "%", 10.0)
TEETH_BENT = Check("Teeth or gums that bend", 0, "%", 2.0)

# As shares of the mouth's width: front teeth lie behind the lips, a bite misses their line, and a root passes it.
_FRONT_TEETH, _BITE, _ROOT = 0.5, 0.03, 0.1
# As shares of the lower lip's drop.
_HELD, _DROPPED = 0.15, 0.3
# The share of the dentures' height, at the top and at the bottom, whose jaw is beyond doubt.
_SURE = 0.3
# Enamel is at least this bright in its darkest channel, and as a share of its brightest.
_ENAMEL_BRIGHTNESS, _ENAMEL_GREYNESS = 0.45, 0.75
# An arch is at least this share of the mouth's width, and a gum is no thicker than this.
_ARCH_WIDTH, _GUM_THICKNESS = 0.6, 0.15
# A gum is at least this share of its teeth's width, and hides this share of them.
_GUM_WIDTH, _ROOTS = 0.9, 0.15
_SAMPLES, _MOST_TONGUES = 200, 8


def check_teeth(mouth: MouthChecks) -> Iterator[tuple[str, Check]]:
    head = mouth.head
    teeth = mouth.contents & (head.parts != Part.TONGUE)
    tongues = np.unique(head.pieces[mouth.contents & ~teeth])
    low, high = head.piece_boxes
    for number in tongues[np.argsort((low - high)[tongues, 0])[:_MOST_TONGUES]]:
        piece = head.pieces == number
        teeth[piece] = _is_arch(mouth, piece) or _is_enamel(mouth, piece) or _holds_teeth(mouth, piece, teeth)
    if teeth.any():
        yield "teeth_bent", _bent(mouth, teeth)
        if mouth.open_key:
            yield from (("wrong_jaw", check) for check in _wrong_jaw(mouth, teeth, mouth.open_key))


def _is_enamel(mouth: MouthChecks, piece: Bools) -> bool:
    """White, on a head whose skin is not."""
    head = mouth.head

    def is_white(chosen: Bools) -> bool:
        triangles = np.flatnonzero(head.triangles_in(chosen))
        paint = head.paint[triangles[:: len(triangles) // _SAMPLES + 1]]
        darkest, brightest = np.sort(paint.of_triangles()[:, :3], axis=1)[:, [0, -1]].T
        white = (darkest > _ENAMEL_BRIGHTNESS) & (darkest > _ENAMEL_GREYNESS * brightest)
        return bool(2 * (white & paint.coloured).sum() > len(white))

    return is_white(piece) and not is_white(head.outer)


def _is_arch(mouth: MouthChecks, piece: Bools) -> bool:
    """Wide, and empty in the middle when seen from above."""
    mesh = mouth.head.mesh.within(piece)[1]
    if not len(mesh) or np.ptp(mesh.vertices[:, 0]) < _ARCH_WIDTH * mouth.width:
        return False
    plan = mesh.vertices[:, [0, 2, 1]]
    middle, quarter = (plan.min(0) + plan.max(0)) / 2, np.ptp(plan, axis=0) / 4
    covered = rasterise(plan, mesh.triangles, Grid.spanning(middle - quarter / 2, middle + quarter / 2, 5))[0] >= 0
    return not covered.any()


def _holds_teeth(mouth: MouthChecks, piece: Bools, teeth: Bools) -> bool:
    """A gum is as wide as its teeth, and covers their roots from the front. A tongue lies inside their arch."""
    head = mouth.head
    lower = teeth & (head.parts != Part.UPPER_TEETH)
    if not lower.any() or np.ptp(head.mesh.vertices[piece, 0]) < _GUM_WIDTH * np.ptp(head.mesh.vertices[lower, 0]):
        return False
    shot = Camera(head, mouth.low, mouth.high, mouth.step, drawn=head.triangles_in(piece | lower)).neutral
    theirs = head.triangles_in(lower)
    covered = head.triangles_in(piece)[shot.hit] & shot.over(theirs, _GUM_THICKNESS * mouth.width)
    return bool(covered.sum() > _ROOTS * (shot.of(theirs).hit >= 0).sum())


def _bent(mouth: MouthChecks, teeth: Bools) -> Check:
    """The furthest that a key takes a piece from a rigid motion, over the mouth's width."""
    head, found = mouth.head, TEETH_BENT
    # Where teeth are joined to the lining, the vertices of the joint belong to both.
    for part in np.unique(head.parts[teeth]):
        rows = np.flatnonzero(teeth & (head.parts == part))
        sample = rows[:: len(rows) // _SAMPLES + 1]
        points, motion = head.mesh.vertices[sample], head.motions(sample).swapaxes(0, 1)
        bends = np.percentile(norm(Rigid.fitted(points, motion).motion(points) - motion), 90, axis=0)
        if (value := 100 * bends.max() / mouth.width) > found.value:
            remedy = mouth.jaw_of(rows) if part not in (Part.UPPER_TEETH, Part.LOWER_TEETH) else None
            found = TEETH_BENT.at(value, head.keys[bends.argmax()], head.rows[rows], remedy)
    return found


def _wrong_jaw(mouth: MouthChecks, teeth: Bools, key: str) -> Iterator[Check]:
    """With the skin taken away, the top of the dentures must stay and their bottom must drop."""
    head, width = mouth.head, mouth.width
    drop = (mouth.edges - head.edges(MOUTH, key))[1, EDGE_POINTS // 2, 2]
    camera = Camera(head, mouth.low, mouth.high, mouth.step, drawn=head.triangles_in(teeth))
    shot, grid = camera.neutral, camera.grid
    x, _, z = np.moveaxis(grid.points(np.arange(grid.rows)[:, None], np.arange(grid.columns), 0.0), -1, 0)
    line = mouth.edges.mean(0)
    shown = shot.depth < np.interp(x, line[:, 0], line[:, 1]) + _FRONT_TEETH * width
    shown &= (x > line[0, 0]) & (x < line[-1, 0])
    if not shown.any() or drop <= 0:
        return
    rank = (np.cumsum(shown, axis=0) / shown.sum(0).clip(1))[shown]
    corners = head.mesh.triangles[shot.hit[shown]]
    drops = -head.motion(key, corners)[..., 2].mean(1) / drop
    pieces, heights = head.pieces[corners[:, 0]], (z - np.interp(x, line[:, 0], line[:, 2]))[shown]
    middles = (np.bincount(pieces, heights) / np.bincount(pieces).clip(1))[pieces]
    upper = (rank < _SURE) & (heights > _BITE * width) & (middles > -_BITE * width)
    lower = (rank > 1 - _SURE) & (heights < -_BITE * width) & (middles < _BITE * width)
    # A single tooth that reaches well past the line is rooted there, however far it overhangs: a buck tooth, or a tusk.
    low, high = (corner[pieces] for corner in head.piece_boxes)
    single, level = high[:, 0] - low[:, 0] < _ARCH_WIDTH * width, z[shown] - heights
    upper &= ~single | (low[:, 2] > level - _ROOT * width)
    lower &= ~single | (high[:, 2] < level + _ROOT * width)
    for sure, wrong, part in ((upper, drops > _DROPPED, Part.UPPER_TEETH), (lower, drops < _HELD, Part.LOWER_TEETH)):
        share = (sure & wrong).sum() / max(sure.sum(), 1)
        yield WRONG_JAW.at(100 * share, key, head.whole_pieces(corners[sure & wrong, 0]), part)
