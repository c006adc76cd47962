"""Calling Blender's own importers and exporters."""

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
        status = getattr(getattr(bpy.ops, group), name)(filepath=str(actual.resolve()), **options)
    except RuntimeError as error:
        lines = [line for line in str(error).splitlines() if line.strip() and not line.startswith("Location:")]
        raise FacewrightError(f"Cannot {verb} {shown}: {lines[-1].removeprefix('Error: ')}") from error
    if status != {"FINISHED"}:
        raise FacewrightError(f"Cannot {verb} {shown}: Blender gave up on it")
