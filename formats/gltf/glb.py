"""A .glb file's JSON and its arrays."""

import json
import struct
from pathlib import Path
from typing import Any

import numpy as np

from ...solver.arrays import Floats
from ..files import reading

Json = dict[str, Any]

_COMPONENTS = {5121: "<u1", 5123: "<u2", 5125: "<u4", 5126: "<f4"}
_CODES = {kind: code for code, kind in _COMPONENTS.items()}
_WIDTHS = {"SCALAR": 1, "VEC2": 2, "VEC3": 3, "VEC4": 4}
_TYPES = {width: name for name, width in _WIDTHS.items()}
_JSON_START = 20


def read_gltf_json(path: Path) -> Json:
    """The JSON of a .glb or a .gltf. Empty if the file is damaged, which Blender's importer then reports."""
    with reading(path), path.open("rb") as file:
        header = file.read(_JSON_START)
        text = file.read(int.from_bytes(header[12:16], "little")) if header[:4] == b"glTF" else header + file.read()
    try:
        content = json.loads(text)
    except ValueError:
        return {}
    return content if isinstance(content, dict) else {}


class Glb:
    """As Blender writes it: one buffer, with nothing interleaved."""

    def __init__(self, content: bytes) -> None:
        (length,) = struct.unpack_from("<I", content, 12)
        self.json: Json = json.loads(content[_JSON_START : _JSON_START + length])
        self._buffer = bytearray(content[_JSON_START + length + 8 :])

    def content(self) -> bytes:
        text = json.dumps(self.json, separators=(",", ":")).encode()
        text += b" " * (-len(text) % 4)
        chunks = [struct.pack("<I4s", len(text), b"JSON"), text]
        chunks += [struct.pack("<I4s", len(self._buffer), b"BIN\0"), bytes(self._buffer)] if self._buffer else []
        return b"".join([struct.pack("<4sII", b"glTF", 2, 12 + sum(map(len, chunks))), *chunks])

    def array(self, index: int) -> Floats:
        """An accessor's values (count, width)."""
        accessor = self.json["accessors"][index]
        count, width, kind = accessor["count"], _WIDTHS[accessor["type"]], accessor["componentType"]
        values = (
            self._read(accessor, kind, count, width) if "bufferView" in accessor else np.zeros((count, width), "f4")
        )
        if sparse := accessor.get("sparse"):
            rows = self._read(sparse["indices"], sparse["indices"]["componentType"], sparse["count"], 1)
            values[rows.ravel()] = self._read(sparse["values"], kind, sparse["count"], width)
        return values

    def add(self, values: Floats, **fields: Any) -> int:
        """An accessor for floats (count, width)."""
        return self._add_accessor(values, bufferView=self._add_view(values.astype("<f4")), **fields)

    def add_sparse(self, values: Floats) -> int:
        """A sparse accessor for floats. Some readers fail on an empty one, so at least one row is stored."""
        rows = np.flatnonzero(values.any(1)) if values.any() else np.zeros(1, int)
        kind = "<u2" if len(values) < 2**16 else "<u4"
        indices = {"bufferView": self._add_view(rows.astype(kind)), "componentType": _CODES[kind]}
        stored = {"bufferView": self._add_view(values[rows].astype("<f4"))}
        return self._add_accessor(values, sparse={"count": len(rows), "indices": indices, "values": stored})

    def _read(self, place: Json, kind: int, count: int, width: int) -> Floats:
        start = self.json["bufferViews"][place["bufferView"]].get("byteOffset", 0) + place.get("byteOffset", 0)
        return np.frombuffer(self._buffer, _COMPONENTS[kind], count * width, start).reshape(count, width).copy()

    def _add_view(self, data: Floats) -> int:
        views = self.json.setdefault("bufferViews", [])
        views.append({"buffer": 0, "byteOffset": len(self._buffer), "byteLength": data.nbytes})
        self._buffer += data.tobytes() + bytes(-data.nbytes % 4)
        self.json["buffers"] = [{"byteLength": len(self._buffer)}]
        return len(views) - 1

    def _add_accessor(self, values: Floats, **fields: Any) -> int:
        accessors, (count, width) = self.json.setdefault("accessors", []), values.shape
        accessors.append({"componentType": _CODES["<f4"], "count": count, "type": _TYPES[width], **fields})
        return len(accessors) - 1
