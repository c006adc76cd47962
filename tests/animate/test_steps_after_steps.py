"""Capture, bakes, skeletons and new heads on a character that already moves."""

import addon_utils
import bpy
import numpy as np
import pytest
from mathutils import Matrix
from support.bone_rigs import add_key, add_mesh, faces_of, mm, select, shown, weights_of
from support.characters import (
    PARTS,
    add_character,
    add_head,
    animate,
    at,
    blocks,
    capture,
    drive,
    export,
    export_error,
    far,
    meshes,
    reimport,
    rig,
    run,
    swing,
)

from facewright.bridge.files.scene_files import open_scene
from facewright.bridge.mesh.meshes import coordinates

RAMP = np.linspace(0, 1, 41)


@pytest.fixture
def armature(scene):
    armature = add_character()
    rig()
    run("add_skeleton", face_bones="EYES_JAW")
    return armature


def jaw_travel(frame=17):
    teeth = bpy.data.objects["Teeth"]
    return far(at(frame, teeth) - coordinates(teeth.data.vertices))


@pytest.mark.parametrize("options", [{}, {"correctives": True}, {"bones": 3}], ids=str)
def test_a_performance_replaces_a_baked_one(armature, tmp_path, options):
    capture(tmp_path, JawOpen=0.5 * RAMP)
    half = at(17)
    capture(tmp_path, JawOpen=RAMP)
    run("bake_bones", **options)
    capture(tmp_path, JawOpen=0.5 * RAMP)
    assert far(at(17) - half) < 0.01
    run("bake_bones", **options)
    run("make_range_of_motion")
    assert jaw_travel(1) < 0.01 and jaw_travel(17) < 0.01


def test_a_second_bake_has_the_take_of_the_first(armature, tmp_path):
    capture(tmp_path, JawOpen=RAMP)
    wide = jaw_travel()
    run("bake_bones")
    assert run("bake_bones", bones=4)["take"] == "take Bones.001"
    assert jaw_travel() == pytest.approx(wide, rel=0.05) and jaw_travel(1) < 0.01


@pytest.mark.parametrize("in_strips", [False, True])
def test_the_body_plays_on_through_every_step(armature, tmp_path, in_strips):
    head, arm = bpy.data.objects["Head"], bpy.data.objects["Arm"]
    swing(armature)
    drive(add_key(arm, "elbow_fix", [0, 0, 0.02]), armature, 'pose.bones["arm"].rotation_euler[2]')
    neck = coordinates(head.data.vertices)[:, 2:] < coordinates(head.data.vertices)[:, 2].min() + 0.002
    animate(add_key(head, "Breath", neck * [0, 0.3, -0.3]), "value", {1: 0, 20: 1})
    animate(blocks()["eyeBlinkLeft"], "value", {1: 0, 20: 1})
    for owner in (armature, head.data.shape_keys) if in_strips else ():
        animation = owner.animation_data
        animation.nla_tracks.new().strips.new("Body", 1, animation.action)
        animation.action = None
    # Far from the face, as a chest is.
    for key in blocks():
        key.points.foreach_set("co", (coordinates(key.points) - neck * [0, 0, 0.4]).astype("f4").ravel())
    head.data.vertices.foreach_set("co", coordinates(blocks()[0].points).ravel())

    def body():
        return [np.r_[at(frame, arm).ravel(), blocks()["Breath"].value] for frame in (4, 10, 18)]

    before = body()
    for step in (
        lambda: run("bake_bones"),
        lambda: capture(tmp_path, options={"head_bone": "skull"}, JawOpen=RAMP, HeadYaw=0.2),
        lambda: run("make_range_of_motion"),
        lambda: run("bake_bones", correctives=True),
        lambda: run("make_transition", poses="jawOpen"),
        lambda: run("bake_bones", drop_keys=True),
    ):
        step()
        assert np.array(body()) == pytest.approx(np.array(before), abs=1e-6)
    assert "jawOpen" not in blocks() and blocks("Arm").keys() == ["Basis", "Muscular", "elbow_fix"]


