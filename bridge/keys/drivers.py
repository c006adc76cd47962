"""Drivers that let one slider move a key on every object, with its in-betweens and correctives.

Expressions hold only numbers and our own variable names, so they run with auto-run off and no key name is ever code.
"""

import re
from collections.abc import Collection, Sequence
from contextlib import suppress
from typing import Any, cast

from bpy.types import FCurve, Key, Object, ShapeKey

from ...solver.keys.names import InBetween, driving_keys, in_between, neighbouring_weights
from ...solver.keys.spelling import spelling
from ..animation.playing import animating_curves

_VARIABLE = "facewright"
_TENT = re.compile(rf"max\(0, min\(\({_VARIABLE}0 - [\d.e-]+\) / [\d.e-]+, \([\d.e-]+ - {_VARIABLE}0\) / [\d.e-]+\)\)")


def link_keys(objects: Sequence[Object], main: str, names: Collection[str], despite_animation: bool = False) -> None:
    """Drive the named keys from the sliders of the object `main`, unless the artist drives or animates them.

    A driver that is there stays, with whatever the artist has done to its expression and its curve.
    """
    sliders = next((obj.data.shape_keys for obj in objects if obj.name == main), None)
    if sliders is None:
        return
    for obj in objects:
        for key in obj.data.shape_keys.key_blocks[1:]:
            if key.name in names and not _is_the_artists(key, despite_animation):
                _link(key, sliders)


def drivers_of(owner: Any) -> list[FCurve]:
    return list(owner.animation_data.drivers) if owner and owner.animation_data else []


def driver_of(key: ShapeKey) -> FCurve | None:
    animation = key.id_data.animation_data
    return animation.drivers.find(key.path_from_id("value")) if animation else None


def is_own_driver(curve: FCurve) -> bool:
    variables = curve.driver.variables
    return len(variables) > 0 and all(variable.name.startswith(_VARIABLE) for variable in variables)


def own_driver_of(key: ShapeKey) -> FCurve | None:
    return curve if (curve := driver_of(key)) and is_own_driver(curve) else None


def driving_sliders(curve: FCurve) -> list[ShapeKey | None]:
    """The key that each variable reads, or None if it reads something else, or something that is gone."""
    targets = [variable.targets[0] for variable in curve.driver.variables]
    return [key_at(target.id, target.data_path) if target.id else None for target in targets]


def key_at(owner: Any, path: str) -> ShapeKey | None:
    """The key whose value this data path names."""
    with suppress(ValueError):
        if path.endswith(".value") and isinstance(found := owner.path_resolve(path.removesuffix(".value")), ShapeKey):
            return found
    return None


def _is_the_artists(key: ShapeKey, despite_animation: bool) -> bool:
    if curve := driver_of(key):
        return not is_own_driver(curve)
    curves = [] if despite_animation else animating_curves(cast(Key, key.id_data))
    return any(curve.data_path == key.path_from_id("value") for curve in curves)


def _link(key: ShapeKey, sliders: Key) -> None:
    curve, derived = driver_of(key), [_slider(sliders, name) for name in driving_keys(key.name)]
    present = driving_sliders(curve) if curve else []
    if present and all(slider and slider.id_data == sliders and slider != key for slider in present):
        sources = present
    else:
        sources = derived if derived and all(derived) else [_slider(sliders, key.name)]
    if not all(sources) or key in sources:
        if curve:
            key.driver_remove("value")
        return
    between = in_between(key.name) if sources != [_slider(sliders, key.name)] else None
    if curve is None or len(present) != len(sources):
        key.driver_remove("value")
        curve = cast(FCurve, key.driver_add("value"))
        for index in range(len(sources)):
            curve.driver.variables.new().name = f"{_VARIABLE}{index}"
        # A corrective is its keys' product.
        curve.driver.expression = _tent(between, key, sliders) if between else " * ".join(curve.driver.variables.keys())
    elif between and _TENT.fullmatch(curve.driver.expression):
        curve.driver.expression = _tent(between, key, sliders)
    for variable, source in zip(curve.driver.variables, sources, strict=True):
        target = variable.targets[0]
        target.id_type, target.id, target.data_path = "KEY", sliders, source.path_from_id("value")
    curve.is_valid = curve.driver.is_valid = True


def _slider(sliders: Key, name: str) -> ShapeKey | None:
    """The key of this name, or else another spelling of the same expression."""
    if name in sliders.key_blocks or not (meaning := spelling(name)):
        return sliders.key_blocks.get(name)
    return next((key for key in sliders.key_blocks[1:] if (spelling(key.name) or ())[:2] == meaning[:2]), None)


def _tent(between: InBetween, key: ShapeKey, sliders: Key) -> str:
    """A hat function: 1 at the in-between's weight and 0 at its neighbours', so that each pose is exact."""
    before, after = neighbouring_weights(between, [*sliders.key_blocks.keys(), *key.id_data.key_blocks.keys()])
    rising = f"({_VARIABLE}0 - {before:.6g}) / {between.weight - before:.6g}"
    falling = f"({after:.6g} - {_VARIABLE}0) / {after - between.weight:.6g}"
    return f"max(0, min({rising}, {falling}))"
