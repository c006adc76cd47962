"""Rig Face in real scenes: what it writes, what it leaves alone, and what it refuses."""

import json
from functools import cache

import bpy
import numpy as np
import pytest
from mathutils import Euler, Matrix
from scipy.spatial import cKDTree
from support.faces import ArrayRig, difference
from support.heads import SAMPLE, add_rigged_sample, add_sample, halve, sample_meshes, world_keys

from facewright.bridge.files.pictures import read_png
from facewright.bridge.mesh import meshes
from facewright.bridge.mesh.meshes import add_mesh_object, coordinates, neutral, world_neutral
from facewright.bridge.selection import acting_on
from facewright.formats.key_sets import known_key
from facewright.formats.landmarks import write_landmarks
from facewright.solver.arrays import transformed
from facewright.solver.keys.names import ARKIT

NAMES = [mesh.name for mesh in SAMPLE.meshes]
# A few keys of each kind keep the tests quick.
FEW = ("jawOpen", "eyeBlinkLeft", "eyeLookUpRight", "mouthSmileLeft", "browInnerUp")
QUICK = {"key_sets": set(), "single_keys": ",".join(FEW), "reference": "average"}


def objects():
    return [bpy.data.objects[name] for name in NAMES]


def blocks(name="Head"):
    return bpy.data.objects[name].data.shape_keys.key_blocks


@pytest.fixture
def marks(scene, tmp_path):
    return add_sample(tmp_path)


@cache
def expected():
    rigged = ArrayRig(wanted=[known_key(name) for name in FEW])
    return [rigged.key(name) / 1000 for name in FEW]


def assert_clean_rig(to_world=None, tolerance=0.02):
    keys, back = world_keys(objects()), np.linalg.inv(np.eye(3) if to_world is None else to_world[:3, :3])
    assert difference([keys[name] @ back.T for name in FEW], expected()) < tolerance


def snapshot():
    return {
        obj.name: (
            obj.data.name,
            neutral(obj.data).tobytes(),
            obj.data.keys(),
            obj.data.shape_keys and obj.data.shape_keys.key_blocks.keys(),
        )
        for obj in bpy.data.objects
        if obj.type == "MESH"
    }


def assert_refused(message, **options):
    before = repr(snapshot())
    with pytest.raises(RuntimeError, match=message):
        bpy.ops.facewright.rig_face(**{**QUICK, **options})
    assert repr(snapshot()) == before


def test_keys_are_written_at_zero_on_the_objects_that_they_move(marks, report):
    hat = add_mesh_object("Hat", np.array([[0, 0, 0.12], [0.05, 0, 0.12], [0, 0.05, 0.12]]), np.array([[0, 1, 2]]))
    hat.select_set(True)
    head = bpy.data.objects["Head"].data
    uvs, normals = np.random.default_rng(0).random(2 * len(head.loops), np.float32), [(0, 0, 1)] * len(head.vertices)
    head.uv_layers.new().uv.foreach_set("vector", uvs)
    head.normals_split_custom_set_from_vertices(normals)
    before = coordinates(head.vertices), coordinates(head.corner_normals, "vector"), list(head.materials)
    bpy.ops.facewright.rig_face(landmarks=marks)

    assert set(ARKIT) <= set(blocks().keys()) and hat.data.shape_keys is None
    assert {key.value for obj in objects() for key in obj.data.shape_keys.key_blocks[1:]} == {0}
    assert all("Look" in name for name in blocks("Eyes").keys()[1:]) and "browInnerUp" not in blocks("Teeth")
    assert np.array_equal(coordinates(head.vertices), before[0]) and np.array_equal(neutral(head), before[0])
    assert np.array_equal(coordinates(head.corner_normals, "vector"), before[1]) and list(head.materials) == before[2]
    assert np.array_equal(np.ravel([item.vector for item in head.uv_layers[0].uv]), uvs)
    assert {"reference", "landmarks", "checks", "warnings", "seconds"} <= set(report()) and not report()["warnings"]


