"""`facewright rig` and `demo` as a shell sees them: files, streams and exit status."""

import json

import bpy
import numpy as np
import pytest
from scipy.spatial import cKDTree
from support.faces import difference
from support.heads import SAMPLE, world_keys

from facewright.bridge.files.pictures import read_png
from facewright.bridge.mesh.meshes import read_head
from facewright.formats.landmarks import read_landmarks, write_landmarks
from facewright.solver.frame import LANDMARKS
from facewright.solver.keys.names import ARKIT

QUICK = ("--keys", "jawOpen", "eyeBlinkLeft", "--no-in-betweens")


@pytest.fixture
def head(scene, tmp_path):
    bpy.ops.facewright.add_sample_head()
    bpy.ops.wm.save_as_mainfile(filepath=str(tmp_path / "голова 'a'.blend"))
    return tmp_path / "голова 'a'.blend"


def meshes_in(path):
    bpy.ops.wm.open_mainfile(filepath=str(path))
    return [obj for obj in bpy.data.objects if obj.type == "MESH"]


def test_the_demo_writes_a_rigged_head_and_its_sheet(command, tmp_path):
    result = command("demo", "-o", tmp_path / "new")
    assert (result.returncode, result.stderr, len(result.stdout.splitlines())) == (0, "", 2)
    assert read_png(tmp_path / "new/sample.png").shape[:2] == (6 * 272, 9 * 200)
    assert set(ARKIT) <= set(world_keys(meshes_in(tmp_path / "new/sample.blend")))


def test_rig_takes_hidden_meshes_and_runs_no_script_of_the_file(command, head, tmp_path):
    bpy.data.objects["Teeth"].hide_viewport = True
    bpy.data.objects["Eyes"].hide_set(True)
    script = bpy.data.texts.new("trap.py")
    script.write(f"open({str(tmp_path / 'ran')!r}, 'w')")
    script.use_module = True
    bpy.ops.wm.save_mainfile()
    before = head.read_bytes()
    result = command("rig", head, "-o", tmp_path / "out.blend", "--report", tmp_path / "r.json", *QUICK)
    assert (result.returncode, result.stderr) == (0, "") and result.stdout.startswith(
        f"{tmp_path / 'out.blend'}: 2 exp"
    )
    assert head.read_bytes() == before and not (tmp_path / "ran").exists()
    report = json.loads((tmp_path / "r.json").read_text())
    assert list(report["landmarks"]) == list(LANDMARKS) and report["checks"]["blink_open"]["passed"]
    meshes_in(tmp_path / "out.blend")
    assert "jawOpen" in bpy.data.objects["Teeth"].data.shape_keys.key_blocks and bpy.data.objects["Teeth"].hide_viewport


@pytest.mark.parametrize(
    ("suffix", "export"),
    [
        (".glb", "export_scene.gltf"),
        (".fbx", "export_scene.fbx"),
        (".obj", "wm.obj_export"),
        (".ply", "wm.ply_export"),
        (".stl", "wm.stl_export"),
    ],
)
def test_every_input_format_gives_the_same_rig(command, head, tmp_path, suffix, export):
    group, name = export.split(".")
    getattr(getattr(bpy.ops, group), name)(filepath=str(tmp_path / f"head{suffix}"))
    # Two starter heads match the sample equally well, so a format's rounding could tip the choice.
    write_landmarks(marks := tmp_path / "marks.json", SAMPLE.landmarks)
    bpy.ops.facewright.rig_face(
        landmarks=str(marks), reference="rosa", key_sets=set(), single_keys="jawOpen, eyeBlinkLeft", in_betweens=False
    )
    objects = list(bpy.context.selected_objects)
    rest, expected = read_head(objects).vertices, world_keys(objects)
    flags = ("--landmarks", marks, "--reference", "rosa", *QUICK)
    result = command("rig", tmp_path / f"head{suffix}", "-o", tmp_path / "out.blend", *flags)
    # STL fuses the teeth that touch, and the jaw of such lumps is a closer decision.
    warnings = [line for line in result.stderr.splitlines() if not (suffix == ".stl" and "Teeth, but may be" in line)]
    assert (result.returncode, warnings, len(result.stdout.splitlines())) == (0, [], 1)
    objects = meshes_in(tmp_path / "out.blend")
    rows, keys = cKDTree(rest).query(read_head(objects).vertices)[1], world_keys(objects)
    assert max(difference(keys[key], expected[key][rows]) for key in expected) < 0.02


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["missing.blend"], "no such file"),
        (["{cut}.blend"], "Cannot read"),
        (["{cut}.glb"], "Cannot read"),
        (["{empty}.obj"], "empty.obj"),
        (["{head}", "--objects", "Nose"], 'no mesh "Nose"'),
        (["{head}", "--landmarks", "{empty}.obj"], "is not JSON"),
    ],
)
def test_a_refusal_is_one_line_and_leaves_no_output(command, head, tmp_path, arguments, message):
    (tmp_path / "cut.blend").write_bytes(head.read_bytes()[:3000])
    (tmp_path / "cut.glb").write_bytes(b"glTF\x02\0\0\0\xff\xff\0\0")
    (tmp_path / "empty.obj").touch()
    arguments = [word.format(head=head, cut=tmp_path / "cut", empty=tmp_path / "empty") for word in arguments]
    result = command("rig", *arguments, "-o", tmp_path / "out" / "out.blend")
    assert (result.returncode, result.stdout, len(result.stderr.splitlines())) == (1, "", 1)
    assert message in result.stderr and not list(tmp_path.glob("out/*"))


@pytest.mark.parametrize(
    "arguments", [[], ["rig", "a.blend"], ["rig", "a.blend", "-o", "b.blend", "--seam-angle", "400"]]
)
def test_wrong_usage_is_status_2(command, arguments):
    result = command(*arguments)
    assert (result.returncode, result.stdout) == (2, "") and "usage:" in result.stderr


def test_landmark_files_work_as_editors_save_them(tmp_path):
    named = dict(reversed([*zip(LANDMARKS, SAMPLE.landmarks.tolist(), strict=True)])) | {"chin": [0, -1, 2], "note": ""}
    path = tmp_path / "marks.json"
    path.write_text(json.dumps(named, indent="\t").replace("\n", "\r\n"), encoding="utf-8-sig")
    assert np.array_equal(read_landmarks(path), [*SAMPLE.landmarks[:-1], [0, -1, 2]])
    path.write_text(json.dumps(named), encoding="utf-16")
    assert np.array_equal(read_landmarks(path), [*SAMPLE.landmarks[:-1], [0, -1, 2]])
