"""Bones' location, rotation and scale as (bones, 10) poses, whatever their rotation modes."""

from collections.abc import Mapping, Sequence

import numpy as np
from bpy.types import Object, PoseBone

from ...solver.arrays import Bools, Floats, unit
from ...solver.skinning import channels
from ...solver.skinning.channels import LOCATION, ROTATION, SCALE
from ..animation.actions import Curve

# A curve that varies by less than this gets a single keyframe.
_CONSTANT = 1e-9
_ROTATION_PROPERTIES = {"QUATERNION": "rotation_quaternion", "AXIS_ANGLE": "rotation_axis_angle"}


def channel_properties(bone: PoseBone | Object) -> tuple[str, str, str]:
    return "location", _ROTATION_PROPERTIES.get(bone.rotation_mode, "rotation_euler"), "scale"


def free_axes(bone: PoseBone) -> Bools:
    """(3, 3): the unlocked axes of location, rotation and scale."""
    free = ~np.array([bone.lock_location[:], bone.lock_rotation[:], bone.lock_scale[:]])
    free[0] &= not (bone.bone.use_connect and bone.parent)
    return free


def read_pose(bones: Sequence[PoseBone], overrides: Mapping[tuple[str, int], float] | None = None) -> Floats:
    """`overrides` holds values by data path and index, as an action's curves give them."""
    pose = []
    for bone in bones:
        values = {name: list(getattr(bone, name)) for name in channel_properties(bone)}
        for name, own in values.items() if overrides else ():
            own[:] = [(overrides or {}).get((bone.path_from_id(name), index), value) for index, value in enumerate(own)]
        location, rotation, scale = values.values()
        pose.append([*location, *_quaternion(bone.rotation_mode, np.array(rotation)), *scale])
    return np.array(pose).reshape(-1, 10)


def set_pose(bones: Sequence[PoseBone], pose: Floats, before: Floats | None = None) -> None:
    """Only bones that differ from `before`, which defaults to their present pose, are touched."""
    changed = (pose != (read_pose(bones) if before is None else before)).any(1)
    for row in np.flatnonzero(changed):
        bone, values = bones[row], pose[row].tolist()
        if bone.rotation_mode == "QUATERNION":
            bone.location, bone.rotation_quaternion, bone.scale = values[LOCATION], values[ROTATION], values[SCALE]
            continue
        for name, frames in _property_values(bone, pose[row : row + 1]).items():
            setattr(bone, name, frames[0])


def pose_curves(bones: Sequence[PoseBone], poses: Floats, frames: Floats, keyed: Bools) -> list[Curve]:
    """Curves for poses (frames, bones, 10), on the axes `keyed` (bones, 3, 3)."""
    curves = []
    for row in np.flatnonzero(keyed.any((1, 2))):
        bone = bones[row]
        for (name, values), axes in zip(_property_values(bone, poses[:, row]).items(), keyed[row], strict=True):
            if values.shape[1] == 4:
                axes = np.r_[axes.any(), axes | (axes.any() and bone.rotation_mode == "AXIS_ANGLE")]
            counts = np.where(np.ptp(values, axis=0) < _CONSTANT, 1, len(frames))
            for index in np.flatnonzero(axes):
                count = counts[index]
                curves.append(
                    Curve(bone.path_from_id(name), frames[:count], values[:count, index], int(index), bone.name)
                )
    return curves


def _quaternion(mode: str, values: Floats) -> Floats:
    if mode == "QUATERNION":
        return values if values.any() else channels.REST[ROTATION]
    if mode == "AXIS_ANGLE":
        half = values[0] / 2 * values[1:].any()
        return np.r_[np.cos(half), np.sin(half) * unit(values[1:])]
    return channels.euler_quaternions(values, channels.euler_axes(mode))


def _property_values(bone: PoseBone, poses: Floats) -> dict[str, Floats]:
    """One bone's poses (frames, 10) as its own properties, with no jump between frames."""
    turns, mode = poses[:, ROTATION], bone.rotation_mode
    if mode == "QUATERNION":
        own = np.array(bone.rotation_quaternion)
        locked = np.r_[bone.lock_rotations_4d and bone.lock_rotation_w, bone.lock_rotation[:]]
        held = np.argmax(np.abs(own * locked))
        turns = channels.continuous_signs(unit(turns))
        # Blender normalises quaternions, so they can be scaled to keep a locked component at its value.
        if locked[held] and own[held] and np.abs(turns[:, held]).min() > 1e-3:
            turns = turns * own[held] / turns[:, [held]]
    elif mode == "AXIS_ANGLE":
        turns = channels.continuous_axis_angles(turns)
    else:
        turns = channels.continuous_eulers(turns, mode, np.array(bone.rotation_euler))
    return dict(zip(channel_properties(bone), (poses[:, LOCATION], turns, poses[:, SCALE]), strict=True))
