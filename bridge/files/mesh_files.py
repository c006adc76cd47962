"""Look into a mesh file without leaving a trace in the artist's scene."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import bpy
from bpy.types import ID, Object

from ...solver.errors import FacewrightError
from ...solver.head import Head
from ..mesh.meshes import read_head
from .scene_files import INPUT_SUFFIXES, import_objects

MESH_SUFFIXES = tuple(suffix for suffix in INPUT_SUFFIXES if suffix != ".blend")
_IMPORTED = (
    *("objects", "meshes", "materials", "images", "textures", "node_groups", "armatures", "actions", "collections"),
    *("cameras", "lights", "curves"),
)


@contextmanager
def borrowed_meshes(path: Path) -> Iterator[list[Object]]:
    """The file's mesh objects in name order. All that the import added or changed is undone on leaving."""
    layer, render = bpy.context.view_layer, bpy.context.scene.render
    before, selected, active = _imported_data(), list(layer.objects.selected), layer.objects.active
    collection, rate = layer.active_layer_collection, (render.fps, render.fps_base)
    try:
        meshes = sorted((obj for obj in import_objects(path) if obj.type == "MESH"), key=lambda obj: obj.name)
        if not meshes:
            raise FacewrightError(f"{path} has no mesh")
        yield meshes
    finally:
        bpy.data.batch_remove(_imported_data() - before)
        for obj in selected:
            obj.select_set(True)
        layer.objects.active, layer.active_layer_collection = active, collection
        render.fps, render.fps_base = rate


def read_mesh_file(path: Path) -> Head:
    with borrowed_meshes(path) as meshes:
        try:
            return read_head(meshes)
        except FacewrightError as error:
            raise FacewrightError(f"{path}: {error}") from error


def _imported_data() -> set[ID]:
    return {block for kind in _IMPORTED for block in getattr(bpy.data, kind)}
