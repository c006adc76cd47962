"""The read, job, write cycle that every operator follows.

Operators import numpy and scipy, and so most of the bridge and the solver, inside `read` and `write`:
enabling the add-on must not pay for them.
"""

import json
import time
from collections.abc import Callable
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass, fields
from pathlib import Path
from typing import Any, TypeVar

import bpy
from bpy.types import Context, Event, Timer

from ..bridge.character import orphans
from ..bridge.modes import object_mode
from ..bridge.selection import selected_meshes
from ..solver.errors import FacewrightError
from ..solver.steps import Steps, finish

Report = dict[str, Any]
Status = set[Any]
S = TypeVar("S")

# Work per timer tick: long enough that redrawing costs little, short enough that Esc feels immediate.
_SLICE_SECONDS = 0.1
# These hold on to mesh data for as long as the artist drags, so a finished job waits for them before it writes.
_DRAGGING = ("TRANSFORM_OT", "SCULPT_OT", "PAINT_OT", "MESH_OT")
# Undo steps of these modes hold only strokes, so going back to one would leave our changes in place.
_OWN_UNDO_MODES = {"SCULPT", "PAINT_VERTEX", "PAINT_TEXTURE"}


@dataclass(frozen=True)
class _Running:
    job: Steps[Any]
    timer: Timer


# At most one. It is kept here and not on the operator, which Blender frees unannounced when the add-on is disabled.
_running: list[_Running] = []


class JobOperator(bpy.types.Operator):
    """Scripts run the job inline; a click runs it from a timer, so the window lives and Esc cancels."""

    bl_options = {"REGISTER", "UNDO"}
    # Read and write with the armatures in their rest position, where eyes that hang from a bone are in the head.
    needs_rest_pose = False
    # First hand the sliders of a head that was deleted to the mesh that replaces it, as saving the file would.
    adopts_orphans = True

    @classmethod
    def obstacle(cls, context: Context) -> str | None:
        """Why the button is greyed, if it is."""
        return None if selected_meshes(context) else "Select the head's mesh objects"

    def read(self, context: Context) -> Steps[Any]:
        """Copy what the job needs out of the scene, now, and return the job. It must hold no Blender data."""
        raise NotImplementedError

    def write(self, context: Context, result: Any) -> Report:
        """Raise before the first change or not at all. The report has a `summary` line and may have `warnings`."""
        raise NotImplementedError

    def settings(self, kind: type[S]) -> S:
        """A settings dataclass filled from the properties of the same names."""
        return kind(**{field.name: getattr(self, field.name) for field in fields(kind)})  # type: ignore[arg-type]

    @classmethod
    def poll(cls, context: Context | None) -> bool:
        assert context
        reason = "Wait for the running job, or press Esc to stop it" if _running else cls.obstacle(context)
        if reason:
            cls.poll_message_set(reason)
        return not reason

    def execute(self, context: Context | None) -> Status:
        assert context
        return self._guarded(context, lambda: self._conclude(context, finish(self._start(context))))

    def invoke(self, context: Context | None, event: Event | None) -> Status:
        assert context
        if bpy.app.background:
            return self.execute(context)
        return self._guarded(context, lambda: self._start_timer(context))

    def modal(self, context: Context | None, event: Event | None) -> Status:
        assert context and event
        if event.type == "ESC" and event.value == "PRESS":
            self.cancel(context)
            self.report({"INFO"}, "Stopped; nothing was changed")
            return {"CANCELLED"}
        if event.type != "TIMER" or _artist_is_dragging(context):
            return {"PASS_THROUGH"}
        status: Status = {"CANCELLED"}
        try:
            status = self._guarded(context, lambda: self._advance(context))
        finally:
            if status != {"RUNNING_MODAL"}:
                self.cancel(context)
        # Other timers, such as the one that plays the animation, send the same event.
        return {"PASS_THROUGH"} if status == {"RUNNING_MODAL"} else status

    def cancel(self, context: Context | None) -> None:
        """Blender also calls this when it loads another file or closes the window."""
        assert context
        _stop(context)

    def _start(self, context: Context) -> Steps[Any]:
        self._started = time.perf_counter()
        with object_mode(context):
            if self.adopts_orphans and orphans():
                from ..bridge.keys.handover import adopt_orphans

                adopt_orphans()
            with self.posed(context):
                return self.read(context)

    def posed(self, context: Context) -> AbstractContextManager[None]:
        """The state that the scene is read and written in."""
        if not self.needs_rest_pose:
            return nullcontext()
        from ..bridge.armature.puppet import at_rest

        return at_rest([obj for obj in context.scene.objects if obj.type == "MESH" and obj.parent_bone])

    def _start_timer(self, context: Context) -> Status:
        job = self._start(context)
        _running.append(_Running(job, context.window_manager.event_timer_add(0.01, window=context.window)))
        context.window_manager.modal_handler_add(self)
        _show_progress(context, self.bl_label, 0)
        return {"RUNNING_MODAL"}

    def _advance(self, context: Context) -> Status:
        job, deadline = _running[0].job, time.perf_counter() + _SLICE_SECONDS
        try:
            progress = next(job)
            while time.perf_counter() < deadline:
                progress = next(job)
        except StopIteration as done:
            return self._conclude(context, done.value)
        _show_progress(context, *progress)
        return {"RUNNING_MODAL"}

    def _conclude(self, context: Context, result: Any) -> Status:
        if context.mode in _OWN_UNDO_MODES and "UNDO" in self.bl_options and not bpy.app.background:
            bpy.ops.ed.undo_push(message=f"Before {self.bl_label}")
        with object_mode(context), self.posed(context):
            report = {"warnings": [], **self.write(context, result)}
        self._publish(context, {**report, "seconds": round(time.perf_counter() - self._started, 3)})
        for warning in report["warnings"]:
            self.report({"WARNING"}, warning)
        self.report({"INFO"}, report["summary"])
        return {"FINISHED"}

    def _guarded(self, context: Context, action: Callable[[], Status]) -> Status:
        try:
            return action()
        except FacewrightError as error:
            self._publish(context, {"error": str(error), "warnings": []})
            self.report({"ERROR"}, str(error))
            return {"CANCELLED"}

    def _publish(self, context: Context, report: Report) -> None:
        name = type(self).bl_idname.removeprefix("facewright.")
        context.scene.facewright.report = json.dumps({"operator": name, **report}, ensure_ascii=False)


