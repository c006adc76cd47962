"""Find Mirror modifiers, whose mirrored half shape keys cannot reach, and apply them with the keys."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

import bpy
from bpy.types import MirrorModifier, Object

if TYPE_CHECKING:
    from ...solver.arrays import Floats


def mirror_of(obj: Object) -> MirrorModifier | None:
    mirrors = (modifier for modifier in obj.modifiers if isinstance(modifier, MirrorModifier))
    return next((mirror for mirror in mirrors if mirror.show_viewport and any(mirror.use_axis)), None)


def mirrored(objects: Sequence[Object]) -> list[Object]:
    return [obj for obj in objects if mirror_of(obj)]


def make_mirror_real(obj: Object) -> None:
    """Blender refuses to apply a modifier under shape keys, so their offsets go through it as attributes.

    The mesh and its keys stay the same data blocks, and so keep their drivers, animation and settings.
    """
    import bmesh
    import numpy as np

    from .meshes import applied_mesh, clear_keys, coordinates, mesh_of, neutral, temporary_copy, write_attribute

    mesh, mirror = mesh_of(obj), mirror_of(obj)
    assert mirror
    rest, keys = neutral(mesh), list(mesh.shape_keys.key_blocks) if mesh.shape_keys else []
    layers = {f"facewright_{index}": coordinates(key.points) - rest for index, key in enumerate(keys)}
    layers["facewright_origin"] = rest

    with temporary_copy(obj) as half:
        clear_keys(half)
        half.hide_viewport = False
        half.data.vertices.foreach_set("co", rest.ravel())
        for name, values in layers.items():
            write_attribute(mesh_of(half), name, values)
        for modifier in half.modifiers:
            modifier.show_viewport = modifier.name == mirror.name
        whole = applied_mesh(half)

    for name in layers:
        layers[name] = coordinates(whole.attributes[name].data, "vector")
        whole.attributes.remove(whole.attributes[name])
    places = coordinates(whole.vertices)
    turns = _reflections(obj, mirror, layers.pop("facewright_origin"), places)
    geometry = bmesh.new()
    geometry.from_mesh(whole)
    geometry.to_mesh(mesh)
    geometry.free()
    bpy.data.meshes.remove(whole)
    for key, offsets in zip(keys, layers.values(), strict=True):
        key.points.foreach_set("co", (places + np.einsum("nij,nj->ni", turns, offsets)).astype(np.float32).ravel())
    obj.modifiers.remove(mirror)
    mesh.update()


def _reflections(obj: Object, mirror: MirrorModifier, origins: "Floats", places: "Floats") -> "Floats":
    """What takes each vertex's offset to its new side, (n, 3, 3). Vertices that merged stay on the mirror's plane."""
    import numpy as np

    from ...solver.arrays import transformed

    to_mirror = np.array((mirror.mirror_object or obj).matrix_world.inverted() @ obj.matrix_world)
    before, after = transformed(to_mirror, origins), transformed(to_mirror, places)
    merged = mirror.use_mirror_merge & (2 * np.abs(before) <= mirror.merge_threshold)
    signs = np.where(list(mirror.use_axis), np.where(merged, 0, np.where(before * after < 0, -1, 1)), 1)
    return np.linalg.inv(to_mirror[:3, :3]) @ (signs[:, :, None] * to_mirror[:3, :3])
