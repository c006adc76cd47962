"""A source's keys under the names that Facewright knows them by."""

from collections.abc import Callable, Collection, Mapping

import numpy as np

from ..arrays import Floats
from ..keys.names import ARKIT, PLAYED_OVER, corrected_keys, in_between
from ..keys.spelling import arkit_keys, arkit_name, other_side, spelling


def arkit_renames(names: Collection[str]) -> dict[str, str]:
    """By the source's name, the new one, for the keys that have another. In-betweens and correctives go along."""
    whole = {own[0]: key for key, own in arkit_keys(names).items() if not _is_half(own[0])}

    def slider(name: str) -> str:
        """`jawOpen@50` may stand beside `AK_25_JawOpen`, and `JawOpen@50` beside `jawOpen`."""
        if name in names:
            return whole.get(name, name)
        return key if (key := arkit_name(name)) and key in whole.values() and not _is_half(name) else name

    return _renames(names, slider)


def exchanged_sides(names: Collection[str]) -> dict[str, str]:
    """Renames that turn each ARKit key into its partner."""
    return _renames(names, lambda name: other_side(name) if name in ARKIT else name)


def summed_halves(keys: Mapping[str, Floats]) -> dict[str, Floats]:
    """The central ARKit keys that the source has as a left and a right half."""
    return {key: keys[own[0]] + keys[own[1]] for key, own in arkit_keys(keys).items() if len(own) == 2}


def correctives_as_offsets(keys: Mapping[str, Floats]) -> dict[str, Floats]:
    """Those correctives that were sculpted as the whole face, less their keys and their smaller correctives."""
    offsets: dict[str, Floats] = {}
    for name in sorted(keys, key=lambda name: len(corrected_keys(name))):
        sliders = set(corrected_keys(name))
        if sliders and sliders <= keys.keys() and not sliders & PLAYED_OVER.keys():
            smaller = [other for other in keys if set() < set(corrected_keys(other)) < sliders]
            offset = keys[name] - sum({**keys, **offsets}[key] for key in [*sorted(sliders), *smaller])
            if np.linalg.norm(offset) < np.linalg.norm(keys[name]):
                offsets[name] = offset
    return offsets


def _is_half(name: str) -> bool:
    found = spelling(name)
    return bool(found and found.half)


def _renames(names: Collection[str], slider: Callable[[str], str]) -> dict[str, str]:
    def renamed(name: str) -> str:
        if between := in_between(name) or in_between(name, "@"):
            return slider(between.key) + name[len(between.key) :]
        return "+".join(map(slider, corrected_keys(name))) or slider(name)

    new = {name: renamed(name) for name in names}
    taken = {name for name in names if new[name] == name}
    renames = {}
    for name in names:
        if new[name] not in taken:
            renames[name] = new[name]
            taken.add(new[name])
    return renames