def test_one_slider_drives_other_objects_and_in_betweens_without_scripts(marks):
    bpy.ops.facewright.rig_face(landmarks=marks, **QUICK)
    for weight, between in ((0, 0), (0.25, 0.5), (0.5, 1), (1, 0)):
        blocks()["jawOpen"].value, blocks()["mouthSmileLeft"].value = weight, 0.5
        keys = bpy.data.objects["Teeth"].data.shape_keys.evaluated_get(bpy.context.evaluated_depsgraph_get())
        assert [keys.key_blocks[name].value for name in ("jawOpen", "jawOpen~50")] == pytest.approx([weight, between])
        assert blocks()["jawOpen+mouthSmileLeft"].value == pytest.approx(weight / 2)
    drivers = [curve.driver for obj in objects() for curve in obj.data.shape_keys.animation_data.drivers]
    assert all(driver.is_simple_expression for driver in drivers)


def test_a_second_run_replaces_its_own_keys_and_can_drop_the_in_betweens(marks, report):
    bpy.ops.facewright.rig_face(landmarks=marks, **QUICK)
    first = snapshot()
    bpy.ops.facewright.rig_face(**QUICK)
    assert repr(snapshot()) == repr(first) and not report()["kept"]
    bpy.ops.facewright.rig_face(in_betweens=False, **QUICK)
    assert set(blocks().keys()) == {"Basis", *FEW} and blocks("Teeth").keys() == ["Basis", "jawOpen"]
    assert_clean_rig()


def test_keys_made_or_edited_by_hand_are_kept_unless_asked(marks, report):
    head = bpy.data.objects["Head"]
    head.shape_key_add(name="Rest")
    head.shape_key_add(name="jawOpen").points[0].co.z += 0.01
    bpy.ops.facewright.rig_face(landmarks=marks, **QUICK)
    assert "jawOpen~50" not in blocks()
    blocks()["browInnerUp"].points[5].co.x += 1e-6
    mine = {name: coordinates(blocks()[name].points) for name in ("jawOpen", "browInnerUp")}
    bpy.ops.facewright.rig_face(**QUICK)
    assert (
        report()["kept"] == {"Head": ["jawOpen", "browInnerUp"]} and "jawOpen, browInnerUp" in report()["warnings"][0]
    )
    assert all(np.array_equal(coordinates(blocks()[name].points), points) for name, points in mine.items())
    bpy.ops.facewright.rig_face(replace_edited=True, **QUICK)
    assert_clean_rig()


def test_sculpting_the_neutral_does_not_count_as_editing_the_keys(marks, report):
    bpy.ops.facewright.rig_face(landmarks=marks, **QUICK)
    blocks()["mouthSmileLeft"].points[7].co.z += 1e-4
    bpy.ops.object.mode_set(mode="EDIT")
    bpy.ops.mesh.select_all(action="SELECT")
    bpy.ops.transform.translate(value=(0.0003, 0.0007, -0.0004))
    bpy.ops.facewright.rig_face(landmarks=marks, **QUICK)
    assert report()["kept"] == {"Head": ["mouthSmileLeft"]}


def test_the_artists_keys_keep_their_values_drivers_animation_and_relations(marks, report):
    head = bpy.data.objects["Head"]
    head.shape_key_add(name="Neutral")
    fat, fatter = head.shape_key_add(name='fat "1"'), head.shape_key_add(name="толще")
    for key in (fat, fatter):
        key.points.foreach_set("co", (1.1 * neutral(head.data)).ravel())
    fat.value, fat.vertex_group, fatter.relative_key = 0.6, head.vertex_groups.new(name="cheeks").name, fat
    fat.keyframe_insert("value", frame=1)
    fatter.driver_add("value").driver.expression = "0.25"
    bpy.ops.facewright.rig_face(landmarks=marks, **QUICK)
    assert_clean_rig()
    assert (fat.value, fat.vertex_group, fatter.relative_key) == (pytest.approx(0.6), "cheeks", fat)
    assert head.data.shape_keys.animation_data.drivers[0].driver.expression == "0.25"

    fatter.relative_key = blocks()["jawOpen"]
    blocks()["eyeBlinkLeft"].keyframe_insert("value", frame=1)
    action = head.data.shape_keys.animation_data.action
    bpy.ops.facewright.rig_face(replace_edited=True, **QUICK)
    assert report()["kept"] == {"Head": ["jawOpen"]} and head.data.shape_keys.animation_data.action == action


