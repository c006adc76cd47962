"""A material's base colour and alpha, worked out from its nodes over a reduced copy of its images.

Colours are multiplied and mixed as sRGB, which is close enough to tell what a surface is and to picture it.
"""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from bpy.types import Image, Material

from ...solver.arrays import Floats
from ...solver.geometry.rigid import affine

# (rows, columns, 1 or 3), or None for what cannot be known without rendering. A constant is one pixel.
Value = Floats | None
# The group nodes that lead to a node, outermost first.
Groups = tuple[Any, ...]

_TEXTURE_PIXELS = 1024
_WHITE = np.ones((1, 1, 1), np.float32)
_OPERATIONS: dict[str, Callable[[Floats, Floats], Any]] = {
    "MIX": lambda _, b: b,
    "MULTIPLY": np.multiply,
    "ADD": np.add,
    "SUBTRACT": np.subtract,
    "MINIMUM": np.minimum,
    "MAXIMUM": np.maximum,
    "LESS_THAN": np.less,
    "GREATER_THAN": np.greater,
    "ROUND": lambda a, _: np.round(a),
}
# The toon shaders of VRM and MMD importers compute their own lighting, so they are read at their inputs.
_TOON_INPUTS = {
    "Lit Color Texture Color": "Lit Color Texture Alpha",
    "MainTexture": "MainTextureAlpha",
    "Base Tex": "Base Alpha",
}


class Surface(NamedTuple):
    colour: Value
    alpha: Floats


def srgb(linear: Floats) -> Floats:
    linear = linear.clip(0, 1)
    return np.where(linear < 0.0031308, 12.92 * linear, 1.055 * linear ** (1 / 2.4) - 0.055)


def reduced_pixels(image: Image) -> Value:
    """(rows, columns, 4), bottom row first; None if the image is missing."""
    (width, height), channels = image.size, image.channels
    if not width * height * channels:
        return None
    pixels = np.empty((height, width, channels), np.float32)
    image.pixels.foreach_get(pixels.ravel())
    pixels = _resized(pixels, min(height, _TEXTURE_PIXELS), min(width, _TEXTURE_PIXELS))
    if channels != 4:
        pixels = np.dstack([np.broadcast_to(pixels[..., :3], (*pixels.shape[:2], 3)), np.ones(pixels.shape[:2])])
    if image.is_float and not image.colorspace_settings.is_data:
        pixels[..., :3] = srgb(pixels[..., :3])
    return pixels


class Shading:
    """One material. A colour attribute counts as white here, and is named for the mesh to multiply in."""

    def __init__(self, material: Material, pixels_of: Callable[[Image], Value]) -> None:
        self.attribute: str | None = None  # "" is the mesh's default
        self.attribute_has_alpha = False
        self.uv_map, self.uv_matrix = "", np.eye(4)
        self._pixels_of, self._has_image = pixels_of, False
        self._values: dict[tuple[int, ...], Value] = {}
        tree = material.node_tree if getattr(material, "use_nodes", True) else None
        output = tree and (tree.get_output_node("EEVEE") or tree.get_output_node("ALL"))
        if output:
            self.colour, self.alpha = self._surface(output.inputs[0], ())
        else:
            self.colour, self.alpha = _constant(material.diffuse_color), _constant(material.diffuse_color[3])

    def pixels(self) -> Floats:
        """(rows, columns, 4)"""
        colour, alpha = _matched(_WHITE if self.colour is None else self.colour, self.alpha)
        size = np.broadcast_shapes(colour.shape[:2], alpha.shape[:2])
        pixels = np.empty((*size, 4), np.float32)
        pixels[..., :3], pixels[..., 3:] = colour, alpha
        return pixels.clip(0, 1, out=pixels)

    def _surface(self, socket: Any, groups: Groups) -> Surface:
        inlet, (node, outlet, groups) = (socket, groups), _source(socket, groups)
        if node is None:
            return Surface(None, _WHITE)
        if outlet.type != "SHADER":
            return Surface(self._value(*inlet), _WHITE)
        if node.type == "BSDF_TRANSPARENT":
            return Surface(None, 0 * _WHITE)
        if node.type in ("MIX_SHADER", "ADD_SHADER"):
            first, second = (self._surface(shader, groups) for shader in node.inputs[-2:])
            factor = self._value(node.inputs[0], groups) if node.type == "MIX_SHADER" else None
            colour = _mixed(first.colour, second.colour, None)
            if factor is None:
                return Surface(colour, max(first.alpha, second.alpha, key=np.mean))
            return Surface(colour, _blended(first.alpha, second.alpha, _grey(factor)))
        names = next((pair for pair in _TOON_INPUTS.items() if pair[0] in node.inputs), ("Base Color", "Alpha"))
        colour, alpha = (node.inputs.get(name) for name in names)
        colour = colour or node.inputs.get("Color")
        shown, opacity = (self._value(given, groups) if given else None for given in (colour, alpha))
        # An unlit material is black, and glows with its colour.
        if (glow := node.inputs.get("Emission Color")) and glow.is_linked and shown is not None and not shown.any():
            shown = self._value(glow, groups)
        return Surface(shown, _WHITE if opacity is None else _grey(opacity))

    def _value(self, socket: Any, groups: Groups) -> Value:
        node, outlet, groups = _source(socket, groups)
        if node is None or node.type in ("RGB", "VALUE"):
            return _constant(outlet.default_value) if outlet.type in ("RGBA", "VALUE") else None
        key = tuple(part.as_pointer() for part in (*groups, outlet))
        if key not in self._values:
            self._values[key] = self._computed(node, outlet, groups)
        return self._values[key]

    def _computed(self, node: Any, outlet: Any, groups: Groups) -> Value:
        if node.type == "TEX_IMAGE":
            if not node.image or (pixels := self._pixels_of(node.image)) is None:
                return None
            if not self._has_image:
                self._has_image = True
                self._read_coordinates(node.inputs[0], groups)
            return pixels[..., 3:] if outlet.name == "Alpha" else pixels[..., :3]
        if node.type in ("VERTEX_COLOR", "ATTRIBUTE"):
            self.attribute = node.layer_name if node.type == "VERTEX_COLOR" else node.attribute_name
            self.attribute_has_alpha |= outlet.name == "Alpha"
            return _WHITE
        if node.type == "LIGHT_PATH":
            return _constant(outlet.name == "Is Camera Ray")
        inputs = [socket for socket in node.inputs if socket.enabled]
        if node.type in ("MIX", "MIX_RGB"):
            factor, first, second = (self._value(socket, groups) for socket in inputs)
            blend = node.blend_type if outlet.type == "RGBA" else "MIX"
            if first is not None and second is not None:
                second = _OPERATIONS[blend](*_matched(first, second)) if blend in _OPERATIONS else None
            return _mixed(first, second, factor)
        if node.type == "MATH":
            first, second = (self._value(socket, groups) for socket in node.inputs[:2])
            if first is None or second is None or node.operation not in _OPERATIONS:
                return None
            return _OPERATIONS[node.operation](*_matched(_grey(first), _grey(second))).astype(np.float32)
        # Any other node adjusts the colour that it is given.
        given = next((socket for socket in inputs if socket.type == "RGBA" and socket.is_linked), None)
        value = self._value(given, groups) if given else None
        if value is not None and node.type == "SEPARATE_COLOR":
            return value[..., [min(list(node.outputs).index(outlet), value.shape[2] - 1)]]
        return 1 - value if value is not None and node.type == "INVERT" else value

    def _read_coordinates(self, socket: Any, groups: Groups) -> None:
        node, _, groups = _source(socket, groups)
        if node and node.type == "MAPPING":
            shift, turn, scale = (node.inputs[index].default_value for index in (1, 2, 3))
            self.uv_matrix = self.uv_matrix @ affine(np.array(turn.to_matrix()) * scale[:], np.array(shift))
            self._read_coordinates(node.inputs[0], groups)
        elif node and node.type == "UVMAP":
            self.uv_map = node.uv_map


