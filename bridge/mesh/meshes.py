"""Mesh objects as arrays."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any, Literal, cast

import bpy
import numpy as np
from bpy.types import Mesh, Object, ShapeKey

from ...solver.arrays import Floats, Ints, transformed
from ...solver.errors import FacewrightError, quoted
from ...solver.head import Head
from ..bulk import read_all
from ..keys.identity import identity_keys
from ..visibility import update_transforms
from .vertex_groups import read_groups

MAX_VERTICES = 5_000_000


def coordinates(points: Any, attribute: str = "co") -> Floats:
    """A collection's vectors as float32 (n, 3), the type that Blender copies in bulk."""
    return read_all(points, attribute, np.float32, 3)


def mesh_of(obj: Object) -> Mesh:
    return cast(Mesh, obj.data)


def neutral(mesh: Mesh) -> Floats:
    """The rest shape in the object's own space."""
    return coordinates(mesh.shape_keys.reference_key.points if mesh.shape_keys else mesh.vertices)


def triangles(mesh: Mesh) -> Ints:
    return read_all(mesh.loop_triangles, "vertices", np.int32, 3).astype(np.int64)


def world_matrix(obj: Object) -> Floats:
    return np.array(obj.matrix_world, float)


def corner_vertices(mesh: Mesh) -> Ints:
    vertices = np.empty(len(mesh.loops), np.int32)
    if len(vertices):
        mesh.attributes[".corner_vert"].data.foreach_get("value", vertices)  # many times faster than `loops`
    return vertices


def write_attribute(mesh: Mesh, name: str, values: Ints | Floats) -> None:
    """An integer (n,) or a vector (n, 3) on each vertex."""
    kind: Literal["INT", "FLOAT_VECTOR"] = "INT" if values.ndim == 1 else "FLOAT_VECTOR"
    attribute = mesh.attributes.get(name) or mesh.attributes.new(name, kind, "POINT")
    attribute.data.foreach_set("value" if kind == "INT" else "vector", values.ravel())


def keys_above_basis(obj: Object) -> list[ShapeKey]:
    return obj.data.shape_keys.key_blocks[1:] if obj.type == "MESH" and obj.data.shape_keys else []


def unmasked_offsets(key: ShapeKey) -> Floats:
    """From the key that it is relative to."""
    return coordinates(key.points) - coordinates(key.relative_key.points)


def key_offsets(obj: Object, key: ShapeKey) -> Floats:
    """What the key adds at value 1, within its vertex group if it has one."""
    offsets = unmasked_offsets(key)
    if key.vertex_group in obj.vertex_groups:
        offsets *= read_groups(obj, [key.vertex_group]).toarray()
    return offsets


def shown_neutral(obj: Object) -> Floats:
    """The rest shape with the artist's identity keys at their values, in the object's own space."""
    return sum((np.float32(key.value) * key_offsets(obj, key) for key in identity_keys(obj)), neutral(mesh_of(obj)))


def world_neutral(obj: Object) -> Floats:
    return transformed(world_matrix(obj), shown_neutral(obj).astype(float))


def require_finite(obj: Object, vertices: Floats) -> None:
    if not np.isfinite(vertices).all():
        raise FacewrightError(f'"{obj.name}" has NaN or infinite coordinates: delete those vertices')


def read_head(objects: Sequence[Object]) -> Head:
    """The objects' neutral meshes, before modifiers, as one."""
    update_transforms(objects)
    if (count := sum(len(mesh_of(obj).vertices) for obj in objects)) > MAX_VERTICES:
        raise FacewrightError(
            f"The selection has {count:,} vertices, and the limit is {MAX_VERTICES:,}: select less, or decimate"
        )
    blocks = [world_neutral(obj) for obj in objects]
    for obj, block in zip(objects, blocks, strict=True):
        require_finite(obj, block)
    starts = np.cumsum([0, *map(len, blocks)])
    faces = np.concatenate([triangles(mesh_of(obj)) + start for obj, start in zip(objects, starts[:-1], strict=True)])
    if not len(faces):
        raise FacewrightError(f"{quoted(obj.name for obj in objects)}: the mesh is empty, it has no faces")
    return Head(np.concatenate(blocks), faces, tuple(obj.name for obj in objects), starts)


def objects_of(head: Head) -> list[Object]:
    """The objects that `head` was read from, refused if the artist changed them while a job ran."""
    objects = []
    update_transforms([obj for name in head.objects if (obj := bpy.context.scene.objects.get(name))])
    for name, span in head.spans():
        obj = bpy.context.scene.objects.get(name)
        if obj is None or obj.type != "MESH":
            raise FacewrightError(f'"{name}" was deleted or renamed while Facewright worked: run it again')
        if not np.array_equal(world_neutral(obj), head.vertices[span]):
            raise FacewrightError(f'"{name}" was moved or edited while Facewright worked: run it again')
        objects.append(obj)
    return objects


def object_spans(head: Head) -> list[tuple[Object, slice]]:
    """`objects_of(head)`, each with the range of its vertices in `head`."""
    return [(obj, span) for obj, (_, span) in zip(objects_of(head), head.spans(), strict=True)]


def require_local(obj: Object) -> None:
    if obj.library or obj.data.library or obj.data.override_library:
        raise FacewrightError(f'"{obj.name}" is linked from another file: make it local, or rig it in that file')


def unshare(obj: Object) -> bool:
    """Give the object a copy of its data if another uses it too, and say whether that was needed."""
    shared = obj.data.users - obj.data.use_fake_user > 1
    if shared:
        obj.data = obj.data.copy()
    return shared


def clear_keys(obj: Object) -> None:
    """Before Blender 5.0 the cleared keys stay behind without a mesh, and a file that has them fails to save."""
    keys = mesh_of(obj).shape_keys
    obj.shape_key_clear()
    bpy.data.batch_remove([block for block in bpy.data.shape_keys if block == keys])


@contextmanager
def temporary_copy(obj: Object) -> Iterator[Object]:
    """In the scene, with a copy of the mesh, so that modifiers can be tried on it."""
    copy = obj.copy()
    copy.data = mesh = mesh_of(obj).copy()
    bpy.context.scene.collection.objects.link(copy)
    try:
        yield copy
    finally:
        bpy.data.objects.remove(copy)
        bpy.data.meshes.remove(mesh)


def applied_mesh(obj: Object) -> Mesh:
    """A new mesh with the object's modifiers applied."""
    graph = bpy.context.evaluated_depsgraph_get()
    return bpy.data.meshes.new_from_object(obj.evaluated_get(graph), preserve_all_data_layers=True, depsgraph=graph)


def add_mesh_object(name: str, vertices: Floats, faces: Ints) -> Object:
    """A new smooth-shaded object in the active collection."""
    mesh = bpy.data.meshes.new(name)
    mesh.from_pydata(vertices.tolist(), [], faces.tolist(), shade_flat=False)
    obj = bpy.data.objects.new(name, mesh)
    bpy.context.collection.objects.link(obj)
    return obj
