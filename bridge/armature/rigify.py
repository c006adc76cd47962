"""Face bones on a rig that Rigify generates. Re-Generate deletes every bone that its metarig does not have."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager

import addon_utils
import bpy
from bpy.types import Object

from .armatures import ROLE
from .new_bones import editing, face_collection, unused_names

# Rigify lets only the bones with this prefix deform.
DEFORM = "DEF-"


@contextmanager
def metarig_of(armature: Object) -> Iterator[Object | None]:
    """The armature's metarig, if any. Rigify is enabled inside, since its settings cannot be reached otherwise."""
    with ExitStack() as undo:
        if armature.data.get("rig_id") and not hasattr(armature.data, "rigify_target_rig"):
            addon_utils.enable("rigify", default_set=True)
            undo.callback(addon_utils.disable, "rigify", default_set=True)
        metarigs = (obj for obj in bpy.data.objects if getattr(obj.data, "rigify_target_rig", None) == armature)
        yield next((obj for obj in metarigs if obj.is_editable and obj.data.is_editable), None)


def control_names(wanted: Sequence[str], taken: Collection[str]) -> list[str]:
    """Names that are unused with and without the DEF- prefix. Rigify's own face has a `jaw`, and numbers its chains."""
    used = {*taken, *(name.removeprefix(DEFORM) for name in taken)}
    return unused_names([f"face_{name}" if name in used else name for name in wanted], used)


def control_of(armature: Object, name: str) -> str:
    """The bone that an animator turns to move this one."""
    bone = armature.data.bones[name]
    return bone.parent.name if bone.parent and bone.parent.get(ROLE) == f"{bone.get(ROLE)} control" else name


def add_controls(armature: Object, controls: Mapping[str, str]) -> None:
    """Put a control above each of these deforming bones, which Rigify hides and locks."""
    with editing(armature):
        bones = armature.data.edit_bones
        for name, control_name in controls.items():
            bone, control = bones[name], bones.new(control_name)
            control.head, control.tail, control.roll, control.parent = bone.head, bone.tail, bone.roll, bone.parent
            control.use_deform, control[ROLE], bone.parent = False, f"{bone[ROLE]} control", control
            face_collection(armature).assign(control)
    for name in controls:
        bone = armature.pose.bones[name]
        bone.lock_location = bone.lock_rotation = bone.lock_scale = (True, True, True)


def copy_to_metarig(armature: Object, metarig: Object, names: Sequence[str]) -> None:
    """Add the bones as `raw_copy` rigs, which Rigify generates under the same names."""
    with editing(metarig):
        bones = metarig.data.edit_bones
        for name in names:
            source, bone = armature.data.bones[name], bones.new(name)
            bone.tail = (0, source.length, 0)
            bone.matrix, bone[ROLE] = source.matrix_local, source[ROLE]
            face_collection(metarig).assign(bone)
        for name in names:
            parent = armature.data.bones[name].parent.name
            bones[name].parent = bones.get(parent) or bones.get(parent.partition("-")[2])
    for name in names:
        source, bone = armature.pose.bones[name], metarig.pose.bones[name]
        bone.rigify_type = "basic.raw_copy"
        bone.lock_location = source.lock_location
        bone.lock_rotation = source.lock_rotation
        bone.lock_scale = source.lock_scale
        if source.parent.name not in metarig.data.bones:  # it is one of those that Rigify makes
            bone.rigify_parameters.relink_constraints, bone.rigify_parameters.parent_bone = True, source.parent.name
