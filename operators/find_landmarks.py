"""Find Landmarks: search the selection for a face and show its landmarks as markers."""

from typing import Any

from bpy.props import BoolProperty
from bpy.types import Context

from ..bridge.mesh.mirrors import mirrored
from ..bridge.records.marker_places import marked
from ..bridge.selection import selected_meshes
from ..solver.errors import FacewrightError
from ..solver.steps import Steps
from .head_anatomy import refuse_halves
from .marker_operator import mark_head, marker_report
from .runner import JobOperator, Report


class FACEWRIGHT_OT_find_landmarks(JobOperator):
    """Find the face in the selected meshes and show its 14 landmarks as markers that can be dragged"""

    bl_idname = "facewright.find_landmarks"
    bl_label = "Find Landmarks"

    replace: BoolProperty(
        name="Replace Hand-Placed",
        description="Also replace the markers that were placed, dragged or imported",
        options={"SKIP_SAVE"},
    )

    def read(self, context: Context) -> Steps[Any]:
        from ..bridge.mesh.meshes import read_head
        from ..bridge.records.parts import read_assigned_parts
        from ..formats.landmark_model import landmark_model
        from ..solver.landmarks.find import find_on_edges, holder

        objects = selected_meshes(context)
        self._head = read_head(objects)
        find = find_on_edges(self._head, landmark_model(), read_assigned_parts(objects))
        halves = [obj.name for obj in mirrored(objects)]

        def job() -> Steps[Any]:
            try:
                found = yield from find
            except FacewrightError:
                refuse_halves(halves)
                raise
            skin = holder(self._head, found.points)
            refuse_halves([name for name in halves if name == skin])
            return found

        return job()

    def write(self, context: Context, result: Any) -> Report:
        from ..bridge.mesh.meshes import objects_of

        markers = [marker for obj in marked(objects_of(self._head)) for marker in obj.facewright_markers.points]
        kept = [marker.name for marker in markers if marker.by_hand and not self.replace]
        obj = mark_head(context, self._head, result, by_hand=False, keep=kept)
        summary = f'Found the landmarks of "{obj.name}"' + (f"; kept {len(kept)} placed by hand" if kept else "")
        return {**marker_report(obj, summary), "kept": kept}


CLASSES = (FACEWRIGHT_OT_find_landmarks,)
