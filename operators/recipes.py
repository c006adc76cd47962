"""Fill, edit and save the panel's recipe."""

from typing import TYPE_CHECKING, Any

import bpy
from bpy.props import BoolProperty, FloatProperty, StringProperty
from bpy.types import Context

from ..bridge.records.scan_state import find_head
from ..solver.errors import FacewrightError
from ..solver.steps import Steps, ready, within
from .runner import FileJobOperator, Report, Status
from .scan_operator import ScanOperator, panel_rows, set_panel_rows, starting_keys

if TYPE_CHECKING:
    from ..solver.scans.recipe import Row


class FACEWRIGHT_OT_estimate_weights(ScanOperator):
    """Propose keys and weights for the scans that the recipe does not have yet"""

    bl_idname = "facewright.estimate_weights"
    bl_label = "Estimate Weights"

    refine: BoolProperty(
        name="Refine", description="Fit the weights that the recipe has, instead of adding scans", options={"SKIP_SAVE"}
    )
    sparsity: FloatProperty(
        name="Sparsity",
        description="Propose a key only if it explains this share of the motion in its region; more gives fewer",
        default=0.3,
        min=0.001,
        max=0.9,
        subtype="FACTOR",
    )

    def read(self, context: Context) -> Steps[tuple[list["Row"], list[str]]]:
        from ..solver.scans.recipe import Recipe

        rows, refine, sparsity = self.given_rows(context), self.refine, self.sparsity
        if refine and not rows:
            raise FacewrightError("The recipe is empty, so it has no weights to refine")
        material = self.material(context, rows, every_scan=not refine)
        given, start = Recipe.from_rows(material.rows), starting_keys(material.head, material.keys, material.keys)

        def job() -> Steps[tuple[list["Row"], list[str]]]:
            shoot = yield from within(material.shoot, 0, 0.1)
            found = yield from within(
                shoot.estimated(given, shoot.anatomy.shapes_on_face(start), refine, sparsity), 0.1, 1
            )
            blank = [scan for scan, weights in zip(found.scans, found.weights, strict=True) if not weights.any()]
            return ([] if refine else material.rows) + [
                row._replace(weight=round(row.weight, 2)) for row in found.rows()
            ], blank

        return job()

    def write(self, context: Context, result: tuple[list["Row"], list[str]]) -> Report:
        rows, blank = result
        set_panel_rows(context, rows)
        if self.scans or self.recipe:
            settings = context.scene.facewright.scans
            settings.scans, settings.neutral_scan = self.scans, self.neutral_scan
        warnings = [f"No key fits these scans: {', '.join(blank)}"] if blank else []
        return _recipe_report(rows) | {"warnings": warnings}


class _RecipeFileOperator(FileJobOperator):
    filepath: StringProperty(name="Recipe", description="Use this CSV file", subtype="FILE_PATH")
    filter_glob: StringProperty(default="*.csv;*.tsv;*.txt", options={"HIDDEN"})

    @classmethod
    def obstacle(cls, context: Context) -> str | None:
        return None


class FACEWRIGHT_OT_import_recipe(_RecipeFileOperator):
    """Replace the panel's recipe with a CSV file that has the columns scan, key and weight"""

    bl_idname = "facewright.import_recipe"
    bl_label = "Import Recipe"

    def read(self, context: Context) -> Steps[list["Row"]]:
        from ..formats.recipes import read_recipe

        return ready(read_recipe(self.path()))

    def write(self, context: Context, result: list["Row"]) -> Report:
        set_panel_rows(context, result)
        return _recipe_report(result)


class FACEWRIGHT_OT_export_recipe(_RecipeFileOperator):
    """Save the panel's recipe as a CSV file"""

    bl_idname = "facewright.export_recipe"
    bl_label = "Export Recipe"
    bl_options: Any = {"REGISTER"}

    check_existing: BoolProperty(default=True, options={"HIDDEN"})

    @classmethod
    def obstacle(cls, context: Context) -> str | None:
        return None if context.scene.facewright.scans.recipe else "The recipe is empty"

    def read(self, context: Context) -> Steps[list["Row"]]:
        return ready(panel_rows(context))

    def write(self, context: Context, result: list["Row"]) -> Report:
        from ..formats.recipes import write_recipe

        write_recipe(self.path() if self.path().suffix else self.path().with_suffix(".csv"), result)
        return _recipe_report(result)


class FACEWRIGHT_OT_add_recipe_row(bpy.types.Operator):
    """Add a row for the same scan, with the head's active key"""

    bl_idname = "facewright.add_recipe_row"
    bl_label = "Add Row"
    bl_options = {"UNDO"}

    def execute(self, context: Context | None) -> Status:
        assert context
        settings, head = context.scene.facewright.scans, find_head(context)
        place = min(settings.recipe_row + 1, len(settings.recipe))
        row = settings.recipe.add()
        row.scan = settings.recipe[place - 1].scan if place else ""
        row.key = head.active_shape_key.name if head and head.active_shape_key_index else ""
        settings.recipe.move(len(settings.recipe) - 1, place)
        settings.recipe_row = place
        return {"FINISHED"}


class FACEWRIGHT_OT_remove_recipe_row(bpy.types.Operator):
    """Remove the chosen row of the recipe"""

    bl_idname = "facewright.remove_recipe_row"
    bl_label = "Remove Row"
    bl_options = {"UNDO"}

    everything: BoolProperty(name="All Rows", description="Empty the recipe", options={"SKIP_SAVE"})

    @classmethod
    def poll(cls, context: Context | None) -> bool:
        return bool(context and context.scene.facewright.scans.recipe)

    def execute(self, context: Context | None) -> Status:
        assert context
        settings = context.scene.facewright.scans
        if self.everything:
            settings.recipe.clear()
        else:
            settings.recipe.remove(min(settings.recipe_row, len(settings.recipe) - 1))
        settings.recipe_row = min(settings.recipe_row, len(settings.recipe) - 1)
        return {"FINISHED"}


def _recipe_report(rows: list["Row"]) -> Report:
    summary = f"{len(rows)} rows for {len({row.scan for row in rows})} scans"
    return {"summary": summary, "recipe": [row.named() for row in rows]}


CLASSES = (
    FACEWRIGHT_OT_estimate_weights,
    FACEWRIGHT_OT_import_recipe,
    FACEWRIGHT_OT_export_recipe,
    FACEWRIGHT_OT_add_recipe_row,
    FACEWRIGHT_OT_remove_recipe_row,
)
