import os
import shutil
import subprocess

import bpy
import numpy as np
import pytest
from support.slider_rigs import MOVED, add_armature, linked_rig, posed, write_take

from facewright.bridge.files.scene_files import open_scene
from facewright.formats.gltf.glb import Glb

VALIDATE = """
require("gltf-validator").validateBytes(new Uint8Array(require("fs").readFileSync(process.argv[1])))
  .then(({issues}) => console.log(issues.numErrors, JSON.stringify(issues.messages)))
"""


@pytest.fixture
def character(scene):
    meshes = linked_rig()
    add_armature(meshes)
    for obj in meshes:
        obj.data.materials.append(bpy.data.materials.new(f"{obj.name} paint"))
        obj.modifiers.new("Subdivision", "SUBSURF")
    return meshes


def play_take(folder):
    columns = {"JawOpen": [0, 0.5, 1], "MouthSmileLeft": [0, 1, 0.5], "HeadYaw": [0, 0.2, 0.4]}
    bpy.ops.facewright.import_capture(filepath=str(write_take(folder / "take.csv", columns)), head_bone="head")


def export(path):
    bpy.ops.facewright.export_character(filepath=str(path))
    return path


def state():
    keys = {mesh.name: mesh.shape_keys and mesh.shape_keys.key_blocks.keys() for mesh in bpy.data.meshes}
    return keys, {obj.name: (obj.data.name, obj.mode, obj.active_shape_key_index) for obj in bpy.data.objects}


def same_points(a, b):
    """Exporters split and reorder vertices."""
    gaps = np.linalg.norm(a[:, None] - b, axis=2)
    return max(gaps.min(0).max(), gaps.min(1).max()) < 2e-5


@pytest.mark.parametrize("suffix", [".glb", ".fbx"])
def test_a_still_face_keeps_keys_correctives_skin_and_materials(character, tmp_path, suffix):
    character[1].active_shape_key_index = len(MOVED)
    bpy.ops.object.mode_set(mode="EDIT")
    before = state()
    path = export(tmp_path / f"face{suffix}")
    assert state() == before
    open_scene(path)
    skin, teeth = bpy.data.objects["Skin"], bpy.data.objects["Teeth"]
    assert skin.data.shape_keys.key_blocks.keys()[1:] == list(MOVED)
    assert teeth.data.shape_keys.key_blocks.keys()[1:] == ["jawOpen", "jawOpen~50"]
    assert (skin.data.name, skin.data.materials[0].name) == ("Skin", "Skin paint")
    assert skin.find_armature() and "head" in skin.vertex_groups


@pytest.mark.parametrize(("suffix", "shift"), [(".glb", -1), (".fbx", 0)])
def test_an_animated_face_plays_the_same_after_import(character, tmp_path, suffix, shift):
    play_take(tmp_path)
    path = export(tmp_path / f"face{suffix}")
    for obj in character:
        obj.modifiers.remove(obj.modifiers["Subdivision"])
    expected = {(obj.name, frame): posed(obj, frame) for obj in character for frame in (7, 13, 20, 25)}
    open_scene(path)
    by_mesh = {obj.data.name: obj for obj in bpy.data.objects if obj.data}
    for (name, frame), points in expected.items():
        assert same_points(posed(by_mesh[name], frame + shift), points), (name, frame)


def test_every_clip_moves_the_teeth(character, tmp_path):
    bpy.ops.facewright.make_range_of_motion()
    animation = character[1].data.shape_keys.animation_data
    animation.nla_tracks.new().strips.new("Earlier", 1, animation.action)
    play_take(tmp_path)
    gltf = Glb(export(tmp_path / "face.glb").read_bytes()).json
    moved = {
        clip["name"]: {gltf["nodes"][channel["target"]["node"]]["name"] for channel in clip["channels"]}
        for clip in gltf["animations"]
    }
    assert next(iter(moved)) == "take Skin"
    assert moved["take Skin"] >= {"Skin", "Teeth", "head"} and moved["Range of Motion"] >= {"Skin", "Teeth"}


@pytest.mark.parametrize("suffix", [".glb", ".fbx"])
def test_mirrored_hair_is_exported_whole(character, tmp_path, suffix):
    bpy.ops.mesh.primitive_plane_add(location=(0, 0, 0))
    hair = bpy.context.object
    for vertex in hair.data.vertices:
        vertex.co.x += 3
    hair.modifiers.new("Mirror", "MIRROR")
    path = export(tmp_path / f"face{suffix}")
    assert len(hair.data.vertices) == 4
    open_scene(path)
    assert np.ptp(posed(bpy.data.objects["Plane"], 1)[:, 0]) == pytest.approx(8)


@pytest.mark.parametrize("name", ["v1.2", "v1.2.glb", "v1.2.blend"])
def test_the_name_gets_the_ending_of_the_chosen_format(character, tmp_path, name):
    bpy.ops.facewright.export_character(filepath=str(tmp_path / name), file_format="FBX")
    assert [path.name for path in tmp_path.iterdir()] == ["v1.2.fbx"]


@pytest.mark.skipif(
    not (shutil.which("node") and os.environ.get("NODE_PATH")), reason="needs npm's gltf-validator in NODE_PATH"
)
@pytest.mark.parametrize("animated", [False, True])
def test_khronos_validator_finds_no_error(character, tmp_path, animated):
    if animated:
        play_take(tmp_path)
    line = ["node", "-e", VALIDATE, export(tmp_path / "face.glb")]
    verdict = subprocess.run(line, capture_output=True, text=True, check=False)
    assert verdict.stdout.startswith("0 "), verdict.stdout + verdict.stderr
