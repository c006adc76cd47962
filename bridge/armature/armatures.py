"""Which armature moves a mesh, and which of its bones may be posed. Light enough for panels: no numpy."""

from collections.abc import Sequence
from typing import cast

import bpy
from bpy.types import Context, Object, PoseBone

from ...solver.errors import FacewrightError
from ..keys.drivers import drivers_of

# The constraint by which an artist's jaw or eye bone follows the one that Add Skeleton made for the same job.
FOLLOW = "Facewright Follow"
# On a bone: the name that it has in the skeleton that Facewright made it from.
ROLE = "facewright_role"
_CHANNELS = ("location", "rotation_quaternion", "rotation_euler", "rotation_axis_angle", "scale")


def skinning_armature(obj: Object) -> Object | None:
    modifier = next((modifier for modifier in obj.modifiers if modifier.type == "ARMATURE" and modifier.object), None)
    return modifier.object if modifier else obj.parent if obj.parent and obj.parent_type == "ARMATURE" else None


def carrying_bone(obj: Object) -> PoseBone | None:
    """The bone that the object, or one of its parents, is parented to."""
    while obj.parent and obj.parent_type != "BONE":
        obj = obj.parent
    return obj.parent.pose.bones.get(obj.parent_bone) if obj.parent and obj.parent.pose else None


def armature_of(obj: Object) -> Object | None:
    if obj.type == "ARMATURE":
        return obj
    bone = carrying_bone(obj)
    return skinning_armature(obj) or (cast(Object, bone.id_data) if bone else None)


def meshes_of(armature: Object) -> list[Object]:
    return [obj for obj in bpy.context.scene.objects if obj.type == "MESH" and armature_of(obj) == armature]


def active_armature(context: Context) -> Object | None:
    candidates = [context.active_object, *(getattr(context, "selected_objects", None) or ())]
    return next(filter(None, map(armature_of, filter(None, candidates))), None)


def common_armature(objects: Sequence[Object]) -> Object | None:
    armatures = sorted({armature for obj in objects if (armature := armature_of(obj))}, key=lambda obj: obj.name)
    if len(armatures) > 1:
        first, second = (armature.name for armature in armatures[:2])
        raise FacewrightError(f'The meshes are moved by both "{first}" and "{second}": select those of one character')
    return armatures[0] if armatures else None


def moving_parent(bone: PoseBone) -> PoseBone | None:
    """The bone's parent, or the bone that it follows as if it were."""
    follow = bone.constraints.get(FOLLOW)
    leader = bone.id_data.pose.bones.get(follow.subtarget) if follow and follow.enabled else None
    return leader if leader and leader != bone and bone not in leader.parent_recursive else bone.parent


def ordered_bones(armature: Object) -> tuple[list[PoseBone], list[int]]:
    """Parents first, and each one's parent in that order, or -1."""

    def depth(bone: PoseBone | None) -> int:
        count = 0
        while bone and count <= len(armature.pose.bones):
            bone, count = moving_parent(bone), count + 1
        return count

    bones = sorted(armature.pose.bones, key=depth)
    places = {bone: place for place, bone in enumerate(bones)}
    return bones, [places.get(moving_parent(bone), -1) for bone in bones]


def controlled_bones(armature: Object) -> set[str]:
    """The bones that constraints or drivers pose."""
    driven = {curve.data_path for curve in drivers_of(armature) if not curve.mute}
    controlled = set()
    for bone in armature.pose.bones:
        if any(bone.path_from_id(channel) in driven for channel in _CHANNELS):
            controlled.add(bone.name)
        for constraint in bone.constraints:
            if constraint.enabled and constraint.influence > 0 and constraint.name != FOLLOW:
                chain = [bone, *bone.parent_recursive][0 if getattr(constraint, "use_tail", True) else 1 :]
                reach = getattr(constraint, "chain_count", 1) or len(chain)
                controlled.update(link.name for link in [bone, *chain[:reach]])
    return controlled


def require_bones(armature: Object, names: Sequence[str]) -> None:
    if unknown := [name for name in names if name not in armature.pose.bones]:
        raise FacewrightError(f'"{armature.name}" has no bone "{unknown[0]}"')


def selected_bones(armature: Object) -> list[str]:
    # Selection moved from the bone to the pose bone in Blender 5.0.
    return [bone.name for bone in armature.pose.bones if (bone if hasattr(bone, "select") else bone.bone).select]
