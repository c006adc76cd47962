"""Plain coloured materials."""

from collections.abc import Mapping, Sequence

import bpy
import numpy as np
from bpy.types import Material, Object

from ...solver.arrays import Ints


def colour_faces(obj: Object, materials: Ints, colours: Mapping[str, Sequence[float]]) -> None:
    """Give each face the material that its number picks from `colours`, which are linear RGB by name."""
    used, slots = np.unique(materials, return_inverse=True)
    for index in used:
        obj.data.materials.append(_material(*list(colours.items())[index]))
    obj.data.polygons.foreach_set("material_index", slots.astype(np.int32))


def _material(name: str, colour: Sequence[float]) -> Material:
    if name not in bpy.data.materials:
        material = bpy.data.materials.new(name)
        material.diffuse_color = (*colour, 1)
        if material.node_tree:
            shader = next(node for node in material.node_tree.nodes if node.type == "BSDF_PRINCIPLED")
            shader.inputs["Base Color"].default_value = (*colour, 1)
    return bpy.data.materials[name]
