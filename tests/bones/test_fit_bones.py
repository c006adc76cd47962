"""Fit Bones, judged on the mesh as Blender evaluates it."""

import bpy
import numpy as np
import pytest
from support.bone_rigs import (
    BONES,
    add_mesh,
    add_posed_copy,
    add_tube,
    at_frame,
    faces_of,
    markers,
    mm,
    pose_randomly,
    reset,
    select,
    shown,
)

from facewright.bridge.animation.playing import playing_curves

pytestmark = pytest.mark.usefixtures("scene")


def fitted(mesh, target, **options):
    select(target, mesh)
    bpy.ops.facewright.fit_bones(**options)
    return mm(shown(mesh), shown(target))


def keyed(armature, bone):
    path = armature.pose.bones[bone].path_from_id()
    return {
        (c.data_path.rpartition(".")[2], c.array_index)
        for c in playing_curves(armature)
        if c.data_path.startswith(path)
    }


@pytest.mark.parametrize("mode", ["QUATERNION", "XYZ", "ZXY", "AXIS_ANGLE"])
def test_each_target_gets_a_frame_that_matches_it(mode, report):
    mesh, armature = add_tube()
    for bone in armature.pose.bones:
        bone.rotation_mode = mode
    targets = [add_posed_copy(mesh, armature, seed, name) for seed, name in enumerate(["smile", 'a "b" ü'])]
    before = mm(shown(mesh), shown(targets[0]))
    select(*targets, mesh)
    bpy.ops.facewright.fit_bones()
    assert markers(armature) == {'a "b" ü': 1, "smile": 2}
    for target in targets:
        error = mm(at_frame(markers(armature)[target.name], mesh), shown(target))
        assert error < 0.005
        assert report()["poses"][target.name]["error_after"] == pytest.approx(error, abs=2e-4)
    assert report()["poses"]["smile"]["error_before"] == pytest.approx(before, rel=1e-4)
    assert {bone.rotation_mode for bone in armature.pose.bones} == {mode}


@pytest.mark.parametrize("scale", [(0.01,) * 3, (1, 2, 0.7), (-1, 1, 1)])
def test_any_transform_of_the_armature_will_do(scale):
    mesh, armature = add_tube()
    armature.location, armature.rotation_euler, armature.scale = (0.3, -0.2, 0.1), (1, 2, 3), scale
    assert fitted(mesh, add_posed_copy(mesh, armature, 1), threshold=0.003 * abs(scale[0])) < 0.02 * abs(scale[0])


@pytest.mark.parametrize("mode", ["QUATERNION", "YZX"])
def test_locked_channels_and_connected_bones_keep_their_values(mode):
    mesh, armature = add_tube(connected=True)
    bone = armature.pose.bones["upper"]
    bone.rotation_mode, bone.lock_rotation[1], bone.lock_scale[2] = mode, True, True
    assert fitted(mesh, add_posed_copy(mesh, armature, 2)) < 0.02

    bone.rotation_euler.y = bone.rotation_quaternion.y = 0.125
    bone.scale.z = 1.25
    fitted(mesh, bpy.data.objects["Target"])
    assert (bone.rotation_euler.y, bone.rotation_quaternion.y, bone.scale.z) == (0.125, 0.125, 1.25)
    assert not any(name == "location" for name, _ in keyed(armature, "upper"))
    assert ("scale", 2) not in keyed(armature, "upper") and ("scale", 0) in keyed(armature, "upper")


def test_only_the_chosen_bones_move_and_others_keep_the_artists_pose():
    mesh, armature = add_tube()
    pose_randomly(armature, 3, names=["root", "upper", "side"])
    target, root = add_mesh("Target", shown(mesh), faces_of(mesh)), armature.pose.bones["root"].matrix_basis.copy()
    pose_randomly(armature, 0, size=0, names=["upper", "side"])
    assert fitted(mesh, target, only_bones="upper, side") < 0.01
    assert armature.pose.bones["root"].matrix_basis == root
    assert [name for name in BONES if keyed(armature, name)] == ["upper", "side"]


def test_controlled_bones_are_left_alone_and_named(report):
    mesh, armature = add_tube()
    copy = armature.pose.bones["side"].constraints.new("COPY_ROTATION")
    copy.target, copy.subtarget, copy.owner_space, copy.target_space = armature, BONES[3], "LOCAL", "LOCAL"
    armature.pose.bones["root"].driver_add("location", 0).driver.expression = "0.01"
    error = fitted(mesh, add_posed_copy(mesh, armature, 4, names=BONES[1:4]))
    assert error < 0.02 and report()["error_after"] == pytest.approx(error, abs=2e-4)
    assert report()["left_alone"] == ["root", "side"] and "root, side" in report()["warnings"][0]
    assert not keyed(armature, "root") and not keyed(armature, "side")


@pytest.mark.parametrize(
    ("name", "value"),
    [("use_inherit_rotation", False), ("inherit_scale", "NONE"), ("use_local_location", False), ("volume", True)],
)
def test_rigs_that_are_not_plain_still_match(name, value, report):
    mesh, armature = add_tube()
    mesh.modifiers[0].use_deform_preserve_volume = name == "volume"
    for bone in armature.data.bones if name != "volume" else ():
        setattr(bone, name, value)
    error = fitted(mesh, add_posed_copy(mesh, armature, 5))
    assert error < 0.02 and report()["error_after"] == pytest.approx(error, abs=2e-4)


