"""Split Scans: make the head's keys reproduce an actor's scans."""

import json

from bpy.types import Context

from ...bridge.keys.shape_keys import write_shapes
from ...bridge.mesh import heat_map
from ...bridge.mesh.mask_sources import from_folder
from ...bridge.mesh.masks import over_head, read_masks, write_masks
from ...bridge.mesh.meshes import mesh_of
from ...bridge.records import kept_keys
from ...bridge.records.key_record import untouched_keys
from ...bridge.records.scan_state import SCANS_STEP, TRANSFERRED
from ...settings.root import Report
from ...solver.errors import FacewrightError
from ...solver.keys.names import driving_keys
from ...solver.scans.pipeline import split
from ...solver.scans.recipe import Recipe
from ...solver.scans.settings import MaskSettings, SplitSettings
from ...solver.steps import Steps, within
from ..reports import checks_report, failed_checks, listed
from .head import full_path, starting_keys
from .shoot import ShootWorkflow, panel_rows, set_panel_rows
from .state import hide_heat_map


class SplitScans(ShootWorkflow):
    def read(self, context: Context) -> None:
        rows = self.given_rows(context)
        if not any(row.weight for row in rows):
            raise FacewrightError("The recipe is empty: give it rows, or let Estimate Weights propose them")
        self.read_scans(context, rows)
        head, main, self.recipe = self.head, context.scene.objects[self.main], Recipe.from_rows(self.rows)
        affected = [key for key in self.keys if {key, *driving_keys(key)} & set(self.recipe.keys)]
        ours = untouched_keys(mesh_of(main))
        self.fixed = [] if self.options.replace_edited else [key for key in affected if key not in ours]
        if set(self.recipe.keys) <= set(self.fixed):
            raise FacewrightError("Every key of the recipe was made or edited by hand: turn on Replace Edited Keys")
        self.start_keys = starting_keys(head, self.keys, set(affected) - set(self.fixed))
        self.masks, folder = read_masks(head, self.recipe.keys), self.options.masks
        self.filed = over_head(head, main, from_folder(main, full_path(folder), self.keys)) if folder else {}

    def solve(self) -> Steps[None]:
        shoot = yield from self.shoot()
        keys = shoot.anatomy.shapes_on_face(self.start_keys)
        painted = {key: self.masks.values[key] for key in self.masks.painted} | self.filed
        settings = self.settings(MaskSettings), self.settings(SplitSettings)
        self.split = yield from within(split(shoot, self.recipe, keys, self.fixed, painted, *settings), 0.1, 1)

    def write(self, context: Context) -> Report:
        head, main, rows, masks, split = self.head, self.main, self.rows, self.masks, self.split
        fresh = set(split.shapes.names) - kept_keys.keys_from_scans(head)
        shelves = kept_keys.snapshot(head, TRANSFERRED, fresh) if fresh else None
        steps = kept_keys.recorded_steps(head)
        written = write_shapes(
            head, split.shapes, SCANS_STEP, replaces=steps, replace_edited=self.options.replace_edited, main=main
        )
        if shelves:
            kept_keys.store(head, TRANSFERRED, shelves)
        for new, automatic in ((masks.changed(split.masks), True), (masks.changed(self.filed), False)):
            # The artist may have painted while the job ran.
            painted = read_masks(head, list(new)).painted
            write_masks(head, {key: mask for key, mask in new.items() if key not in painted}, main, automatic)
        hide_heat_map(context)
        heat_map.store_errors(head, split.errors, main)
        fits = {scan: fit._asdict() for scan, fit in split.fits.items()}
        settings = context.scene.facewright.scans
        settings.fits = json.dumps(fits)
        if self.options.recipe and not panel_rows(context):
            set_panel_rows(context, rows)
            self.show_sources(context)

        keys = [key for key in dict.fromkeys(row.key for row in rows) if key in written.keys]
        error = sum(fit.error_mm for fit in split.fits.values()) / len(fits)
        held = listed("Left as they are, since they were made or edited by hand", self.fixed)
        return {
            "summary": f"{len(keys)} keys from {len(fits)} scans, which they miss by {error:.2f} mm",
            "keys": written.keys,
            "kept": self.fixed,
            "scans": fits,
            "recipe": [row.named() for row in rows],
            "painted_masks": sorted(masks.painted | set(self.filed)),
            "checks": checks_report(split.checks),
            "warnings": [*held, *written.warnings, *split.warnings, *failed_checks(split.checks)],
        }
