"""Before a command starts: can its outputs be written, and without harm to its inputs or to each other?"""

import argparse
from pathlib import Path

from ..bridge.files.mesh_files import MESH_SUFFIXES
from ..formats.files import is_same_file, require_kind, require_replaceable
from ..solver.errors import FacewrightError

# By the names of the arguments: the files that a command reads, and what to call them.
_INPUTS = {"input": "input", "take": "take", "landmarks": "landmarks file", "recipe": "recipe", "target": "target"}
_OUTPUTS = ("output", "json", "report", "sheet", "render", "save_recipe")
# An output may replace the input that it is a new version of.
_NEW_VERSIONS = {("output", "input"), ("save_recipe", "recipe")}


def require_safe_outputs(args: argparse.Namespace) -> None:
    given = vars(args)
    outputs = {name: given[name] for name in _OUTPUTS if isinstance(given.get(name), Path)}
    inputs = [(name, Path(path)) for name in _INPUTS for path in _as_list(given.get(name))]
    scans = Path(given["scans"]).glob("*") if given.get("scans") else ()
    inputs += [("scan", path) for path in scans if path.suffix.lower() in MESH_SUFFIXES]
    for name, output in outputs.items():
        for source, path in inputs:
            if (name, source) not in _NEW_VERSIONS and path.exists() and is_same_file(output, path):
                raise FacewrightError(f"Cannot write {output}: it is the command's {_INPUTS.get(source, source)}")
        if sum(is_same_file(output, other) for other in outputs.values()) > 1:
            raise FacewrightError(f"Cannot write {output}: it is named for two outputs")
        if name in ("json", "report"):
            require_kind(output, ".json")
        require_replaceable(output)


def _as_list(value: list[str] | str | Path | None) -> list[str] | list[str | Path]:
    return value if isinstance(value, list) else [value] if value else []
