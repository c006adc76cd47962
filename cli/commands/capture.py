"""`facewright capture RIGGED TAKE.csv -o OUT`"""

import argparse
from pathlib import Path

from .. import calls
from ..terminal import Terminal


def add_parser(commands: calls.Commands) -> None:
    parser = calls.add_command(commands, "capture", _run, "play a Live Link Face take on a rigged head")
    calls.add_scene_arguments(parser, "RIGGED")
    parser.add_argument("take", metavar="TAKE.csv", type=Path, help="the Live Link Face file")
    calls.add_operator_flags(parser, "import_capture", skip=["filepath"])


@calls.writing_files
def _run(args: argparse.Namespace, terminal: Terminal) -> list[str]:
    options = calls.operator_options(args, "import_capture")
    report = calls.call("import_capture", calls.open_meshes(args), filepath=str(args.take.absolute()), **options)
    return calls.deliver(args, report, terminal)
