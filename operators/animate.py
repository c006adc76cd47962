"""Actions that play a character's expressions."""

from typing import Any

from bpy.props import BoolProperty, FloatProperty, IntProperty, StringProperty
from bpy.types import Context

from ..bridge.character import character_armatures
from . import needs
from .runner import JobOperator, file_browser


def _bone_names(_: Any, context: Context, typed: str) -> list[str]:
    return sorted({bone.name for obj in character_armatures(context) for bone in obj.pose.bones})


def _bone_property(name: str, description: str) -> Any:
    return StringProperty(name=name, description=description, search=_bone_names)


class FACEWRIGHT_OT_import_capture(JobOperator):
    """Play a Live Link Face CSV take on the selected character, as a new action"""

    bl_label = "Import Capture"
    requires = [needs.character]
    prompt = file_browser
    workflow = "animate.capture:ImportCapture"

    filepath: StringProperty(name="Take", description="Read this Live Link Face CSV file", subtype="FILE_PATH")
    filter_glob: StringProperty(default="*.csv", options={"HIDDEN"})
    timecode_rate: IntProperty(
        name="Timecode Rate",
        description="Read the timecodes at this many frames per second; 0 infers it from the take",
        min=0,
        max=1000,
    )
    neutral_frame: IntProperty(
        name="Neutral Frame",
        description="Subtract the actor's resting face, as it is at this frame of the scene; -1 subtracts nothing",
        default=-1,
        min=-1,
    )
    smoothing: FloatProperty(
        name="Smoothing",
        description="Smooth everything but blinks over this many seconds; 0.03 calms jitter",
        min=0,
        max=1,
        step=1,
        precision=3,
    )
    mirror: BoolProperty(name="Mirror", description="Exchange left and right, as in a mirror")
    swap_slides: BoolProperty(
        name="Swap Slides",
        description="Play the sideways slides of mouth and jaw as they are named; the app itself names them crosswise",
    )
    head_bone: _bone_property("Head Bone", "Turn this bone of the armature with the actor's head")
    left_eye_bone: _bone_property("Left Eye Bone", "Turn this bone with the actor's left eye")
    right_eye_bone: _bone_property("Right Eye Bone", "Turn this bone with the actor's right eye")


class FACEWRIGHT_OT_make_range_of_motion(JobOperator):
    """Make an action that plays every expression in turn"""

    bl_label = "Range of Motion"
    requires = [needs.character]
    workflow = "animate.range_of_motion:MakeRangeOfMotion"

    frames_each: IntProperty(
        name="Frames Each", description="Take this many frames from rest to full and back", default=20, min=2, max=1000
    )
