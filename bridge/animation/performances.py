"""Play sliders and bones as new actions, keeping the ones that played before."""

import math
from collections.abc import Collection, Iterable, Mapping, Sequence
from typing import Any

import numpy as np
from bpy.types import ID, Action, Key, Object, Scene, ShapeKey

from ...solver.animation.capture import channel_of_keys
from ...solver.arrays import Floats
from ...solver.errors import FacewrightError
from ...solver.keys.names import driving_keys
from ...solver.keys.regions import names_an_expression
from ...solver.keys.sliders import derived_track
from ..armature.armatures import armature_of
from ..character import distinct_keys, keys_of, sliders_of
from ..keys.shape_keys import unpin
from ..keys.silencing import wake
from ..keys.spellings import Spellings
from ..mesh.meshes import mesh_of
from ..records.key_record import ARTISTS, BONES_STEP, REFINE_STEP, has_record, read_record
from ..records.scan_state import SCANS_STEP
from .actions import CLIP, Curve, assign_action, write_action
from .bone_turns import play_turns, solved_face_bones
from .layers import TURNED, layered_bones
from .playing import action_of, playing_curves

Tracks = Mapping[str, tuple[Floats, Floats] | Floats]  # by key, frames and values: a pair, or an array (2, k)

_PERSONAL = (SCANS_STEP, REFINE_STEP)
_NO_FRAMES = np.zeros(0)


def frames_per_second(scene: Scene) -> float:
    return scene.render.fps / scene.render.fps_base


def require_animatable(obj: Object, owner: ID) -> None:
    if owner.library:
        raise FacewrightError(f'"{obj.name}" is linked from another file: make it local, or animate it in that file')
    if not getattr(owner, "use_relative", True):
        raise FacewrightError(f'"{obj.name}" has absolute shape keys, which have no sliders: switch them to Relative')


def expressions_of(meshes: Sequence[Object]) -> dict[Object, list[ShapeKey]]:
    """A character's expression sliders. If it has known expressions, its other keys count as body shapes."""
    spellings, sliders, known = Spellings(meshes), {}, {}
    for obj in meshes:
        record = read_record(mesh_of(obj))
        baked = {name for name, entry in record.items() if entry.step == BONES_STEP}
        sliders[obj] = [key for key in sliders_of(keys_of(obj)) if not driving_keys(key.name) or key.name in baked]
        known[obj] = [
            key
            for key in sliders[obj]
            if record.get(key.name, ARTISTS).step != ARTISTS.step
            or names_an_expression(spellings.plain(obj.name, key.name))
        ]
    return known if any(known.values()) or any(has_record(mesh_of(obj)) for obj in meshes) else sliders


def channels_of(obj: Object, channels: Collection[str], spellings: Spellings) -> dict[str, str]:
    """The channel of a take that plays each of the object's keys, even one that was renamed."""
    record = read_record(mesh_of(obj))
    names = [name for name in keys_of(obj).key_blocks.keys()[1:] if record.get(name, ARTISTS).step != BONES_STEP]
    generic = [name for name, entry in record.items() if entry.step not in _PERSONAL and not entry.artists_name]
    plain = {spellings.plain(obj.name, name): name for name in names}
    return {plain[key]: channel for key, channel in channel_of_keys(channels, plain, generic).items()}


def slider_curves(keys: Key, tracks: Tracks) -> list[Curve]:
    """A curve for each track, clamped to its slider's range."""
    blocks = {keys.key_blocks[name]: track for name, track in tracks.items()}
    return [
        Curve(key.path_from_id("value"), frames, np.clip(values, key.slider_min, key.slider_max))
        for key, (frames, values) in blocks.items()
    ]


def play(
    scene: Scene,
    name: str,
    meshes: Sequence[Object],
    tracks: Mapping[Key, Tracks],
    frames: Floats = _NO_FRAMES,
    turns: Mapping[Object, Mapping[str, Floats]] = {},
) -> dict[str, Any]:
    """Make this the character's performance, with a scene long enough for it. Returns its part of the report.

    `turns` are quaternions at `frames`, by armature and bone. The face's earlier animation stops, on keys or on
    bones, and the body's continues.
    """
    acting = expressions_of(meshes)
    armatures = _armatures_to_change(acting, turns)
    owners = {
        keys: obj for keys, obj in distinct_keys(list(meshes)).items() if keys in tracks or _animates(obj, acting[obj])
    }
    for obj, owner in (*((obj, keys) for keys, obj in owners.items()), *((each, each) for each in armatures)):
        require_animatable(obj, owner)
    displaced = sorted({action.name for owner in (*owners, *armatures) if (action := action_of(owner))})
    several = len(owners) + len(armatures) > 1
    all_tracks = {key: np.asarray(track) for own in tracks.values() for key, track in own.items()}
    made: list[Action | None] = []
    for keys, obj in owners.items():
        own_name = f"{name} {keys.user.name}" if several else name
        made.append(_play_keys(keys, own_name, acting[obj], tracks.get(keys, {}), all_tracks))
    for armature, stopped in armatures.items():
        own_name = f"{name} {armature.name}" if several else name
        made.append(play_turns(armature, own_name, stopped, frames, turns.get(armature, {})))
    actions = list(filter(None, made))
    for action in actions[1:]:
        action[CLIP] = actions[0]
    last = max(float(own[-1]) for own in [*(own for own, _ in all_tracks.values()), *([frames] if turns else [])])
    scene.frame_end = max(scene.frame_end, math.ceil(round(last, 3)))
    warnings = unpin(meshes) + ([f"Kept the actions that played before: {', '.join(displaced)}"] if displaced else [])
    scene.frame_set(scene.frame_current, subframe=scene.frame_subframe)
    return {"actions": [action.name for action in actions], "kept_actions": displaced, "warnings": warnings}


def _armatures_to_change(acting: Mapping[Object, list[ShapeKey]], turns: Iterable[Object]) -> dict[Object, set[str]]:
    """The armatures that the take rotates or that play an earlier performance, with the solved bones to stop."""
    armatures: dict[Object, set[str]] = {}
    for armature in dict.fromkeys([*turns, *filter(None, map(armature_of, acting))]):
        if armature in turns or action_of(armature):
            stopped = solved_face_bones(armature, list(acting), {key.name for own in acting.values() for key in own})
            if armature in turns or stopped or layered_bones(armature, TURNED):
                armatures[armature] = stopped
    return armatures


def _animates(obj: Object, expressions: list[ShapeKey]) -> bool:
    paths = {key.path_from_id("value") for key in expressions}
    return any(curve.data_path in paths for curve in playing_curves(keys_of(obj)))


def _play_keys(
    keys: Key, name: str, expressions: list[ShapeKey], tracks: Tracks, all_tracks: Mapping[str, Floats]
) -> Action | None:
    derived = [key for key in sliders_of(keys) if driving_keys(key.name) and names_an_expression(key.name)]
    # Sliders that only the displaced action moved would freeze wherever it left them.
    playing = {curve.data_path for curve in playing_curves(keys)}
    acting = {key.path_from_id("value"): key for key in (*expressions, *derived)}
    for path in playing & acting.keys():
        acting[path].value = 0
    # Keys that came from a file have no drivers.
    names = [key.name for key in derived]
    tracks = {
        **tracks,
        **{key: derived_track(key, all_tracks, names) for key in names if all_tracks.keys() >= {*driving_keys(key)}},
    }
    wake(keys)
    if not tracks and not playing - acting.keys():
        assign_action(keys, None)
        return None
    return write_action(keys, name, slider_curves(keys, tracks), keeping=playing - acting.keys())
