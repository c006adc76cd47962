"""Make Mirror Real: one-sided keys need both halves of the head."""

from bpy.types import Context

from ..bridge.mesh.mirrors import make_mirror_real, mirror_of, mirrored
from ..bridge.selection import selected_meshes
from ..solver.steps import Steps, ready
from .runner import JobOperator, Report


class FACEWRIGHT_OT_make_mirror_real(JobOperator):
    """Apply the Mirror modifiers of the selected meshes, keeping their shape keys on both halves"""

    bl_idname = "facewright.make_mirror_real"
    bl_label = "Make Mirror Real"

    @classmethod
    def obstacle(cls, context: Context) -> str | None:
        return None if mirrored(selected_meshes(context)) else "Select a mesh that has a Mirror modifier"

    def read(self, context: Context) -> Steps[None]:
        return ready(None)

    def write(self, context: Context, result: None) -> Report:
        from ..bridge.mesh.meshes import require_local, unshare

        objects = mirrored(selected_meshes(context))
        for obj in objects:
            require_local(obj)
        for obj in objects:
            unshare(obj)
            while mirror_of(obj):
                make_mirror_real(obj)
        names = [obj.name for obj in objects]
        return {"summary": f"Both halves of {', '.join(names)} are now real", "objects": names}


CLASSES = (FACEWRIGHT_OT_make_mirror_real,)
