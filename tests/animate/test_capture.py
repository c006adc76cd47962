import bpy
import numpy as np
import pytest
from mathutils import Euler, Matrix
from support.slider_rigs import TEETH, add_armature, linked_rig, posed, slider, write_take

from facewright.bridge.animation.playing import action_of, playing_curves


@pytest.fixture
def take(tmp_path):
    columns = {"JawOpen": [0, 0.8, 1.05], "EyeBlinkLeft": [0.1, 0.2, 0.3], "TongueOut": [0, 0, 0], "HeadYaw": [0, 0, 0]}
    return str(write_take(tmp_path / "take 'один'.csv", columns))


def test_a_take_moves_the_whole_character_from_one_action(scene, report, take):
    eye, skin, teeth = linked_rig()
    skin.select_set(False)
    eye.select_set(False)
    scene.frame_start, scene.frame_end, scene.render.fps, scene.render.fps_base = 101, 110, 30, 1.001
    bpy.ops.facewright.import_capture(filepath=take)
    half_second = 15 / 1.001
    assert [slider(skin, "jawOpen", 101 + row * half_second) for row in range(3)] == pytest.approx(
        [0, 0.8, 1], abs=1e-5
    )
    assert posed(teeth, 101 + half_second)[1] == pytest.approx(TEETH[1] + [0, 0, -0.008], abs=1e-6)
    assert action_of(teeth.data.shape_keys) is None
    assert scene.frame_end == 131
    assert report()["actions"] == ["take 'один'"] and report()["unmatched"] == ["tongueOut", "HeadYaw"]
    assert report()["warnings"] == ["No key matches the columns: tongueOut"]


def test_unlinked_keys_in_another_spelling_play_within_their_range(scene, take):
    meshes = linked_rig(main=None)
    add_armature(meshes)
    for obj in meshes[1:]:
        obj.data.shape_keys.key_blocks["jawOpen"].name = 'a"b].AK_25_JawOpen'
    meshes[2].data.shape_keys.key_blocks[1].slider_max = 2
    meshes[2].select_set(False)
    bpy.ops.facewright.import_capture(filepath=take)
    assert [slider(obj, 'a"b].AK_25_JawOpen', 25) for obj in meshes[1:]] == pytest.approx([1, 1.05])


def test_the_artists_action_driver_and_mode_are_kept(scene, report, take):
    skin = linked_rig()[1]
    keys = skin.data.shape_keys
    keys.key_blocks["mouthLeft"].value = 0.7
    keys.key_blocks["mouthLeft"].keyframe_insert("value")
    keys.key_blocks["eyeBlinkLeft"].driver_add("value").driver.expression = "0.5"
    theirs = action_of(keys)
    bpy.ops.object.mode_set(mode="EDIT")
    bpy.ops.facewright.import_capture(filepath=take)
    assert skin.mode == "EDIT"
    assert theirs.use_fake_user and report()["kept_actions"] == [theirs.name]
    assert [curve.data_path for curve in playing_curves(keys)] == ['key_blocks["jawOpen"].value']
    assert keys.key_blocks["mouthLeft"].value == 0
    assert "Drivers set these keys, so the take does not: eyeBlinkLeft" in report()["warnings"]


@pytest.mark.parametrize("mode", ["QUATERNION", "XYZ", "ZXY", "AXIS_ANGLE"])
@pytest.mark.parametrize("stance", [(0, 0, 0), (np.pi / 2, 0, np.pi)], ids=["upright", "lying"])
def test_head_and_eye_turn_about_the_faces_axes_and_only_once(scene, report, tmp_path, mode, stance):
    eye, skin, _ = meshes = linked_rig()
    rig = add_armature(meshes)
    rig.rotation_euler, rig.scale = stance, (0.01,) * 3
    for bone in rig.pose.bones:
        bone.rotation_mode = mode
    # The file's right eye is the one whose keys are named Left.
    columns = {"HeadYaw": [0, 0.4, 0], "RightEyeYaw": [0] * 3, "RightEyePitch": [0, 0, 0.3], "EyeLookInLeft": [0, 0, 1]}
    path = write_take(tmp_path / "t.csv", columns | {"JawOpen": [0, 0, 0]})
    bpy.ops.facewright.import_capture(filepath=str(path), head_bone="head", left_eye_bone="eye")
    to_world = Euler(stance).to_matrix()
    for obj, frame, turn in [(skin, 13, Matrix.Rotation(0.4, 3, "Z")), (eye, 25, Matrix.Rotation(0.3, 3, "X"))]:
        expected = np.diff(posed(obj, 1), axis=0) @ np.array(to_world @ turn @ to_world.transposed()).T
        assert np.diff(posed(obj, frame), axis=0) == pytest.approx(expected, abs=1e-8)
    assert slider(skin, "eyeLookInLeft", 25) == 0 and "eyeLookInLeft" in report()["warnings"][0]


@pytest.mark.parametrize(
    ("columns", "options", "cause"),
    [
        ({"Other": [0, 1]}, {}, "match none of its columns"),
        ({"JawOpen": [0, 1]}, {"head_bone": "skull"}, 'no bone "skull"'),
        ({"JawOpen": [0, 1]}, {"head_bone": "head"}, "no column HeadYaw"),
        ({"JawOpen": [0, 1]}, {"neutral_frame": 99}, "outside the take"),
    ],
)
def test_a_refusal_changes_nothing(scene, tmp_path, columns, options, cause):
    add_armature(linked_rig())
    with pytest.raises(RuntimeError, match=cause):
        bpy.ops.facewright.import_capture(filepath=str(write_take(tmp_path / "t.csv", columns)), **options)
    assert not bpy.data.actions and scene.frame_end == 250


def test_the_command(scene, command, tmp_path, take):
    linked_rig()
    bpy.ops.wm.save_as_mainfile(filepath=str(tmp_path / "rig.blend"))
    done = command("capture", tmp_path / "rig.blend", take, "-o", tmp_path / "out.blend", "--mirror")
    assert done.stdout == f"{tmp_path / 'out.blend'}: 2 expressions over 1.0 s, to frame 25\n", done.stderr
    bpy.ops.wm.open_mainfile(filepath=str(tmp_path / "out.blend"))
    assert slider(bpy.data.objects["Skin"], "eyeBlinkRight", 13) == pytest.approx(0.2)


def test_an_earlier_take_stops_on_a_mesh_that_the_new_one_has_no_column_for(scene, tmp_path):
    eye = linked_rig(main=None)[0]
    bpy.ops.facewright.import_capture(filepath=str(write_take(tmp_path / "a.csv", {"EyeLookInLeft": [1, 1]})))
    bpy.ops.facewright.import_capture(filepath=str(write_take(tmp_path / "b.csv", {"JawOpen": [1, 1]})))
    assert slider(eye, "eyeLookInLeft", 5) == 0