@pytest.mark.parametrize(
    ("scale", "place"),
    [((1, 1, 1), (300, -200, 90)), ((0.01, 0.01, 0.01), (0, 0, 0)), ((-1, 1, 1), (0, 0, 2)), ((3, 0.5, -2), (1, 2, 3))],
)
def test_each_part_may_have_its_own_transform_and_parent(marks, tmp_path, scale, place):
    whole = Matrix.LocRotScale(place, Euler((0.4, -2, 1)), (2, 2, 2))
    parent = bpy.data.objects.new("Parent", None)
    bpy.context.collection.objects.link(parent)
    parent.matrix_world = whole
    for number, obj in enumerate(objects()):
        own = Matrix.LocRotScale((0.1 * number, 0, 0), Euler((number, 0, 0.3)), scale)
        obj.data.transform(own.inverted())
        obj.parent, obj.matrix_basis = parent, own
    write_landmarks(tmp_path / "moved.json", transformed(np.array(whole), SAMPLE.landmarks))
    bpy.ops.facewright.rig_face(landmarks=str(tmp_path / "moved.json"), **QUICK)
    assert_clean_rig(np.array(whole))


def test_subdivision_multires_and_a_posed_armature_change_nothing(marks):
    bpy.data.objects["Head"].modifiers.new("Smooth", "SUBSURF")
    with acting_on([bpy.data.objects["Tongue"]]):
        bpy.context.object.modifiers.new("Detail", "MULTIRES")
        bpy.ops.object.multires_subdivide(modifier="Detail")
    bpy.ops.object.armature_add()
    armature = bpy.context.object
    armature.pose.bones[0].rotation_quaternion = (0.8, 0.6, 0, 0)
    for obj in objects():
        obj.vertex_groups.new(name="Bone").add(range(len(obj.data.vertices)), 1, "REPLACE")
        obj.modifiers.new("Pose", "ARMATURE").object = armature
        obj.select_set(True)
    bpy.ops.object.mode_set(mode="POSE")
    bpy.ops.facewright.rig_face(landmarks=marks, **QUICK)
    assert_clean_rig()
    assert bpy.context.mode == "POSE" and bpy.data.objects["Tongue"].modifiers["Detail"].total_levels == 1


def test_parts_that_hang_from_a_posed_bone_are_read_at_rest(marks):
    bpy.ops.object.armature_add()
    armature = bpy.context.object
    for obj in objects():
        obj.select_set(True)
    for eye_or_teeth in objects()[1:3]:
        eye_or_teeth.parent, eye_or_teeth.parent_type, eye_or_teeth.parent_bone = armature, "BONE", "Bone"
        bpy.context.view_layer.update()
        eye_or_teeth.matrix_world = Matrix()
    armature.pose.bones[0].rotation_quaternion = (0.8, 0.6, 0, 0)
    bpy.ops.facewright.rig_face(landmarks=marks, **QUICK)
    assert armature.data.pose_position == "POSE"
    armature.data.pose_position = "REST"
    assert_clean_rig()


@pytest.mark.parametrize("mode", ["EDIT", "SCULPT", "WEIGHT_PAINT"])
def test_mode_and_selection_are_put_back(marks, mode):
    bpy.ops.object.mode_set(mode=mode)
    bpy.ops.facewright.rig_face(landmarks=marks, **QUICK)
    assert (bpy.context.object.name, bpy.context.object.mode) == ("Head", mode)
    assert set(bpy.context.selected_objects) == set(objects())
    bpy.ops.object.mode_set(mode="OBJECT")
    assert_clean_rig()


