"""Copies of keys in a mesh's custom properties: transferred ones after a split, solved ones during a comparison.

They are not shape keys, so they neither crowd the sliders nor reach an export.
"""

from collections.abc import Collection
from typing import NamedTuple

import numpy as np
from bpy.types import Mesh
from numpy.typing import ArrayLike

from ...solver.arrays import Floats, Ints, norm, transformed
from ...solver.errors import FacewrightError
from ...solver.geometry.rigid import best_affine, misfit
from ...solver.head import Head, Shapes
from ..keys.shape_keys import Written, write_shapes
from ..mesh.meshes import keys_above_basis, mesh_of, neutral, object_spans, objects_of, unmasked_offsets, world_matrix
from .key_record import read_record, recording, untouched_keys
from .scan_state import SCANS_STEP, TRANSFERRED
from .stored_arrays import read_arrays, write_arrays

_SAMPLES = 200
# How far the neutral may be from an affine copy of itself, as a share of its size: after Apply, and after sculpting.
_TRANSFORMED, _SCULPTED = 1e-4, 0.1


class Kept(NamedTuple):
    rows: Ints
    deltas: Floats  # in the object's own space
    step: str  # that wrote the key; empty if it was the artist's
    strength: float


Copies = dict[str, dict[str, Kept]]  # by object, then by key


def keys_from_scans(head: Head) -> set[str]:
    records = (read_record(mesh_of(obj)) for obj in objects_of(head))
    return {name for record in records for name, entry in record.items() if entry.step == SCANS_STEP}


def recorded_steps(head: Head) -> set[str]:
    return {entry.step for obj in objects_of(head) for entry in read_record(mesh_of(obj)).values()}


def snapshot(head: Head, prop: str, names: Collection[str]) -> Copies:
    """The copies stored in the property `prop`, with the present state of these keys added."""
    copies: Copies = {}
    for obj in objects_of(head):
        mesh = mesh_of(obj)
        kept, steps, record = _read(mesh, prop, strict=False), untouched_keys(mesh, names), read_record(mesh)
        copies[obj.name] = {name: key for name, key in kept.items() if name not in names}
        for key in keys_above_basis(obj):
            if key.name in names:
                delta = unmasked_offsets(key)
                rows, strength = np.flatnonzero(norm(delta)), record[key.name].strength if key.name in record else 1
                copies[obj.name][key.name] = Kept(rows, delta[rows], steps.get(key.name, ""), strength)
    return copies


def store(head: Head, prop: str, copies: Copies) -> None:
    for obj in objects_of(head):
        arrays: dict[str, ArrayLike] = {}
        rest = neutral(mesh_of(obj))
        if kept := copies.get(obj.name):
            rows, deltas, steps, strengths = zip(*kept.values(), strict=True)
            arrays = {"keys": list(kept), "steps": steps, "strengths": strengths, "sizes": list(map(len, rows))}
            arrays |= {"rows": np.concatenate(rows).astype(np.int32), "deltas": np.concatenate(deltas)}
            arrays |= {"count": len(rest), "sample": _sample(rest)}
        if mesh_of(obj).is_editable:
            write_arrays(mesh_of(obj), prop, arrays)


def read_kept(head: Head, prop: str, names: Collection[str]) -> dict[str, Floats]:
    """Those of the keys that have a stored copy, as world-space offsets (n, 3)."""
    deltas: dict[str, Floats] = {}
    for obj, span in object_spans(head):
        to_world = world_matrix(obj)[:3, :3].T.astype(np.float32)
        for name, key in _read(mesh_of(obj), prop, strict=True).items() if names else ():
            if name in names:
                delta = deltas.setdefault(name, np.zeros(head.vertices.shape, np.float32))
                delta[span][key.rows] = key.deltas @ to_world
    return deltas


def hand_back(head: Head, shapes: Shapes, main: str, replace_edited: bool) -> Written:
    """Write stored copies back, recorded as before the split: under their step, or as the artist's own."""
    written = write_shapes(head, shapes, SCANS_STEP, replace_edited=replace_edited, main=main)
    for obj in (obj for obj in objects_of(head) if obj.name in written.objects):
        kept = _read(mesh_of(obj), TRANSFERRED, strict=True)
        with recording(mesh_of(obj)) as record:
            for name in set(written.keys) & set(record.entries) - set(written.kept.get(obj.name, ())):
                entry = record.entries.pop(name)
                if name in kept and kept[name].step:
                    record.entries[name] = entry._replace(step=kept[name].step, strength=kept[name].strength)
    return written


def _sample(rest: Floats) -> Floats:
    return rest[:: 1 + len(rest) // _SAMPLES]


def _read(mesh: Mesh, prop: str, strict: bool) -> dict[str, Kept]:
    """The copies, transformed as the mesh has been since. If they no longer fit: none, or an error if `strict`."""
    arrays, rest = read_arrays(mesh, prop), neutral(mesh)
    linear = _change_since(arrays["sample"], _sample(rest)) if arrays and arrays["count"] == len(rest) else None
    if linear is None and arrays and strict:
        raise FacewrightError(
            f'The vertices of "{mesh.name}" changed since its scans were split, so the kept keys no longer fit:'
            " run Rig Face with Replace Edited Keys, then split again"
        )
    if linear is None:
        return {}
    ends = np.cumsum(arrays["sizes"])[:-1]
    columns = np.split(arrays["rows"], ends), np.split(arrays["deltas"] @ linear.astype(np.float32), ends)
    keys = map(Kept, *columns, arrays["steps"].tolist(), arrays["strengths"].tolist())
    return dict(zip(arrays["keys"].tolist(), keys, strict=True))


def _change_since(then: Floats, now: Floats) -> Floats | None:
    """The (3, 3) that a mesh's offsets went through between two samples of its neutral; None if it was reordered."""
    matrix = None if np.array_equal(then, now) else best_affine(then, now)
    if matrix is not None and misfit(transformed(matrix, then), now) < _TRANSFORMED:
        return matrix[:3, :3].T
    placed = then - then.mean(0) + now.mean(0) if matrix is None else transformed(matrix, then)
    return np.eye(3) if misfit(placed, now) < _SCULPTED else None
