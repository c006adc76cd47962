"""What a scene shows, and temporarily revealing what it hides. Light enough for panels: no numpy."""

from collections.abc import Iterable, Iterator
from contextlib import ExitStack
from typing import Any

import bpy
from bpy.types import LayerCollection, Object


def change(undo: ExitStack, owner: Any, name: str, value: Any) -> None:
    """Set a property until `undo` closes."""
    if getattr(owner, name) != value:
        undo.callback(setattr, owner, name, getattr(owner, name))
        setattr(owner, name, value)


def reveal(undo: ExitStack, obj: Object) -> None:
    """Blender neither evaluates nor edits what is disabled, or in a collection that is."""
    everything = bpy.context.scene.collection.objects
    if not obj.visible_get():
        if obj not in everything.values():
            everything.link(obj)
            undo.callback(everything.unlink, obj)
        change(undo, obj, "hide_viewport", False)


def update_transforms(objects: Iterable[Object]) -> None:
    """Evaluate world matrices, which disabled objects lack after a file is opened."""
    with ExitStack() as undo:
        for obj in objects:
            reveal(undo, obj)
        bpy.context.view_layer.update()


def shown_objects() -> list[Object]:
    """The objects that the viewport or a render shows, except bones' custom shapes."""
    objects, rendered = bpy.context.scene.objects, set(_rendered(bpy.context.view_layer.layer_collection))
    shapes = bone_shapes()
    return [obj for obj in objects if (obj in rendered or obj.visible_get()) and obj not in shapes]


def bone_shapes() -> set[Object | None]:
    return {bone.custom_shape for obj in bpy.context.scene.objects if obj.pose for bone in obj.pose.bones}


def _rendered(layer: LayerCollection) -> Iterator[Object]:
    if not layer.collection.hide_render:
        yield from (obj for obj in layer.collection.objects if not (obj.hide_render or layer.exclude))
        for child in layer.children:
            yield from _rendered(child)
