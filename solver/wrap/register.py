"""Lay one face over another: as a whole, then feature by feature, then skin onto skin."""

from dataclasses import dataclass

import numpy as np

from ..anatomy.brows import TALL_EYE, brow_rows
from ..anatomy.face import EDGE_POINTS, EYEBALLS, MOUTH, OPENINGS, Face
from ..arrays import Bools, Floats, Ints, norm, transformed
from ..frame import TIPS
from ..geometry.mesh import is_same_mesh
from ..geometry.proximity import ProximityQuery, SurfacePoints
from ..geometry.rigid import best_similarity
from ..geometry.triangle_mesh import TriangleMesh
from ..geometry.warp import interpolated
from ..steps import Steps
from .icp import Anchors, fit_surface

SIDE_AS_MM = 4.0
_HIGHEST_BROW = 18.0
_EDGE_WEIGHT, _TIP_WEIGHT = 15.0, 15.0


@dataclass(frozen=True)
class Wrap:
    vertices: Floats  # (n, 3) every vertex of the source; only its outer skin is fitted, the rest is carried along
    twins: Ints | None  # where the skins share a topology: each target skin vertex's source vertex, or -1


def outer_skin(face: Face) -> tuple[Ints, TriangleMesh]:
    """The skin without its linings, but with the whole of its edge curves."""
    kept: Bools = face.skin.grown(~face.lining)
    for names in OPENINGS.values():
        for name in names:
            kept[face.curves[name].corners] = True
    return face.skin.within(kept)


def warped(source: Face, target: Face, points: Floats) -> Floats:
    """Points around the source, carried to the target by the smooth warp that makes their features coincide."""
    ours, theirs = _features(source), _features(target)
    spreads = [norm(face.landmarks - face.landmarks.mean(0)).mean() for face in (source, target)]
    similarity = best_similarity(source.landmarks, target.landmarks, size=spreads[1] / spreads[0])
    ours = transformed(similarity, ours)
    for opening in EYEBALLS:
        # A tall eye would push the brow far up the forehead, and a blink would then draw all the skin below it down.
        if target.height(opening) > TALL_EYE and (curve := source.curves.get(f"brow{opening[-2:]}")):
            brow = transformed(similarity, curve.of(source.vertices)[EDGE_POINTS // 4 : -1 : EDGE_POINTS // 4])
            placed = interpolated(ours, theirs, brow)
            if (excess := placed[1, 2] - _brow_height(target, opening)) > 0:
                ours, theirs = np.r_[ours, brow], np.r_[theirs, placed - [0, 0, excess]]
    return interpolated(ours, theirs, transformed(similarity, points))


def wrap(source: Face, target: Face) -> Steps[Wrap]:
    vertices = warped(source, target, source.vertices)
    twins = _shared_vertices(source, target)
    if twins is not None:
        vertices[twins[twins >= 0]] = target.skin.vertices[twins >= 0]
        return Wrap(vertices, twins)

    (rows, ours), (their_rows, theirs) = outer_skin(source), outer_skin(target)
    tips = ProximityQuery(source.skin.vertices, rows[ours.triangles]).closest(source.landmarks[TIPS])[0]
    names = [name for pair in OPENINGS.values() for name in pair]
    points = SurfacePoints.joined([*(source.curves[name] for name in names), tips])
    places = np.concatenate([*(target.curves[name].of(target.vertices) for name in names), target.landmarks[TIPS]])
    weights = np.r_[np.full(len(places) - len(TIPS), _EDGE_WEIGHT), np.full(len(TIPS), _TIP_WEIGHT)]
    anchors = Anchors(SurfacePoints(np.searchsorted(rows, points.corners), points.weights), places, weights)
    sides = SIDE_AS_MM * source.sides[rows], SIDE_AS_MM * target.sides[their_rows]
    vertices[rows] = yield from fit_surface(TriangleMesh(vertices[rows], ours.triangles), theirs, anchors, sides)
    return Wrap(vertices, None)


def _brow_height(face: Face, opening: str) -> float:
    """That of the face's own brow over the middle of the eye, or the most that a painted one is likely to have."""
    x, _, lid = face.edges(opening)[0, EDGE_POINTS // 2]
    brow = face.vertices[brow_rows(face, opening)]
    if not len(brow):
        return lid + _HIGHEST_BROW
    return float(np.average(brow[:, 2], weights=1 / (1 + (brow[:, 0] - x) ** 2)))


def _features(face: Face) -> Floats:
    """Lips touch, so only the line between them can guide a warp of space."""
    points = [face.landmarks[TIPS]]
    for opening in OPENINGS:
        edges = face.edges(opening)
        middle = edges.mean(0)
        points += [middle[::4]] if opening == MOUTH else [middle[[0, -1]], *edges[:, 8:-1:8]]
    return np.concatenate(points)


def _shared_vertices(source: Face, target: Face) -> Ints | None:
    by_id = np.full(max(source.ids.max(), target.ids.max()) + 1, -1)
    by_id[source.ids] = np.arange(source.skin_count)
    twins = by_id[target.ids]
    sample = target.skin.triangles[:: max(len(target.skin.triangles) // 500, 1)]
    if not is_same_mesh(twins[sample], source.skin.triangles):
        return None
    # The same grid can be sculpted into faces whose features lie on different vertices.
    placed = np.full((source.skin_count, 3), np.inf)
    placed[twins[twins >= 0]] = target.skin.vertices[twins >= 0]
    misses = [np.median(norm(source.edges(opening, placed) - target.edges(opening))) for opening in OPENINGS]
    return twins if np.max(misses) < 2.5 else None
