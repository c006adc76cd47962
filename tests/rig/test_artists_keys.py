"""Rig Face on a head that an artist has worked on, before and after it was first rigged."""

import shutil
from math import radians
from pathlib import Path

import bmesh
import bpy
import numpy as np
import pytest
from mathutils.bvhtree import BVHTree
from support.bone_rigs import add_key, add_mesh, faces_of, select, shown
from support.characters import FEW, PARTS, add_head, animate, at, blocks, capture, drive, far, meshes, rig, run
from support.heads import SAMPLE, add_sample, world_keys

from facewright.bridge.files.scene_files import open_scene
from facewright.bridge.keys.identity import identity_keys
from facewright.bridge.mesh.meshes import coordinates
from facewright.bridge.mesh.spares import without_spares
from facewright.bridge.records.key_record import untouched_keys
from facewright.bridge.records.rig_record import read_rig_record

FORMAT_1 = Path(__file__).parents[1] / "format-1"


def offsets(key):
    return coordinates(key.points) - coordinates(key.relative_key.points)


def head_with_own_key(expression, *spellings, gain=0.9, on="Head"):
    """The expression is shared out among its spellings."""
    add_head()
    rig(expression)
    shape = gain * offsets(blocks(on)[expression]) / len(spellings)
    bpy.ops.wm.read_homefile(use_empty=True, use_factory_startup=True)
    add_head()
    return [add_key(bpy.data.objects[on], name, shape) for name in spellings]


@pytest.mark.parametrize("spelling", ["JawOpen", "AK_25_JawOpen", "blendShape1.jaw_open"])
def test_a_key_in_another_spelling_is_that_expression(scene, tmp_path, spelling):
    (own,) = head_with_own_key("jawOpen", spelling)
    shape = offsets(own)
    for _ in range(2):
        assert rig()["kept"] == {"Head": [spelling]}
        assert not any("jawOpen" in blocks(name) for name in ("Head", "Teeth"))
    capture(tmp_path, JawOpen=np.linspace(0, 1, 41))
    assert far(at(1, "Teeth") - at(17, "Teeth")) > 10 and own.value == 1 and np.array_equal(offsets(own), shape)

    for replace in (True, False):
        assert rig(replace_edited=replace)["kept"] == {} and "jawOpen" not in blocks()
    assert far(offsets(own)) == pytest.approx(far(shape) / 0.9, rel=0.01)
    assert spelling in run("move_jaw_pivot", pivot=(0, 0.07, -0.02))["keys"] and "jawOpen" not in blocks()


def test_two_halves_are_the_expression_too(scene):
    head_with_own_key("browInnerUp", "browInnerUp_L", "browInnerUp_R")
    assert rig("browInnerUp, jawOpen")["kept"] == {"Head": ["browInnerUp_L", "browInnerUp_R"]}
    assert "browInnerUp" not in blocks()


def test_a_unified_name_is_a_copy_of_the_artists_key_which_capture_still_plays(scene, tmp_path):
    (own,) = head_with_own_key("eyeBlinkLeft", "eyeBlink_L")
    rig("EyeClosedLeft, EyeClosedRight, JawOpen")
    assert far(offsets(blocks()["EyeClosedLeft"]) - offsets(own)) < 1e-3
    capture(tmp_path, EyeBlinkLeft=1)
    assert (own.value, blocks()["EyeClosedLeft"].value) == (1, 0)


@pytest.mark.parametrize(("obj", "name"), [("Head", "JawOpen"), ("Head", "Open Wide"), ("Teeth", "bite")])
def test_a_renamed_key_gets_no_twin_and_stays_linked(scene, tmp_path, obj, name):
    rig(landmarks=add_sample(tmp_path))
    blocks()["jawOpen"].value = 1
    expected = at(1)
    blocks(obj)["jawOpen"].name = name
    for replace in (False, True):
        rig(replace_edited=replace)
        assert "jawOpen" not in blocks(obj) and far(at(1) - expected) < 0.05
    run("reset_expressions")
    capture(tmp_path, JawOpen=1)
    assert far(at(5) - expected) < 0.05


def test_a_second_rig_keeps_an_edited_driver(scene):
    add_head()
    rig()
    blocks("Teeth").id_data.animation_data.drivers.find('key_blocks["jawOpen"].value').driver.expression += " * 0.8"
    rig()
    run("link_sliders")
    blocks()["jawOpen"].value = 1
    at(1)
    assert blocks("Teeth")["jawOpen"].value == pytest.approx(0.8)


def test_the_checks_measure_the_keys_that_stay(scene):
    add_head()
    assert rig()["checks"]["blink_open"]["value"] == 0
    run("set_strength", key="eyeBlinkLeft", strength=0.5)
    report = rig()
    assert report["checks"]["blink_open"]["value"] > 20 and any("left open" in text for text in report["warnings"])


