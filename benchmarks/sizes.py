"""Time every command, start-up included, and every operator, on a face that nothing was tuned on, at three sizes.

python tools/run.py facewright.benchmarks.sizes [--vertices N ...]
"""

import argparse
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from math import radians
from pathlib import Path
from typing import Any

import bpy
import numpy as np

from .. import register
from ..bridge.files.scene_files import clear_scene, open_scene, save_scene
from ..bridge.mesh.meshes import add_mesh_object, coordinates, mesh_of, triangles
from ..cli.calls import call
from ..cli.terminal import quiet_terminal
from ..solver.keys.names import ARKIT
from ..tools import makehuman, run
from ..tools.starter_library.head import starter_head
from .rig import python

_SEED, _METRES = 2027, 0.001
_SCANS = {
    "smile": ("mouthSmileLeft", "mouthSmileRight", "browInnerUp"),
    "open": ("jawOpen", "eyeBlinkLeft", "eyeBlinkRight"),
    "kiss": ("mouthPucker", "browDownLeft", "browDownRight"),
}
_TAKE_ROWS = 4000
_BODY_SIDE = 1000
# A process inherits its parent's peak, so each command is started by a small one.
_PEAK_MEMORY = """
import resource, subprocess, sys
subprocess.run(sys.argv[1:], check=True)
print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)
"""
_ENABLE = """
import os, runpy, sys, time
import bpy
load = runpy.run_path(sys.argv[1])["load_checkout"]
sys.dont_write_bytecode, sys.pycache_prefix = False, sys.argv[2]
start = time.perf_counter()
load()
sys.modules["facewright"].register()
print(time.perf_counter() - start, flush=True)
os._exit(0)
"""
# In working order; each reads what the ones before it wrote.
_COMMANDS = {
    "landmarks": "landmarks head.blend -o marks.json",
    "library match": "library match head.blend --library library",
    "rig": "rig head.blend -o rigged.blend --library library",
    "rig, on a body of a million vertices": "rig body.blend -o out.blend --library library",
    "rig --sheet": "rig head.blend -o out.blend --library library --sheet sheet.png",
    "rig, to glTF": "rig head.blend -o out.glb --library library",
    "batch, one head": "batch heads -o rigs --library library",
    "add-skeleton": "add-skeleton head.blend -o boned.blend --library library",
    "capture": "capture rigged.blend take.csv -o acted.blend",
    "split, three scans": "split rigged.blend --scans scans --recipe recipe.csv -o split.blend",
    "fit-bones, one target": "fit-bones boned.blend --target scans/open.ply -o fitted.blend",
    "transition": "transition fitted.blend -o out.blend",
    "bake-bones --bones 40": "bake-bones rigged.blend --bones 40 -o out.blend",
    "library add": "library add rigged.blend --name own --library added",
    "library list": "library list --library added",
}
# The operators that no command above calls, by the file that they start from.
_OPERATORS: dict[str, dict[str, dict[str, Any]]] = {
    "head.blend": {
        "rig_face": {},
        "find_parts": {},
        "find_landmarks": {},
        "mirror_landmarks": {},
        "assign_part": {"part": "AUTOMATIC"},
        "select_part": {"part": "TONGUE"},
    },
    "rigged.blend": {
        "estimate_weights": {"scans": "scans"},
        "set_strength": {"key": "mouthSmileLeft", "strength": 1.2},
        "mirror_key": {"key": "mouthSmileLeft"},
        "rebuild_keys": {"key": "jawOpen"},
        "set_gaze_range": {"up": radians(20)},
        "find_jaw_pivot": {},
        "move_jaw_pivot": {},
        "make_range_of_motion": {},
        "reset_expressions": {},
        "split_key": {"key": "browInnerUp"},
    },
    "split.blend": {
        "make_masks": {},
        "mirror_mask": {"key": "mouthSmileLeft"},
        "export_masks": {"directory": "masks"},
        "import_masks": {"directory": "masks", "replace_painted": True},
        "compare_keys": {},
        "restore_transferred": {},
    },
}