def test_a_bone_with_little_influence_stays_near_rest():
    mesh, armature = add_tube()
    mesh.vertex_groups["side"].remove(range(len(mesh.data.vertices)))
    mesh.vertex_groups["side"].add([240, 241], 0.02, "REPLACE")
    noise = np.random.default_rng(0).normal(0, 5e-4, (len(mesh.data.vertices), 3))
    fitted(mesh, add_mesh("Target", shown(mesh) + noise, faces_of(mesh)))
    assert np.abs(np.array(armature.pose.bones["side"].matrix_basis) - np.eye(4)).max() < 0.002


def test_it_stops_at_the_threshold_or_the_iteration_limit(report):
    mesh, armature = add_tube()
    target = add_posed_copy(mesh, armature, 6)
    assert 0.01 < fitted(mesh, target, threshold=1) < 1
    assert fitted(mesh, target, iterations=2) > 0.1 and report()["poses"]["Target"]["iterations"] == 2


@pytest.mark.parametrize(("scale", "spread"), [("NONE", 0), ("UNIFORM", 0)])
def test_scale_can_be_limited(scale, spread):
    mesh, armature = add_tube()
    fitted(mesh, add_posed_copy(mesh, armature, 7), scale=scale)
    scales = np.array([bone.scale for bone in armature.pose.bones])
    assert np.ptp(scales, axis=1).max() <= spread and (scales == 1).all() == (scale == "NONE")


def test_a_sculpted_duplicate_beside_the_character_is_a_target_under_subdivision(report):
    mesh, armature = add_tube()
    wanted = shown(add_posed_copy(mesh, armature, 8, name="Scratch"))
    mesh.modifiers.new("Subdivision", "SUBSURF")
    twin = mesh.copy()
    twin.data, twin.location.x = mesh.data.copy(), 0.5
    twin.data.vertices.foreach_set("co", wanted.ravel())
    bpy.context.collection.objects.link(twin)
    select(twin, mesh)
    bpy.ops.object.mode_set(mode="EDIT")
    for _ in range(2):
        bpy.ops.facewright.fit_bones()
    assert mesh.mode == "EDIT" and mesh.modifiers[1].show_viewport and report()["error_after"] < 0.01
    bpy.ops.object.mode_set(mode="OBJECT")
    mesh.modifiers.remove(mesh.modifiers[1])
    assert mm(shown(mesh), wanted) < 0.01


def test_a_second_fit_starts_from_rest_and_keeps_the_first_action(report):
    mesh, armature = add_tube()
    target = add_posed_copy(mesh, armature, 9)
    fitted(mesh, target)
    first = report()
    fitted(mesh, target)
    assert report()["error_before"] == pytest.approx(first["error_before"])
    assert report()["action"] != first["action"] and bpy.data.actions[first["action"]].use_fake_user


def test_a_target_of_another_topology_is_matched_by_its_surface(report):
    dense, dense_rig = add_tube(rings=57, sides=37)
    target = add_posed_copy(dense, dense_rig, 10, size=0.6)
    mesh, armature = add_tube(rings=45, sides=32)
    pose_randomly(armature, 10, size=0.6)
    truth = shown(mesh)
    reset(armature)
    before = mm(shown(mesh), truth)
    select(target, mesh)
    bpy.ops.facewright.fit_bones()
    assert report()["error_after"] < 0.05 * report()["error_before"]
    assert mm(shown(mesh), truth) < 0.1 * before


@pytest.mark.parametrize(
    ("spoil", "options", "message"),
    [
        (lambda mesh, target: target.select_set(False), {}, "no target"),
        (lambda mesh, target: None, {"only_bones": "nose"}, 'no bone "nose"'),
        (lambda mesh, target: mesh.vertex_groups.clear(), {}, "No bone that may be posed"),
        (lambda mesh, target: target.data.clear_geometry(), {}, '"Target": the mesh is empty'),
        (lambda mesh, target: setattr(target.data.vertices[3], "co", (np.nan, 0, 0)), {}, '"Target" has NaN'),
        (
            lambda mesh, target: target.data.vertices.add(1) or setattr(target, "location", (5, 0, 0)),
            {"space": "WORLD"},
            "far from",
        ),
    ],
)
def test_bad_input_is_named_and_changes_nothing(spoil, options, message):
    mesh, armature = add_tube()
    target = add_posed_copy(mesh, armature, 11)
    pose_randomly(armature, 12)
    select(target, mesh)
    spoil(mesh, target)
    before = shown(mesh)
    with pytest.raises(RuntimeError, match=message):
        bpy.ops.facewright.fit_bones(**options)
    assert not bpy.data.actions and np.array_equal(shown(mesh), before)


def test_the_command_fits_files_and_leaves_no_target_behind(command, tmp_path):
    mesh, armature = add_tube()
    target = add_posed_copy(mesh, armature, 13)
    wanted = shown(target)
    select(target)
    bpy.ops.wm.obj_export(filepath=str(tmp_path / "grin.obj"), export_selected_objects=True)
    bpy.data.objects.remove(target)
    mesh.hide_viewport = armature.hide_viewport = True
    bpy.ops.wm.save_as_mainfile(filepath=str(tmp_path / "in.blend"))
    done = command("fit-bones", tmp_path / "in.blend", "--target", tmp_path / "grin.obj", "-o", tmp_path / "out.blend")
    assert done.returncode == 0, done.stderr
    bpy.ops.wm.open_mainfile(filepath=str(tmp_path / "out.blend"))
    mesh, armature = bpy.data.objects["Tube"], bpy.data.objects["Rig"]
    assert len(bpy.data.objects) == 2 and markers(armature) == {"grin": 1} and mesh.hide_viewport
    mesh.hide_viewport = False
    assert mm(at_frame(1, mesh), wanted) < 0.01
