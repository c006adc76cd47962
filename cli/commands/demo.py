"""`facewright demo`"""

import argparse
from pathlib import Path

import bpy

from ...bridge.files.scene_files import clear_scene, save_scene
from ...formats.files import all_or_nothing
from .. import calls
from ..terminal import Terminal

_FILES = ("sample.blend", "sample.png")


def add_parser(commands: calls.Commands) -> None:
    parser = calls.add_command(commands, "demo", _run, "rig the sample head, and write a .blend and a contact sheet")
    parser.add_argument(
        "-o", "--output", type=Path, default=Path("facewright-demo"), metavar="FOLDER", help="(default: %(default)s)"
    )


def _run(args: argparse.Namespace, terminal: Terminal) -> None:
    blend, sheet = (args.output / name for name in _FILES)
    clear_scene()
    sample = calls.call("add_sample_head")
    meshes = [bpy.data.objects[name] for name in sample["objects"]]
    report = calls.call("rig_face", meshes)
    with all_or_nothing():
        calls.call("draw_sheet", meshes, filepath=str(sheet.absolute()))
        save_scene(blend)
    terminal.result(f"{blend}: {report['summary']}, in {report['seconds']:.1f} s")
    terminal.result(f"{sheet}: every expression")
