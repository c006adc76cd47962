"""A tiny linked rig and takes for it: enough for sliders, capture and exports, with no solver involved."""

import bpy
import numpy as np

from facewright.bridge.keys.shape_keys import write_shapes
from facewright.bridge.mesh.meshes import add_mesh_object, read_head
from facewright.solver.head import Shapes

SKIN = np.array([(31, -3, 4), (-31, -3, 4), (-23, -8, -65), (23, -8, -65), (0, -11, -104)]) / 1000
TEETH = np.array([(-10, 0, -70), (10, 0, -70), (0, -5, -75)]) / 1000
EYE = np.array([(31, -2, 0), (33, 0, 0), (31, 0, 2)]) / 1000
# The vertices that each key moves, counted through Eye (0-2), Skin (3-7) and Teeth (8-10).
MOVED = {
    "eyeBlinkLeft": [3],
    "eyeBlinkRight": [4],
    "mouthSmileRight": [5],
    "mouthSmileLeft": [6],
    "mouthLeft": [5, 6],
    "mouthRight": [5, 6],
    "eyeLookInLeft": [0, 1, 2],
    "jawOpen": [7, 8, 9, 10],
    "mouthClose": [5, 6],
    "jawOpen~50": [7, 8],
    "jawOpen+mouthSmileLeft": [6],
}


def linked_rig(main="Skin"):
    """Eye, Skin and Teeth, selected, with the skin active. With `main=None` no driver links them."""
    objects = [
        add_mesh_object("Eye", EYE, np.array([[0, 1, 2]])),
        add_mesh_object("Skin", SKIN, np.array([[0, 1, 2], [0, 2, 3], [3, 2, 4]])),
        add_mesh_object("Teeth", TEETH, np.array([[0, 1, 2]])),
    ]
    deltas = {name: np.isin(np.arange(11), rows)[:, None] * [0, 0, -0.01] for name, rows in MOVED.items()}
    write_shapes(read_head(objects), Shapes.from_dense(deltas), "rig", main=main)
    for obj in objects:
        obj.select_set(True)
    bpy.context.view_layer.objects.active = objects[1]
    return objects


def add_armature(meshes, roll=0.7):
    """Bones "head" and "eye", which carry all the meshes, and the one named Eye."""
    rig = bpy.data.objects.new("Rig", bpy.data.armatures.new("Rig"))
    bpy.context.collection.objects.link(rig)
    active, bpy.context.view_layer.objects.active = bpy.context.active_object, rig
    bpy.ops.object.mode_set(mode="EDIT")
    for name, head, tail in [("head", (0, 0.05, -0.1), (0.02, 0, 0.1)), ("eye", (0.031, 0, 0), (0.04, -0.02, 0))]:
        bone = rig.data.edit_bones.new(name)
        bone.head, bone.tail, bone.roll = head, tail, roll
    rig.data.edit_bones["eye"].parent = rig.data.edit_bones["head"]
    bpy.ops.object.mode_set(mode="OBJECT")
    bpy.context.view_layer.objects.active = active
    for obj in meshes:
        obj.vertex_groups.new(name="eye" if obj.name == "Eye" else "head").add(range(len(obj.data.vertices)), 1, "ADD")
        obj.modifiers.new("Armature", "ARMATURE").object = obj.parent = rig
    return rig


def timecode(frame, rate):
    seconds, rest = divmod(frame, rate)
    return f"{seconds // 3600 % 24:02.0f}:{seconds // 60 % 60:02.0f}:{seconds % 60:02.0f}:{rest:06.3f}"


def write_take(path, columns, frames=None, rate=60):
    """By default, rows are half a second apart."""
    rows = list(zip(*columns.values(), strict=True))
    frames = [rate * (36000 + row / 2) + 14.25 for row in range(len(rows))] if frames is None else frames
    lines = [["Timecode", "BlendShapeCount", *columns]]
    lines += [[timecode(frame, rate), len(columns), *row] for frame, row in zip(frames, rows, strict=True)]
    path.write_text("".join(",".join(map(str, line)) + "\n" for line in lines), encoding="utf-8")
    return path


def posed(obj, frame):
    """World-space vertices at a frame, through keys, drivers and modifiers."""
    bpy.context.scene.frame_set(int(frame), subframe=frame % 1)
    final = obj.evaluated_get(bpy.context.evaluated_depsgraph_get())
    return np.array([final.matrix_world @ vertex.co for vertex in final.data.vertices])


def slider(obj, name, frame):
    bpy.context.scene.frame_set(int(frame), subframe=frame % 1)
    return obj.data.shape_keys.key_blocks[name].value
