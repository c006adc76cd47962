"""Linear blend skinning, and the distance to a target as a quadratic in the bones' matrices.

Skinned vertices are linear in those matrices, so once a target is reduced to a Goal no step of a solve depends on
the number of vertices.
"""

from collections.abc import Sequence
from copy import copy
from dataclasses import dataclass, replace

import numpy as np
from scipy import sparse

from ..arrays import TINY, Bools, Floats, Ints, dot, norm
from ..head import Shapes
from .armature import ArmatureState
from .channels import pose_channels
from .skeleton import Skeleton


@dataclass(frozen=True)
class Goal:
    """Summed squared error `d . (gram d - 2 moments) + squares`, where d is the bones' change from standing.

    Matrices are stored by column with the frames last, (bones, 4, 3, frames), so that numpy's loops are long.
    """

    gram: Floats  # (4 bones, 4 bones), or (12 bones, 12 bones) where directions count differently
    moments: Floats  # (bones, 4, 3, frames)
    squares: Floats  # (frames,)
    count: float  # of the vertices that the error is spread over

    @classmethod
    def joined(cls, goals: Sequence["Goal"]) -> "Goal":
        moments, squares = ([getattr(goal, part) for goal in goals] for part in ("moments", "squares"))
        return replace(goals[0], moments=np.concatenate(moments, -1), squares=np.concatenate(squares))

    def frames(self, chosen: Ints | list[int]) -> "Goal":
        return replace(self, moments=self.moments[..., chosen], squares=self.squares[chosen])

    def bones(self, chosen: Ints) -> "Goal":
        """With all other bones standing still."""
        rows = np.arange(len(self.gram)).reshape(len(self.moments), -1)[chosen].ravel()
        return replace(self, gram=self.gram[np.ix_(rows, rows)], moments=self.moments[chosen])

    def times_gram(self, change: Floats) -> Floats:
        """`gram d`, in the shape of d."""
        return (self.gram @ change.reshape(len(self.gram), -1)).reshape(change.shape)


class Skin:
    """Vertices (n, 3) at rest, bound to a rig by weights (n, bones) whose rows add up to at most 1."""

    def __init__(self, rig: ArmatureState, vertices: Floats, weights: sparse.csr_matrix) -> None:
        self.rig, self.vertices, self.weights = rig, vertices, weights
        count = len(rig.names)
        points = np.repeat(np.c_[vertices, np.ones(len(vertices))], np.diff(weights.indptr), axis=0)
        local = np.einsum("pij,pj->pi", np.linalg.inv(rig.rest)[weights.indices], points) * weights.data[:, None]
        columns = 4 * weights.indices[:, None] + np.arange(4)
        entries = local.ravel(), columns.ravel(), 4 * weights.indptr
        self.design = sparse.csr_matrix(entries, (len(vertices), 4 * count))
        self.gram = (self.design.T @ self.design).toarray()

        blocks = np.einsum("bibj->bij", self.gram.reshape(count, 4, count, 4))
        self.mass = blocks[:, 3, 3]
        blocks = blocks / np.maximum(self.mass, TINY)[:, None, None]
        spread = np.einsum("bii->b", blocks[:, :3, :3]) - dot(blocks[:, 3, :3], blocks[:, 3, :3])
        self.radius = np.sqrt(spread.clip(0)) * norm(rig.rest[:, :3, 0])

    def with_locks(self, free: Bools) -> "Skin":
        other = copy(self)
        other.rig = replace(self.rig, free=free)
        return other

    def offsets(self, poses: Floats) -> Floats:
        """How far poses (frames, bones, 10) move the vertices from standing, (frames, n, 3)."""
        change = (self.rig.matrices(poses) - self.rig.standing)[:, :, :3].transpose(1, 3, 0, 2)
        return (self.design @ change.reshape(len(self.gram), -1)).reshape(-1, len(poses), 3).transpose(1, 0, 2)

    def linear_maps(self, matrices: Floats, rows: Ints) -> Floats:
        """The linear part (rows, 3, 3) of the skinning at these vertices, for bones with the frames (bones, 4, 4)."""
        change = (matrices @ np.linalg.inv(self.rig.rest))[:, :3, :3] - np.eye(3)
        return np.eye(3) + (self.weights[rows] @ change.reshape(-1, 9)).reshape(-1, 3, 3)

    def goal(self, rows: Ints, offsets: Floats) -> Goal:
        """To move `rows` by offsets (frames, rows, 3) from standing, and no other vertex."""
        columns = np.ascontiguousarray(offsets.transpose(1, 2, 0), float)
        moments = self.design[rows].T @ columns.reshape(len(rows), 3 * len(offsets))
        squares = np.einsum("vif,vif->f", columns, columns)
        return Goal(self.gram, moments.reshape(-1, 4, 3, len(offsets)), squares, len(self.vertices))


def rms(offsets: Floats) -> float:
    return float(np.sqrt(dot(offsets, offsets).mean()))


def totals(weights: sparse.spmatrix) -> Floats:
    """The sum of each row."""
    return weights @ np.ones(weights.shape[1])


def normalised(weights: sparse.csr_matrix) -> sparse.csr_matrix:
    """Rows add up to 1, except those too small for Blender to act on, which are emptied."""
    sums = totals(weights)
    scaled = (sparse.diags((sums > 1e-4) / np.maximum(sums, TINY)) @ weights).tocsr()
    scaled.eliminate_zeros()
    return scaled


def posed_shapes(skeleton: Skeleton, vertices: Floats) -> Shapes:
    """The skeleton's named poses as keys of the vertices that it moves."""
    skin = Skin(ArmatureState.at_rest(skeleton), vertices, skeleton.weights)
    offsets = {name: skin.offsets(pose_channels(pose[None]))[0] for name, pose in skeleton.poses.items()}
    rounding = 1e-6 * np.ptp(vertices)
    return Shapes.from_dense({name: moved * (norm(moved) > rounding)[:, None] for name, moved in offsets.items()})
