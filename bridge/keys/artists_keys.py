"""The keys that a rig will leave as they are, because the artist made or changed them."""

from collections.abc import Collection, Sequence
from typing import NamedTuple

from bpy.types import Object

from ...solver.head import Head, Shapes
from ...solver.keys.names import driving_keys
from ...solver.keys.spelling import arkit_name
from ..mesh.meshes import mesh_of
from ..records.key_record import TRANSFER_STEP, Verdicts, read_record
from .shape_keys import read_shapes, sort_keys
from .spellings import Spellings


class ArtistsKeys(NamedTuple):
    shapes: Shapes  # under their plain names, in world space
    spans: dict[str, list[slice]]  # by plain name, the vertices of the objects on which the key stays
    spellings: Spellings


def read_artists_keys(head: Head, objects: Sequence[Object], wanted: Collection[str], replace: bool) -> ArtistsKeys:
    """Only keys that are `wanted`, are ARKit's, or were written by Facewright: no other can conflict with a rig."""
    spellings = Spellings(objects)
    spans: dict[str, list[slice]] = {}
    known: Verdicts = {}
    for obj, (_, span) in zip(objects, head.spans(), strict=True):
        record = read_record(mesh_of(obj))
        for name in sort_keys(obj, [TRANSFER_STEP], replace, known)[0][1:]:
            plain = spellings.plain(obj.name, name)
            if not driving_keys(plain) and (plain in wanted or name in record or arkit_name(plain) == plain):
                spans.setdefault(plain, []).append(span)
    return ArtistsKeys(read_shapes(head, spans, spellings), spans, spellings)
