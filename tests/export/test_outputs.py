"""No output harms an input, a failure leaves nothing behind, and paths stay as they were meant."""

import json
import stat
import subprocess
import sys
from pathlib import Path

import bmesh
import bpy
import pytest
from support.bone_rigs import add_key
from support.characters import add_head, blocks, capture, rig, run

from facewright.bridge.files.scene_files import open_scene, save_scene
from facewright.cli.main import main
from facewright.formats.files import all_or_nothing, read_text, write_json
from facewright.formats.media import require_whole
from facewright.solver.errors import FacewrightError


@pytest.fixture
def folder(scene, tmp_path, monkeypatch):
    """The current one, with head.blend, its skin.png, marks.json, take.csv and scans/smile.glb."""
    monkeypatch.chdir(tmp_path)
    add_head()
    rig("jawOpen")
    run("find_landmarks")
    run("export_landmarks", filepath=str(tmp_path / "marks.json"))
    capture(tmp_path, JawOpen=1)
    run("export_character", filepath=str(tmp_path / "scans/smile.glb"))
    bpy.data.images.new("blank", 8, 8).save(filepath=str(tmp_path / "skin.png"))
    bpy.ops.wm.save_as_mainfile(filepath=str(tmp_path / "head.blend"))
    bpy.data.images.load("//skin.png").use_fake_user = True
    scene.facewright.scans.scans = "//scans"
    bpy.context.preferences.filepaths.save_version = 0
    bpy.ops.wm.save_mainfile()
    return tmp_path


def contents(folder):
    return {path: path.is_file() and path.read_bytes() for path in folder.rglob("*")}


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("landmarks head.blend -o head.blend", "the command's input"),
        ("landmarks head.blend -o scans/smile.glb", "would replace that .glb file"),
        ("rig head.blend -o out.blend --report scans/../head.blend", "the command's input"),
        ("rig head.blend -o out.blend --landmarks marks.json --report marks.json", "landmarks file"),
        ("rig head.blend -o out.blend --report out.blend", "two outputs"),
        ("rig head.blend --keys jawOpen -o new/out.blend --sheet skin.png", 'the scene reads "skin.png"'),
        ("rig head.blend -o take.csv/out.blend --report report.json", "take.csv is not a folder"),
        ("rig head.blend -o out.blend --report scans", "it is a folder"),
        ("capture head.blend take.csv -o out.blend --report take.csv", "the command's take"),
        ("split head.blend --scans scans -o scans/smile.glb", "the command's scan"),
        ("fit-bones head.blend --target scans/smile.glb -o scans/smile.glb", "the command's target"),
        ("library add head.blend --library mine --report head.blend", "the command's input"),
    ],
)
def test_a_command_that_would_harm_a_file_changes_nothing(folder, capfd, line, cause):
    before = contents(folder)
    assert main(line.split()) == 1
    assert cause in capfd.readouterr().err and contents(folder) == before


def test_an_operator_does_not_write_over_a_file_of_another_kind(folder):
    before = contents(folder)
    with pytest.raises(RuntimeError, match=r"would replace that \.blend file"):
        run("export_landmarks", filepath=str(folder / "head.blend"))
    assert contents(folder) == before


def test_a_read_only_file_stays_and_a_replaced_one_keeps_its_mode_and_its_links(tmp_path):
    path, link = tmp_path / "a.json", tmp_path / "link.json"
    write_json(path, 1)
    link.symlink_to(path)
    path.chmod(0o640)
    write_json(link, 2)
    assert link.is_symlink() and (json.loads(path.read_text()), stat.S_IMODE(path.stat().st_mode)) == (2, 0o640)
    path.chmod(0o444)
    with pytest.raises(FacewrightError, match="read-only"):
        write_json(link, 3)
    assert json.loads(path.read_text()) == 2