def _source(socket: Any, groups: Groups) -> tuple[Any, Any, Groups]:
    """The node and output that feed an input, through reroutes and groups; or None and the input that holds a value."""
    link = next((link for link in socket.links if link.is_valid and not link.is_muted), None)
    if link is None:
        return None, socket, groups
    node, outlet = link.from_node, link.from_socket
    if node.mute or node.type == "REROUTE":
        passed = (inner.from_socket for inner in node.internal_links if inner.to_socket == outlet)
        inlet = node.inputs[0] if node.type == "REROUTE" else next(passed, None)
        return _source(inlet, groups) if inlet else (None, socket, groups)
    if node.type == "GROUP_INPUT" and groups:
        return _source(groups[-1].inputs[list(node.outputs).index(outlet)], groups[:-1])
    if node.type == "GROUP" and node.node_tree and not any(name in node.inputs for name in _TOON_INPUTS):
        for inner in node.node_tree.nodes:
            if inner.type == "GROUP_OUTPUT" and inner.is_active_output:
                return _source(inner.inputs[list(node.outputs).index(outlet)], (*groups, node))
    return node, outlet, groups


def _constant(value: Any) -> Floats:
    values = np.array(value, np.float32).reshape(1, 1, -1)
    return srgb(values[..., :3]) if values.size > 1 else values


def _grey(value: Floats) -> Floats:
    return value.mean(2, keepdims=True) if value.shape[2] > 1 else value


def _resized(pixels: Floats, height: int, width: int) -> Floats:
    if pixels.shape[:2] in ((height, width), (1, 1)):
        return pixels
    rows, columns = (
        (2 * np.arange(new) + 1) * old // (2 * new) for new, old in zip((height, width), pixels.shape, strict=False)
    )
    return pixels[rows[:, None], columns]


def _matched(*values: Floats) -> list[Floats]:
    height, width = np.max([value.shape[:2] for value in values], axis=0)
    return [_resized(value, height, width) for value in values]


def _blended(first: Floats, second: Floats, factor: Floats) -> Floats:
    if factor.size == 1 and factor.item() in (0, 1):
        return second if factor.item() else first
    first, second, factor = _matched(first, second, factor.clip(0, 1))
    return first + factor * (second - first)


def _mixed(first: Value, second: Value, factor: Value) -> Value:
    """Where something is unknown, the side with more detail stands for both."""
    if first is None or second is None or factor is None:
        return max((side for side in (first, second) if side is not None), key=np.size, default=None)
    return _blended(first, second, factor)
