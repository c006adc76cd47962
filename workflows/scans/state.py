"""What the scan tools leave between clicks, and putting it away. Light enough for registering: no numpy."""

import json
from typing import Any

import bpy
from bpy.types import Context

from ...bridge.character import keys_of
from ...bridge.records.scan_state import HEAT_MAP

# The solver's cache, once a tool has made it. It goes when another file is loaded.
caches: list[Any] = []


def put_sliders_back(context: Context) -> None:
    settings = context.scene.facewright.scans
    name, values = json.loads(settings.before_painting or '["", {}]')
    obj = context.scene.objects.get(name)
    for key in keys_of(obj).key_blocks if obj and keys_of(obj) else ():
        if key.name in values:
            key.value = values[key.name]
    settings.before_painting = ""


def hide_heat_map(context: Context) -> None:
    settings = context.scene.facewright.scans
    colours, colour_types = json.loads(settings.before_heat_map or "[{}, []]")
    for name, active in colours.items():
        attributes = context.scene.objects[name].data.color_attributes if name in context.scene.objects else {}
        if HEAT_MAP in attributes:
            attributes.remove(attributes[HEAT_MAP])
            if active in attributes:
                attributes.active_color_name = active
    for shading, colour_type in zip(solid_shadings(), colour_types, strict=False):
        shading.color_type = colour_type
    settings.before_heat_map = ""


def solid_shadings() -> list[Any]:
    """Of the viewports in Solid mode; the others show no attribute."""
    areas = (area for window in bpy.context.window_manager.windows for area in window.screen.areas)
    shadings = (area.spaces.active.shading for area in areas if area.type == "VIEW_3D")
    return [shading for shading in shadings if shading.type == "SOLID"]
