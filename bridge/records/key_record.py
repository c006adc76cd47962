"""Which shape keys Facewright wrote on a mesh, by which step, and whether they have been edited since.

Shape keys take no custom properties, so the record is JSON in one on the mesh. Join drops the properties of all meshes
but one, so the scene has a copy of each record, under the number that the mesh's vertices are stamped with.
"""

import json
import zlib
from collections.abc import Container, Iterator
from contextlib import contextmanager
from functools import cached_property
from typing import Any, NamedTuple

import bpy
import numpy as np
from bpy.types import Mesh, ShapeKey

from ...formats.versions import require_known_format
from ..keys import fingerprints
from ..keys.fingerprints import Piece, distinct, stamps_of

FORMAT = 2
_PROPERTY, _COPIES = "facewright_keys", "facewright_key_records"
# The steps that write keys: a transfer from a reference, one to another level of detail, and a bake's correctives.
TRANSFER_STEP, LEVEL_STEP, BONES_STEP = "transfer", "level", "bones"
# Keys that the artist's tools have changed. Rig Face keeps them, as it keeps sculpted ones.
REFINE_STEP = "refine"

Verdicts = dict[tuple[str, int, frozenset[Mesh]], bool]  # by key, stamp and the meshes that have that stamp


class RecordedKey(NamedTuple):
    step: str
    fingerprint: str
    strength: float = 1.0  # what the artist has scaled the key by
    artists_name: bool = False  # the key was the artist's at first


ARTISTS = RecordedKey("artist", "", artists_name=True)


class Record:
    """Made by `recording`."""

    def __init__(self, mesh: Mesh, entries: dict[str, RecordedKey]) -> None:
        self._mesh, self.entries = mesh, entries
        self._artists = set(mesh.shape_keys.key_blocks.keys() if mesh.shape_keys else ()) - entries.keys()

    @cached_property
    def _whole(self) -> Piece:
        return Piece(self._mesh)

    def note(self, key: ShapeKey, step: str, strength: float | None = None) -> None:
        """Record the key's present state as written by this step."""
        old = self.entries.get(key.name, RecordedKey(step, "", artists_name=key.name in self._artists))
        self.entries[key.name] = RecordedKey(
            step, self._whole.fingerprint(key), strength or old.strength, old.artists_name
        )

    def save(self) -> None:
        mesh, blocks = self._mesh, self._mesh.shape_keys.key_blocks if self._mesh.shape_keys else ()
        entries = {name: entry for name, entry in self.entries.items() if name in blocks}
        record: dict[str, Any] = {"format": FORMAT, "keys": entries}
        if entries:
            record |= {"vertices": len(mesh.vertices), "corners": int(self._whole.corners.sum())}
            record["stamp"] = zlib.crc32(json.dumps(record).encode()) % (2**31 - 1) + 1
            fingerprints.stamp(mesh, record["stamp"])
        mesh[_PROPERTY] = json.dumps(record)
        scene: Any = bpy.context.scene
        copies = {**scene.get(_COPIES, {}), str(record.get("stamp")): mesh[_PROPERTY]}
        in_use = {str(number) for other in _stamped_meshes() for number in distinct(stamps_of(other))}
        editing = any(other.is_editmode for other in _stamped_meshes())
        scene[_COPIES] = {number: text for number, text in copies.items() if editing or number in in_use}


@contextmanager
def recording(mesh: Mesh) -> Iterator[Record]:
    """Change keys inside this context; the record is saved on leaving."""
    settle(mesh)
    yield (record := Record(mesh, read_record(mesh)))
    record.save()


def settle(mesh: Mesh) -> None:
    """Update the record after the artist's edits to the mesh, while the old stamps can still identify them."""
    if _is_current(mesh):
        return
    # Pieces that were separated can only be compared together, so all get their own records now.
    together, numbers = [mesh], {0}
    for own in together:
        for number in distinct(stamps_of(own)) - numbers:
            numbers.add(number)
            together += [piece.mesh for piece in _pieces(own, number) if piece.mesh not in together]
    known: Verdicts = {}
    found = {own: (read_record(own), untouched_keys(own, None, known)) for own in together if own.is_editable}
    for own, (entries, untouched) in found.items():
        record = Record(own, {name: entry._replace(fingerprint="") for name, entry in entries.items()})
        for name, step in untouched.items():
            record.note(own.shape_keys.key_blocks[name], step)
        record.save()


