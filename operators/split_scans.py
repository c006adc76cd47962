"""Split Scans: make the head's keys reproduce an actor's scans."""

import json
from typing import TYPE_CHECKING, NamedTuple

from bpy.props import StringProperty
from bpy.types import Context

from ..bridge.records.scan_state import SCANS_STEP, TRANSFERRED
from ..settings.scans import SplitOptions
from ..solver.errors import FacewrightError
from ..solver.keys.names import driving_keys
from ..solver.steps import Steps, within
from .rig_face import checks_report, failed_checks
from .runner import Report
from .scan_operator import Material, ScanOperator, full_path, panel_rows, set_panel_rows, starting_keys
from .scan_review import hide_heat_map

if TYPE_CHECKING:
    from ..bridge.mesh.masks import Masks
    from ..solver.arrays import Floats
    from ..solver.scans.pipeline import Split


class SolvedSplit(NamedTuple):
    material: Material
    fixed: list[str]
    masks: "Masks"  # as the head had them
    filed: dict[str, "Floats"]  # masks from the folder
    split: "Split"


class FACEWRIGHT_OT_split_scans(SplitOptions, ScanOperator):
    """Make the head's keys add up to the scans, as the recipe says"""

    bl_idname = "facewright.split_scans"
    bl_label = "Split Scans"

    masks: StringProperty(
        name="Masks",
        description="Use the masks in this folder of KEY.png or KEY.npy files",
        subtype="DIR_PATH",
        options={"SKIP_SAVE"},
    )

    def read(self, context: Context) -> Steps[SolvedSplit]:
        from ..bridge.mesh.mask_sources import from_folder
        from ..bridge.mesh.masks import over_head, read_masks
        from ..bridge.mesh.meshes import mesh_of
        from ..bridge.records.key_record import untouched_keys
        from ..solver.scans.pipeline import split
        from ..solver.scans.recipe import Recipe
        from ..solver.scans.settings import MaskSettings, SplitSettings

        rows = self.given_rows(context)
        if not any(row.weight for row in rows):
            raise FacewrightError("The recipe is empty: give it rows, or let Estimate Weights propose them")
        material = self.material(context, rows)
        head, main, recipe = material.head, context.scene.objects[material.main], Recipe.from_rows(material.rows)
        affected = [key for key in material.keys if {key, *driving_keys(key)} & set(recipe.keys)]
        ours = untouched_keys(mesh_of(main))
        fixed = [] if self.replace_edited else [key for key in affected if key not in ours]
        if set(recipe.keys) <= set(fixed):
            raise FacewrightError("Every key of the recipe was made or edited by hand: turn on Replace Edited Keys")
        start = starting_keys(head, material.keys, set(affected) - set(fixed))
        masks = read_masks(head, recipe.keys)
        filed = over_head(head, main, from_folder(main, full_path(self.masks), material.keys)) if self.masks else {}
        painted = {key: masks.values[key] for key in masks.painted} | filed
        settings = self.settings(MaskSettings), self.settings(SplitSettings)

        def job() -> Steps[SolvedSplit]:
            shoot = yield from within(material.shoot, 0, 0.1)
            keys = shoot.anatomy.shapes_on_face(start)
            made = yield from within(split(shoot, recipe, keys, fixed, painted, *settings), 0.1, 1)
            return SolvedSplit(material, fixed, masks, filed, made)

        return job()

    def write(self, context: Context, result: SolvedSplit) -> Report:
        from ..bridge.keys.shape_keys import write_shapes
        from ..bridge.mesh import heat_map
        from ..bridge.mesh.masks import read_masks, write_masks
        from ..bridge.records import kept_keys

        (head, main, rows, *_), fixed, masks, filed, split = result
        fresh = set(split.shapes.names) - kept_keys.keys_from_scans(head)
        shelves = kept_keys.snapshot(head, TRANSFERRED, fresh) if fresh else None
        steps = kept_keys.recorded_steps(head)
        written = write_shapes(
            head, split.shapes, SCANS_STEP, replaces=steps, replace_edited=self.replace_edited, main=main
        )
        if shelves:
            kept_keys.store(head, TRANSFERRED, shelves)
        for new, automatic in ((masks.changed(split.masks), True), (masks.changed(filed), False)):
            # The artist may have painted while the job ran.
            painted = read_masks(head, list(new)).painted
            write_masks(head, {key: mask for key, mask in new.items() if key not in painted}, main, automatic)
        hide_heat_map(context)
        heat_map.store_errors(head, split.errors, main)
        fits = {scan: fit._asdict() for scan, fit in split.fits.items()}
        settings = context.scene.facewright.scans
        settings.fits = json.dumps(fits)
        if self.recipe and not panel_rows(context):
            set_panel_rows(context, rows)
            settings.scans, settings.neutral_scan = self.scans, self.neutral_scan

        keys = [key for key in dict.fromkeys(row.key for row in rows) if key in written.keys]
        error = sum(fit.error_mm for fit in split.fits.values()) / len(fits)
        held = [f"Left as they are, since they were made or edited by hand: {', '.join(fixed)}"] if fixed else []
        return {
            "summary": f"{len(keys)} keys from {len(fits)} scans, which they miss by {error:.2f} mm",
            "keys": written.keys,
            "kept": fixed,
            "scans": fits,
            "recipe": [row.named() for row in rows],
            "painted_masks": sorted(masks.painted | set(filed)),
            "checks": checks_report(split.checks),
            "warnings": [*held, *written.warnings, *split.warnings, *failed_checks(split.checks)],
        }


CLASSES = (FACEWRIGHT_OT_split_scans,)
