"""Find the head in a scan of another topology."""

from collections.abc import Callable
from contextlib import suppress

import numpy as np
from scipy.spatial.transform import Rotation

from ...anatomy.face import Face
from ...arrays import TINY, Floats, dot, norm, transformed, unit
from ...errors import FacewrightError
from ...geometry.matcher import SurfaceMatcher
from ...geometry.rigid import affine, best_similarity
from ...geometry.triangle_mesh import TriangleMesh
from ...geometry.weld import consistently_wound
from ...head import Head
from ...steps import Progress, Steps
from .align import Alignment, weighted_samples

LandmarkFinder = Callable[[Head], Steps[Floats]]

RIM_SLACK = 0.5
_SAMPLES = 1500
_TOLERANCES = (30, 20, 12, 8, 5, 3, 2, 1, 1, 0.5, 0.3, 0.2, 0.15, 0.1)
_FIRST_WITH_SCALE = 4
_STILL_SHARE = 0.4
# A fit this good is the right one, and no other start is tried.
_GOOD_FIT = 0.4
_FACE_CENTRE, _FACE_RADIUS, _LEAST_COVER = np.array([0, -10, -35.0]), 65.0, 0.5


def place_scan(
    face: Face, posed: TriangleMesh, still: Floats, scan: Head, to_face: Floats, finder: LandmarkFinder
) -> Steps[tuple[TriangleMesh, float]]:
    """The scan on the `posed` skin and facing outwards, and the misfit of the parts that `still` (n,) weights.

    It is tried as it lies, then moved onto the head, then by its own landmarks, which allow any pose and scale.
    """
    mesh = TriangleMesh(transformed(to_face, scan.vertices), consistently_wound(scan.triangles))
    target, outer = SurfaceMatcher(mesh, 0), posed.areas * ~face.lining
    chosen = weighted_samples(outer, _SAMPLES)
    points, normals, weights = posed.vertices[chosen], posed.normals[chosen], still[chosen] / posed.areas[chosen]
    best = _fitted(target, points, normals, weights, np.eye(4))
    if best.misfit > _GOOD_FIT:
        yield Progress("Looking for the face in a scan", 0)
        shift = affine(np.eye(3), np.average(mesh.vertices, axis=0, weights=mesh.areas + TINY) - points.mean(0))
        best = min(best, _fitted(target, points, normals, weights, shift), key=lambda fit: fit.misfit)
    if best.misfit > _GOOD_FIT:
        with suppress(FacewrightError):
            landmarks = transformed(to_face, (yield from finder(scan)))
            start = best_similarity(face.landmarks, landmarks)
            # Tolerances are the face's millimetres, so the scan is brought to the face rather than the reverse.
            moved = SurfaceMatcher(TriangleMesh(transformed(np.linalg.inv(start), mesh.vertices), mesh.triangles), 0)
            if (found := _fitted(moved, points, normals, weights, np.eye(4))).misfit < best.misfit:
                best, target = found, moved
    turned = normals @ best.matrix[:3, :3].T
    matches = target.match(transformed(best.matrix, points), unit(turned), slack=RIM_SLACK)
    inside_out = matches.trust @ dot(turned, matches.normals) < 0
    placed = transformed(np.linalg.inv(best.matrix), target.mesh.vertices)
    return TriangleMesh(placed, mesh.triangles[:, ::-1] if inside_out else mesh.triangles), best.misfit


def _fitted(target: SurfaceMatcher, points: Floats, normals: Floats, weights: Floats, matrix: Floats) -> Alignment:
    """Point-to-plane ICP of the face's samples onto the scan, with a shrinking tolerance."""
    misfit = np.inf
    for step, tolerance in enumerate(_TOLERANCES):
        placed = transformed(matrix, points)
        *_, facing, gaps, trust = target.match(placed, unit(normals @ matrix[:3, :3].T), slack=RIM_SLACK)
        shown = weights * trust
        if shown.sum() < TINY:
            return Alignment(matrix, np.inf)
        misfit = float(np.quantile(np.abs(gaps)[weighted_samples(shown, _SAMPLES)], _STILL_SHARE))
        # At first the whole face steers, since the cranium alone is a ball that can turn any way.
        pull = (shown + tolerance / _TOLERANCES[0] * trust) / (1 + (gaps / max(tolerance, 2 * misfit)) ** 2) ** 2
        centre = placed.mean(0)
        arms = (placed - centre) / 100
        slopes = np.c_[facing, np.cross(arms, facing), dot(arms, facing) * (step >= _FIRST_WITH_SCALE)]
        system = slopes.T @ (pull[:, None] * slopes)
        change = np.linalg.solve(system + (1e-5 * system.trace() + TINY) * np.eye(7), slopes.T @ (pull * gaps))
        linear = np.exp(change[6].clip(-5, 5) / 100) * Rotation.from_rotvec(change[3:6] / 100).as_matrix()
        matrix = affine(linear, centre + change[:3] - linear @ centre) @ matrix
    on_face = norm(points - _FACE_CENTRE) < _FACE_RADIUS
    covered = (trust * (np.abs(gaps) < 10))[on_face].mean() > _LEAST_COVER
    return Alignment(matrix, misfit if covered else np.inf)
