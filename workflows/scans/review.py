"""Judge a split: compare with the transferred keys, go back to them, and see the remaining error."""

import json

import numpy as np
from bpy.types import Context

from ...bridge.character import require_main_mesh
from ...bridge.keys.shape_keys import write_shapes
from ...bridge.mesh.heat_map import paint_heat_map, read_errors
from ...bridge.mesh.meshes import mesh_of, read_head
from ...bridge.records import kept_keys
from ...bridge.records.key_record import untouched_keys
from ...bridge.records.scan_state import ERRORS, SCANS_STEP, SOLVED, TRANSFERRED, holds, key_names
from ...formats.name_lists import split_names
from ...settings.root import Report
from ...solver.errors import FacewrightError
from ...solver.head import Shapes
from ...solver.keys.names import driving_keys
from ...solver.scans.recipe import find_key, find_scan
from .head import HeadWorkflow, head_meshes
from .state import hide_heat_map, solid_shadings


class CompareKeys(HeadWorkflow):
    def write(self, context: Context) -> Report:
        main, head = require_main_mesh(context), read_head(head_meshes(context))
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


class RestoreTransferred(HeadWorkflow):
    def write(self, context: Context) -> Report:
        main, head = require_main_mesh(context), read_head(head_meshes(context))
        chosen = {find_key(name, key_names(main), "Keys") for name in split_names(self.options.single_keys)}
        solved = kept_keys.keys_from_scans(head)
        names = [name for name in sorted(solved) if not chosen or chosen & {name, *driving_keys(name)}]
        shapes = Shapes.from_dense(kept_keys.read_kept(head, TRANSFERRED, names))
        if not shapes.names:
            raise FacewrightError(f"{', '.join(sorted(chosen)) or 'These keys'} did not come from scans")
        written = kept_keys.hand_back(head, shapes, main.name, self.options.replace_edited)
        if not kept_keys.keys_from_scans(head):
            for shelf in (TRANSFERRED, SOLVED, ERRORS):
                kept_keys.store(head, shelf, {})
            context.scene.facewright.scans.fits = ""
        return {"summary": f"Restored {len(written.keys)} keys", "keys": written.keys, "warnings": written.warnings}


class ShowScanError(HeadWorkflow):
    def write(self, context: Context) -> Report:
        errors = {obj: found for obj in head_meshes(context) if (found := read_errors(mesh_of(obj)))}
        scans = list(errors.get(require_main_mesh(context), ()))
        if not scans:
            raise FacewrightError("The mesh's vertices changed since the split: split again")
        shown = [find_scan(self.options.scan, scans, "Scan")] if self.options.scan else scans
        hide_heat_map(context)
        colours = {obj.name: obj.data.color_attributes.active_color_name for obj in errors}
        context.scene.facewright.scans.before_heat_map = json.dumps(
            [colours, [view.color_type for view in solid_shadings()]]
        )
        worst = 0.0
        for obj, found in errors.items():
            error = np.max([found[scan] for scan in shown], axis=0).astype(float)
            paint_heat_map(mesh_of(obj), error / self.options.scale)
            worst = max(worst, error.max())
        for shading in solid_shadings():
            shading.color_type = "VERTEX"
        what = shown[0] if self.options.scan else "any scan"
        return {"summary": f"At worst {worst:.2f} mm from {what}; red is {self.options.scale:g} mm", "worst_mm": worst}
