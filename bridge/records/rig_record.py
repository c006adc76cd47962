"""What a head was rigged from, kept on the mesh of its skin so that later steps start from the same face."""

import json
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from bpy.types import Object

from ...formats.versions import require_known_format
from ...solver.arrays import Floats, norm, transformed
from ...solver.constraints.solve import FALLOFF_LOOPS
from ...solver.geometry.rigid import best_affine, misfit
from ..mesh.meshes import mesh_of, shown_neutral, world_matrix
from .stored_arrays import checksum

FORMAT = 1
_PROPERTY = "facewright_rig"
# How far the vertices at the landmarks may be from an affine copy of themselves, as a share of the face's size.
_UNCHANGED = 1e-4


class RigRecord(NamedTuple):
    reference: str
    landmarks: Floats | None  # (14, 3) in world space; None once the neutral has changed under them
    identity: list[str]  # the artist's keys that were on


class RigSetup(NamedTuple):
    """What later changes to the keys need in order to treat the face as Rig Face did. Old records lack it."""

    falloff_loops: int = FALLOFF_LOOPS
    objects: Sequence[str] = ()  # those that hold a part of the face, also one that no key moves


def write_rig_record(
    skin: Object, reference: str, landmarks: Floats, setup: RigSetup, identity: Sequence[str] = ()
) -> None:
    local, rest = transformed(np.linalg.inv(world_matrix(skin)), landmarks), shown_neutral(skin)
    anchors = _nearest(rest, local)
    record = {"format": FORMAT, "reference": reference, "landmarks": local.tolist(), "neutral": checksum(rest)}
    record |= {"anchors": anchors, "anchor_places": rest[anchors].tolist(), "identity": list(identity)}
    mesh_of(skin)[_PROPERTY] = json.dumps(record | setup._asdict())


def read_rig_record(objects: Sequence[Object]) -> RigRecord | None:
    """None unless exactly one of the objects is a rigged skin. Separate leaves the same record on every piece."""
    skins = [obj for obj in objects if obj.data.get(_PROPERTY)]
    records = [_read(obj) for obj in skins]
    fitting = [record for record in records if record.landmarks is not None]
    if len(fitting) == 1 or len(records) == 1:
        return (fitting or records)[0]
    return records[0] if not fitting and len({mesh_of(obj)[_PROPERTY] for obj in skins}) == 1 else None


def read_rig_setup(objects: Sequence[Object]) -> RigSetup:
    record: dict[str, Any] = next((json.loads(text) for obj in objects if (text := obj.data.get(_PROPERTY))), {})
    return RigSetup(**{name: record[name] for name in RigSetup._fields if name in record})


def pass_rig_record(old: Object, new: Object) -> None:
    """Move the record to another version of the same face."""
    if (record := read_rig_record([old])) and record.landmarks is not None:
        write_rig_record(new, record.reference, record.landmarks, read_rig_setup([old]))
        del mesh_of(old)[_PROPERTY]


def _read(skin: Object) -> RigRecord:
    record, rest = json.loads(mesh_of(skin)[_PROPERTY]), shown_neutral(skin)
    require_known_format(record["format"], FORMAT, f'"{skin.name}" was rigged')
    since = np.eye(4) if record["neutral"] == checksum(rest) else _change_since(record, rest)
    landmarks = None if since is None else transformed(world_matrix(skin) @ since, np.array(record["landmarks"]))
    return RigRecord(record["reference"], landmarks, record.get("identity", []))


def _change_since(record: dict[str, Any], rest: Floats) -> Floats | None:
    """The transform applied to the mesh since: identity if it was only renumbered, None if it was reshaped."""
    if "anchors" not in record or not len(rest) or not np.isfinite(rest).all():
        return None
    then, now = np.array(record["anchor_places"]), rest[np.clip(record["anchors"], 0, len(rest) - 1)]
    matrix = best_affine(then, now)
    if matrix is not None and np.linalg.det(matrix) > 0 and misfit(transformed(matrix, then), now) < _UNCHANGED:
        return matrix
    return np.eye(4) if misfit(rest[_nearest(rest, then)], then) < _UNCHANGED else None


def _nearest(vertices: Floats, points: Floats) -> list[int]:
    return [int(norm(vertices - point.astype(np.float32)).argmin()) for point in points]
