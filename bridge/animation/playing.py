"""The curves that animate a data block now. Light enough for panels: no numpy."""

from typing import Any

from bpy.types import ID, Action, FCurve


def action_of(owner: ID) -> Action | None:
    return owner.animation_data.action if owner.animation_data else None


def slot_of(holder: Any) -> Any:
    """The action slot of animation data or of a strip. None before Blender 4.4."""
    return getattr(holder, "action_slot", None)


def playing_curves(owner: ID) -> list[FCurve]:
    """The curves of the owner's action that animate it, and not another user of that action."""
    action = action_of(owner)
    return slot_curves(action, slot_of(owner.animation_data)) if action else []


def playing_strips(owner: ID) -> list[Any]:
    animation = owner.animation_data
    tracks = list(animation.nla_tracks) if animation and animation.use_nla else []
    tracks = [track for track in tracks if track.is_solo] or [track for track in tracks if not track.mute]
    return [strip for track in tracks for strip in track.strips if strip.action and not strip.mute]


def animating_curves(owner: ID) -> list[FCurve]:
    """The curves of the owner's action and of its NLA strips."""
    in_strips = (slot_curves(strip.action, slot_of(strip)) for strip in playing_strips(owner))
    return [*playing_curves(owner), *(curve for curves in in_strips for curve in curves)]


def slot_curves(action: Action, slot: Any) -> list[FCurve]:
    if not hasattr(action, "slots"):
        return list(action.fcurves)
    bags = [strip.channelbag(slot) for layer in action.layers for strip in layer.strips] if slot else []
    return [curve for bag in bags if bag for curve in bag.fcurves]
