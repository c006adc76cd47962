"""Judge a split: compare with the transferred keys, go back to them, and see the remaining error."""

import json
from typing import Any

import bpy
from bpy.props import BoolProperty, FloatProperty, StringProperty
from bpy.types import Context

from ..bridge.records.scan_state import (
    ERRORS,
    HEAT_MAP,
    SCANS_STEP,
    SOLVED,
    TRANSFERRED,
    find_head,
    head_mesh,
    holds,
    key_names,
)
from ..formats.name_lists import split_names
from ..solver.errors import FacewrightError
from ..solver.keys.names import driving_keys
from ..solver.steps import Steps, ready
from .runner import Report, Status
from .scan_operator import HeadOperator, head_meshes

_NOT_SPLIT = "Split Scans first"


class _ReviewOperator(HeadOperator):
    needs = TRANSFERRED

    @classmethod
    def obstacle(cls, context: Context) -> str | None:
        return super().obstacle(context) or (None if holds(find_head(context), cls.needs) else _NOT_SPLIT)

    def read(self, context: Context) -> Steps[Any]:
        return ready(None)


class FACEWRIGHT_OT_compare_keys(_ReviewOperator):
    """Switch between the keys solved from scans and the transferred keys, under the same sliders"""

    bl_idname = "facewright.compare_keys"
    bl_label = "Compare"

    def write(self, context: Context, result: None) -> Report:
        from ..bridge.keys.shape_keys import write_shapes
        from ..bridge.mesh.meshes import mesh_of, read_head
        from ..bridge.records import kept_keys
        from ..bridge.records.key_record import untouched_keys
        from ..solver.head import Shapes

        main, head = head_mesh(context), read_head(head_meshes(context))
        back = holds(main, SOLVED)
        names = [name for name, step in untouched_keys(mesh_of(main)).items() if step == SCANS_STEP]
        shapes = Shapes.from_dense(kept_keys.read_kept(head, SOLVED if back else TRANSFERRED, names))
        if not shapes.names and not back:
            raise FacewrightError("No key is still as the scans left it, so there is nothing to compare")
        shelves = {} if back else kept_keys.snapshot(head, SOLVED, shapes.names)
        written = write_shapes(head, shapes, SCANS_STEP, main=main.name)
        kept_keys.store(head, SOLVED, shelves)
        shown = "solved" if back else "transferred"
        return {"summary": f"Showing the {shown} keys", "showing": shown, "warnings": written.warnings}


class FACEWRIGHT_OT_restore_transferred(_ReviewOperator):
    """Go back to the keys as they were before the scans"""

    bl_idname = "facewright.restore_transferred"
    bl_label = "Restore Transferred Keys"

    single_keys: StringProperty(
        name="Keys", description="Restore only these keys, given with commas between", options={"SKIP_SAVE"}
    )
    replace_edited: BoolProperty(
        name="Replace Edited Keys", description="Also restore keys that were edited by hand since the split"
    )

    def write(self, context: Context, result: None) -> Report:
        from ..bridge.mesh.meshes import read_head
        from ..bridge.records import kept_keys
        from ..solver.head import Shapes
        from ..solver.scans.recipe import find_key

        main, head = head_mesh(context), read_head(head_meshes(context))
        chosen = {find_key(name, key_names(main), "Keys") for name in split_names(self.single_keys)}
        solved = kept_keys.keys_from_scans(head)
        names = [name for name in sorted(solved) if not chosen or chosen & {name, *driving_keys(name)}]
        shapes = Shapes.from_dense(kept_keys.read_kept(head, TRANSFERRED, names))
        if not shapes.names:
            raise FacewrightError(f"{', '.join(sorted(chosen)) or 'These keys'} did not come from scans")
        written = kept_keys.hand_back(head, shapes, main.name, self.replace_edited)
        if not kept_keys.keys_from_scans(head):
            for shelf in (TRANSFERRED, SOLVED, ERRORS):
                kept_keys.store(head, shelf, {})
            context.scene.facewright.scans.fits = ""
        return {"summary": f"Restored {len(written.keys)} keys", "keys": written.keys, "warnings": written.warnings}


class FACEWRIGHT_OT_show_scan_error(_ReviewOperator):
    """Colour the head by how far its keys are from a scan: grey for none, through blue and yellow, to red"""

    bl_idname = "facewright.show_scan_error"
    bl_label = "Show Error"
    needs = ERRORS

    scan: StringProperty(
        name="Scan", description="Show this scan's error; if empty, the worst of all scans", options={"SKIP_SAVE"}
    )
    scale: FloatProperty(
        name="Red At", description="Show this many millimetres of a life-size face as red", default=1, min=0.001
    )

    def write(self, context: Context, result: None) -> Report:
        import numpy as np

        from ..bridge.mesh.heat_map import paint_heat_map, read_errors
        from ..bridge.mesh.meshes import mesh_of
        from ..solver.scans.recipe import find_scan

        errors = {obj: found for obj in head_meshes(context) if (found := read_errors(mesh_of(obj)))}
        scans = list(errors.get(head_mesh(context), ()))
        if not scans:
            raise FacewrightError("The mesh's vertices changed since the split: split again")
        shown = [find_scan(self.scan, scans, "Scan")] if self.scan else scans
        hide_heat_map(context)
        colours = {obj.name: obj.data.color_attributes.active_color_name for obj in errors}
        context.scene.facewright.scans.before_heat_map = json.dumps(
            [colours, [view.color_type for view in _shadings()]]
        )
        worst = 0.0
        for obj, found in errors.items():
            error = np.max([found[scan] for scan in shown], axis=0).astype(float)
            paint_heat_map(mesh_of(obj), error / self.scale)
            worst = max(worst, error.max())
        for shading in _shadings():
            shading.color_type = "VERTEX"
        what = shown[0] if self.scan else "any scan"
        return {"summary": f"At worst {worst:.2f} mm from {what}; red is {self.scale:g} mm", "worst_mm": worst}


class FACEWRIGHT_OT_hide_scan_error(bpy.types.Operator):
    """Remove the heat map, and give the viewport its colours back"""

    bl_idname = "facewright.hide_scan_error"
    bl_label = "Hide Error"
    bl_options = {"UNDO"}

    @classmethod
    def poll(cls, context: Context | None) -> bool:
        return bool(context and context.scene.facewright.scans.before_heat_map)

    def execute(self, context: Context | None) -> Status:
        assert context
        hide_heat_map(context)
        return {"FINISHED"}


def hide_heat_map(context: Context) -> None:
    settings = context.scene.facewright.scans
    colours, colour_types = json.loads(settings.before_heat_map or "[{}, []]")
    for name, active in colours.items():
        attributes = context.scene.objects[name].data.color_attributes if name in context.scene.objects else {}
        if HEAT_MAP in attributes:
            attributes.remove(attributes[HEAT_MAP])
            if active in attributes:
                attributes.active_color_name = active
    for shading, colour_type in zip(_shadings(), colour_types, strict=False):
        shading.color_type = colour_type
    settings.before_heat_map = ""


def _shadings() -> list[Any]:
    """Of the viewports in Solid mode; the others show no attribute."""
    areas = (area for window in bpy.context.window_manager.windows for area in window.screen.areas)
    shadings = (area.spaces.active.shading for area in areas if area.type == "VIEW_3D")
    return [shading for shading in shadings if shading.type == "SOLID"]


CLASSES = (
    FACEWRIGHT_OT_compare_keys,
    FACEWRIGHT_OT_restore_transferred,
    FACEWRIGHT_OT_show_scan_error,
    FACEWRIGHT_OT_hide_scan_error,
)
