"""Text as meshes in Blender's font, and PNG files through its encoder."""

from collections.abc import Iterable
from pathlib import Path

import bpy
import numpy as np

from ...formats.files import replacing
from ...formats.media import require_whole
from ...solver.arrays import Floats
from ...solver.errors import FacewrightError
from ...solver.geometry.triangle_mesh import TriangleMesh
from ..mesh.meshes import coordinates, triangles
from .used_files import require_unused


def letterings(texts: Iterable[str]) -> dict[str, TriangleMesh]:
    """Each text as triangles in the XZ plane, one unit high."""
    curve = bpy.data.curves.new("lettering", "FONT")
    obj = bpy.data.objects.new("lettering", curve)
    curve.resolution_u, curve.offset = 3, 0.004
    meshes = {}
    try:
        for text in texts:
            curve.body = text
            mesh = obj.to_mesh()
            meshes[text] = TriangleMesh(coordinates(mesh.vertices)[:, [0, 2, 1]].astype(float), triangles(mesh))
            obj.to_mesh_clear()
    finally:
        bpy.data.objects.remove(obj)
        bpy.data.curves.remove(curve)
    return meshes


def save_png(path: Path, picture: Floats) -> None:
    """`picture` is (rows, columns, 3) from 0 to 1, top row first."""
    require_unused(path)
    image = bpy.data.images.new("picture", picture.shape[1], picture.shape[0])
    try:
        image.pixels.foreach_set(np.dstack([picture, np.ones(picture.shape[:2])])[::-1].astype(np.float32).ravel())
        image.file_format = "PNG"
        with replacing(path) as scratch:
            image.save(filepath=str(scratch))
            require_whole(scratch, path)
    except RuntimeError as error:
        raise FacewrightError(f"Cannot write {path}: Blender could not save the picture; is the disk full?") from error
    finally:
        bpy.data.images.remove(image)


def read_png(path: Path) -> Floats:
    """The reverse of `save_png`."""
    image = bpy.data.images.load(str(path.absolute()))
    try:
        pixels = np.empty((image.size[1], image.size[0], 4), np.float32)
        image.pixels.foreach_get(pixels.ravel())
        return pixels[::-1, :, :3]
    finally:
        bpy.data.images.remove(image)
