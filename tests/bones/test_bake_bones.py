"""Bake to Bones, judged on the mesh as Blender evaluates it."""

import bpy
import numpy as np
import pytest
from scipy.spatial import cKDTree
from support.bone_rigs import (
    BONES,
    add_key,
    add_mesh,
    add_tube,
    at_frame,
    markers,
    mm,
    pose_randomly,
    reset,
    select,
    shown,
    tube,
    weights_of,
)

from facewright.bridge.animation.actions import Curve, write_action
from facewright.bridge.animation.playing import playing_curves
from facewright.bridge.files.scene_files import open_scene, save_scene

pytestmark = pytest.mark.usefixtures("scene")
FRAMES = np.arange(1, 41)


def add_keyed_tube(sculpted=0.0):
    """Three keys that its bones can make, but for a sculpted ripple."""
    mesh, armature = add_tube()
    rest, offsets = shown(mesh), {}
    for seed, name in enumerate(["jawOpen", 'odd "name"', "smile"]):
        pose_randomly(armature, seed, 0.6, BONES[2:])
        offsets[name] = shown(mesh) - rest
        offsets[name] += sculpted * np.sin(200 * rest[:, ::-1] + seed) * (rest[:, 2:] > 0.1)
        offsets[name][np.abs(offsets[name]) < 1e-7] = 0
    reset(armature)
    for name, offset in offsets.items():
        add_key(mesh, name, offset)
    return mesh, armature


def unskinned(mesh, armature):
    mesh.modifiers.clear()
    mesh.vertex_groups.clear()
    bpy.data.objects.remove(armature)
    return mesh


def key_shapes(mesh):
    shapes = {}
    for key in mesh.data.shape_keys.key_blocks[1:]:
        key.value = 1
        shapes[key.name], key.value = shown(mesh), 0
    return shapes


def animate(mesh):
    keys = mesh.data.shape_keys
    curves = [
        Curve(key.path_from_id("value"), FRAMES, np.sin((FRAMES - 1) / (9 + 2 * i)) ** 2)
        for i, key in enumerate(keys.key_blocks[1:])
    ]
    return write_action(keys, "Take", curves)


def played(*objects):
    return np.array([at_frame(int(frame), *objects) for frame in FRAMES])


def marked_errors(mesh, armature, shapes):
    return {name: mm(at_frame(frame, mesh), shapes[name]) for name, frame in markers(armature).items()}


def test_every_key_becomes_a_marked_pose_and_the_body_is_not_keyed(report):
    mesh, armature = add_keyed_tube()
    shapes = key_shapes(mesh)
    mesh.data.shape_keys.key_blocks["jawOpen"].value = 0.7
    bpy.ops.facewright.bake_bones()
    errors = marked_errors(mesh, armature, shapes)
    assert list(errors) == list(shapes) and max(errors.values()) < 0.005
    assert {name: pose["error_after"] for name, pose in report()["poses"].items()} == pytest.approx(errors, abs=2e-4)
    assert "root" not in report()["bones"] and len(mesh.data.shape_keys.key_blocks) == 4


@pytest.mark.parametrize("mode", ["QUATERNION", "XZY", "AXIS_ANGLE"])
def test_a_take_plays_on_the_bones_once_and_as_smoothly_as_the_keys_did(mode, report):
    mesh, armature = add_keyed_tube()
    for bone in armature.pose.bones:
        bone.rotation_mode = mode
    action = animate(mesh)
    before = played(mesh)
    bpy.ops.facewright.bake_bones()
    after = played(mesh)
    assert mm(after, before) < 0.03 * mm(before, before[0])
    assert mm(np.diff(after, 2, axis=0), np.diff(before, 2, axis=0)) < 0.05 * mm(np.diff(before, 2, axis=0), 0)
    assert action.use_fake_user and not mesh.data.shape_keys.animation_data.action
    assert armature.animation_data.action.name == report()["take"] and len(bpy.data.scenes) == 1
    assert len(bpy.data.actions[report()["action"]].pose_markers) == 3
    bpy.context.scene.frame_set(20, subframe=0.5)
    assert mm(shown(mesh), (after[19] + after[20]) / 2) < 0.05