def test_one_object_with_ngons_hidden_parts_and_an_odd_name(marks, report):
    bpy.ops.object.join()
    bpy.ops.object.mode_set(mode="EDIT")
    bpy.ops.mesh.select_all(action="SELECT")
    bpy.ops.mesh.tris_convert_to_quads()
    bpy.ops.mesh.dissolve_limited(angle_limit=0.02)
    bpy.ops.mesh.select_random(ratio=0.3)
    bpy.ops.mesh.hide()
    head = bpy.context.object
    head.name = '顔 "a/b\\c"'
    bpy.ops.facewright.rig_face(landmarks=marks, **QUICK)
    bpy.ops.object.mode_set(mode="OBJECT")
    assert max(len(face.vertices) for face in head.data.polygons) > 4 and report()["objects"] == [head.name]
    assert all(check["passed"] for check in report()["checks"].values())
    keys, rest = world_keys([head]), np.concatenate([vertices for vertices, _ in sample_meshes().values()])
    rows = cKDTree(rest).query(world_neutral(head))[1]
    assert difference([keys[name] for name in FEW], [delta[rows] for delta in expected()]) < 0.06


def test_two_eyes_that_share_a_mesh_each_get_their_own_keys(marks, report):
    vertices, quads = (np.split(array, 2)[0] for array in sample_meshes()["Eyes"])
    bpy.data.objects.remove(bpy.data.objects["Eyes"])
    left = add_mesh_object("Left", vertices, quads)
    right = left.copy()
    bpy.context.collection.objects.link(right)
    right.scale.x = -1
    for eye in (left, right):
        eye.select_set(True)
    bpy.ops.facewright.rig_face(landmarks=marks, **{**QUICK, "single_keys": "eyeLookUpLeft, eyeLookOutRight"})
    assert [eye.data.shape_keys.key_blocks.keys()[1:] for eye in (left, right)] == [
        ["eyeLookUpLeft"],
        ["eyeLookOutRight"],
    ]
    assert world_keys([right])["eyeLookOutRight"][0, 0] < -0.005 and "shared its mesh" in report()["warnings"][0]


def test_half_a_head_is_refused_until_its_mirror_is_made_real(marks, report):
    head = bpy.data.objects["Head"]
    for name in ("Head", "Eyes"):
        halve(bpy.data.objects[name])
    half = neutral(head.data)
    head.modifiers.new("Smooth", "SUBSURF")
    head.data.uv_layers.new(name="Map")
    head.shape_key_add(name="Basis")
    wide = head.shape_key_add(name="wide")
    wide.points.foreach_set("co", (half * [1.2, 1, 1.1]).astype("f4").ravel())
    wide.driver_add("value").driver.expression = "0.5"
    assert_refused("Mirror modifier makes half of Eyes, Head.*Make Mirror Real", landmarks=marks)

    bpy.ops.facewright.make_mirror_real()
    whole = neutral(head.data)
    assert head.modifiers.keys() == ["Smooth"] and whole[: len(half)] == pytest.approx(half, abs=5e-5)
    assert len(whole) == 2 * len(half) - (np.abs(half[:, 0]) < 5e-5).sum() and head.data.uv_layers.keys() == ["Map"]
    assert coordinates(blocks()["wide"].points) == pytest.approx(whole * [1.2, 1, 1.1], abs=2e-5)
    assert head.data.shape_keys.animation_data.drivers[0].driver.expression == "0.5"
    assert not [name for name in head.data.attributes.keys() if "facewright" in name]  # noqa: SIM118
    bpy.ops.facewright.rig_face(landmarks=marks, **QUICK)
    assert all(check["passed"] for check in report()["checks"].values())
    assert not world_keys([head])["eyeBlinkLeft"][whole[:, 0] < -0.01].any()


def test_mirrored_hair_is_no_obstacle(marks):
    hair = add_mesh_object(
        "Hair", np.array([[0.01, 0, 0.12], [0.05, 0, 0.12], [0.01, 0.05, 0.12]]), np.array([[0, 1, 2]])
    )
    hair.modifiers.new("Mirror", "MIRROR")
    hair.select_set(True)
    bpy.ops.facewright.rig_face(landmarks=marks, **QUICK)
    assert_clean_rig()


