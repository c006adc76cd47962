"""`facewright batch FOLDER -o FOLDER`"""

import argparse
import json
import os
import shutil
import time
from contextlib import suppress
from pathlib import Path
from typing import Any

from ...bridge.files.scene_files import INPUT_SUFFIXES, OUTPUT_SUFFIXES, write_scene
from ...formats.batch_records import BatchItem, batch_items
from ...formats.files import replacing
from ...solver.errors import FacewrightError
from .. import calls, workers
from ..batch_summary import save_tile, summarise
from ..terminal import Terminal
from . import rig

_DEFAULT_JOBS = min(os.cpu_count() or 1, 8)
_BAR_WIDTH = 24
# These change how a batch runs, not what it makes.
_NOT_IN_RECIPE = {"run", "folder", "output", "jobs", "timeout", "overwrite"}


def add_parser(commands: calls.Commands) -> None:
    parser = calls.add_command(commands, "batch", _run, "rig every head in a folder")
    parser.add_argument("folder", metavar="FOLDER", type=Path, help="the heads; NAME.landmarks.json is used if present")
    parser.add_argument("-o", "--output", required=True, type=Path, metavar="FOLDER", help="where the rigs go")
    formats = [suffix.removeprefix(".") for suffix in OUTPUT_SUFFIXES]
    parser.add_argument("--format", choices=formats, default="blend", help="of the rigs (default: %(default)s)")
    parser.add_argument(
        "--jobs", type=_positive, default=_DEFAULT_JOBS, metavar="N", help="processes (default: %(default)s)"
    )
    parser.add_argument(
        "--timeout", type=_positive, default=600, metavar="SECONDS", help="for one head (default: %(default)s)"
    )
    parser.add_argument(
        "--overwrite", action="store_true", help="rig all again, and replace files that were edited since"
    )
    parser.add_argument("--objects", nargs="+", metavar="NAME", help="the meshes to use in each file (default: all)")
    rig.add_rig_flags(parser)


def _positive(text: str) -> int:
    if int(text) < 1:
        raise argparse.ArgumentTypeError("must be at least 1")
    return int(text)


def _run(args: argparse.Namespace, terminal: Terminal) -> int:
    if workers.is_worker():
        workers.serve(lambda task: _rig_one(args, *task), terminal)
        return 0
    items, started = batch_items(args.folder, INPUT_SUFFIXES, args.output, f".{args.format}"), time.time()
    options = {name: value for name, value in vars(args).items() if name not in _NOT_IN_RECIPE}
    errors, due = {}, {}
    for item in items:
        try:
            recipe = item.recipe(json.dumps(options, sort_keys=True, default=str))
            if args.overwrite or item.is_due(recipe):
                due[item] = recipe
        except FacewrightError as error:
            errors[item] = str(error)
    skipped = len(items) - len(due) - len(errors)
    order, tasks = list(due), [(str(item.source), str(item.output), recipe) for item, recipe in due.items()]
    try:
        for done, (index, failure) in enumerate(workers.run_tasks(tasks, args.jobs, args.timeout), 1):
            errors |= {order[index]: failure} if failure else {}
            _show_progress(terminal, done, len(tasks), order[index].source.name)
    except KeyboardInterrupt:
        raise FacewrightError("Stopped: run the same command to go on") from None
    _remove_leftovers(args.output, started)
    for line in summarise(items, errors, args.output):
        terminal.result(line)
    terminal.result(
        f"{args.output}: {len(items) - len(errors)} rigged ({skipped} of them before), {len(errors)} failed"
    )
    for item, failure in errors.items():
        terminal.message(failure if item.source.name in failure else f"{item.source.name}: {failure}")
    return 1 if errors else 0


def _rig_one(args: argparse.Namespace, source: str, output: str, recipe: str) -> str:
    item = BatchItem(Path(source), Path(output))
    own: dict[str, Any] = {"input": item.source, "output": item.output}
    own |= {"landmarks": str(item.landmarks.absolute())} if item.landmarks.is_file() else {}
    args = argparse.Namespace(**vars(args) | own)
    try:
        meshes = calls.open_meshes(args)
        report = rig.rig_meshes(args, meshes)
        with replacing(item.output) as scratch:
            save_tile(meshes, item.tile)
            write_scene(item.output, scratch)
            item.write_record(report, recipe, scratch)
    except FacewrightError as error:
        return " ".join(str(error).splitlines())
    except Exception as error:
        lines = [line for line in str(error).splitlines() if line.strip() and not line.startswith("Location:")]
        return f"Unexpected {type(error).__name__}: {' '.join(lines[-1:])}"
    return ""


def _show_progress(terminal: Terminal, done: int, total: int, name: str) -> None:
    """A terminal gets one line that fills, and a log a line for each head."""
    bar = f"[{'#' * (_BAR_WIDTH * done // total):{_BAR_WIDTH}}] {done}/{total}"
    text = f"\r{bar}{chr(10) * (done == total)}" if terminal.stderr.isatty() else f"{bar} {name}\n"
    print(text, end="", file=terminal.stderr, flush=True)


def _remove_leftovers(folder: Path, started: float) -> None:
    """A run that was killed leaves its scratch folders."""
    for scratch in [*folder.glob(".facewright-*"), *folder.glob("reports/.facewright-*")]:
        with suppress(OSError):
            if scratch.stat().st_mtime < started:
                (shutil.rmtree if scratch.is_dir() else Path.unlink)(scratch)