def test_body_animation_plays_on_with_the_take():
    mesh, armature = add_keyed_tube()
    for frame in (1, 40):
        pose_randomly(armature, frame, names=["root"])
        for channel in ("location", "rotation_quaternion"):
            armature.pose.bones["root"].keyframe_insert(channel, frame=frame)
    body, count = armature.animation_data.action, len(playing_curves(armature))
    animate(mesh)
    before = played(mesh)
    bpy.ops.facewright.bake_bones()
    assert mm(played(mesh), before) < 0.3
    armature.animation_data.action = body
    assert body.use_fake_user and len(playing_curves(armature)) == count


def test_keys_set_by_strips_drivers_and_vertex_groups_are_baked_as_they_show():
    mesh, _ = add_keyed_tube()
    keys, action = mesh.data.shape_keys, animate(mesh)
    keys.animation_data.action = None
    keys.animation_data.nla_tracks.new().strips.new("Take", 5, action)
    keys.key_blocks["smile"].driver_add("value").driver.expression = "frame / 50"
    keys.key_blocks["jawOpen"].vertex_group = mesh.vertex_groups.new(name="half").name
    mesh.vertex_groups["half"].add(range(len(mesh.data.vertices)), 0.5, "REPLACE")
    bpy.context.scene.frame_end = 40
    before = played(mesh)
    bpy.ops.facewright.bake_bones()
    assert mm(played(mesh), before) < 0.05 * mm(before, before[0])
    assert keys.animation_data.drivers[0].mute and keys.animation_data.nla_tracks[0].mute


def test_a_key_that_shapes_the_body_stays_on_and_is_not_dropped(report):
    mesh, armature = add_keyed_tube()
    add_key(mesh, "heavy", shown(mesh) * [0.1, 0.1, 0]).value = 1
    keys = mesh.data.shape_keys.key_blocks
    keys["jawOpen"].value = 1
    wanted = shown(mesh)
    bpy.ops.facewright.bake_bones(drop_keys=True)
    assert [(key.name, key.value) for key in keys[1:]] == [("heavy", 1)] and "heavy" in report()["warnings"][0]
    assert mm(at_frame(markers(armature)["jawOpen"], mesh), wanted) < 0.1 * report()["error_before"]


@pytest.mark.parametrize("influences", [1, 2, 4])
def test_new_bones_are_as_many_as_asked_with_weights_that_add_up(influences, report):
    mesh = unskinned(*add_keyed_tube())
    mesh.vertex_groups.new(name="face").add([0], 0.5, "REPLACE")
    mesh.location, mesh.rotation_euler, mesh.scale = (3, 2, 1), (1, 2, 3), (1, -2, 1.5)
    shapes, rest = key_shapes(mesh), shown(mesh)
    bpy.ops.facewright.bake_bones(bones=9, influences=influences, drop_keys=True)
    armature, groups = mesh.find_armature(), weights_of(mesh)
    weights = np.array([values for name, values in groups.items() if name in armature.data.bones])
    assert len(armature.data.bones) == 9 and groups["face"].sum() == 0.5 and not mesh.data.shape_keys
    assert (weights > 0).sum(0).max() == influences and np.allclose(weights.sum(0), 1, atol=1e-5)
    errors = np.array(list(marked_errors(mesh, armature, shapes).values()))
    assert report()["error_after"] == pytest.approx(np.sqrt(np.mean(errors**2)), rel=0.01)
    assert report()["error_after"] < {1: 0.2, 2: 0.08, 4: 0.04}[influences] * report()["error_before"]
    assert mm(shown(mesh)[:100], rest[:100]) < 1e-3


def test_seams_do_not_crack_and_a_rigid_part_gets_one_bone_at_its_pivot():
    vertices, faces = tube()
    split = vertices[np.ravel(faces)]
    skin = add_mesh("Skin", split, np.arange(len(split)).reshape(-1, 4).tolist())
    bpy.ops.mesh.primitive_uv_sphere_add(radius=0.01, location=(0, -0.04, 0.15), segments=12, ring_count=6)
    eye = bpy.context.active_object
    ball = shown(eye) - eye.location
    for seed in range(4):
        add_key(skin, f"key{seed}", 0.003 * np.sin(25 * split[:, ::-1] + 2 * seed))
    for name, order in (("left", [1, 0, 2]), ("up", [0, 2, 1])):
        turned = ball[:, order] * [1, -1, 1]
        add_key(eye, name, turned - ball)
    select(eye, skin)
    bpy.ops.facewright.bake_bones(bones=8)
    posed = at_frame(4, skin)
    assert np.array_equal(posed, posed[cKDTree(split).query(split)[1]])
    [(name, weights)] = weights_of(eye).items()
    armature = eye.find_armature()
    assert (weights == 1).all()
    assert np.allclose(armature.matrix_world @ armature.data.bones[name].head_local, (0, -0.04, 0.15), atol=2e-4)
    assert mm(at_frame(markers(armature)["left"], eye), ball[:, [1, 0, 2]] * [1, -1, 1] + (0, -0.04, 0.15)) < 0.2


