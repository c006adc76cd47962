"""Draw the sheets of docs/expressions.md on the sample head: python tools/run.py facewright.tools.draw_starter_keys"""

import os

import bpy

from .. import register
from ..bridge.files.scene_files import clear_scene
from ..cli import calls
from .run import ROOT

_SHEETS = {"expressions.png": {"ARKIT"}, "visemes-and-vrm.png": {"VISEMES", "VRM"}}


def main() -> None:
    register()
    for name, key_sets in _SHEETS.items():
        clear_scene()
        meshes = [bpy.data.objects[mesh] for mesh in calls.call("add_sample_head")["objects"]]
        calls.call("rig_face", meshes, key_sets=key_sets)
        calls.call("draw_sheet", meshes, filepath=str(ROOT / "docs" / "images" / name))


if __name__ == "__main__":
    main()
    os._exit(0)  # bpy can hang in a normal exit
