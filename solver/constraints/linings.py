"""Move the linings of the mouth and the eye sockets with the skin outside them."""

import numpy as np
from scipy import sparse
from scipy.spatial import cKDTree

from ..anatomy.face import MOUTH, Face, Part
from ..arrays import Floats, cells, norm, smoothstep
from ..geometry.laplace import factor, harmonic_fill
from ..geometry.rigid import Rigid

# A lining keeps its distance to the skin outside while the flesh between is this thin, and lets go when that thick.
_THIN, _THICK = 9.0, 24.0
_HOLD_MM = 3.0
# A socket's lining is fixed in the skull from this far behind the lid's edge.
_SOCKET_REACH = 7.0
_RIM, _RIM_BLUR = 4.0, 0.9


class Linings:
    """Lining = its share of the jaw's motion + what the nearest outer skin does beyond that, fading with depth."""

    def __init__(self, face: Face) -> None:
        self.face, skin, parts = face, face.skin, face.parts[: face.skin_count]
        self._soft = face.lining & (parts == Part.SKIN)
        self._on_jaw = np.isin(parts, (Part.LOWER_TEETH, Part.TONGUE))
        soft, outer = np.flatnonzero(self._soft), np.flatnonzero(~face.lining)
        upper, lower = face.edge_distances[MOUTH]
        lids = np.minimum(*(face.edge_distances[eye].min(0) for eye in ("eye.L", "eye.R")))
        in_socket = (skin.vertices[:, 2] > face.edges(MOUTH)[..., 2].mean() / 2) & (lids <= np.minimum(upper, lower))

        # The inside of the upper lip may be nearest to the lower lip's outside, so sides count as distance.
        places = np.c_[skin.vertices, (lower - upper).clip(-10, 10)]
        outer = outer[cells(places[outer], _HOLD_MM / 2)[0]]
        first, cell = cells(places[soft], _HOLD_MM / 2)
        self._nearest = outer[cKDTree(places[outer]).query(places[soft[first]])[1]][cell]
        thickness = norm(skin.vertices[soft] - skin.vertices[self._nearest])
        self._follows = (
            smoothstep(_THICK, _THIN, thickness) * np.where(in_socket, smoothstep(_SOCKET_REACH, 1, lids), 1)[soft]
        )
        self._holds = np.maximum(skin.areas[soft], 1e-3) / _HOLD_MM**2
        self._in_socket = in_socket & face.lining

    def jaw_weights(self, outside: Floats) -> Floats:
        """How much of the jaw's motion each skin vertex takes, given that for the outer skin."""
        face = self.face
        weights = np.where(face.lining, self._on_jaw, outside.clip(0, 1))
        weights = harmonic_fill(face.skin.laplacian, ~self._soft | self._in_socket, weights)
        # Roof and floor are far from any skin outside, and belong wholly to one jaw.
        upper, lower = face.edge_distances[MOUTH][:, self._soft]
        lips = face.edges(MOUTH)[:, :, 2].mean()
        by_height = smoothstep(lips + 9, lips - 7, face.skin.vertices[self._soft, 2])
        by_lips = smoothstep(-8, 8, upper - lower)
        decided = by_height + smoothstep(1, 7, np.abs(upper - lower)) * (by_lips - by_height)
        if self._on_jaw.any():
            decided = smoothstep(0.25, 0.75, weights[self._soft])
        depth = smoothstep(4, 14, np.minimum(upper, lower)) * ~self._in_socket[self._soft]
        weights[self._soft] += depth * (decided - weights[self._soft])
        return weights

    def fill(self, motion: Floats, jaw: Rigid, weights: Floats) -> None:
        """Set the linings of `motion` (n, poses, 3) from its outer skin."""
        skin, soft = self.face.skin, np.flatnonzero(self._soft)
        if not len(soft):
            return
        rows = skin.laplacian[soft]
        pull = sparse.csr_matrix((self._holds * self._follows, self._nearest, np.arange(len(soft) + 1)), rows.shape)
        pull = (pull - rows @ sparse.diags((~self.face.lining).astype(float))).tocsc()
        pull.eliminate_zeros()
        used = np.flatnonzero(np.diff(pull.indptr))
        weights = weights.astype(np.float32)[:, None, None]
        beyond_jaw = motion[used] - weights[used] * jaw.motion(skin.vertices[used])
        beyond_jaw *= smoothstep(0.05, 0.2, norm(beyond_jaw))[..., None]
        solver = factor((rows[:, soft] + sparse.diags(self._holds)).astype(np.float32))
        forces = pull[:, used].astype(np.float32) @ beyond_jaw.reshape(len(used), -1) + np.float32(1e-20)
        motion[soft] = solver.solve(forces).reshape(len(soft), -1, 3) + weights[soft] * jaw.motion(skin.vertices[soft])


def soften_rims(face: Face, motion: Floats) -> None:
    """Blur `motion` along the surface where sampled skin meets filled lining, which is a ragged line on a fine mesh."""
    skin, distances = face.skin, face.to_edges
    rim = np.flatnonzero((distances < _RIM) & (face.parts[: face.skin_count] == Part.SKIN))
    holds = np.maximum(skin.areas[rim], 1e-3) / (_RIM_BLUR * smoothstep(_RIM, _RIM / 3, distances[rim]) + 1e-2) ** 2
    rows = skin.laplacian[rim].astype(np.float32)
    bends = rows @ motion[: face.skin_count].reshape(face.skin_count, -1)
    change = factor(rows[:, rim] + sparse.diags(holds.astype(np.float32))).solve(bends).reshape(len(rim), -1, 3)
    motion[rim] -= change * smoothstep(0, 0.5, norm(motion[rim]))[..., None]


def outer_jaw_weights(face: Face, motion: Floats, jaw: Rigid) -> Floats:
    """The share of the jaw's motion in each skin vertex's, in the pose that opens it most and does least else."""
    rigid = jaw.motion(face.skin.vertices)
    lower_lip = face.curves["lip_lower"]
    travel = np.minimum(-lower_lip.of(rigid)[..., 2].mean(0), -lower_lip.of(motion)[..., 2].mean(0))
    own = norm(motion[: face.skin_count]).mean(0)
    pose = np.where(travel > 0.8 * travel.max(), own, np.inf).argmin() if travel.max() > 0 else 0
    if travel[pose] < 1:
        return smoothstep(-6, 6, np.subtract(*face.edge_distances[MOUTH]))
    return ((motion[: face.skin_count, pose] * rigid[:, pose]).sum(1) / (norm(rigid[:, pose]) ** 2 + 1)).clip(0, 1)