def write_inputs(count: int) -> int:
    """Into the current folder: a head of about `count` vertices, its scans, a recipe and a take."""
    rng = np.random.default_rng(_SEED)
    features = [name for folder in ("nose", "mouth", "chin", "cheek") for name in makehuman.target_names(folder)]
    head = starter_head(
        makehuman.average_adult() + sum(0.5 * makehuman.target(name) for name in rng.choice(features, 25))
    )
    levels = max(int(np.ceil(np.log(count / len(head.vertices)) / np.log(4))), 0)
    ratio = count / len(head.vertices) / 4**levels

    clear_scene()
    obj = add_mesh_object("Head", _METRES * head.vertices, head.quads)
    obj.modifiers.new("dense", "SUBSURF").levels = levels
    obj.modifiers.new("remesh", "DECIMATE").ratio = ratio
    mesh = mesh_of(obj.evaluated_get(bpy.context.evaluated_depsgraph_get()))
    vertices, faces = coordinates(mesh.vertices), triangles(mesh)
    clear_scene()
    add_mesh_object("Head", vertices, faces)
    for path in ("head.blend", "heads/head.blend"):
        save_scene(Path(path))
    bpy.ops.mesh.primitive_grid_add(
        x_subdivisions=_BODY_SIDE,
        y_subdivisions=_BODY_SIDE,
        size=1.4,
        location=(0, 0.1, -0.9),
        rotation=(radians(90), 0, 0),
    )
    save_scene(Path("body.blend"))

    rows = [f"{scan},{key},0.8" for scan, keys in _SCANS.items() for key in keys]
    Path("recipe.csv").write_text("\n".join(["scan,key,weight", *rows]))
    values = 0.25 + 0.25 * np.sin(np.arange(_TAKE_ROWS)[:, None] / rng.uniform(5, 40, len(ARKIT)))
    rows = [
        f"00:{n // 1800:02}:{n // 30 % 60:02}:{n % 30:02}," + ",".join(map(str, row.round(4)))
        for n, row in enumerate(values)
    ]
    Path("take.csv").write_text("\n".join([",".join(["Timecode", *ARKIT]), *rows]))
    return len(vertices)


def write_scans() -> None:
    open_scene(Path("rigged.blend"))
    Path("scans").mkdir()
    for scan, keys in _SCANS.items():
        for key in ARKIT:
            bpy.data.objects["Head"].data.shape_keys.key_blocks[key].value = 0.9 * (key in keys)
        bpy.ops.wm.ply_export(filepath=f"scans/{scan}.ply", export_normals=False, export_uv=False)


def timed(command: str) -> tuple[float, float]:
    """Seconds, and gigabytes at the peak."""
    started = time.perf_counter()
    line = [sys.executable, "-c", _PEAK_MEMORY, sys.executable, run.__file__, "facewright", *command.split()]
    result = subprocess.run(line, capture_output=True, text=True, check=False)
    if result.returncode:
        raise RuntimeError(f"facewright {command}: {result.stderr}")
    return time.perf_counter() - started, int(result.stdout.split()[-1]) / 1e6


def enabling_seconds() -> float:
    """The median of fresh processes, after a first that compiles the bytecode."""
    with tempfile.TemporaryDirectory() as cache:
        return float(np.median([float(python("-c", _ENABLE, run.__file__, cache).split()[-1]) for _ in range(6)][1:]))


def measure(count: int) -> Iterator[tuple[str, str]]:
    yield "Vertices", f"{write_inputs(count):,}"
    for label, command in _COMMANDS.items():
        seconds, gigabytes = timed(command)
        yield "`{}`{}{}".format(*label.partition(",")), f"{seconds:.1f} s, {gigabytes:.1f} GB"
        if label == "rig":
            write_scans()
    for file, operators in _OPERATORS.items():
        open_scene(Path(file))
        for name, options in operators.items():
            yield f"`{name}`", f"{call(name, [bpy.data.objects['Head']], **options)['seconds']:.2f} s"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--vertices", nargs="*", type=int, default=[4000, 26000, 260000])
    counts, table = parser.parse_args().vertices, dict[str, list[str]]()
    with quiet_terminal() as terminal:
        terminal.result(f"Enabling the add-on: {1000 * enabling_seconds():.0f} ms")
        register()
        for count in counts:
            with tempfile.TemporaryDirectory() as folder:
                os.chdir(folder)
                for label, figure in measure(count):
                    table.setdefault(label, []).append(figure)
                    terminal.message(f"{label}: {figure}")
        for label, figures in table.items():
            terminal.result(f"| {' | '.join([label, *figures])} |")


if __name__ == "__main__":
    main()
    os._exit(0)  # bpy can hang in a normal exit
