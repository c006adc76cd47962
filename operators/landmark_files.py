"""Markers to and from the JSON form."""

from typing import Any

from bpy.props import BoolProperty, StringProperty
from bpy.types import Context, Event

from ..bridge.selection import selected_meshes
from ..solver.steps import Steps, ready
from .marker_operator import MarkerOperator, mark_head, marker_report
from .runner import FileJobOperator, Report, Status


class _JsonFile(FileJobOperator):
    filepath: StringProperty(name="File", description="Choose the landmarks' JSON file", subtype="FILE_PATH")
    filter_glob: StringProperty(default="*.json", options={"HIDDEN"})


class FACEWRIGHT_OT_import_landmarks(_JsonFile):
    """Set the selected head's markers from a JSON file of world-space points"""

    bl_idname = "facewright.import_landmarks"
    bl_label = "Import Landmarks"

    def read(self, context: Context) -> Steps[Any]:
        from ..bridge.mesh.meshes import read_head
        from ..formats.landmarks import read_landmarks
        from ..solver.landmarks.found import FoundLandmarks

        return ready((read_head(selected_meshes(context)), FoundLandmarks(read_landmarks(self.path()))))

    def write(self, context: Context, result: Any) -> Report:
        head, found = result
        obj = mark_head(context, head, found, by_hand=True)
        return marker_report(obj, f'Imported the landmarks of "{obj.name}"')


class FACEWRIGHT_OT_export_landmarks(MarkerOperator, _JsonFile):
    """Write the selected head's markers to a JSON file of world-space points"""

    bl_idname = "facewright.export_landmarks"
    bl_label = "Export Landmarks"
    bl_options = {"REGISTER"}

    check_existing: BoolProperty(default=True, options={"HIDDEN"})

    def invoke(self, context: Context | None, event: Event | None) -> Status:
        self.filepath = self.filepath or "landmarks.json"
        return super().invoke(context, event)

    def read(self, context: Context) -> Steps[Any]:
        from ..bridge.records.markers import read_markers

        return ready(read_markers(self.holder(context)))

    def write(self, context: Context, result: Any) -> Report:
        from ..formats.landmarks import write_landmarks

        write_landmarks(self.path(), result.points)
        return marker_report(self.holder(context), f"Wrote the landmarks to {self.path()}")


CLASSES = (FACEWRIGHT_OT_import_landmarks, FACEWRIGHT_OT_export_landmarks)
