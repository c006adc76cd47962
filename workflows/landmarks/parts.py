"""See and correct what each piece of the head is taken for."""

import bpy
from bpy.types import Context

from ...bridge.mesh.meshes import mesh_of, objects_of, require_local
from ...bridge.records.parts import assign_part, select_vertices, selected_vertices
from ...bridge.selection import selected_meshes
from ...settings.parts import AUTOMATIC, PARTS
from ...settings.root import Report
from ...solver.anatomy.face import UNASSIGNED, Part
from ...solver.errors import FacewrightError
from ...solver.steps import Steps
from ..heads import KnownHead, read_anatomy_job
from ..workflow import Workflow

_LABELS = {name: label for name, label, _ in (*PARTS, AUTOMATIC)}


def list_parts(context: Context, known: KnownHead) -> Report:
    """Fill the panel's list, and return the same for a report."""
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


class FindParts(Workflow):
    needs_rest_pose = True

    def read(self, context: Context) -> None:
        self.know_head = read_anatomy_job(selected_meshes(context))

    def solve(self) -> Steps[None]:
        self.known = yield from self.know_head

    def write(self, context: Context) -> Report:
        parts = list_parts(context, self.known)
        found = [label.lower() for name, label, _ in PARTS[:-2] if parts[name.lower()]["vertices"]]
        return {"summary": f"Found {', '.join(found)}", "parts": parts, "warnings": self.known.warnings}


class SelectPart(FindParts):
    def write(self, context: Context) -> Report:
        objects, chosen = objects_of(self.known.head), self.known.anatomy.parts == Part[self.options.part]
        for obj, (_, span) in zip(objects, self.known.head.spans(), strict=True):
            select_vertices(mesh_of(obj), chosen[span])
        list_parts(context, self.known)
        if not any(obj == context.view_layer.objects.active for obj in objects):
            context.view_layer.objects.active = context.scene.objects[self.known.skin_object]
        if context.view_layer.objects.active.visible_get():
            bpy.ops.object.mode_set(mode="EDIT")
        return {"summary": f"Selected {chosen.sum():,} vertices: {_LABELS[self.options.part]}"}


class AssignPart(Workflow):
    def read(self, context: Context) -> None:
        meshes = selected_meshes(context)
        if self.mode == "EDIT_MESH":
            chosen = {obj.name: selected_vertices(mesh_of(obj)) for obj in meshes}
        else:
            obj = next((obj for obj in meshes if obj == context.active_object), meshes[0])
            chosen = {obj.name: selected_vertices(mesh_of(obj)) | True}
        self.chosen = {name: vertices for name, vertices in chosen.items() if vertices.any()}
        if not self.chosen:
            raise FacewrightError("Select the vertices to assign")

    def write(self, context: Context) -> Report:
        objects = [context.scene.objects[name] for name in self.chosen]
        for obj in objects:
            require_local(obj)
        for obj in objects:
            assign_part(mesh_of(obj), self.chosen[obj.name], Part.__members__.get(self.options.part, UNASSIGNED))
        # The counts are out of date until the head is looked at again.
        context.scene.facewright.parts.clear()
        count = sum(int(vertices.sum()) for vertices in self.chosen.values())
        return {"summary": f"{count:,} vertices are now {_LABELS[self.options.part]}: Rig Face again to apply it"}
