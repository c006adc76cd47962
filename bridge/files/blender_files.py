"""Calling Blender's own importers and exporters."""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Any

import bpy

from ...solver.errors import FacewrightError

# On a scene that was opened from a glTF file: what the importer drops and an export puts back, as JSON.
REMARKS = "facewright_gltf"


def call_file_operator(verb: str, shown: Path, actual: Path, operator: tuple[str, str, dict[str, Any]]) -> None:
    """Run the operator on `actual`. Errors name `shown`, and `verb` is "read" or "write" in them."""
    group, name, options = operator
    try:
        with fbx_light_workaround():
            status = getattr(getattr(bpy.ops, group), name)(filepath=str(actual.resolve()), **options)
    except RuntimeError as error:
        lines = [line for line in str(error).splitlines() if line.strip() and not line.startswith("Location:")]
        raise FacewrightError(f"Cannot {verb} {shown}: {lines[-1].removeprefix('Error: ')}") from error
    if status != {"FINISHED"}:
        raise FacewrightError(f"Cannot {verb} {shown}: Blender gave up on it")


@contextmanager
def fbx_light_workaround() -> Iterator[None]:
    """Blender 4.3.0's FBX add-on fails on any light, because it still uses the removed `shadow_color`."""
    with ExitStack() as undo:
        if bpy.app.version < (4, 3, 2):
            bpy.types.Light.shadow_color = property(lambda _: (0.0, 0.0, 0.0), lambda _, colour: None)
            undo.callback(delattr, bpy.types.Light, "shadow_color")
        yield
