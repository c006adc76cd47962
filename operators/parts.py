"""See and correct what each piece of the head is taken for."""

from typing import Any

import bpy
from bpy.props import EnumProperty
from bpy.types import Context, Event

from ..bridge.selection import selected_meshes
from ..settings.parts import PARTS
from ..solver.errors import FacewrightError
from ..solver.steps import Steps, ready
from .head_anatomy import KnownHead, read_anatomy_job
from .runner import JobOperator, Report, Status

_AUTOMATIC = ("AUTOMATIC", "Automatic", "Let Facewright decide again")
_LABELS = {name: label for name, label, _ in (*PARTS, _AUTOMATIC)}


def list_parts(context: Context, known: KnownHead) -> Report:
    """Fill the panel's list, and return the same for a report."""
    from ..solver.anatomy.face import Part

    listed, parts = context.scene.facewright.parts, known.anatomy.parts
    listed.clear()
    found = {}
    for name, *_ in PARTS:
        rows = (parts == Part[name]).nonzero()[0]
        owners, item = known.head.owners(rows), listed.add()
        # The back of the head is always still, which is no fault.
        shown = [f"rest of {owner}" if name == "STILL" and owner == known.skin_object else owner for owner in owners]
        item.name, item.vertices, item.objects = name, len(rows), ", ".join(shown)
        found[name.lower()] = {"vertices": len(rows), "objects": owners}
    return found


class FACEWRIGHT_OT_find_parts(JobOperator):
    """List what is taken for skin, eyes, teeth, tongue and lashes on the selected head"""

    bl_idname = "facewright.find_parts"
    bl_label = "Find Parts"
    needs_rest_pose = True

    def read(self, context: Context) -> Steps[KnownHead]:
        return read_anatomy_job(selected_meshes(context))

    def write(self, context: Context, result: KnownHead) -> Report:
        parts = list_parts(context, result)
        found = [label.lower() for name, label, _ in PARTS[:-2] if parts[name.lower()]["vertices"]]
        return {"summary": f"Found {', '.join(found)}", "parts": parts, "warnings": result.warnings}


class FACEWRIGHT_OT_select_part(JobOperator):
    """Select the geometry that is taken for this part, in Edit Mode"""

    bl_idname = "facewright.select_part"
    bl_label = "Select Part"
    needs_rest_pose = True

    part: EnumProperty(name="Part", description="Choose the part to select", items=PARTS)

    def read(self, context: Context) -> Steps[KnownHead]:
        return read_anatomy_job(selected_meshes(context))

    def write(self, context: Context, result: KnownHead) -> Report:
        from ..bridge.mesh.meshes import mesh_of, objects_of
        from ..bridge.records.parts import select_vertices
        from ..solver.anatomy.face import Part

        objects, chosen = objects_of(result.head), result.anatomy.parts == Part[self.part]
        for obj, (_, span) in zip(objects, result.head.spans(), strict=True):
            select_vertices(mesh_of(obj), chosen[span])
        list_parts(context, result)
        if not any(obj == context.view_layer.objects.active for obj in objects):
            context.view_layer.objects.active = context.scene.objects[result.skin_object]
        if context.view_layer.objects.active.visible_get():
            bpy.ops.object.mode_set(mode="EDIT")
        return {"summary": f"Selected {chosen.sum():,} vertices: {_LABELS[self.part]}"}


class FACEWRIGHT_OT_assign_part(JobOperator):
    """Keep the selected vertices, or in Object Mode the whole active mesh, as this part from now on"""

    bl_idname = "facewright.assign_part"
    bl_label = "Assign Part"

    part: EnumProperty(name="Part", description="Choose what the geometry is", items=(*PARTS, _AUTOMATIC))

    def read(self, context: Context) -> Steps[Any]:
        from ..bridge.mesh.meshes import mesh_of
        from ..bridge.records.parts import selected_vertices

        meshes = selected_meshes(context)
        if self._editing:
            chosen = {obj.name: selected_vertices(mesh_of(obj)) for obj in meshes}
        else:
            obj = next((obj for obj in meshes if obj == context.active_object), meshes[0])
            chosen = {obj.name: selected_vertices(mesh_of(obj)) | True}
        if not any(vertices.any() for vertices in chosen.values()):
            raise FacewrightError("Select the vertices to assign")
        return ready({name: vertices for name, vertices in chosen.items() if vertices.any()})

    def write(self, context: Context, result: Any) -> Report:
        from ..bridge.mesh.meshes import mesh_of, require_local
        from ..bridge.records.parts import assign_part
        from ..solver.anatomy.face import UNASSIGNED, Part

        objects = [context.scene.objects[name] for name in result]
        for obj in objects:
            require_local(obj)
        for obj in objects:
            assign_part(mesh_of(obj), result[obj.name], Part.__members__.get(self.part, UNASSIGNED))
        # The counts are out of date until the head is looked at again.
        context.scene.facewright.parts.clear()
        count = sum(int(vertices.sum()) for vertices in result.values())
        return {"summary": f"{count:,} vertices are now {_LABELS[self.part]}: Rig Face again to apply it"}

    def execute(self, context: Context | None) -> Status:
        self._editing = context.mode == "EDIT_MESH"  # by the time of `read`, the runner has left Edit Mode
        return super().execute(context)

    def invoke(self, context: Context | None, event: Event | None) -> Status:
        return self.execute(context)


CLASSES = (FACEWRIGHT_OT_find_parts, FACEWRIGHT_OT_select_part, FACEWRIGHT_OT_assign_part)
