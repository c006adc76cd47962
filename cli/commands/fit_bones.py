"""`facewright fit-bones [SKINNED] --target MESH ... -o OUT`"""

import argparse
from contextlib import ExitStack
from pathlib import Path

import bpy
from bpy.types import Object

from ...bridge.armature.armatures import armature_of
from ...bridge.armature.puppet import evaluated_vertices, show_own_vertices
from ...bridge.files.scene_files import clear_scene, open_scene, require_output
from ...bridge.mesh.meshes import add_mesh_object, read_head
from ...solver.errors import FacewrightError
from ...solver.geometry.triangle_mesh import TriangleMesh
from .. import calls, reference_flags
from ..terminal import Terminal


def add_parser(commands: calls.Commands) -> None:
    parser = calls.add_command(commands, "fit-bones", _run, "solve the poses that make a skinned mesh look like others")
    parser.add_argument("input", nargs="?", metavar="SKINNED", type=Path, help="without it, start from the library")
    parser.add_argument("--objects", nargs="+", metavar="NAME", help="the skinned meshes to use (default: all)")
    parser.add_argument(
        "--target",
        nargs="+",
        action="extend",
        required=True,
        metavar="MESH",
        help="a file for each pose, or the name of a mesh in SKINNED",
    )
    calls.add_output_arguments(parser)
    reference_flags.add_flags(parser, "fit_bones", skip=["from_library"])


@calls.writing_files
def _run(args: argparse.Namespace, terminal: Terminal) -> list[str]:
    require_output(args.output)
    if not args.input and len(args.target) > 1:
        raise FacewrightError("A start from the library takes one target: give the skinned file to fit several")
    files = {name: _read_target(Path(name)) for name in args.target if not args.input or Path(name).is_file()}
    if args.input:
        meshes = calls.open_meshes(args)
    else:
        clear_scene()
        meshes = []
    in_scene = {obj.name: obj for obj in bpy.context.scene.objects if obj.type == "MESH"}
    if unknown := [name for name in args.target if name not in files and name not in in_scene]:
        raise FacewrightError(f"The target {unknown[0]} is neither a file nor a mesh in {args.input}")
    skinned = [obj for obj in meshes if armature_of(obj) and obj.name not in args.target]
    if args.input and not skinned:
        raise FacewrightError(f"{args.input} has no mesh that an armature moves: use rig --skeleton first")
    main = max(skinned, key=lambda obj: len(obj.data.vertices), default=None)
    parts = [obj for obj in skinned if armature_of(obj) == armature_of(main)]  # type: ignore[arg-type]

    with ExitStack() as undo:
        targets = [
            _visit(undo, Path(name).stem, files[name]) if name in files else in_scene[name]
            for name in dict.fromkeys(args.target)
        ]
        options = {**reference_flags.options(args, "fit_bones"), "from_library": not args.input}
        report = calls.call("fit_bones", [*parts, *targets], main, **options)
    return calls.deliver(args, report, terminal)


def _read_target(path: Path) -> TriangleMesh:
    """All of a file's meshes as one, in name order and as they show."""
    open_scene(path)
    meshes = sorted((obj for obj in bpy.context.scene.objects if obj.type == "MESH"), key=lambda obj: obj.name)
    if not meshes:
        raise FacewrightError(f"{path} has no mesh")
    with ExitStack() as undo:
        show_own_vertices(undo, meshes)
        try:
            return TriangleMesh(evaluated_vertices(meshes), read_head(meshes).triangles)
        except FacewrightError as error:
            raise FacewrightError(f"{path}: {error}") from error


def _visit(undo: ExitStack, name: str, mesh: TriangleMesh) -> Object:
    obj = add_mesh_object(name, mesh.vertices, mesh.triangles)
    undo.callback(bpy.data.batch_remove, [obj, obj.data])
    return obj
