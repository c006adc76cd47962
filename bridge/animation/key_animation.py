"""The keys that a bake replaces: what they do, and how they are animated."""

from collections.abc import Collection, Sequence
from contextlib import ExitStack
from typing import NamedTuple

import bpy
import numpy as np
from bpy.types import Object, ShapeKey

from ...solver.animation.clips import Joint
from ...solver.arrays import Floats
from ...solver.errors import FacewrightError
from ...solver.head import Head, Shapes
from ...solver.keys.regions import region_of
from ..armature.armatures import armature_of, skinning_armature
from ..character import distinct_keys, keys_of
from ..keys.correctives import correctives_in
from ..keys.drivers import driver_of
from ..keys.identity import identity_keys
from ..keys.shape_keys import read_shapes, remove_keys
from ..keys.silencing import artists_drivers, replay, value_paths
from ..mesh.meshes import mesh_of, object_spans, unshare
from ..mesh.vertex_groups import read_groups
from ..records.key_record import ARTISTS, has_record, read_record
from . import clips
from .actions import clip_of
from .playing import action_of
from .sampling import sample

MAX_FRAMES = 100_000


class Performance(NamedTuple):
    name: str
    frames: Floats
    values: Floats  # (frames, keys)


def keys_to_bake(objects: Sequence[Object]) -> tuple[list[str], list[str]]:
    """The names to bake, and those left alone: muted keys, identity keys and joint correctives."""
    baked: list[str] = []
    left: list[str] = []
    for keys, obj in reversed(distinct_keys(list(objects)).items()):
        shaping, correctives = identity_keys(obj), correctives_in([obj])
        for key in (key for key in keys.key_blocks[1:] if key.name not in correctives):
            (left if key.mute or key in shaping or _is_joint_corrective(key) else baked).append(key.name)
    if any(has_record(mesh_of(obj)) for obj in objects) and not facial_keys(objects) & set(baked):
        left += baked  # the face's keys were dropped, and those that remain are the body's
    return [name for name in dict.fromkeys(baked) if name not in left], list(dict.fromkeys(left))


def facial_keys(objects: Sequence[Object]) -> set[str]:
    """The keys that Facewright made, or that are named after a part of the face."""
    ours = {name for obj in objects for name, entry in read_record(mesh_of(obj)).items() if entry.step != ARTISTS.step}
    return ours | {key.name for obj in objects for key in keys_of(obj).key_blocks[1:] if region_of(key.name) != "Other"}


def _is_joint_corrective(key: ShapeKey) -> bool:
    """It is driven by a bone that deforms, and so goes on working whatever moves that bone."""
    curve = driver_of(key)
    for variable in curve.driver.variables if curve and not curve.mute else ():
        for target in (target for target in variable.targets if getattr(target.id, "pose", None)):
            named = (bone for bone in target.id.pose.bones if target.data_path.startswith(f"{bone.path_from_id()}."))
            bone = next(named, None) if variable.type == "SINGLE_PROP" else target.id.pose.bones.get(target.bone_target)
            if bone and bone.bone.use_deform and any(bone.name in obj.vertex_groups for obj in _users_of(key)):
                return True
    return False


def _users_of(key: ShapeKey) -> list[Object]:
    return [obj for obj in bpy.context.scene.objects if keys_of(obj) == key.id_data]


def read_masked_shapes(head: Head, names: Collection[str]) -> Shapes:
    """The keys at value 1, each limited by its vertex group, if it has one."""
    shapes = read_shapes(head, names)
    for obj, span in object_spans(head):
        inside = np.flatnonzero((shapes.rows >= span.start) & (shapes.rows < span.stop))
        blocks = keys_of(obj).key_blocks if keys_of(obj) else ()
        masked = [key for key in blocks if key.name in names and key.vertex_group in obj.vertex_groups]
        groups = list({key.vertex_group for key in masked})
        masks = read_groups(obj, groups)[shapes.rows[inside] - span.start]
        for key in masked:
            shapes.deltas[shapes.names.index(key.name), inside] *= masks[:, groups.index(key.vertex_group)].toarray()
    return shapes


