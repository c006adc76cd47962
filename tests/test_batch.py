import json
import os
import subprocess
import sys

import bpy
import pytest
from support.heads import SAMPLE

from facewright.bridge.files.pictures import read_png
from facewright.bridge.files.scene_files import open_scene, save_scene
from facewright.cli import workers
from facewright.formats.batch_records import BatchItem, batch_items
from facewright.formats.landmarks import write_landmarks
from facewright.solver.errors import FacewrightError

WORKER = """
import json, os, sys, time
for line in sys.stdin:
    task = json.loads(line)
    if task == "crash":
        os._exit(11)
    time.sleep(600 * (task == "hang"))
    print("chatter\\nfacewright-answer " + json.dumps(f"{task} by {os.getpid()}"), flush=True)
"""


def test_a_folder_is_rigged_past_its_broken_files_and_only_once(scene, command, tmp_path):
    heads, rigs = tmp_path / "heads", tmp_path / "rigs"
    bpy.ops.facewright.add_sample_head()
    save_scene(heads / "Zoë's.blend")
    write_landmarks(heads / "Zoë's.landmarks.json", SAMPLE.landmarks)
    (heads / "cut.blend").write_bytes((heads / "Zoë's.blend").read_bytes()[:5000])
    (heads / "empty.obj").touch()
    (rigs / ".facewright-left").mkdir(parents=True)
    os.utime(rigs / ".facewright-left", (0, 0))
    line = ["batch", heads, "-o", rigs, "--jobs", 2, "--keys", "jawOpen", "eyeBlinkLeft"]

    first = command(*line)
    assert first.returncode == 1 and first.stdout.endswith("1 rigged (0 of them before), 2 failed\n"), first.stderr
    errors = [line for line in first.stderr.splitlines() if line.startswith("facewright: ")]
    assert len(errors) == 2 and "cut.blend" in errors[0] and "empty.obj" in errors[1]
    assert sorted(path.name for path in rigs.iterdir()) == ["Zoë's.blend", "reports", "summary.json", "summary.png"]
    summary = json.loads((rigs / "summary.json").read_bytes())
    assert [row["status"] for row in summary] == ["failed", "failed", "ok"]
    assert summary[2]["checks"]["blink_open"]["passed"]
    assert read_png(rigs / "summary.png").std() > 0.1
    open_scene(rigs / "Zoë's.blend")
    assert "jawOpen" in bpy.data.objects["Head"].data.shape_keys.key_blocks

    written = (rigs / "Zoë's.blend").stat().st_mtime_ns
    assert command(*line).stdout.endswith("1 rigged (1 of them before), 2 failed\n")
    assert (rigs / "Zoë's.blend").stat().st_mtime_ns == written


def test_a_crash_or_a_hang_costs_one_task(monkeypatch):
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    monkeypatch.setattr(workers, "_start", lambda: subprocess.Popen([sys.executable, "-c", WORKER], **pipes))
    answers = dict(workers.run_tasks(["a", "b", "crash", "c"], 1, 600))
    assert answers[2] == "Blender crashed on it (exit status 11)"
    assert answers[0][1:] == answers[1][1:] != answers[3][1:] and answers[3].startswith("c by")
    assert dict(workers.run_tasks(["hang"], 1, 0.1)) == {0: "Not done after 0.1 s: allow more with --timeout"}


def test_what_is_due_and_what_is_never_replaced(tmp_path):
    item, scratch = BatchItem(tmp_path / "a.obj", tmp_path / "a.blend"), tmp_path / "scratch"
    item.source.write_text("head")
    recipe = item.recipe("options")
    assert item.is_due(recipe)
    item.output.write_text("the artist's")
    with pytest.raises(FacewrightError, match="--overwrite"):
        item.is_due(recipe)
    scratch.write_text("rig")
    item.write_record({}, recipe, scratch)
    assert item.is_due(recipe), "killed before the output was in place"
    scratch.replace(item.output)
    assert not item.is_due(recipe) and item.is_due(item.recipe("other options"))
    item.output.write_text("rig, sculpted")
    assert not item.is_due(recipe)
    item.source.write_text("new head")
    with pytest.raises(FacewrightError, match="was edited"):
        item.is_due(item.recipe("options"))


def test_outputs_never_collide_with_each_other_or_the_inputs(tmp_path):
    for name in ("a.obj", "A.fbx", "a.obj.fbx", "b.obj", "notes.txt"):
        (tmp_path / name).touch()
    names = [item.output.name for item in batch_items(tmp_path, (".obj", ".fbx"), tmp_path / "out", ".fbx")]
    assert names == ["A.fbx.fbx", "a.obj.fbx", "a.obj.fbx.fbx", "b.fbx"]
    with pytest.raises(FacewrightError, match="would overwrite the heads"):
        batch_items(tmp_path, (".obj",), tmp_path / "out" / "..", ".fbx")
