"""The options of Rig Face, declared once for the operator and for the panel's copy in the scene."""

from math import radians

import bpy
from bpy.props import BoolProperty, EnumProperty, FloatProperty, IntProperty, PointerProperty, StringProperty

from .reference_options import ReferenceOptions
from .root import FacewrightScene

KEY_SETS = (
    ("ARKIT", "ARKit", "Make the 52 keys of Apple's face tracking"),
    ("VISEMES", "Visemes", "Make the 15 Oculus speech shapes"),
    ("VRCHAT", "VRChat", "Make the 15 speech shapes under VRChat's names"),
    ("VRM", "VRM", "Make the VRM emotions, vowels, blinks and looks"),
    ("UNIFIED", "Unified", "Make the ARKit keys under their Unified Expressions names"),
    ("ALL", "All", "Make every key that the reference has"),
)


class KeyOptions:
    key_sets: EnumProperty(
        name="Key Sets",
        description="Choose the sets of keys to make",
        items=KEY_SETS,
        default={"ARKIT"},
        options={"ENUM_FLAG"},
    )
    single_keys: StringProperty(
        name="Single Keys", description="Also make these keys, given as names with commas between"
    )


class RigOptions(KeyOptions, ReferenceOptions):
    in_betweens: BoolProperty(
        name="In-Betweens and Correctives",
        description="Add the driven keys that curve a slider's path and mend combinations",
        default=True,
    )
    replace_edited: BoolProperty(
        name="Replace Edited Keys",
        description="Also replace keys of the same names that were made or edited by hand, or came from scans",
    )
    falloff_loops: IntProperty(
        name="Falloff Loops",
        description="Fade corrections of the lid and lip edges over this many edge loops",
        default=8,
        min=2,
        max=24,
    )
    seam_angle: FloatProperty(
        name="Seam Angle",
        description="Relax edges that bend by more than this where a moved region joins the still face",
        default=radians(20),
        min=radians(1),
        max=radians(180),
        subtype="ANGLE",
    )


class FacewrightRigOptions(RigOptions, bpy.types.PropertyGroup):
    pass


def register() -> None:
    FacewrightScene.rig = PointerProperty(type=FacewrightRigOptions)
