"""New bones and skin weights that reproduce shape keys (skinning decomposition, after Le and Deng 2012).

Bones' motions and vertices' weights are solved in turn, on a sample of the vertices: first with free matrices, which is
linear and fast, then with poses that Blender's bones can take, and at last on every vertex with smooth weights.
"""

from dataclasses import dataclass, replace

import numpy as np
from scipy import sparse
from scipy.linalg import block_diag
from scipy.spatial import cKDTree
from scipy.spatial.distance import cdist

from ..arrays import TINY, Floats, Ints, dot, norm
from ..head import Shapes
from ..steps import Progress, Steps, finish
from .armature import ArmatureState
from .posing import Poser, PoseSettings
from .regions import ANCHOR, FREE, clusters, rigid_parts, stretch_axes
from .skeleton import Skeleton
from .skin import Skin
from .weights import SMOOTHING_ROUNDS, SMOOTHNESS, Shares, improved, neighbour_means

ROOT = "face"
_SAMPLES_PER_BONE, _FEWEST_SAMPLES = 80, 2500
_FREE_ROUNDS, _POSED_ROUNDS = 30, 12
# Alternating solves creep along the same direction, so each goes this much further than its last step.
_MOMENTUM = 0.7
_FREE_PULL = 1e-3
# The price of a bone as far away as the face is wide, in units of the mean squared error.
_DISTANCE_TOLL = 8.0
_FAINTEST = 2e-3
_VALUES_PER_CHUNK = 200_000


@dataclass(frozen=True)
class _Cloud:
    points: Floats  # (n, 4) homogeneous, in a frame where the moving vertices have unit spread
    offsets: Floats  # (n, 3 keys)
    pinned: Ints  # (n,) the only bone of each vertex, or FREE
    masses: Floats  # (n,) how many vertices each stands for

    def __getitem__(self, rows: Ints | slice) -> "_Cloud":
        return _Cloud(self.points[rows], self.offsets[rows], self.pinned[rows], self.masses[rows])

    def misses(self, shares: Shares, motions: Floats) -> Floats:
        design = shares.design(self.points, len(motions)).astype(np.float32)
        return design @ motions.reshape(4 * len(motions), -1).astype(np.float32) - self.offsets

    def error(self, shares: Shares, motions: Floats) -> float:
        misses = self.misses(shares, motions)
        return float(np.average(dot(misses, misses), weights=self.masses))


def decompose(
    vertices: Floats, triangles: Ints, shapes: Shapes, count: int, influences: int, scale: str = "FREE"
) -> Steps[Skeleton]:
    """A still root with `count` moving bones under it."""
    yield Progress("Grouping the vertices", 0)
    middle = vertices[shapes.rows].mean(0)
    size = np.sqrt(vertices[shapes.rows].var(0).sum()) or np.abs(shapes.deltas).max()
    cloud, merged, local, pivots = _cloud((vertices - middle) / size, triangles, shapes.turned(np.eye(3) / size), count)
    rows, masses = _sample(cloud, max(_SAMPLES_PER_BONE * count, _FEWEST_SAMPLES))
    sample = replace(cloud[rows], masses=masses)
    shares = _first_shares(sample, count, len(pivots), min(influences, count + 1))

    before = None
    for done in range(_FREE_ROUNDS):
        yield Progress("Placing the bones", 0.05 + 0.35 * done / _FREE_ROUNDS)
        centres, spreads, motions = _free_motions(sample, shares, count + 1, _FREE_PULL * (1 + 30 * 0.7**done))
        shares = _reweighted(sample, shares, _ahead(motions, before), centres, sample.error(shares, motions))
        before = motions

    skeleton = _skeleton(centres, spreads, motions, pivots)
    rig = ArmatureState.at_rest(skeleton).holding(np.arange(count + 1) == ANCHOR)
    rig.free[: len(pivots) + 1, 2] = False
    before = unknowns = None
    for done in range(_POSED_ROUNDS):
        yield Progress("Solving the weights", 0.4 + 0.35 * done / _POSED_ROUNDS)
        motions, unknowns = _posed_motions(sample, shares, rig, PoseSettings(iterations=5, scale=scale), unknowns)
        shares = _reweighted(sample, shares, _ahead(motions, before), centres, sample.error(shares, motions))
        before = motions

    error, nearest = sample.error(shares, motions), cKDTree(sample.points).query(cloud.points)[1]
    shares = _pinned(Shares(shares.bones[:, nearest], shares.weights[:, nearest]), cloud.pinned, count + 1)
    shares = _reweighted(cloud, shares, motions, centres, error, swaps=3)
    around = neighbour_means(cloud.points[:, :3], local)
    for done in range(SMOOTHING_ROUNDS):
        yield Progress("Smoothing the weights", 0.8 + 0.2 * done / SMOOTHING_ROUNDS)
        eased = replace(cloud, offsets=cloud.offsets + SMOOTHNESS * (around @ cloud.misses(shares, motions)))
        shares = _reweighted(eased, shares, motions, centres, error * (1 - SMOOTHNESS))
    strong = shares.weights * (shares.weights > _FAINTEST)
    weights = Shares(shares.bones, strong / strong.sum(0)).matrix(count + 1)[merged]
    weights.eliminate_zeros()
    heads, tails = (ends * size + middle for ends in (skeleton.heads, skeleton.tails))
    return replace(skeleton, heads=heads, tails=tails, weights=weights)


