"""What the operators that make and change markers share."""

from collections.abc import Collection
from typing import TYPE_CHECKING

from bpy.types import Context, Object

from ..bridge.records.marker_places import marked
from ..bridge.selection import selected_meshes
from .runner import JobOperator, Report, redraw_views

if TYPE_CHECKING:
    from ..solver.head import Head
    from ..solver.landmarks.found import FoundLandmarks


class MarkerOperator(JobOperator):
    """Works on markers that exist."""

    @classmethod
    def obstacle(cls, context: Context) -> str | None:
        return None if marked(selected_meshes(context)) else "Select a head whose landmarks were found or placed"

    def holder(self, context: Context) -> Object:
        from ..bridge.records.markers import marker_holder

        holder = marker_holder(selected_meshes(context))
        assert holder
        return holder


def mark_head(
    context: Context, head: "Head", found: "FoundLandmarks", by_hand: bool, keep: Collection[str] = ()
) -> Object:
    """Show these landmarks, but for those named in `keep`, on the object that has markers or else on the skin."""
    from ..bridge.mesh.meshes import objects_of
    from ..bridge.records.markers import marker_holder, write_markers
    from ..solver.frame import LANDMARKS
    from ..solver.landmarks.find import holder

    objects = objects_of(head)
    obj = marker_holder(objects) or objects[head.objects.index(holder(head, found.points))]
    places = {name: point for name, point in zip(LANDMARKS, found.points, strict=True) if name not in keep}
    write_markers(obj, places, by_hand, found.doubtful)
    context.scene.facewright.markers.show = True
    return obj


def marker_report(obj: Object, summary: str) -> Report:
    from ..bridge.records.markers import read_markers
    from ..formats.landmarks import named_landmarks

    found = read_markers(obj)
    redraw_views()
    return {
        "summary": summary,
        "object": obj.name,
        "landmarks": named_landmarks(found.points),
        "doubtful": list(found.doubtful),
        "warnings": found.warnings,
    }
