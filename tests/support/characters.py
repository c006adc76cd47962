"""The sample head as a working character: a body with an arm, an armature that moves, and an artist's own keys."""

import json
from pathlib import Path

import bpy
import numpy as np
from scipy.spatial import cKDTree

from facewright.bridge.files.blender_files import fbx_light_workaround
from support.bone_rigs import add_key, add_mesh, select, shown, tube
from support.slider_rigs import write_take

PARTS = ("Head", "Eyes", "Teeth", "Tongue", "Lashes", "Brows")
FEW = "jawOpen, eyeBlinkLeft, eyeBlinkRight, mouthSmileLeft, mouthSmileRight, eyeLookInLeft"


def run(operator, **options):
    getattr(bpy.ops.facewright, operator)(**options)
    return json.loads(bpy.context.scene.facewright.report or "{}")


def rig(keys=FEW, **options):
    return run("rig_face", **{"key_sets": set(), "single_keys": keys, "reference": "average", **options})


def meshes():
    return [obj for obj in bpy.context.scene.objects if obj.type == "MESH"]


def blocks(name="Head"):
    return bpy.data.objects[name].data.shape_keys.key_blocks


def add_head():
    """Selected, with the skin active."""
    run("add_sample_head")
    return bpy.data.objects["Head"]


def add_character():
    """With an arm that has a key "Muscular", on the bones spine, skull and arm. Returns the armature."""
    head = add_head()
    vertices, faces = tube()
    arm = add_mesh("Arm", vertices[:, [2, 0, 1]] + [0.15, 0.08, -0.3], faces)
    add_key(arm, "Muscular", 0.2 * vertices[:, [2, 0, 1]] * [0, 1, 1])
    armature = bpy.data.objects.new("Rig", bpy.data.armatures.new("Rig"))
    bpy.context.collection.objects.link(armature)
    select(armature)
    bpy.ops.object.mode_set(mode="EDIT")
    bones = armature.data.edit_bones
    for name, start, end, parent in [
        ("spine", (0, 0.08, -0.6), (0, 0.08, -0.3), None),
        ("skull", (0, 0.08, -0.08), (0, 0.07, 0.1), "spine"),
        ("arm", (0.15, 0.08, -0.3), (0.35, 0.08, -0.3), "spine"),
    ]:
        bone = bones.new(name)
        bone.head, bone.tail, bone.roll, bone.parent = start, end, 0.3, bones.get(parent or "")
    bpy.ops.object.mode_set(mode="OBJECT")
    for obj in meshes():
        obj.vertex_groups.new(name="arm" if obj == arm else "skull").add(range(len(obj.data.vertices)), 1, "REPLACE")
        obj.modifiers.new("Armature", "ARMATURE").object = obj.parent = armature
    select(*meshes(), head)
    return armature


def animate(owner, path, values, index=-1):
    """Keyframe a property, from values by frame."""
    for frame, value in values.items():
        if index < 0:
            setattr(owner, path, value)
        else:
            getattr(owner, path)[index] = value
        owner.keyframe_insert(path, index=index, frame=frame)


def swing(armature, name="Wave", frames=20, bone="arm", angle=1.0):
    """Play a new action that turns one bone."""
    armature.animation_data_create().action = None
    armature.pose.bones[bone].rotation_mode = "XYZ"
    animate(armature.pose.bones[bone], "rotation_euler", {1: 0, frames // 2: angle, frames: angle / 3}, index=2)
    action = armature.animation_data.action
    action.name, action.use_fake_user = name, True
    return action


def drive(key, source, path, expression="x"):
    driver = key.driver_add("value").driver
    variable = driver.variables.new()
    variable.name, driver.expression = "x", expression
    variable.targets[0].id_type, variable.targets[0].id, variable.targets[0].data_path = source.id_type, source, path
    return driver


def capture(folder, rows=41, options=None, **columns):
    """Play a take of 60 rows a second. A column is one value, or one for each row."""
    columns = {name: np.broadcast_to(values, rows) for name, values in columns.items()}
    path = write_take(Path(folder, "take.csv"), columns, 36000 * 60 + 40 + np.arange(rows))
    return run("import_capture", filepath=str(path), **options or {})


def at(frame, *objects):
    bpy.context.scene.frame_set(int(frame // 1), subframe=float(frame % 1))
    return shown(*(bpy.data.objects[obj] if isinstance(obj, str) else obj for obj in objects or meshes()))


def far(offsets):
    """The longest offset, in millimetres."""
    return 1000 * float(np.linalg.norm(offsets, axis=-1).max())


def apart(a, b):
    """The same between two sets of points, which exporters split and reorder."""
    return 1000 * max(cKDTree(a).query(b)[0].max(), cKDTree(b).query(a)[0].max())


def export(path, **options):
    run("export_character", filepath=str(path), **options)
    return path


def reimport(path):
    """With Blender's own importer alone. The file's time 0 is at frame 0."""
    bpy.ops.wm.read_homefile(use_empty=True, use_factory_startup=True)
    if path.suffix == ".glb":
        bpy.ops.import_scene.gltf(filepath=str(path), disable_bone_shape=True)
    else:
        with fbx_light_workaround():
            bpy.ops.import_scene.fbx(filepath=str(path), anim_offset=0)


def export_error(path, seconds):
    """How far the file is from the scene at these times, in millimetres. The file's scene is left open."""
    scene = bpy.context.scene
    expected = [at(scene.frame_start + time * scene.render.fps) for time in seconds]
    reimport(export(path))
    return max(apart(at(time * bpy.context.scene.render.fps), own) for time, own in zip(seconds, expected, strict=True))
