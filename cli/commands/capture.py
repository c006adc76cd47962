"""`facewright capture RIGGED TAKE.csv -o OUT`"""

import argparse
from pathlib import Path

from .. import calls
from ..terminal import Terminal


def add_parser(commands: calls.Commands) -> None:
    parser = commands.add_parser("capture", help="play a Live Link Face take on a rigged head")
    calls.add_scene_arguments(parser, "RIGGED")
    parser.add_argument("take", metavar="TAKE.csv", type=Path, help="the Live Link Face file")
    calls.add_operator_flags(parser, "import_capture", skip=["filepath"])
    parser.set_defaults(run=_run)


@calls.writing_files
def _run(args: argparse.Namespace, terminal: Terminal) -> list[str]:
    meshes = calls.open_meshes(args)
    options = calls.operator_options(args, "import_capture")
    return calls.deliver(
        args, calls.call("import_capture", meshes, filepath=str(args.take.absolute()), **options), terminal
    )
