"""The read, solve, write cycle that every operator follows."""

from collections.abc import Callable
from contextlib import AbstractContextManager, nullcontext
from dataclasses import fields
from pathlib import Path
from typing import Any, TypeVar

import bpy
from bpy.types import Context

from ..bridge.armature.puppet import at_rest
from ..bridge.character import orphans
from ..bridge.keys.handover import adopt_orphans
from ..bridge.modes import object_mode
from ..formats.files import all_or_nothing
from ..settings.root import Report
from ..solver.errors import FacewrightError
from ..solver.steps import Progress, Steps

S = TypeVar("S")


class Workflow:
    """One run of an operator. Its three stages hand their results on as attributes.

    The artist can work on between the steps of `solve`, so those attributes hold names and arrays, never Blender data.
    """

    # Read and write with the armatures in their rest position, where eyes that hang from a bone are in the head.
    needs_rest_pose = False
    # First hand the sliders of a head that was deleted to the mesh that replaces it, as saving the file would.
    adopts_orphans = True

    def __init__(self, context: Context, options: Any) -> None:
        """`options` are the operator's properties."""
        self.options, self.mode = options, context.mode

    def read(self, context: Context) -> None:
        """Copy what the job needs out of the scene."""

    def solve(self) -> Steps[None]:
        """The job. If a step must consult Blender, it leaves the scene as it was before it yields."""
        yield from ()

    def write(self, context: Context) -> Report:
        """Raise before the first change or not at all. The report has a `summary` line and may have `warnings`."""
        raise NotImplementedError

    def start(self, context: Context) -> Steps[None]:
        """Read now, and return the job."""
        with object_mode(context):
            if self.adopts_orphans and orphans():
                adopt_orphans()
            with self.posed(context):
                self.read(context)
        return self.solve()

    def conclude(self, context: Context) -> Report:
        with object_mode(context), self.posed(context):
            return self.write(context)

    def posed(self, context: Context) -> AbstractContextManager[None]:
        """The state that the scene is read and written in."""
        if not self.needs_rest_pose:
            return nullcontext()
        return at_rest([obj for obj in context.scene.objects if obj.type == "MESH" and obj.parent_bone])

    def settings(self, kind: type[S]) -> S:
        """A settings dataclass filled from the options of the same names."""
        return kind(**{field.name: getattr(self.options, field.name) for field in fields(kind)})  # type: ignore[arg-type]

    @property
    def path(self) -> Path:
        """The `filepath` option."""
        if not self.options.filepath:
            raise FacewrightError("Choose a file")
        return Path(bpy.path.abspath(self.options.filepath))


def saving(stage: str, save: Callable[[], S]) -> Steps[S]:
    """Blender's exporters and its renderer cannot be interrupted, so their files appear only one step later.

    An Esc that was pressed meanwhile is handled in between, and discards them.
    """
    with all_or_nothing():
        with object_mode(bpy.context):
            result = save()
        yield Progress(stage, 1)
    return result
