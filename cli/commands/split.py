"""`facewright split RIGGED --scans FOLDER --recipe F.csv -o OUT`"""

import argparse
from pathlib import Path

import bpy

from ...bridge.character import main_mesh
from ...bridge.selection import acting_on
from .. import calls
from ..terminal import Terminal

_SHARED = ("scans", "neutral_scan", "recipe")


def add_parser(commands: calls.Commands) -> None:
    parser = calls.add_command(commands, "split", _run, "make a rigged head's keys reproduce an actor's scans")
    calls.add_scene_arguments(parser, "RIGGED")
    calls.add_operator_flags(parser, "split_scans")
    parser.add_argument(
        "--estimate-weights", action="store_true", help="first propose rows for the scans that the recipe lacks"
    )
    calls.add_operator_flags(parser, "estimate_weights", skip=_SHARED)
    parser.add_argument("--save-recipe", type=Path, metavar="F.csv", help="write the recipe that was used")
    parser.add_argument("--save-masks", type=Path, metavar="FOLDER", help="write the masks that were used, as KEY.npy")


@calls.writing_files
def _run(args: argparse.Namespace, terminal: Terminal) -> list[str]:
    meshes = calls.open_meshes(args)
    active = bpy.context.view_layer.objects.active
    with acting_on(meshes, active if active in meshes else None):
        head = main_mesh(bpy.context)
    options, estimate = (calls.operator_options(args, name) for name in ("split_scans", "estimate_weights"))
    warnings = []
    for refine in [True] * estimate.pop("refine", False) + [False] * args.estimate_weights:
        warnings += calls.call("estimate_weights", meshes, head, refine=refine, **estimate)["warnings"]
        # From here on the recipe is the panel's.
        options.pop("recipe", None)
        estimate.pop("recipe", None)
    report = calls.call("split_scans", meshes, head, **options)
    if args.save_recipe:
        if "recipe" in options:
            calls.call("import_recipe", filepath=options["recipe"])
        calls.call("export_recipe", filepath=str(args.save_recipe.absolute()))
    if args.save_masks:
        warnings += calls.call("export_masks", meshes, head, directory=str(args.save_masks.absolute()))["warnings"]
    return calls.deliver(args, {**report, "warnings": warnings + report["warnings"]}, terminal)
