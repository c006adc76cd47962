"""The rules that hold the package together."""

import ast
import graphlib
import subprocess
import sys
import tomllib
from collections import Counter
from pathlib import Path

import bpy
import pytest

from facewright.operators.runner import JobOperator, load_workflow
from facewright.workflows.workflow import Workflow

ROOT = Path(__file__).parents[1]
MAY_IMPORT = {
    "solver": set(),
    "formats": {"solver"},
    "settings": {"solver", "formats", "bridge"},
    "bridge": {"solver", "formats"},
    "workflows": {"solver", "formats", "bridge", "settings"},
    "operators": {"solver", "formats", "bridge", "settings", "workflows"},
    "panels": {"solver", "formats", "bridge", "settings", "operators"},
    "cli": {"solver", "formats", "bridge", "settings", "workflows", "operators", "register"},
}
BLENDER = {"bpy", "bmesh", "mathutils", "bpy_extras", "gpu", "blf"}


@pytest.fixture(scope="module")
def trees():
    """Every module of the repository, parsed, by its path from the root."""
    listing = subprocess.run(["git", "ls-files", "-z", "*.py"], cwd=ROOT, capture_output=True, text=True, check=True)
    paths = [Path(name) for name in listing.stdout.split("\0") if name and not name.startswith(".")]
    return {path: ast.parse((ROOT / path).read_text(encoding="utf-8")) for path in paths if (ROOT / path).exists()}


def imports(path):
    """(is ours, the parts of the full name) for every import in a file."""
    package = path.relative_to(ROOT).parts[:-1]
    for node in ast.walk(ast.parse(path.read_text(encoding="utf-8"))):
        if isinstance(node, ast.Import):
            yield from ((False, tuple(alias.name.split("."))) for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            base = package[: len(package) - node.level + 1] if node.level else ()
            module = node.module.split(".") if node.module else []
            yield from ((node.level > 0, (*base, *module, alias.name)) for alias in node.names)


@pytest.mark.parametrize("layer", MAY_IMPORT)
def test_imports_point_one_way(layer):
    banned = {"facewright"} | (BLENDER if layer in {"solver", "formats"} else set())
    banned |= {"pathlib", "os", "io"} if layer == "solver" else set()
    for path in (ROOT / layer).rglob("*.py"):
        for ours, (name, *_) in imports(path):
            assert name in MAY_IMPORT[layer] | {layer} if ours else name not in banned, f"{path} imports {name}"


def test_the_upper_layers_have_no_import_cycle():
    layers = ("settings", "workflows", "operators", "panels", "cli")
    paths = {
        path.relative_to(ROOT).with_suffix("").parts: path for layer in layers for path in (ROOT / layer).rglob("*.py")
    }
    graph = {
        module: {part for ours, name in imports(path) for part in (name, name[:-1]) if ours and part in paths}
        for module, path in paths.items()
    }
    assert len(list(graphlib.TopologicalSorter(graph).static_order())) == len(paths)


def test_no_folder_holds_more_than_20_modules(trees):
    assert not {folder: count for folder, count in Counter(path.parent for path in trees).items() if count > 20}


def test_few_imports_stand_inside_functions(trees):
    late = {
        (path, node.lineno)
        for path, tree in trees.items()
        for function in ast.walk(tree)
        if isinstance(function, ast.FunctionDef) and path.parts[0] != "tests"
        for node in ast.walk(function)
        if isinstance(node, ast.Import | ast.ImportFrom)
    }
    assert len(late) < 100 and not [path for path, _ in late if path.parts[0] == "workflows"]


def test_no_two_classes_share_a_name(trees):
    names = Counter(node.name for tree in trees.values() for node in ast.walk(tree) if isinstance(node, ast.ClassDef))
    assert not [name for name, count in names.items() if count > 1]


def test_every_operator_names_a_workflow_of_its_own_area(scene):
    kinds = [getattr(bpy.types, f"FACEWRIGHT_OT_{name}") for name in dir(bpy.ops.facewright)]
    for kind in (kind for kind in kinds if issubclass(kind, JobOperator)):
        properties = bpy.context.window_manager.operator_properties_last(kind.bl_idname)
        workflow = load_workflow(kind.workflow)(bpy.context, properties)
        assert isinstance(workflow, Workflow) and type(workflow).write is not Workflow.write, kind
        assert kind.workflow.partition(".")[0] == kind.__module__.rpartition(".")[2]


def test_every_package_is_listed_for_pip():
    found = {
        ".".join(["facewright", *path.parent.relative_to(ROOT).parts])
        for layer in MAY_IMPORT
        for path in (ROOT / layer).rglob("*.py")
    }
    project = tomllib.loads((ROOT / "pyproject.toml").read_text())
    assert set(project["tool"]["setuptools"]["packages"]) == found | {"facewright"}
    assert project["project"]["version"] == tomllib.loads((ROOT / "blender_manifest.toml").read_text())["version"]


def test_registering_loads_no_scipy_or_numpy_and_unregistering_leaves_nothing():
    script = f"""
import builtins, os, runpy, sys, bpy
runpy.run_path({str(ROOT / "tools" / "run.py")!r})["load_checkout"]()
import facewright
# bpy itself may have loaded numpy, so what counts is who asks for it.
heavy, plain_import = set(), builtins.__import__
def watching_import(name, globals=None, locals=None, fromlist=(), level=0):
    if not level and name.partition(".")[0] in ("numpy", "scipy"):
        heavy.add((globals or {{}}).get("__name__", name))
    return plain_import(name, globals, locals, fromlist, level)
builtins.__import__ = watching_import
facewright.register()
facewright.unregister()
left = [name for name in dir(bpy.types) if "facewright" in name.lower()]
left += [kind for kind in ("Scene", "Object", "WindowManager") if hasattr(getattr(bpy.types, kind), "facewright")]
print("RESULT", sorted(heavy), left, flush=True)
os._exit(0)
"""
    result = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, check=False)
    assert "RESULT [] []" in result.stdout, result.stdout + result.stderr


def test_every_operator_and_setting_has_a_tooltip():
    for name in dir(bpy.ops.facewright):
        kind = getattr(bpy.ops.facewright, name).get_rna_type()
        assert kind.description and "undocumented" not in kind.description, name
        for prop in kind.properties:
            assert prop.description or prop.is_hidden, f"{name}.{prop.identifier}"
