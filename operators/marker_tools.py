"""Markers under the mouse. Both tools only fill in their operator's properties, and then run it."""

from bpy.types import Context, Event
from mathutils import Vector

from ..bridge.modes import object_mode
from ..bridge.records.marker_places import marker_places, pixel_of
from ..bridge.selection import selected_meshes
from .runner import JobOperator, Status, redraw_views

_HELP = "Click: place the point   Backspace: take the last one back   Esc: stop and change nothing"
_NAVIGATION = ("MIDDLEMOUSE", "WHEEL", "NUMPAD", "TRACKPAD", "NDOF", "MOUSE", "INBETWEEN", "HOME")


class DragsMarker(JobOperator):
    """Sets `location` for the marker that `landmark` names."""

    def prompt(self, context: Context, event: Event) -> Status:
        from ..bridge.mesh.picking import Picker
        from ..bridge.records.markers import marker_holder

        if context.region_data is None:
            return self.run_inline(context)
        meshes = selected_meshes(context)
        self._picker, self._moved, holder = Picker(meshes), False, marker_holder(meshes)
        assert holder
        self.location = marker_places(holder)[self.landmark]
        self._pressed = Vector((event.mouse_x, event.mouse_y))
        start = pixel_of(context.region, self.location)
        if start is None:
            return {"CANCELLED"}
        self._start_pixel = start
        context.window_manager.modal_handler_add(self)
        return {"RUNNING_MODAL"}

    def modal(self, context: Context, event: Event) -> Status:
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
            return self.run_inline(context) if event.type == "LEFTMOUSE" and self._moved else {"CANCELLED"}
        return {"RUNNING_MODAL"}

    def cancel(self, context: Context) -> None:
        context.window_manager.facewright_preview.points.clear()
        redraw_views()


class ClicksMarkers(JobOperator):
    """Sets `points`, one click for each landmark."""

    def prompt(self, context: Context, event: Event) -> Status:
        from ..bridge.mesh.picking import Picker

        with object_mode(context):
            self._picker = Picker(selected_meshes(context))
        context.window_manager.facewright_preview.guiding = True
        context.window_manager.modal_handler_add(self)
        context.window.cursor_modal_set("CROSSHAIR")
        context.workspace.status_text_set(_HELP)
        redraw_views()
        return {"RUNNING_MODAL"}

    def modal(self, context: Context, event: Event) -> Status:
        from ..bridge.mesh.picking import view_under_mouse
        from ..solver.frame import LANDMARKS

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
        return self.run_inline(context)

    def cancel(self, context: Context) -> None:
        preview = context.window_manager.facewright_preview
        preview.guiding = False
        preview.points.clear()
        if context.window:
            context.window.cursor_modal_restore()
            context.workspace.status_text_set(None)
        redraw_views()
