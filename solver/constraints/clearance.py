"""Keep lids outside the eyeballs and lips outside the teeth."""

import numpy as np
from scipy import sparse
from scipy.spatial import cKDTree

from ..anatomy.face import EDGE_POINTS, EDGE_REACH, OPENINGS, Face, Part
from ..arrays import Bools, Floats, Ints, cells, norm, smoothstep, unit
from ..geometry.proximity import SurfacePoints
from ..geometry.raster import Grid
from ..geometry.rigid import Rigid
from ..geometry.triangle_mesh import TriangleMesh

_PIXELS, _PROBES = 56, 64
# A triangle's corner, an edge's middle and its centre: on a coarse mesh it is the middles that cut through.
_SAMPLES = np.array([[1, 0, 0], [0, 0.5, 0.5], [0.5, 0, 0.5], [1 / 3] * 3])
_NEIGHBOURS, _BURIED = 14, 0.6
# No human eyeball stands this far in front of its lids.
_SHALLOW = 2.5
_LEFT_TO_PUSH = 0.1  # of the eye's width


class Obstacle:
    """A rigid part, the face's vertices `rows`, as its distance from `centre` in every forward direction."""

    def __init__(self, rows: Ints, mesh: TriangleMesh, centre: Floats) -> None:
        self.mesh, self.centre = mesh, centre
        few = slice(None, None, len(rows) // _PROBES + 1)
        self._probes, self._probe_rest = rows[few], mesh.vertices[few]
        flat = self._flattened(mesh.vertices)
        _, front = TriangleMesh(flat, mesh.triangles).within(unit(mesh.vertices - centre)[:, 1] < 0.3)
        low, high = (front.vertices.min(0), front.vertices.max(0)) if len(front) else (np.zeros(3), np.ones(3))
        self._view = front.view(Grid.spanning(low, high, _PIXELS))

    def carrier(self, motion: Floats) -> Rigid:
        """How each pose of the face's `motion` (n, poses, 3) moves it."""
        return Rigid.fitted(self._probe_rest, motion[self._probes])

    def clearance(self, points: Floats) -> Floats:
        """How far outside the part each point (..., 3) is; inf where the part is not under it."""
        flat = self._flattened(points.reshape(-1, 3))
        return (self._view.depths_around(flat).min(0) - flat[:, 1]).reshape(points.shape[:-1])

    def _flattened(self, points: Floats) -> Floats:
        """Stereographic in X and Z, with the outermost surface nearest in Y."""
        offsets = points - self.centre
        radii = norm(offsets)
        flat = offsets / np.maximum(radii - offsets[:, 1], 1e-6)[:, None]
        flat[:, 1] = -radii
        return flat


def drape(face: Face, opening: str, eyeball: TriangleMesh, motion: Floats, among: Bools | bool) -> None:
    """Bring lids that pass deep through a bulging eyeball forwards, to where a push from its centre can do the rest."""
    low, high = eyeball.vertices.min(0), eyeball.vertices.max(0)
    if low[1] > face.edges(opening)[:, EDGE_POINTS // 2, 1].mean() - _SHALLOW:
        return
    front = eyeball.view(Grid.spanning(low, high, 2 * _PIXELS))
    distances = face.edge_distances[opening].min(0)
    shares = np.where(face.lining, smoothstep(3 * _SHALLOW, _SHALLOW, distances), distances < EDGE_REACH)
    rows = np.flatnonzero(shares)

    def buried(points: Floats) -> Floats:
        return (points[:, 1] - front.depths_around(points).min(0)).clip(0)

    rest, moved = face.vertices[rows], motion[rows]
    sinking = buried((rest[:, None] + moved).reshape(-1, 3)).reshape(len(rows), -1) - buried(rest)[:, None]
    # The lining stays deeper, so that the lid keeps a thickness.
    allowed = _LEFT_TO_PUSH * face.width(opening) + _SHALLOW * face.lining[rows]
    motion[rows, :, 1] -= shares[rows, None] * (sinking - allowed[:, None]).clip(0) * among


class Clearance:
    """Pushes the skin around an opening out of an obstacle, but never further out than it rests.

    The push is one smooth field over outer skin and lining alike, so it leaves no dents and lids keep their thickness.
    """

    def __init__(self, face: Face, opening: str, reach: float, detail: float) -> None:
        skin, distances = face.skin, face.edge_distances[opening].min(0)
        is_skin = face.parts[: face.skin_count] == Part.SKIN
        outer = skin.triangles[((distances < reach) & ~face.lining)[skin.triangles].any(1)]
        outer = outer[(is_skin & ~face.lining)[outer].all(1)]
        edges = SurfacePoints.joined(face.curves[name] for name in OPENINGS[opening])
        spread = SurfacePoints(np.repeat(outer, len(_SAMPLES), axis=0), np.tile(_SAMPLES, (len(outer), 1)))
        samples = SurfacePoints.joined([edges, spread])
        # Sides count as distance, so that one lid or lip can give way without the other.
        places = np.c_[skin.vertices, 2 * detail * face.sides]
        samples = samples[cells(samples.of(places), detail / 2)[0]]
        first, node = cells(samples.of(places), detail)
        order = np.argsort(node, kind="stable")
        nodes, samples = samples.of(places)[first], samples[order]
        self._starts = np.searchsorted(node[order], np.arange(len(nodes)))
        self._samples = samples.matrix(len(face.vertices)).astype(np.float32)
        self._sample_rest = samples.of(skin.vertices).astype(np.float32)

        self._rows = np.flatnonzero(is_skin & (distances < min(reach + 3 * detail, EDGE_REACH)))
        self._rest = skin.vertices[self._rows].astype(np.float32)
        # Skin that is deeper in than this has no one way out, and pushing it all the way would tear it.
        self._furthest = 2 * detail
        tree, count = cKDTree(nodes), min(_NEIGHBOURS, len(nodes))
        apart, self._neighbours = tree.query(nodes, list(range(1, count + 1)))
        self._widening = smoothstep(3.5 * detail, detail, apart).astype(np.float32)
        apart, nearest = tree.query(places[self._rows], list(range(1, count + 1)))
        weights = smoothstep(1.05 * apart[:, -1:], 0, apart) ** 2 + 1e-9
        weights *= smoothstep(3 * detail, detail, apart[:, :1]) / weights.sum(1, keepdims=True)
        layout = (weights.ravel(), nearest.ravel(), count * np.arange(len(weights) + 1))
        self._field = sparse.csr_matrix(layout, (len(weights), len(nodes)), np.float32)

    def push(
        self, motion: Floats, obstacle: Obstacle, margin: float, lift: float = 0.0, among: Bools | bool = True
    ) -> None:
        """Change `motion` (n, poses, 3) to keep `margin` from the obstacle, and `lift` more where skin moves far."""
        carrier = obstacle.carrier(motion)
        moved = (self._samples @ motion.reshape(len(motion), -1)).reshape(len(self._sample_rest), -1, 3)
        poses = np.flatnonzero((np.abs(moved).max(0).max(1) > 0.3) & among)
        moved, resting = moved[:, poses], obstacle.clearance(self._sample_rest)
        posed = (self._sample_rest[:, None] + moved - carrier.shifts[poses]).swapaxes(0, 1) @ carrier.rotations[poses]
        # Skin that rests inside the obstacle is meant to be hidden there.
        needed = np.where(resting > -_BURIED, np.minimum(resting, margin), -1e3)[:, None]
        needed = needed + smoothstep(0.5, 4, norm(moved)) * (lift + (-needed).clip(0, _BURIED)) - 0.05
        lack = np.maximum.reduceat((needed - obstacle.clearance(posed).T).clip(0, self._furthest), self._starts)
        poses, lack = poses[lack.any(0)], lack[:, lack.any(0)].astype(np.float32)
        own = motion[np.ix_(self._rows, poses)]
        pushes = self._field @ (lack[self._neighbours] * self._widening[..., None]).max(1)
        # What a pose leaves still stays exactly still.
        pushes *= smoothstep(0, 1, norm(own))
        centres = (carrier.rotations[poses] @ obstacle.centre + carrier.shifts[poses]).astype(np.float32)
        motion[np.ix_(self._rows, poses)] = own + pushes[..., None] * unit(self._rest[:, None] + own - centres)
