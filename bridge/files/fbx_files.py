"""An FBX file's elements, through the parser and the encoder that Blender ships."""

from collections.abc import Iterable
from pathlib import Path
from typing import Any

from io_scene_fbx import encode_bin, parse_fbx

Element = Any  # id, props, props_type, elems

_ADDERS = {
    **{"B": "bool", "C": "char", "Z": "int8", "Y": "int16", "I": "int32", "L": "int64", "F": "float32"},
    **{"D": "float64", "R": "bytes", "S": "string", "i": "int32_array", "l": "int64_array", "f": "float32_array"},
    **{"d": "float64_array", "b": "bool_array", "c": "byte_array"},
}
_CLASS = b"\x00\x01"


def read_fbx(path: Path) -> tuple[Element, int]:
    """The root, and the format's version."""
    return parse_fbx.parse(str(path))


def write_fbx(path: Path, root: Element, version: int) -> None:
    encode_bin.write(str(path), _encoded(root), version)


def element(name: bytes, types: str = "", *values: Any, children: Iterable[Element] = ()) -> Element:
    """`types` has FBX's letter for each value."""
    return parse_fbx.FBXElem(name, list(values), bytearray(types.encode()), list(children))


def children_named(parent: Element, name: bytes) -> list[Element]:
    return [child for child in parent.elems if child.id == name]


def child_named(parent: Element, name: bytes) -> Element:
    """The first child of this name, which is added if there is none."""
    if not children_named(parent, name):
        parent.elems.append(element(name))
    return children_named(parent, name)[0]


def name_of(obj: Element) -> str:
    return obj.props[1].rpartition(_CLASS)[0].decode(errors="replace")


def classed(name: str, kind: bytes) -> bytes:
    return name.encode() + _CLASS + kind


def take_names(path: Path) -> list[str]:
    return [name_of(stack) for stack in children_named(child_named(read_fbx(path)[0], b"Objects"), b"AnimationStack")]


def _encoded(parsed: Element) -> Any:
    made = encode_bin.FBXElem(parsed.id)
    for kind, value in zip(parsed.props_type.decode(), parsed.props, strict=True):
        getattr(made, f"add_{_ADDERS[kind]}")(value)
    made.elems = [_encoded(child) for child in parsed.elems]
    return made