def test_absolute_keys_and_linked_data_are_refused(marks, tmp_path):
    teeth = bpy.data.objects["Teeth"]
    bpy.data.libraries.write(str(tmp_path / "teeth.blend"), {teeth.data})
    teeth.shape_key_add()
    teeth.data.shape_keys.use_relative = False
    assert_refused('"Teeth" has absolute shape keys', landmarks=marks)
    with bpy.data.libraries.load(str(tmp_path / "teeth.blend"), link=True) as (_, linked):
        linked.meshes = ["Teeth"]
    teeth.data = linked.meshes[0]
    assert_refused('"Teeth" is linked from another file', landmarks=marks)


def test_bad_meshes_are_named(marks, monkeypatch):
    with acting_on([add_mesh_object("Nothing", np.empty((0, 3)), np.empty((0, 3), int))]):
        assert_refused('"Nothing": the mesh is empty', landmarks=marks)
    with acting_on([bpy.data.objects["Teeth"]]):
        assert_refused('No skin was found on "Teeth"', landmarks=marks)
    with monkeypatch.context() as patch:
        patch.setattr(meshes, "MAX_VERTICES", 1000)
        assert_refused("the limit is 1,000", landmarks=marks)
    bpy.data.objects["Tongue"].data.vertices[3].co.y = float("nan")
    assert_refused('"Tongue" has NaN', landmarks=marks)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda named: named.pop("chin"), "has no landmark chin"),
        (lambda named: named.update(chin=[0, "x", 1]), "chin must be three finite numbers"),
        (lambda named: named.update(nose_tip=[0, -0.06, -0.035]), 'Landmark nose_tip is far from the skin of .*"Head"'),
        (lambda named: named.update({name: [x + 5, y, z] for name, (x, y, z) in named.items()}), "No skin was found"),
        (lambda named: named.update({name: [-x, y, z] for name, (x, y, z) in named.items()}), "swapped"),
        (lambda named: named.update(dict.fromkeys(named, (0, 0, 0))), "both eyes are in the same place"),
    ],
)
def test_bad_landmarks_are_named(marks, tmp_path, change, message):
    named = json.loads((tmp_path / "landmarks.json").read_text())
    change(named)
    (tmp_path / "bad.json").write_text(json.dumps(named))
    assert_refused(message, landmarks=str(tmp_path / "bad.json"))


def test_parts_are_listed_selected_and_reassigned_for_good(scene, tmp_path, report):
    add_rigged_sample(tmp_path, **QUICK)
    assert [scene.facewright.parts[name].objects for name in ("LASHES", "BROWS")] == ["Lashes", "Brows"]
    bpy.ops.facewright.select_part(part="LOWER_TEETH")
    assert bpy.context.mode == "EDIT_MESH" and [obj.data.total_vert_sel for obj in objects()] == [0, 0, 1016, 0, 0, 0]
    bpy.ops.facewright.assign_part(part="STILL")
    bpy.ops.object.mode_set(mode="OBJECT")
    bpy.ops.wm.save_as_mainfile(filepath=str(tmp_path / "kept.blend"))
    bpy.ops.wm.open_mainfile(filepath=str(tmp_path / "kept.blend"))
    bpy.ops.facewright.rig_face(**QUICK)
    assert blocks("Teeth").keys() == ["Basis"]

    bpy.context.view_layer.objects.active = bpy.data.objects["Teeth"]
    bpy.ops.facewright.assign_part(part="AUTOMATIC")
    bpy.ops.facewright.find_parts()
    assert report()["parts"]["lower_teeth"] == {"vertices": 1016, "objects": ["Teeth"]}


def test_the_sheet_has_a_different_tile_for_every_slider(scene, tmp_path):
    add_rigged_sample(tmp_path, **QUICK)
    bpy.ops.facewright.draw_sheet(filepath=str(tmp_path / "sheet.png"))
    tiles = np.split(read_png(tmp_path / "sheet.png"), 1 + len(FEW), axis=1)
    assert all(np.abs(tile[:250] - tiles[0][:250]).max() > 0.2 and tile[250:].max() > 0.8 for tile in tiles[1:])
    assert not bpy.data.images and not bpy.data.curves
