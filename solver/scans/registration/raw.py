"""Retopologise a scan: pose the rig by the recipe, and wrap that onto it."""

import numpy as np
from scipy import sparse
from scipy.sparse.linalg import LinearOperator, cg

from ...anatomy.face import MOUTH, Face, Part
from ...arrays import TINY, Bools, Floats, dot, norm, smoothstep
from ...geometry.laplace import Diffusion, factor
from ...geometry.matcher import Matches, SurfaceMatcher
from ...geometry.mesh import geodesics, vertex_normals
from ...geometry.triangle_mesh import TriangleMesh
from ...steps import Progress, Steps, within
from ...wrap.icp import Round, fit_surface
from ..cells import Cells
from .align import weighted_samples
from .raw_alignment import RIM_SLACK

_CELL_SPACING = 9.0
_SAMPLES = 3000
_BEHIND_EARS = 110.0
# Stiffness in mm^2, and the gap in mm beyond which a match counts for little.
_SLIDES = ((6, 10), (2, 6), (0.6, 4), (0.3, 2), (0.2, 1.5), (0.1, 1), (0.06, 0.7), (0.06, 0.5))
_ROUNDS_PER_FACTORING = 4
_REACH, _BENDING_LENGTH = 120.0, 15.0
# The recipe's pose is only a guess, so this fraction of its own stretching is penalised too.
_POSE_STRAIN = 0.35
_DETAIL = (Round(3, 3),)
_STILL_RADIUS, _STILL_GAP, _STILL_PULL, _STILL_POSE = 8.0, 0.03, 1e-4, 0.2
_HOLE_FADE = 8.0
_INSIDE_LIPS = 12.0
# A change of the pose's strength is this share as free as a shift of the same length.
_ALONG_POSE = 0.6


def wrap_scan(face: Face, cells: Cells, scan: TriangleMesh, rest: Floats, pose: Floats) -> Steps[tuple[Floats, Floats]]:
    """The skin (n, 3) on a scan that is in place, and how far the scan shows each vertex (n,).

    `pose` (n, 3) is the recipe's motion, which leads from `rest` to about the scan.
    """
    outer = ~face.lining & (face.parts[: face.skin_count] == Part.SKIN)
    target = SurfaceMatcher(scan)
    # The insides of the lips show where the mouth's corners and its slit are, if the scan has them.
    steering = outer | (face.edge_distances[MOUTH].min(0) < _INSIDE_LIPS)
    placed = yield from within(_slid(cells.spaced(_CELL_SPACING), steering, target, rest, pose), 0, 0.8)
    rows, mesh = TriangleMesh(placed, face.skin.triangles).within(face.skin.grown(outer))
    placed[rows] = yield from within(fit_surface(mesh, scan, rounds=_DETAIL), 0.8, 1)

    *_, gaps, trust = target.match(placed[rows], vertex_normals(placed[rows], mesh.triangles), slack=RIM_SLACK)
    shown = rows[(trust > 0.5) & (np.abs(gaps) < 1) & outer[rows]]
    if not len(shown):
        return placed, np.zeros(len(placed))
    return placed, smoothstep(_HOLE_FADE, _HOLE_FADE / 4, geodesics(face.skin.graph, shown, _HOLE_FADE)[0])


def _slid(cells: Cells, steering: Bools, target: SurfaceMatcher, rest: Floats, pose: Floats) -> Steps[Floats]:
    """Point-to-plane ICP, so that the skin slides until its features meet the scan's.

    A scan constrains only motion along its normals. Each cell therefore has a fourth unknown, a gain on the recipe's
    pose, through which the normal part of a motion sets its tangential part.
    """
    skin, count = cells.skin, len(cells.areas)
    density = np.sqrt(skin.areas) * steering * (skin.vertices[:, 1] < _BEHIND_EARS)
    rows, repeats = np.unique(weighted_samples(density, _SAMPLES), return_counts=True)
    areas = repeats * np.sqrt(skin.areas[rows]) * density.sum() / _SAMPLES
    to_cells = cells.blend[rows].T.tocsr()
    along = _ALONG_POSE * pose / (cells.blurred(norm(pose)[None])[0, :, None] + 0.5)

    links = cells.mesh.laplacian
    links = links + _BENDING_LENGTH**2 * links @ sparse.diags(1 / np.maximum(cells.areas, cells.spacing**2 / 2)) @ links
    coarse_pose = np.c_[cells.means(pose[None])[0], np.zeros(count)]
    strain = _POSE_STRAIN * (links @ coarse_pose).ravel()
    at_rest = target.match(rest[rows], vertex_normals(rest, skin.triangles)[rows], slack=RIM_SLACK)
    pinned = np.outer(_stillness(cells, to_cells, areas, at_rest, norm(coarse_pose)), [1, 1, 1, 0]).ravel()
    smooth = sparse.kron(links + sparse.diags(cells.areas / _REACH**2), sparse.identity(4), "csr")
    state = np.zeros((count, 4))
    for done, (stiffness, tolerance) in enumerate(_SLIDES):
        yield Progress("Wrapping a scan", done / len(_SLIDES))
        moved = cells.blend @ state
        placed = rest + pose + moved[:, :3] + moved[:, 3:] * along
        *_, facing, gaps, trust = target.match(
            placed[rows], vertex_normals(placed, skin.triangles)[rows], slack=RIM_SLACK
        )
        slopes = np.c_[facing, dot(facing, along[rows])]
        pull = (areas * trust / (1 + (gaps / tolerance) ** 2))[:, None] * slopes
        # Lumping the matches into their cells overstates the curvature of the energy, which only damps the step.
        blocks = (to_cells @ (pull[:, :, None] * slopes[:, None]).reshape(-1, 16)).reshape(-1, 4, 4)
        system = sparse.bsr_matrix((blocks, np.arange(count), np.arange(count + 1))).tocsr() + stiffness * smooth
        system += sparse.diags(pinned)
        force = (to_cells @ (pull * gaps[:, None])).ravel() - stiffness * (smooth @ state.ravel() + strain)
        force -= pinned * state.ravel()
        # Factoring is the cost, and an earlier round's factors are a good preconditioner.
        if done % _ROUNDS_PER_FACTORING == 0:
            earlier = _preconditioner(system)
        state += cg(system, force, rtol=1e-3, maxiter=8, M=earlier)[0].reshape(-1, 4)
    moved = cells.interpolated(state.T).T
    return rest + pose + moved[:, :3] + moved[:, 3:] * along


def _preconditioner(system: sparse.csr_matrix) -> LinearOperator:
    factors = factor(system.astype(np.float32))
    return LinearOperator(system.shape, lambda force: factors.solve(force.astype(np.float32)), dtype=float)


def _stillness(cells: Cells, to_cells: sparse.csr_matrix, areas: Floats, at_rest: Matches, posed: Floats) -> Floats:
    """How hard each cell is held. Skin seldom slides where no key moves it and the scan lies on the neutral."""
    gaps = np.minimum(np.abs(at_rest.gaps) + 1 - at_rest.trust, 3)
    sums = to_cells @ (areas[:, None] * np.c_[gaps, np.ones(len(gaps))])
    blur = Diffusion(cells.mesh.vertices, cells.mesh.triangles, _STILL_RADIUS)
    gap, shown, moved = blur(np.c_[sums, posed]).T
    return _STILL_PULL * sums[:, 1] * smoothstep(_STILL_POSE, 0, moved) / (gap / (shown + TINY) + _STILL_GAP) ** 2
