"""The Expressions panel's search field, and the strength of the active key."""

import bpy
from bpy.props import BoolProperty, FloatProperty, PointerProperty, StringProperty

from ..bridge.character import face_meshes, main_mesh
from .root import FacewrightScene

# Above zero, so that a key can always be scaled back.
STRENGTH_LIMITS = {"min": 0.1, "max": 3.0}


def _strength(_: bpy.types.PropertyGroup) -> float:
    from ..bridge.keys.key_changes import strengths_of

    main = main_mesh(bpy.context)
    return strengths_of(main)[main.active_shape_key.name] if main and main.active_shape_key else 1.0


def _set_strength(_: bpy.types.PropertyGroup, strength: float) -> None:
    from ..bridge.keys.key_changes import set_strength

    main = main_mesh(bpy.context)
    set_strength(face_meshes(bpy.context), main, main.active_shape_key.name, strength)


class FacewrightExpressions(bpy.types.PropertyGroup):
    search: StringProperty(
        name="Search", description="Show only the expressions whose names hold these words", options={"TEXTEDIT_UPDATE"}
    )
    strength: FloatProperty(
        name="Strength",
        description="Scale the chosen expression itself, on every object, so that exports and trackers get it too",
        default=1,
        soft_max=2,
        step=1,
        get=_strength,
        set=_set_strength,
        options=set(),
        **STRENGTH_LIMITS,
    )
    replace_edited: BoolProperty(
        name="Replace Edited Keys",
        description="Let Mirror, Rebuild and Give Keys replace keys that were edited by hand",
    )


def register() -> None:
    FacewrightScene.expressions = PointerProperty(type=FacewrightExpressions)
