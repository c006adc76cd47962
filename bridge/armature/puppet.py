"""Try poses on a character and see its meshes as Blender evaluates them, leaving the scene as it was."""

from collections.abc import Collection, Iterator, Sequence
from contextlib import ExitStack, contextmanager

import bpy
import numpy as np
from bpy.types import Object

from ...solver.arrays import Bools, Floats, transformed
from ...solver.errors import FacewrightError
from ...solver.skinning.armature import ArmatureState
from ...solver.skinning.channels import LOCATION, ROTATION, SCALE
from ...solver.skinning.skin import Skin, normalised
from ..animation.clips import play_only
from ..mesh.meshes import coordinates, keys_above_basis, require_finite, world_matrix
from ..visibility import change, reveal
from .armatures import armature_of, controlled_bones, ordered_bones
from .bone_channels import channel_properties, free_axes, read_pose, set_pose
from .skin_weights import read_weights


@contextmanager
def at_rest(objects: Sequence[Object]) -> Iterator[None]:
    """Inside, eyes and teeth that are parented to a bone are where the neutral skin expects them."""
    with ExitStack() as undo:
        undo.callback(bpy.context.view_layer.update)
        for armature in filter(None, map(armature_of, objects)):
            change(undo, armature.data, "pose_position", "REST")
        bpy.context.view_layer.update()
        yield


def show_own_vertices(undo: ExitStack, objects: Sequence[Object]) -> None:
    """Pause the modifiers that add or remove vertices, from the first that does."""
    for obj in objects:
        reveal(undo, obj)
        for modifier in reversed(obj.modifiers):
            if modifier.type != "ARMATURE" and len(_evaluated(obj).data.vertices) != len(obj.data.vertices):
                change(undo, modifier, "show_viewport", False)


def evaluated_vertices(objects: Sequence[Object]) -> Floats:
    """In world space, one object after another."""
    shown = [_evaluated(obj) for obj in objects]
    blocks = [coordinates(obj.data.attributes["position"].data, "vector").astype(float) for obj in shown]
    for obj, block in zip(objects, blocks, strict=True):
        require_finite(obj, block)
    return np.concatenate([transformed(world_matrix(obj), block) for obj, block in zip(shown, blocks, strict=True)])


def _evaluated(obj: Object) -> Object:
    return obj.evaluated_get(bpy.context.evaluated_depsgraph_get())


class Puppet:
    """Sets poses and reads the deformed meshes. Only valid inside the `puppet` context that made it."""

    def __init__(self, armature: Object, meshes: Sequence[Object], order: Sequence[str]) -> None:
        self.armature, self.meshes = armature, meshes
        self.bones = [armature.pose.bones[name] for name in order] or ordered_bones(armature)[0]
        self.pose = read_pose(self.bones)

    def take(self, pose: Floats) -> None:
        set_pose(self.bones, pose, self.pose)
        self.pose = pose

    def vertices(self, pose: Floats) -> Floats:
        self.take(pose)
        return evaluated_vertices(self.meshes)

    def free(self, chosen: Collection[str] = ()) -> Bools:
        """(bones, 3, 3) the axes that a solve may change, on the chosen bones or on all."""
        held = controlled_bones(self.armature)
        allowed = [bone.name not in held and (not chosen or bone.name in chosen) for bone in self.bones]
        return np.array([free_axes(bone) & may for bone, may in zip(self.bones, allowed, strict=True)])

    def released(self, pose: Floats, free: Bools) -> Floats:
        """The present pose with its free channels taken from another."""
        mixed = np.where(np.c_[free[:, 0], free[:, 1].any(1), free[:, 1], free[:, 2]], pose, self.pose)
        # One axis cannot be swapped out of a rotation whose locked axes are turned.
        coupled = (~free[:, 1] & (self.pose[:, 4:7] != 0)).any(1)
        mixed[coupled, ROTATION] = self.pose[coupled, ROTATION]
        return mixed

    def skin(self, pose: Floats, free: Bools) -> Skin:
        """The meshes and bones as arrays, in this pose."""
        with at_rest([self.armature]):
            vertices = evaluated_vertices(self.meshes)
        rig = self._armature_state(pose, free)
        return Skin(rig, vertices, normalised(read_weights(self.meshes, self.armature, rig.names)))

    def _armature_state(self, pose: Floats, free: Bools) -> ArmatureState:
        self.take(pose)
        shown, world = _evaluated(self.armature).pose.bones, world_matrix(self.armature)
        rest = np.array([bone.bone.matrix_local for bone in self.bones], float)
        posed = world @ np.array([shown[bone.name].matrix for bone in self.bones], float)
        sizes = np.linalg.svd(posed[:, :3, :3], compute_uv=False)
        flat = (sizes[:, 2] <= 1e-6 * sizes[:, 0]) | ~pose[:, SCALE].all(1)
        if flat.any():
            name = self.bones[flat.argmax()].name
            raise FacewrightError(
                f'The bone "{name}" of "{self.armature.name}" is scaled to zero: give it a real scale'
            )
        axes = np.tile(np.eye(3), (len(rest), 1, 1))
        eulers = {}
        for row, bone in enumerate(self.bones):
            if not bone.bone.use_local_location:
                axes[row] = np.array(bone.bone.matrix).T
            if bone.bone.use_connect and pose[row, LOCATION].any():
                axes[row] = 0
            if len(bone.rotation_mode) == 3 and 0 < free[row, 1].sum() < 3:
                eulers[row] = bone.rotation_mode, np.array(bone.rotation_euler)
        names = tuple(bone.name for bone in self.bones)
        return ArmatureState(
            names, np.array(ordered_bones(self.armature)[1]), world @ rest, posed, pose, free, axes, eulers
        )


@contextmanager
def puppet(
    armature: Object, meshes: Sequence[Object], muted: Collection[str] = (), order: Sequence[str] = ()
) -> Iterator[Puppet]:
    """Inside, no animation moves the bones, and the keys named in `muted` are off. Poses list the bones in `order`."""
    if not armature.pose.bones:
        raise FacewrightError(f'"{armature.name}" has no bones')
    with ExitStack() as undo:
        for bone in armature.pose.bones:
            for name in channel_properties(bone):
                undo.callback(setattr, bone, name, getattr(bone, name)[:])
        # Restoring the animation poses the bones again, which must happen before their own values are restored.
        undo.callback(bpy.context.view_layer.update)
        play_only(undo, armature)
        change(undo, armature.data, "pose_position", "POSE")
        for obj in meshes:
            change(undo, obj, "show_only_shape_key", False)
            for modifier in obj.modifiers:
                if modifier.type == "ARMATURE":
                    change(undo, modifier, "show_viewport", True)
            for key in keys_above_basis(obj):
                change(undo, key, "mute", key.mute or key.name in muted)
        show_own_vertices(undo, meshes)
        yield Puppet(armature, meshes, order)
