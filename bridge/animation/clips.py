"""The clips that a scene holds: what plays now, and each action with those that were made to play with it."""

import math
import re
from collections.abc import Iterable, Iterator, Sequence
from contextlib import ExitStack, suppress
from typing import Any, NamedTuple

import bpy
import numpy as np
from bpy.types import ID, Action, FCurve, Key, Object

from ...solver.animation.clips import Joint
from ...solver.arrays import Bools, Floats
from ...solver.errors import FacewrightError
from ...solver.keys.regions import names_an_expression
from ..bulk import read_all
from ..character import keys_of, slider_keys
from ..keys.drivers import drivers_of, is_own_driver, key_at
from ..visibility import change
from .actions import clip_of, read_curve
from .layers import SOLVED, read_bones
from .playing import action_of, playing_strips, slot_curves, slot_of

MAX_FRAMES = 1_000_000
# Keyframes closer than this, in frames, are merged. A constant-interpolation step becomes a ramp five times as long.
_FRAME_TOLERANCE = 2e-3
_MIN_STEP = 1e-5
_CHANNEL = re.compile(r'(?:pose\.bones\["(.*)"\]\.)?(location|rotation|scale)(?:_\w+)?|key_blocks\["(.*)"\]\.value')


class ClipPart(NamedTuple):
    """An action on one owner. Its frames are the scene's after `scale` and `shift`."""

    owner: Any
    action: Action
    slot: Any
    scale: float = 1
    shift: float = 0

    @property
    def clip(self) -> str:
        """Before Blender 4.4, glTF's importer names a clip's track after it, and its actions after the track."""
        name, animation = clip_of(self.action), self.owner.animation_data
        tracks = (track for track in getattr(animation, "nla_tracks", ()) if name.startswith(f"{track.name}_"))
        return next((track.name for track in tracks if any(s.action == self.action for s in track.strips)), name)

    @property
    def curves(self) -> list[FCurve]:
        return [curve for curve in slot_curves(self.action, self.slot) if len(curve.keyframe_points) and not curve.mute]


class Timeline(NamedTuple):
    frames: Floats
    at_keyframes: Bools
    start: float  # the frame at which the clip's time is 0


def influences(objects: Iterable[ID | None]) -> list[Any]:
    """All that can move these objects or their keys: they, their parents, and what constraints and drivers read."""
    found: dict[Any, None] = {}
    waiting: list[Any] = list(objects)[::-1]
    while waiting:
        if (block := waiting.pop()) is None or block in found or not hasattr(block, "animation_data"):
            continue
        found[block] = None
        variables = [variable for curve in _unmuted_drivers(block) for variable in curve.driver.variables]
        waiting += [target.id for variable in variables for target in variable.targets]
        if isinstance(block, Object):
            constraints = [each for holder in (block, *getattr(block.pose, "bones", ())) for each in holder.constraints]
            aims = [aim for each in constraints for aim in getattr(each, "targets", [each])]
            waiting += [getattr(aim, name, None) for aim in aims for name in ("target", "pole_target")]
            waiting += [block.parent, block.data, keys_of(block)]
    return list(found)


def playing_parts(owners: Iterable[ID]) -> list[ClipPart]:
    """Actions on keys come first, then other actions, then strips."""
    active, in_strips = [], []
    for owner in sorted(owners, key=lambda owner: not isinstance(owner, Key)):
        if action := action_of(owner):
            active.append(ClipPart(owner, action, slot_of(owner.animation_data)))
        for strip in playing_strips(owner):
            length = (strip.action_frame_end - strip.action_frame_start) * strip.scale
            shifts = strip.frame_start - strip.action_frame_start * strip.scale + length * np.arange(strip.repeat)
            in_strips += [ClipPart(owner, strip.action, slot_of(strip), strip.scale, s) for s in shifts]
    return [part for part in (*active, *in_strips) if part.curves]


def playing_name(parts: Sequence[ClipPart]) -> str:
    """The playing clip's name: that of the face's action, or of the only action, or else the scene's."""
    active = [part for part in parts if part.action == action_of(part.owner)]
    alone = len(active) == len(parts) and len({part.clip for part in parts}) == 1
    named = active if alone else [part for part in active if _acts_on_the_face(part)]
    return named[0].clip if named else bpy.context.scene.name


def stored_clips(owners: Sequence[ID]) -> dict[str, list[ClipPart]]:
    """By name, every action that plays on one of these, is stashed on it, or is kept in the file and fits it."""
    parts: dict[tuple[ID, Action], ClipPart] = {}
    for owner in (owner for owner in owners if owner.animation_data):
        strips = [strip for track in owner.animation_data.nla_tracks for strip in track.strips]
        for holder in (holder for holder in (*strips, owner.animation_data) if holder.action):
            parts[owner, holder.action] = ClipPart(owner, holder.action, slot_of(holder))
    placed = {action for _, action in parts}
    for action in bpy.data.actions:
        if action.users and not action.asset_data and action not in placed:
            parts |= {(part.owner, action): part for part in _fitting_parts(action, owners)}
    clips: dict[str, dict[ID, ClipPart]] = {}
    for part in (part for part in parts.values() if part.curves):
        clips.setdefault(part.clip, {}).setdefault(part.owner, part)
    return {name: list(clips[name].values()) for name in sorted(clips)}


