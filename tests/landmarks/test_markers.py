"""Landmark markers: found, corrected, saved, and used by Rig Face."""

import json

import bpy
import numpy as np
import pytest
from mathutils import Matrix
from support.heads import SAMPLE, add_sample, halve

from facewright.bridge.mesh.meshes import world_matrix
from facewright.bridge.records.markers import read_markers
from facewright.formats.landmarks import read_landmarks
from facewright.solver.arrays import norm, transformed
from facewright.solver.frame import LANDMARK, LANDMARKS, landmark_pairs

MM = 0.001
OPS = bpy.ops.facewright


@pytest.fixture
def head(scene, tmp_path):
    """The sample's skin, with its true landmarks as markers."""
    OPS.import_landmarks(filepath=add_sample(tmp_path))
    return scene.objects["Head"]


def points(obj):
    bpy.context.view_layer.update()
    return read_markers(obj).points


def reported(report):
    return np.array([report()["landmarks"][name] for name in LANDMARKS])


def test_finding_marks_the_skin_and_adds_no_object(scene, report):
    OPS.add_sample_head()
    bpy.context.view_layer.objects.active = scene.objects["Teeth"]
    bpy.ops.object.mode_set(mode="EDIT")
    OPS.find_landmarks()
    assert bpy.context.mode == "EDIT_MESH" and len(bpy.data.objects) == len(SAMPLE.meshes)
    assert [obj.name for obj in scene.objects if obj.facewright_markers.points] == ["Head"] == [report()["object"]]
    assert norm(reported(report) - SAMPLE.landmarks).mean() < 1.5 * MM


def test_rig_face_needs_no_landmarks(scene, report):
    OPS.add_sample_head()
    OPS.rig_face()
    assert norm(reported(report) - SAMPLE.landmarks).mean() < 1.5 * MM
    assert all(check["passed"] for check in report()["checks"].values())


@pytest.mark.parametrize("operator", ["find_landmarks", "rig_face"])
def test_a_cube_is_refused_and_left_alone(scene, operator):
    bpy.ops.mesh.primitive_cube_add()
    with pytest.raises(RuntimeError, match=r'No face was found in "Cube".*by hand'):
        getattr(OPS, operator)()
    assert not bpy.context.object.facewright_markers.points and not bpy.context.object.data.shape_keys


def test_half_a_head_is_sent_to_make_mirror_real(scene):
    OPS.add_sample_head()
    halve(scene.objects["Head"])
    with pytest.raises(RuntimeError, match=r"half of Head.*Make Mirror Real"):
        OPS.find_landmarks()


def test_a_file_wins_over_markers_and_markers_over_the_last_rig(head, report, tmp_path):
    moved = SAMPLE.landmarks[LANDMARK["chin"]] + [0, 0, 3 * MM]
    few = {"key_sets": set(), "single_keys": "jawOpen"}
    OPS.move_landmark(landmark="chin", location=moved)
    OPS.rig_face(landmarks=str(tmp_path / "landmarks.json"), **few)
    assert reported(report) == pytest.approx(SAMPLE.landmarks, abs=1e-6)
    OPS.rig_face(**few)
    assert report()["landmarks"]["chin"] == pytest.approx(moved, abs=1e-6)


def test_finding_again_keeps_what_was_placed_by_hand_unless_asked(scene, report):
    OPS.add_sample_head()
    OPS.find_landmarks()
    found, moved = report()["landmarks"]["chin"], [0, -0.012, -0.09]
    OPS.move_landmark(landmark="chin", location=moved)
    OPS.find_landmarks()
    assert report()["kept"] == ["chin"] and report()["landmarks"]["chin"] == pytest.approx(moved, abs=1e-6)
    OPS.find_landmarks(replace=True)
    assert report()["landmarks"]["chin"] == pytest.approx(found, abs=1e-6)


def test_markers_are_saved(head, tmp_path):
    bpy.ops.wm.save_as_mainfile(filepath=str(tmp_path / "head.blend"))
    bpy.ops.wm.open_mainfile(filepath=str(tmp_path / "head.blend"))
    assert points(bpy.data.objects["Head"]) == pytest.approx(SAMPLE.landmarks, abs=1e-6)


@pytest.mark.parametrize("scale", [(0.01, 0.01, 0.01), (2, 2.4, 1.8), (-1, 1, 1)])
def test_markers_follow_the_object_also_when_its_transform_is_applied(head, scale):
    head.matrix_world = Matrix.Rotation(2, 4, (1, 2, 3)) @ Matrix.Diagonal((*scale, 1)) @ Matrix.Translation((1, 2, 3))
    # A mirrored head's left eye is the one that was its right.
    expected = landmark_pairs(transformed(world_matrix(head), SAMPLE.landmarks))[:, int(scale[0] < 0)]
    assert points(head) == pytest.approx(expected, abs=0.01 * MM * scale[1])
    bpy.ops.object.transform_apply()
    # The nose tip floats 0.3 mm above its triangle, and a mirror puts it as far below.
    assert points(head) == pytest.approx(expected, abs=(0.7 if scale[0] < 0 else 0.2) * MM * scale[1])


