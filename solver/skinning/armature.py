"""An armature as the pose solver sees it."""

from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np

from ..arrays import Bools, Floats, Ints
from .channels import LOCATION, pose_matrices, rest_pose
from .skeleton import Skeleton


@dataclass(frozen=True)
class ArmatureState:
    """Bones in the "standing" pose: the one that every solve starts from. Parents come before their children."""

    names: tuple[str, ...]
    parents: Ints  # (bones,) -1 for a root
    rest: Floats  # (bones, 4, 4) each bone's frame at rest, in the space of the vertices
    standing: Floats  # (bones, 4, 4) the same in `pose`
    pose: Floats  # (bones, 10)
    free: Bools  # (bones, 3, 3) the axes of location, rotation and scale that may change
    location_axes: Floats  # (bones, 3, 3) the directions of the location channels in the bone's own frame
    # Order and angles of the bones whose locks are on Euler angles; other locks are on the quaternion.
    eulers: dict[int, tuple[str, Floats]] = field(default_factory=dict)

    @classmethod
    def at_rest(cls, skeleton: Skeleton) -> "ArmatureState":
        count, rest = len(skeleton.names), skeleton.rest_matrices()
        free, axes = np.ones((count, 3, 3), bool), np.tile(np.eye(3), (count, 1, 1))
        return cls(skeleton.names, skeleton.parents, rest, rest, rest_pose(count), free, axes)

    def locking(self, locked: Bools) -> "ArmatureState":
        """The same rig with these bones locked."""
        return replace(self, free=self.free & ~locked[:, None, None])

    def local_matrices(self, poses: Floats) -> Floats:
        matrices = pose_matrices(poses)
        matrices[..., :3, 3] = np.einsum("bij,...bj->...bi", self.location_axes, poses[..., LOCATION])
        return matrices

    def channel_frames(self) -> Floats:
        """The frames (bones, 4, 4) that the bones' own channels are relative to, in the standing pose."""
        return self.standing @ np.linalg.inv(self.local_matrices(self.pose))

    def matrices(self, poses: Floats) -> Floats:
        """Every bone's frame (..., bones, 4, 4) in poses (..., bones, 10)."""
        matrices = self._offsets @ self.local_matrices(poses)
        for level in self._levels:
            matrices[..., level, :, :] = matrices[..., self.parents[level], :, :] @ matrices[..., level, :, :]
        return matrices

    def motions(self, poses: Floats) -> Floats:
        """Skinning matrices less the identity, (bones, 4, 3 frames): they take homogeneous rest points to offsets."""
        changes = (self.matrices(poses) @ np.linalg.inv(self.rest) - np.eye(4))[..., :3, :]
        return changes.transpose(1, 3, 2, 0).reshape(len(self.names), 4, -1)

    @cached_property
    def _offsets(self) -> Floats:
        frames = self.channel_frames()
        return np.where(self.parents[:, None, None] < 0, frames, np.linalg.inv(self.standing)[self.parents] @ frames)

    @cached_property
    def _levels(self) -> list[Ints]:
        """The roots' children, then theirs, and so on."""
        depths = lineage(self.parents).sum(1)
        return [np.flatnonzero(depths == depth) for depth in range(2, depths.max() + 1)]


def lineage(parents: Ints) -> Bools:
    """The ancestor matrix (bones, bones): whether the row's bone is the column's or a descendant of it."""
    below = np.eye(len(parents), dtype=bool)
    for bone, parent in enumerate(parents):
        if parent >= 0:
            below[bone] |= below[parent]
    return below