def play_only(undo: ExitStack, owner: Any, action: Action | None = None, slot: Any = None) -> None:
    """Until `undo` closes, nothing animates the owner but this action."""
    if not owner.animation_data and not action:
        return
    if not owner.animation_data:
        owner.animation_data_create()
        undo.callback(owner.animation_data_clear)
    animation = owner.animation_data
    for name, value in {"use_tweak_mode": False, "use_nla": False, "action_blend_type": "REPLACE"}.items():
        change(undo, animation, name, value)
    change(undo, animation, "action_influence", 1)
    if hasattr(animation, "last_slot_identifier"):
        undo.callback(setattr, animation, "last_slot_identifier", animation.last_slot_identifier)
    if slot_of(animation):
        undo.callback(setattr, animation, "action_slot", animation.action_slot)
    change(undo, animation, "action", action)
    if slot:
        animation.action_slot = slot


def timeline(name: str, parts: Sequence[ClipPart], owners: Sequence[ID] = ()) -> Timeline | None:
    """Every keyframe and whole frame; over the scene's range if modifiers or drivers move an owner with time."""
    scene, keyframes, ends = bpy.context.scene, [], []
    for part in parts:
        own = np.unique(np.concatenate([_keyframes(curve) for curve in part.curves]))
        keyframes.append(own * part.scale + part.shift)
    if strips := [strip for owner in owners for strip in playing_strips(owner)]:
        low, high = min(strip.frame_start for strip in strips), max(strip.frame_end for strip in strips)
        keyframes = [
            own if part.action == action_of(part.owner) else own.clip(low, high)
            for part, own in zip(parts, keyframes, strict=True)
        ]
    active = [curve for part in parts if owners and part.action == action_of(part.owner) for curve in part.curves]
    # A loop stays one cycle long, unless other animation plays beside it, and is then sampled through that anyway.
    noisy = any(modifier.type != "CYCLES" for curve in active for modifier in curve.modifiers)
    if noisy or any(_reads_frame(curve) for owner in owners for curve in _unmuted_drivers(owner)):
        ends = [scene.frame_start, scene.frame_end]
    if not keyframes and not ends:
        return None
    keyed = np.unique(np.concatenate([*keyframes, ends]).astype(float))
    if np.ptp(keyed) > MAX_FRAMES:
        raise FacewrightError(f'The clip "{name}" is {np.ptp(keyed):,.0f} frames long: export at most {MAX_FRAMES:,}')
    keyed = keyed[np.diff(keyed, prepend=-np.inf) > _FRAME_TOLERANCE]
    whole = np.arange(math.ceil(keyed[0]), keyed[-1])
    after = np.searchsorted(keyed, whole - _FRAME_TOLERANCE)
    frames = np.union1d(keyed, whole[keyed[after] - whole > _FRAME_TOLERANCE])
    return Timeline(frames, np.isin(frames, keyed), min(keyed[0], scene.frame_start))


def keyed_channels(parts: Iterable[ClipPart], objects: Sequence[Object]) -> Iterator[tuple[Joint, str]]:
    """Each joint's translation, rotation or scale, and each object's key, that has a curve."""
    for part in parts:
        users = [obj.name for obj in objects if part.owner in (obj, keys_of(obj))]
        for found in filter(None, (_CHANNEL.fullmatch(curve.data_path) for curve in part.curves)):
            bone, channel, key = (bpy.utils.unescape_identifier(text or "") for text in found.groups())
            yield from ((Joint(name, bone), key or channel.replace("location", "translation")) for name in users)


def _acts_on_the_face(part: ClipPart) -> bool:
    keys = (key_at(part.owner, curve.data_path) for curve in part.curves if isinstance(part.owner, Key))
    return bool(read_bones(part.action, SOLVED)) or any(key and names_an_expression(key.name) for key in keys)


def _keyframes(curve: FCurve) -> Floats:
    points = read_curve(curve)
    frames, kinds = points.frames.astype(float), read_all(curve.keyframe_points, "interpolation", np.int32)
    steps = (kinds[:-1] == 0) & (np.abs(np.diff(points.values)) > _MIN_STEP)
    return np.r_[frames, frames[1:][steps] - 5 * _FRAME_TOLERANCE]


def _unmuted_drivers(owner: Any) -> list[FCurve]:
    return [curve for curve in drivers_of(owner) if not curve.mute]


def _reads_frame(curve: FCurve) -> bool:
    """Whether the driver reads the current frame, in its expression or through a variable."""
    reads = [target.data_path for variable in curve.driver.variables for target in variable.targets]
    expression = curve.driver.expression if curve.driver.type == "SCRIPTED" and not is_own_driver(curve) else ""
    return bool(re.search(r"\bframe(_current\w*|_float)?\b", " ".join([expression, *reads])))


def _fitting_parts(action: Action, owners: Sequence[ID]) -> Iterator[ClipPart]:
    """An unassigned action belongs to the owner that it is named after, or whose bones or sliders it animates."""
    holders = {keys_of(obj): obj for obj in owners if isinstance(obj, Object) and keys_of(obj)}
    for slot in getattr(action, "slots", [None]):
        paths = {curve.data_path for curve in slot_curves(action, slot)}
        kind = slot.target_id_type if slot else action.id_root
        names = {action.name.partition("|")[0], slot.name_display if slot else ""}
        scores = {}
        for owner in (owner for owner in owners if kind in (owner.id_type, "UNSPECIFIED")):
            fitting = [path for path in paths if _resolves(owner, path)]
            named, holder = owner.name in names, holders.get(owner)
            if fitting and (named or 2 * sum("[" in path for path in fitting) > len(paths)):
                scores[owner] = named, len(fitting), holder is None or slider_keys(holder) == owner
        if scores:
            yield ClipPart(max(scores, key=scores.__getitem__), action, slot)


def _resolves(owner: ID, path: str) -> bool:
    with suppress(ValueError):
        return owner.path_resolve(path, False) is not None
    return False
