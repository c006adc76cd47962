"""Use each of the artist's tools on each shared head: its time, and whether the rig still passes its checks.

python tools/run.py facewright.benchmarks.refining SHARED_FOLDER [HEAD ...]
"""

import os
import sys
import time
from math import radians
from pathlib import Path
from typing import Any

import bpy
import numpy as np

from .. import register
from ..bridge.files.scene_files import open_scene
from ..bridge.keys.shape_keys import read_shapes
from ..cli.calls import call
from ..cli.terminal import quiet_terminal
from ..solver.arrays import transformed
from ..solver.checks.contacts import check_keys
from ..solver.steps import finish
from ..workflows.heads import read_anatomy_job

_PIVOT_SHIFT_MM = np.array([0, -10, 15])


def measure(path: Path) -> str:
    open_scene(path)
    meshes = sorted((obj for obj in bpy.data.objects if obj.type == "MESH"), key=lambda obj: obj.name)
    call("rig_face", meshes, landmarks=str(path.with_suffix(".landmarks.json")), key_sets={"ARKIT", "VISEMES"})
    head, anatomy = finish(read_anatomy_job(meshes))[:2]
    hinge = transformed(anatomy.to_face, np.array(call("find_jaw_pivot", meshes)["pivot"]))
    tools: dict[str, dict[str, Any]] = {
        "mirror_key": {"key": "eyeBlinkLeft"},
        "rebuild_keys": {"key": "jawOpen"},
        "set_gaze_range": {"up": radians(20), "down": radians(40), "sideways": radians(25)},
        "move_jaw_pivot": {"pivot": transformed(np.linalg.inv(anatomy.to_face), hinge + _PIVOT_SHIFT_MM).tolist()},
    }

    def checks() -> str:
        found = check_keys(anatomy.face, anatomy.shapes_on_face(read_shapes(head)))
        return ", ".join(f"{name} {check.value:.2f}{'' if check.passed else ' OVER'}" for name, check in found.items())

    before, times = checks(), []
    for tool, options in tools.items():
        started = time.process_time()
        call(tool, meshes, **options)
        times.append(f"{tool} {time.process_time() - started:.1f} s")
    return f"{path.stem}: {', '.join(times)}\n  before: {before}\n  after:  {checks()}"


if __name__ == "__main__":
    with quiet_terminal() as terminal:
        register()
        for file in sorted(Path(sys.argv[1], "heads").resolve().glob("*.blend")):
            if file.stem in (sys.argv[2:] or [file.stem]):
                terminal.result(measure(file))
    os._exit(0)  # bpy can hang in a normal exit
