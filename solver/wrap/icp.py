"""Non-rigid iterative closest points."""

from dataclasses import dataclass

import numpy as np
from scipy import sparse

from ..arrays import Floats
from ..geometry.laplace import factor
from ..geometry.matcher import SurfaceMatcher
from ..geometry.mesh import vertex_normals
from ..geometry.proximity import SurfacePoints
from ..geometry.triangle_mesh import TriangleMesh
from ..steps import Progress, Steps


@dataclass(frozen=True)
class Round:
    stiffness: float  # mm^4: its fourth root is about the smallest detail that can be fitted
    reach: float  # matches further apart than this are ignored


@dataclass(frozen=True)
class Anchors:
    points: SurfacePoints  # on the source
    places: Floats  # (p, 3)
    weights: Floats  # (p,) each pulls as hard as this much area, in mm^2


ROUNDS = (Round(6e4, 45), Round(2e3, 15), Round(80, 5))


def fit_surface(
    source: TriangleMesh,
    target: TriangleMesh,
    anchors: Anchors | None = None,
    sides: tuple[Floats, Floats] | None = None,
    rounds: tuple[Round, ...] = ROUNDS,
) -> Steps[Floats]:
    """The source's vertices (n, 3) drawn onto the target. Both must face outwards and be roughly aligned.

    Each round minimises, over the displacement u,
        sum(area * trust * |x + u - closest|^2) + stiffness * u' L M^-1 L u + sum(weight * |anchor - place|^2).
    `sides` are per-vertex values in mm for the source and the target, which matches must also agree in.
    """
    source_sides, target_sides = sides or (None, None)
    matcher = SurfaceMatcher(target, sides=target_sides)
    areas = np.maximum(source.areas, 0.05)
    bending = source.laplacian @ sparse.diags(1 / areas) @ source.laplacian
    held, pull = sparse.diags(1e-5 * areas), np.zeros_like(source.vertices)
    if anchors:
        at = anchors.points.matrix(len(source))
        held = held + at.T @ sparse.diags(anchors.weights) @ at
        pull = at.T @ (anchors.weights[:, None] * (anchors.places - anchors.points.of(source.vertices)))

    placed = source.vertices
    for done, step in enumerate(rounds):
        yield Progress("Wrapping", done / len(rounds))
        normals = vertex_normals(placed, source.triangles)
        matches = matcher.match(placed, normals, source_sides, fade=(step.reach, step.reach / 2))
        trust, goals = matches.trust, placed + matches.gaps[:, None] * matches.normals - source.vertices
        system = step.stiffness * bending + held + sparse.diags(areas * trust)
        placed = source.vertices + factor(system).solve(pull + (areas * trust)[:, None] * goals)
    return placed
