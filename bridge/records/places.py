"""Some vertices of a head as text, which knows when their meshes have changed."""

import base64
import json
import zlib

import bpy
import numpy as np
from bpy.types import Mesh

from ...solver.arrays import Bools, Ints
from ...solver.errors import FacewrightError
from ...solver.head import Head
from ..mesh.meshes import corner_vertices, mesh_of


def place_text(head: Head, rows: Ints) -> str:
    chosen, spans, place = np.zeros(len(head.vertices), bool), dict(head.spans()), {}
    chosen[rows] = True
    for name in head.owners(rows):
        bits = base64.b64encode(zlib.compress(np.packbits(chosen[spans[name]]).tobytes()))
        place[name] = _topology(mesh_of(bpy.context.scene.objects[name])), bits.decode()
    return json.dumps(place)


def read_place(text: str) -> dict[str, Bools]:
    """By object, the one with most vertices first. Sculpting keeps a place; adding or reordering vertices does not."""
    chosen = {}
    for name, (topology, bits) in json.loads(text).items():
        obj = bpy.context.scene.objects.get(name)
        if obj is None or obj.type != "MESH" or _topology(mesh_of(obj)) != topology:
            raise FacewrightError(f'"{name}" was edited, renamed or deleted since this was found: Rig Face again')
        packed = np.frombuffer(zlib.decompress(base64.b64decode(bits)), np.uint8)
        chosen[name] = np.unpackbits(packed, count=len(mesh_of(obj).vertices)).astype(bool)
    return chosen


def _topology(mesh: Mesh) -> list[int]:
    return [len(mesh.vertices), zlib.crc32(corner_vertices(mesh).astype("<i4").tobytes())]
