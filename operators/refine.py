"""The artist's changes to a rigged face's keys, and to which mesh holds its sliders."""

from contextlib import nullcontext
from math import radians
from typing import Any

import bpy
from bpy.app.handlers import persistent
from bpy.props import BoolProperty, FloatProperty, FloatVectorProperty, StringProperty
from bpy.types import Context

from ..bridge.character import face_meshes, keys_of, orphans
from ..bridge.modes import object_mode
from ..settings.expressions import STRENGTH_LIMITS
from . import needs
from .runner import JobOperator, Operator, Status, dialog

_ANGLE: dict[str, Any] = {"subtype": "ANGLE", "min": radians(2), "max": radians(60)}


class ExpressionOption:
    key: StringProperty(name="Key", description="Work on this key, not on the active one", options={"SKIP_SAVE"})


class ReplaceEditedOption:
    replace_edited: BoolProperty(
        name="Replace Edited Keys",
        description="Also replace keys that were made or edited by hand, or came from scans",
        options={"SKIP_SAVE"},
    )


class FACEWRIGHT_OT_choose_key(Operator):
    """Make this the active key on all the character's meshes, to sculpt, scale or mirror it"""

    bl_label = "Choose Expression"
    bl_options = {"UNDO", "INTERNAL"}

    key: StringProperty(name="Key", description="Choose the key of this name")

    def execute(self, context: Context) -> Status:
        # Edit Mode shows the active key, and takes up another only on the way in.
        with object_mode(context) if context.mode == "EDIT_MESH" else nullcontext():
            for obj in face_meshes(context):
                if self.key in keys_of(obj).key_blocks:
                    obj.active_shape_key_index = keys_of(obj).key_blocks.find(self.key)
        return {"FINISHED"}


class FACEWRIGHT_OT_mirror_key(ExpressionOption, ReplaceEditedOption, JobOperator):
    """Copy this expression to the other side of the face, and rebuild what derives from both"""

    bl_label = "Mirror Expression"
    requires = [needs.character]
    workflow = "refine.keys:MirrorKey"


class FACEWRIGHT_OT_rebuild_keys(ExpressionOption, ReplaceEditedOption, JobOperator):
    """Make lashes, brows, in-betweens, correctives and visemes agree with this expression as it is now"""

    bl_label = "Rebuild From Expression"
    requires = [needs.character]
    workflow = "refine.keys:RebuildKeys"


class FACEWRIGHT_OT_set_strength(ExpressionOption, JobOperator):
    """Scale an expression itself, on every object, so that exports and trackers get it too"""

    bl_label = "Set Strength"
    requires = [needs.character]
    workflow = "refine.keys:SetStrength"

    strength: FloatProperty(
        name="Strength", description="Scale to this multiple of the key's first size", default=1, **STRENGTH_LIMITS
    )


class FACEWRIGHT_OT_set_gaze_range(JobOperator):
    """Set how far the gaze keys turn the eyes; the lids follow in proportion"""

    bl_label = "Set Gaze Range"
    requires = [needs.character]
    prompt = dialog
    workflow = "refine.motion:SetGazeRange"

    up: FloatProperty(name="Up", description="Look this far up", default=radians(26), **_ANGLE)
    down: FloatProperty(name="Down", description="Look this far down", default=radians(35), **_ANGLE)
    sideways: FloatProperty(name="Sideways", description="Look this far in and out", default=radians(35), **_ANGLE)


class FACEWRIGHT_OT_find_jaw_pivot(JobOperator):
    """Put the 3D cursor on the line that the jaw opens about"""

    bl_label = "Cursor to Jaw Pivot"
    requires = [needs.character]
    workflow = "refine.motion:FindJawPivot"


class FACEWRIGHT_OT_move_jaw_pivot(JobOperator):
    """Open the jaw about the 3D cursor from now on, in every key that opens it"""

    bl_label = "Jaw Pivot to Cursor"
    requires = [needs.character]
    workflow = "refine.motion:MoveJawPivot"

    pivot: FloatVectorProperty(
        name="Pivot",
        description="Turn about this point in world space, not about the 3D cursor",
        subtype="TRANSLATION",
        options={"SKIP_SAVE"},
    )


class FACEWRIGHT_OT_give_keys(JobOperator):
    """Give the rigged head's keys to the other selected meshes: a beard, new lashes or teeth, a level of detail"""

    bl_label = "Give Keys to Selected"
    requires = [needs.head_and_others]
    workflow = "refine.giving:GiveKeys"

    replace_edited: BoolProperty(
        name="Replace Edited Keys",
        description="Also replace keys of the same names that were made or edited by hand",
        options={"SKIP_SAVE"},
    )


class FACEWRIGHT_OT_reset_expressions(JobOperator):
    """Set all of the character's expression sliders to 0"""

    bl_label = "Reset All"
    requires = [needs.character]
    workflow = "refine.sliders:ResetExpressions"


class FACEWRIGHT_OT_link_sliders(JobOperator):
    """Make the sliders of the mesh with most keys move the keys of the same names on the other selected meshes"""

    bl_label = "Link Objects"
    requires = [needs.character]
    workflow = "refine.sliders:LinkSliders"


class FACEWRIGHT_OT_take_over_sliders(JobOperator):
    """Make the active mesh hold the character's sliders, with their animation, so that the old head can go"""

    bl_label = "Take Over Sliders"
    requires = [needs.follower]
    workflow = "refine.sliders:TakeOverSliders"


@persistent
def _before_saving(*_: object) -> None:
    """Saving drops a deleted head's keys, and the character's animation would go with them."""
    if orphans():
        from ..bridge.keys.handover import adopt_orphans  # loads numpy

        with object_mode(bpy.context):
            adopt_orphans()


def register() -> None:
    bpy.app.handlers.save_pre.append(_before_saving)


def unregister() -> None:
    bpy.app.handlers.save_pre.remove(_before_saving)
