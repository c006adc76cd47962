"""Flat shapes and text over the viewport, in pixels."""

import math
from collections.abc import Sequence
from typing import Any, TypeAlias

import blf
import bpy
import gpu
from gpu_extras.batch import batch_for_shader

Pixel: TypeAlias = Any  # a pair or a 2D Vector
Colour = tuple[float, float, float, float]
WHITE, BLACK = (1.0, 1.0, 1.0, 1.0), (0.0, 0.0, 0.0, 0.8)

_FONT = 0
_CIRCLE = [(math.cos(step * math.tau / 24), math.sin(step * math.tau / 24)) for step in range(24)]


def ui_scale() -> float:
    return bpy.context.preferences.system.ui_scale


def _draw(shader: Any, kind: Any, points: Sequence[Pixel], colour: Colour) -> None:
    gpu.state.blend_set("ALPHA")
    shader.uniform_float("color", colour)
    batch_for_shader(shader, kind, {"pos": [(x, y, 0.0) for x, y in points]}).draw(shader)
    gpu.state.blend_set("NONE")


def fill(outline: Sequence[Pixel], colour: Colour) -> None:
    """A convex polygon."""
    fan = [outline[corner] for last in range(2, len(outline)) for corner in (0, last - 1, last)]
    _draw(gpu.shader.from_builtin("UNIFORM_COLOR"), "TRIS", fan, colour)


def line(points: Sequence[Pixel], colour: Colour, width: float = 1.5) -> None:
    shader = gpu.shader.from_builtin("POLYLINE_UNIFORM_COLOR")
    shader.bind()
    shader.uniform_float("viewportSize", (bpy.context.region.width, bpy.context.region.height))
    shader.uniform_float("lineWidth", width * ui_scale())
    _draw(shader, "LINE_STRIP", points, colour)


def _circle(centre: Pixel, radius: float) -> list[tuple[float, float]]:
    return [(centre[0] + x * radius * ui_scale(), centre[1] + y * radius * ui_scale()) for x, y in _CIRCLE]


def ring(centre: Pixel, radius: float, colour: Colour) -> None:
    points = _circle(centre, radius)
    line([*points, points[0]], colour)


def dot(centre: Pixel, radius: float, colour: Colour) -> None:
    fill(_circle(centre, radius), colour)
    ring(centre, radius, BLACK)


def text(words: str, at: Pixel, colour: Colour = WHITE, size: int = 11, side: Pixel = (0, 0)) -> None:
    """Centred on `at`, or beside it in the direction `side`."""
    blf.size(_FONT, size * ui_scale())
    width, height, gap = blf.dimensions(_FONT, words)[0], 0.75 * size * ui_scale(), 8 * ui_scale()
    x, y = (at[axis] - span / 2 + side[axis] * (span / 2 + gap) for axis, span in enumerate((width, height)))
    blf.enable(_FONT, blf.SHADOW)
    blf.shadow(_FONT, 6, *BLACK)
    blf.shadow_offset(_FONT, 0, 0)
    blf.color(_FONT, *colour)
    blf.position(_FONT, round(x), round(y), 0)
    blf.draw(_FONT, words)
    blf.disable(_FONT, blf.SHADOW)
