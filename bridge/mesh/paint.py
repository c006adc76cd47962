"""The colours of mesh objects as arrays."""

from collections.abc import Sequence
from functools import cache

import numpy as np
from bpy.types import Material, Mesh, Object

from ...solver.arrays import Floats, Ints
from ...solver.geometry.paint import NO_TEXTURE, Paint
from ..bulk import read_all
from .meshes import corner_vertices, mesh_of
from .shaders import Shading, reduced_pixels


def read_paint(objects: Sequence[Object]) -> Paint:
    """Over the triangles of `read_head(objects)`."""
    starts = np.cumsum([0, *(len(mesh_of(obj).loop_triangles) for obj in objects)])
    tints, uvs = np.ones((starts[-1], 3, 4), np.float32), np.zeros((starts[-1], 3, 2), np.float32)
    slots, (culled, coloured) = np.full(starts[-1], NO_TEXTURE), np.zeros((2, starts[-1]), bool)
    textures, pixels_of = [], cache(reduced_pixels)

    @cache
    def shaded(material: Material) -> tuple[Shading, Floats, int]:
        """With its tint and its slot."""
        pixels = (shading := Shading(material, pixels_of)).pixels()
        if pixels.shape[:2] == (1, 1):
            return shading, pixels[0, 0], NO_TEXTURE
        textures.append((255 * pixels + 0.5).astype(np.uint8))
        return shading, np.ones(4), len(textures) - 1

    for obj, start in zip(objects, starts, strict=False):
        mesh, materials = mesh_of(obj), [slot.material for slot in obj.material_slots] or [None]
        corners = read_all(mesh.loop_triangles, "loops", np.int32, 3)
        used = _material_indices(mesh).clip(0, len(materials) - 1)
        for index in np.unique(used):
            chosen, material = np.flatnonzero(used == index), materials[index]
            rows, attribute, has_alpha = start + chosen, "", False
            if material:
                shading, tints[rows], slots[rows] = shaded(material)
                culled[rows], coloured[rows] = material.use_backface_culling, shading.colour is not None
                if slots[rows[0]] != NO_TEXTURE:
                    uvs[rows] = _corner_uvs(mesh, shading)[corners[chosen]]
                if shading.attribute is None:
                    continue
                attribute, has_alpha = shading.attribute, shading.attribute_has_alpha
            if (colours := _corner_colours(mesh, attribute)) is not None:
                channels, coloured[rows] = 4 if has_alpha else 3, True
                tints[rows, :, :channels] *= colours[corners[chosen], :channels]
    return Paint(tints, uvs, slots, tuple(textures), culled, coloured)


def _material_indices(mesh: Mesh) -> Ints:
    """Of each triangle."""
    if "material_index" not in mesh.attributes:
        return np.zeros(len(mesh.loop_triangles), int)
    of_faces = read_all(mesh.attributes["material_index"].data, "value", np.int32)
    return of_faces[read_all(mesh.loop_triangle_polygons, "value", np.int32)]


def _corner_uvs(mesh: Mesh, shading: Shading) -> Floats:
    layer = mesh.uv_layers.get(shading.uv_map) or next((uv for uv in mesh.uv_layers if uv.active_render), None)
    uvs = np.nan_to_num(read_all(layer.uv, "vector", np.float32, 2)) if layer else np.zeros((len(mesh.loops), 2))
    return uvs @ shading.uv_matrix[:2, :2].T + shading.uv_matrix[:2, 3]


def _corner_colours(mesh: Mesh, name: str) -> Floats | None:
    layer = mesh.color_attributes.get(name or mesh.color_attributes.default_color_name)
    if layer is None:
        return None
    colours = np.nan_to_num(read_all(layer.data, "color_srgb", np.float32, 4)).clip(0, 1)
    return colours[corner_vertices(mesh)] if layer.domain == "POINT" else colours