def test_a_run_that_writes_nothing_passes_no_check(scene):
    add_head()
    rig("mouthSmileLeft", in_betweens=False)
    run("set_strength", key="mouthSmileLeft", strength=1.1)
    report = rig("mouthSmileLeft", in_betweens=False)
    assert report["summary"].startswith("Nothing was written") and (report["keys"], report["checks"]) == ([], {})


def eye_seen(centre):
    trees = [BVHTree.FromPolygons(shown(obj).tolist(), faces_of(obj)) for obj in map(bpy.data.objects.get, PARTS[:2])]
    starts = [centre + [x, -1, z] for x in np.linspace(-0.025, 0.025, 80) for z in np.linspace(-0.015, 0.015, 60)]
    depths = [[tree.ray_cast(start, (0, 1, 0))[3] or np.inf for tree in trees] for start in starts]
    return sum(eye < skin for skin, eye in depths)


def test_the_face_is_rigged_as_its_identity_keys_show_it(scene):
    add_head()
    centre = SAMPLE.landmarks[SAMPLE.landmarks[:, 0] > 0.01][:4].mean(0)
    for obj in meshes():
        away = coordinates(obj.data.vertices) - centre
        add_key(
            obj, "Character", 0.6 * away * np.clip(2.2 - np.linalg.norm(away, axis=1)[:, None] / 0.02, 0, 1)
        ).value = 0.5
    look, wide = at(1), eye_seen(centre)
    rig()
    assert far(at(1) - look) < 0.01 and wide > 300
    blocks()["eyeBlinkLeft"].value = 1
    assert eye_seen(centre) < 0.01 * wide


def test_which_keys_are_identity(scene):
    head = add_head()
    for name in ("held", "flat curve", "by a setting", "keyframed", "by a control", "by the frame", "jawOpen", "muted"):
        add_key(head, name, [0, 0, 0.01]).value = 1
    head["fat"], blocks()["muted"].mute = 1.0, True
    animate(blocks()["flat curve"], "value", {1: 1, 9: 1})
    animate(blocks()["keyframed"], "value", {1: 1, 9: 0.5})
    drive(blocks()["by a setting"], head, '["fat"]')
    drive(blocks()["by a control"], head, "scale[0]")
    blocks()["by the frame"].driver_add("value").driver.expression = "frame"
    at(1)
    assert [key.name for key in identity_keys(head)] == ["held", "flat curve", "by a setting"]


def test_a_disabled_part_is_rigged_where_it_stands_and_a_hidden_spare_head_is_not(scene, tmp_path):
    head = add_head()
    spare = add_mesh("Old Sculpt", coordinates(head.data.vertices), faces_of(head))
    for obj in meshes():
        obj.location.z = 1
    for obj in (spare, bpy.data.objects["Teeth"]):
        obj.hide_viewport = obj.hide_render = True
    bpy.ops.wm.save_as_mainfile(filepath=str(tmp_path / "a.blend"))
    open_scene(tmp_path / "a.blend")
    chosen = without_spares(meshes())
    assert {obj.name for obj in chosen} == set(PARTS)
    open_scene(tmp_path / "a.blend")
    with bpy.context.temp_override(selected_objects=[bpy.data.objects[name] for name in PARTS]):
        assert "Teeth" in rig("jawOpen")["objects"]


@pytest.mark.parametrize("gap", [0.004, 0.006])
def test_brow_cards_that_hover_follow_the_skin(scene, gap):
    head = add_head()
    bpy.data.objects.remove(bpy.data.objects["Brows"])
    over = [p for p in head.data.polygons if 0.012 < abs(p.center.x) < 0.048 and 0.016 < p.center.z < 0.028]
    faces = [polygon.vertices[:] for polygon in over if polygon.center.y < 0.02 and polygon.normal.y < -0.3]
    used = sorted({index for face in faces for index in face})
    points = [head.data.vertices[index].co + gap * head.data.vertices[index].normal for index in used]
    add_mesh("Cards", points, [[used.index(index) for index in face] for face in faces]).select_set(True)
    rig("browInnerUp")
    assert far(offsets(blocks("Cards")["browInnerUp"])) == pytest.approx(
        far(offsets(blocks()["browInnerUp"])[used]), rel=0.2
    )


@pytest.mark.parametrize("step", ["rig", "capture"])
def test_a_pinned_key_is_let_go(scene, tmp_path, step):
    head = add_head()
    rig("jawOpen")
    head.show_only_shape_key = True
    report = rig("jawOpen") if step == "rig" else capture(tmp_path, JawOpen=1)
    assert not head.show_only_shape_key and "Shape Key Lock" in report["warnings"][0]


def apply_transforms():
    for obj in meshes():
        obj.scale, obj.rotation_euler, obj.location = (1.7, 1.7, 1.7), (0.3, 0, radians(80)), (1, 0, 1.6)
    bpy.ops.object.transform_apply()


