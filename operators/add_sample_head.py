"""Add Sample Head: a neutral head to try everything on."""

from typing import Any

import bpy
from bpy.types import Context

from ..solver.steps import Steps, ready
from .runner import JobOperator, Report


class FACEWRIGHT_OT_add_sample_head(JobOperator):
    """Add a neutral head with eyes, teeth, tongue, lashes and brows at the 3D cursor, and select it"""

    bl_idname = "facewright.add_sample_head"
    bl_label = "Add Sample Head"

    @classmethod
    def obstacle(cls, context: Context) -> str | None:
        return None if context.mode == "OBJECT" else "Switch to Object Mode"

    def read(self, context: Context) -> Steps[Any]:
        from ..formats.sample_head import read_sample_head

        return ready(read_sample_head())

    def write(self, context: Context, result: Any) -> Report:
        import numpy as np

        from ..bridge.mesh.materials import colour_faces
        from ..bridge.mesh.meshes import add_mesh_object
        from ..formats.landmarks import named_landmarks

        for obj in context.selected_objects:
            obj.select_set(False)
        objects = [add_mesh_object(mesh.name, mesh.vertices, mesh.faces) for mesh in result.meshes]
        for obj, mesh in zip(objects, result.meshes, strict=True):
            colour_faces(obj, mesh.materials, result.colours)
            obj.location = context.scene.cursor.location
            obj.select_set(True)
        context.view_layer.objects.active = objects[0]
        if context.area and context.area.type == "VIEW_3D" and not bpy.app.background:
            # A life-size head is a speck in the default view, and inside the default cube.
            with context.temp_override(region=next(part for part in context.area.regions if part.type == "WINDOW")):
                bpy.ops.view3d.view_axis(type="FRONT")
                bpy.ops.view3d.view_selected()
        return {
            "summary": "Added a sample head: now press Rig Face",
            "objects": [obj.name for obj in objects],
            "landmarks": named_landmarks(result.landmarks + np.array(context.scene.cursor.location)),
        }


CLASSES = (FACEWRIGHT_OT_add_sample_head,)