def test_a_takes_turn_is_added_to_the_artists_and_goes_with_the_take(armature, tmp_path):
    swing(armature, "Nod", bone="skull", angle=0.4)
    skull = armature.pose.bones["skull"]

    def turn():
        at(10)
        return np.array(skull.matrix_basis.to_3x3())

    own, to_bone = turn(), skull.bone.matrix_local.to_3x3()
    for yaw in (0.3, -0.2):
        capture(tmp_path, options={"head_bone": "skull"}, JawOpen=RAMP, HeadYaw=yaw)
        run("bake_bones")
        assert turn() == pytest.approx(own @ (to_bone.inverted() @ Matrix.Rotation(yaw, 3, "Z") @ to_bone), abs=1e-5)
    capture(tmp_path, JawOpen=RAMP)
    assert turn() == pytest.approx(own, abs=1e-7)


def test_a_bake_keeps_the_gaze_that_a_take_gave_the_eye_bones(armature, tmp_path):
    capture(tmp_path, options={"left_eye_bone": "eye.L"}, JawOpen=RAMP, RightEyeYaw=0.4 * RAMP, EyeLookInLeft=RAMP)
    looking = at(17, "Eyes")
    run("bake_bones")
    assert far(at(17, "Eyes") - looking) < 0.05 and far(at(1, "Eyes") - looking) > 3


def test_drivers_that_a_bake_switched_off_work_again_after_capture(armature, tmp_path):
    armature["wink"] = 0.0
    armature.keyframe_insert('["wink"]', frame=1)
    armature["wink"] = 1.0
    armature.keyframe_insert('["wink"]', frame=9)
    bpy.context.scene.frame_end = 20
    drive(blocks()["eyeBlinkLeft"], armature, '["wink"]')
    run("bake_bones")
    at(9)
    assert blocks()["eyeBlinkLeft"].value == 0
    capture(tmp_path, JawOpen=RAMP)
    at(9)
    assert blocks()["eyeBlinkLeft"].value == 1


@pytest.mark.parametrize("options", [{}, {"bones": 10}], ids=str)
def test_a_head_whose_object_is_animated_bakes_and_exports_as_a_still_one(scene, tmp_path, options):
    errors = []
    for metres in (0, 0.3):
        bpy.ops.wm.read_homefile(use_empty=True, use_factory_startup=True)
        head = add_head()
        rig("jawOpen, mouthSmileLeft")
        for name in PARTS[1:]:
            bpy.data.objects[name].parent = head
        if metres:
            animate(head, "location", {1: 0, 20: metres}, index=0)
            animate(head, "rotation_euler", {1: 0, 20: 1}, index=2)
        capture(tmp_path, JawOpen=RAMP)
        before = at(17)
        at(5)
        if not options:
            run("add_skeleton")
        run("bake_bones", **options)
        errors.append(mm(at(17), before))
    assert errors[1] < 1.5 * errors[0]
    assert export_error(tmp_path / f"a.{'fbx' if options else 'glb'}", [0, 0.25, 0.5]) < 0.05


def test_a_mesh_that_is_animated_apart_from_its_armature_is_not_baked(armature):
    animate(bpy.data.objects["Head"], "location", {1: 0, 20: 0.3}, index=0)
    with pytest.raises(RuntimeError, match='"Head" is animated apart from its armature'):
        run("bake_bones")


def test_capture_on_an_exported_face_plays_its_in_betweens(scene, tmp_path):
    add_head()
    rig("eyeBlinkLeft")
    path = export(tmp_path / "a.glb")
    capture(tmp_path, EyeBlinkLeft=0.5)
    assert blocks()["eyeBlinkLeft~50"].value == 1
    reimport(path)
    capture(tmp_path, EyeBlinkLeft=0.5)
    assert [blocks(name)["eyeBlinkLeft~50"].value for name in ("Head", "Lashes")] == [1, 1]


