"""The skeleton, fitting, baking and transitions."""

from typing import Any

import bpy
from bpy.types import Context, UILayout

from ..bridge.armature.armatures import active_armature, selected_bones
from ..formats.name_lists import join_names
from .root import SubPanel, carry

_SOLVING = ("scale", "threshold", "iterations")
_SKINNING = ("influences", "head_bone")
_BLENDING = ("blend", "blend_by", "shares", "weight_shares")
# By label: the operator, its icon, the scene's options for it, and those of them to show.
_BUTTONS: dict[str, tuple[str, Any, str, tuple[str, ...]]] = {
    "Add Skeleton": ("add_skeleton", "ARMATURE_DATA", "skeleton", ("face_bones", *_SKINNING, "take_face_weights")),
    "Fit Bones": ("fit_bones", "POSE_HLT", "fit", ("space", *_SOLVING)),
    "Start from Library": ("fit_bones", "USER", "fit", (*_BLENDING, "shaping_bones", "save_as", "overwrite")),
    "Bake to Bones": ("bake_bones", "ACTION", "bake", ("bones", *_SKINNING, "correctives", "drop_keys", *_SOLVING)),
    "Make Transition": ("make_transition", "IPO_EASE_IN_OUT", "transition", ("poses", "frames", "easing")),
}


class FACEWRIGHT_PT_bones(SubPanel, bpy.types.Panel):
    bl_label = "Bones"
    bl_order = 5

    def draw(self, context: Context) -> None:
        assert self.layout
        layout, settings, armature = self.layout, context.scene.facewright, active_armature(context)
        skeleton, fit, start, bake, _ = (_section(layout, context, label) for label in _BUTTONS)
        carry(skeleton, settings.rig)
        start.from_library = True
        if armature and settings.selected_bones_only:
            fit.only_bones = bake.only_bones = join_names(selected_bones(armature))
        layout.prop(settings, "selected_bones_only")
        column = layout.column(align=True)
        column.operator("facewright.set_base_pose", icon="PINNED")
        column.operator("facewright.render_transition", text="Render Transition...", icon="RENDER_ANIMATION")


def _section(layout: UILayout, context: Context, label: str) -> Any:
    """A button, with its options folded away under it."""
    operator, icon, group, shown = _BUTTONS[label]
    options, armature = getattr(context.scene.facewright, group), active_armature(context)
    header, body = layout.panel(f"facewright_{label}", default_closed=True)
    if body:
        column = body.column()
        for name in shown:
            if name != "head_bone":
                column.prop(options, name)
            elif armature:
                column.prop_search(options, name, armature.data, "bones")
    return carry(header.operator(f"facewright.{operator}", text=label, icon=icon), options)
