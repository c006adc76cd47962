"""Runs an operator's workflow: inline for a script, and from a timer after a click."""

import importlib
import json
import time
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import bpy
from bpy.types import Context, Event, Timer

from ..settings.root import Report
from ..solver.errors import FacewrightError
from ..solver.steps import Steps, finish

Status = set[Any]
Requirement = Callable[[Context], str | None]

# Work per timer tick: long enough that redrawing costs little, short enough that Esc feels immediate.
_SLICE_SECONDS = 0.1
# These hold on to mesh data for as long as the artist drags, so a job waits for them.
_DRAGGING = ("TRANSFORM_OT", "SCULPT_OT", "PAINT_OT", "MESH_OT")
# Undo steps of these modes hold only strokes, so going back to one would leave our changes in place.
_OWN_UNDO_MODES = {"SCULPT", "PAINT_VERTEX", "PAINT_TEXTURE"}


class _Running(NamedTuple):
    job: Steps[None]
    timer: Timer


# At most one. It is kept here and not on the operator, which Blender frees unannounced when the add-on is disabled.
_running: list[_Running] = []


def load_workflow(name: str) -> Any:
    """What "area.module:Name" names in `workflows`. Those load numpy and scipy, which enabling the add-on must not."""
    module, _, attribute = name.partition(":")
    return getattr(importlib.import_module(f"..workflows.{module}", __package__), attribute)


class Operator(bpy.types.Operator):
    """Greyed, with the reason as its tooltip, while anything that it `requires` is missing."""

    requires: Sequence[Requirement] = ()

    def __init_subclass__(cls) -> None:
        cls.bl_idname = cls.__name__.replace("FACEWRIGHT_OT_", "facewright.")

    @classmethod
    def obstacle(cls, context: Context) -> str | None:
        return next((reason for requirement in cls.requires if (reason := requirement(context))), None)

    @classmethod
    def poll(cls, context: Context) -> bool:
        if reason := cls.obstacle(context):
            cls.poll_message_set(reason)
        return not reason


class JobOperator(Operator):
    """Runs the `workflow` that it names. After a click the job runs from a timer: the window lives, and Esc cancels."""

    bl_options = {"REGISTER", "UNDO"}
    workflow = ""
    _clicked = False

    @classmethod
    def obstacle(cls, context: Context) -> str | None:
        return "Wait for the running job, or press Esc to stop it" if _running else super().obstacle(context)

    def prompt(self, context: Context, event: Event) -> Status:
        """What a click does. A file browser or a dialog that is opened here calls `execute` when it is confirmed."""
        return self.execute(context)

    def invoke(self, context: Context, event: Event) -> Status:
        if bpy.app.background:
            return self.execute(context)
        self._clicked = True
        return self._guarded(context, lambda: self.prompt(context, event))

    def execute(self, context: Context) -> Status:
        if not self._clicked:
            return self.run_inline(context)
        self._clicked = False  # a redo calls this again, and must be done when it returns
        return self._guarded(context, lambda: self._start_timer(context))

    def run_inline(self, context: Context) -> Status:
        def run() -> Status:
            finish(self._start(context))
            return self._conclude(context)

        self._clicked = False
        return self._guarded(context, run)

    def modal(self, context: Context, event: Event) -> Status:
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

    def cancel(self, context: Context) -> None:
        """Blender also calls this when it loads another file or closes the window, or a prompt is dismissed."""
        if not self._clicked:
            _stop(context)

    def _start(self, context: Context) -> Steps[None]:
        self._started, self._workflow = time.perf_counter(), load_workflow(self.workflow)(context, self.properties)
        return self._workflow.start(context)

    def _start_timer(self, context: Context) -> Status:
        # The artist can change the selection, or start another job, while a file browser is open.
        if reason := self.obstacle(context):
            raise FacewrightError(reason)
        job = self._start(context)
        _running.append(_Running(job, context.window_manager.event_timer_add(0.01, window=context.window)))
        context.window_manager.modal_handler_add(self)
        _show_progress(context, self.bl_label, 0)
        return {"RUNNING_MODAL"}

    def _advance(self, context: Context) -> Status:
        deadline = time.perf_counter() + _SLICE_SECONDS
        for progress in _running[0].job:
            if time.perf_counter() >= deadline:
                _show_progress(context, *progress)
                return {"RUNNING_MODAL"}
        return self._conclude(context)

    def _conclude(self, context: Context) -> Status:
        if context.mode in _OWN_UNDO_MODES and "UNDO" in self.bl_options and not bpy.app.background:
            bpy.ops.ed.undo_push(message=f"Before {self.bl_label}")
        report = {"warnings": [], **self._workflow.conclude(context)}
        del self._workflow  # Blender keeps a finished operator for redo, and would keep the arrays with it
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
        redraw_views()


def file_browser(operator: JobOperator, context: Context, event: Event) -> Status:
    """A `prompt` for the operator's `filepath` or `directory`."""
    context.window_manager.fileselect_add(operator)
    return {"RUNNING_MODAL"}


def dialog(operator: JobOperator, context: Context, event: Event) -> Status:
    """A `prompt` for the operator's properties."""
    return context.window_manager.invoke_props_dialog(operator)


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
