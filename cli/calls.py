"""What commands share: flags made from an operator's properties, and the open, call, save round."""

import argparse
import json
import math
from collections.abc import Callable, Collection, Sequence
from pathlib import Path
from typing import Any, TypeAlias

import bpy
from bpy.types import Object

from ..bridge.files.scene_files import open_scene, require_output, save_scene
from ..bridge.mesh.spares import without_spares
from ..bridge.selection import acting_on
from ..formats.files import all_or_nothing, write_json
from ..settings.root import Report
from ..solver.errors import FacewrightError
from .outputs import require_safe_outputs
from .terminal import Terminal

Commands: TypeAlias = "argparse._SubParsersAction[argparse.ArgumentParser]"


def writing_files(run: Callable[[argparse.Namespace, Terminal], Sequence[str]]) -> Callable[..., None]:
    """Make a command write all its files or none. It returns its lines of result, which are shown once they hold."""

    def guarded(args: argparse.Namespace, terminal: Terminal) -> None:
        require_safe_outputs(args)
        with all_or_nothing():
            lines = run(args, terminal)
        for line in lines:
            terminal.result(line)

    return guarded


def add_command(commands: Commands, name: str, run: Callable[..., int | None], purpose: str) -> argparse.ArgumentParser:
    parser = commands.add_parser(name, help=purpose)
    parser.set_defaults(run=run)
    return parser


def add_scene_arguments(parser: argparse.ArgumentParser, metavar: str = "HEAD", output: bool = True) -> None:
    parser.add_argument(
        "input", metavar=metavar, type=Path, help="a .blend, .glb, .gltf, .fbx, .obj, .ply or .stl file"
    )
    parser.add_argument(
        "--objects", nargs="+", metavar="NAME", help="the meshes to use (default: all but hidden copies)"
    )
    if output:
        add_output_arguments(parser)


def add_output_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("-o", "--output", required=True, type=Path, help="the .blend, .glb or .fbx file to write")
    parser.add_argument("--report", type=Path, metavar="F.json", help="write the report as JSON")


def add_operator_flags(parser: argparse.ArgumentParser, operator: str, skip: Collection[str] = ()) -> None:
    """One flag per visible property. A flag that is not given is absent from the arguments."""
    for prop in _properties(operator):
        if prop.identifier in skip:
            continue
        options: dict[str, Any] = {"default": argparse.SUPPRESS, "help": prop.description}
        if prop.type == "BOOLEAN":
            options["action"] = argparse.BooleanOptionalAction
        elif prop.type == "ENUM":
            options |= {"choices": [item.identifier.lower() for item in prop.enum_items], "type": str.lower}
            options |= {"nargs": "+"} if prop.is_enum_flag else {}
        elif prop.type == "STRING":
            is_path = prop.subtype in {"FILE_PATH", "DIR_PATH"}
            options |= {"type": _absolute, "metavar": "PATH"} if is_path else {"metavar": "TEXT"}
        else:
            options |= {"type": _bounded(prop), "metavar": "N", "nargs": prop.array_length or None}
        if default := _default_text(prop):
            options["help"] += f" (default: {default})"
        options["help"] = options["help"].replace("%", "%%")
        parser.add_argument("--" + prop.identifier.replace("_", "-"), **options)


def operator_options(args: argparse.Namespace, operator: str) -> dict[str, Any]:
    """The given flags as keyword arguments for the operator."""
    options = {}
    for prop in _properties(operator):
        value = getattr(args, prop.identifier, None)
        if value is not None and prop.type == "ENUM":
            spelling = {item.identifier.lower(): item.identifier for item in prop.enum_items}
            value = {spelling[item] for item in value} if prop.is_enum_flag else spelling[value]
        if value is not None:
            options[prop.identifier] = value
    return options


def open_meshes(args: argparse.Namespace) -> list[Object]:
    """Open the command's input and return the meshes that it acts on."""
    if "output" in args:
        require_output(args.output)
    open_scene(args.input)
    meshes = {obj.name: obj for obj in bpy.context.scene.objects if obj.type == "MESH"}
    if not meshes:
        raise FacewrightError(f"{args.input} has no mesh")
    if unknown := [name for name in args.objects or () if name not in meshes]:
        raise FacewrightError(f'{args.input} has no mesh "{unknown[0]}"; it has {", ".join(meshes)}')
    return [meshes[name] for name in dict.fromkeys(args.objects)] if args.objects else without_spares(meshes.values())


def call(operator: str, objects: Sequence[Object] = (), active: Object | None = None, **options: Any) -> Report:
    """Run an operator on these objects and return its report."""
    bpy.context.scene.facewright.report = ""
    try:
        with acting_on(objects, active) if objects else bpy.context.temp_override():
            getattr(bpy.ops.facewright, operator)(**options)
    except RuntimeError as error:
        refusal = json.loads(bpy.context.scene.facewright.report or "{}").get("error")
        _, greyed, reason = str(error).partition(".poll() ")
        if refusal or greyed:
            raise FacewrightError(refusal or reason) from error
        raise
    return json.loads(bpy.context.scene.facewright.report)


def deliver(args: argparse.Namespace, report: Report, terminal: Terminal) -> list[str]:
    if args.report:
        write_json(args.report, report)
    save_scene(args.output)
    return [f"{args.output}: {warned(terminal, report)['summary']}"]


def warned(terminal: Terminal, report: Report) -> Report:
    for warning in report["warnings"]:
        terminal.message(f"warning: {warning}")
    return report


def _properties(operator: str) -> list[Any]:
    properties = getattr(bpy.ops.facewright, operator).get_rna_type().properties
    return [prop for prop in properties if prop.type not in {"POINTER", "COLLECTION"} and not prop.is_hidden]


def _absolute(text: str) -> str:
    return str(Path(text).absolute())


def _bounded(prop: Any) -> Callable[[str], float]:
    """Blender would clamp a value that is out of range without a word. Angles are typed in degrees."""
    scale = math.radians(1) if prop.subtype == "ANGLE" else 1

    def number(text: str) -> float:
        value = (int(text) if prop.type == "INT" else float(text)) * scale
        slack = 1e-6 * abs(value)  # the limits are stored as float32
        if not prop.hard_min - slack <= value <= prop.hard_max + slack:
            raise argparse.ArgumentTypeError(f"must be from {prop.hard_min / scale:g} to {prop.hard_max / scale:g}")
        return value

    return number


def _default_text(prop: Any) -> str:
    if prop.type == "ENUM":
        return " ".join(sorted(prop.default_flag) if prop.is_enum_flag else [prop.default]).lower()
    if prop.type == "BOOLEAN":
        return "on" if prop.default else "off"
    if prop.type == "STRING":
        return prop.default
    values = prop.default_array if prop.array_length else [prop.default]
    return " ".join(f"{math.degrees(value) if prop.subtype == 'ANGLE' else value:g}" for value in values)
