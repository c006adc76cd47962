"""Adjust keys in place, so that whatever the artist has sculpted into them stays."""

from collections.abc import Collection, Mapping, Sequence

import bpy
import numpy as np
from bpy.types import Object

from ...solver.arrays import Floats
from ...solver.head import Head, Shapes
from ...solver.keys.names import driving_keys
from ..character import distinct_keys
from ..mesh.meshes import coordinates, mesh_of, object_spans, unmasked_offsets, unshare, world_matrix
from ..records.key_record import ARTISTS, REFINE_STEP, TRANSFER_STEP, Verdicts, read_record, recording, untouched_keys
from .drivers import link_keys
from .shape_keys import require_writable
from .spellings import Spellings

_REPLACEABLE = (TRANSFER_STEP, REFINE_STEP)


def strengths_of(main: Object) -> dict[str, float]:
    record, names = read_record(mesh_of(main)), main.data.shape_keys.key_blocks.keys()
    return {name: record.get(name, ARTISTS).strength for name in names}


def edited_keys(obj: Object, among: Collection[str], known: Verdicts | None = None) -> set[str]:
    """Those of the object's keys `among` these that were sculpted or solved from scans."""
    ours = {name for name, step in untouched_keys(mesh_of(obj), among, known).items() if step in _REPLACEABLE}
    return set(among).intersection(obj.data.shape_keys.key_blocks.keys()) - ours


def set_strength(objects: Sequence[Object], main: Object, name: str, strength: float) -> None:
    """Scale a key, with its in-betweens and correctives, to `strength` times what it was at first."""
    gain = strength / strengths_of(main)[name] - 1
    owners = distinct_keys(list(objects))
    for obj in owners.values():
        require_writable(obj)
    spellings = Spellings(objects)
    for keys, obj in owners.items():
        plain = {key: spellings.plain(obj.name, key.name) for key in keys.key_blocks[1:]}
        scaled = [key for key, own in plain.items() if spellings.plain(main.name, name) in (own, *driving_keys(own))]
        offsets = {key.name: unmasked_offsets(key) for key in scaled}
        _shift(obj, {key: gain * offset for key, offset in offsets.items()})
    record_strengths(main, {name: strength})


def record_strengths(main: Object, strengths: Mapping[str, float]) -> None:
    with recording(mesh_of(main)) as record:
        for name, strength in strengths.items():
            if name in record.entries or strength != 1:
                record.entries[name] = record.entries.get(name, ARTISTS)._replace(strength=strength)


def change_shapes(head: Head, changes: Shapes, main: str, spellings: Spellings, replaced: Sequence[str]) -> list[str]:
    """Add world-space `changes` to the keys, and return their names. An object that lacks a key gets it.

    The `replaced` keys have nothing of the artist's left in them, and so no longer count as edited.
    """
    work = []
    for obj, span in object_spans(head):
        own = changes.at(np.arange(span.start, span.stop))
        if own.any():
            require_writable(obj)
            local = own @ np.linalg.inv(world_matrix(obj))[:3, :3].T.astype(np.float32)
            names = [spellings.own(obj.name, name) for name in changes.names]
            work.append((obj, {name: delta for name, delta in zip(names, local, strict=True) if delta.any()}))
    holder = bpy.context.scene.objects[main]
    for obj, moved in work:
        unshare(obj)
        if not obj.data.shape_keys:
            obj.shape_key_add(name="Basis", from_mix=False)
        fresh = [name for name in moved if name not in obj.data.shape_keys.key_blocks]
        with recording(mesh_of(obj)) as record:
            for name in fresh:
                key = obj.shape_key_add(name=name, from_mix=False)
                key.value = 0
                record.note(key, REFINE_STEP)
        _shift(obj, moved, [spellings.own(obj.name, name) for name in replaced])
    for obj, moved in work:
        link_keys([obj, holder], main, moved)
    changed = (name for name in changes.names if any(spellings.own(obj.name, name) in moved for obj, moved in work))
    return [spellings.own(main, name) for name in changed]


def _shift(obj: Object, changes: Mapping[str, Floats], now_ours: Sequence[str] = ()) -> None:
    """Keys that are relative to a changed key move with it, or their own offsets would change."""
    mesh = mesh_of(obj)
    blocks = mesh.shape_keys.key_blocks
    with recording(mesh) as record:
        ours = changes.keys() - (edited_keys(obj, changes) - set(now_ours))
        for key in blocks[1:]:
            chain = [key]
            while chain[-1].relative_key not in chain:
                chain.append(chain[-1].relative_key)
            if shifts := [changes[link.name] for link in chain if link.name in changes]:
                key.points.foreach_set("co", (coordinates(key.points) + sum(shifts)).astype(np.float32).ravel())
        for name in ours:
            record.note(blocks[name], REFINE_STEP)
    mesh.update()