class FileJobOperator(JobOperator):
    """A click asks for the `filepath` property first, and the job then runs inline."""

    def invoke(self, context: Context | None, event: Event | None) -> Status:
        assert context
        if bpy.app.background:
            return self.execute(context)
        context.window_manager.fileselect_add(self)
        return {"RUNNING_MODAL"}

    def path(self) -> Path:
        if not self.filepath:
            raise FacewrightError("Choose a file")
        return Path(bpy.path.abspath(self.filepath))


def unregister() -> None:
    _stop(bpy.context)


def _stop(context: Context) -> None:
    if _running:
        running = _running.pop()
        running.job.close()
        context.window_manager.event_timer_remove(running.timer)
        _show_progress(context, "", 0)


def _artist_is_dragging(context: Context) -> bool:
    operators = (operator for window in context.window_manager.windows for operator in window.modal_operators)
    return any(operator and operator.bl_idname.startswith(_DRAGGING) for operator in operators)


def _show_progress(context: Context, stage: str, fraction: float) -> None:
    job = context.window_manager.facewright
    job.stage, job.fraction = stage, fraction
    if context.workspace:
        context.workspace.status_text_set(f"Facewright: {stage}, {fraction:.0%}. Esc stops it" if stage else None)
    redraw_views()


def redraw_views() -> None:
    for window in bpy.context.window_manager.windows:
        for area in window.screen.areas:
            if area.type == "VIEW_3D":
                area.tag_redraw()
