"""Export with the settings that keep a face working."""

from functools import partial
from pathlib import Path

import bpy
from bpy.types import Context

from ...bridge.files.scene_files import EXPORT_SUFFIXES, OUTPUT_SUFFIXES, require_output, save_scene
from ...bridge.mesh.meshes import mesh_of, neutral, require_finite
from ...settings.root import Report
from ...solver.steps import Steps
from ..workflow import Workflow, saving


class ExportCharacter(Workflow):
    def complete_name(self) -> bool:
        """Give the file the ending of its format, and say whether that changed its name."""
        options, before = self.options, self.options.filepath
        suffix = Path(before).suffix.lower()
        names_the_format = suffix in EXPORT_SUFFIXES and not options.is_property_set("file_format")
        if bpy.path.basename(before) and not names_the_format:
            stem = before[: -len(suffix)] if suffix in OUTPUT_SUFFIXES else before
            options.filepath = f"{stem}.{options.file_format.lower()}"
        return options.filepath != before

    def read(self, context: Context) -> None:
        for obj in context.selected_objects if self.options.selected_only else context.scene.objects:
            if obj.type == "MESH":
                require_finite(obj, neutral(mesh_of(obj)))
        self.complete_name()
        require_output(self.path, EXPORT_SUFFIXES)

    def solve(self) -> Steps[None]:
        return saving("Exporting", partial(save_scene, self.path, self.options.selected_only))

    def write(self, context: Context) -> Report:
        return {"summary": f"Wrote {self.path.name}", "file": str(self.path)}
