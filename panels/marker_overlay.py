"""Landmark markers in the viewport, and the handles that drag them."""

from collections.abc import Mapping
from typing import Any

import bpy
from bpy.types import Context
from mathutils import Vector

from ..bridge.records.marker_places import marked, marker_places, pixel_of
from ..bridge.selection import selected_meshes
from . import sketch
from .marker_guide import PLACED, draw_guide

_FOUND, _DOUBTFUL = (0.3, 0.75, 1.0, 1.0), (1.0, 0.45, 0.1, 1.0)
_RADIUS, _GRAB_RADIUS = 3.5, 11
# Labels would pile up on markers that span fewer pixels.
_LABELLED_SPAN = 170
# Which way a label stands from its marker: towards the character's own side, and up.
_LABEL_SIDES = {
    **{"eye_inner": (-0.5, -1), "eye_outer": (1, 0), "lid_upper": (0, 1), "lid_lower": (0.7, -1)},
    **{"mouth_corner": (1, 0), "lip_upper": (0, 1), "lip_lower": (0, -1), "nose_tip": (0, 1), "chin": (0, -1)},
}
_handlers: list[Any] = []


def marker_label(name: str) -> str:
    return name.replace("_", " ").replace(".", " ").title()


def _shown(context: Context) -> list[Any]:
    showing = context.scene.facewright.markers.show and context.mode == "OBJECT"
    hidden = context.window_manager.facewright_preview.guiding or not context.space_data.overlay.show_overlays
    return marked(selected_meshes(context)) if showing and not hidden else []


def _pixels(context: Context, places: Mapping[str, Vector]) -> dict[str, Vector]:
    pixels = {name: pixel_of(context.region, at) for name, at in places.items()}
    return {name: pixel for name, pixel in pixels.items() if pixel is not None}


def _draw_markers(pixels: Mapping[str, Vector], colours: Mapping[str, sketch.Colour], labels: bool) -> None:
    span = max(((a - b).length for a in pixels.values() for b in pixels.values()), default=0)
    middle = sum(pixel.x for pixel in pixels.values()) / max(len(pixels), 1)
    for name, pixel in pixels.items():
        sketch.dot(pixel, _RADIUS, colours[name])
        if labels and span > _LABELLED_SPAN * sketch.ui_scale():
            outward, up = _LABEL_SIDES.get(name.partition(".")[0], (0, 1))
            colour = _DOUBTFUL if colours[name] == _DOUBTFUL else sketch.WHITE
            side = (outward if pixel.x > middle else -outward, up)
            sketch.text(marker_label(name.removeprefix("eye_")), pixel, colour, side=side)


def _draw() -> None:
    context = bpy.context
    preview = context.window_manager.facewright_preview
    moving = {marker.name: Vector(marker.location) for marker in preview.points}
    for obj in _shown(context):
        colours = {
            marker.name: PLACED if marker.by_hand else _DOUBTFUL if marker.doubtful else _FOUND
            for marker in obj.facewright_markers.points
        }
        pixels = _pixels(context, marker_places(obj) | moving)
        _draw_markers(pixels, colours | dict.fromkeys(moving, PLACED), context.scene.facewright.markers.labels)
    if preview.guiding:
        from ..solver.frame import LANDMARKS

        _draw_markers(_pixels(context, moving), dict.fromkeys(moving, PLACED), labels=False)
        draw_guide(LANDMARKS, len(moving))


class FACEWRIGHT_GT_marker(bpy.types.Gizmo):
    """One handle serves all markers: it stands for whichever is nearest to the mouse."""

    bl_idname = "FACEWRIGHT_GT_marker"
    __slots__ = ("drag", "pixel")
    pixel: Vector

    def test_select(self, context: Context, location: Any) -> int:
        pixels = {name: at for obj in _shown(context)[:1] for name, at in _pixels(context, marker_places(obj)).items()}
        distances = {name: (pixel - Vector(location)).length for name, pixel in pixels.items()}
        name = min(distances, key=distances.__getitem__, default=None)
        if name is None or distances[name] > _GRAB_RADIUS * sketch.ui_scale():
            return -1
        if pixels[name] != self.pixel:
            context.region.tag_redraw()
        self.pixel, self.drag.landmark, self.drag.mirror = pixels[name], name, context.scene.facewright.markers.mirror
        return 0

    def draw(self, context: Context) -> None:
        if self.is_highlight and not self.is_modal:
            sketch.ring(self.pixel, 2 * _RADIUS, sketch.WHITE)


class FACEWRIGHT_GGT_markers(bpy.types.GizmoGroup):
    bl_idname = "FACEWRIGHT_GGT_markers"
    bl_label = "Facewright Markers"
    bl_space_type = "VIEW_3D"
    bl_region_type = "WINDOW"
    bl_options = {"PERSISTENT"}

    @classmethod
    def poll(cls, context: Context) -> bool:
        return bool(_shown(context))

    def setup(self, context: Context) -> None:
        handle = self.gizmos.new(FACEWRIGHT_GT_marker.bl_idname)
        handle.pixel, handle.drag = Vector((0, 0)), handle.target_set_operator("facewright.move_landmark")


def register() -> None:
    _handlers.append(bpy.types.SpaceView3D.draw_handler_add(_draw, (), "WINDOW", "POST_PIXEL"))


def unregister() -> None:
    bpy.types.SpaceView3D.draw_handler_remove(_handlers.pop(), "WINDOW")
