"""The Landmarks and Parts panel."""

import bpy
from bpy.types import Context

from ..bridge.records.marker_places import marked
from ..bridge.selection import selected_meshes
from ..settings.parts import PART_LABELS
from .marker_overlay import marker_label
from .root import InSidebar, SubPanel


class FACEWRIGHT_PT_landmarks(SubPanel, bpy.types.Panel):
    bl_label = "Landmarks and Parts"
    bl_order = 1

    def draw(self, context: Context) -> None:
        layout, tools = self.layout, context.scene.facewright.markers
        column = layout.column(align=True)
        column.operator("facewright.find_landmarks", icon="VIEWZOOM")
        column.operator("facewright.place_landmarks", icon="RESTRICT_SELECT_OFF")
        row = layout.row(align=True)
        row.operator("facewright.import_landmarks", text="Import", icon="IMPORT")
        row.operator("facewright.export_landmarks", text="Export", icon="EXPORT")

        for obj in marked(selected_meshes(context))[:1]:
            box = layout.box()
            row = box.row()
            row.label(text=f"Markers on {obj.name}", translate=False)
            row.operator("facewright.clear_landmarks", text="", icon="X", emboss=False)
            for marker in obj.facewright_markers.points:
                if marker.doubtful:
                    box.label(text=f"Check {marker_label(marker.name)}", icon="ERROR")
            row = box.row(align=True)
            row.prop(tools, "show", text="Show", toggle=True)
            row.prop(tools, "labels", toggle=True)
            box.prop(tools, "mirror")
            row = box.row(align=True)
            row.operator("facewright.mirror_landmarks", text="L to R", icon="MOD_MIRROR").source = "L"
            row.operator("facewright.mirror_landmarks", text="R to L", icon="MOD_MIRROR").source = "R"


class FACEWRIGHT_PT_parts(InSidebar, bpy.types.Panel):
    bl_label = "Parts"
    bl_parent_id = "FACEWRIGHT_PT_landmarks"

    def draw(self, context: Context) -> None:
        layout, found = self.layout, context.scene.facewright.parts
        layout.operator("facewright.find_parts", icon="VIEWZOOM")
        column = layout.column(align=True)
        for item in found:
            row = column.split(factor=0.5, align=True)
            row.enabled = item.vertices > 0
            row.operator("facewright.select_part", text=PART_LABELS[item.name]).part = item.name
            row.label(text=f"  {item.objects or 'none'}", translate=False)
        text = "Assign Selected As" if context.mode == "EDIT_MESH" else "Assign Active Object As"
        layout.operator_menu_enum("facewright.assign_part", "part", text=text)
