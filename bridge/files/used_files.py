"""The external files that the open scene reads, which no output may replace."""

import os
from pathlib import Path

import bpy

from ...formats.files import is_same_file
from ...solver.errors import FacewrightError


def require_unused(path: Path) -> None:
    """Refuse to write over a texture, a sound, a video or a library of the open file."""
    if not path.exists():
        return
    for block in (*bpy.data.images, *bpy.data.sounds, *bpy.data.movieclips, *bpy.data.libraries):
        library = None if isinstance(block, bpy.types.Library) else block.library
        if block.filepath and is_same_file(Path(bpy.path.abspath(block.filepath, library=library)), path):
            raise FacewrightError(f'Cannot write {path}: the scene reads "{block.name}" from it')


def relative_to_folder(path: str, folder: Path) -> str:
    """A path of the open file, made relative to `folder` for a .blend there; absolute if on another drive."""
    whole = Path(bpy.path.abspath(path)).absolute()
    return "//" + os.path.relpath(whole, folder) if whole.anchor == folder.anchor else str(whole)
