"""Poses for targets of any topology."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

import numpy as np
from scipy.spatial import cKDTree

from ..anatomy.analysis import Anatomy
from ..anatomy.face import EYEBALLS, Face
from ..arrays import Floats, Ints, transformed
from ..errors import FacewrightError
from ..geometry.mesh import is_same_mesh
from ..geometry.triangle_mesh import TriangleMesh
from ..head import Head
from ..steps import Steps, within
from ..wrap.register import outer_skin, wrap
from .posing import PoseSettings, SolvedPoses, solve_poses, useful_bones
from .settling import Outcome, settle
from .skin import Goal, Skin, rms
from .surface_fit import Guide, SurfaceFit

# A wrap only extrapolates to teeth and linings, so their guide points get this lower weight.
_CARRIED = 0.2
# A fit that leaves less than this fraction of the distance needs no second try.
_CONVINCING = 0.02


@dataclass(frozen=True)
class FitTarget:
    name: str
    mesh: TriangleMesh  # in world space
    placements: tuple[Floats, ...]  # (4, 4) each: the ways in which it may be meant to lie over the skin


@dataclass(frozen=True)
class Fit:
    """Solved poses that have yet to be checked against Blender's evaluated mesh."""

    names: tuple[str, ...]
    skin: Skin  # of the vertices `rows` alone
    rows: slice
    goal: Goal
    solved: SolvedPoses
    wanted: Sequence[Floats] | Floats  # for each name, offsets (n, 3) from standing
    surface: SurfaceFit | None = None

    def outcomes(
        self, standing: Floats, evaluated: Callable[[Floats], Floats], settings: PoseSettings
    ) -> Steps[dict[str, Outcome]]:
        """`evaluated` gives all vertices in a pose, as Blender shows them."""

        def offsets(pose: Floats) -> Floats:
            return (evaluated(pose) - standing)[self.rows]

        if self.surface:
            left = self.surface.errors(standing, standing + self.wanted[0])[1]
            settings = replace(settings, threshold=max(settings.threshold, 0.2 * left))
        found = (
            yield from settle(self.skin, self.goal, self.solved, self.wanted.__getitem__, offsets, settings)
        ).outcomes
        if self.surface:
            before, after, worst = self.surface.errors(standing, evaluated(found[0].pose))
            found = [found[0]._replace(before=before, after=after, worst=worst)]
        return dict(zip(self.names, found, strict=True))


