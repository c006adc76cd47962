"""Corrective keys that hold the residual of a bake to bones."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
from bpy.types import Object

from ...solver.arrays import Floats
from ...solver.head import Shapes
from ..animation.actions import CLIP, write_action
from ..animation.performances import slider_curves
from ..animation.playing import action_of, playing_curves
from ..armature.armatures import armature_of
from ..armature.new_bones import unused_names
from ..armature.puppet import at_rest
from ..character import distinct_keys, keys_of
from ..mesh.meshes import mesh_of, read_head
from ..records.key_record import BONES_STEP, read_record, untouched_keys
from .shape_keys import write_shapes

PREFIX = "fix:"


def correctives_in(objects: Sequence[Object]) -> set[str]:
    return {name for obj in objects for name, entry in read_record(mesh_of(obj)).items() if entry.step == BONES_STEP}


def stale_correctives(obj: Object) -> list[str]:
    """The correctives of an earlier bake, unless the artist has edited them."""
    return [name for name, step in untouched_keys(mesh_of(obj)).items() if step == BONES_STEP]


def write_correctives(
    objects: Sequence[Object], fixes: Shapes, frames: Floats, values: Mapping[str, Floats]
) -> list[str]:
    """`fixes` are named after their keys, and are animated with those keys' `values`."""
    taken = {key.name for obj in objects if keys_of(obj) for key in obj.data.shape_keys.key_blocks}
    names = unused_names([PREFIX + name for name in fixes.names], taken)
    with at_rest(objects):
        written = write_shapes(read_head(objects), replace(fixes, names=tuple(names)), BONES_STEP)
    tracks = {new: values[name] for new, name in zip(names, fixes.names, strict=True)}
    play_correctives([obj for obj in objects if obj.name in written.objects], frames, tracks)
    return written.keys


def play_correctives(objects: Sequence[Object], frames: Floats, tracks: Mapping[str, Floats]) -> None:
    """Keep correctives in step with a new action of the bones: those without a track stay at 0."""
    at_zero = frames[:1], np.zeros(1)
    for keys, obj in distinct_keys([obj for obj in objects if correctives_in([obj]) and not obj.data.library]).items():
        blocks: list[Any] = [keys.key_blocks[name] for name in sorted(correctives_in([obj]))]
        own = {key.name: (frames, tracks[key.name]) if key.name in tracks else at_zero for key in blocks}
        for key in blocks:
            key.slider_min, key.slider_max = min(*own[key.name][1], 0), max(*own[key.name][1], 1)
        others = {curve.data_path for curve in playing_curves(keys)} - {key.path_from_id("value") for key in blocks}
        action = write_action(keys, f"{obj.name} Correctives", slider_curves(keys, own), keeping=others)
        if (armature := armature_of(obj)) and action_of(armature):
            action[CLIP] = action_of(armature)
