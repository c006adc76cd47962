"""The Facewright tab, from which each subject's sub-panel hangs."""

import json
from functools import lru_cache
from typing import Any, cast

import bpy
from bpy.types import Context, Mesh, UILayout

from ..bridge.mesh.mirrors import mirrored
from ..bridge.selection import selected_meshes
from ..settings.parts import PART_LABELS
from .text import paragraph

_MOST_WARNINGS = 4


class InSidebar:
    bl_space_type: Any = "VIEW_3D"
    bl_region_type: Any = "UI"
    bl_category = "Facewright"


class SubPanel(InSidebar):
    """Subclasses set `bl_order` to their place in the working order."""

    bl_parent_id = "FACEWRIGHT_PT_root"
    bl_options: Any = {"DEFAULT_CLOSED"}


class FACEWRIGHT_PT_root(InSidebar, bpy.types.Panel):
    bl_label = "Facewright"

    def draw(self, context: Context) -> None:
        layout, job = self.layout, context.window_manager.facewright
        assert layout
        _draw_selection(layout, context)
        if mirrored(selected_meshes(context)):
            layout.operator("facewright.make_mirror_real", icon="MOD_MIRROR")
        row = layout.row(align=True)
        row.scale_y = 1.6
        if job.stage:
            row.progress(factor=job.fraction, text=job.stage)
            layout.label(text="Esc stops it and changes nothing", icon="INFO")
            return
        carry(row.operator("facewright.rig_face", icon="SHAPEKEY_DATA"), context.scene.facewright.rig)
        row.popover("FACEWRIGHT_PT_rig_options", text="", icon="PREFERENCES")
        layout.operator("facewright.add_sample_head", icon="MONKEY")
        if context.scene.facewright.findings:
            _draw_findings(layout.box(), context)
        if context.scene.facewright.report:
            _draw_report(layout.box(), context, _parsed(context.scene.facewright.report))


class FACEWRIGHT_PT_rig_options(bpy.types.Panel):
    bl_label = "Rig Face Options"
    bl_description = "Choose which keys Rig Face makes, and how"
    bl_space_type = "VIEW_3D"
    bl_region_type = "HEADER"
    bl_ui_units_x = 13

    def draw(self, context: Context) -> None:
        layout, options = self.layout, context.scene.facewright.rig
        layout.label(text="Key Sets (Shift-click for several)")
        layout.grid_flow(columns=3, row_major=True, even_columns=True, align=True).prop(options, "key_sets")
        layout.prop(options, "single_keys", text="", placeholder="Single keys: jawOpen, viseme_aa")
        for name in ("in_betweens", "replace_edited", "falloff_loops", "seam_angle"):
            layout.prop(options, name)


def carry(button: Any, options: Any) -> Any:
    """Set on a button those of the scene's options that its operator has."""
    shared = set(options.bl_rna.properties.keys()) & set(button.bl_rna.properties.keys())
    # The scene's recipe is a list of rows, and an operator's is a file.
    for name in shared - {"rna_type", "name", "recipe"}:
        setattr(button, name, getattr(options, name))
    return button


def _draw_selection(layout: UILayout, context: Context) -> None:
    meshes = selected_meshes(context)
    if not meshes:
        paragraph(layout, context, "Select a head with its eyes, teeth and lashes, or add the sample.", "INFO")
        return
    what = meshes[0].name if len(meshes) == 1 else f"{len(meshes)} meshes"
    vertices = sum(len(cast(Mesh, obj.data).vertices) for obj in meshes)
    layout.label(text=f"{what}, {vertices:,} vertices", icon="MESH_DATA", translate=False)


def _draw_findings(layout: UILayout, context: Context) -> None:
    findings = context.scene.facewright.findings
    header, body = layout.panel("facewright_findings")
    header.alert = True
    header.label(text=f"{len(findings)} to look at")
    for index, finding in enumerate(findings if body else ()):
        paragraph(body, context, finding.text, "QUESTION" if finding.is_doubt else "ERROR")
        row = body.split(factor=0.3, align=True)
        row.operator("facewright.select_finding", text="Select").index = index
        if finding.remedy:
            row.operator("facewright.assign_finding", text=f"Assign {PART_LABELS[finding.remedy]}").index = index


@lru_cache(maxsize=1)
def _parsed(report: str) -> dict[str, Any]:
    return json.loads(report)


def _draw_report(layout: UILayout, context: Context, report: dict[str, Any]) -> None:
    if "error" in report:
        layout.alert = True
        paragraph(layout, context, report["error"], "CANCEL", most_lines=12)
        return
    paragraph(layout, context, report["summary"], "CHECKMARK")
    if checks := report.get("checks"):
        passed = [check["passed"] for check in checks.values()].count(True)
        header, body = layout.panel("facewright_checks", default_closed=True)
        header.label(text=f"{passed} of {len(checks)} checks passed")
        for check in checks.values() if body else ():
            text = f"{check['label']}: {check['value']:.2f} {check['unit']} (limit {check['limit']:g})"
            paragraph(body, context, text, "CHECKMARK" if check["passed"] else "ERROR")
    above = {finding.text for finding in context.scene.facewright.findings}
    warnings = [warning for warning in report["warnings"] if warning not in above]
    for warning in warnings[:_MOST_WARNINGS]:
        paragraph(layout, context, warning, "ERROR", most_lines=5)
    if len(warnings) > _MOST_WARNINGS:
        layout.label(text="The Info editor has more")
