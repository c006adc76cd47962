"""Forward kinematics and its gradient for many frames at once, over the bones that a solve can move."""

from collections.abc import Callable

import numpy as np
from scipy.linalg import block_diag

from ..arrays import Bools, Floats, norm, unit
from .armature import ArmatureState, lineage
from .channels import LOCATION, ROTATION, SCALE, euler_axes, euler_quaternions, quaternion_product


def _rotation_form() -> Floats:
    """(column, row, 4, 4): each entry of a rotation matrix as a symmetric quadratic form of its unit quaternion."""
    basis = np.eye(4)
    left = quaternion_product(basis[None, :, None], basis[1:, None, None])
    form = quaternion_product(left, (basis * [1, -1, -1, -1])[None, None])[..., 1:].transpose(0, 3, 1, 2)
    return (form + np.swapaxes(form, 2, 3)) / 2


_ROTATION_FORM = _rotation_form()


class Kinematics:
    """The unknowns are (bones, 10, frames): changes of location and quaternion, and logarithms of scale factors.

    For a bone with locks on Euler angles, the quaternion's last three entries hold half of each angle's change.
    """

    def __init__(self, rig: ArmatureState, weighted: Bools) -> None:
        below, free = lineage(rig.parents), rig.free.any((1, 2))
        kept = free | (weighted & below[:, free].any(1))
        depth = below[:, kept].sum(1)
        self.bones = np.flatnonzero(kept)[np.argsort(depth[kept], kind="stable")]
        depth, below = depth[self.bones], below[np.ix_(self.bones, self.bones)]
        parent_of = below & (depth[:, None] == depth + 1)
        self._parents = parent_of.argmax(1)
        ends = np.searchsorted(depth, np.arange(1, depth.max() + 1), side="right")
        self._levels = [slice(start, end) for start, end in zip([0, *ends], ends, strict=False)]
        self._sums = [parent_of[lower, upper].T * 1.0 for upper, lower in self._pairs()]

        self._pose, self._free = rig.pose[self.bones], rig.free[self.bones]
        standing, frames = rig.standing[self.bones], rig.channel_frames()[self.bones]
        self.units = norm(frames[:, :3, 0])
        offsets = np.where((depth > 1)[:, None, None], np.linalg.inv(standing)[self._parents] @ frames, frames)
        self._origins = offsets[:, :3, 3:]
        self._axes = offsets[:, :3, :3] @ rig.location_axes[self.bones]
        self._forms = np.einsum("bij,kjpq->bkipq", offsets[:, :3, :3], _ROTATION_FORM).reshape(-1, 9, 16)
        self._standing = standing[:, :3].transpose(0, 2, 1)[..., None]

        self._euler = np.flatnonzero(np.isin(self.bones, list(rig.eulers)))
        eulers = [rig.eulers[bone] for bone in self.bones[self._euler]]
        self._euler_axes = np.array([euler_axes(order) for order, _ in eulers]).reshape(-1, 1, 3, 3)
        self._angles = np.array([angles for _, angles in eulers]).reshape(-1, 1, 3)

    def directions(self, uniform_scale: bool) -> Floats:
        """A basis (10 bones, unknowns) of the changes that the locks allow."""
        blocks = np.tile(np.delete(np.eye(10), 3, axis=0), (len(self.bones), 1, 1))
        turning = self._free[:, 1].all(1)
        blocks[turning, 3:6, ROTATION] = quaternion_product(unit(self._pose[turning, None, ROTATION]), np.eye(4)[1:])
        free = self._free.copy()
        if uniform_scale:
            blocks[:, 6, SCALE] = 3**-0.5
            free[:, 2] = free[:, 2].all(1, keepdims=True) & [True, False, False]
        return block_diag(*blocks)[free.ravel()].T

    def poses(self, unknowns: Floats) -> Floats:
        """(frames, bones, 10), with quaternions of any length, so that locked ones keep their values."""
        return np.concatenate(self._channels(unknowns), 1).transpose(2, 0, 1)

    def changes(self, unknowns: Floats) -> tuple[Floats, Callable[[Floats], Floats]]:
        """The bones' matrices less the standing ones, and their vector-Jacobian product as a function."""
        locations, quaternions, scales = self._channels(unknowns)
        count, _, frames = unknowns.shape
        lengths = np.sqrt(np.einsum("bqf,bqf->bf", quaternions, quaternions))[:, None]
        quaternions = quaternions / lengths
        products = (quaternions[:, :, None] * quaternions[:, None]).reshape(count, 16, frames)
        local = np.empty((count, 4, 3, frames))
        np.multiply((self._forms @ products).reshape(count, 3, 3, frames), scales[:, :, None], out=local[:, :3])
        local[:, 3] = self._origins + self._axes @ locations
        world, above = local.copy(), []
        for level in self._levels[1:]:
            above.append(world[self._parents[level]])
            np.einsum("bjif,bkjf->bkif", above[-1][:, :3], local[level], out=world[level])
            world[level, 3] += above[-1][:, 3]

        def backward(adjoint: Floats) -> Floats:
            adjoint = adjoint.copy()
            for (upper, lower), sums, parent in reversed(list(zip(self._pairs(), self._sums, above, strict=True))):
                passed = np.empty_like(parent)
                np.einsum("bkif,bkjf->bjif", adjoint[lower], local[lower], out=passed[:, :3])
                passed[:, 3] = adjoint[lower, 3]
                adjoint[upper] += (sums @ passed.reshape(len(passed), -1)).reshape(-1, 4, 3, frames)
                adjoint[lower] = np.einsum("bjif,bkif->bkjf", parent[:, :3], adjoint[lower])
            gradient = np.empty_like(unknowns)
            gradient[:, LOCATION] = np.swapaxes(self._axes, 1, 2) @ adjoint[:, 3]
            gradient[:, SCALE] = np.einsum("bkif,bkif->bkf", adjoint[:, :3], local[:, :3])
            by_rotation = (adjoint[:, :3] * scales[:, :, None]).reshape(count, 9, frames)
            by_product = (np.swapaxes(self._forms, 1, 2) @ by_rotation).reshape(count, 4, 4, frames)
            along = gradient[:, SCALE].sum(1, keepdims=True) * quaternions
            gradient[:, ROTATION] = (np.einsum("bpqf,bqf->bpf", by_product, quaternions) - along) * (2 / lengths)
            if len(self._euler):
                # A quaternion's derivative by half an Euler angle is the quaternion half a turn further on.
                derivatives = np.array([self._euler_quaternions(unknowns, extra) for extra in np.pi * np.eye(3)])
                gradient[self._euler, 4:7] = np.einsum("abqf,bqf->baf", derivatives, gradient[self._euler, ROTATION])
                gradient[self._euler, 3] = 0
            return gradient

        return world - self._standing, backward

    def _pairs(self) -> list[tuple[slice, slice]]:
        return list(zip(self._levels, self._levels[1:], strict=False))

    def _channels(self, unknowns: Floats) -> tuple[Floats, Floats, Floats]:
        pose = self._pose[..., None]
        quaternions = pose[:, ROTATION] + unknowns[:, ROTATION]
        if len(self._euler):
            quaternions[self._euler] = self._euler_quaternions(unknowns)
        return pose[:, LOCATION] + unknowns[:, LOCATION], quaternions, pose[:, SCALE] * np.exp(unknowns[:, SCALE])

    def _euler_quaternions(self, unknowns: Floats, extra: Floats | float = 0) -> Floats:
        angles = self._angles + 2 * np.swapaxes(unknowns[self._euler, 4:7], 1, 2) + extra
        return np.swapaxes(euler_quaternions(angles, self._euler_axes), 1, 2)
