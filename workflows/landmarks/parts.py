"""See and correct what each piece of the head is taken for."""

import bpy
import numpy as np
from bpy.types import Context

from ...bridge.mesh.meshes import mesh_of, objects_of, require_local
from ...bridge.records.parts import assign_part, select_vertices, selected_vertices
from ...bridge.records.places import read_place
from ...bridge.selection import selected_meshes
from ...settings.parts import PART_LABELS, PARTS
from ...settings.root import Report
from ...solver.anatomy.face import UNASSIGNED, Part
from ...solver.errors import FacewrightError, quoted
from ...solver.steps import Steps
from ..heads import KnownHead, read_anatomy_job
from ..workflow import Workflow
from .findings import chosen_finding, list_findings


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
        findings = list_findings(context, self.known)
        return {
            "summary": f"Found {', '.join(found)}",
            "parts": parts,
            "doubts": findings["doubts"],
            "warnings": [*self.known.warnings, *findings["warnings"]],
        }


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
        return {"summary": f"Selected {chosen.sum():,} vertices: {PART_LABELS[self.options.part]}"}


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
        self.part = self.options.part

    def write(self, context: Context) -> Report:
        objects = [context.scene.objects[name] for name in self.chosen]
        for obj in objects:
            require_local(obj)
        for obj in objects:
            assign_part(mesh_of(obj), self.chosen[obj.name], Part.__members__.get(self.part, UNASSIGNED))
        # The counts are out of date until the head is looked at again.
        context.scene.facewright.parts.clear()
        count = sum(int(vertices.sum()) for vertices in self.chosen.values())
        return {"summary": f"{count:,} vertices are now {PART_LABELS[self.part]}: Rig Face again to apply it"}


class SelectFinding(Workflow):
    def write(self, context: Context) -> Report:
        chosen = read_place(chosen_finding(context, self.options.index).place)
        holders = [obj for name in chosen if (obj := context.scene.objects[name]).visible_get()]
        if not holders:
            raise FacewrightError(f"{quoted(chosen)} is hidden: show it first")
        for obj in holders:
            require_local(obj)
        # The rest of the head stays selected, ready for the next Rig Face.
        for obj in [*selected_meshes(context), *holders]:
            if not obj.data.library:
                select_vertices(mesh_of(obj), chosen.get(obj.name, np.zeros(len(mesh_of(obj).vertices), bool)))
        for obj in holders:
            obj.select_set(True)
        context.view_layer.objects.active = holders[0]
        bpy.ops.object.mode_set(mode="EDIT")
        count = sum(int(chosen[obj.name].sum()) for obj in holders)
        return {"summary": f"Selected {count:,} vertices of {quoted(obj.name for obj in holders)}"}


class AssignFinding(AssignPart):
    def read(self, context: Context) -> None:
        finding = chosen_finding(context, self.options.index)
        if not finding.remedy:
            raise FacewrightError("No other part is likely there: select the geometry, and use Assign Part")
        self.chosen, self.part = read_place(finding.place), finding.remedy

    def write(self, context: Context) -> Report:
        report = super().write(context)
        context.scene.facewright.findings.remove(self.options.index)
        return report
