"""Poses as an animator keys them: (..., bones, 10) arrays of location, quaternion (w, x, y, z) and scale."""

import numpy as np
from scipy.spatial.transform import Rotation

from ..arrays import Floats, dot, norm, unit
from ..geometry.rigid import affine

LOCATION, ROTATION, SCALE = slice(0, 3), slice(3, 7), slice(7, 10)
REST = np.array([0, 0, 0, 1, 0, 0, 0, 1, 1, 1], float)


def rest_pose(bones: int) -> Floats:
    return np.tile(REST, (bones, 1))


def rotations(quaternions: Floats) -> Rotation:
    """A flat stack of scipy's rotations. Like Blender, takes a quaternion of zeros for no rotation."""
    flat = quaternions.reshape(-1, 4)
    return Rotation.from_quat(np.where(flat.any(1, keepdims=True), flat, REST[ROTATION]), scalar_first=True)


def pose_matrices(poses: Floats) -> Floats:
    """(..., 4, 4), like Blender's `matrix_basis`."""
    turns = rotations(poses[..., ROTATION]).as_matrix().reshape(*poses.shape[:-1], 3, 3)
    return affine(turns * poses[..., None, SCALE], poses[..., LOCATION])


def pose_channels(matrices: Floats) -> Floats:
    """The reverse of `pose_matrices`."""
    scales = norm(np.swapaxes(matrices[..., :3, :3], -1, -2))
    scales *= np.where(np.linalg.det(matrices) < 0, -1, 1)[..., None]
    turns = Rotation.from_matrix((matrices[..., :3, :3] / scales[..., None, :]).reshape(-1, 3, 3))
    quaternions = turns.as_quat(canonical=True, scalar_first=True).reshape(*matrices.shape[:-2], 4)
    return np.concatenate([matrices[..., :3, 3], quaternions, scales], -1)


def quaternion_product(a: Floats, b: Floats) -> Floats:
    scalar = a[..., :1] * b[..., :1] - dot(a[..., 1:], b[..., 1:])[..., None]
    vector = a[..., :1] * b[..., 1:] + b[..., :1] * a[..., 1:] + np.cross(a[..., 1:], b[..., 1:])
    return np.concatenate([scalar, vector], -1)


def euler_quaternions(angles: Floats, axes: Floats) -> Floats:
    """(..., 4) from angles (..., 3) about X, Y and Z, applied in the order of the unit vectors `axes` (..., 3, 3)."""
    halves = dot(angles[..., None, :], axes)[..., None] / 2
    first, second, third = np.moveaxis(np.concatenate([np.cos(halves), np.sin(halves) * axes], -1), -2, 0)
    return quaternion_product(third, quaternion_product(second, first))


def euler_axes(order: str) -> Floats:
    return np.eye(3)[["XYZ".index(axis) for axis in order]]


def continuous_signs(vectors: Floats) -> Floats:
    """Frames (f, d) of quaternions or axes, with signs that make every step take the short way round."""
    return vectors * np.cumprod(np.r_[1, np.where(dot(vectors[1:], vectors[:-1]) < 0, -1, 1)])[:, None]


def continuous_axis_angles(quaternions: Floats) -> Floats:
    """Frames (f, 4) as angle and axis. A frame that does not turn borrows the axis of the next that does."""
    quaternions = continuous_signs(unit(quaternions))
    turning, axes = np.flatnonzero(norm(quaternions[:, 1:]) > 1e-7), np.tile([0.0, 1, 0], (len(quaternions), 1))
    if len(turning):
        donors = turning[np.searchsorted(turning, np.arange(len(axes))).clip(max=len(turning) - 1)]
        axes = continuous_signs(unit(quaternions[donors, 1:]))
    return np.c_[2 * np.unwrap(np.arctan2(dot(quaternions[:, 1:], axes), quaternions[:, 0])), axes]


def continuous_eulers(quaternions: Floats, order: str, near: Floats) -> Floats:
    """Frames (f, 4) as angles (f, 3) about X, Y and Z: the first closest to `near`, each other to the one before."""
    axes = euler_axes(order)
    handed = np.linalg.det(axes)
    turns = axes @ rotations(quaternions).as_matrix() @ axes.T
    # The first angle is arbitrary in gimbal lock, so the last is taken from what the first leaves.
    first = np.arctan2(turns[:, 2, 1], turns[:, 2, 2])
    middle = np.arctan2(-turns[:, 2, 0], np.hypot(turns[:, 0, 0], turns[:, 1, 0]))
    y_axis = turns[:, :, 1] * np.cos(first)[:, None] - turns[:, :, 2] * np.sin(first)[:, None]
    angles = np.vstack([axes @ near, handed * np.c_[first, middle, np.arctan2(-y_axis[:, 0], y_axis[:, 1])]])
    aliases = angles * [1, -1, 1] + np.pi
    same, other = (norm((way[1:] - angles[:-1] + np.pi) % (2 * np.pi) - np.pi) for way in (angles, aliases))
    swapped = np.r_[0, np.cumsum(other < same)] % 2 == 1
    return np.unwrap(np.where(swapped[:, None], aliases, angles), axis=0)[1:] @ axes


def mixed_poses(start: Floats, end: Floats, amounts: Floats) -> Floats:
    """(amounts, bones, 10) between two poses: linear in location and scale, and slerp in rotation."""
    amounts = amounts[:, None, None]
    poses = start + amounts * (end - start)
    a, b = unit(start[:, ROTATION]), unit(end[:, ROTATION])
    b = b * np.where(dot(a, b) < 0, -1, 1)[:, None]
    angle = np.arccos(dot(a, b).clip(max=1))[:, None] / np.pi
    weights = [part * np.sinc(part * angle) for part in (1 - amounts, amounts)]
    poses[..., ROTATION] = unit(weights[0] * a + weights[1] * b)
    return poses


def poses_at(poses: Floats, frames: Floats, moments: Floats) -> Floats:
    """Poses (frames, bones, 10) at other moments, interpolated as linear F-curves are."""
    if np.array_equal(frames, moments):
        return poses
    place = np.interp(moments, frames, np.arange(len(frames)))
    before, after, fraction = poses[np.floor(place).astype(int)], poses[np.ceil(place).astype(int)], place % 1
    after[..., ROTATION] *= np.where(dot(before[..., ROTATION], after[..., ROTATION]) < 0, -1, 1)[..., None]
    return before + fraction[:, None, None] * (after - before)


def stacked_poses(under: Floats, base: Floats, over: Floats) -> Floats:
    """The motion of `over` from the `base` pose, carried along by `under`."""
    return pose_channels(pose_matrices(under) @ np.linalg.inv(pose_matrices(base)) @ pose_matrices(over))
