"""Shape keys as arrays, and back, without harm to the artist's own."""

from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass, field

import numpy as np
from bpy.types import Object

from ...solver.arrays import Floats
from ...solver.errors import FacewrightError
from ...solver.head import Head, Shapes
from ...solver.keys.names import driving_keys
from ..mesh.meshes import (
    keys_above_basis,
    mesh_of,
    neutral,
    object_spans,
    require_finite,
    require_local,
    unmasked_offsets,
    unshare,
    world_matrix,
)
from ..records.key_record import Verdicts, read_record, recording, settle, untouched_keys
from .drivers import link_keys
from .spellings import PLAIN, Spellings

MAX_NAME_BYTES = 63


@dataclass
class Written:
    keys: list[str] = field(default_factory=list)
    objects: list[str] = field(default_factory=list)
    kept: dict[str, list[str]] = field(default_factory=dict)  # by object: the keys that were not ours to replace
    warnings: list[str] = field(default_factory=list)


def read_shapes(head: Head, names: Collection[str] | None = None, spellings: Spellings = PLAIN) -> Shapes:
    """World-space offsets of the objects' keys from their relative keys; one name on several objects is one key."""
    deltas: dict[str, Floats] = {}
    for obj, span in object_spans(head):
        to_world = world_matrix(obj)[:3, :3].T.astype(np.float32)
        for key in keys_above_basis(obj):
            if (name := spellings.plain(obj.name, key.name)) in (names if names is not None else [name]):
                delta = deltas.setdefault(name, np.zeros(head.vertices.shape, np.float32))
                delta[span] = unmasked_offsets(key) @ to_world
                require_finite(obj, delta[span])
    return Shapes.from_dense(deltas)


def require_short_names(names: Iterable[str]) -> None:
    for name in names:
        if len(name.encode()) > MAX_NAME_BYTES:
            raise FacewrightError(f'The key name "{name}" is longer than Blender\'s {MAX_NAME_BYTES} bytes: shorten it')


def write_shapes(
    head: Head,
    shapes: Shapes,
    step: str,
    *,
    replaces: Collection[str] = (),
    replace_edited: bool = False,
    drop_outdated: bool = False,
    main: str | None = None,
    spellings: Spellings = PLAIN,
) -> Written:
    """Write world-space `shapes` on the objects that they move, recorded under `step`.

    A key of the same name is overwritten in place, keeping its animation, if `step` or one of `replaces` wrote it and
    nobody has edited it, or else with `replace_edited`. With `main`, that object's sliders drive the other objects'.
    `drop_outdated` deletes our earlier in-betweens and correctives of these keys, unless `shapes` renews them.
    """
    work = []
    for obj, span in object_spans(head):
        first, last = np.searchsorted(shapes.rows, [span.start, span.stop])
        spelt = tuple(spellings.own(obj.name, name) for name in shapes.names)
        own = Shapes(spelt, shapes.rows[first:last] - span.start, shapes.deltas[:, first:last])
        if obj.name == main or own.deltas.any() or set(spelt) & set(read_record(mesh_of(obj))):
            require_writable(obj)
            work.append((obj, own))
    require_short_names(shapes.names)

    written, linked = Written(), set()
    for obj, own in work:
        if unshare(obj):
            written.warnings.append(f'"{obj.name}" shared its mesh, and now has a copy with keys of its own')
        settle(mesh_of(obj))
        theirs, ours = sort_keys(obj, {step, *replaces}, replace_edited)
        kept = [name for name in theirs if name in own.names]
        # An in-between or a corrective only fits the key that it was made with.
        held = {plain for plain, name in zip(shapes.names, own.names, strict=True) if name in kept}
        stale = [name for plain, name in zip(shapes.names, own.names, strict=True) if held & {*driving_keys(plain)}]
        too_long = [name for name in own.names if len(name.encode()) > MAX_NAME_BYTES]
        names = _write_object(obj, own, step, [*kept, *stale, *too_long], every_key=obj.name == main)
        renewed = set(shapes.names) - held
        outdated = [
            name for name in ours - set(own.names) if renewed & {*driving_keys(spellings.plain(obj.name, name))}
        ]
        remove_keys(obj, outdated if drop_outdated else ())
        linked |= {plain for plain, name in zip(shapes.names, own.names, strict=True) if name in names}
        written.keys += [name for name in names if name not in written.keys]
        written.objects += [obj.name] if names else []
        written.warnings += unpin([obj] if names else [])
        if kept:
            written.kept[obj.name] = kept
            written.warnings.append(f'Kept keys on "{obj.name}" that were made or edited by hand: {", ".join(kept)}')
    if main:
        objects = [obj for obj, _ in work]
        link_keys(objects, main, {spellings.own(obj.name, name) for obj in objects for name in linked})
    return written


