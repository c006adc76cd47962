"""`facewright add-skeleton`, `bake-bones` and `transition`"""

import argparse
from pathlib import Path

from ...bridge.armature.armatures import armature_of
from ...solver.errors import FacewrightError
from .. import calls, reference_flags
from ..terminal import Terminal


def add_parser(commands: calls.Commands) -> None:
    parser = calls.add_command(commands, "add-skeleton", _add_skeleton, "give a head face bones and skin weights only")
    calls.add_scene_arguments(parser)
    reference_flags.add_flags(parser, "add_skeleton")

    parser = calls.add_command(commands, "bake-bones", _bake, "turn shape keys and their animation into bone poses")
    calls.add_scene_arguments(parser, "RIGGED")
    calls.add_operator_flags(parser, "bake_bones")

    parser = calls.add_command(commands, "transition", _transition, "animate bones from the base pose through others")
    calls.add_scene_arguments(parser, "SKINNED")
    calls.add_operator_flags(parser, "make_transition")
    parser.add_argument("--render", type=Path, metavar="F.mp4", help="also render it: to a video, or to F0001.png ...")


@calls.writing_files
def _add_skeleton(args: argparse.Namespace, terminal: Terminal) -> list[str]:
    report = calls.call("add_skeleton", calls.open_meshes(args), **reference_flags.options(args, "add_skeleton"))
    return calls.deliver(args, report, terminal)


@calls.writing_files
def _bake(args: argparse.Namespace, terminal: Terminal) -> list[str]:
    report = calls.call("bake_bones", calls.open_meshes(args), **calls.operator_options(args, "bake_bones"))
    return calls.deliver(args, report, terminal)


@calls.writing_files
def _transition(args: argparse.Namespace, terminal: Terminal) -> list[str]:
    meshes = [obj for obj in calls.open_meshes(args) if armature_of(obj)]
    if not meshes:
        raise FacewrightError(f"{args.input} has no mesh that an armature moves")
    report = calls.call("make_transition", meshes, **calls.operator_options(args, "make_transition"))
    if args.render:
        report["files"] = calls.call("render_transition", meshes, filepath=str(args.render.absolute()))["files"]
    return calls.deliver(args, report, terminal)
