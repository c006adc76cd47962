"""Before rigging: a head to try everything on, and both halves of a mirrored one."""

import bpy
import numpy as np
from bpy.types import Context

from ...bridge.mesh.materials import colour_faces
from ...bridge.mesh.meshes import add_mesh_object, require_local, unshare
from ...bridge.mesh.mirrors import make_mirror_real, mirror_of, mirrored
from ...bridge.selection import selected_meshes
from ...formats.landmarks import named_landmarks
from ...formats.sample_head import read_sample_head
from ...settings.root import Report
from ..workflow import Workflow


class AddSampleHead(Workflow):
    def read(self, context: Context) -> None:
        self.sample = read_sample_head()

    def write(self, context: Context) -> Report:
        for obj in context.selected_objects:
            obj.select_set(False)
        objects = [add_mesh_object(mesh.name, mesh.vertices, mesh.faces) for mesh in self.sample.meshes]
        for obj, mesh in zip(objects, self.sample.meshes, strict=True):
            colour_faces(obj, mesh.materials, self.sample.colours)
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
            "landmarks": named_landmarks(self.sample.landmarks + np.array(context.scene.cursor.location)),
        }


class MakeMirrorReal(Workflow):
    def write(self, context: Context) -> Report:
        objects = mirrored(selected_meshes(context))
        for obj in objects:
            require_local(obj)
        for obj in objects:
            unshare(obj)
            while mirror_of(obj):
                make_mirror_real(obj)
        names = [obj.name for obj in objects]
        return {"summary": f"Both halves of {', '.join(names)} are now real", "objects": names}
