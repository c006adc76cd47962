"""New bones and skin weights that reproduce shape keys (skinning decomposition, after Le and Deng 2012).

Bone motions and weights are solved alternately on a sample of the vertices: first with affine matrices, which is linear
and fast, then with poses that Blender's bones can take, and at last on every vertex with smooth weights.
"""

from dataclasses import dataclass, replace

import numpy as np
from scipy import sparse
from scipy.linalg import block_diag
from scipy.spatial import cKDTree
from scipy.spatial.distance import cdist

from ..arrays import TINY, Bools, Floats, Ints, dot, norm
from ..head import Shapes
from ..steps import Progress, Steps, finish
from .armature import ArmatureState
from .posing import Poser, PoseSettings
from .regions import ANCHOR, FREE, clusters, rigid_parts, stretch_axes
from .skeleton import Skeleton
from .skin import Skin
from .weights import SMOOTHING_ROUNDS, SMOOTHNESS, Influences, neighbour_means, solve_weights

ROOT = "face"
_SAMPLES_PER_BONE, _FEWEST_SAMPLES = 80, 2500
_AFFINE_ROUNDS, _POSED_ROUNDS = 30, 12
# Alternating least squares converges slowly along one direction, so each step is extrapolated by this factor.
_MOMENTUM = 0.7
_AFFINE_PULL = 1e-3  # the regulariser's weight, towards no motion
# Keeps weights local: the cost of a bone at unit distance, in mean squared errors. It grows with the fourth power.
_DISTANCE_PENALTY = 8.0
_SMALLEST_WEIGHT = 2e-3
_VALUES_PER_CHUNK = 200_000


@dataclass(frozen=True)
class _Points:
    points: Floats  # (n, 4) homogeneous, in a frame where the moving vertices have unit spread
    offsets: Floats  # (n, 3 keys)
    pinned: Ints  # (n,) the only bone of each vertex, or FREE
    masses: Floats  # (n,) how many vertices each stands for

    def __getitem__(self, rows: Ints | Bools) -> "_Points":
        return _Points(self.points[rows], self.offsets[rows], self.pinned[rows], self.masses[rows])

    def residuals(self, influences: Influences, motions: Floats) -> Floats:
        design = influences.design(self.points, len(motions)).astype(np.float32)
        return design @ motions.reshape(4 * len(motions), -1).astype(np.float32) - self.offsets

    def error(self, influences: Influences, motions: Floats) -> float:
        residuals = self.residuals(influences, motions)
        return float(np.average(dot(residuals, residuals), weights=self.masses))


def decompose(
    vertices: Floats, triangles: Ints, shapes: Shapes, count: int, limit: int, scale: str = "FREE"
) -> Steps[Skeleton]:
    """A still root with `count` moving bones under it."""
    yield Progress("Grouping the vertices", 0)
    middle = vertices[shapes.rows].mean(0)
    size = np.sqrt(vertices[shapes.rows].var(0).sum()) or np.abs(shapes.deltas).max()
    scaled = shapes.turned(np.eye(3) / size)
    moving, merged, local, pivots = _moving_vertices((vertices - middle) / size, triangles, scaled, count)
    sample = _sample(moving, max(_SAMPLES_PER_BONE * count, _FEWEST_SAMPLES))
    influences = _seeded(sample, count, len(pivots), min(limit, count + 1))

    before = None
    for done in range(_AFFINE_ROUNDS):
        yield Progress("Placing the bones", 0.05 + 0.35 * done / _AFFINE_ROUNDS)
        pull = _AFFINE_PULL * (1 + 30 * 0.7**done)
        centres, covariances, motions = _affine_motions(sample, influences, count + 1, pull)
        influences, before = _weight_step(sample, influences, motions, before, centres), motions

    skeleton = _skeleton(centres, covariances, motions, pivots)
    rig = ArmatureState.at_rest(skeleton).locking(np.arange(count + 1) == ANCHOR)
    rig.free[: len(pivots) + 1, 2] = False
    before = unknowns = None
    for done in range(_POSED_ROUNDS):
        yield Progress("Solving the weights", 0.4 + 0.35 * done / _POSED_ROUNDS)
        motions, unknowns = _posed_motions(sample, influences, rig, PoseSettings(iterations=5, scale=scale), unknowns)
        influences, before = _weight_step(sample, influences, motions, before, centres), motions

    error, nearest = sample.error(influences, motions), cKDTree(sample.points).query(moving.points)[1]
    influences = _pinned(influences[nearest], moving.pinned, count + 1)
    influences = _reweighted(moving, influences, motions, centres, error, swaps=3)
    around = neighbour_means(moving.points[:, :3], local)
    for done in range(SMOOTHING_ROUNDS):
        yield Progress("Smoothing the weights", 0.8 + 0.2 * done / SMOOTHING_ROUNDS)
        aims = moving.offsets + SMOOTHNESS * (around @ moving.residuals(influences, motions))
        influences = _reweighted(replace(moving, offsets=aims), influences, motions, centres, error * (1 - SMOOTHNESS))
    strong = influences.weights * (influences.weights > _SMALLEST_WEIGHT)
    weights = Influences(influences.bones, strong / strong.sum(0)).matrix(count + 1)[merged]
    weights.eliminate_zeros()
    heads, tails = (ends * size + middle for ends in (skeleton.heads, skeleton.tails))
    return replace(skeleton, heads=heads, tails=tails, weights=weights)