def has_record(mesh: Mesh) -> bool:
    """Whether Facewright has written keys on it, even if they are all gone."""
    return bool(mesh.get(_PROPERTY))


def read_record(mesh: Mesh) -> dict[str, RecordedKey]:
    """Entries for the recorded keys that still exist, with those of the meshes that were joined to this one."""
    if not mesh.shape_keys:
        return {}
    own = _own(mesh)
    joined = [] if own.get("vertices") == len(mesh.vertices) else sorted(distinct(stamps_of(mesh)) - {0})
    records = sorted((_stamped_record(mesh, number) for number in joined), key=lambda record: len(record["keys"]))
    entries = {name: RecordedKey(*entry) for record in (*records, own) for name, entry in record["keys"].items()}
    return {name: entry for name, entry in entries.items() if name in mesh.shape_keys.key_blocks}


def untouched_keys(mesh: Mesh, among: Container[str] | None = None, known: Verdicts | None = None) -> dict[str, str]:
    """The step that wrote each key which is still as Facewright left it.

    `known` caches results across calls, so that the pieces of a separated mesh are compared only once.
    """
    entries = {name: entry for name, entry in read_record(mesh).items() if among is None or name in among}
    blocks = mesh.shape_keys.key_blocks if entries else {}
    verdicts = {name: fingerprints.matches_exactly(blocks[name], entry.fingerprint) for name, entry in entries.items()}
    unsure = [name for name, verdict in verdicts.items() if verdict is None and entries[name].fingerprint]
    if _own(mesh)["format"] == 1:
        verdicts |= {name: fingerprints.matches_format_1(blocks[name], entries[name].fingerprint) for name in unsure}
    elif unsure:
        parts = [(_stamped_record(mesh, number), _pieces(mesh, number)) for number in distinct(stamps_of(mesh))]
        known = {} if known is None else known
        verdicts |= {name: all(_matches_fingerprint(name, *part, known) for part in parts) for name in unsure}
    return {name: entry.step for name, entry in entries.items() if verdicts[name]}


def _matches_fingerprint(name: str, record: dict[str, Any], pieces: list[Piece], known: Verdicts) -> bool:
    if name not in record["keys"]:
        return bool(np.abs(pieces[0].offsets(name)).max() <= pieces[0].rounding[0])
    if (asked := (name, record["stamp"], frozenset(piece.mesh for piece in pieces))) not in known:
        known[asked] = fingerprints.matches_sums(pieces, name, RecordedKey(*record["keys"][name]).fingerprint)
    return known[asked]


def _pieces(mesh: Mesh, number: int) -> list[Piece]:
    """The mesh's vertices with this stamp, and then those that were separated from them. Duplicates count once."""
    own, corners = Piece(mesh, number), _stamped_record(mesh, number).get("corners", 0)
    found = {own.then.tobytes(): own}
    for other in _stamped_meshes() if own.corners.sum() < corners else ():
        if other.shape_keys and 0 < (piece := Piece(other, number)).corners.sum() < corners:
            found.setdefault(piece.then.tobytes(), piece)
    return list(found.values())


def _is_current(mesh: Mesh) -> bool:
    own = _own(mesh)
    if "stamp" not in own or distinct(stamps_of(mesh)) != {own["stamp"]}:
        return not read_record(mesh)
    whole = Piece(mesh, own["stamp"])
    return np.array_equal(whole.now, whole.then) and whole.corners.sum() == own["corners"]


def _stamped_meshes() -> list[Mesh]:
    return [mesh for mesh in bpy.data.meshes if mesh.users and fingerprints.STAMP in mesh.attributes]


def _own(mesh: Mesh) -> dict[str, Any]:
    return _parsed(mesh, mesh.get(_PROPERTY))


def _stamped_record(mesh: Mesh, number: int) -> dict[str, Any]:
    if (own := _own(mesh)).get("stamp") == number:
        return own
    copies = (scene.get(_COPIES, {}).get(str(number)) for scene in bpy.data.scenes)
    return _parsed(mesh, next(filter(None, copies), None))


def _parsed(mesh: Mesh, text: str | None) -> dict[str, Any]:
    record: dict[str, Any] = json.loads(text) if text else {"format": FORMAT, "keys": {}}
    require_known_format(record["format"], FORMAT, f'The keys of "{mesh.name}" were made')
    return record
