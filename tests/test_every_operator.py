"""Awkward and broken scenes, through every operator that works on a rigged head."""

import json
import subprocess
import sys
from math import radians
from pathlib import Path

import bpy
import pytest
from mathutils import Euler, Matrix
from support.faces import difference
from support.heads import SAMPLE, add_sample, world_keys

from facewright.bridge.mesh.meshes import coordinates, world_neutral

KEYS = "jawOpen, mouthClose, eyeBlinkLeft, eyeBlinkRight, eyeLookUpLeft, eyeLookUpRight, mouthSmileLeft, browInnerUp"
OPERATORS = {
    "rig_face": {"key_sets": set(), "single_keys": "mouthPucker", "reference": "average"},
    "find_landmarks": {},
    "find_parts": {},
    "match_references": {},
    "add_reference": {"name": 'a/"b" 顔', "library": "{folder}/書庫"},
    "draw_sheet": {"filepath": "{folder}/лист 'a'.png"},
    "set_strength": {"key": "mouthSmileLeft", "strength": 1.3},
    "mirror_key": {"key": "mouthSmileLeft"},
    "rebuild_keys": {"key": "jawOpen"},
    "set_gaze_range": {"up": radians(15)},
    "move_jaw_pivot": {},
    "split_key": {"key": "browInnerUp"},
    "make_masks": {},
    "make_range_of_motion": {},
    "import_capture": {"filepath": "{folder}/take.csv"},
    "add_skeleton": {"reference": "average"},
    "bake_bones": {"bones": 3},
    "export_character": {"filepath": "{folder}/顔 'a'.glb"},
}


def rigged_file(folder, prepare):
    bpy.ops.wm.read_homefile(use_empty=True, use_factory_startup=True)
    marks = add_sample(folder)
    prepare(list(bpy.context.selected_objects))
    bpy.ops.facewright.rig_face(
        landmarks=marks, key_sets=set(), single_keys=KEYS, reference="average", in_betweens=False
    )
    bpy.context.scene.cursor.location = (0, 0.07, -0.02)
    bpy.ops.wm.save_as_mainfile(filepath=str(folder / "rigged.blend"))
    return folder / "rigged.blend"


@pytest.fixture(scope="module")
def saved(tmp_path_factory):
    return rigged_file(tmp_path_factory.mktemp("plain"), lambda objects: None)


@pytest.fixture(scope="module")
def saved_awkward(tmp_path_factory):
    return rigged_file(tmp_path_factory.mktemp("awkward"), make_awkward)


def opened(saved):
    bpy.ops.wm.open_mainfile(filepath=str(saved))
    return [obj for mesh in SAMPLE.meshes for obj in bpy.data.objects if obj.name.split()[0] == mesh.name]


def run(name, folder):
    folder.mkdir(exist_ok=True)
    (folder / "take.csv").write_text("Timecode,JawOpen\n09:30:00:58,0\n09:30:01:00,0.5\n09:30:01:02,1\n")
    options = {
        key: value.format(folder=folder) if isinstance(value, str) else value for key, value in OPERATORS[name].items()
    }
    getattr(bpy.ops.facewright, name)(**options)
    return json.loads(bpy.context.scene.facewright.report)


def make_awkward(objects):
    """The same face in the world, from odd names and mirrored, unevenly scaled spaces under a parent."""
    parent = bpy.data.objects.new("Parent", None)
    bpy.context.collection.objects.link(parent)
    parent.matrix_world = Matrix.LocRotScale((3, -2, 1), Euler((0.4, -2, 1)), (0.01, 0.01, 0.01))
    for number, obj in enumerate(objects):
        own = Matrix.LocRotScale((number, 0, 0), Euler((number, 0, 0.3)), (-2, 1, 0.5))
        obj.data.transform((parent.matrix_world @ own).inverted())
        obj.parent, obj.matrix_basis, obj.name = parent, own, f"{obj.name} \"顔/\\'"


@pytest.mark.parametrize("name", OPERATORS)
def test_names_transforms_and_edit_mode_change_nothing(saved, saved_awkward, tmp_path, name):
    objects = opened(saved)
    plain = run(name, tmp_path / "plain")
    keys, groups = world_keys(objects), [group.name for group in objects[0].vertex_groups]

    objects = opened(saved_awkward)
    bpy.ops.object.mode_set(mode="EDIT")
    awkward = run(name, tmp_path / "awkward")
    assert bpy.context.mode == "EDIT_MESH" and bpy.context.object == objects[0]
    bpy.ops.object.mode_set(mode="OBJECT")
    assert world_neutral(objects[0]) == pytest.approx(SAMPLE.meshes[0].vertices, abs=1e-5)
    now = world_keys(objects)
    assert now.keys() == keys.keys() and max(difference(now[key], keys[key]) for key in keys) < 0.05
    assert [group.name for group in objects[0].vertex_groups] == groups and awkward.keys() == plain.keys()


def not_a_number(objects, folder):
    objects[0].data.shape_keys.key_blocks[0].points[3].co.y = objects[0].data.vertices[3].co.y = float("nan")


def absolute(objects, folder):
    objects[0].data.shape_keys.use_relative = False


def linked(objects, folder):
    bpy.data.libraries.write(str(folder / "head.blend"), {objects[0].data})
    with bpy.data.libraries.load(str(folder / "head.blend"), link=True) as (_, wanted):
        wanted.meshes = ["Head"]
    objects[0].data = wanted.meshes[0]


def state(objects):
    return [
        set(bpy.data.objects.keys()),
        set(bpy.data.actions.keys()),
        *(obj.vertex_groups.keys() for obj in objects),
        *({key.name: coordinates(key.points).tobytes() for key in obj.data.shape_keys.key_blocks} for obj in objects),
    ]


@pytest.mark.parametrize("spoil", [not_a_number, absolute, linked])
def test_an_operator_works_or_names_the_object_and_changes_nothing(saved, tmp_path, spoil):
    refused = set()
    for name in OPERATORS:
        objects = opened(saved)
        spoil(objects, tmp_path)
        before = state(objects)
        try:
            run(name, tmp_path / name)
        except RuntimeError as error:
            assert "Traceback" not in str(error) and "Head" in str(error), name
            assert state(objects) == before, name
            refused.add(name)
    assert {"rig_face", "mirror_key", "split_key", "bake_bones"} <= refused


@pytest.mark.skipif(sys.platform == "win32", reason="needs a limit on file size")
@pytest.mark.parametrize("suffix", [".blend", ".glb", ".fbx"])
def test_a_full_disk_is_one_line_and_leaves_the_old_output(saved, tmp_path, suffix):
    output, folder = tmp_path / f"out{suffix}", Path(__file__).parents[1]
    output.write_text("yesterday's work")
    limited = 'trap "" XFSZ; ulimit -f 100; exec "$@"'
    line = [
        sys.executable,
        "-B",
        folder / "tools/run.py",
        "facewright",
        "rig",
        saved,
        "-o",
        output,
        "--keys",
        "jawOpen",
    ]
    result = subprocess.run(["sh", "-c", limited, "sh", *line], capture_output=True, text=True, check=False)
    assert (result.returncode, len(result.stderr.splitlines())) == (1, 1) and f"Cannot write {output}" in result.stderr
    assert output.read_text() == "yesterday's work" and list(tmp_path.iterdir()) == [output]