@pytest.mark.parametrize("way", ["take over, then delete", "delete, then take over", "delete, then save", "keep both"])
def test_a_new_head_takes_over_the_sliders(scene, tmp_path, way):
    old = add_head()
    rig()
    new = add_mesh("New", shown(old), faces_of(old))
    capture(tmp_path, JawOpen=RAMP)
    drive(blocks()["mouthSmileLeft"], old.data.shape_keys, 'key_blocks["jawOpen"].value')
    animation, played = old.data.shape_keys.animation_data, old.data.shape_keys.animation_data.action
    animation.action = None
    animate(blocks()["eyeBlinkLeft"], "value", {1: 0, 5: 1})
    strip = animation.nla_tracks.new().strips.new("Blink", 4, animation.action)
    strip.scale, animation.action = 2.5, played
    select(old, new)
    run("give_keys")
    names = ["New", *PARTS[1:], *["Head"] * (way == "keep both")]
    expected = [at(frame, *names) for frame in (1, 9, 17)]

    for step in way.split(", then "):
        select(new)
        if step == "delete":
            bpy.data.objects.remove(old)
        elif step != "save":
            run("take_over_sliders")
    for _ in range(2):
        bpy.ops.wm.save_as_mainfile(filepath=str(tmp_path / "a.blend"))
        open_scene(tmp_path / "a.blend")
    assert max(far(at(frame, *names) - own) for frame, own in zip((1, 9, 17), expected, strict=True)) < 1e-3
    select(bpy.data.objects["Teeth"])
    capture(tmp_path, JawOpen=0.5)
    assert [blocks(name)["jawOpen"].value for name in ("New", "Teeth")] == pytest.approx([0.5, 0.5])
    assert "mouthSmileRight" in run("rebuild_keys", key="mouthSmileRight")["summary"]


@pytest.fixture
def rigified(scene):
    """The sample head on a generated rig, and a function that generates it again."""
    addon_utils.enable("rigify", default_set=True)
    bpy.ops.object.armature_basic_human_metarig_add()
    metarig = bpy.context.object

    def generate():
        select(metarig)
        bpy.ops.pose.rigify_generate()
        bpy.ops.object.mode_set(mode="OBJECT")
        select(*(bpy.data.objects[name] for name in PARTS if name in bpy.data.objects), bpy.data.objects["rig"])
        return bpy.data.objects["rig"]

    armature = generate()
    scene.cursor.location = (0, -0.1, 1.88)
    add_head()
    for obj in map(bpy.data.objects.get, PARTS):
        obj.vertex_groups.new(name="DEF-spine.006").add(range(len(obj.data.vertices)), 1, "REPLACE")
        obj.modifiers.new("Armature", "ARMATURE").object = obj.parent = armature
    yield generate
    addon_utils.disable("rigify", default_set=True)


def travel(bone):
    """Of each vertex, when a bone of the generated rig turns."""
    turned = bpy.data.objects["rig"].pose.bones[bone]
    rest, turned.rotation_mode = at(1, *PARTS), "XYZ"
    turned.rotation_euler.x = 0.3
    moved = at(1, *PARTS) - rest
    turned.rotation_euler.x = 0
    return moved


@pytest.mark.parametrize("enabled", [True, False])
def test_face_bones_survive_rigifys_regeneration(rigified, enabled):
    nodding = travel("head")
    if not enabled:
        addon_utils.disable("rigify", default_set=True)
    report = run("add_skeleton")
    assert ("rigify" in bpy.context.preferences.addons) == enabled and report["key_bones"]["jaw"] == "jaw"
    if not enabled:
        addon_utils.enable("rigify", default_set=True)
    opening = travel("jaw")
    armature = rigified()
    assert far(travel("head") - nodding) < 0.01 and far(travel("jaw") - opening) < 0.01 and far(opening) > 15
    assert set(report["bones"]) <= set(armature.data.bones.keys()) and run("add_skeleton")["bones"] == []
    rig("jawOpen, mouthSmileLeft")
    baked = run("bake_bones")
    assert len(baked["bones"]) > 10 and baked["error_after"] < 0.15 * baked["error_before"]


def test_face_bones_that_are_gone_come_back_with_the_weights_that_they_had(armature):
    head = bpy.data.objects["Head"]
    added = run("add_skeleton")["bones"]
    weights = weights_of(head)
    select(armature)
    bpy.ops.object.mode_set(mode="EDIT")
    for name in ("jaw", "eye.L", "eye.R", *added):
        armature.data.edit_bones.remove(armature.data.edit_bones[name])
    bpy.ops.object.mode_set(mode="OBJECT")
    select(*meshes())
    assert set(run("add_skeleton")["bones"]) == {"jaw", "eye.L", "eye.R", *added}
    now = weights_of(head)
    assert now.keys() == weights.keys() and all(np.allclose(now[name], weights[name], atol=1e-6) for name in now)