def read_performance(objects: Sequence[Object], names: Sequence[str]) -> Performance | None:
    """The keys' values all through their animation, whatever mix of actions, strips and drivers sets them.

    Keys that an earlier bake has muted are read as they played before that bake.
    """
    owners, scene = distinct_keys(list(objects)), bpy.context.scene
    baked = [action for obj in objects if (armature := armature_of(obj)) and (action := action_of(armature))]
    with ExitStack() as undo:
        for keys in owners:
            replay(undo, keys, baked)
        paths = {keys: value_paths(keys, names) for keys in owners}
        parts = [
            part for part in clips.playing_parts(owners) if any(c.data_path in paths[part.owner] for c in part.curves)
        ]
        drivers = [curve for keys in owners for curve in artists_drivers(keys, paths[keys])]
        controls = clips.influences(
            target.id for c in drivers for each in c.driver.variables for target in each.targets
        )
        timeline = clips.timeline("Keys", [*parts, *clips.playing_parts(set(controls) - owners.keys())])
        ends = [*(timeline.frames[[0, -1]] if timeline else ()), *[scene.frame_start, scene.frame_end] * bool(drivers)]
        if not ends:
            return None
        if (count := int(np.ptp(ends)) + 1) > MAX_FRAMES:
            raise FacewrightError(f"The keys are animated over {count:,} frames: bake at most {MAX_FRAMES:,}")
        frames = _with_gaps_filled(np.union1d(timeline.frames[timeline.at_keyframes] if timeline else [], ends))
        values = np.zeros((len(frames), len(names)))
        for tracks in sample(list(owners.values()), frames, transforms=False).weights.values():
            for column, name in enumerate(names):
                if name in tracks and np.abs(tracks[name]).sum() > np.abs(values[:, column]).sum():
                    values[:, column] = tracks[name]
        action = next((part.action for part in parts if part.action == action_of(part.owner)), None)
    still = not (values.any() if action else np.ptp(values, axis=0).any())
    return None if still else Performance(clip_of(action) if action else "Keys", frames, values)


def _with_gaps_filled(keyframes: Floats) -> Floats:
    """Add whole frames only in gaps of over a frame: a take's rows are dense enough, and hold its peaks."""
    whole = np.arange(np.ceil(keyframes[0]), keyframes[-1])
    after = np.searchsorted(keyframes, whole, side="right")
    return np.unique(np.r_[keyframes, whole[keyframes[after] - keyframes[after - 1] > 1.01]].round(3))


def require_moving_together(armature: Object, objects: Sequence[Object]) -> None:
    """Bones deform in their armature's space, so they cannot pose a mesh that is animated apart from it."""
    skinned = [obj for obj in objects if skinning_armature(obj) == armature]
    movers = [owner for owner in clips.influences([*skinned, armature]) if isinstance(owner, Object)]
    if timeline := clips.timeline(armature.name, clips.playing_parts(movers)):
        seen = sample([*skinned, armature], timeline.frames[:: 1 + len(timeline.frames) // 16])
        for obj in skinned:
            relative = np.linalg.pinv(seen.world(Joint(obj.name))) @ seen.world(Joint(armature.name))
            if np.ptp(relative, axis=0).max() > 1e-3 * np.ptp(np.array(obj.bound_box), axis=0).max():
                raise FacewrightError(
                    f'"{obj.name}" is animated apart from its armature, so its bones would be left behind: '
                    f'animate "{armature.name}" instead'
                )


def drop_keys(obj: Object, names: Collection[str]) -> None:
    """Delete the keys, and the basis if nothing else is left. Another user of the mesh keeps them."""
    if names:
        unshare(obj)
    for _ in range(len(names)):
        present = [key.name for key in obj.data.shape_keys.key_blocks[1:] if key.name in names]
        if present:
            remove_keys(obj, present)
    if names and len(obj.data.shape_keys.key_blocks) == 1:
        obj.shape_key_remove(obj.data.shape_keys.key_blocks[0])
