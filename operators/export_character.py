"""Export with the settings that keep a face working."""

from pathlib import Path
from typing import Any

import bpy
from bpy.props import BoolProperty, EnumProperty, StringProperty
from bpy.types import Context, Event

from ..solver.steps import Steps, ready
from .runner import FileJobOperator, Report, Status


class FACEWRIGHT_OT_export_character(FileJobOperator):
    """Write a glTF or FBX file that keeps the keys, and whose animation moves teeth, eyes and correctives too"""

    bl_idname = "facewright.export_character"
    bl_label = "Export"
    bl_options = {"REGISTER"}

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

    @classmethod
    def obstacle(cls, context: Context) -> str | None:
        return None if context.scene.objects else "The scene is empty"

    def invoke(self, context: Context | None, event: Event | None) -> Status:
        self.filepath = self.filepath or bpy.data.filepath or "untitled"
        self.check(context)
        return super().invoke(context, event)

    def check(self, context: Context | None) -> bool:
        """The file browser shows the name that will be written, so that it can warn before overwriting it."""
        from ..bridge.files.scene_files import EXPORT_SUFFIXES, OUTPUT_SUFFIXES

        before, suffix = self.filepath, Path(self.filepath).suffix.lower()
        names_the_format = suffix in EXPORT_SUFFIXES and not self.properties.is_property_set("file_format")
        if bpy.path.basename(before) and not names_the_format:
            stem = before[: -len(suffix)] if suffix in OUTPUT_SUFFIXES else before
            self.filepath = f"{stem}.{self.file_format.lower()}"
        return self.filepath != before

    def read(self, context: Context) -> Steps[Any]:
        from ..bridge.mesh.meshes import mesh_of, neutral, require_finite

        for obj in context.selected_objects if self.selected_only else context.scene.objects:
            if obj.type == "MESH":
                require_finite(obj, neutral(mesh_of(obj)))
        self.check(context)
        return ready(None)

    def write(self, context: Context, result: None) -> Report:
        from ..bridge.files.scene_files import EXPORT_SUFFIXES, require_output, save_scene

        require_output(self.path(), EXPORT_SUFFIXES)
        save_scene(self.path(), self.selected_only)
        return {"summary": f"Wrote {self.path().name}", "file": str(self.path())}


CLASSES = (FACEWRIGHT_OT_export_character,)
