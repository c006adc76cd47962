"""Write a .glb or .fbx that plays as the scene does.

Blender's exporters write the scene at rest. Each clip is then sampled as Blender evaluates it, whatever actions,
strips, drivers and constraints take part, and added to the file.
"""

import json
from collections.abc import Iterable, Iterator, Sequence
from contextlib import ExitStack
from dataclasses import replace
from pathlib import Path
from typing import Any

import bpy
import numpy as np
from bpy.types import ID, Object

from ...formats.gltf.glb import Glb
from ...formats.gltf.glb_scenes import finish_glb
from ...solver.animation.clips import Clip, Joint, Samples, Stage, StageObject
from ...solver.errors import FacewrightError
from ...solver.keys.regions import names_an_expression
from ..animation import clips
from ..animation.layers import read_base_pose
from ..animation.performances import frames_per_second
from ..animation.sampling import sample
from ..armature.armatures import ROLE, armature_of, moving_parent, skinning_armature
from ..armature.bone_channels import channel_properties, read_pose, set_pose
from ..character import keys_of
from ..keys.identity import identity_keys
from ..mesh.meshes import keys_above_basis
from ..modes import object_mode
from ..visibility import change, reveal, shown_objects
from .blender_files import REMARKS, call_file_operator
from .stand_ins import exportable_meshes

_GLTF_OPTIONS = {
    **dict.fromkeys(
        ("use_active_scene", "export_extras", "export_attributes", "export_cameras", "export_lights"), True
    ),
    **dict.fromkeys(("export_animations", "export_morph_normal", "export_rest_position_armature"), False),
    "export_current_frame": True,
    "export_all_influences": True,  # by default, a vertex would lose all but four of its bones
}
_FBX_OPTIONS = {
    # Applying modifiers would drop the keys.
    **dict.fromkeys(("use_mesh_modifiers", "bake_anim", "add_leaf_bones"), False),
    **{"use_custom_props": True, "path_mode": "COPY", "embed_textures": True},
    "mesh_smooth_type": "FACE",  # Unity needs it to work out blend shapes' normals
}


def write_export(path: Path, scratch: Path, selected_only: bool = False) -> None:
    """Write to `scratch` what is to become `path`. The scene is left as it was."""
    exported = _exported_objects(selected_only)
    objects = list(dict.fromkeys([*exported, *_instanced(exported)]))
    owners = clips.influences(objects)
    parts = clips.playing_parts(owners)
    name, stored = clips.playing_name(parts), clips.stored_clips(owners)
    timeline = clips.timeline(name, parts, owners)
    with ExitStack() as undo:
        undo.enter_context(object_mode(bpy.context))
        resting = {obj for obj in objects if obj.pose and obj.data.pose_position == "REST"}
        _prepare(undo, exported, objects)
        playing = timeline and sample(objects, timeline.frames)
        keyed = set(clips.keyed_channels([*parts, *(part for own in stored.values() for part in own)], objects))
        _rest(undo, objects, owners, {joint for joint, _ in keyed}, resting, timeline.frames[0] if timeline else None)
        idle = sample(objects, np.array([bpy.context.scene.frame_current_final]))
        stage = _stage(objects, idle)

        def sampled() -> Iterator[Clip]:
            if timeline and playing:
                yield _clip(name, timeline, playing, stage.rest, parts, objects)
            for other, own in stored.items():
                if (other != name or not timeline) and (own_timeline := clips.timeline(other, own)):
                    with ExitStack() as restore:
                        for part in own:
                            clips.play_only(restore, part.owner, part.action, part.slot)
                        samples = sample(objects, own_timeline.frames)
                    yield _clip(other, own_timeline, samples, idle, own, objects)

        (_write_glb if path.suffix.lower() == ".glb" else _write_fbx)(path, scratch, exported, stage, sampled())


def _exported_objects(selected_only: bool) -> list[Object]:
    """The shown or selected objects, with their armatures and parent empties, hidden or not."""
    chosen = list(bpy.context.selected_objects) if selected_only else shown_objects()
    if not chosen:
        raise FacewrightError(f"There is nothing to export: no object is {'selected' if selected_only else 'shown'}")
    armatures = [armature for obj in chosen if (armature := armature_of(obj))]
    above = [] if selected_only else [each for obj in (*chosen, *armatures) for each in _ancestors(obj)]
    return list(dict.fromkeys([*chosen, *armatures, *(obj for obj in above if obj.type in ("EMPTY", "ARMATURE"))]))


def _ancestors(obj: Object) -> list[Object]:
    return [obj.parent, *_ancestors(obj.parent)] if obj.parent else []


def _instanced(objects: Iterable[Object]) -> Iterator[Object]:
    for obj in objects:
        if obj.instance_type == "COLLECTION" and obj.instance_collection:
            yield from obj.instance_collection.all_objects
            yield from _instanced(obj.instance_collection.all_objects)


def _prepare(undo: ExitStack, exported: Sequence[Object], objects: Sequence[Object]) -> None:
    """Make Blender evaluate the objects, and make `undo` restore their transforms, poses and key values."""
    scene = bpy.context.scene
    undo.callback(bpy.context.view_layer.update)
    for obj in objects:
        values = [(key, "value") for key in keys_of(obj).key_blocks] if keys_of(obj) else []
        values += [(each, name) for each in (obj, *getattr(obj.pose, "bones", ())) for name in channel_properties(each)]
        undo.callback(_restore, [(owner, name, np.array(getattr(owner, name)).tolist()) for owner, name in values])
    undo.callback(scene.frame_set, scene.frame_current, subframe=scene.frame_subframe)
    for obj in dict.fromkeys(each for own in exported for each in (own, *_ancestors(own))):
        reveal(undo, obj)
    for obj in (obj for obj in objects if obj.pose):
        change(undo, obj.data, "pose_position", "POSE")


