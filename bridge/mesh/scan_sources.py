"""Scans as arrays, from a folder of mesh files, from objects or from shape keys."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

import numpy as np
from bpy.types import Context, Object

from ...formats.files import files_by_stem
from ...solver.arrays import transformed
from ...solver.cache import Cache
from ...solver.head import Head
from ...solver.keys.spelling import arkit_name
from ..files.mesh_files import MESH_SUFFIXES, read_mesh_file
from ..keys.identity import identity_keys
from ..records.key_record import read_record
from ..records.scan_state import key_names
from ..selection import selected_meshes
from .meshes import keys_above_basis, mesh_of, neutral, read_head, unmasked_offsets, world_matrix


@dataclass(frozen=True)
class Sources:
    readers: dict[str, Callable[[], Head]]  # every scan that a recipe may name
    offered: list[str]  # those that the artist has pointed out as scans
    keys: list[str]  # those that are shape keys of the head itself


def folder_sources(folder: Path, cache: Cache) -> Sources:
    def read(path: Path) -> Head:
        status = path.stat() if path.is_file() else None
        stamp = status and (status.st_size, status.st_mtime_ns)
        return cache.value(("file", path.stem), lambda path, _: read_mesh_file(path), path, stamp)

    readers = {name: partial(read, path) for name, path in files_by_stem(folder, MESH_SUFFIXES).items()}
    return Sources(dict(readers), list(readers), [])


def scene_sources(context: Context, head: Sequence[Object]) -> Sources:
    """Any other mesh object, and the keys that Facewright did not write on the head or on selected objects."""
    others = [obj for obj in selected_meshes(context) if obj not in head]
    readers: dict[str, Callable[[], Head]] = {}
    for holders in (*([obj] for obj in others), head):
        for name in dict.fromkeys(name for obj in holders for name in _scan_keys(obj)):
            readers[name] = partial(_posed, [obj for obj in holders if name in key_names(obj)], name, head)
    objects = {
        obj.name: partial(_posed, [obj]) for obj in context.scene.objects if obj.type == "MESH" and obj not in head
    }
    own = [name for name in dict.fromkeys(name for obj in head for name in _scan_keys(obj)) if name not in objects]
    identity = {key.name for obj in head for key in identity_keys(obj)}
    own = [name for name in own if name not in identity]
    offered = [name for obj in others for name in _without_expressions(_scan_keys(obj)) or [obj.name]]
    return Sources(readers | objects, list(dict.fromkeys(offered + _without_expressions(own))), own)


def _scan_keys(obj: Object) -> list[str]:
    record = read_record(mesh_of(obj))
    return [name for name in key_names(obj) if name not in record]


def _without_expressions(names: list[str]) -> list[str]:
    """A key such as `jaw_left` counts as an expression, unless a recipe names it as a scan."""
    return [name for name in names if not arkit_name(name)]


def _posed(objects: Sequence[Object], name: str = "", head: Sequence[Object] = ()) -> Head:
    """The objects with the key `name` at 1, over the `head`'s identity keys; without a name, as they are set."""
    scan, blocks = read_head(objects), []
    for obj in objects:
        points, identity = neutral(mesh_of(obj)).astype(float), identity_keys(obj) if obj in head else []
        for key in keys_above_basis(obj):
            if value := (key.name == name or key.value * (key in identity)) if name else key.value * (not key.mute):
                points += value * unmasked_offsets(key)
        blocks.append(transformed(world_matrix(obj), points))
    return replace(scan, vertices=np.concatenate(blocks))
