"""Measure a finished rig as a rigger would first look at it."""

from dataclasses import dataclass

import numpy as np

from ..anatomy.face import EDGE_POINTS, EYEBALLS, MOUTH, Face
from ..anatomy.outline import Outline
from ..arrays import Floats, swapped
from ..frame import SIDES
from ..geometry.triangle_mesh import TriangleMesh
from ..head import Shapes
from ..keys.names import PLAYED_OVER
from ..keys.plan import slider_names
from ..wrap.correspondence import Correspondence
from .contacts import gap_changes
from .creases import Creases

FOLDS_LIMIT = 0.04


@dataclass(frozen=True)
class Check:
    label: str
    value: float
    unit: str
    limit: float

    @property
    def passed(self) -> bool:
        return self.value <= self.limit


def check_keys(face: Face, shapes: Shapes) -> dict[str, Check]:
    """Those checks that the keys at hand allow. `shapes` are over the face, under their ARKit names."""
    checks = {}

    def pose(name: str) -> Floats:
        names = {name, PLAYED_OVER.get(name)} & set(shapes.names)
        return np.sum([shapes.dense(key, len(face.vertices)) for key in shapes.names if key in names], axis=0)

    blinks = {f"eye.{side}": f"eyeBlink{word}" for word, side in SIDES.items() if f"eyeBlink{word}" in shapes.names}
    if showing := [
        eye_showing(face, opening, pose(key)) for opening, key in blinks.items() if opening not in face.sealed
    ]:
        checks["blink_open"] = Check("Eye left open by a blink", 100 * max(showing), "%", 1.0)
    if {"jawOpen", "mouthClose"} <= set(shapes.names) and MOUTH not in face.sealed:
        gaps = gap_changes(face, MOUTH, pose("mouthClose"))[2:-2, 2]
        checks["lip_seal"] = Check("Lips off their seal with the jaw open", float(np.abs(gaps).max()), "mm", 1.0)
    sliders, skin = slider_names(shapes.names), shapes.at(np.arange(face.skin_count))
    for name, base in PLAYED_OVER.items():
        if {name, base} <= set(sliders):
            skin[shapes.names.index(name)] += skin[shapes.names.index(base)]
    wholes = swapped(skin[[shapes.names.index(name) for name in sliders]])
    checks["folds"] = Check(
        "Smooth edges that a key folds over", 100 * Creases(face).folded_share(wholes), "%", FOLDS_LIMIT
    )
    return checks


def check_wrap(match: Correspondence) -> Check:
    """Over the skin around the eyes and the mouth, where a poor fit would show."""
    face, rows = match.target, match.outer_rows
    near = face.to_edges[rows] < 30
    mean = np.average(match.distances[near], weights=face.skin.areas[rows][near])
    return Check("Mean distance of the wrap", float(mean), "mm", 1.0)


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
