"""Meshes as glTF and FBX need them, which know no modifiers, and no keys but plain offsets from the basis."""

from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from typing import Any

import bpy
import numpy as np
from bpy.types import Mesh, Modifier, Object

from ..character import keys_of
from ..mesh.meshes import clear_keys, coordinates, corner_vertices, key_offsets, mesh_of, neutral
from ..mesh.mirrors import make_mirror_real, mirror_of

# The engine that loads the file does these itself.
_LEFT_TO_THE_ENGINE = {"ARMATURE", "SUBSURF", "MULTIRES", "COLLISION", "CLOTH", "SOFT_BODY", "PARTICLE_SYSTEM"}
_OFFSETS = "facewright_offsets"


@contextmanager
def exportable_meshes(objects: Sequence[Object]) -> Iterator[None]:
    """Inside, the objects that need it wear a stand-in that looks the same."""
    meshes = [obj for obj in objects if obj.type == "MESH" and not (obj.library or obj.override_library)]
    with ExitStack() as undo:
        stand_ins = {}
        for obj in filter(_needs_stand_in, meshes):
            stand_ins[obj] = _stand_in(obj)
            undo.callback(bpy.data.meshes.remove, stand_ins[obj])
        for obj, mesh in stand_ins.items():
            undo.enter_context(_wearing(obj, mesh))
        yield


def _to_apply(obj: Object) -> list[Modifier]:
    return [each for each in obj.modifiers if each.show_viewport and each.type not in _LEFT_TO_THE_ENGINE]


def _needs_stand_in(obj: Object) -> bool:
    keys = keys_of(obj)
    if keys and not keys.use_relative:
        return False
    odd = keys and any(key.vertex_group or key.relative_key != keys.reference_key for key in keys.key_blocks[1:])
    return bool(odd or _to_apply(obj))


def _stand_in(obj: Object) -> Mesh:
    """Blender applies no modifier under shape keys, so each key goes through them as a mesh of its own."""
    double = obj.copy()
    double.data = own = mesh_of(obj).copy()
    bpy.context.scene.collection.objects.link(double)
    try:
        for modifier in [each for each in double.modifiers if each not in _to_apply(double)]:
            double.modifiers.remove(modifier)
        # A key that pulls the seam apart would change what a mirror merges.
        while double.modifiers and double.modifiers[0] == mirror_of(double):
            make_mirror_real(double)
        blocks: Any = own.shape_keys.key_blocks if own.shape_keys else []
        rest = neutral(own)
        basis, offsets = blocks[0].name if blocks else "", {key.name: key_offsets(double, key) for key in blocks[1:]}
        muted = {key.name for key in blocks if key.mute}
        clear_keys(double)
        whole = bpy.data.meshes.new_from_object(
            _shaped(double, rest), preserve_all_data_layers=True, depsgraph=bpy.context.evaluated_depsgraph_get()
        )
        shapes = {name: _through_modifiers(double, rest, offset, whole) for name, offset in offsets.items()}
        double.data = whole
        for name, points in ({basis: coordinates(whole.vertices)} | shapes).items() if basis else ():
            key = double.shape_key_add(name=name, from_mix=False)
            key.points.foreach_set("co", points.ravel())
            key.value, key.mute = 0, name in muted
        return whole
    finally:
        bpy.data.objects.remove(double)
        bpy.data.meshes.remove(own)


def _shaped(obj: Object, vertices: Any) -> Object:
    mesh_of(obj).vertices.foreach_set("co", vertices.ravel())
    mesh_of(obj).update()
    return obj.evaluated_get(bpy.context.evaluated_depsgraph_get())


def _through_modifiers(obj: Object, rest: Any, offsets: Any, whole: Mesh) -> Any:
    """Where a modifier's topology depends on the shape, as Weld's and Decimate's does, the offsets are interpolated."""
    shown = mesh_of(_shaped(obj, rest + offsets))
    if len(shown.vertices) == len(whole.vertices) and np.array_equal(corner_vertices(shown), corner_vertices(whole)):
        return coordinates(shown.vertices)
    layers = mesh_of(obj).attributes
    (layers.get(_OFFSETS) or layers.new(_OFFSETS, "FLOAT_VECTOR", "POINT")).data.foreach_set("vector", offsets.ravel())
    carried = mesh_of(_shaped(obj, rest)).attributes.get(_OFFSETS)
    return coordinates(whole.vertices) + (coordinates(carried.data, "vector") if carried else 0)


@contextmanager
def _wearing(obj: Object, stand_in: Any) -> Iterator[None]:
    """Give the object another mesh for a while, under its own mesh's name."""
    own, name, active_key = obj.data, obj.data.name, obj.active_shape_key_index
    if not own.library:
        own.name = f"~{name}"
    obj.data, stand_in.name = stand_in, name
    try:
        yield
    finally:
        obj.data, obj.active_shape_key_index, stand_in.name = own, active_key, "~"
        if not own.library:
            own.name = name
