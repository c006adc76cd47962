"""Shape keys, and their animation, as poses of a skin."""

from collections.abc import Callable, Collection
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
from scipy import sparse

from ..arrays import TINY, Bools, Floats, Ints, dot, norm, smoothstep
from ..errors import FacewrightError
from ..geometry.mesh import vertex_areas
from ..head import Head, Shapes
from ..steps import Progress, Steps, finish, within
from .armature import ArmatureState, lineage
from .posing import Poser, PoseSettings, SolvedPoses, keyed_axes, solve_poses, useful_bones
from .regions import ANCHOR, rigid_parts
from .settling import Outcome, settle
from .skin import Goal, Skin

# A vertex counts as still if no key moves it by this fraction of the largest motion.
_STILL = 0.01
_MOST_RIGID_PARTS = 8
# A key is facial if the first fraction of its motion lies within the second, in bounding-box diagonals, of the centre
# of the known expressions.
_ON_THE_FACE, _FACE_REACH = 0.8, 0.7
# Every frame of a take gets the same steps, so that its pose is a smooth function of the sliders.
_TAKE_ITERATIONS, _TAKE_PULL = 6, 0.03
_FRAMES_AT_ONCE = 128
# In fractions of a key's largest motion: correctives fade in between these two sizes of residual.
_CORRECTED = (0.003, 0.006)


class BakeResult(NamedTuple):
    outcomes: dict[str, Outcome]
    keyed: Bools  # (bones, 3, 3)
    take: Floats | None  # (frames, bones, 10)
    correctives: Shapes  # at rest, under their keys' names


@dataclass(frozen=True)
class Baked:
    """Solved poses that have yet to be checked against Blender's evaluated mesh."""

    skin: Skin
    shapes: Shapes  # what the keys do to the standing skin
    values: Floats | None  # (frames, keys)
    goal: Goal
    solved: SolvedPoses
    take: Floats | None

    def seen(
        self, evaluated: Callable[[Floats], Floats], settings: PoseSettings, correctives: bool
    ) -> Steps[BakeResult]:
        """`evaluated` gives the vertices in a pose, as Blender shows them."""
        skin, names, standing = self.skin, self.shapes.names, evaluated(self.skin.rig.pose)

        def wanted(key: int) -> Floats:
            return self.shapes.dense(names[key], len(standing))

        def offsets(pose: Floats) -> Floats:
            return evaluated(pose) - standing

        settling = settle(skin, self.goal, self.solved, wanted, offsets, settings)
        outcomes, unknowns, goal = yield from within(settling, 0, 0.5)
        keys = {
            names[key]: corrective
            for key, (pose, *_) in enumerate(outcomes if correctives else ())
            if (corrective := _corrective(skin, pose, wanted(key), offsets(pose))).any()
        }
        take = self.take
        if self.values is not None and not np.array_equal(unknowns, self.solved.unknowns):
            take = yield from within(_take_poses(skin, goal, unknowns, self.values, settings), 0.5, 1)
        named = dict(zip(names, outcomes, strict=True))
        return BakeResult(named, keyed_axes(skin, settings), take, Shapes.from_dense(keys))


def bake(
    skin: Skin, head: Head, shapes: Shapes, values: Floats | None, settings: PoseSettings, chosen: bool = False
) -> Steps[Baked]:
    """`shapes` are keys of the head at rest. Unless the free bones were `chosen`, those of the body are held still."""
    yield Progress("Finding the face's bones", 0)
    body = body_bones(replace(head, vertices=skin.vertices), skin.weights, skin.rig.parents, shapes)
    rig = skin.rig if chosen else skin.rig.locking(body)
    skin = skin.with_locks(_unscaled_rigid_parts(rig, skin, head.triangles, shapes))
    if not (skin.weights[shapes.rows] @ lineage(rig.parents)[:, useful_bones(skin)].any(1)).any():
        raise FacewrightError(
            f'No bone that may be posed moves the face of "{head.owners(shapes.rows)[0]}": '
            "use Add Skeleton, or ask for new bones"
        )
    if not np.allclose(rig.standing, rig.rest, atol=1e-6 * np.abs(rig.rest[:, :3, :3]).max()):
        maps = skin.linear_maps(rig.standing, shapes.rows).astype(np.float32)
        shapes = replace(shapes, deltas=(maps @ shapes.deltas.transpose(1, 2, 0)).transpose(2, 0, 1))
    goal = skin.goal(shapes.rows, shapes.deltas)
    solved = yield from within(solve_poses(skin, goal, settings), 0.1, 1 if values is None else 0.3)
    take = None
    if values is not None:
        take = yield from within(_take_poses(skin, goal, solved.unknowns, values, settings), 0.3, 1)
    return Baked(skin, shapes, values, goal, solved, take)