def test_new_bones_on_a_character_keep_its_body_animation_and_its_old_weights(report):
    mesh, armature = add_keyed_tube(sculpted=0.001)
    before, shapes = weights_of(mesh), key_shapes(mesh)
    pose_randomly(armature, 5, names=["root", "lower"])
    posed = shown(mesh)
    bpy.ops.facewright.bake_bones(bones=12, head_bone="lower")
    assert mm(at_frame(1, mesh), posed) > 1
    after, action = weights_of(mesh), armature.animation_data.action
    armature.animation_data.action = None
    pose_randomly(armature, 0, 0, report()["bones"])
    assert mm(shown(mesh), posed) < 1e-3 and len(armature.data.bones) == len(BONES) + 12
    assert np.array_equal(after["root"], before["root"]) and np.array_equal(after["before:upper"], before["upper"])
    reset(armature)
    armature.animation_data.action = action
    assert max(marked_errors(mesh, armature, shapes).values()) < 0.2 * report()["error_before"]


def test_correctives_make_up_what_bones_miss_and_are_replaced_by_the_next_bake(report):
    mesh, armature = add_keyed_tube(sculpted=0.001)
    shapes = key_shapes(mesh)
    for _ in range(2):
        bpy.ops.facewright.bake_bones(correctives=True)
        assert report()["error_after"] > 0.5 and max(marked_errors(mesh, armature, shapes).values()) < 0.03
        assert mesh.data.shape_keys.key_blocks.keys()[1:] == [*shapes, *(f"fix:{name}" for name in shapes)]
    bpy.ops.facewright.make_transition(poses="smile, jawOpen", frames=11)
    for frame, name in ((6, "smile"), (11, "jawOpen")):
        assert mm(at_frame(frame, mesh), shapes[name]) < 0.03


@pytest.mark.parametrize("suffix", [".glb", ".fbx"])
@pytest.mark.parametrize("options", [{}, {"bones": 8, "correctives": True, "drop_keys": True}])
def test_a_baked_take_survives_export(suffix, options, tmp_path):
    mesh, armature = add_keyed_tube(sculpted=0.0005)
    select(armature)
    bpy.ops.object.mode_set(mode="EDIT")
    for bone in armature.data.edit_bones:
        bone.tail.x += 1e-4  # or Blender's FBX importer connects the chain
    bpy.ops.object.mode_set(mode="OBJECT")
    select(mesh)
    mesh = unskinned(mesh, armature) if options else mesh
    animate(mesh)
    bpy.context.scene.frame_end = 40
    bpy.ops.facewright.bake_bones(**options)
    before = played(mesh)
    save_scene(tmp_path / f"out{suffix}")
    open_scene(tmp_path / f"out{suffix}")
    [mesh] = (obj for obj in bpy.data.objects if obj.type == "MESH")
    first = round(mesh.find_armature().animation_data.action.frame_range[0])
    for frame in (0, 14, 33):
        assert 1000 * cKDTree(before[frame]).query(at_frame(first + frame, mesh))[0].max() < 0.02


