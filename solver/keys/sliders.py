"""What sliders do over time."""

from collections.abc import Iterable, Mapping
from math import prod

import numpy as np

from ..arrays import Floats, with_whole_frames
from .names import PLAYED_OVER, driving_keys, in_between, neighbouring_weights
from .regions import grouped
from .spelling import arkit_keys, arkit_name


def key_weight(name: str, sliders: Mapping[str, Floats | float]) -> Floats | float:
    """The value that the drivers give a key, from the values of the main object's keys."""
    if between := in_between(name):
        before, after = neighbouring_weights(between, sliders)
        return np.interp(sliders[between.key], [before, between.weight, after], [0, 1, 0])
    return prod(sliders[source] for source in driving_keys(name) or (name,))


def derived_track(name: str, tracks: Mapping[str, Floats], siblings: Iterable[str]) -> tuple[Floats, Floats]:
    """The frames and values of an in-between or a corrective, from those of its sliders."""
    frames = with_whole_frames(np.concatenate([tracks[slider][0] for slider in driving_keys(name)]))
    values = {slider: np.interp(frames, *tracks[slider]).clip(0, 1) for slider in driving_keys(name)}
    return frames, np.asarray(key_weight(name, {**dict.fromkeys(siblings, 0.0), **values}))


def range_of_motion(names: Iterable[str], start: int, frames_each: int) -> tuple[dict[str, Floats], dict[str, int]]:
    """Each key in turn, from rest to full and back: its keyframes (2, k), and the frame at which it is full."""
    ordered = [name for members in grouped(tuple(names)).values() for name in members]
    spelt = arkit_keys(ordered)
    peaks = {name: start + turn * frames_each + frames_each // 2 for turn, name in enumerate(ordered)}
    points: dict[str, dict[int, int]] = {name: {start: 0} for name in ordered}
    for name, peak in peaks.items():
        first = peak - frames_each // 2
        for played in (name, *spelt.get(PLAYED_OVER.get(arkit_name(name) or "", ""), ())):
            points[played] |= {first: 0, peak: 1, first + frames_each: 0}
    return {name: np.array(sorted(track.items()), float).T for name, track in points.items()}, peaks
