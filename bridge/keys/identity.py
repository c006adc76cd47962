"""Identity keys: those that an artist leaves on to shape a character. They are part of the neutral that is rigged.

Light enough for panels: no numpy unless some key is on.
"""

import re
from typing import Any

import bpy
from bpy.types import FCurve, Object, ShapeKey

from ...solver.keys.regions import names_an_expression
from ..animation.playing import animating_curves
from .drivers import drivers_of, driving_sliders, is_own_driver, key_at

# Chains of drivers longer than this count as animated.
_LONGEST_CHAIN = 6


def identity_keys(obj: Object) -> list[ShapeKey]:
    """The keys that are on, are not expressions, and that neither animation nor a pose changes."""
    keys: Any = obj.data.shape_keys
    blocks = keys.key_blocks[1:] if keys and keys.use_relative else ()
    on = [key for key in blocks if key.value and not key.mute and not names_an_expression(key.name)]
    return [key for key in on if _is_constant(keys, key.path_from_id("value"), _LONGEST_CHAIN)]


def weight_at(obj: Object, key: ShapeKey, vertex: int) -> float:
    """The key's weight at a vertex, within its vertex group."""
    if (group := obj.vertex_groups.get(key.vertex_group)) is None:
        return key.value
    return key.value * sum(member.weight for member in obj.data.vertices[vertex].groups if member.group == group.index)


def _is_constant(owner: Any, path: str, depth: int) -> bool:
    if key := key_at(owner, path):
        owner, path = key.id_data, key.path_from_id("value")
        if names_an_expression(key.name) or _is_ours(key) or _drives_an_expression(key):
            return False
    animation = getattr(owner, "animation_data", None)
    curve = next((curve for curve in animation.drivers if curve.data_path == path), None) if animation else None
    if curve is None or curve.mute:
        return not (animation and any(_varies(curve) for curve in animating_curves(owner) if curve.data_path == path))
    # A rig's own custom properties are how Daz and Character Creator set their morphs.
    targets = [(variable.type, variable.targets[0]) for variable in curve.driver.variables]
    settings = all(
        kind == "SINGLE_PROP" and target.id and (target.data_path.endswith('"]') or key_at(target.id, target.data_path))
        for kind, target in targets
    )
    timed = curve.driver.type == "SCRIPTED" and re.search(r"\bframe\b", curve.driver.expression)
    return bool(depth and settings and not timed) and all(
        _is_constant(target.id, target.data_path, depth - 1) for _, target in targets
    )


def _is_ours(key: ShapeKey) -> bool:
    from ..records.key_record import ARTISTS, read_record  # loads numpy

    return read_record(key.id_data.user).get(key.name, ARTISTS).step != ARTISTS.step


def _drives_an_expression(slider: ShapeKey) -> bool:
    """Detects an expression's slider that the artist has renamed."""
    curves = (curve for keys in bpy.data.shape_keys for curve in drivers_of(keys))
    driven = (key_at(c.id_data, c.data_path) for c in curves if is_own_driver(c) and slider in driving_sliders(c))
    return any(key and names_an_expression(key.name) for key in driven)


def _varies(curve: FCurve) -> bool:
    """FBX files hold a flat curve for every key."""
    return bool(curve.modifiers) or any(point.co.y != curve.keyframe_points[0].co.y for point in curve.keyframe_points)
