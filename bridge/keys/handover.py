"""Move a character's sliders, with all that animates them and all that they drive, to another mesh."""

import math
from collections.abc import Iterator
from typing import Any

import bpy
from bpy.types import FCurve, Key, Object

from ...solver.keys.names import driving_keys
from ..animation.actions import assign_action
from ..animation.playing import slot_of
from ..character import keys_of, orphans
from ..mesh.meshes import mesh_of
from ..records.key_record import ARTISTS, LEVEL_STEP, REFINE_STEP, TRANSFER_STEP, read_record, recording
from ..records.rig_record import pass_rig_record
from .drivers import driver_of, drivers_of, driving_sliders, is_own_driver, key_at, link_keys, own_driver_of
from .identity import identity_keys
from .shape_keys import require_writable

_DRIVEN_DATA = (
    "objects",
    "shape_keys",
    "meshes",
    "armatures",
    "materials",
    "node_groups",
    "lights",
    "cameras",
    "scenes",
)
# Set in this order, no setting changes an earlier one.
_STRIP_SETTINGS = (
    *("use_sync_length", "action_frame_start", "action_frame_end", "scale", "repeat", "frame_start_ui", "blend_type"),
    *("extrapolation", "use_auto_blend", "blend_in", "blend_out", "use_reverse", "mute", "influence"),
)


def take_over(successor: Object, old: Key) -> list[str]:
    """Move the `old` sliders to `successor`, and return their names. Their former mesh, if any, then follows them."""
    former = next((obj for obj in bpy.context.scene.objects if keys_of(obj) == old), None)
    for obj in filter(None, (successor, former)):
        require_writable(obj)
    keys, identity = keys_of(successor), identity_keys(former) if former else []
    pairs = _pairs(successor, old, [key for key in old.key_blocks[1:] if key not in identity])
    for source, slider in pairs.items():
        if own_driver_of(slider):
            slider.driver_remove("value")
        slider.slider_min, slider.slider_max, slider.value = source.slider_min, source.slider_max, source.value
        if (curve := driver_of(source)) and not driver_of(slider):
            (keys.animation_data or keys.animation_data_create()).drivers.from_existing(src_driver=curve)
    for target in (target for curve in _every_driver() for each in curve.driver.variables for target in each.targets):
        source = key_at(target.id, target.data_path) if target.id else None
        if source and source.id_data == old and source.name in keys.key_blocks:
            target.id_type, target.id, target.data_path = "KEY", keys, source.path_from_id("value")
    has_its_own = len(pairs) < sum(not own_driver_of(key) for key in old.key_blocks[1:])
    _move_animation(old, keys, shared=has_its_own and former is not None)
    _set_steps(successor, {LEVEL_STEP}, REFINE_STEP)
    if former:
        for source in pairs:
            source.driver_remove("value")
        link_keys([former, successor], successor.name, {source.name for source in pairs}, despite_animation=True)
        _set_steps(former, {TRANSFER_STEP, REFINE_STEP}, LEVEL_STEP)
        pass_rig_record(former, successor)
    return [slider.name for slider in pairs.values()]


def adopt_orphans() -> None:
    """Where a head was deleted or joined to one of its parts, the mesh that is now the face takes its sliders."""
    for old, successor in orphans().items():
        is_level = any(entry.step == LEVEL_STEP for entry in read_record(mesh_of(successor)).values())
        has_all = set(keys_of(successor).key_blocks.keys()[1:]) >= set(old.key_blocks.keys()[1:])
        is_joined = has_all and len(successor.data.vertices) > len(old.reference_key.points)
        if successor.is_editable and successor.data.is_editable and (is_level or is_joined):
            take_over(successor, old)


def _pairs(successor: Object, old: Key, candidates: list[Any]) -> dict[Any, Any]:
    """Each old slider's new one. A slider that moves only other meshes is added as a key that moves nothing."""
    blocks = keys_of(successor).key_blocks
    followed = {source for curve in _every_driver() if is_own_driver(curve) for source in driving_sliders(curve)}
    pairs = {}
    with recording(mesh_of(successor)) as record:
        for source in (key for key in candidates if not own_driver_of(key)):
            if source.name not in blocks and source in followed:
                key = _follower(blocks, source) or successor.shape_key_add(name=source.name, from_mix=False)
                key.name = source.name
                record.note(key, REFINE_STEP)
            if source.name in blocks:
                pairs[source] = blocks[source.name]
    return pairs


def _follower(blocks: Any, slider: Any) -> Any:
    """The key that a slider drives under another name, as it does after it was renamed."""
    drivers = ((key, own_driver_of(key)) for key in blocks[1:] if not driving_keys(key.name))
    return next((key for key, curve in drivers if curve and driving_sliders(curve) == [slider]), None)


def _move_animation(old: Key, new: Key, shared: bool) -> None:
    """If the old mesh has keys of its own, such as a body's, it goes on playing the same actions."""
    if not (source := old.animation_data):
        return
    target = new.animation_data or new.animation_data_create()
    if source.action:
        assign_action(new, source.action)
        if slot_of(source):
            target.action_slot = source.action_slot
    for name in ("action_blend_type", "action_extrapolation", "action_influence", "use_nla"):
        setattr(target, name, getattr(source, name))
    for track in source.nla_tracks:
        copy = target.nla_tracks.new()
        strips: list[Any] = [strip for strip in track.strips if strip.action]
        for strip in strips:
            made = copy.strips.new(strip.name, math.ceil(strip.frame_start), strip.action)
            if slot_of(strip):
                made.action_slot = strip.action_slot
            for name in _STRIP_SETTINGS:
                setattr(made, name, getattr(strip, name))
        copy.name, copy.mute, copy.lock = track.name, track.mute, track.lock
    if not shared:
        source.action = None
        for track in list(source.nla_tracks):
            source.nla_tracks.remove(track)


def _set_steps(obj: Object, old: set[str], new: str) -> None:
    with recording(mesh_of(obj)) as record:
        record.entries |= {
            name: entry._replace(step=new) for name, entry in record.entries.items() if entry.step in old
        }
        if new == LEVEL_STEP and not record.entries:
            record.entries[keys_of(obj).key_blocks[1].name] = ARTISTS._replace(step=new)


def _every_driver() -> Iterator[FCurve]:
    blocks = [block for kind in _DRIVEN_DATA for block in getattr(bpy.data, kind) if block.is_editable]
    for block in (*blocks, *filter(None, (getattr(block, "node_tree", None) for block in blocks))):
        yield from drivers_of(block)