def sculpt_neutral():
    """Edit Mode carries the keys along with the basis."""
    skin = max(meshes(), key=lambda obj: len(obj.data.vertices))
    select(skin)
    bpy.ops.object.mode_set(mode="EDIT")
    mesh = bmesh.from_edit_mesh(skin.data)
    for vertex in list(mesh.verts)[:900:3]:
        vertex.co.y += 2e-4
    bpy.ops.object.mode_set(mode="OBJECT")


def join():
    bpy.context.view_layer.objects.active = bpy.data.objects["Head"]
    bpy.ops.object.join()


def join_to_a_new_body():
    body = add_mesh("Body", np.eye(3) - [0, 0, 3], [[0, 1, 2]])
    body.scale, body.rotation_euler = (0.01,) * 3, (1, 2, 0)
    select(*meshes(), body)
    bpy.ops.object.join()


def separate():
    bpy.ops.object.mode_set(mode="EDIT")
    bpy.ops.mesh.select_all(action="SELECT")
    bpy.ops.mesh.separate(type="MATERIAL")
    bpy.ops.object.mode_set(mode="OBJECT")


def reopen():
    bpy.ops.wm.save_as_mainfile(filepath=str(Path(bpy.app.tempdir, "a.blend")))
    open_scene(Path(bpy.app.tempdir, "a.blend"))


@pytest.mark.parametrize("sculpted", [False, True])
@pytest.mark.parametrize(
    "edits",
    [
        [apply_transforms],
        [join],
        [join_to_a_new_body, reopen],
        [separate],
        [sculpt_neutral, apply_transforms],
        [join, apply_transforms, reopen, separate],
    ],
    ids=lambda edits: ", ".join(edit.__name__ for edit in edits),
)
def test_everyday_edits_leave_keys_unedited_and_hide_no_sculpt(scene, edits, sculpted):
    add_head()
    rig()
    smile = blocks()["mouthSmileLeft"]
    smile.points[int(np.linalg.norm(offsets(smile), axis=1).argmax())].co.x += 1e-4 * sculpted
    for edit in edits:
        edit()
        select(*meshes())
    keyed = [obj for obj in meshes() if obj.data.shape_keys]
    edited = {name for obj in keyed for name in blocks(obj.name).keys()[1:] if name not in untouched_keys(obj.data)}
    assert edited == ({"mouthSmileLeft"} if sculpted else set())
    assert {name for names in rig()["kept"].values() for name in names} == edited


@pytest.mark.parametrize("edit", [apply_transforms, join, separate])
def test_the_landmarks_of_the_last_rig_last_through_them(scene, edit):
    add_head()
    run("find_landmarks")
    rig("jawOpen")

    def to_skin():
        return sorted(np.linalg.norm(at(1)[:, None] - read_rig_record(meshes()).landmarks, axis=2).min(0))

    before = to_skin()
    edit()
    assert to_skin() == pytest.approx(np.array(before) * (1.7 if edit is apply_transforms else 1), abs=1e-5)
    select(*meshes())
    assert run("find_landmarks")["landmarks"]


def test_a_file_of_format_1_opens_whole(scene, tmp_path):
    open_scene(FORMAT_1 / "rigged.blend")
    head = bpy.data.objects["Head"]
    steps = untouched_keys(head.data)
    assert (steps["jawOpen"], steps["eyeBlinkLeft"], steps["mouthSmileLeft"]) == ("transfer", "refine", "scans")
    assert "mouthSmileRight" not in steps and read_rig_record(meshes()).landmarks is not None
    sculpt_neutral()
    assert untouched_keys(head.data) == steps

    select(*meshes(), head)
    sculpt = world_keys([head])["mouthSmileRight"]
    assert set(rig(FEW)["kept"]["Head"]) >= {"eyeBlinkLeft", "mouthSmileLeft", "mouthSmileRight"}
    assert np.array_equal(world_keys([head])["mouthSmileRight"], sculpt)
    assert "mouthSmileLeft" in run("restore_transferred")["keys"] and run(
        "export_landmarks", filepath=str(tmp_path / "a.json")
    )
    steps = untouched_keys(head.data)
    apply_transforms()
    assert untouched_keys(head.data) == steps and "mouthSmileRight" not in steps


def test_a_bake_and_a_reference_of_format_1_still_work(scene, tmp_path):
    open_scene(FORMAT_1 / "rigged.blend")
    assert far(at(5, "Teeth") - coordinates(bpy.data.objects["Teeth"].data.vertices)) > 5
    capture(tmp_path, JawOpen=0)
    assert far(at(5, "Teeth") - coordinates(bpy.data.objects["Teeth"].data.vertices)) < 0.01

    bpy.ops.wm.read_homefile(use_empty=True, use_factory_startup=True)
    add_head()
    library = shutil.copytree(FORMAT_1 / "library", tmp_path / "library")
    assert rig("jawOpen", library=str(library), reference="first")["keys"][0] == "jawOpen"
