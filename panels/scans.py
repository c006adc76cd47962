"""Scans and Masks: the recipe, the split and its result, and each key's mask."""

import json
from functools import lru_cache
from typing import Any

import bpy
from bpy.types import Context

from ..bridge.character import keys_of, main_mesh
from ..bridge.records.scan_state import HEAT_MAP, SOLVED, TRANSFERRED, holds, key_names, mask_name
from ..solver.keys.names import driving_keys
from .root import SubPanel, carry
from .text import paragraph

_FIRST_STEPS = (
    "Choose a folder of scans, or select them and then the head."
    " Estimate Weights starts the recipe: which keys each scan shows."
)
_SOLVE_OPTIONS = {
    "Weights": ("scan_weight", "displacement_weight", "gradient_weight", "laplacian_weight"),
    "Automatic Masks": ("soft_edge", "centre_blend", "grow_masks"),
    "Mask Edges": ("mask_threshold", "inside_weight", "outside_weight", "cycles"),
    "": ("replace_edited",),
}


def _button(layout: Any, context: Context, operator: str, **look: Any) -> Any:
    return carry(layout.operator(f"facewright.{operator}", **look), context.scene.facewright.scans)


class FACEWRIGHT_UL_recipe(bpy.types.UIList):
    def draw_item(self, context: Any, layout: Any, data: Any, item: Any, icon: Any, owner: Any, name: Any) -> None:
        head, row = main_mesh(context), layout.row(align=True)
        scan, rest = (split := row.split(factor=0.27, align=True)).row(align=True), split.split(factor=0.66, align=True)
        scan.prop(item, "scan", text="", emboss=False, placeholder="scan")
        key = rest.row(align=True)
        key.alert = head is not None and item.key not in keys_of(head).key_blocks
        key.prop(item, "key", text="", emboss=False, placeholder="key")
        rest.prop(item, "weight", text="", emboss=False)

    def filter_items(self, context: Any, data: Any, name: Any) -> Any:
        shown = (self.filter_name.lower() in f"{row.scan} {row.key}".lower() for row in data.recipe)
        return [self.bitflag_filter_item * wanted for wanted in shown], []


class FACEWRIGHT_UL_masks(bpy.types.UIList):
    def draw_item(self, context: Any, layout: Any, data: Any, item: Any, icon: Any, owner: Any, name: Any) -> None:
        has_mask = mask_name(item.name) in owner.vertex_groups
        layout.label(text=item.name, icon="MOD_MASK" if has_mask else "BLANK1", translate=False)
        layout.operator("facewright.paint_mask", text="", icon="BRUSH_DATA", emboss=False).key = item.name

    def filter_items(self, context: Any, data: Any, name: Any) -> Any:
        names = data.key_blocks.keys()
        shown = (key != names[0] and not driving_keys(key) and self.filter_name.lower() in key.lower() for key in names)
        return [self.bitflag_filter_item * wanted for wanted in shown], []


class FACEWRIGHT_MT_recipe(bpy.types.Menu):
    bl_label = "Recipe"

    def draw(self, context: Context) -> None:
        self.layout.operator("facewright.import_recipe", text="Import Recipe...", icon="IMPORT")
        self.layout.operator("facewright.export_recipe", text="Export Recipe...", icon="EXPORT")
        _button(self.layout, context, "estimate_weights", text="Refine Weights").refine = True
        self.layout.operator("facewright.remove_recipe_row", text="Remove All Rows", icon="X").everything = True


class FACEWRIGHT_MT_import_mask(bpy.types.Menu):
    bl_label = "Import"

    def draw(self, context: Context) -> None:
        layout, head = self.layout, main_mesh(context)
        _button(layout, context, "import_masks", text="File or Folder...", icon="FILE_FOLDER")
        layout.operator_context = "EXEC_DEFAULT"
        own = set(map(mask_name, key_names(head)))
        colours = [layer.name for layer in head.data.color_attributes if layer.name != HEAT_MAP]
        for source, icon, names in (
            ("color_attribute", "GROUP_VCOL", colours),
            ("image", "IMAGE_DATA", [image.name for image in bpy.data.images if image.type in {"IMAGE", "UV_TEST"}]),
            ("vertex_group", "GROUP_VERTEX", sorted(head.vertex_groups.keys(), key=own.__contains__)),
        ):
            for name in names:
                setattr(_button(layout, context, "import_masks", text=name, icon=icon, translate=False), source, name)


