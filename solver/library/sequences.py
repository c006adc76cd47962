"""Numbered frames of one movement, as one key with in-betweens."""

import re
from collections.abc import Mapping
from itertools import pairwise

import numpy as np

from ..arrays import Floats
from ..keys.names import driving_keys

# `smile_007`, `smile.7`, `smile7`; a slash stands for a folder of frames, whatever their files are called.
_NUMBERED = re.compile(
    r"(?P<folder>.+)/\D*(?P<frame>\d{1,9})|(?P<stem>.*?[^\d _.-])[ _.-]*(?P<number>\d{1,9})", re.ASCII
)
_LEAST_FRAMES = 3
# As shares of the largest frame: a frame that is the neutral, and a step too long to be part of one movement.
_AT_REST, _JUMP = 0.01, 0.7


def joined_sequences(keys: Mapping[str, Floats]) -> tuple[dict[str, Floats], dict[str, int]]:
    """The keys with each sequence as `smile` and whole poses `smile@25`; and by new key, its number of frames.

    `AU01`, `AU02` and `AU04` are numbered too, so loose frames only count if they do trace one movement.
    """
    groups: dict[tuple[str, bool], list[tuple[int, str]]] = {}
    for name in keys:
        found = _NUMBERED.fullmatch(name)
        if found and not driving_keys(name) and not (found["stem"] or "").endswith("@"):
            group = (found["folder"] or found["stem"], bool(found["folder"]))
            groups.setdefault(group, []).append((int(found["frame"] or found["number"]), name))
    joined, counts = dict(keys), {}
    for (key, in_folder), members in groups.items():
        numbers, names = zip(*sorted(members), strict=True)
        frames = [keys[name] for name in names]
        if key not in joined and len(set(numbers)) == len(numbers) and (in_folder or _is_one_movement(frames)):
            joined = {name: delta for name, delta in joined.items() if name not in names} | _poses(key, numbers, frames)
            counts[key] = len(frames)
    return joined, counts


def _is_one_movement(frames: list[Floats]) -> bool:
    sizes = [np.linalg.norm(frame) for frame in frames]
    steps = [np.linalg.norm(after - before) for before, after in pairwise([0 * frames[0], *frames])]
    return len(frames) >= _LEAST_FRAMES and bool(max(steps) < _JUMP * max(sizes))


def _poses(key: str, numbers: tuple[int, ...], frames: list[Floats]) -> dict[str, Floats]:
    """Weight 0 is the last frame at rest, or one step before the first. A take that relaxes again ends at its peak."""
    sizes = np.array([np.linalg.norm(frame) for frame in frames])
    last = len(frames) - 1 if sizes[-1] > sizes.max() / 2 else int(sizes.argmax())
    first = int((sizes > _AT_REST * sizes.max()).argmax())
    start = numbers[first - 1] if first else numbers[0] - min(np.diff(numbers), default=1)
    percents = {index: 100 * (numbers[index] - start) / (numbers[last] - start) for index in range(first, last)}
    betweens = {f"{key}@{percent:.4g}": frames[index] for index, percent in percents.items() if 0.01 < percent < 99.99}
    return {key: frames[last], **betweens}
