"""Files that leave Blender: the character, and a picture of its expressions."""

import bpy
from bpy.props import BoolProperty, EnumProperty, StringProperty
from bpy.types import Context, Event

from . import needs
from .runner import JobOperator, Status, file_browser, load_workflow


class FACEWRIGHT_OT_export_character(JobOperator):
    """Write a glTF or FBX file that keeps the keys, and whose animation moves teeth, eyes and correctives too"""

    bl_label = "Export"
    bl_options = {"REGISTER"}
    requires = [needs.objects]
    workflow = "export.character:ExportCharacter"

    filepath: StringProperty(name="File", description="Write this .glb or .fbx file", subtype="FILE_PATH")
    filter_glob: StringProperty(default="*.glb;*.fbx", options={"HIDDEN"})
    check_existing: BoolProperty(default=True, options={"HIDDEN"})
    file_format: EnumProperty(
        name="Format",
        description="Write this format; if it is not given, the name's ending decides",
        items=[("GLB", "glTF", "Write a binary glTF file"), ("FBX", "FBX", "Write an FBX file")],
        options={"SKIP_SAVE"},
    )
    selected_only: BoolProperty(name="Selected Only", description="Export the selected objects, not the whole scene")

    def prompt(self, context: Context, event: Event) -> Status:
        self.filepath = self.filepath or bpy.data.filepath or "untitled"
        self.check(context)
        return file_browser(self, context, event)

    def check(self, context: Context) -> bool:
        """The file browser shows the name that will be written, so that it can warn before overwriting it."""
        return load_workflow(self.workflow)(context, self.properties).complete_name()


class FACEWRIGHT_OT_draw_sheet(JobOperator):
    """Save a labelled picture of every expression of the selected head"""

    bl_label = "Draw Contact Sheet"
    bl_options = {"REGISTER"}
    requires = [needs.character]
    prompt = file_browser
    workflow = "export.contact_sheet:DrawSheet"

    filepath: StringProperty(name="File", description="Write this PNG file", subtype="FILE_PATH")
    filter_glob: StringProperty(default="*.png", options={"HIDDEN"})