def _cloud(vertices: Floats, triangles: Ints, shapes: Shapes, count: int) -> tuple[_Cloud, Ints, Ints, list[Floats]]:
    """The moving vertices, their neighbours and one still one. The copies that a seam makes of a vertex become one."""
    moving = np.zeros(len(vertices), bool)
    moving[shapes.rows] = True
    kept, touched = moving.copy(), triangles[moving[triangles].any(1)]
    kept[touched] = kept[moving.argmin()] = True
    rows = np.flatnonzero(kept)
    offsets = shapes.at(rows).transpose(1, 2, 0)
    signature = np.c_[vertices[rows], offsets @ np.cos(np.arange(len(shapes.names)))].round(5) + 0.0
    _, first, copies = np.unique(signature, axis=0, return_index=True, return_inverse=True)
    merged = np.full(len(vertices), copies.ravel()[np.searchsorted(rows, moving.argmin())])
    merged[rows] = copies.ravel()
    places, offsets = vertices[rows[first]], offsets[first]
    pinned, pivots = rigid_parts(places, merged[touched], offsets, count // 4)
    cloud = _Cloud(np.c_[places, np.ones(len(first))], offsets.reshape(len(first), -1), pinned, np.ones(len(first)))
    return cloud, merged, merged[touched], pivots


def _sample(cloud: _Cloud, size: int) -> tuple[Ints, Floats]:
    """Denser where there is more motion, and sparse on rigid parts."""
    interest = np.sqrt(norm(cloud.offsets))
    interest = (interest + 0.2 * interest.mean()) * (cloud.pinned == FREE)
    chances = interest * size / (interest.sum() + TINY) if (cloud.pinned == FREE).sum() > size else np.sign(interest)
    chances = np.where(cloud.pinned > ANCHOR, 60 / np.bincount(cloud.pinned + 1)[cloud.pinned + 1], chances).clip(0, 1)
    rows = np.flatnonzero(np.random.default_rng(0).random(len(chances)) < chances)
    return rows, 1 / chances[rows]


def _first_shares(sample: _Cloud, count: int, rigid: int, slots: int) -> Shares:
    labels, free = sample.pinned.copy(), sample.pinned == FREE
    if free.any():
        soft = sample[free]
        labels[free] = 1 + rigid + clusters(soft.points[:, :3], soft.offsets, soft.masses, count - rigid)
    return _pinned(Shares(np.zeros((slots, len(labels)), int), np.zeros((slots, len(labels)))), labels, count + 1)


def _pinned(shares: Shares, labels: Ints, bones: int) -> Shares:
    slots = np.arange(len(shares.bones))[:, None]
    free = labels == FREE
    return Shares(np.where(free, shares.bones, (labels + slots) % bones), np.where(free, shares.weights, slots == 0))


def _ahead(motions: Floats, before: Floats | None) -> Floats:
    return motions if before is None else motions + _MOMENTUM * (motions - before)


def _free_motions(sample: _Cloud, shares: Shares, bones: int, pull: float) -> tuple[Floats, Floats, Floats]:
    """The centres and covariances of the bones' vertices, and the least-squares motions (bones, 4, 3 keys)."""
    design = shares.design(sample.points, bones)
    weighted = (sparse.diags(sample.masses) @ design).T.tocsr()
    gram = (weighted @ design).toarray()
    blocks = np.einsum("bibj->bij", gram.reshape(bones, 4, bones, 4)) + 1e-9 * np.diag([1e-2, 1e-2, 1e-2, 1])
    masses = blocks[:, 3, 3]
    centres = blocks[:, 3] / masses[:, None]
    squares = centres[:, :, None] * centres[:, None]
    spreads = (blocks / masses[:, None, None] - squares)[:, :3, :3]
    stiffness = squares + np.diag([1, 1, 1, 0]) * (2 * np.median(np.einsum("bii->b", spreads)) + 1e-6)
    gram += block_diag(*(pull * (masses + masses.mean())[:, None, None] / 2 * stiffness))
    motions = np.zeros((4 * bones, sample.offsets.shape[1]))
    motions[4:] = np.linalg.solve(gram[4:, 4:], weighted[4:] @ sample.offsets)
    return centres[:, :3], spreads, motions.reshape(bones, 4, -1)


def _posed_motions(
    sample: _Cloud, shares: Shares, rig: ArmatureState, settings: PoseSettings, start: Floats | None
) -> tuple[Floats, Floats]:
    # Scaling a row of the least squares by the root of its mass counts it that many times.
    roots, count = np.sqrt(sample.masses), len(sample.masses)
    skin = Skin(rig, sample.points[:, :3], replace(shares, weights=shares.weights * roots).matrix(len(rig.names)))
    goal = skin.goal(np.arange(count), (sample.offsets * roots[:, None]).reshape(count, 3, -1).transpose(2, 0, 1))
    solved = finish(Poser(skin, goal, settings).solve(goal, start))
    return rig.motions(solved.poses), solved.unknowns


def _reweighted(
    cloud: _Cloud, shares: Shares, motions: Floats, centres: Floats, error: float, swaps: int = 1
) -> Shares:
    bones, weights, free = shares.bones.copy(), shares.weights.copy(), np.flatnonzero(cloud.pinned == FREE)
    for rows in np.array_split(free, len(free) * len(motions) // _VALUES_PER_CHUNK + 1) if len(free) else ():
        points = cloud.points[rows]
        tolls = _DISTANCE_TOLL * error * cdist(points[:, :3], centres, "sqeuclidean") ** 2
        tolls[:, ANCHOR] = 0
        own = improved(Shares(bones[:, rows], weights[:, rows]), points, cloud.offsets[rows], motions, tolls, swaps)
        bones[:, rows], weights[:, rows] = own.bones, own.weights
    return Shares(bones, weights)


def _skeleton(centres: Floats, spreads: Floats, motions: Floats, pivots: list[Floats]) -> Skeleton:
    count = len(centres)
    linear = np.eye(3) + motions.reshape(count, 4, 3, -1)[:, :3].transpose(0, 3, 2, 1)
    axes, heads = stretch_axes(linear, spreads), centres.copy()
    axes[: len(pivots) + 1] = [[1, 0, 0], [0, 0, -1], [0, 1, 0]]
    heads[: len(pivots) + 1] = [np.zeros(3), *pivots]
    names = (ROOT, *(f"{ROOT}_{number:02}" for number in range(1, count)))
    tails = heads + axes[:, :, 1] * np.r_[0.5, np.full(count - 1, 0.1)][:, None]
    return Skeleton(
        names, np.minimum(np.arange(count) - 1, 0), heads, tails, axes[:, :, 2], sparse.csr_matrix((0, count))
    )
