"""What a key's name says about it."""

from collections.abc import Iterable
from functools import lru_cache
from typing import NamedTuple

_SIDED = (
    *("browDown", "browOuterUp", "cheekSquint", "eyeBlink", "eyeLookDown", "eyeLookIn", "eyeLookOut", "eyeLookUp"),
    *("eyeSquint", "eyeWide", "jaw", "mouth", "mouthDimple", "mouthFrown", "mouthLowerDown", "mouthPress"),
    *("mouthSmile", "mouthStretch", "mouthUpperUp", "noseSneer"),
)
_CENTRAL = (
    *("browInnerUp", "cheekPuff", "jawForward", "jawOpen", "mouthClose", "mouthFunnel", "mouthPucker"),
    *("mouthRollLower", "mouthRollUpper", "mouthShrugLower", "mouthShrugUpper", "tongueOut"),
)
ARKIT = tuple(sorted([*(name + side for name in _SIDED for side in ("Left", "Right")), *_CENTRAL]))

# Keys that only make a face on top of another.
PLAYED_OVER = {"mouthClose": "jawOpen"}


class InBetween(NamedTuple):
    key: str
    weight: float


@lru_cache(maxsize=4096)
def in_between(name: str, mark: str = "~") -> InBetween | None:
    """Read `jawOpen~50`, an offset from the straight blend; or with mark "@", a source's whole pose."""
    key, _, percent = name.rpartition(mark)
    if key and percent.isascii() and percent.replace(".", "", 1).isdigit() and 0 < float(percent) < 100:
        return InBetween(key, float(percent) / 100)
    return None


def neighbouring_weights(between: InBetween, names: Iterable[str]) -> tuple[float, float]:
    """The weights on either side at which an in-between has faded out: its siblings' among `names`, or 0 and 1."""
    siblings = (in_between(name) for name in names if name.startswith(between.key))
    weights = [0, 1, *(other.weight for other in siblings if other and other.key == between.key)]
    return max(w for w in weights if w < between.weight), min(w for w in weights if w > between.weight)


def corrected_keys(name: str) -> tuple[str, ...]:
    """The keys that a corrective such as `eyeBlinkLeft+eyeLookDownLeft` mends; empty for other names."""
    keys = tuple(name.split("+"))
    return keys if len(keys) > 1 and all(keys) else ()


@lru_cache(maxsize=4096)
def driving_keys(name: str) -> tuple[str, ...]:
    """The sliders that set an in-between or a corrective; empty for a key that is a slider itself."""
    between = in_between(name)
    return (between.key,) if between else corrected_keys(name)