@pytest.mark.parametrize(
    ("spoil", "options", "message"),
    [
        (unskinned, {}, "has no armature"),
        (unskinned, {"bones": 1}, "Ask for 2"),
        (lambda mesh, _: setattr(mesh.data.shape_keys, "use_relative", False), {}, "absolute shape keys"),
        (lambda mesh, _: mesh.vertex_groups.clear(), {}, "No bone that may be posed"),
        (lambda mesh, _: [setattr(key, "mute", True) for key in mesh.data.shape_keys.key_blocks], {}, "no key to bake"),
        (lambda mesh, _: None, {"bones": 4, "head_bone": "skull"}, 'no bone "skull"'),
        (lambda mesh, _: setattr(mesh.data.shape_keys.key_blocks[1].points[5], "co", (np.nan, 0, 0)), {}, "NaN"),
    ],
)
def test_bad_input_is_named_and_changes_nothing(spoil, options, message):
    mesh, armature = add_keyed_tube()
    action = animate(mesh)
    spoil(mesh, armature)
    groups = mesh.vertex_groups.keys()
    with pytest.raises(RuntimeError, match=message):
        bpy.ops.facewright.bake_bones(**options)
    assert list(bpy.data.actions) == [action] == [mesh.data.shape_keys.animation_data.action]
    assert mesh.vertex_groups.keys() == groups


def test_the_command_makes_new_bones(command, tmp_path):
    unskinned(*add_keyed_tube())
    bpy.ops.wm.save_as_mainfile(filepath=str(tmp_path / "in.blend"))
    done = command("bake-bones", tmp_path / "in.blend", "--bones", 6, "--influences", 2, "-o", tmp_path / "out.blend")
    assert done.returncode == 0 and "Baked 3 keys to 5 bones" in done.stdout, done.stderr
    bpy.ops.wm.open_mainfile(filepath=str(tmp_path / "out.blend"))
    assert list(markers(bpy.data.objects["Tube"].find_armature())) == ["jawOpen", 'odd "name"', "smile"]


@pytest.mark.parametrize("mode", ["EDIT", "SCULPT", "WEIGHT_PAINT", "POSE"])
@pytest.mark.parametrize("bones", [0, 5])
def test_the_artists_mode_and_selection_come_back(mode, bones, report):
    mesh, armature = add_keyed_tube()
    select(*((mesh, armature) if mode == "POSE" else (mesh,)))
    active, selected = bpy.context.active_object, bpy.context.selected_objects
    bpy.ops.object.mode_set(mode=mode)
    bpy.ops.facewright.bake_bones(bones=bones)
    assert (bpy.context.active_object, active.mode, bpy.context.selected_objects) == (active, mode, selected)
    assert report()["error_after"] < 0.2 * report()["error_before"]


@pytest.mark.parametrize(("offset", "bones"), [((0, 0, 1), 2), ([(0, 0, 1), *[(0, 0, 0)] * 3], 2), (np.eye(4, 3), 4)])
def test_a_single_quad_far_from_the_origin_that_shares_its_mesh_bakes_exactly(offset, bones):
    mesh = add_mesh("Quad", [(0, 0, 0), (1, 0, 0), (1, 1, 0), (0, 1, 0)], [(0, 1, 2, 3)])
    twin = bpy.data.objects.new("Twin", mesh.data)
    name = add_key(mesh, "\u53e3" * 21, np.array(offset, float)).name
    mesh.location = (900, 0, 0)
    select(mesh)
    wanted = key_shapes(mesh)[name]
    bpy.ops.facewright.bake_bones(bones=bones, influences=8, correctives=True, drop_keys=True)
    assert mm(at_frame(markers(mesh.find_armature())[name], mesh), wanted) < 5
    assert not twin.vertex_groups and name in twin.data.shape_keys.key_blocks


def test_linked_meshes_and_half_heads_are_refused(scene, tmp_path):
    mesh, _ = add_keyed_tube()
    bpy.data.libraries.write(str(tmp_path / "other.blend"), {mesh.data})
    mesh.modifiers.new("Mirror", "MIRROR")
    with pytest.raises(RuntimeError, match="Make Mirror Real"):
        bpy.ops.facewright.bake_bones()
    with bpy.data.libraries.load(str(tmp_path / "other.blend"), link=True) as (_, wanted):
        wanted.meshes = ["Tube"]
    mesh.modifiers.remove(mesh.modifiers["Mirror"])
    mesh.data = wanted.meshes[0]
    with pytest.raises(RuntimeError, match="linked from another file"):
        bpy.ops.facewright.bake_bones()


def test_a_mesh_that_an_unselected_object_shares_keeps_its_keys_for_that_object():
    mesh, _ = add_keyed_tube()
    twin = bpy.data.objects.new("Twin", mesh.data)
    bpy.ops.facewright.bake_bones(drop_keys=True)
    assert not mesh.data.shape_keys and len(twin.data.shape_keys.key_blocks) == 4
