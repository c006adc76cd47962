"""One value per vertex from a vertex group, a colour attribute, an image or a file; and images from such values."""

from collections.abc import Collection
from pathlib import Path

import bpy
import numpy as np
from bpy.types import Image, Object

from ...formats.mask_files import mask_paths, read_mask
from ...solver.arrays import Floats
from ...solver.errors import FacewrightError
from ...solver.geometry.uv_layout import UVLayout, corner_means
from ...solver.scans.recipe import find_key
from ..bulk import read_all
from .meshes import corner_vertices, mesh_of
from .vertex_groups import read_groups


def from_group(obj: Object, name: str) -> Floats:
    if name not in obj.vertex_groups:
        raise FacewrightError(f'"{obj.name}" has no vertex group "{name}"')
    return read_groups(obj, [name]).toarray()[:, 0]


def from_colours(obj: Object, name: str) -> Floats:
    mesh = mesh_of(obj)
    attribute = mesh.color_attributes.get(name)
    if attribute is None:
        raise FacewrightError(f'"{obj.name}" has no color attribute "{name}"')
    grey = _grey(read_all(attribute.data, "color", np.float32, 4))
    return grey if attribute.domain == "POINT" else corner_means(grey, corner_vertices(mesh), len(mesh.vertices))


def from_image(obj: Object, image: Image) -> Floats:
    width, height = image.size
    if not width or image.channels != 4:
        raise FacewrightError(f'Cannot read "{image.name}" as an image')
    pixels = np.empty(4 * width * height, np.float32)
    image.pixels.foreach_get(pixels)
    return uv_layout(obj).sampled(_grey(pixels.reshape(height, width, 4))[::-1])


def from_file(obj: Object, path: Path) -> Floats:
    if path.suffix.lower() == ".npy":
        return read_mask(path, len(obj.data.vertices))
    try:
        image = bpy.data.images.load(str(path))
    except RuntimeError as error:
        raise FacewrightError(f"Cannot read the image {path}") from error
    try:
        # Else a 16-bit file would be made linear and an 8-bit one not.
        image.colorspace_settings.is_data = True
        return from_image(obj, image)
    finally:
        bpy.data.images.remove(image)


def from_folder(obj: Object, folder: Path, keys: Collection[str]) -> dict[str, Floats]:
    """By key. A file that names no key is an error, since it is most likely misspelt."""
    return {find_key(name, list(keys), str(path)): from_file(obj, path) for name, path in mask_paths(folder).items()}


def uv_layout(obj: Object) -> UVLayout:
    mesh = mesh_of(obj)
    if not mesh.uv_layers.active:
        raise FacewrightError(f'"{obj.name}" has no UV map, which images need: unwrap it, or use .npy files')
    uvs = np.nan_to_num(read_all(mesh.uv_layers.active.uv, "vector", np.float32, 2))
    return UVLayout(uvs, corner_vertices(mesh), read_all(mesh.loop_triangles, "loops", np.int32, 3), len(mesh.vertices))


def _grey(colours: Floats) -> Floats:
    """Brightness times alpha, so that transparent pixels are outside the mask."""
    return np.nan_to_num(colours[..., :3].mean(-1) * colours[..., 3]).clip(0, 1)