class FACEWRIGHT_PT_scans(SubPanel, bpy.types.Panel):
    bl_label = "Scans and Masks"
    bl_order = 4

    def draw(self, context: Context) -> None:
        assert self.layout
        layout, settings, head = self.layout, context.scene.facewright.scans, main_mesh(context)
        if head is None:
            paragraph(layout, context, "Select a rigged head to fit its keys to an actor's scans.")
            return
        column = layout.column(align=True)
        for name, label, hint in (("scans", "Folder", "In the scene"), ("neutral_scan", "Neutral", "The head")):
            row = column.split(factor=0.27, align=True)
            row.label(text=label)
            row.prop(settings, name, text="", placeholder=hint)
        if settings.recipe:
            layout.label(text="Recipe: scan, key, weight")
            layout.template_list("FACEWRIGHT_UL_recipe", "", settings, "recipe", settings, "recipe_row", rows=4)
        else:
            paragraph(layout, context, _FIRST_STEPS, "INFO")
        row = layout.row(align=True)
        row.operator("facewright.add_recipe_row", text="", icon="ADD")
        row.operator("facewright.remove_recipe_row", text="", icon="REMOVE")
        _button(row, context, "estimate_weights")
        row.menu("FACEWRIGHT_MT_recipe", text="", icon="DOWNARROW_HLT")
        if settings.recipe_row < len(settings.recipe):
            layout.prop_search(settings.recipe[settings.recipe_row], "key", keys_of(head), "key_blocks", text="")
        row = layout.row(align=True)
        row.scale_y = 1.4
        button = row.row(align=True)
        button.enabled = bool(settings.recipe)
        _button(button, context, "split_scans", icon="MOD_EXPLODE")
        row.popover("FACEWRIGHT_PT_split_options", text="", icon="PREFERENCES")
        if holds(head, TRANSFERRED):
            row, comparing = layout.row(align=True), holds(head, SOLVED)
            row.operator("facewright.compare_keys", text="Show Transferred", depress=comparing)
            _button(row, context, "restore_transferred", text="", icon="LOOP_BACK")
            _draw_fits(layout, context)


class FACEWRIGHT_PT_split_options(bpy.types.Panel):
    bl_label = "Split Scans Options"
    bl_description = "Choose how the scans are split"
    bl_space_type = "VIEW_3D"
    bl_region_type = "HEADER"

    def draw(self, context: Context) -> None:
        for heading, names in _SOLVE_OPTIONS.items():
            column = self.layout.column(align=True)
            if heading:
                column.label(text=heading)
            for name in names:
                column.prop(context.scene.facewright.scans, name)


class FACEWRIGHT_PT_masks(SubPanel, bpy.types.Panel):
    bl_label = "Masks"
    bl_parent_id = "FACEWRIGHT_PT_scans"
    bl_options: Any = set()

    @classmethod
    def poll(cls, context: Context) -> bool:
        return main_mesh(context) is not None

    def draw(self, context: Context) -> None:
        layout, settings, head = self.layout, context.scene.facewright.scans, main_mesh(context)
        layout.template_list("FACEWRIGHT_UL_masks", "", keys_of(head), "key_blocks", head, "active_shape_key_index")
        if settings.before_painting:
            layout.operator("facewright.finish_painting", icon="CHECKMARK")
        column = layout.column(align=True)
        row = column.row(align=True)
        _button(row, context, "make_masks")
        _button(row, context, "mirror_mask", text="Mirror")
        row = column.row(align=True)
        row.menu("FACEWRIGHT_MT_import_mask")
        row.operator("facewright.export_masks", text="Export...")
        layout.prop(settings, "replace_painted")
        layout.operator_menu_enum("facewright.split_key", "mode", icon="MOD_MIRROR")


def _draw_fits(layout: Any, context: Context) -> None:
    settings = context.scene.facewright.scans
    header, body = layout.panel("facewright_scan_fits", default_closed=True)
    header.label(text="Remaining Error")
    if settings.before_heat_map:
        header.operator("facewright.hide_scan_error", text="", icon="HIDE_OFF", depress=True)
    else:
        header.operator("facewright.show_scan_error", text="", icon="HIDE_ON")
    if body:
        column = body.column(align=True)
        for scan, fit in _fits(settings.fits).items():
            text, icon = f"{scan}: {fit['error_mm']:.2f} mm", "ERROR" if fit["unexplained_near"] else "NONE"
            column.operator("facewright.show_scan_error", text=text, icon=icon, translate=False).scan = scan


@lru_cache(maxsize=1)
def _fits(stored: str) -> dict[str, Any]:
    return json.loads(stored or "{}")
