"""Reading a head: the meshes that make its face, and the job that finds its landmarks and then its parts."""

from collections.abc import Sequence
from functools import partial
from pathlib import Path
from typing import NamedTuple

import bpy
from bpy.types import Context, Object

from ..bridge.armature.puppet import at_rest
from ..bridge.character import character_meshes, face_meshes, has_expressions, main_mesh
from ..bridge.mesh.clues import read_clues
from ..bridge.mesh.meshes import mesh_of, objects_of, read_head
from ..bridge.mesh.mirrors import mirrored
from ..bridge.mesh.paint import read_paint
from ..bridge.records.key_record import LEVEL_STEP, read_record
from ..bridge.records.markers import marker_holder, read_markers
from ..bridge.records.parts import read_assigned_parts
from ..bridge.records.rig_record import read_rig_record, read_rig_setup
from ..bridge.selection import selected_meshes
from ..formats.landmarks import read_landmarks
from ..formats.models import landmark_model, part_model
from ..solver.anatomy.analysis import Anatomy, analyse
from ..solver.cache import Cache
from ..solver.errors import FacewrightError
from ..solver.geometry.paint import Paint
from ..solver.head import Head
from ..solver.landmarks.find import find_landmarks
from ..solver.landmarks.found import FoundLandmarks
from ..solver.steps import Steps, ready, within


class KnownHead(NamedTuple):
    head: Head
    anatomy: Anatomy
    warnings: list[str]
    falloff_loops: int  # as the head was rigged
    paint: Paint

    @property
    def part_objects(self) -> list[str]:
        """The objects that hold a part of the face."""
        return [name for name, span in self.head.spans() if self.anatomy.parts[span].any()]

    @property
    def skin_object(self) -> str:
        """The object that holds the lips, and so the sliders."""
        lips = self.anatomy.face.curves["lip_upper"].nearest_vertices
        return self.head.owners(self.anatomy.head_vertices()[lips])[0]


def is_level(obj: Object) -> bool:
    return any(entry.step == LEVEL_STEP for entry in read_record(mesh_of(obj)).values())


def face_parts(context: Context) -> list[Object]:
    """The head and the other meshes of its face, without their levels of detail.

    Upper teeth have no keys, and eyeballs may have none, but lips and lids must clear them.
    """
    main = main_mesh(context)
    keyed = [obj for obj in face_meshes(context) if obj == main or not is_level(obj)]
    named = (context.scene.objects.get(name) for name in read_rig_setup(keyed).objects)
    still = [obj for obj in named if obj and obj.type == "MESH" and not has_expressions(obj)]
    return sorted([*keyed, *still], key=lambda obj: obj.name)


def whole_character(context: Context) -> list[Object]:
    """The selected meshes, with or without keys, and the rest of their character."""
    return sorted({*selected_meshes(context), *character_meshes(context)}, key=lambda obj: obj.name)


def resting_objects(head: Head) -> list[Object]:
    """The objects of a head that was read at rest, refused if the artist has changed them since."""
    with at_rest([obj for name in head.objects if (obj := bpy.context.scene.objects.get(name))]):
        return objects_of(head)


def read_anatomy_job(
    objects: Sequence[Object], landmarks_path: str = "", cache: Cache | None = None
) -> Steps[KnownHead]:
    """Call this from a workflow's `read`: it reads the scene at once, and returns the job."""
    head, assigned, paint = read_head(objects), read_assigned_parts(objects), read_paint(objects)
    model, clues = part_model(), read_clues(head, objects, paint)
    find = _read_landmarks_job(objects, head, landmarks_path)
    halves, falloff_loops = [obj.name for obj in mirrored(objects)], read_rig_setup(objects).falloff_loops

    def job() -> Steps[KnownHead]:
        try:
            found = yield from within(find, 0, 0.5)
            stage = partial(cache.steps, "anatomy", analyse) if cache else analyse
            anatomy = yield from within(stage(head, found.points, model, assigned, found.rough, clues), 0.5, 1)
        except FacewrightError:
            refuse_halves(halves)
            raise
        known = KnownHead(head, anatomy, found.warnings, falloff_loops, paint)
        # Mirrored hair or clothes are no obstacle: they get no keys.
        refuse_halves([name for name in known.part_objects if name in halves])
        return known

    return job()


def read_optional_anatomy_job(objects: Sequence[Object], landmarks_path: str = "") -> Steps[Anatomy | None]:
    """The same, for tools that also serve meshes without a face."""
    try:
        know_head = read_anatomy_job(objects, landmarks_path)
    except FacewrightError:
        if landmarks_path:
            raise
        return ready(None)

    def job() -> Steps[Anatomy | None]:
        try:
            return (yield from know_head).anatomy
        except FacewrightError:
            return None

    return job()


def refuse_halves(names: list[str]) -> None:
    if names:
        raise FacewrightError(
            f"A Mirror modifier makes half of {', '.join(names)}, and one-sided keys need both halves: "
            "use Make Mirror Real (--make-mirror-real), which keeps your shape keys"
        )


def _read_landmarks_job(objects: Sequence[Object], head: Head, path: str) -> Steps[FoundLandmarks]:
    """A JSON file wins, then saved markers, then the last rig's landmarks, then the search."""
    if path:
        return ready(FoundLandmarks(read_landmarks(Path(bpy.path.abspath(path)))))
    if holder := marker_holder(objects):
        return ready(read_markers(holder))
    if (record := read_rig_record(objects)) and record.landmarks is not None:
        return ready(FoundLandmarks(record.landmarks))
    return find_landmarks(head, landmark_model())
