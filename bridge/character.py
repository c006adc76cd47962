"""The meshes that make one face, and which of them holds its sliders. Light enough for panels: no numpy."""

from typing import Any

import bpy
from bpy.types import Context, Key, Object, ShapeKey

from ..solver.errors import FacewrightError
from .keys.drivers import driver_of, drivers_of, is_own_driver
from .selection import selected_meshes

NO_HEAD = "Select a head that has shape keys: Rig Face makes them"


def keys_of(obj: Object) -> Any:
    """The object's shape keys, or None."""
    return obj.data.shape_keys if obj.type == "MESH" else None


def has_expressions(obj: Object) -> bool:
    keys = keys_of(obj)
    return keys is not None and len(keys.key_blocks) > 1


def slider_keys(obj: Object) -> Key | None:
    """The keys whose sliders move this object: the skin's if Facewright linked it to them, else its own."""
    return _followed(obj) or keys_of(obj)


def character_meshes(context: Context) -> list[Object]:
    """The selected meshes that have keys, and those that share their sliders or their armature, in name order."""
    selected = getattr(context, "selected_objects", None) or ()
    meshes = selected_meshes(context)
    armatures = {obj for obj in selected if obj.type == "ARMATURE"} | {obj.find_armature() for obj in meshes}
    armatures.discard(None)
    if not meshes and not armatures:
        return []
    keyed = [obj for obj in context.scene.objects if has_expressions(obj)]
    chosen = set(meshes) | {obj for obj in keyed if armatures & {obj.find_armature(), obj.parent}}
    sliders = {slider_keys(obj) for obj in chosen}
    return sorted((obj for obj in keyed if slider_keys(obj) in sliders), key=lambda obj: obj.name)


def main_mesh(context: Context) -> Any:
    """The head, which holds the sliders, or None: the active character's, or else the selected mesh with most keys."""
    meshes = character_meshes(context)
    holders = [obj for obj in meshes if slider_keys(obj) == keys_of(obj)] or meshes
    active = slider_keys(context.active_object) if context.active_object else None

    def rank(obj: Object) -> tuple[bool, int, bool, bool]:
        keys, is_active = keys_of(obj), obj == context.active_object
        return keys == active and _is_linked(keys, meshes), len(keys.key_blocks), keys == active, is_active

    return max(holders, key=rank, default=None)


def require_main_mesh(context: Context) -> Object:
    if (main := main_mesh(context)) is None:
        raise FacewrightError(NO_HEAD)
    return main


def character_armatures(context: Context) -> list[Object]:
    """The selected armatures, then those that carry the character's meshes."""
    carriers = (obj.find_armature() or obj.parent for obj in character_meshes(context))
    return [obj for obj in (*context.selected_objects, *carriers) if obj and obj.type == "ARMATURE"]


def face_meshes(context: Context) -> list[Object]:
    """The character's meshes, less those that are linked to the sliders of another selected character."""
    meshes, main = character_meshes(context), main_mesh(context)
    return [obj for obj in meshes if slider_keys(obj) == slider_keys(main) or not _is_linked(slider_keys(obj), meshes)]


def sliders_of(keys: Key) -> list[ShapeKey]:
    """The keys that a hand or an action can set, because no driver does."""
    return [key for key in keys.key_blocks[1:] if (curve := driver_of(key)) is None or curve.mute]


def distinct_keys(meshes: list[Object]) -> dict[Key, Object]:
    """Each set of shape keys once, though objects share a mesh."""
    return {keys_of(obj): obj for obj in reversed(meshes)}


def linked_keys(keys: Key) -> list[str]:
    """The keys that Facewright's drivers set."""
    return [key.name for key in keys.key_blocks[1:] if (curve := driver_of(key)) and is_own_driver(curve)]


def followed_keys(obj: Object) -> Key | None:
    """The other mesh's keys that Facewright's drivers on this one read, even if that mesh has been deleted."""
    keys = keys_of(obj)
    sources = (curve.driver.variables[0].targets[0].id for curve in drivers_of(keys) if is_own_driver(curve))
    return next((source for source in sources if isinstance(source, bpy.types.Key) and source != keys), None)


def orphans() -> dict[Key, Object]:
    """The sliders of each deleted head that other meshes still follow, and the follower with most keys.

    Drivers keep those keys alive until the file is saved, but nothing shows their sliders any more.
    """
    followers = sorted(filter(followed_keys, bpy.context.scene.objects), key=lambda obj: len(keys_of(obj).key_blocks))
    return {keys: obj for obj in followers if (keys := followed_keys(obj)) and not _is_worn(keys)}


def _is_worn(keys: Any) -> bool:
    return bool(keys.user and keys.user.users - keys.user.use_fake_user)


def _followed(obj: Object) -> Key | None:
    keys = keys_of(obj)
    source = followed_keys(obj) or (keys if any(map(is_own_driver, drivers_of(keys))) else None)
    return source if source and _is_worn(source) else None


def _is_linked(sliders: Key | None, meshes: list[Object]) -> bool:
    return any(_followed(obj) == sliders for obj in meshes)