def off_the_face(vertices: Floats, shapes: Shapes, facial: Collection[str]) -> list[str]:
    """The keys that act mostly outside the space around the `facial` ones, as a muscle's or a body shape's does."""
    energies, points = dot(shapes.deltas, shapes.deltas), vertices[shapes.rows]
    moved = points[energies[np.isin(shapes.names, list(facial))].any(0)]
    if not len(moved):
        return []
    low, high = moved.min(0), moved.max(0)
    inside = norm(points - (low + high) / 2) < _FACE_REACH * norm(high - low)
    away = energies[:, inside].sum(1) <= _ON_THE_FACE * energies.sum(1)
    return [name for name, is_away in zip(shapes.names, away, strict=True) if is_away and name not in facial]


def _unscaled_rigid_parts(rig: ArmatureState, skin: Skin, triangles: Ints, shapes: Shapes) -> Bools:
    """The rig's free axes, without scale on the bones that carry eyeballs or teeth."""
    moving = np.isin(triangles, shapes.rows).all(1)
    local = np.searchsorted(shapes.rows, triangles[moving])
    parts, _ = rigid_parts(skin.vertices[shapes.rows], local, shapes.deltas.transpose(1, 2, 0), _MOST_RIGID_PARTS)
    carriers = (skin.weights[shapes.rows[parts > ANCHOR]] > 0.99).getnnz(0) > 0
    free = rig.free.copy()
    free[lineage(rig.parents)[carriers].any(0), 2] = False
    return free


def body_bones(head: Head, weights: sparse.csr_matrix, parents: Ints, shapes: Shapes) -> Bools:
    """The bones that carry the skull or the body, and those under which the keys move nothing."""
    travel = np.zeros(len(head.vertices))
    travel[shapes.rows] = norm(shapes.deltas).max(0)
    areas, below = vertex_areas(head.vertices, head.triangles) + TINY, lineage(parents)
    held, moved = weights.T @ areas, weights.T @ (areas * (travel > _STILL * travel.max()))
    idle = below.T @ moved <= 0.02 * (below.T @ held)
    trunk = (moved < 0.5 * held) & ((below.T @ moved > moved) | (held - moved > 0.25 * moved.sum()))
    return idle | below[trunk].any(0)


def _take_poses(skin: Skin, keys: Goal, key_unknowns: Floats, values: Floats, settings: PoseSettings) -> Steps[Floats]:
    """Poses (frames, bones, 10) for the keys' values (frames, keys).

    The same linear mix of the keys' poses is nearly right, so each frame starts there and is regularised towards it.
    """
    poser, poses = Poser(skin, keys, replace(settings, threshold=0), _TAKE_PULL), []
    for first in range(0, len(values), _FRAMES_AT_ONCE):
        yield Progress("Baking the animation", first / len(values))
        mix = values[first : first + _FRAMES_AT_ONCE].T
        # The constant term does not steer the solve; this bound on it keeps the cost positive.
        goal = replace(keys, moments=keys.moments @ mix, squares=(np.sqrt(keys.squares) @ np.abs(mix)) ** 2)
        start = key_unknowns @ mix
        poses.append(finish(poser.solve(goal, start, start, _TAKE_ITERATIONS, tolerance=0)).poses)
    return np.concatenate(poses)


def _corrective(skin: Skin, pose: Floats, wanted: Floats, shown: Floats) -> Floats:
    """The rest-space key (n, 3) that skinning in this pose turns into the residual."""
    residual, travel = wanted - shown, norm(wanted).max() + TINY
    kept = smoothstep(_CORRECTED[0] * travel, _CORRECTED[1] * travel, norm(residual))
    rows, key = np.flatnonzero(kept), np.zeros(residual.shape, np.float32)
    maps = skin.linear_maps(skin.rig.matrices(pose), rows)
    transposed = np.swapaxes(maps, 1, 2)
    missing = (residual * kept[:, None])[rows, :, None]
    key[rows] = np.linalg.solve(transposed @ maps + 1e-4 * np.eye(3), transposed @ missing)[..., 0]
    return key
