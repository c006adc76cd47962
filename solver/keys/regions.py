"""The region of the face that a key's name refers to."""

import re
from functools import lru_cache

from .names import driving_keys
from .spelling import arkit_name

# In the order shown, from the top of the face down. The first match wins.
_PATTERNS = {
    "Brows": r"brow|forehead",
    "Eyes": r"eye|blink|look|lid(?![a-z])|pupil|wink",
    "Cheeks and Nose": r"cheek|nose|nostril",
    "Jaw and Tongue": r"jaw|tongue|chin",
    "Mouth": r"mouth|lip|smile|frown",
    "Visemes": r"viseme|^vrc\.v_|^(aa|ih|ou|ee|oh)$",
    "Emotions": r"happy|angry|sad|relaxed|surprised",
    "Other": r"",
}
REGIONS = tuple(_PATTERNS)


@lru_cache(maxsize=4096)
def region_of(name: str) -> str:
    plain = (arkit_name(name) or name).lower()
    return next(region for region, pattern in _PATTERNS.items() if re.search(pattern, plain))


@lru_cache(maxsize=16)
def grouped(names: tuple[str, ...]) -> dict[str, tuple[str, ...]]:
    """The names by region, in their own order, without the regions that have none."""
    groups = {region: tuple(name for name in names if region_of(name) == region) for region in REGIONS}
    return {region: members for region, members in groups.items() if members}


def names_an_expression(name: str) -> bool:
    """An ARKit key in any spelling, a viseme, or an in-between or corrective of those."""
    return all(arkit_name(key) or region_of(key) == "Visemes" for key in driving_keys(name) or (name,))