def shares_topology(triangles: Ints, count: int, other: TriangleMesh) -> bool:
    """Quads may be cut along either diagonal, so up to a third of the edges can differ. Bare points are trusted."""
    if len(other) != count or not len(other.triangles):
        return len(other) == count
    sample = other.triangles[:: len(other.triangles) // 500 + 1]
    return is_same_mesh(sample, triangles)


def twin_rows(head: Head, target: TriangleMesh) -> slice | None:
    """The head's vertices that the target is a copy of: all, or those of one object, the nearest if there are two."""
    spans = [slice(0, len(head.vertices)), *(span for _, span in head.spans())]
    copies = [span for span in spans if shares_topology(_triangles_in(head, span), span.stop - span.start, target)]
    return min(copies, key=lambda span: rms(head.vertices[span] - target.vertices), default=None)


def remoteness(head: Head, target: FitTarget) -> float:
    """Roughly how far a target of any topology is from the head."""
    tree, points = cKDTree(head.vertices), target.mesh.vertices[:: len(target.mesh) // 500 + 1]
    return min(tree.query(transformed(matrix, points))[0].mean() for matrix in target.placements)


def fit_twins(skin: Skin, head: Head, rows: slice, targets: Sequence[FitTarget], settings: PoseSettings) -> Steps[Fit]:
    """`head` is the skin's mesh, standing."""
    own, wanted = Skin(skin.rig, skin.vertices[rows], skin.weights[rows]), []
    require_movable(own, head.owners(np.arange(rows.start, rows.stop))[0])
    for target in targets:
        ways = [transformed(matrix, target.mesh.vertices) - head.vertices[rows] for matrix in target.placements]
        wanted.append(min(ways, key=rms).astype(np.float32))
    goal = Goal.joined([own.goal(np.arange(len(offsets)), offsets[None]) for offsets in wanted])
    solved = yield from solve_poses(own, goal, settings)
    return Fit(tuple(target.name for target in targets), own, rows, goal, solved, wanted)


def fit_stranger(
    skin: Skin, head: Head, target: FitTarget, faces: tuple[Anatomy, Anatomy] | None, settings: PoseSettings
) -> Steps[Fit]:
    """A target of another topology. `faces` are the skin's and the target's, if both were found.

    Landmarks can mislead on a strong expression, and closest points on a large motion, so both starts are tried.
    """
    require_movable(skin, head.objects[0])
    if not len(target.mesh.triangles):
        raise FacewrightError(f'"{target.name}" has no faces, and not the vertex count of "{head.objects[0]}"')
    standing = TriangleMesh(head.vertices, head.triangles)

    def placed(matrix: Floats) -> tuple[SurfaceFit, Floats]:
        mesh = TriangleMesh(transformed(matrix, target.mesh.vertices), target.mesh.triangles)
        return SurfaceFit(skin, standing, mesh), matrix

    surface, matrix = min(map(placed, target.placements), key=lambda way: np.median(way[0].first_gaps))
    if not surface.overlaps() and faces and len(target.placements) > 1:
        surface, matrix = placed(np.linalg.inv(faces[0].to_face) @ faces[1].to_face)
    if not surface.overlaps():
        raise FacewrightError(
            f'"{target.name}" has other vertices than "{head.objects[0]}" and is far from it: lay it over'
        )
    solved = yield from within(surface.solve(settings), 0, 0.45)
    before, after, _ = surface.errors(head.vertices, surface.vertices(solved.poses[0]))
    if faces and after > _CONVINCING * before:
        guide = yield from within(wrap_guide(faces[0].face, faces[1].face), 0.45, 0.55)
        to_world = matrix @ np.linalg.inv(faces[1].to_face)
        guide = Guide(faces[0].head_vertices()[guide.rows], transformed(to_world, guide.places), guide.weights)
        guided = yield from within(surface.solve(settings, guide), 0.55, 1)
        plain_error, guided_error, _ = surface.errors(*(surface.vertices(one.poses[0]) for one in (solved, guided)))
        solved = solved if plain_error < guided_error else guided
    return surface_result(target.name, surface, solved)


def surface_result(name: str, surface: SurfaceFit, solved: SolvedPoses) -> Fit:
    wanted, count = surface.skin.offsets(solved.poses), len(surface.standing)
    goal = surface.skin.goal(np.arange(count), wanted)
    return Fit((name,), surface.skin, slice(0, count), goal, solved, wanted, surface)


def wrap_guide(source: Face, target: Face) -> Steps[Guide]:
    """Every vertex of one face, where the wrap puts it on another."""
    places = (yield from wrap(source, target)).vertices.copy()
    weights = np.full(len(places), _CARRIED)
    weights[outer_skin(source)[0]] = 1
    for name in source.balls.keys() & target.balls.keys():
        rows, ours, theirs = source.rows(EYEBALLS[name]), source.balls[name], target.balls[name]
        size = min(theirs.radius / ours.radius, 1.3 * target.width(name) / source.width(name))
        centre = theirs.centre - [0, theirs.radius - size * ours.radius, 0]
        places[rows], weights[rows] = centre + size * (source.vertices[rows] - ours.centre), 1
    return Guide(np.arange(len(places)), places, weights)


def require_movable(skin: Skin, name: str) -> None:
    if not useful_bones(skin).any():
        raise FacewrightError(f'No bone that may be posed moves "{name}": they are locked, controlled or not chosen')


def _triangles_in(head: Head, span: slice) -> Ints:
    first = head.triangles[:, 0]
    return head.triangles[(first >= span.start) & (first < span.stop)] - span.start
