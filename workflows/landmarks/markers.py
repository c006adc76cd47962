"""Find, place, move, mirror, clear, import and export the landmarks' markers."""

from collections.abc import Collection

import numpy as np
from bpy.types import Context, Object

from ...bridge.mesh.meshes import objects_of, read_head
from ...bridge.mesh.mirrors import mirrored
from ...bridge.records.marker_places import marked
from ...bridge.records.markers import clear_markers, marker_holder, marker_points, read_markers, write_markers
from ...bridge.records.parts import read_assigned_parts
from ...bridge.selection import selected_meshes
from ...formats.landmarks import named_landmarks, read_landmarks, write_landmarks
from ...formats.models import landmark_model, part_model
from ...settings.root import Report
from ...solver.arrays import Floats
from ...solver.errors import FacewrightError
from ...solver.frame import LANDMARK, LANDMARKS, landmark_pairs
from ...solver.head import Head
from ...solver.keys.spelling import other_side
from ...solver.landmarks.find import find_on_edges, holder
from ...solver.landmarks.found import FoundLandmarks
from ...solver.landmarks.sides import opposites, sides_are_swapped
from ...solver.steps import Progress, Steps
from ..heads import refuse_halves
from ..workflow import Workflow


class FindLandmarks(Workflow):
    def read(self, context: Context) -> None:
        objects = selected_meshes(context)
        self.head, self.assigned = read_head(objects), read_assigned_parts(objects)
        self.halves = [obj.name for obj in mirrored(objects)]

    def solve(self) -> Steps[None]:
        try:
            self.found = yield from find_on_edges(self.head, landmark_model(), part_model(), self.assigned)
        except FacewrightError:
            refuse_halves(self.halves)
            raise
        skin = holder(self.head, self.found.points)
        refuse_halves([name for name in self.halves if name == skin])

    def write(self, context: Context) -> Report:
        markers = [marker for obj in marked(objects_of(self.head)) for marker in obj.facewright_markers.points]
        kept = [marker.name for marker in markers if marker.by_hand and not self.options.replace]
        obj = _mark_head(context, self.head, self.found, by_hand=False, keep=kept)
        summary = f'Found the landmarks of "{obj.name}"' + (f"; kept {len(kept)} placed by hand" if kept else "")
        return {**_marker_report(obj, summary), "kept": kept}


class PlaceLandmarks(Workflow):
    def read(self, context: Context) -> None:
        self.head = read_head(selected_meshes(context))

    def write(self, context: Context) -> Report:
        points = np.array([point[:] for point in self.options.points], float)
        points = landmark_pairs(points)[:, int(sides_are_swapped(points))]
        obj = _mark_head(context, self.head, FoundLandmarks(points), by_hand=True)
        return _marker_report(obj, f'Placed the landmarks of "{obj.name}"')


class MoveLandmark(Workflow):
    def read(self, context: Context) -> None:
        name, obj = self.options.landmark, _marked_mesh(context)
        if name not in LANDMARK:
            raise FacewrightError(f'There is no landmark "{name}"; there are {", ".join(LANDMARK)}')
        self.skin, self.points = read_head([obj]) if self.options.mirror else None, marker_points(obj)
        self.points[LANDMARK[name]] = self.options.location

    def solve(self) -> Steps[None]:
        yield Progress("Moving the marker", 0)
        name = self.options.landmark
        images = _mirror_images(self.skin, self.points, [name]) if self.skin else {}
        self.places = {**images, name: self.points[LANDMARK[name]]}

    def write(self, context: Context) -> Report:
        write_markers(obj := _marked_mesh(context), self.places, by_hand=True)
        return _marker_report(obj, f"Moved {' and '.join(self.places)}")


class MirrorLandmarks(Workflow):
    def read(self, context: Context) -> None:
        obj = _marked_mesh(context)
        self.skin, self.points = read_head([obj]), marker_points(obj)

    def solve(self) -> Steps[None]:
        yield Progress("Mirroring the markers", 0)
        names = [name for name in LANDMARKS if name.endswith(f".{self.options.source}")]
        self.places = _mirror_images(self.skin, self.points, names)

    def write(self, context: Context) -> Report:
        write_markers(obj := objects_of(self.skin)[0], self.places, by_hand=True)
        return _marker_report(obj, f"Mirrored {len(self.places)} markers")


class ClearLandmarks(Workflow):
    def write(self, context: Context) -> Report:
        clear_markers(selected_meshes(context))
        return {"summary": "Cleared the landmarks"}


class ImportLandmarks(Workflow):
    def read(self, context: Context) -> None:
        self.head, self.points = read_head(selected_meshes(context)), read_landmarks(self.path)

    def write(self, context: Context) -> Report:
        obj = _mark_head(context, self.head, FoundLandmarks(self.points), by_hand=True)
        return _marker_report(obj, f'Imported the landmarks of "{obj.name}"')


class ExportLandmarks(Workflow):
    def write(self, context: Context) -> Report:
        obj = _marked_mesh(context)
        write_landmarks(self.path, read_markers(obj).points)
        return _marker_report(obj, f"Wrote the landmarks to {self.path}")


def _marked_mesh(context: Context) -> Object:
    obj = marker_holder(selected_meshes(context))
    assert obj
    return obj


def _mirror_images(skin: Head, points: Floats, names: list[str]) -> dict[str, Floats]:
    """Where the opposites of these landmarks belong."""
    images = opposites(skin.vertices, skin.triangles, points)
    return {other_side(name): images[LANDMARK[name]] for name in names}


def _mark_head(
    context: Context, head: Head, found: FoundLandmarks, by_hand: bool, keep: Collection[str] = ()
) -> Object:
    """Show these landmarks, but for those named in `keep`, on the object that has markers or else on the skin."""
    objects = objects_of(head)
    obj = marker_holder(objects) or objects[head.objects.index(holder(head, found.points))]
    places = {name: point for name, point in zip(LANDMARKS, found.points, strict=True) if name not in keep}
    write_markers(obj, places, by_hand, found.doubtful)
    context.scene.facewright.markers.show = True
    return obj


def _marker_report(obj: Object, summary: str) -> Report:
    found = read_markers(obj)
    return {
        "summary": summary,
        "object": obj.name,
        "landmarks": named_landmarks(found.points),
        "doubtful": list(found.doubtful),
        "warnings": found.warnings,
    }
