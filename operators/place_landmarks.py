"""Place by Hand: click the 14 landmarks, one after another."""

from typing import Any

import bpy
from bpy.props import FloatVectorProperty
from bpy.types import Context, Event

from ..bridge.selection import selected_meshes
from ..solver.steps import Steps, ready
from .marker_operator import mark_head, marker_report
from .runner import JobOperator, Report, Status, redraw_views

_HELP = "Click: place the point   Backspace: take the last one back   Esc: stop and change nothing"
_NAVIGATION = ("MIDDLEMOUSE", "WHEEL", "NUMPAD", "TRACKPAD", "NDOF", "MOUSE", "INBETWEEN", "HOME")


class FACEWRIGHT_OT_place_landmarks(JobOperator):
    """Click the 14 landmarks in the viewport, guided by a picture of the next one"""

    bl_idname = "facewright.place_landmarks"
    bl_label = "Place by Hand"
    bl_options = {"UNDO"}

    points: FloatVectorProperty(
        name="Points",
        description="Give the world-space points in the landmarks' order, instead of clicking",
        size=(14, 3),
        options={"SKIP_SAVE"},
    )

    def read(self, context: Context) -> Steps[Any]:
        import numpy as np

        from ..bridge.mesh.meshes import read_head
        from ..solver.frame import landmark_pairs
        from ..solver.landmarks.found import FoundLandmarks
        from ..solver.landmarks.sides import sides_are_swapped

        points = np.array([point[:] for point in self.points], float)
        points = landmark_pairs(points)[:, int(sides_are_swapped(points))]
        return ready((read_head(selected_meshes(context)), FoundLandmarks(points)))

    def write(self, context: Context, result: Any) -> Report:
        head, found = result
        obj = mark_head(context, head, found, by_hand=True)
        return marker_report(obj, f'Placed the landmarks of "{obj.name}"')

    def invoke(self, context: Context | None, event: Event | None) -> Status:
        assert context
        return self.execute(context) if bpy.app.background else self._guarded(context, lambda: self._begin(context))

    def _begin(self, context: Context) -> Status:
        from ..bridge.mesh.picking import Picker
        from ..bridge.modes import object_mode

        with object_mode(context):
            self._picker = Picker(selected_meshes(context))
        context.window_manager.facewright_preview.guiding = True
        context.window_manager.modal_handler_add(self)
        context.window.cursor_modal_set("CROSSHAIR")
        context.workspace.status_text_set(_HELP)
        redraw_views()
        return {"RUNNING_MODAL"}

    def modal(self, context: Context | None, event: Event | None) -> Status:
        from ..bridge.mesh.picking import view_under_mouse
        from ..solver.frame import LANDMARKS

        assert context and event
        # With Emulate 3 Button Mouse or the industry keymap, Alt and a button moves the view.
        if event.type.startswith(_NAVIGATION) or (event.alt and event.type.endswith("MOUSE")):
            return {"PASS_THROUGH"}
        if event.value != "PRESS":
            return {"RUNNING_MODAL"}
        placed = context.window_manager.facewright_preview.points
        if event.type in {"ESC", "RIGHTMOUSE"}:
            self.cancel(context)
            return {"CANCELLED"}
        if placed and (event.type == "BACK_SPACE" or (event.type == "Z" and (event.ctrl or event.oskey))):
            placed.remove(len(placed) - 1)
        view = view_under_mouse(context, event) if event.type == "LEFTMOUSE" else None
        if view and (point := self._picker.at(*view)) is not None:
            marker = placed.add()
            marker.name, marker.location = LANDMARKS[len(placed) - 1], point
        redraw_views()
        if len(placed) < len(LANDMARKS):
            return {"RUNNING_MODAL"}
        self.points = [marker.location[:] for marker in placed]
        self.cancel(context)
        return self.execute(context)

    def cancel(self, context: Context | None) -> None:
        preview = context.window_manager.facewright_preview
        preview.guiding = False
        preview.points.clear()
        if context.window:
            context.window.cursor_modal_restore()
            context.workspace.status_text_set(None)
        redraw_views()


CLASSES = (FACEWRIGHT_OT_place_landmarks,)
