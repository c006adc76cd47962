"""A source character's keys as they play, and a .blend file's meshes, appended temporarily."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Any

import bpy
from bpy.types import Object, ShapeKey

from ...solver.errors import FacewrightError
from ...solver.head import Head, Shapes
from ..animation.key_animation import read_masked_shapes
from ..mesh.meshes import objects_of
from ..records.scan_state import key_names
from .drivers import driver_of, driving_sliders
from .identity import identity_keys


def read_source_keys(head: Head) -> Shapes:
    """Each key within its vertex group, and named `a+b` if a driver makes it the corrective of those keys."""
    identity = {key.name for obj in objects_of(head) for key in identity_keys(obj)}
    shapes = read_masked_shapes(head, {name for obj in objects_of(head) for name in key_names(obj)} - identity)
    correctives: dict[str, list[str]] = {}
    for obj in objects_of(head):
        blocks = [obj.data.shape_keys.key_blocks[name] for name in key_names(obj) if name not in identity]
        correctives |= {key.name: sliders for key in blocks if (sliders := _corrected_sliders(key))}
    names = list(shapes.names)
    for name, sliders in correctives.items():
        if set(sliders) <= set(names) - correctives.keys() and "+".join(sliders) not in names and "+" not in name:
            names[names.index(name)] = "+".join(sliders)
    return replace(shapes, names=tuple(names))


@contextmanager
def borrowed_blend(path: Path) -> Iterator[list[Object]]:
    """The meshes of a .blend file's fullest scene, in name order. They are removed again with all that they brought."""
    before = set(bpy.data.user_map())
    try:
        try:
            with bpy.data.libraries.load(str(path)) as (stored, loaded):  # type: ignore[func-returns-value]
                loaded.scenes = stored.scenes
        except (OSError, ValueError) as error:
            raise FacewrightError(f"Cannot read {path}: it is missing, damaged, or the file that is open") from error
        objects: Any = max((scene.objects for scene in loaded.scenes if scene), key=len, default=[])
        collection = bpy.data.collections.new("borrowed")
        bpy.context.scene.collection.children.link(collection)
        for obj in list(objects):
            collection.objects.link(obj)
        if not (meshes := sorted((obj for obj in objects if obj.type == "MESH"), key=lambda obj: obj.name)):
            raise FacewrightError(f"{path} has no mesh")
        yield meshes
    finally:
        brought = set(bpy.data.user_map()) - before
        bpy.data.batch_remove([block for block in brought if not isinstance(block, bpy.types.Key)])


def _corrected_sliders(key: ShapeKey) -> list[str]:
    """The keys whose product or minimum drives this one."""
    curve = driver_of(key)
    if curve is None:
        return []
    driver, sliders = curve.driver, [slider.name for slider in driving_sliders(curve) if slider]
    if len(sliders) < len(driver.variables):
        return []
    expression, names = driver.expression.replace(" ", ""), sorted(variable.name for variable in driver.variables)
    terms = expression[4:-1].split(",") if expression.startswith("min(") else expression.split("*")
    is_corrective = driver.type == "MIN" or (driver.type == "SCRIPTED" and sorted(terms) == names)
    return sliders if is_corrective and len(set(sliders)) == len(sliders) > 1 else []
