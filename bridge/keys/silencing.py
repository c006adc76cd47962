"""Mute the actions, tracks and drivers of baked keys, and record them so that they can be restored."""

from collections.abc import Collection, Sequence
from contextlib import ExitStack
from typing import Any

import numpy as np
from bpy.types import Action, FCurve, Key, Object

from ...formats.versions import require_known_format
from ..animation.actions import CLIP, Curve, assign_action, write_action
from ..animation.playing import action_of, playing_curves, playing_strips, slot_curves, slot_of
from ..character import distinct_keys
from ..visibility import change
from .drivers import drivers_of, is_own_driver

FORMAT = 1
_PROPERTY = "facewright_silenced"


def artists_drivers(keys: Key, paths: Collection[str]) -> list[FCurve]:
    curves = (curve for curve in drivers_of(keys) if curve.data_path in paths)
    return [curve for curve in curves if not curve.mute and not is_own_driver(curve)]


def value_paths(keys: Key, names: Collection[str]) -> set[str]:
    return {key.path_from_id("value") for key in keys.key_blocks if key.name in names}


def silence(objects: Sequence[Object], names: Collection[str], take: Action | None) -> list[str]:
    """Stop whatever sets these keys and put them at 0, while other keys play on. Returns what was stopped.

    `take` is the action that they were baked to. Without one they hold still, and their drivers are left on.
    """
    stopped = []
    for keys in distinct_keys(list(objects)):
        paths, record = value_paths(keys, names), _read(keys)
        drivers = artists_drivers(keys, paths) if take else []
        tracks, held = _sort_tracks(keys, paths)
        playing = {curve.data_path for curve in playing_curves(keys)}
        action = action_of(keys) if playing & paths else None
        if action and not (record and action.get(CLIP) == record["take"]):  # else it is what the last bake left
            stopped.append(f'the action "{action.name}"')
            record["action"] = action
        if held or (playing & paths and playing - paths):
            # A strip that also moves the body plays on, under curves that hold the face's keys at 0.
            zeros = [Curve(path, np.zeros(1), np.zeros(1)) for path in sorted(held)]
            rest = write_action(keys, f"{keys.user.name} Unbaked", zeros, keeping=playing - paths)
            rest[CLIP] = take or rest.name
        elif playing & paths:
            assign_action(keys, None)
        for each in (*tracks, *drivers):
            each.mute = True
        stopped += [f'the track "{track.name}"' for track in tracks] + ["the keys' drivers"] * bool(drivers)
        record["tracks"] = [*record.get("tracks", ()), *(track.name for track in tracks)]
        record["drivers"] = [*record.get("drivers", ()), *(curve.data_path for curve in drivers)]
        if take and (record.get("action") or record["tracks"] or record["drivers"]):
            keys[_PROPERTY] = {
                **{name: value for name, value in record.items() if value},
                "format": FORMAT,
                "take": take,
            }
        for key in keys.key_blocks[1:]:
            if key.name in names:
                key.value = 0
    return list(dict.fromkeys(stopped))


def wake(keys: Key) -> None:
    """Switch the artist's tracks and drivers on again, once baked bones no longer replace them."""
    for each in _muted(keys):
        each.mute = False
    if keys.get(_PROPERTY):
        del keys[_PROPERTY]


def replay(undo: ExitStack, keys: Key, playing: Collection[Action]) -> None:
    """Until `undo` closes, the keys play what they did before they were baked, if that bake is still `playing`."""
    record = _read(keys)
    if record.get("take") not in playing:
        return
    for each in _muted(keys):
        change(undo, each, "mute", False)
    present = action_of(keys)
    if present is None or present.get(CLIP) in playing:
        undo.callback(_play, keys, present)
        _play(keys, record.get("action"))


def _play(keys: Key, action: Action | None) -> None:
    kept = action_of(keys), getattr(action_of(keys), "use_fake_user", False)
    assign_action(keys, action)
    if kept[0]:
        kept[0].use_fake_user = kept[1]


def _sort_tracks(keys: Key, paths: set[str]) -> tuple[list[Any], set[str]]:
    """The playing tracks that set only these paths, and those of the paths that the other tracks set."""
    tracks, held, playing = [], set(), playing_strips(keys)
    for track in keys.animation_data.nla_tracks if playing else ():
        strips: list[Any] = [strip for strip in track.strips if strip in playing]
        own = {c.data_path for strip in strips for c in slot_curves(strip.action, slot_of(strip))}
        if own and own <= paths:
            tracks.append(track)
        else:
            held |= own & paths
    return tracks, held


def _muted(keys: Key) -> list[Any]:
    record, animation = _read(keys), keys.animation_data
    if not record or not animation:
        return []
    tracks = [track for track in animation.nla_tracks if track.name in record.get("tracks", ())]
    return [*tracks, *(curve for curve in animation.drivers if curve.data_path in record.get("drivers", ()))]


def _read(keys: Key) -> dict[str, Any]:
    record = dict(keys.get(_PROPERTY, {}))
    require_known_format(record.get("format", FORMAT), FORMAT, f'"{keys.user.name}" was baked')
    return record
