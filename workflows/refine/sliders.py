"""Reset a character's sliders, link its meshes to them, and hand them to another mesh."""

from bpy.types import Context

from ...bridge.animation.performances import expressions_of, require_animatable
from ...bridge.character import (
    character_meshes,
    distinct_keys,
    face_meshes,
    followed_keys,
    keys_of,
    linked_keys,
    main_mesh,
)
from ...bridge.keys.drivers import link_keys
from ...bridge.keys.handover import take_over
from ...settings.root import Report
from ..workflow import Workflow


class ResetExpressions(Workflow):
    def write(self, context: Context) -> Report:
        owners = distinct_keys(character_meshes(context))
        for keys, obj in owners.items():
            require_animatable(obj, keys)
        moved = [key for own in expressions_of(list(owners.values())).values() for key in own if key.value]
        for key in moved:
            key.value = 0
        return {"summary": f"Sliders set to 0: {len(moved)}"}


class LinkSliders(Workflow):
    def write(self, context: Context) -> Report:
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


class TakeOverSliders(Workflow):
    adopts_orphans = False

    def write(self, context: Context) -> Report:
        heir = context.active_object
        old = heir and followed_keys(heir)
        assert heir and old
        names = take_over(heir, old)
        return {"summary": f'"{heir.name}" now holds {len(names)} sliders', "keys": names}
