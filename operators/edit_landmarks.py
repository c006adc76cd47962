"""Move, mirror and clear markers."""

from typing import Any

import bpy
from bpy.props import BoolProperty, EnumProperty, FloatVectorProperty, StringProperty
from bpy.types import Context, Event, Object
from mathutils import Vector

from ..bridge.records.marker_places import marker_places, pixel_of
from ..bridge.selection import selected_meshes
from ..solver.errors import FacewrightError
from ..solver.keys.spelling import other_side
from ..solver.steps import Steps, ready
from .marker_operator import MarkerOperator, marker_report
from .runner import Report, Status, redraw_views


def _mirror_images(obj: Object, points: Any, names: list[str]) -> dict[str, Any]:
    """Where the opposites of these landmarks belong."""
    from ..bridge.mesh.meshes import read_head
    from ..solver.frame import LANDMARK
    from ..solver.landmarks.sides import opposites

    skin = read_head([obj])
    images = opposites(skin.vertices, skin.triangles, points)
    return {other_side(name): images[LANDMARK[name]] for name in names}


class FACEWRIGHT_OT_move_landmark(MarkerOperator):
    """Drag a marker along the surface"""

    bl_idname = "facewright.move_landmark"
    bl_label = "Move Landmark"

    landmark: StringProperty(name="Landmark", description="Name the marker to move, such as eye_outer.L")
    location: FloatVectorProperty(name="Location", description="Put it here, in world space", subtype="TRANSLATION")
    mirror: BoolProperty(name="Mirror", description="Move the opposite marker to its mirror image")

    def read(self, context: Context) -> Steps[Any]:
        from ..bridge.records.markers import marker_points
        from ..solver.frame import LANDMARK

        if self.landmark not in LANDMARK:
            raise FacewrightError(f'There is no landmark "{self.landmark}"; there are {", ".join(LANDMARK)}')
        obj = self.holder(context)
        points = marker_points(obj)
        points[LANDMARK[self.landmark]] = self.location
        images = _mirror_images(obj, points, [self.landmark]) if self.mirror else {}
        return ready({**images, self.landmark: points[LANDMARK[self.landmark]]})

    def write(self, context: Context, result: Any) -> Report:
        from ..bridge.records.markers import write_markers

        write_markers(self.holder(context), result, by_hand=True)
        return marker_report(self.holder(context), f"Moved {' and '.join(result)}")

    def invoke(self, context: Context | None, event: Event | None) -> Status:
        assert context and event
        if bpy.app.background or context.region_data is None:
            return self.execute(context)
        return self._guarded(context, lambda: self._grab(context, event))

    def _grab(self, context: Context, event: Event) -> Status:
        from ..bridge.mesh.picking import Picker

        self._picker, self._moved = Picker(selected_meshes(context)), False
        self.location = marker_places(self.holder(context))[self.landmark]
        self._pressed = Vector((event.mouse_x, event.mouse_y))
        start = pixel_of(context.region, self.location)
        if start is None:
            return {"CANCELLED"}
        self._start_pixel = start
        context.window_manager.modal_handler_add(self)
        return {"RUNNING_MODAL"}

    def modal(self, context: Context | None, event: Event | None) -> Status:
        assert context and event
        if event.type == "MOUSEMOVE" and (travel := Vector((event.mouse_x, event.mouse_y)) - self._pressed).length:
            point = self._picker.at(context.region, self._start_pixel + travel)
            if point is not None:
                self.location, self._moved = point, True
                dragged = context.window_manager.facewright_preview.points
                marker = dragged[0] if dragged else dragged.add()
                marker.name, marker.location = self.landmark, point
                redraw_views()
        elif event.type in {"ESC", "RIGHTMOUSE"} or (event.type == "LEFTMOUSE" and event.value == "RELEASE"):
            self.cancel(context)
            return self.execute(context) if event.type == "LEFTMOUSE" and self._moved else {"CANCELLED"}
        return {"RUNNING_MODAL"}

    def cancel(self, context: Context | None) -> None:
        context.window_manager.facewright_preview.points.clear()
        redraw_views()


class FACEWRIGHT_OT_mirror_landmarks(MarkerOperator):
    """Copy one side's markers to the other, across the face's own middle"""

    bl_idname = "facewright.mirror_landmarks"
    bl_label = "Mirror Landmarks"

    source: EnumProperty(
        name="From",
        description="Choose the character's side whose markers are right",
        items=[("L", "Left", "Copy the character's left to its right"), ("R", "Right", "Copy its right to its left")],
    )

    def read(self, context: Context) -> Steps[Any]:
        from ..bridge.records.markers import marker_points
        from ..solver.frame import LANDMARKS

        obj, names = self.holder(context), [name for name in LANDMARKS if name.endswith(f".{self.source}")]
        return ready(_mirror_images(obj, marker_points(obj), names))

    def write(self, context: Context, result: Any) -> Report:
        from ..bridge.records.markers import write_markers

        write_markers(self.holder(context), result, by_hand=True)
        return marker_report(self.holder(context), f"Mirrored {len(result)} markers")


class FACEWRIGHT_OT_clear_landmarks(MarkerOperator):
    """Remove the selected head's markers, so that its landmarks are found automatically again"""

    bl_idname = "facewright.clear_landmarks"
    bl_label = "Clear Landmarks"

    def read(self, context: Context) -> Steps[Any]:
        return ready(None)

    def write(self, context: Context, result: Any) -> Report:
        from ..bridge.records.markers import clear_markers

        clear_markers(selected_meshes(context))
        redraw_views()
        return {"summary": "Cleared the landmarks"}


CLASSES = (FACEWRIGHT_OT_move_landmark, FACEWRIGHT_OT_mirror_landmarks, FACEWRIGHT_OT_clear_landmarks)
