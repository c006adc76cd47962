"""Masks as vertex groups, with a record of which ones Facewright made and nobody has painted since."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np
from bpy.types import Object

from ...solver.arrays import Floats
from ...solver.errors import FacewrightError
from ...solver.head import Head
from ..records.scan_state import mask_name
from ..records.stored_arrays import checksum, read_arrays, write_arrays
from .meshes import mesh_of, object_spans
from .vertex_groups import read_groups, write_groups

_MADE = "facewright_masks"


class Masks(NamedTuple):
    values: dict[str, Floats]  # by key, over the head's vertices; NaN on objects that do not have the mask
    painted: set[str]  # or imported: anything that is the artist's

    def changed(self, masks: Mapping[str, Floats]) -> dict[str, Floats]:
        """Those of `masks` that are not here already."""
        here = {key: values for key, values in self.values.items() if key in masks}
        same = {
            key for key, values in here.items() if ((values == masks[key].astype(np.float32)) | np.isnan(values)).all()
        }
        return {key: mask for key, mask in masks.items() if key not in same}


def over_head(head: Head, obj: Object, masks: Mapping[str, Floats]) -> dict[str, Floats]:
    """One object's masks over the head's vertices, with NaN on the other objects."""
    span = dict(head.spans())[obj.name]
    padding = span.start, len(head.vertices) - span.stop
    return {key: np.pad(mask.astype(np.float32), padding, constant_values=np.nan) for key, mask in masks.items()}


def read_masks(head: Head, keys: Sequence[str]) -> Masks:
    """Of these keys, the masks that exist."""
    masks = Masks({}, set())
    for obj, span in object_spans(head):
        own = [key for key in keys if mask_name(key) in obj.vertex_groups]
        made = read_arrays(mesh_of(obj), _MADE)
        columns = read_groups(obj, [mask_name(key) for key in own]).T.toarray().astype(np.float32)
        for key, mask in zip(own, columns, strict=True):
            masks.values.setdefault(key, np.full(len(head.vertices), np.nan, np.float32))[span] = mask
            if str(made.get(key)) != checksum(mask + 0):  # adding 0 turns -0 into 0
                masks.painted.add(key)
    return masks


def write_masks(head: Head, masks: Mapping[str, Floats], main: str, automatic: bool) -> None:
    """Replace these masks on the `main` object, and on other skin that their soft edges cross.

    Automatic ones may be made anew later.
    """
    work = []
    for obj, span in object_spans(head):
        own = {key: np.nan_to_num(mask[span]).astype(np.float32) for key, mask in masks.items()}
        own = {
            key: mask
            for key, mask in own.items()
            if obj.name == main or (mask % 1).any() or mask_name(key) in obj.vertex_groups
        }
        if own and not (obj.is_editable and mesh_of(obj).is_editable):
            raise FacewrightError(f'"{obj.name}" is linked from another file: make it local to give it masks')
        work += [(obj, own)] if own else []
    for obj, own in work:
        made, marks = read_arrays(mesh_of(obj), _MADE), {key: checksum(mask + 0) for key, mask in own.items()}
        _write_groups(obj, own)
        made = {key: mark for key, mark in made.items() if key not in own}
        write_arrays(mesh_of(obj), _MADE, made | (marks if automatic else {}))


def _write_groups(obj: Object, masks: Mapping[str, Floats]) -> None:
    """Adding a group makes it the one that the artist's brush paints, so the active group is put back."""
    active = obj.vertex_groups.active_index
    write_groups(obj, [mask_name(key) for key in masks], np.array(list(masks.values())).T)
    obj.vertex_groups.active_index = max(active or 0, 0)
    obj.data.update()
