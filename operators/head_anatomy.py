"""The first steps of every job that needs to know a head: its landmarks, then its parts."""

from collections.abc import Sequence
from functools import partial
from typing import TYPE_CHECKING, NamedTuple

from bpy.props import StringProperty
from bpy.types import Object

from ..bridge.mesh.mirrors import mirrored
from ..solver.errors import FacewrightError
from ..solver.steps import Steps, within
from .head_landmarks import read_landmarks_job

if TYPE_CHECKING:
    from ..solver.anatomy.analysis import Anatomy
    from ..solver.cache import Cache
    from ..solver.head import Head


class LandmarksOption:
    landmarks: StringProperty(
        name="Landmarks",
        description="Read the 14 landmarks from this JSON file",
        subtype="FILE_PATH",
        options={"SKIP_SAVE"},
    )


class KnownHead(NamedTuple):
    head: "Head"
    anatomy: "Anatomy"
    warnings: list[str]

    @property
    def skin_object(self) -> str:
        """The object that holds the lips, and so the sliders."""
        lips = self.anatomy.face.curves["lip_upper"].nearest_vertices
        return self.head.owners(self.anatomy.head_vertices()[lips])[0]


def read_anatomy_job(
    objects: Sequence[Object], landmarks_path: str = "", memory: "Cache | None" = None
) -> Steps[KnownHead]:
    """Call this from an operator's `read`: it reads the scene at once, and returns the job."""
    from ..bridge.mesh.meshes import read_head
    from ..bridge.records.parts import read_assigned_parts
    from ..solver.anatomy.analysis import analyse

    head, assigned = read_head(objects), read_assigned_parts(objects)
    find = read_landmarks_job(objects, head, landmarks_path)
    halves = [obj.name for obj in mirrored(objects)]

    def job() -> Steps[KnownHead]:
        try:
            found = yield from within(find, 0, 0.5)
            stage = partial(memory.steps, "anatomy", analyse) if memory else analyse
            anatomy = yield from within(stage(head, found.points, assigned, found.rough), 0.5, 1)
        except FacewrightError:
            refuse_halves(halves)
            raise
        # Mirrored hair or clothes are no obstacle: they get no keys.
        refuse_halves([name for name, span in head.spans() if name in halves and anatomy.parts[span].any()])
        return KnownHead(head, anatomy, found.warnings)

    return job()


def refuse_halves(names: list[str]) -> None:
    if names:
        raise FacewrightError(
            f"A Mirror modifier makes half of {', '.join(names)}, and one-sided keys need both halves: "
            "use Make Mirror Real (--make-mirror-real), which keeps your shape keys"
        )
