"""Checks that need only the face: its lids and lips meet, its skin does not fold, and the wrap fitted it."""

import numpy as np

from ..anatomy.face import EDGE_POINTS, EYEBALLS, MOUTH, OPENINGS, Face
from ..anatomy.outline import Outline
from ..arrays import Floats, Ints, swapped
from ..constraints.contacts import gap_changes
from ..constraints.creases import Creases
from ..frame import SIDES
from ..geometry.raster import Grid
from ..geometry.triangle_mesh import TriangleMesh
from ..head import Shapes
from ..keys.names import PLAYED_OVER
from ..keys.plan import slider_names
from ..wrap.correspondence import Correspondence
from .check import Check, worst

FOLDS_LIMIT = 0.04
BLINK_OPEN = Check("Eye left open by a blink", 0, "%", 1.0)
LIP_SEAL = Check("Lips off their seal with the jaw open", 0, "mm", 1.0)
FOLDS = Check("Smooth edges that a key folds over", 0, "%", FOLDS_LIMIT)
WRAP_DISTANCE = Check("Mean distance of the wrap", 0, "mm", 1.0)
# In millimetres: the skin around the openings, and the pixels in which it is seen.
_AROUND_OPENINGS, _PIXEL = 30.0, 1.0


def check_keys(face: Face, shapes: Shapes) -> dict[str, Check]:
    """Those checks that the keys at hand allow. `shapes` are over the face, under their ARKit names."""
    checks = {}

    def pose(name: str) -> Floats:
        names = {name, PLAYED_OVER.get(name)} & set(shapes.names)
        return np.sum([shapes.dense(key, len(face.vertices)) for key in shapes.names if key in names], axis=0)

    def rim(opening: str) -> Ints:
        return np.unique([face.curves[name].corners for name in OPENINGS[opening]])

    blinks = {f"eye.{side}": f"eyeBlink{word}" for word, side in SIDES.items() if f"eyeBlink{word}" in shapes.names}
    if blink := worst(
        BLINK_OPEN.at(100 * eye_showing(face, opening, pose(key)), key, rim(opening))
        for opening, key in blinks.items()
        if opening not in face.sealed
    ):
        checks["blink_open"] = blink
    if {"jawOpen", "mouthClose"} <= set(shapes.names) and MOUTH not in face.sealed:
        gaps = gap_changes(face, MOUTH, pose("mouthClose"))[2:-2, 2]
        checks["lip_seal"] = LIP_SEAL.at(np.abs(gaps).max(), "mouthClose", rim(MOUTH))
    sliders, skin = slider_names(shapes.names), shapes.at(np.arange(face.skin_count))
    for name, base in PLAYED_OVER.items():
        if {name, base} <= set(sliders):
            skin[shapes.names.index(name)] += skin[shapes.names.index(base)]
    wholes, creases = swapped(skin[[shapes.names.index(name) for name in sliders]]), Creases(face)
    (edges, poses), checks["folds"] = creases.folded(wholes), FOLDS
    if len(poses):
        share, most = creases.share(len(poses), len(sliders)), np.bincount(poses).argmax()
        checks["folds"] = FOLDS.at(100 * share, sliders[most], np.unique(edges[poses == most]))
    return checks


def check_wrap(match: Correspondence) -> Check:
    """Over the skin that shows around the eyes and the mouth. Hidden pockets have nothing to fit, and need no fit."""
    face, near = match.target, match.target.to_edges[match.outer_rows] < _AROUND_OPENINGS
    rows, distances = match.outer_rows[near], match.distances[near]
    points = face.vertices[rows]
    (x, _, z), (half_width, _, half_height) = (points.min(0) + points.max(0)) / 2, np.ptp(points, axis=0) / 2
    front = face.skin.view(Grid.around(x, z, half_width, half_height, _PIXEL))
    shown = points[:, 1] < front.depths_around(points).max(0) + _PIXEL
    mean = np.average(distances[shown], weights=face.skin.areas[rows[shown]])
    return WRAP_DISTANCE.at(mean, "", rows[shown & (distances > WRAP_DISTANCE.limit)])


def eye_showing(face: Face, opening: str, delta: Floats) -> float:
    """The share of the resting opening in which something other than a lid is foremost."""
    upper, lower = face.edges(opening)
    middle = EDGE_POINTS // 2
    grid = Outline(upper[0], upper[-1], upper[middle], lower[middle]).grid(48, 0, 2)
    x, _, z = np.moveaxis(grid.points(np.arange(grid.rows)[:, None], np.arange(grid.columns), 0.0), -1, 0)
    inside = (z < np.interp(x, upper[:, 0], upper[:, 2])) & (z > np.interp(x, lower[:, 0], lower[:, 2]))
    posed, lids = face.vertices + delta, face.skin.triangles[~face.lining[face.skin.triangles].all(1)]
    rows, eyeball = face.mesh_of(EYEBALLS[opening])
    behind = TriangleMesh(posed[rows], eyeball.triangles).view(grid).depth
    return float((TriangleMesh(posed, lids).view(grid).depth >= behind)[inside].mean())
