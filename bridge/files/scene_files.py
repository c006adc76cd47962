"""Opening and saving scenes through Blender's own importers and exporters."""

import json
from contextlib import ExitStack, suppress
from pathlib import Path
from typing import Any

import bpy
from bpy.types import Object

from ...formats.files import replacing
from ...formats.gltf.glb import read_gltf_json
from ...formats.gltf.glb_scenes import remarks, sample_rate
from ...solver.errors import FacewrightError
from ..visibility import change
from . import imported_clips
from .blender_files import REMARKS, call_file_operator
from .exports import write_export
from .used_files import relative_to_folder, require_unused

_IMPORTERS = {
    ".glb": ("import_scene", "gltf", {"disable_bone_shape": True}),
    ".gltf": ("import_scene", "gltf", {"disable_bone_shape": True}),
    ".fbx": ("import_scene", "fbx", {}),
    ".obj": ("wm", "obj_import", {}),
    ".ply": ("wm", "ply_import", {}),
    ".stl": ("wm", "stl_import", {}),
}
INPUT_SUFFIXES = (".blend", *_IMPORTERS)
EXPORT_SUFFIXES = (".glb", ".fbx")
OUTPUT_SUFFIXES = (".blend", *EXPORT_SUFFIXES)


def clear_scene() -> None:
    # read_factory_settings would also disable the extension.
    bpy.ops.wm.read_homefile(use_empty=True, use_factory_startup=True)


def open_scene(path: Path) -> None:
    """Replace the open file. A .blend's scripts never run."""
    _require_input(path, INPUT_SUFFIXES)
    if path.suffix.lower() == ".blend":
        call_file_operator("read", path, path, ("wm", "open_mainfile", {"use_scripts": False}))
    elif path.suffix.lower() in (".glb", ".gltf"):
        _open_gltf(path)
    else:
        clear_scene()
        import_objects(path)
        if path.suffix.lower() == ".fbx" and bpy.data.actions:
            _restore_fbx_clips(path)


def _open_gltf(path: Path) -> None:
    clear_scene()
    scene, gltf = bpy.context.scene, read_gltf_json(path)
    assert scene
    with suppress(LookupError, TypeError):  # the importer says what is wrong with such a file
        scene.render.fps = sample_rate(gltf) or scene.render.fps
    import_objects(path)
    scene[REMARKS] = json.dumps({**remarks(gltf), "pointers": imported_clips.pointer_curves(path, gltf)})
    if bpy.data.actions:
        imported_clips.name_gltf_clips([clip.get("name", "") for clip in gltf.get("animations", ())])
        imported_clips.mend_skinned_nodes(gltf)
        imported_clips.show_playing_clip(0)


def _restore_fbx_clips(path: Path) -> None:
    from .fbx_files import take_names  # needs Blender's FBX add-on

    imported_clips.name_fbx_clips(take_names(path))
    imported_clips.free_moving_bones()
    imported_clips.show_playing_clip(1)


def import_objects(path: Path) -> list[Object]:
    """Add a mesh file's objects to the open scene."""
    _require_input(path, tuple(_IMPORTERS))
    before = set(bpy.data.objects)
    call_file_operator("read", path, path, _IMPORTERS[path.suffix.lower()])
    return [obj for obj in bpy.data.objects if obj not in before]


def require_output(path: Path, suffixes: tuple[str, ...] = OUTPUT_SUFFIXES) -> None:
    if path.suffix.lower() not in suffixes:
        raise FacewrightError(f"Cannot write {path}: the name must end in {', '.join(suffixes)}")


def save_scene(path: Path, selected_only: bool = False) -> None:
    """The open file stays the one that it was. Only exports can leave out what is not selected."""
    require_output(path)
    with replacing(path) as scratch:
        write_scene(path, scratch, selected_only)


def write_scene(path: Path, scratch: Path, selected_only: bool = False) -> None:
    """Write to the scratch file of `replacing(path)`."""
    require_unused(path)
    if path.suffix.lower() in EXPORT_SUFFIXES:
        write_export(path, scratch, selected_only)
        return
    # Blender makes relative paths relative to where it saves, so that has to be in the file's own folder.
    beside, folder = scratch.parent.with_name(f"{scratch.parent.name}.blend"), scratch.parent.parent
    with ExitStack() as undo:
        for leftover in (beside, beside.with_suffix(".blend@")):
            undo.callback(leftover.unlink, missing_ok=True)
        for owner, name in _paths_to_remap():
            change(undo, owner, name, relative_to_folder(getattr(owner, name), folder))
        options = {"copy": True, "relative_remap": bool(bpy.data.filepath)}
        call_file_operator("write", path, beside, ("wm", "save_as_mainfile", options))
        beside.replace(scratch)


def _paths_to_remap() -> list[tuple[Any, str]]:
    """Blender knows nothing of an add-on's paths, and its importers make those of textures absolute."""
    settings = [scene.facewright for scene in bpy.data.scenes]
    ours = [pair for own in settings for pair in ((own.scans, "scans"), (own.rig, "library"), (own.fit, "library"))]
    images = (
        [] if bpy.data.filepath else [image for image in bpy.data.images if image.filepath and not image.packed_file]
    )
    return [pair for pair in ours if getattr(*pair).startswith("//")] + [(image, "filepath_raw") for image in images]


def _require_input(path: Path, suffixes: tuple[str, ...]) -> None:
    if path.suffix.lower() not in suffixes:
        raise FacewrightError(f"Cannot read {path}: the name must end in {', '.join(suffixes)}")
    if not path.is_file():
        raise FacewrightError(f"Cannot read {path}: there is no such file")
