"""The library's references with their thumbnails and scores, and the choice of what to rig from."""

from typing import Any

import bpy
from bpy.types import Context, UILayout

from ..bridge.files.thumbnails import forget_thumbnails, thumbnail_icon
from ..formats.name_lists import split_names
from ..settings.library_list import library_list
from ..settings.preferences import PART_LABELS, preferences
from .root import SubPanel, carry
from .text import paragraph


class FACEWRIGHT_UL_references(bpy.types.UIList):
    def draw_item(self, context: Any, layout: Any, listed: Any, item: Any, icon: Any, active: Any, name: Any) -> None:
        layout.label(text=item.name, icon_value=thumbnail_icon(item.path), translate=False)
        row = layout.row(align=True)
        row.alignment = "RIGHT"
        if listed.head:
            row.label(text=f"{item.score:.2f} mm", icon="ERROR" if item.lacking > 1 else "NONE")
        picked = item.name in split_names(context.scene.facewright.rig.reference)
        icon = "PINNED" if picked else "UNPINNED"
        row.operator("facewright.pick_reference", text="", icon=icon, emboss=False).name = item.name


class FACEWRIGHT_PT_reference(SubPanel, bpy.types.Panel):
    bl_label = "Reference"
    bl_order = 2

    def draw(self, context: Context) -> None:
        assert self.layout
        layout, options, listed = self.layout, context.scene.facewright.rig, library_list(context)
        layout.prop(options, "reference", text="", icon="PINNED", placeholder="Automatic: the best match")
        row = layout.row(align=True)
        carry(row.operator("facewright.match_references", text="Match", icon="VIEWZOOM"), options)
        row.operator("facewright.list_references", text="List All", icon="FILE_REFRESH").library = options.library
        row = layout.row(align=True)
        row.operator("facewright.add_reference", text="Add Selected...", icon="ADD").library = options.library
        button = row.operator("facewright.add_reference", text="Add File...", icon="FILE_FOLDER")
        button.browse, button.library = True, options.library
        if listed.references:
            if listed.head:
                paragraph(layout, context, f"{listed.head} has: {listed.head_classes}")
                layout.label(text=f"Best: {listed.best}", icon="SOLO_ON", translate=False)
            layout.template_list("FACEWRIGHT_UL_references", "", listed, "references", listed, "active", rows=5)
            if 0 <= listed.active < len(listed.references):
                _draw_details(layout.box(), context, listed.references[listed.active])


class _Section(SubPanel):
    bl_parent_id = "FACEWRIGHT_PT_reference"


class FACEWRIGHT_PT_reference_matching(_Section, bpy.types.Panel):
    bl_label = "Filters and Ranking"

    def draw(self, context: Context) -> None:
        layout, options = self.layout, context.scene.facewright.rig
        layout.prop(options, "attributes", text="", icon="FILTER", placeholder="age=old, face=round")
        layout.label(text="Of the Head's Class In")
        layout.row(align=True).prop(options, "same_class")
        layout.prop(options, "match_by", text="")
        column = layout.column(align=True)
        column.prop(options, "max_landmark_error")
        column.prop(options, "max_vertex_error")
        if options.match_by == "CURVES" and (stored := preferences()):
            layout.label(text="Weights (Preferences)")
            column = layout.column(align=True)
            for index, label in enumerate(PART_LABELS.values()):
                column.prop(stored, "part_weights", index=index, text=label, slider=True)


class FACEWRIGHT_PT_reference_blending(_Section, bpy.types.Panel):
    bl_label = "Blending"

    def draw(self, context: Context) -> None:
        assert self.layout
        layout, options = self.layout, context.scene.facewright.rig
        picked = split_names(options.reference)
        if picked:
            paragraph(layout, context, f"Pinned: {', '.join(picked)}. Shift-click a pin to add one.")
        else:
            layout.prop(options, "blend", text="Best Matches")
        column = layout.column()
        column.active = (len(picked) or options.blend) > 1
        column.row().prop(options, "blend_by", expand=True)
        column.prop(options, "shares", text="", placeholder="Shares by hand: 2, 1, 1")
        column.prop(options, "weight_shares", text="", placeholder="Shares of the skin weights")


class FACEWRIGHT_PT_reference_keys(_Section, bpy.types.Panel):
    bl_label = "Keys to Make"

    def draw(self, context: Context) -> None:
        layout, options = self.layout, context.scene.facewright.rig
        layout.grid_flow(columns=3, row_major=True, even_columns=True, align=True).prop(options, "key_sets")
        column = layout.column(align=True)
        for name in split_names(options.single_keys):
            row = column.row(align=True)
            row.label(text=name, icon="SHAPEKEY_DATA", translate=False)
            row.operator("facewright.drop_key", text="", icon="X", emboss=False).key = name
        layout.operator("facewright.pick_key", icon="ADD")
        layout.prop(options, "in_betweens")


def _draw_details(layout: UILayout, context: Context, item: Any) -> None:
    header = layout.row(align=True)
    header.label(text=item.name, icon="LOCKED" if item.starter else "USER", translate=False)
    if not item.starter:
        edit = header.operator("facewright.edit_reference", text="", icon="GREASEPENCIL")
        remove = header.operator("facewright.remove_reference", text="", icon="TRASH")
        edit.name = edit.new_name = remove.name = item.name
        edit.attributes, edit.credit = item.attributes, item.credit
        edit.library = remove.library = context.scene.facewright.rig.library
    layout.template_icon(thumbnail_icon(item.path), scale=6)
    if library_list(context).head:
        errors = {"Landmarks": item.landmark_error} | ({"Vertices": item.vertex_error} if item.vertex_error else {})
        column = layout.column(align=True)
        column.scale_y = 0.8
        for label, offset in (dict(zip(PART_LABELS.values(), item.offsets, strict=True)) | errors).items():
            row = column.row()
            row.label(text=label)
            row.label(text=f"{offset:.2f} mm")
    if item.lacking:
        paragraph(layout, context, f"Lacks {item.lacking} of the keys to make", "ERROR")
    for text in (f"{item.key_count} keys, {item.bones} bones", item.attributes, item.classes, item.credit):
        if text:
            paragraph(layout, context, text)


def unregister() -> None:
    forget_thumbnails()
