"""Tell the hidden parts of a head from hidden duplicates and bones' custom shapes."""

from collections.abc import Collection

import numpy as np
from bpy.types import Object

from ...solver.arrays import Floats
from ..visibility import bone_shapes, shown_objects, update_transforms
from .meshes import world_neutral

# Two meshes are versions of one if this fraction of their joint bounding box is common to both.
_MIN_OVERLAP = 0.6


def without_spares(meshes: Collection[Object]) -> list[Object]:
    """Hidden teeth are part of a head. The shapes of bones, and a hidden version of a mesh that shows, are not."""
    shown, shapes = set(shown_objects()), bone_shapes()
    meshes = [obj for obj in meshes if obj not in shapes] or list(meshes)
    if shown >= set(meshes):
        return meshes
    update_transforms(meshes)
    boxes = {obj: np.array([own.min(0), own.max(0)]) for obj in meshes if len(own := world_neutral(obj))}
    seen = [box for obj, box in boxes.items() if obj in shown]
    spares = {obj for obj in boxes.keys() - shown if any(_coincide(boxes[obj], box) for box in seen)}
    return [obj for obj in meshes if obj not in spares]


def _coincide(a: Floats, b: Floats) -> bool:
    shared = (np.minimum(a[1], b[1]) - np.maximum(a[0], b[0])).clip(0)
    return bool(shared.prod() > _MIN_OVERLAP * (np.maximum(a[1], b[1]) - np.minimum(a[0], b[0])).prod())
