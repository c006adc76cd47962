"""Undo what Blender's importers change in a file's clips, so that an export reproduces them."""

import math
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import bpy
import numpy as np

from ...formats.gltf.pointers import EXTENSION, read_pointers
from ..animation.actions import CLIP, all_curves, clip_of, read_curve
from ..animation.playing import action_of
from ..armature.new_bones import editing
from ..character import keys_of


def name_gltf_clips(names: Sequence[str]) -> None:
    """Record each clip's full name on the actions whose names Blender truncated."""
    for action in (action for action in bpy.data.actions if action.name not in names):
        if len(longer := [name for name in names if name.startswith(action.name)]) == 1:
            action[CLIP] = longer[0]


def pointer_curves(path: Path, gltf: dict[str, Any]) -> list[dict[str, Any]]:
    """The file's KHR_animation_pointer curves, which Blender's exporter writes only in modes that lose clips."""
    from io_scene_gltf2.io.imp.gltf2_io_binary import BinaryData  # Blender's glTF add-on
    from io_scene_gltf2.io.imp.gltf2_io_gltf import glTFImporter

    if EXTENSION not in gltf.get("extensionsUsed", ()):
        return []
    source = glTFImporter(str(path.absolute()), {"import_user_extensions": []})
    source.read()
    return list(read_pointers(gltf, lambda index: BinaryData.decode_accessor(source, index)))


def mend_skinned_nodes(gltf: dict[str, Any]) -> None:
    """Where a skinned mesh's keys are animated, the importer gives its name and extras to an empty beside it."""
    nodes, objects = gltf.get("nodes", ()), bpy.data.objects
    names = {node.get("name") for node in nodes}
    for node in (node for node in nodes if "skin" in node and "mesh" in node):
        empty, data = objects.get(node.get("name", "")), gltf["meshes"][node["mesh"]].get("name")
        meshes = [obj for obj in objects if obj.type == "MESH" and obj.data.name == data and obj.name not in names]
        if empty and empty.type == "EMPTY" and not empty.children and len(meshes) == 1:
            for name, value in empty.items():
                meshes[0][name] = value
            objects.remove(empty)
            meshes[0].name = node["name"]


def name_fbx_clips(takes: Sequence[str]) -> None:
    """Blender makes an action `owner|take|layer` for each owner and take, and plays each owner's first."""
    owners: list[Any] = [
        each for obj in bpy.data.objects for each in (obj, obj.data, keys_of(obj)) if each and action_of(each)
    ]
    used: dict[str, set[str]] = {owner.name: set() for owner in owners}
    pairs = [(owner, take) for owner in used for take in takes]
    for action in sorted(bpy.data.actions, key=lambda action: action.session_uid):
        stem, _, number = action.name.rpartition(".")
        shown = stem if stem and len(number) == 3 and number.isdigit() else action.name
        whole = [pair for pair in pairs if f"{action.name}|".startswith("{}|{}|".format(*pair))]
        cut = [pair for pair in pairs if "{}|{}|".format(*pair).startswith(shown) and pair[1] not in used[pair[0]]]
        for owner, take in sorted(whole, key=lambda pair: -len(pair[1]))[:1] or cut[:1]:
            action[CLIP] = take
            used[owner].add(take)
    playing = {each: clip_of(each.animation_data.action) for each in owners}
    first = next((take for take in takes if take in playing.values()), None)
    for each, clip in playing.items():
        if first and clip != first:
            each.animation_data.action = None


def free_moving_bones() -> None:
    """The FBX importer connects a bone that its parent points straight at, and then ignores its location."""
    curves = (curve for action in bpy.data.actions for curve in all_curves(action))
    locations = [read_curve(curve) for curve in curves if curve.data_path.endswith("].location")]
    for armature in (obj for obj in bpy.context.scene.objects if obj.pose):
        bones = {bone.path_from_id("location"): bone for bone in armature.pose.bones if bone.bone.use_connect}
        moving = {
            bones[curve.data_path].name
            for curve in locations
            if curve.data_path in bones and np.abs(curve.values).max(initial=0) > 1e-3 * bones[curve.data_path].length
        }
        if moving:
            with editing(armature):
                for name in moving:
                    armature.data.edit_bones[name].use_connect = False


def show_playing_clip(first_frame: int) -> None:
    """`first_frame` is where the importer puts time 0."""
    scene = bpy.context.scene
    ends = [action.frame_range[1] for action in bpy.data.actions]
    scene.frame_start, scene.frame_end = first_frame, max(math.ceil(max(ends) - 1e-3), first_frame + 1)
    scene.frame_set(first_frame)
