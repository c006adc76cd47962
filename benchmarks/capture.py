"""Import the real take onto a rigged head: its length, its error against the rows, and the time beside a peer's.

python tools/run.py facewright.benchmarks.capture SHARED_FOLDER

The peer is the loop of `keyframe_insert` calls that capture scripts commonly use.
"""

import csv
import os
import sys
import time
from pathlib import Path
from typing import Any

import bpy

from .. import register
from ..bridge.animation.playing import playing_curves
from ..bridge.character import main_mesh
from ..bridge.files.scene_files import open_scene
from ..bridge.selection import acting_on
from ..cli.calls import call
from ..cli.terminal import Terminal, quiet_terminal

_TIMECODE_RATE = 60


def rows_by_frame(path: Path, scene: Any) -> dict[float, dict[str, str]]:
    """Read apart from the importer, so that it can be checked."""
    with path.open(newline="") as file:
        rows = list(csv.DictReader(file))
    units = (3600, 60, 1, 1 / _TIMECODE_RATE)
    times = [
        sum(float(part) * unit for part, unit in zip(row["Timecode"].split(":"), units, strict=True)) for row in rows
    ]
    return {
        scene.frame_start + (when - times[0]) * scene.render.fps: row for when, row in zip(times, rows, strict=True)
    }


def measure(shared: Path, terminal: Terminal) -> None:
    take, head = shared / "takes" / "live-link-face.csv", shared / "heads" / "ict-separate.blend"
    open_scene(head)
    meshes = [obj for obj in bpy.data.objects if obj.type == "MESH"]
    call("rig_face", meshes, landmarks=str(head.with_suffix(".landmarks.json")))
    started = time.process_time()
    report = call("import_capture", meshes, filepath=str(take))
    ours = time.process_time() - started

    with acting_on(meshes):
        keys = main_mesh(bpy.context).data.shape_keys
    rows = rows_by_frame(take, bpy.context.scene)
    curves = {curve.data_path.split('"')[1]: curve for curve in playing_curves(keys)}
    crossed = {"mouthLeft": "mouthRight", "mouthRight": "mouthLeft", "jawLeft": "jawRight", "jawRight": "jawLeft"}
    column = {name: name[0].upper() + crossed.get(name, name)[1:] for name in curves}
    errors = (abs(curves[name].evaluate(at) - min(float(rows[at][column[name]]), 1)) for at in rows for name in curves)
    terminal.result(f"{report['summary']}; {len(rows)} rows, largest error {max(errors):.1e}")

    keys.animation_data.action = None
    started = time.process_time()
    for frame, row in rows.items():
        for name in curves:
            keys.key_blocks[name].value = float(row[column[name]])
            keys.key_blocks[name].keyframe_insert("value", frame=frame)
    terminal.result(f"import_capture {ours:.2f} s, keyframe_insert {time.process_time() - started:.2f} s (CPU time)")


if __name__ == "__main__":
    with quiet_terminal() as output:
        register()
        measure(Path(sys.argv[1]).resolve(), output)
    os._exit(0)  # bpy can hang in a normal exit
