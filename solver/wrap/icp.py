"""Non-rigid iterative closest points."""

from dataclasses import dataclass

import numpy as np
from scipy import sparse

from ..arrays import Floats, dot, smoothstep, unit
from ..geometry.laplace import factor
from ..geometry.mesh import area_vectors, vertex_normals
from ..geometry.proximity import ProximityQuery, SurfacePoints
from ..geometry.triangle_mesh import TriangleMesh
from ..steps import Progress, Steps

# Facing the opposite way counts as being twice this far apart.
NORMAL_AS_MM = 3.0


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
    source_sides, target_sides = sides or (np.zeros(len(source)), np.zeros(len(target)))
    surface = ProximityQuery(target.vertices, target.triangles, np.c_[NORMAL_AS_MM * target.normals, target_sides])
    facing = unit(area_vectors(target.vertices, target.triangles))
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
        matches, triangles, distances = surface.closest(placed, 3, np.c_[NORMAL_AS_MM * normals, source_sides])
        offsets = matches.of(target.vertices) - placed
        # A match that lies to the side, not along the normal, is on the rim of a hole or of the mesh.
        along = dot(offsets, facing[triangles])
        trust = smoothstep(step.reach, step.reach / 2, distances) * smoothstep(
            0.2, 0.7, dot(normals, facing[triangles])
        )
        trust *= smoothstep(0.3, 0.7, (np.abs(along) + 1) / (distances + 1))
        goals = placed + along[:, None] * facing[triangles] - source.vertices
        system = step.stiffness * bending + held + sparse.diags(areas * trust)
        placed = source.vertices + factor(system).solve(pull + (areas * trust)[:, None] * goals)
    return placed
