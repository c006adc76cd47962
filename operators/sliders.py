"""Reset, link and show off a character's sliders."""

from contextlib import nullcontext
from typing import Any

import bpy
from bpy.app.handlers import persistent
from bpy.props import IntProperty, StringProperty
from bpy.types import Context

from ..bridge.character import (
    character_meshes,
    distinct_keys,
    face_meshes,
    followed_keys,
    keys_of,
    linked_keys,
    main_mesh,
    orphans,
)
from ..bridge.keys.drivers import link_keys
from ..bridge.modes import object_mode
from ..solver.errors import FacewrightError
from ..solver.steps import Steps, ready
from .character_operator import CharacterOperator
from .runner import Report, Status


class _SliderOperator(CharacterOperator):
    def read(self, context: Context) -> Steps[Any]:
        return ready(None)


class FACEWRIGHT_OT_reset_expressions(_SliderOperator):
    """Set all of the character's expression sliders to 0"""

    bl_idname = "facewright.reset_expressions"
    bl_label = "Reset All"

    def write(self, context: Context, result: None) -> Report:
        from ..bridge.animation.performances import expressions_of, require_animatable

        owners = distinct_keys(character_meshes(context))
        for keys, obj in owners.items():
            require_animatable(obj, keys)
        moved = [key for own in expressions_of(list(owners.values())).values() for key in own if key.value]
        for key in moved:
            key.value = 0
        return {"summary": f"Sliders set to 0: {len(moved)}"}


class FACEWRIGHT_OT_choose_key(bpy.types.Operator):
    """Make this the active key on all the character's meshes, to sculpt, scale or mirror it"""

    bl_idname = "facewright.choose_key"
    bl_label = "Choose Expression"
    bl_options = {"UNDO", "INTERNAL"}

    key: StringProperty(name="Key", description="Choose the key of this name")

    def execute(self, context: Context | None) -> Status:
        assert context
        # Edit Mode shows the active key, and takes up another only on the way in.
        with object_mode(context) if context.mode == "EDIT_MESH" else nullcontext():
            for obj in face_meshes(context):
                if self.key in keys_of(obj).key_blocks:
                    obj.active_shape_key_index = keys_of(obj).key_blocks.find(self.key)
        return {"FINISHED"}


class FACEWRIGHT_OT_link_sliders(_SliderOperator):
    """Make the sliders of the mesh with most keys move the keys of the same names on the other selected meshes"""

    bl_idname = "facewright.link_sliders"
    bl_label = "Link Objects"

    def write(self, context: Context, result: None) -> Report:
        from ..bridge.animation.performances import require_animatable

        main = main_mesh(context)
        owners = distinct_keys(face_meshes(context)) | {keys_of(main): main}
        for keys, obj in owners.items():
            require_animatable(obj, keys)
        link_keys(list(owners.values()), main.name, {key.name for keys in owners for key in keys.key_blocks})
        linked = {obj.name: names for keys, obj in owners.items() if (names := linked_keys(keys))}
        return {
            "summary": f'{sum(map(len, linked.values()))} keys follow the sliders of "{main.name}"',
            "linked": linked,
        }


class FACEWRIGHT_OT_take_over_sliders(_SliderOperator):
    """Make the active mesh hold the character's sliders, with their animation, so that the old head can go"""

    bl_idname = "facewright.take_over_sliders"
    bl_label = "Take Over Sliders"
    adopts_orphans = False

    @classmethod
    def obstacle(cls, context: Context) -> str | None:
        follows = context.active_object and followed_keys(context.active_object)
        return None if follows else "Make a mesh active that follows another's sliders: Give Keys makes it do so"

    def write(self, context: Context, result: None) -> Report:
        from ..bridge.keys.handover import take_over

        heir = context.active_object
        old = heir and followed_keys(heir)
        assert heir and old
        names = take_over(heir, old)
        return {"summary": f'"{heir.name}" now holds {len(names)} sliders', "keys": names}


class FACEWRIGHT_OT_make_range_of_motion(_SliderOperator):
    """Make an action that plays every expression in turn"""

    bl_idname = "facewright.make_range_of_motion"
    bl_label = "Range of Motion"

    frames_each: IntProperty(
        name="Frames Each", description="Take this many frames from rest to full and back", default=20, min=2, max=1000
    )

    def write(self, context: Context, result: None) -> Report:
        from ..bridge.animation import performances
        from ..bridge.animation.actions import action_of
        from ..bridge.keys.correctives import correctives_in
        from ..solver.keys.sliders import range_of_motion

        assert context.scene
        owners = distinct_keys(character_meshes(context))
        acting, fixes = performances.expressions_of(list(owners.values())), correctives_in(list(owners.values()))
        sliders = {keys: [key.name for key in acting[obj] if key.name not in fixes] for keys, obj in owners.items()}
        free = {keys: names for keys, names in sliders.items() if names}
        if not free:
            raise FacewrightError("The selected meshes have no expression that is free to animate")
        every = dict.fromkeys(name for names in free.values() for name in names)
        tracks, peaks = range_of_motion(every, context.scene.frame_start, self.frames_each)
        own = {keys: {name: tracks[name] for name in names} for keys, names in free.items()}
        report = performances.play(context.scene, self.bl_label, character_meshes(context), own)
        for keys, names in free.items():
            for name in names:
                action_of(keys).pose_markers.new(name).frame = peaks[name]
        return report | {"summary": f"{len(peaks)} expressions, {self.frames_each} frames each", "frames": peaks}


@persistent
def _before_saving(*_: object) -> None:
    """Saving drops a deleted head's keys, and the character's animation would go with them."""
    if orphans():
        from ..bridge.keys.handover import adopt_orphans

        with object_mode(bpy.context):
            adopt_orphans()


def register() -> None:
    bpy.app.handlers.save_pre.append(_before_saving)


def unregister() -> None:
    bpy.app.handlers.save_pre.remove(_before_saving)


CLASSES = (
    FACEWRIGHT_OT_reset_expressions,
    FACEWRIGHT_OT_choose_key,
    FACEWRIGHT_OT_link_sliders,
    FACEWRIGHT_OT_take_over_sliders,
    FACEWRIGHT_OT_make_range_of_motion,
)
