"""F-curves in bulk, for anything that can be animated. Actions have slots from Blender 4.4, and only slots from 5.0."""

from collections.abc import Collection, Iterable
from typing import Any, NamedTuple

import bpy
import numpy as np
from bpy.types import ID, Action, FCurve

from ...solver.arrays import Floats
from ..bulk import read_all
from .playing import action_of

_INTERPOLATIONS = {"CONSTANT": 0, "LINEAR": 1, "BEZIER": 2}
_KEYFRAME_FIELDS = {
    **dict.fromkeys(("interpolation", "easing", "handle_left_type", "handle_right_type"), (np.int32, 1)),
    **dict.fromkeys(("co", "handle_left", "handle_right"), (np.float32, 2)),
}
# On an action: the action that it was made to play with, or the name of the clip that it was imported from.
CLIP = "facewright_clip"


class Curve(NamedTuple):
    """Make `data_path` with `path_from_id`, which escapes the artist's names."""

    data_path: str
    frames: Floats  # (k,) ascending
    values: Floats  # (k,)
    component: int = 0
    group: str = ""


def clip_of(action: Action) -> str:
    """The name of the clip that the action is a part of."""
    clip = action.get(CLIP) or action
    return clip if isinstance(clip, str) else clip.name


def all_curves(action: Action) -> list[FCurve]:
    """The curves of every slot."""
    if not hasattr(action, "slots"):
        return list(action.fcurves)
    bags = [bag for layer in action.layers for strip in layer.strips for bag in strip.channelbags]
    return [curve for bag in bags for curve in bag.fcurves]


def read_curve(curve: FCurve) -> Curve:
    """The keyframes, without their handles."""
    points = read_all(curve.keyframe_points, "co", np.float32, 2)
    return Curve(curve.data_path, points[:, 0], points[:, 1], curve.array_index, getattr(curve.group, "name", ""))


def assign_action(owner: ID, action: Action | None) -> None:
    """Play another action. The one that it displaces gets a fake user, or saving the file would drop it."""
    animation = owner.animation_data or owner.animation_data_create()
    if animation.use_tweak_mode:
        animation.use_tweak_mode = False
    if animation.action and animation.action != action and not animation.action.library:
        animation.action.use_fake_user = True
    animation.action = action
    if action and hasattr(animation, "action_slot") and not animation.action_slot:
        animation.action_slot = next(iter(animation.action_suitable_slots), None)


def write_action(
    owner: ID, name: str, curves: Iterable[Curve], interpolation: str = "LINEAR", keeping: Collection[str] = ()
) -> Action:
    """A new action that plays on `owner`. Blender numbers the name if it is taken, so nothing is overwritten.

    It also gets exact copies of the playing action's curves whose data paths are in `keeping`.
    """
    animation = owner.animation_data or owner.animation_data_create()
    action = animation.action.copy() if keeping else bpy.data.actions.new(name)
    action.name, action.use_fake_user, action.use_frame_range = name, False, False
    for inherited in [key for key in action.keys() if key.startswith("facewright")]:  # noqa: SIM118
        del action[inherited]
    while action.pose_markers:
        action.pose_markers.remove(action.pose_markers[0])
    if hasattr(animation, "action_slot") and keeping:
        for slot in [slot for slot in action.slots if slot.handle != animation.action_slot.handle]:
            action.slots.remove(slot)
    elif hasattr(animation, "action_slot"):
        slot = action.slots.new(owner.id_type, owner.name)
        action.layers.new("Layer").strips.new(type="KEYFRAME").channelbag(slot, ensure=True)
    holder = _curve_holder(action)
    for copied in [copied for copied in holder.fcurves if copied.data_path not in keeping]:
        holder.fcurves.remove(copied)
    assign_action(owner, action)
    add_curves(owner, curves, interpolation)
    return action


def add_curves(owner: ID, curves: Iterable[Curve], interpolation: str = "LINEAR") -> None:
    """Add to an action that `write_action` has just made, replacing its curves for the same properties."""
    curves, holder = list(curves), _curve_holder(action_of(owner))
    paths = {curve.data_path for curve in curves}
    for old in [old for old in holder.fcurves if old.data_path in paths]:
        holder.fcurves.remove(old)
    for curve in curves:
        _fill(_new_curve(holder, curve), curve, interpolation)


def copy_curves(owner: ID, curves: Iterable[FCurve]) -> None:
    """Add copies of another action's curves, with their handles and modifiers."""
    for curve in curves:
        made = _new_curve(_curve_holder(action_of(owner)), read_curve(curve))
        made.keyframe_points.add(len(curve.keyframe_points))
        for name, (kind, width) in _KEYFRAME_FIELDS.items():
            made.keyframe_points.foreach_set(name, read_all(curve.keyframe_points, name, kind, width).ravel())
        made.extrapolation, made.mute = curve.extrapolation, curve.mute
        for modifier in curve.modifiers:
            _copy_settings(modifier, made.modifiers.new(modifier.type))
        made.update()


def _copy_settings(source: Any, target: Any) -> None:
    """Every plain property that can be set."""
    for prop in source.bl_rna.properties:
        if prop.type not in ("POINTER", "COLLECTION") and not prop.is_readonly:
            setattr(target, prop.identifier, getattr(source, prop.identifier))


def _curve_holder(action: Any) -> Any:
    """The channelbag of an action with one slot, or the action itself before Blender 4.4."""
    return action.layers[0].strips[0].channelbag(action.slots[0]) if hasattr(action, "slots") else action


def _new_curve(holder: Any, curve: Curve) -> FCurve:
    made = holder.fcurves.new(curve.data_path, index=curve.component)
    if curve.group:
        made.group = holder.groups.get(curve.group) or holder.groups.new(curve.group)
    return made


def _fill(target: FCurve, curve: Curve, interpolation: str) -> None:
    points = target.keyframe_points
    points.add(len(curve.frames))
    points.foreach_set("co", np.array([curve.frames, curve.values], np.float32).ravel("F"))
    points.foreach_set("interpolation", [_INTERPOLATIONS[interpolation]] * len(points))
    target.update()
