"""Play a take's head and eye rotations on bones, and stop the bones that an earlier face was baked to."""

from collections.abc import Collection, Mapping, Sequence
from typing import cast

import bpy
import numpy as np
from bpy.types import Action, Object, PoseBone
from scipy.linalg import polar

from ...solver.arrays import Floats, Ints
from ...solver.skinning.baking import body_bones
from ...solver.skinning.channels import ROTATION, poses_at, quaternion_product, rest_pose
from ...solver.skinning.skin import normalised
from ..armature.armatures import armature_of, moving_parent, ordered_bones
from ..armature.bone_channels import free_axes, pose_curves, read_pose, set_pose
from ..armature.skin_weights import read_weights
from ..keys.shape_keys import read_shapes
from ..mesh.meshes import read_head, world_matrix
from ..mesh.vertex_groups import read_groups
from .actions import add_curves
from .layers import TURNED, layered_bones, motion_beneath, read_base_pose, start_layer, write_bones
from .playing import playing_curves

_RIGID_WEIGHT = 0.9


def world_to_bone(bone: PoseBone) -> Floats:
    """The rotation, or the reflection of a mirrored armature, into the bone's axes at rest."""
    return polar((world_matrix(cast(Object, bone.id_data)) @ np.array(bone.bone.matrix_local))[:3, :3])[0].T


def riders(bone: PoseBone, meshes: Sequence[Object]) -> Ints:
    """The vertices, numbered through all the meshes, that move rigidly with this bone or its descendants."""
    names = [bone.name, *(other.name for other in bone.id_data.pose.bones if _is_descendant(other, bone))]
    carried = [(read_groups(obj, names).sum(1).A1 > _RIGID_WEIGHT) | (obj.parent_bone in names) for obj in meshes]
    return np.flatnonzero(np.concatenate(carried))


def solved_face_bones(armature: Object, meshes: Sequence[Object], expressions: Collection[str]) -> set[str]:
    """The bones that a bake, a fit or a transition has keyed, and that move what these expressions move."""
    solved, meshes = layered_bones(armature), [obj for obj in meshes if armature_of(obj) == armature]
    if not solved or not meshes:
        return set()
    head, (bones, parents) = read_head(meshes), ordered_bones(armature)
    shapes, names = read_shapes(head, expressions), [bone.name for bone in bones]
    if not shapes.deltas.any():
        return set()
    body = body_bones(head, normalised(read_weights(meshes, armature, names)), np.array(parents), shapes)
    return solved - set(np.array(names)[body].tolist())


def play_turns(
    armature: Object, name: str, stopped: Collection[str], frames: Floats, turns: Mapping[str, Floats]
) -> Action | None:
    """Add quaternions by bone to the artist's animation. An earlier take's turns end, as do the `stopped` bones."""
    turned = layered_bones(armature, TURNED)
    action = start_layer(armature, name, stopped, turns=True)
    # Channels that nothing keys any more would freeze wherever they were left.
    freed = [bone for bone in armature.pose.bones if bone.name in stopped or bone.name in turned]
    for bone, pose, base in zip(freed, read_pose(freed), read_base_pose(freed), strict=True):
        moves, turning, scales = free_axes(bone) & [[bone.name in stopped], [True], [bone.name in stopped]]
        set_pose([bone], np.where(np.r_[moves, [turning.any()] * 4, scales], base, pose)[None])
    if bones := [armature.pose.bones[bone] for bone in turns]:
        own = np.tile(rest_pose(len(bones)), (len(frames), 1, 1))
        own[..., ROTATION] = np.stack(list(turns.values()), 1)
        all_frames, below, animated = motion_beneath(bones, frames)
        poses, keyed = poses_at(own, frames, all_frames), np.zeros((len(bones), 3, 3), bool)
        poses[:, animated, ROTATION] = quaternion_product(below[:, animated, ROTATION], poses[:, animated, ROTATION])
        keyed[:, 1] = True
        add_curves(armature, pose_curves(bones, poses, all_frames, keyed))
        write_bones(action, TURNED, list(turns))
    if playing_curves(armature):
        return action
    bpy.data.actions.remove(action)
    return None


def _is_descendant(bone: PoseBone | None, above: PoseBone) -> bool:
    return bone is not None and (moving_parent(bone) == above or _is_descendant(moving_parent(bone), above))