def _restore(values: list[tuple[Any, str, Any]]) -> None:
    for owner, name, value in values:
        if np.array(getattr(owner, name)).tolist() != value:
            setattr(owner, name, value)


def _rest(
    undo: ExitStack,
    objects: Sequence[Object],
    owners: Sequence[ID],
    animated: set[Joint],
    resting: set[Object],
    first_frame: float | None,
) -> None:
    """Stop all animation. Objects stay where it starts; the face, and bones that clips move, go back to neutral."""
    identity = {key for obj in objects if obj.type == "MESH" for key in identity_keys(obj)}
    if first_frame is not None:
        bpy.context.scene.frame_set(int(first_frame // 1), subframe=float(first_frame % 1))
    for owner in owners:
        clips.play_only(undo, owner)
    for obj in objects:
        for key in keys_above_basis(obj):
            key.value *= key in identity
        bones = [
            bone
            for bone in getattr(obj.pose, "bones", ())
            if obj in resting or ROLE in bone.bone or Joint(obj.name, bone.name) in animated
        ]
        set_pose(bones, read_base_pose(bones), read_pose(bones))
    bpy.context.view_layer.update()


def _stage(objects: Sequence[Object], idle: Samples) -> Stage:
    placed = {}
    leaders: dict[Joint, Joint] = {}
    for obj in objects:
        offset = np.eye(4)
        if obj.instance_type == "COLLECTION" and obj.instance_collection:
            offset[:3, 3] = -np.array(obj.instance_collection.instance_offset)
        ancestors = frozenset(each.name for each in _ancestors(obj))
        placed[obj.name] = StageObject(obj.type, ancestors, obj.type == "MESH" and bool(skinning_armature(obj)), offset)
        followers = [bone for bone in getattr(obj.pose, "bones", ()) if moving_parent(bone) != bone.parent]
        leaders |= {Joint(obj.name, bone.name): Joint(obj.name, moving_parent(bone).name) for bone in followers}
    # A control may still drive an expression away from 0, so expressions are zeroed here too.
    weights = {
        obj: {name: value * (not names_an_expression(name)) for name, value in own.items()}
        for obj, own in idle.weights.items()
    }
    return Stage(placed, replace(idle, weights=weights), leaders)


def _clip(
    name: str,
    timeline: clips.Timeline,
    samples: Samples,
    idle: Samples,
    parts: list[clips.ClipPart],
    objects: list[Object],
) -> Clip:
    assert bpy.context.scene
    times = (timeline.frames - timeline.start) / frames_per_second(bpy.context.scene)
    return Clip(name, times, timeline.at_keyframes, samples, idle, frozenset(clips.keyed_channels(parts, objects)))


def _is_private(name: str) -> bool:
    """Whether a custom property is Facewright's record or some add-on's settings, and not the artist's."""
    kinds = (bpy.types.Scene, bpy.types.Object, bpy.types.Mesh, bpy.types.Material, bpy.types.Bone, bpy.types.PoseBone)
    properties = (kind.bl_rna.properties.get(name) for kind in kinds)
    return name.startswith("facewright") or any(each and each.is_runtime for each in properties)


def _export(path: Path, scratch: Path, objects: Sequence[Object], exporter: str, options: dict[str, Any]) -> None:
    with ExitStack() as undo:
        chosen = bpy.data.collections.new(bpy.context.scene.name)
        undo.callback(bpy.data.collections.remove, chosen)
        for obj in objects:
            chosen.objects.link(obj)
        undo.enter_context(exportable_meshes(objects))
        call_file_operator("write", path, scratch, ("export_scene", exporter, {**options, "collection": chosen.name}))


def _write_glb(path: Path, scratch: Path, objects: Sequence[Object], stage: Stage, made: Iterator[Clip]) -> None:
    kept = json.loads(bpy.context.scene.get(REMARKS, "{}"))
    _export(path, scratch, objects, "gltf", {**_GLTF_OPTIONS, "export_tangents": kept.get("tangents", False)})
    glb = Glb(scratch.read_bytes())
    finish_glb(glb, stage, made, kept, _is_private)
    scratch.write_bytes(glb.content())


def _write_fbx(path: Path, scratch: Path, objects: Sequence[Object], stage: Stage, made: Iterator[Clip]) -> None:
    """The file's unit is the scene's, or the centimetre if the character's root has scale 0.01."""
    from .fbx_files import read_fbx, write_fbx  # these need Blender's FBX add-on
    from .fbx_scenes import finish_fbx

    units = bpy.context.scene.unit_settings
    centimetres = 100 * (1 if units.system == "NONE" else units.scale_length)
    largest = max(objects, key=lambda obj: len(obj.data.vertices) if obj.type == "MESH" else -1)
    in_centimetres = np.allclose(
        np.abs([largest, *_ancestors(largest)][-1].matrix_world.to_scale()[:]) * centimetres, 1
    )
    options = {**_FBX_OPTIONS, "apply_scale_options": "FBX_SCALE_NONE" if in_centimetres else "FBX_SCALE_ALL"}
    _export(path, scratch, objects, "fbx", options)
    root, version = read_fbx(scratch)
    finish_fbx(root, stage, made, centimetres if in_centimetres else 1, _is_private)
    write_fbx(scratch, root, version)