def test_files_appear_together_or_not_at_all(tmp_path):
    with pytest.raises(FacewrightError, match="late"), all_or_nothing():
        write_json(tmp_path / "new/deeper/a.json", 1)
        raise FacewrightError("late")
    assert not list(tmp_path.iterdir())
    with all_or_nothing():
        write_json(tmp_path / "a.json", 1)
        assert not (tmp_path / "a.json").exists()
    assert list(tmp_path.iterdir()) == [tmp_path / "a.json"]


@pytest.mark.skipif(sys.platform == "win32", reason="needs a limit on file size")
def test_a_picture_that_does_not_fit_on_the_disk_is_reported_and_gone(folder):
    before, runner = contents(folder), Path(__file__).parents[2] / "tools/run.py"
    words = [
        "facewright",
        "rig",
        "head.blend",
        "--keys",
        "jawOpen",
        "-o",
        "out.blend",
        "--sheet",
        "keys.png",
        "--report",
        "report.json",
    ]
    line = ["sh", "-c", 'trap "" XFSZ; ulimit -f 20; exec "$@"', "sh", sys.executable, "-B", runner, *words]
    result = subprocess.run(line, capture_output=True, text=True, check=False)
    assert result.returncode == 1 and "keys.png" in result.stderr and contents(folder) == before


def test_a_video_without_its_end_is_not_whole(tmp_path):
    video, boxes = tmp_path / "a.mp4", b"\0\0\0\x0cmdat1234\0\0\0\x0cmoov1234"
    video.write_bytes(boxes)
    require_whole(video, video)
    for length in (12, 22):
        video.write_bytes(boxes[:length])
        with pytest.raises(FacewrightError, match="cut short"):
            require_whole(video, video)


def test_relative_paths_stay_relative_in_another_folder(folder):
    save_scene(folder / "rigs/deep/out.blend")
    assert (
        bpy.data.images["skin.png"].filepath == "//skin.png" and bpy.context.scene.facewright.scans.scans == "//scans"
    )
    open_scene(folder / "rigs/deep/out.blend")
    paths = bpy.data.images["skin.png"].filepath, bpy.context.scene.facewright.scans.scans
    assert [path.replace("\\", "/") for path in paths] == ["//../../skin.png", "//../../scans"]
    assert list((folder / "rigs/deep").iterdir()) == [folder / "rigs/deep/out.blend"]


def test_an_imported_texture_gets_a_relative_path(folder):
    (folder / "a.mtl").write_text("newmtl skin\nmap_Kd skin.png\n")
    (folder / "a.obj").write_text("mtllib a.mtl\nv 0 0 0\nv 1 0 0\nv 0 1 0\nusemtl skin\nf 1 2 3\n")
    open_scene(folder / "a.obj")
    save_scene(folder / "rigs/a.blend")
    open_scene(folder / "rigs/a.blend")
    assert [image.filepath.replace("\\", "/") for image in bpy.data.images] == ["//../skin.png"]


def test_a_half_head_with_a_key_can_be_saved_after_its_mirror_is_made_real(scene, tmp_path):
    head, half = add_head(), bmesh.new()
    half.from_mesh(head.data)
    bmesh.ops.delete(half, geom=[vertex for vertex in half.verts if vertex.co.x < -1e-6])
    half.to_mesh(head.data)
    head.modifiers.new("Mirror", "MIRROR")
    add_key(head, "mine", [0, 0, 0.01])
    run("make_mirror_real")
    save_scene(tmp_path / "whole.blend")
    open_scene(tmp_path / "whole.blend")
    assert blocks().keys() == ["Basis", "mine"] and len(bpy.data.shape_keys) == 1


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
@pytest.mark.parametrize("text", ["é", "scan;key;weight\nLächeln;müde – „ß“;0,5\n", "sourire à gauche,œil,1\n" * 500])  # noqa: RUF001
def test_text_as_excel_and_notepad_save_it(tmp_path, text, encoding):
    (tmp_path / "a.csv").write_bytes(text.replace("\n", "\r\n").encode(encoding))
    assert read_text(tmp_path / "a.csv") == text
