"""One slider for each expression, and the tools that refine them."""

from functools import lru_cache
from typing import Any

import bpy
from bpy.types import Context, Object, UILayout

from ..bridge.character import face_meshes, keys_of, main_mesh, slider_keys
from ..solver.keys.names import driving_keys
from ..solver.keys.regions import grouped
from .root import SubPanel
from .text import paragraph


class FACEWRIGHT_PT_expressions(SubPanel, bpy.types.Panel):
    bl_label = "Expressions"
    bl_order = 3

    def draw(self, context: Context) -> None:
        assert self.layout
        layout, main, search = self.layout, main_mesh(context), context.scene.facewright.expressions.search
        if main is None:
            paragraph(layout, context, "Select a rigged head to see its sliders.")
            return
        row = layout.row(align=True)
        row.prop(context.scene.facewright.expressions, "search", text="", icon="VIEWZOOM")
        row.operator("facewright.reset_expressions")
        names = keys_of(main).key_blocks.keys()[1:]
        apart = (keys_of(obj) for obj in face_meshes(context) if slider_keys(obj) != keys_of(main))
        if any(set(names).intersection(keys.key_blocks.keys()) for keys in apart):
            layout.operator("facewright.link_sliders", icon="LINKED")
        groups = _listed(tuple(names), search)
        if not groups:
            layout.label(text="No expression has that name")
        for region, members in groups.items():
            if search.strip():
                layout.label(text=region)
                body = layout
            else:
                header, body = layout.panel(f"facewright_{region}", default_closed=True)
                header.label(text=f"{region} ({len(members)})")
            if body:
                _draw_sliders(body.column(align=True), main, members)


class FACEWRIGHT_PT_refine(SubPanel, bpy.types.Panel):
    bl_label = "Refine"
    bl_parent_id = "FACEWRIGHT_PT_expressions"

    @classmethod
    def poll(cls, context: Context) -> bool:
        return main_mesh(context) is not None

    def draw(self, context: Context) -> None:
        assert self.layout
        layout, main, settings = self.layout, main_mesh(context), context.scene.facewright.expressions
        chosen = main.active_shape_key.name if main.active_shape_key_index else ""
        if chosen:
            box = layout.box()
            box.label(text=chosen, icon="SHAPEKEY_DATA", translate=False)
            _draw_strength(box, context, main)
            row: Any = box.row(align=True)
            for operator, text, icon in (
                ("mirror_key", "Mirror", "MOD_MIRROR"),
                ("rebuild_keys", "Rebuild", "FILE_REFRESH"),
            ):
                button = row.operator(f"facewright.{operator}", text=text, icon=icon)
                button.key, button.replace_edited = chosen, settings.replace_edited
        else:
            paragraph(layout, context, "Click the dot beside a slider to sculpt, scale or mirror that expression.")
        column = layout.column(align=True)
        column.operator("facewright.set_gaze_range", text="Gaze Range...", icon="HIDE_OFF")
        column.operator("facewright.find_jaw_pivot", icon="PIVOT_CURSOR")
        column.operator("facewright.move_jaw_pivot", icon="CON_PIVOT")
        column.operator("facewright.give_keys", icon="PASTEDOWN").replace_edited = settings.replace_edited
        column.operator("facewright.take_over_sliders", icon="DRIVER")
        layout.prop(settings, "replace_edited")


def _draw_sliders(layout: UILayout, main: Object, names: tuple[str, ...]) -> None:
    blocks = keys_of(main).key_blocks
    for name in names:
        row: Any = layout.row(align=True)
        row.prop(blocks[name], "value", text=name, slider=True, translate=False)
        icon = "RADIOBUT_ON" if main.active_shape_key == blocks[name] else "RADIOBUT_OFF"
        row.operator("facewright.choose_key", text="", icon=icon).key = name


def _draw_strength(layout: UILayout, context: Context, main: Object) -> None:
    if context.mode not in {"OBJECT", "POSE"}:
        layout.label(text="Strength needs Object Mode", icon="INFO")
    elif main.data.library or not keys_of(main).use_relative:
        layout.label(text="Strength needs local, relative keys", icon="INFO")
    else:
        layout.prop(context.scene.facewright.expressions, "strength")


@lru_cache(maxsize=8)
def _listed(names: tuple[str, ...], search: str) -> dict[str, tuple[str, ...]]:
    sliders = (name for name in names if not driving_keys(name) or not set(driving_keys(name)) <= set(names))
    return grouped(tuple(name for name in sliders if all(word in name.lower() for word in search.lower().split())))
