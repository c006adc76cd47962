"""Rig heads, split the judge's scans on them, score the keys, and time a first and a second solve.

python tools/run.py facewright.benchmarks.scans SHARED [--heads NAME ...] [--raw]
"""

import argparse
import csv
import os
import tempfile
import time
from pathlib import Path
from typing import Any

import bpy

from .. import register
from ..bridge.character import main_mesh
from ..bridge.files.scene_files import open_scene, save_scene
from ..bridge.selection import acting_on
from ..cli.calls import call
from ..cli.terminal import Terminal, quiet_terminal
from ..settings.root import Report
from .rig import last_json, python


def measure(shared: Path, name: str, raw: bool, folder: Path, terminal: Terminal) -> None:
    judge, truth, recipe = shared / "judge/scans.py", shared / "heads" / f"{name}.truth.npz", shared / "judge/scans.csv"
    python(judge, "make", truth, folder / "scans", *["--raw"] * raw)
    open_scene(shared / "heads" / f"{name}.blend")
    meshes = [obj for obj in bpy.context.scene.objects if obj.type == "MESH"]
    call("rig_face", meshes, library=str(folder))
    with acting_on(meshes):
        head = main_mesh(bpy.context)

    def score() -> dict[str, Any]:
        save_scene(folder / "out.blend")
        return last_json(python(judge, "score", truth, folder / "out.blend"))

    def timed(label: str, operator: str, **options: Any) -> Report:
        start = time.process_time()
        report = call(operator, meshes, head, scans=str(folder / "scans"), **options)
        terminal.result(f"{name} {label}: {report['seconds']:.1f} s, {time.process_time() - start:.1f} s of CPU")
        return report

    terminal.result(f"{name} before: {score()}")
    timed("split", "split_scans", recipe=str(recipe))
    terminal.result(f"{name} after: {score()}")
    head.vertex_groups["mask:mouthSmileLeft"].add(range(0, len(head.data.vertices), 500), 0.5, "REPLACE")
    timed("split again after painting", "split_scans", recipe=str(recipe))
    if not raw:
        bpy.context.scene.facewright.scans.recipe.clear()
        proposed = {(row["scan"], row["key"]) for row in timed("estimate", "estimate_weights")["recipe"]}
        true = {(row["scan"], row["key"]) for row in csv.DictReader(recipe.read_text().splitlines())}
        terminal.result(
            f"{name} proposed {len(proposed)} rows, of which {len(proposed & true)} are among the {len(true)}"
        )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("shared", type=Path)
    parser.add_argument("--heads", nargs="+", default=["ict-separate", "rocketbox-man"], metavar="NAME")
    parser.add_argument("--raw", action="store_true", help="decimate and shuffle the scans")
    args = parser.parse_args()
    with quiet_terminal() as terminal:
        register()
        for name in args.heads:
            with tempfile.TemporaryDirectory() as folder:
                measure(args.shared.absolute(), name, args.raw, Path(folder), terminal)
    os._exit(0)  # bpy can hang in a normal exit


if __name__ == "__main__":
    main()