def _moving_vertices(
    vertices: Floats, triangles: Ints, shapes: Shapes, count: int
) -> tuple[_Points, Ints, Ints, list[Floats]]:
    """The moving vertices, their neighbours and one still one. Copies of a vertex along a seam are merged."""
    moves = np.zeros(len(vertices), bool)
    moves[shapes.rows] = True
    kept, touched = moves.copy(), triangles[moves[triangles].any(1)]
    kept[touched] = kept[moves.argmin()] = True
    rows = np.flatnonzero(kept)
    offsets = shapes.at(rows).transpose(1, 2, 0)
    signature = np.c_[vertices[rows], offsets @ np.cos(np.arange(len(shapes.names)))].round(5) + 0.0
    _, first, copies = np.unique(signature, axis=0, return_index=True, return_inverse=True)
    merged = np.full(len(vertices), copies.ravel()[np.searchsorted(rows, moves.argmin())])
    merged[rows] = copies.ravel()
    places, offsets = vertices[rows[first]], offsets[first]
    pinned, pivots = rigid_parts(places, merged[touched], offsets, count // 4)
    moving = _Points(np.c_[places, np.ones(len(first))], offsets.reshape(len(first), -1), pinned, np.ones(len(first)))
    return moving, merged, merged[touched], pivots


def _sample(moving: _Points, size: int) -> _Points:
    """Importance sampling: denser where there is more motion, and sparse on rigid parts."""
    pinned, free, importance = moving.pinned, moving.pinned == FREE, np.sqrt(norm(moving.offsets))
    importance = (importance + 0.2 * importance.mean()) * free
    chances = importance * size / (importance.sum() + TINY) if free.sum() > size else np.sign(importance)
    chances = np.where(pinned > ANCHOR, 60 / np.bincount(pinned + 1)[pinned + 1], chances).clip(0, 1)
    rows = np.flatnonzero(np.random.default_rng(0).random(len(chances)) < chances)
    return replace(moving[rows], masses=1 / chances[rows])


def _seeded(sample: _Points, count: int, rigid: int, slots: int) -> Influences:
    labels, free = sample.pinned.copy(), sample.pinned == FREE
    if free.any():
        soft = sample[free]
        labels[free] = 1 + rigid + clusters(soft.points[:, :3], soft.offsets, soft.masses, count - rigid)
    return _pinned(Influences(np.zeros((slots, len(labels)), int), np.zeros((slots, len(labels)))), labels, count + 1)


def _pinned(influences: Influences, labels: Ints, bones: int) -> Influences:
    """With the whole weight of each vertex that is not FREE on the bone in `labels`."""
    slots, free = np.arange(len(influences.bones))[:, None], labels == FREE
    weights = np.where(free, influences.weights, slots == 0)
    return Influences(np.where(free, influences.bones, (labels + slots) % bones), weights)


def _weight_step(
    sample: _Points, influences: Influences, motions: Floats, before: Floats | None, centres: Floats
) -> Influences:
    ahead = motions if before is None else motions + _MOMENTUM * (motions - before)
    return _reweighted(sample, influences, ahead, centres, sample.error(influences, motions))


def _affine_motions(sample: _Points, influences: Influences, bones: int, pull: float) -> tuple[Floats, Floats, Floats]:
    """The centres and covariances of the bones' vertices, and the least-squares motions (bones, 4, 3 keys)."""
    design = influences.design(sample.points, bones)
    weighted = (sparse.diags(sample.masses) @ design).T.tocsr()
    gram = (weighted @ design).toarray()
    blocks = np.einsum("bibj->bij", gram.reshape(bones, 4, bones, 4)) + 1e-9 * np.diag([1e-2, 1e-2, 1e-2, 1])
    masses = blocks[:, 3, 3]
    centres = blocks[:, 3] / masses[:, None]
    squares = centres[:, :, None] * centres[:, None]
    covariances = (blocks / masses[:, None, None] - squares)[:, :3, :3]
    stiffness = squares + np.diag([1, 1, 1, 0]) * (2 * np.median(np.einsum("bii->b", covariances)) + 1e-6)
    gram += block_diag(*(pull * (masses + masses.mean())[:, None, None] / 2 * stiffness))
    motions = np.zeros((4 * bones, sample.offsets.shape[1]))
    motions[4:] = np.linalg.solve(gram[4:, 4:], weighted[4:] @ sample.offsets)
    return centres[:, :3], covariances, motions.reshape(bones, 4, -1)


def _posed_motions(
    sample: _Points, influences: Influences, rig: ArmatureState, settings: PoseSettings, start: Floats | None
) -> tuple[Floats, Floats]:
    # Scaling a row of the least squares by the root of its mass counts it that many times.
    roots, count = np.sqrt(sample.masses), len(sample.masses)
    weights = Influences(influences.bones, influences.weights * roots).matrix(len(rig.names))
    skin = Skin(rig, sample.points[:, :3], weights)
    goal = skin.goal(np.arange(count), (sample.offsets * roots[:, None]).reshape(count, 3, -1).transpose(2, 0, 1))
    solved = finish(Poser(skin, goal, settings).solve(goal, start))
    return rig.motions(solved.poses), solved.unknowns


def _reweighted(
    moving: _Points, influences: Influences, motions: Floats, centres: Floats, error: float, swaps: int = 1
) -> Influences:
    bones, weights, free = influences.bones.copy(), influences.weights.copy(), np.flatnonzero(moving.pinned == FREE)
    for rows in np.array_split(free, len(free) * len(motions) // _VALUES_PER_CHUNK + 1) if len(free) else ():
        points = moving.points[rows]
        penalties = _DISTANCE_PENALTY * error * cdist(points[:, :3], centres, "sqeuclidean") ** 2
        penalties[:, ANCHOR] = 0
        own = solve_weights(influences[rows], points, moving.offsets[rows], motions, penalties, swaps)
        bones[:, rows], weights[:, rows] = own.bones, own.weights
    return Influences(bones, weights)


def _skeleton(centres: Floats, covariances: Floats, motions: Floats, pivots: list[Floats]) -> Skeleton:
    count = len(centres)
    linear = np.eye(3) + motions.reshape(count, 4, 3, -1)[:, :3].transpose(0, 3, 2, 1)
    axes, heads = stretch_axes(linear, covariances), centres.copy()
    axes[: len(pivots) + 1] = [[1, 0, 0], [0, 0, -1], [0, 1, 0]]
    heads[: len(pivots) + 1] = [np.zeros(3), *pivots]
    names = (ROOT, *(f"{ROOT}_{number:02}" for number in range(1, count)))
    tails = heads + axes[:, :, 1] * np.r_[0.5, np.full(count - 1, 0.1)][:, None]
    parents = np.minimum(np.arange(count) - 1, 0)
    return Skeleton(names, parents, heads, tails, axes[:, :, 2], sparse.csr_matrix((0, count)))