@pytest.mark.parametrize(("name", "followed"), [("jawOpen", 0), ("Character", 1)])
def test_markers_follow_a_sculpted_neutral_and_an_identity_key_but_no_expression(head, name, followed):
    basis, key = head.shape_key_add(name="Rest"), head.shape_key_add(name=name)
    key.value = 1
    for point, other in zip(basis.points, key.points, strict=True):
        point.co.z += 0.02
        other.co.x, other.co.z = other.co.x + 1, point.co.z
    assert points(head) == pytest.approx(SAMPLE.landmarks + np.array([followed, 0, 0.02]), abs=1e-5)


@pytest.mark.parametrize(
    "edit", [lambda: bpy.ops.mesh.subdivide(), lambda: bpy.ops.mesh.sort_elements(type="RANDOMIZE")]
)
def test_markers_stay_when_the_topology_changes(head, edit):
    bpy.ops.object.mode_set(mode="EDIT")
    bpy.ops.mesh.select_all(action="SELECT")
    edit()
    bpy.ops.object.mode_set(mode="OBJECT")
    assert points(head) == pytest.approx(SAMPLE.landmarks, abs=1e-5)


def test_mirroring_mends_one_side_and_leaves_the_other(head):
    OPS.move_landmark(landmark="eye_outer.L", location=(0.055, 0.01, 0.015))
    OPS.mirror_landmarks(source="R")
    misses = norm(points(head) - SAMPLE.landmarks)
    assert misses.max() < 1.5 * MM and misses[~np.char.endswith(LANDMARKS, ".L")].max() < 1e-6


def test_a_mirrored_move_takes_the_opposite_marker_along(head):
    skin = SAMPLE.meshes[0].vertices
    cheek = skin[norm(skin - [0.035, -0.01, -0.06]).argmin()]
    OPS.move_landmark(landmark="mouth_corner.L", location=cheek, mirror=True)
    assert points(head)[LANDMARK["mouth_corner.L"]] == pytest.approx(cheek, abs=1e-6)
    assert points(head)[LANDMARK["mouth_corner.R"]] == pytest.approx(cheek * [-1, 1, 1], abs=1.5 * MM)
    with pytest.raises(RuntimeError, match='no landmark "ear"'):
        OPS.move_landmark(landmark="ear")


@pytest.mark.parametrize("swapped", [0, 1])
def test_placing_by_hand_forgives_clicks_on_the_viewers_sides(scene, swapped):
    OPS.add_sample_head()
    OPS.place_landmarks(points=landmark_pairs(SAMPLE.landmarks)[:, swapped].tolist())
    assert {marker.name: marker.location[0] for marker in scene.objects["Head"].facewright_markers.points} == (
        pytest.approx(dict(zip(LANDMARKS, SAMPLE.landmarks[:, 0], strict=True)), abs=1e-6)
    )


def test_export_import_and_a_broken_file(head, tmp_path):
    path = tmp_path / "顔 'a'.json"
    OPS.export_landmarks(filepath=str(path))
    assert read_landmarks(path) == pytest.approx(SAMPLE.landmarks, abs=1e-6)
    path.write_text(json.dumps({**json.loads(path.read_text()), "chin": [1, 2]}))
    with pytest.raises(RuntimeError, match="chin must be three finite numbers"):
        OPS.import_landmarks(filepath=str(path))
    assert points(head) == pytest.approx(SAMPLE.landmarks, abs=1e-6)


def test_two_marked_heads_and_newer_markers_are_refused_until_cleared(head, scene):
    twin = head.copy()
    scene.collection.objects.link(twin)
    twin.select_set(True)
    with pytest.raises(RuntimeError, match=r'2 heads, in "Head", "Head\.001"'):
        OPS.rig_face()
    bpy.data.objects.remove(twin)
    head.facewright_markers.version += 1
    with pytest.raises(RuntimeError, match="newer Facewright"):
        OPS.rig_face()
    OPS.clear_landmarks()
    assert not head.facewright_markers.points and not OPS.export_landmarks.poll()


def test_a_linked_head_cannot_keep_markers(scene, tmp_path):
    landmarks = add_sample(tmp_path)
    bpy.data.libraries.write(str(tmp_path / "library.blend"), {scene.objects["Head"]})
    bpy.ops.wm.read_homefile(use_empty=True, use_factory_startup=True)
    with bpy.data.libraries.load(str(tmp_path / "library.blend"), link=True) as (_, linked):
        linked.objects = ["Head"]
    bpy.context.collection.objects.link(linked.objects[0])
    linked.objects[0].select_set(True)
    with pytest.raises(RuntimeError, match='"Head" is linked'):
        OPS.import_landmarks(filepath=landmarks)


def test_the_command_writes_landmarks_or_nothing(scene, command, tmp_path):
    OPS.add_sample_head()
    bpy.ops.wm.save_as_mainfile(filepath=str(tmp_path / "head.blend"))
    assert command("landmarks", tmp_path / "head.blend", "-o", tmp_path / "found.json").returncode == 0
    assert norm(read_landmarks(tmp_path / "found.json") - SAMPLE.landmarks).mean() < 1.5 * MM
    refused = command("landmarks", tmp_path / "head.blend", "--objects", "Tongue", "-o", tmp_path / "none.json")
    assert refused.returncode == 1 and "No face" in refused.stderr and not (tmp_path / "none.json").exists()
