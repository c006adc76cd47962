"""Capture, the range of motion, the contact sheet and export."""

import bpy
from bpy.types import Context

from .root import SubPanel


class FACEWRIGHT_PT_animation(SubPanel, bpy.types.Panel):
    bl_label = "Animation"
    bl_order = 6

    def draw(self, context: Context) -> None:
        column = self.layout.column()
        column.operator("facewright.make_range_of_motion", icon="PLAY")
        column.operator("facewright.import_capture", text="Import Capture...", icon="IMPORT")
        column.operator("facewright.draw_sheet", text="Draw Contact Sheet...", icon="IMAGE_DATA")
        row = column.row(align=True)
        row.operator("facewright.export_character", text="glTF...", icon="EXPORT").file_format = "GLB"
        row.operator("facewright.export_character", text="FBX...", icon="EXPORT").file_format = "FBX"
