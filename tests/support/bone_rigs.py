"""A small skinned tube for the bone tests, and ways to look at it that share no code with the add-on."""

import bpy
import numpy as np
from mathutils import Quaternion

BONES = ("root", "lower", "upper", 'tip "1"', "side")


def select(*objects):
    """The last becomes the active one."""
    for obj in bpy.context.scene.objects:
        obj.select_set(obj in objects)
    bpy.context.view_layer.objects.active = objects[-1]


def add_mesh(name, vertices, faces):
    obj = bpy.data.objects.new(name, bpy.data.meshes.new(name))
    obj.data.from_pydata(np.asarray(vertices).tolist(), [], [list(face) for face in faces])
    bpy.context.collection.objects.link(obj)
    return obj


def faces_of(obj):
    return [polygon.vertices[:] for polygon in obj.data.polygons]


def tube(rings=30, sides=16):
    """0.2 m tall, and lumpy enough that no two poses look alike."""
    height, angle = np.meshgrid(np.linspace(0, 0.2, rings), np.arange(sides) * 2 * np.pi / sides, indexing="ij")
    radius = 0.025 + 0.005 * np.sin(2 * angle + 30 * height) + 0.003 * np.cos(70 * height)
    vertices = np.stack([radius * np.cos(angle), radius * np.sin(angle), height], -1).reshape(-1, 3)
    grid = np.arange(rings * sides).reshape(rings, sides)
    following = np.roll(grid, -1, 1)
    return vertices, np.stack([grid[:-1], following[:-1], following[1:], grid[1:]], -1).reshape(-1, 4).tolist()


def add_tube(connected=False, **shape):
    """The mesh and its armature: a chain of four bones, and one on the side."""
    vertices, faces = tube(**shape)
    mesh, armature = add_mesh("Tube", vertices, faces), bpy.data.objects.new("Rig", bpy.data.armatures.new("Rig"))
    bpy.context.collection.objects.link(armature)
    select(armature)
    bpy.ops.object.mode_set(mode="EDIT")
    bones = armature.data.edit_bones
    for level, name in enumerate(BONES):
        bone = bones.new(name)
        ends = (
            [(0, 0, 0.05 * level), (0, 0, 0.05 * level + 0.05)] if level < 4 else [(0.01, 0, 0.1), (0.04, 0.01, 0.11)]
        )
        bone.head, bone.tail, bone.roll = *ends, 0.4 * level
        bone.parent = bones[BONES[level - 1 if level < 4 else 1]] if level else None
        bone.use_connect = connected and 0 < level < 4
    bpy.ops.object.mode_set(mode="OBJECT")
    reach = [1 - np.abs(vertices[:, 2].clip(0.025, 0.175) - 0.025 - 0.05 * level) / 0.05 for level in range(4)]
    reach.append(2 - np.linalg.norm(vertices - [0.025, 0, 0.1], axis=1) / 0.015)
    for name, weights in zip(BONES, reach, strict=True):
        group = mesh.vertex_groups.new(name=name)
        for row in np.flatnonzero(weights > 1e-6):
            group.add([int(row)], min(weights[row], 1), "REPLACE")
    mesh.modifiers.new("Armature", "ARMATURE").object = mesh.parent = armature
    select(mesh)
    return mesh, armature


def shown(*objects):
    """World-space vertices as Blender evaluates them."""
    blocks = []
    for obj in objects:
        seen = obj.evaluated_get(bpy.context.evaluated_depsgraph_get())
        flat, matrix = np.empty(3 * len(seen.data.vertices), np.float32), np.array(seen.matrix_world)
        seen.data.vertices.foreach_get("co", flat)
        blocks.append(flat.reshape(-1, 3) @ matrix[:3, :3].T + matrix[:3, 3])
    return np.concatenate(blocks)


def at_frame(frame, *objects):
    bpy.context.scene.frame_set(frame)
    return shown(*objects)


def mm(a, b):
    return 1000 * np.sqrt(((a - b) ** 2).sum(-1).mean())


def pose_randomly(armature, seed, size=1.0, names=None):
    """Only on the channels that are not locked."""
    random = np.random.default_rng(seed)
    for bone in armature.pose.bones:
        if names is None or bone.name in names:
            move, turn, grow = random.uniform(-size, size, (3, 3))
            turn = 0.35 * turn * ~np.array(bone.lock_rotation)
            bone.location = 0.006 * move * ~np.array(bone.lock_location) * (not bone.bone.use_connect)
            bone.rotation_euler, bone.rotation_quaternion = turn, Quaternion(turn)
            bone.rotation_axis_angle = (np.linalg.norm(turn), *(turn if turn.any() else (0, 1, 0)))
            bone.scale = 1 + 0.15 * grow * ~np.array(bone.lock_scale)


def reset(armature):
    pose_randomly(armature, 0, size=0)


def add_posed_copy(mesh, armature, seed, name="Target", **how):
    """An unskinned copy of the mesh in a random pose; the armature goes back to rest."""
    pose_randomly(armature, seed, **how)
    target = add_mesh(name, shown(mesh), faces_of(mesh))
    reset(armature)
    return target


def add_key(obj, name, offsets):
    if not obj.data.shape_keys:
        obj.shape_key_add(name="Basis")
    key = obj.shape_key_add(name=name, from_mix=False)
    key.value = 0
    key.points.foreach_set("co", (np.array([v.co for v in obj.data.vertices]) + offsets).astype(np.float32).ravel())
    return key


def weights_of(obj):
    """{group: (n,)}"""
    weights = np.zeros((len(obj.vertex_groups), len(obj.data.vertices)))
    for vertex in obj.data.vertices:
        for member in vertex.groups:
            weights[member.group, vertex.index] = member.weight
    return dict(zip(obj.vertex_groups.keys(), weights, strict=True))


def markers(armature):
    return {marker.name: marker.frame for marker in armature.animation_data.action.pose_markers}
