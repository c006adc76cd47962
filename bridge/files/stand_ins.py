"""Temporary meshes for glTF and FBX, which have no modifiers, and whose keys are plain offsets from the basis."""

from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from typing import Any

import bpy
import numpy as np
from bpy.types import Mesh, Modifier, Object

from ...solver.arrays import Floats
from ..character import keys_of
from ..mesh.meshes import (
    applied_mesh,
    clear_keys,
    coordinates,
    corner_vertices,
    key_offsets,
    mesh_of,
    neutral,
    temporary_copy,
    write_attribute,
)
from ..mesh.mirrors import make_mirror_real, mirror_of

# The engine that loads the file does these itself.
_LEFT_TO_THE_ENGINE = {"ARMATURE", "SUBSURF", "MULTIRES", "COLLISION", "CLOTH", "SOFT_BODY", "PARTICLE_SYSTEM"}
_OFFSETS = "facewright_offsets"


@contextmanager
def exportable_meshes(objects: Sequence[Object]) -> Iterator[None]:
    """Inside, the objects that need it have a temporary mesh that looks the same."""
    meshes = [obj for obj in objects if obj.type == "MESH" and not (obj.library or obj.override_library)]
    with ExitStack() as undo:
        stand_ins = {}
        for obj in filter(_needs_stand_in, meshes):
            stand_ins[obj] = _stand_in(obj)
            undo.callback(bpy.data.meshes.remove, stand_ins[obj])
        for obj, mesh in stand_ins.items():
            undo.enter_context(_swapped_mesh(obj, mesh))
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
    with temporary_copy(obj) as copy:
        own = mesh_of(copy)
        for modifier in [each for each in copy.modifiers if each not in _to_apply(copy)]:
            copy.modifiers.remove(modifier)
        # A key that pulls the seam apart would change what a mirror merges.
        while copy.modifiers and copy.modifiers[0] == mirror_of(copy):
            make_mirror_real(copy)
        blocks: Any = own.shape_keys.key_blocks if own.shape_keys else []
        rest = neutral(own)
        basis, offsets = blocks[0].name if blocks else "", {key.name: key_offsets(copy, key) for key in blocks[1:]}
        muted = {key.name for key in blocks if key.mute}
        clear_keys(copy)
        _evaluated_with(copy, rest)
        base = applied_mesh(copy)
        shapes = {name: _through_modifiers(copy, rest, offset, base) for name, offset in offsets.items()}
        copy.data = base
        for name, points in ({basis: coordinates(base.vertices)} | shapes).items() if basis else ():
            key = copy.shape_key_add(name=name, from_mix=False)
            key.points.foreach_set("co", points.ravel())
            key.value, key.mute = 0, name in muted
        return base


def _evaluated_with(obj: Object, vertices: Floats) -> Object:
    mesh_of(obj).vertices.foreach_set("co", vertices.ravel())
    mesh_of(obj).update()
    return obj.evaluated_get(bpy.context.evaluated_depsgraph_get())


def _through_modifiers(obj: Object, rest: Floats, offsets: Floats, base: Mesh) -> Floats:
    """Where a modifier's topology depends on the shape, as Weld's and Decimate's does, the offsets are interpolated."""
    shown = mesh_of(_evaluated_with(obj, rest + offsets))
    if len(shown.vertices) == len(base.vertices) and np.array_equal(corner_vertices(shown), corner_vertices(base)):
        return coordinates(shown.vertices)
    write_attribute(mesh_of(obj), _OFFSETS, offsets)
    carried = mesh_of(_evaluated_with(obj, rest)).attributes.get(_OFFSETS)
    return coordinates(base.vertices) + (coordinates(carried.data, "vector") if carried else 0)


@contextmanager
def _swapped_mesh(obj: Object, stand_in: Mesh) -> Iterator[None]:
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
