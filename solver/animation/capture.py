"""A facial-capture take, and what can be done to it on its way in."""

from collections.abc import Collection
from dataclasses import dataclass, replace

import numpy as np

from ..arrays import Floats
from ..errors import FacewrightError
from ..keys.names import ARKIT
from ..keys.spelling import arkit_keys, is_whole, other_side

# Turns of the head and of the actor's own left and right eye, in radians.
ANGLES = tuple(part + axis for part in ("Head", "LeftEye", "RightEye") for axis in ("Yaw", "Pitch", "Roll"))
SLIDES = ("mouthLeft", "mouthRight", "jawLeft", "jawRight")
# A blink lasts three or four rows: any smoothing would leave the eye open.
_NEVER_SMOOTHED = ("eyeBlinkLeft", "eyeBlinkRight")
_SMOOTHING_REACH = 3  # standard deviations
_LEAST_HEADROOM = 0.05


@dataclass(frozen=True)
class Take:
    times: Floats  # (rows,) ascending seconds from 0
    channels: dict[str, Floats]  # (rows,) each: under ARKit's names and ANGLES where known, else as in the file
    timecode_rate: int
    warnings: tuple[str, ...] = ()


@dataclass(frozen=True)
class CaptureSettings:
    smoothing: float = 0.0  # seconds
    mirror: bool = False
    swap_slides: bool = False


def adjusted(take: Take, settings: CaptureSettings, neutral_time: float | None = None) -> Take:
    """With default settings, the take as it was."""
    channels = take.channels
    if settings.swap_slides:
        channels = {other_side(name) if name in SLIDES else name: values for name, values in channels.items()}
    if settings.mirror:
        channels = {other_side(name): -values if _is_sideways(name) else values for name, values in channels.items()}
    if settings.smoothing and (names := [name for name in channels if name not in _NEVER_SMOOTHED]):
        smooth = _smoothed(take.times, np.array([channels[name] for name in names]), settings.smoothing)
        channels = channels | dict(zip(names, smooth, strict=True))
    if neutral_time is not None:
        if not 0 <= neutral_time <= take.times[-1]:
            raise FacewrightError("The neutral frame lies outside the take")
        rest = {name: float(np.interp(neutral_time, take.times, values)) for name, values in channels.items()}
        channels = {name: _from_rest(name, values, rest[name]) for name, values in channels.items()}
    return replace(take, channels=channels)


def channel_of_keys(channels: Collection[str], keys: Collection[str], generic: Collection[str] = ()) -> dict[str, str]:
    """The channel that plays each of one mesh's keys: by ARKit's meaning, else by name in any case.

    A `generic` key, one that was only transferred, gives way to the artist's own key for the same expression.
    """
    by_name = {channel.casefold(): channel for channel in channels if channel not in ARKIT}
    found = {key: by_name[key.casefold()] for key in keys if key.casefold() in by_name}
    own = arkit_keys(key for key in keys if key not in generic)
    spelt = arkit_keys(keys) | {name: parts for name, parts in own.items() if is_whole(parts)}
    # A mesh that has an expression in two spellings must not play it twice.
    return found | {key: name for name, parts in spelt.items() if name in channels for key in parts}


def _is_sideways(name: str) -> bool:
    return name in ANGLES and not name.endswith("Pitch")


def _from_rest(name: str, values: Floats, rest: float) -> Floats:
    """Weights are stretched so that 1 stays 1, or a blink would no longer shut."""
    return values - rest if name in ANGLES else (values - rest) / max(1 - rest, _LEAST_HEADROOM)


def _smoothed(times: Floats, values: Floats, sigma: float) -> Floats:
    """A Gaussian mean over time, not over rows, so dropped rows do not shift anything. `values` is (channels, rows)."""
    total, weight = values.copy(), np.ones(len(times))
    for lag in range(1, len(times)):
        gaps = (times[lag:] - times[:-lag]) / sigma
        if gaps.min() > _SMOOTHING_REACH:
            break
        kernel = np.exp(-(gaps**2) / 2)
        total[:, lag:] += kernel * values[:, :-lag]
        total[:, :-lag] += kernel * values[:, lag:]
        weight[lag:] += kernel
        weight[:-lag] += kernel
    return total / weight
