"""Facewright's animation of some bones, laid over whatever else an armature plays.

Each new action starts as a copy of the playing one, so the body goes on moving. It records which bones are Facewright's
and which action it covers, so that a later one can bring the artist's curves for those bones back.
"""

import json
from collections.abc import Collection, Sequence
from typing import Any, cast

import numpy as np
from bpy.types import ID, Action, Object, PoseBone

from ...formats.versions import require_known_format
from ...solver.arrays import Floats, with_whole_frames
from ...solver.skinning.channels import REST
from ..armature.bone_channels import channel_properties, read_pose
from .actions import all_curves, copy_curves, read_curve, write_action
from .playing import action_of, animating_curves, playing_curves
from .sampling import evaluated_at

FORMAT = 1
# On an action: the bones that a fit, a bake or a transition has keyed, those that a take turns, and the covered action.
SOLVED, TURNED, _COVERED = "facewright_keyed_bones", "facewright_turned_bones", "facewright_covers"
BASE_POSE = "facewright_base_pose"


def read_base_pose(bones: Sequence[PoseBone]) -> Floats:
    """The stored base pose, or the rest pose if there is none."""
    stored = read_bones(owner_of(bones), BASE_POSE) if bones else {}
    return np.array([stored.get(bone.name, REST) for bone in bones], float).reshape(-1, 10)


def layered_bones(armature: Object, kind: str = SOLVED) -> set[str]:
    """The bones whose motion in the playing action is Facewright's, and so not the artist's."""
    action = action_of(armature)
    return set(read_bones(action, kind)) if action else set()


def start_layer(armature: Object, name: str, solved: Collection[str], turns: bool = False) -> Action:
    """Play a copy of the armature's action, with these `solved` bones as they were before Facewright keyed them.

    With `turns`, the bones that a take rotated are restored too.
    """
    covered, gone = action_of(armature), set(solved) & layered_bones(armature)
    still_solved, turned = layered_bones(armature) - gone, layered_bones(armature, TURNED)
    bones = [bone for bone in armature.pose.bones if bone.name in gone or (turns and bone.name in turned)]
    keeping = {curve.data_path for curve in playing_curves(armature)} - _paths(bones)
    action = write_action(armature, name, [], keeping=keeping)
    for bone in bones:
        source, paths = covered, _paths([bone])
        while source and any(bone.name in read_bones(source, kind) for kind in (SOLVED, TURNED)[: 1 + turns]):
            source = source.get(_COVERED)
        copy_curves(armature, [curve for curve in all_curves(source) if curve.data_path in paths] if source else ())
    write_bones(action, SOLVED, sorted(still_solved))
    write_bones(action, TURNED, [] if turns else sorted(turned))
    if covered and not covered.library:
        action[_COVERED] = covered
    return action


def motion_beneath(bones: Sequence[PoseBone], frames: Floats) -> tuple[Floats, Floats, list[int]]:
    """`frames` with these bones' own keyframes added, their poses at each, and the rows of the animated bones."""
    armature = owner_of(bones)
    wanted = _paths(bones)
    curves = [curve for curve in animating_curves(armature) if curve.data_path in wanted]
    paths = {curve.data_path for curve in curves}
    rows = [row for row, bone in enumerate(bones) if paths & _paths([bone])]
    if not rows:
        return frames, np.tile(read_pose(bones), (len(frames), 1, 1)), rows
    frames = with_whole_frames(np.concatenate([frames, *(read_curve(curve).frames for curve in curves)]))
    poses = np.tile(read_pose(bones), (len(frames), 1, 1))
    for pose, graph in zip(poses, evaluated_at([armature], frames.tolist()), strict=True):
        shown = armature.evaluated_get(graph).pose.bones
        pose[rows] = read_pose([shown[bones[row].name] for row in rows])
    return frames, poses, rows


def read_bones(owner: ID, name: str) -> Any:
    record = json.loads(owner.get(name, "null")) or {"format": FORMAT, "bones": {}}
    require_known_format(record["format"], FORMAT, f'"{owner.name}" was posed')
    return record["bones"]


def write_bones(owner: ID, name: str, bones: object) -> None:
    owner[name] = json.dumps({"format": FORMAT, "bones": bones})


def owner_of(bones: Sequence[PoseBone]) -> Object:
    return cast(Object, bones[0].id_data)


def _paths(bones: Sequence[PoseBone]) -> set[str]:
    return {bone.path_from_id(channel) for bone in bones for channel in channel_properties(bone)}
