"""`facewright landmarks HEAD -o F.json`"""

import argparse
from pathlib import Path

from .. import calls
from ..terminal import Terminal


def add_parser(commands: calls.Commands) -> None:
    parser = calls.add_command(commands, "landmarks", _run, "find a head's 14 landmarks and write them as JSON")
    calls.add_scene_arguments(parser, output=False)
    parser.add_argument(
        "-o", "--output", dest="json", required=True, type=Path, metavar="F.json", help="the file to write"
    )
    calls.add_operator_flags(parser, "find_landmarks")


@calls.writing_files
def _run(args: argparse.Namespace, terminal: Terminal) -> list[str]:
    meshes = calls.open_meshes(args)
    report = calls.call("find_landmarks", meshes, **calls.operator_options(args, "find_landmarks"))
    calls.call("export_landmarks", meshes, filepath=str(args.json.absolute()))
    return [f"{args.json}: {calls.warned(terminal, report)['summary']}"]
