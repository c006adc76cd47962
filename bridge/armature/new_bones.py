"""Making bones in Blender."""

from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager

import bpy
import numpy as np
from bpy.types import BoneCollection, Object
from mathutils import Matrix

from ...solver.arrays import norm, transformed
from ...solver.skinning.skeleton import Skeleton
from ..animation.playing import animating_curves
from ..keys.drivers import drivers_of
from ..keys.shape_keys import MAX_NAME_BYTES
from ..mesh.meshes import world_matrix
from ..visibility import change, reveal
from .armatures import FOLLOW, ROLE

_OFF_AXIS = 1e-3


def unused_names(wanted: Iterable[str], taken: Collection[str]) -> list[str]:
    """Numbered as Blender does, where a name is taken."""
    names: list[str] = []
    for name in wanted:
        found, number = name, 0
        while found in taken or found in names or len(found.encode()) > MAX_NAME_BYTES:
            number += 1
            found = f"{name.encode()[: MAX_NAME_BYTES - 4].decode(errors='ignore')}.{number:03}"
        names.append(found)
    return names


def add_armature(objects: Sequence[Object]) -> Object:
    """An empty armature that takes the place of the largest object's parent, with nothing moved by it.

    If that object has animation or constraints of its own, the armature follows it instead.
    """
    main = max(objects, key=lambda obj: len(obj.data.vertices))
    while main.parent and main.parent in objects:
        main = main.parent
    name, above = f"{main.name} Bones", main.parent
    armature = bpy.data.objects.new(name, bpy.data.armatures.new(name))
    armature.data.display_type, armature.show_in_front = "STICK", True
    next((own for own in main.users_collection if not own.library), bpy.context.scene.collection).objects.link(armature)
    armature.location = main.matrix_world.translation
    if animated := _is_animated(main):
        # As its parent, the armature would be left behind.
        constraint = armature.constraints.new("CHILD_OF")
        constraint.target, constraint.set_inverse_pending = main, False
        constraint.inverse_matrix = main.matrix_world.inverted_safe()
    elif above:
        armature.parent, armature.matrix_parent_inverse = above, above.matrix_world.inverted_safe()
    bpy.context.view_layer.update()
    if animated:
        return armature
    for obj in [obj for obj in objects if obj.parent == above and obj.parent_type == "OBJECT" and not obj.library]:
        reparent(obj, armature)
    return armature


def _is_animated(obj: Object) -> bool:
    curves = [*animating_curves(obj), *drivers_of(obj)]
    moved = (curve.data_path.removeprefix("delta_").startswith(("location", "rotation", "scale")) for curve in curves)
    return any(moved) or any(constraint.enabled for constraint in obj.constraints)


def reparent(obj: Object, armature: Object) -> None:
    """Keeps both its place in the world and its own transform channels."""
    outer = obj.matrix_world @ obj.matrix_basis.inverted_safe()
    if obj.parent_type == "OBJECT":
        outer = obj.parent.matrix_world @ obj.matrix_parent_inverse if obj.parent else Matrix()
    obj.parent, obj.parent_type = armature, "OBJECT"
    obj.matrix_parent_inverse = armature.matrix_world.inverted_safe() @ outer


def add_bones(armature: Object, skeleton: Skeleton, names: Sequence[str]) -> None:
    """Make those bones of a world-space skeleton whose `names` the armature does not have."""
    inverse = np.linalg.inv(world_matrix(armature))
    # Blender's FBX importer connects a bone that its parent points straight at, and then ignores its location keys.
    aside = _OFF_AXIS * norm(skeleton.tails - skeleton.heads)[:, None] * skeleton.z_axes
    heads, tails = (transformed(inverse, ends) for ends in (skeleton.heads, skeleton.tails + aside))
    with editing(armature):
        bones, group = armature.data.edit_bones, face_collection(armature)
        for row, name in enumerate(names):
            if name not in bones:
                bone = bones.new(name)
                bone.head, bone.tail, bone[ROLE] = heads[row], tails[row], skeleton.names[row]
                bone.align_roll(inverse[:3, :3] @ skeleton.z_axes[row])
                bone.parent = bones[names[skeleton.parents[row]]] if skeleton.parents[row] >= 0 else None
                group.assign(bone)


def face_collection(armature: Object) -> BoneCollection:
    return armature.data.collections_all.get("Face") or armature.data.collections.new("Face")


def follow(armature: Object, leaders: Mapping[str, str]) -> None:
    """Add each leader's motion to its follower's own."""
    for follower, leader in leaders.items():
        constraint = armature.pose.bones[follower].constraints.new("COPY_TRANSFORMS")
        constraint.name, constraint.target, constraint.subtarget = FOLLOW, armature, leader
        constraint.owner_space, constraint.target_space = "LOCAL", "LOCAL_OWNER_ORIENT"
        constraint.mix_mode = "BEFORE_FULL"


@contextmanager
def editing(armature: Object) -> Iterator[None]:
    layer = bpy.context.view_layer
    with ExitStack() as undo:
        reveal(undo, armature)
        layer.update()
        if armature.hide_get():
            armature.hide_set(False)
            undo.callback(armature.hide_set, True)
        change(undo, layer.objects, "active", armature)
        change(undo, armature.data, "use_mirror_x", False)
        undo.callback(armature.select_set, armature.select_get())
        undo.enter_context(bpy.context.temp_override(active_object=armature, object=armature))
        undo.callback(bpy.ops.object.mode_set, mode=armature.mode)
        bpy.ops.object.mode_set(mode="EDIT")
        yield
