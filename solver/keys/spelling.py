"""The usual spellings of ARKit's key names: `EyeBlinkLeft`, `eyeBlink_L`, `AK_09_EyeBlinkLeft`, `EyeClosedLeft`."""

import re
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from functools import lru_cache
from typing import NamedTuple

from .names import ARKIT, driving_keys, in_between

# Unified Expressions capitalises ARKit's names, except for these.
UNIFIED_RENAMES = {
    "eyeBlinkLeft": "EyeClosedLeft",
    "eyeBlinkRight": "EyeClosedRight",
    "mouthClose": "MouthClosed",
    "mouthRollLower": "LipSuckLower",
    "mouthRollUpper": "LipSuckUpper",
    "mouthFunnel": "LipFunnel",
    "mouthPucker": "LipPucker",
    "mouthShrugLower": "MouthRaiserLower",
    "mouthShrugUpper": "MouthRaiserUpper",
}
_HALVED = ("browInnerUp", "cheekPuff")
_SEPARATOR = r"[ _.:|/-]"
_OTHER_SIDE = {"Left": "Right", "left": "right", "LEFT": "RIGHT", "L": "R", "l": "r"}
_OTHER_SIDE |= {right: left for left, right in _OTHER_SIDE.items()}
_SIDE = re.compile(
    r"(?:Left|Right)(?![a-z])|(?<![a-zA-Z])(?:left|right)(?![a-z])|(?<![a-zA-Z])(?:LEFT|RIGHT|[LRlr])(?![a-zA-Z])"
    r"|(?<=[a-z])[LR](?![a-zA-Z])"
)


class Spelling(NamedTuple):
    key: str  # the ARKit name
    half: str  # "Left" or "Right" for one half of a central key, else empty
    prefix: str  # what stands before the name, without its numbering


def _known_spellings() -> dict[str, tuple[str, str]]:
    full = {name: (name, "") for name in ARKIT} | {unified: (name, "") for name, unified in UNIFIED_RENAMES.items()}
    full |= {name + side: (name, side) for name in _HALVED for side in ("Left", "Right")}
    short = {re.sub("(L)eft$|(R)ight$", r"\1\2", spelt): meaning for spelt, meaning in full.items()}
    return {spelt.lower(): meaning for spelt, meaning in (full | short).items()}


_KNOWN = _known_spellings()


@lru_cache(maxsize=4096)
def spelling(name: str) -> Spelling | None:
    """What a name means, if it is an ARKit name after any prefix. In-betweens and correctives are not."""
    if driving_keys(name):
        return None
    words = re.split(_SEPARATOR, name.lower())
    for start in range(len(words)):
        if meaning := _KNOWN.get("".join(words[start:])):
            return Spelling(*meaning, re.sub(r"\d", "", "".join(words[:start])))
    return None


def arkit_name(name: str) -> str | None:
    """The ARKit key that this name stands for, in whole or as one half."""
    found = spelling(name)
    return found.key if found else None


def arkit_keys(names: Iterable[str]) -> dict[str, tuple[str, ...]]:
    """For each ARKit key found in `names`: the one name that is it, or the halves that add up to it.

    A rig may hold a key twice, in two sets. ARKit's own spelling wins, then the prefix with most keys.
    """
    found = {name: meaning for name in names if (meaning := spelling(name))}
    family = Counter(meaning.prefix for meaning in found.values())
    chosen: dict[str, dict[str, str]] = {}
    for name in sorted(found, key=lambda name: (name not in ARKIT, -family[found[name].prefix])):
        chosen.setdefault(found[name].key, {}).setdefault(found[name].half, name)
    return {key: (parts[""],) if "" in parts else tuple(parts.values()) for key, parts in sorted(chosen.items())}


def is_whole(parts: Sequence[str]) -> bool:
    """Whether the names that `arkit_keys` gives for a key are all of it, and not one half."""
    return len(parts) > 1 or not getattr(spelling(parts[0]), "half", "")


def respelt(name: str, spellings: Mapping[str, str]) -> str:
    """A key's name with other names for its sliders: `jawOpen~50` goes as `jawOpen` does."""
    if name in spellings or not (sliders := driving_keys(name)):
        return spellings.get(name, name)
    if in_between(name):
        return spellings.get(sliders[0], sliders[0]) + name.removeprefix(sliders[0])
    return "+".join(spellings.get(slider, slider) for slider in sliders)


def other_side(name: str) -> str:
    """The name with left and right exchanged, spelt the same way; unchanged if it has no side."""
    return _SIDE.sub(lambda side: _OTHER_SIDE[side[0]], name)


def partner(name: str, names: Iterable[str]) -> str:
    """The mirror image's name among `names`, whose prefixes may be numbered; else `other_side(name)`."""
    plain, meaning, candidates = other_side(name), spelling(other_side(name)), list(names)
    if plain in candidates or meaning is None:
        return plain
    return next((other for other in candidates if spelling(other) == meaning), plain)
