"""Work in Object mode, and put the artist's mode back."""

from collections.abc import Iterator
from contextlib import contextmanager

import bpy
from bpy.types import Context


@contextmanager
def object_mode(context: Context) -> Iterator[None]:
    """Edit and Sculpt mode hold their own copy of a mesh, which would hide reads and undo writes."""
    active = context.view_layer.objects.active
    mode = active.mode if active else "OBJECT"
    if mode == "OBJECT":
        yield
        return
    bpy.ops.object.mode_set(mode="OBJECT")
    try:
        yield
    finally:
        # If the operator switched the active object or the mode, leave it so.
        if context.view_layer.objects.active == active and active.mode == "OBJECT":
            bpy.ops.object.mode_set(mode=mode)
