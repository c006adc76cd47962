"""Fill and save the panel's recipe."""

from bpy.types import Context

from ...formats.recipes import read_recipe, write_recipe
from ...settings.root import Report
from ...solver.errors import FacewrightError
from ...solver.scans.recipe import Recipe, Row
from ...solver.steps import Steps, within
from ..reports import listed
from ..workflow import Workflow
from .head import starting_keys
from .shoot import ShootWorkflow, panel_rows, set_panel_rows


class EstimateWeights(ShootWorkflow):
    def read(self, context: Context) -> None:
        rows = self.given_rows(context)
        if self.options.refine and not rows:
            raise FacewrightError("The recipe is empty, so it has no weights to refine")
        self.read_scans(context, rows, every_scan=not self.options.refine)
        self.given, self.start_keys = Recipe.from_rows(self.rows), starting_keys(self.head, self.keys, self.keys)

    def solve(self) -> Steps[None]:
        shoot = yield from self.shoot()
        keys = shoot.anatomy.shapes_on_face(self.start_keys)
        self.found = yield from within(
            shoot.estimated(self.given, keys, self.options.refine, self.options.sparsity), 0.1, 1
        )

    def write(self, context: Context) -> Report:
        found, kept = self.found, [] if self.options.refine else self.rows
        rows = kept + [row._replace(weight=round(row.weight, 2)) for row in found.rows()]
        set_panel_rows(context, rows)
        if self.options.scans or self.options.recipe:
            self.show_sources(context)
        blank = [scan for scan, weights in zip(found.scans, found.weights, strict=True) if not weights.any()]
        return _recipe_report(rows) | {"warnings": listed("No key fits these scans", blank)}


class ImportRecipe(Workflow):
    def write(self, context: Context) -> Report:
        set_panel_rows(context, rows := read_recipe(self.path))
        return _recipe_report(rows)


class ExportRecipe(Workflow):
    def write(self, context: Context) -> Report:
        write_recipe(self.path if self.path.suffix else self.path.with_suffix(".csv"), rows := panel_rows(context))
        return _recipe_report(rows)


def _recipe_report(rows: list[Row]) -> Report:
    summary = f"{len(rows)} rows for {len({row.scan for row in rows})} scans"
    return {"summary": summary, "recipe": [row.named() for row in rows]}
