"""Poses that are kept in a file: an armature's base pose, and actions with a pose marker for each pose."""

import math
from collections.abc import Mapping, Sequence

import bpy
import numpy as np
from bpy.types import Action, Object, PoseBone

from ...solver.arrays import Bools, Floats
from ...solver.skinning.channels import REST, poses_at, stacked_poses
from ..animation.actions import add_curves, all_curves, write_action
from ..animation.layers import (
    BASE_POSE,
    SOLVED,
    layered_bones,
    motion_beneath,
    owner_of,
    read_base_pose,
    read_bones,
    start_layer,
    write_bones,
)
from ..animation.playing import action_of, playing_curves
from .bone_channels import channel_properties, pose_curves, read_pose


def has_base_pose(armature: Object) -> bool:
    return bool(read_bones(armature, BASE_POSE))


def write_base_pose(bones: Sequence[PoseBone], pose: Floats) -> None:
    posed = {bone.name: row.tolist() for bone, row in zip(bones, pose, strict=True) if (row != REST).any()}
    write_bones(owner_of(bones), BASE_POSE, posed)


def animated_bones(bones: Sequence[PoseBone], action: Action) -> Bools:
    """The bones that the action keys. For solved poses, bones whose curves were only copied in do not count."""
    if solved := read_bones(action, SOLVED):
        return np.array([bone.name in solved for bone in bones], bool)
    paths = {curve.data_path for curve in all_curves(action)}
    return np.array(
        [any(bone.path_from_id(name) in paths for name in channel_properties(bone)) for bone in bones], bool
    )


def pose_at(bones: Sequence[PoseBone], action: Action, frame: float) -> Floats:
    """Channels that the action does not key are as they are now."""
    playing = action == action_of(owner_of(bones))
    curves = playing_curves(owner_of(bones)) if playing else all_curves(action)
    return read_pose(bones, {(c.data_path, c.array_index): c.evaluate(frame) for c in curves if not c.mute})


def marked_poses(armature: Object) -> dict[str, tuple[Action, int]]:
    """The action and frame of each pose marker for this armature; the playing action's win, then the newest."""
    playing, bones = action_of(armature), list(armature.pose.bones)
    actions = [action for action in bpy.data.actions if action.pose_markers and animated_bones(bones, action).any()]
    found: dict[str, tuple[Action, int]] = {}
    for action in sorted(actions, key=lambda action: (action == playing, action.name), reverse=True):
        for marker in sorted(action.pose_markers, key=lambda marker: marker.frame):
            found.setdefault(marker.name, (action, marker.frame))
    return found


def write_poses(
    name: str, bones: Sequence[PoseBone], poses: Floats, keyed: Bools, markers: Mapping[str, int], alone: bool = False
) -> Action:
    """Key poses (frames, bones, 10) on the axes `keyed` (bones, 3, 3). Frames and `markers` count from the start.

    Unless it is to stand `alone`, the action also gets what the playing one does to other bones and to the object.
    """
    armature, first = owner_of(bones), bpy.context.scene.frame_start
    action = write_action(armature, name, []) if alone else start_layer(armature, name, layered_bones(armature))
    _key(action, bones, poses, first + np.arange(len(poses)), keyed)
    action.use_frame_range, action.frame_start, action.frame_end = True, first, first + len(poses) - 1
    for marker, frame in markers.items():
        action.pose_markers.new(marker).frame = first + frame
    return action


def write_take(name: str, bones: Sequence[PoseBone], poses: Floats, keyed: Bools, frames: Floats) -> Action:
    """Play poses on top of what the artist, or a take's turns, do to the same bones."""
    armature, rows = owner_of(bones), np.flatnonzero(keyed.any((1, 2)))
    action, solved = start_layer(armature, name, layered_bones(armature)), [bones[row] for row in rows]
    all_frames, below, animated = motion_beneath(solved, frames)
    poses, keyed = poses_at(poses[:, rows], frames, all_frames), keyed[rows].copy()
    if animated:
        base, keyed[animated] = read_base_pose(solved)[animated], True
        poses[:, animated] = stacked_poses(below[:, animated], base, poses[:, animated])
    _key(action, solved, poses, all_frames, keyed)
    return action


def _key(action: Action, bones: Sequence[PoseBone], poses: Floats, frames: Floats, keyed: Bools) -> None:
    scene = bpy.context.scene
    add_curves(owner_of(bones), pose_curves(bones, poses, frames, keyed))
    write_bones(action, SOLVED, [bone.name for bone, axes in zip(bones, keyed, strict=True) if axes.any()])
    action.use_fake_user, scene.frame_end = True, max(scene.frame_end, math.ceil(round(frames[-1], 3)))
