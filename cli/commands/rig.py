"""`facewright rig HEAD -o OUT`"""

import argparse
from collections.abc import Sequence
from pathlib import Path

import bpy
from bpy.types import Object

from ...bridge.mesh.mirrors import mirrored
from ...settings.root import Report
from .. import calls, reference_flags
from ..terminal import Terminal


def add_parser(commands: calls.Commands) -> None:
    parser = calls.add_command(commands, "rig", _run, "give a neutral head its expressions")
    calls.add_scene_arguments(parser)
    add_rig_flags(parser)
    parser.add_argument("--sheet", type=Path, metavar="F.png", help="draw every key as a labelled contact sheet")


def add_rig_flags(parser: argparse.ArgumentParser) -> None:
    reference_flags.add_keys_flag(parser, "arkit")
    reference_flags.add_flags(parser, "rig_face")
    parser.add_argument(
        "--make-mirror-real", action="store_true", help="first apply Mirror modifiers, keeping shape keys"
    )
    parser.add_argument("--skeleton", action="store_true", help="also add face bones and skin weights")
    calls.add_operator_flags(parser, "add_skeleton", skip=bpy.ops.facewright.rig_face.get_rna_type().properties.keys())


def rig_meshes(args: argparse.Namespace, meshes: Sequence[Object]) -> Report:
    if args.make_mirror_real and mirrored(meshes):
        calls.call("make_mirror_real", meshes)
    report = calls.call("rig_face", meshes, **reference_flags.options(args, "rig_face"))
    if args.skeleton:
        options = reference_flags.options(argparse.Namespace(**vars(args) | {"keys": None}), "add_skeleton")
        report["skeleton"] = bones = calls.call("add_skeleton", meshes, **options)
        report["summary"] += f"; {len(bones['bones'])} bones on {bones['armature']}"
        report["warnings"] = list(dict.fromkeys([*report["warnings"], *bones["warnings"]]))
        report["seconds"] = round(report["seconds"] + bones["seconds"], 3)
    return report


@calls.writing_files
def _run(args: argparse.Namespace, terminal: Terminal) -> list[str]:
    meshes = calls.open_meshes(args)
    report = rig_meshes(args, meshes)
    if args.sheet:
        calls.call("draw_sheet", meshes, filepath=str(args.sheet.absolute()))
    return calls.deliver(args, report, terminal)