def unpin(objects: Sequence[Object]) -> list[str]:
    """With Shape Key Lock on, a mesh shows its active key alone, and no slider moves it. Returns warnings."""
    pinned = [obj for obj in objects if obj.show_only_shape_key and obj.is_editable]
    for obj in pinned:
        obj.show_only_shape_key = False
    return [f'Turned off Shape Key Lock on "{obj.name}", which kept its sliders from moving it' for obj in pinned]


def remove_keys(obj: Object, names: Collection[str]) -> None:
    """Delete keys, except those that another key is relative to."""
    blocks = obj.data.shape_keys.key_blocks
    if removable := set(names) - {key.relative_key.name for key in blocks}:
        with recording(mesh_of(obj)):
            for name in removable:
                blocks[name].driver_remove("value")  # Blender 5.2 can crash on a driver that outlives its key
                obj.shape_key_remove(blocks[name])


def require_writable(obj: Object) -> None:
    require_local(obj)
    if obj.data.shape_keys and not obj.data.shape_keys.use_relative:
        raise FacewrightError(f'"{obj.name}" has absolute shape keys, which cannot be mixed: switch them to Relative')
    if np.linalg.matrix_rank(world_matrix(obj)[:3, :3]) < 3:
        raise FacewrightError(f'"{obj.name}" is scaled to zero on an axis: give it a real scale')


def sort_keys(
    obj: Object, steps: Collection[str], replace_edited: bool, known: Verdicts | None = None
) -> tuple[list[str], set[str]]:
    """The object's keys that must not be overwritten, and those that are as one of these steps left them."""
    if not obj.data.shape_keys:
        return [], set()
    blocks = obj.data.shape_keys.key_blocks
    ours = {name for name, step in untouched_keys(mesh_of(obj), None, known).items() if step in steps}
    # Changing a key also changes every key that is relative to it.
    bases = {blocks[0].name, *(key.relative_key.name for key in blocks)}
    return [key.name for key in blocks if key.name in bases or not (replace_edited or key.name in ours)], ours


def _write_object(obj: Object, shapes: Shapes, step: str, kept: list[str], every_key: bool) -> list[str]:
    """The main object holds every slider, so it also gets the keys that only move other objects."""
    mesh = mesh_of(obj)
    rest = neutral(mesh)
    written: list[str] = []
    emptied: list[str] = []
    local = shapes.turned(np.linalg.inv(world_matrix(obj)))
    if not mesh.shape_keys:
        obj.shape_key_add(name="Basis", from_mix=False)
    blocks = mesh.shape_keys.key_blocks
    with recording(mesh) as record:
        for name, delta in dict(zip(local.names, local.deltas, strict=True)).items():
            wanted = every_key or delta.any()
            if name in kept or not (wanted or name in blocks):
                continue
            if name not in blocks:
                obj.shape_key_add(name=name, from_mix=False).value = 0
            key, posed = blocks[name], rest.copy()
            posed[local.rows] = rest.take(local.rows, 0) + delta
            key.relative_key = mesh.shape_keys.reference_key
            key.points.foreach_set("co", posed.ravel())
            record.note(key, step, strength=1)
            (written if wanted else emptied).append(name)
    remove_keys(obj, emptied)
    mesh.update()
    return written
