"""Defect correction: bring solved poses in line with the mesh as Blender evaluates it.

The solver knows linear skinning and plain inheritance. Whatever else a rig does (preserved volume, bendy bones,
constraints, bones that do not inherit) shows as a difference between the two meshes, which is subtracted from the
target before solving again.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from ..arrays import Floats, norm
from ..steps import Steps, within
from .posing import PoseSettings, SolvedPoses, solve_poses
from .skin import Goal, Skin, rms

_ROUNDS, _STALLS = 24, 5
# Fractions of the error: a difference below the first is ignored; a round that leaves more than the second stalled.
_NEGLIGIBLE, _PROGRESS = 0.1, 0.97
# Blender computes in single precision.
_ROUNDING = 1e-6


class Outcome(NamedTuple):
    pose: Floats
    iterations: int
    before: float  # RMS errors
    after: float
    worst: float  # the largest error at a vertex


class Settled(NamedTuple):
    outcomes: list[Outcome]
    unknowns: Floats
    goal: Goal  # what the solver must aim at for Blender to show the targets


def settle(
    skin: Skin,
    goal: Goal,
    solved: SolvedPoses,
    wanted: Callable[[int], Floats],
    evaluated: Callable[[Floats], Floats],
    settings: PoseSettings,
) -> Steps[Settled]:
    """`wanted(frame)` and `evaluated(pose)` are offsets (n, 3) from standing. Each frame keeps its best pose."""
    count, all_rows = len(goal.squares), np.arange(len(skin.vertices))
    goals = [goal.frames([frame]) for frame in range(count)]
    befores, unknowns, stalls = np.sqrt(goal.squares / goal.count), solved.unknowns.copy(), np.zeros(count, int)
    best = [Outcome(solved.poses[f], int(solved.iterations[f]), befores[f], np.inf, np.inf) for f in range(count)]
    rounding = max(settings.threshold, _ROUNDING * np.abs(skin.vertices).max())
    active, aims = list(range(count)), list(goals)
    for left in reversed(range(_ROUNDS)):
        again = {}
        for place, frame in enumerate(active):
            pose, target = solved.poses[place], wanted(frame)
            shown = evaluated(pose)
            error, difference = rms(shown - target), shown - skin.offsets(pose[None])[0]
            stalls[frame] += error > _PROGRESS * best[frame].after
            if error < best[frame].after:
                best[frame] = best[frame]._replace(pose=pose, after=error, worst=norm(shown - target).max())
                goals[frame], unknowns[..., frame] = aims[place], solved.unknowns[..., place]
            if error > rounding and rms(difference) > max(_NEGLIGIBLE * error, rounding) and stalls[frame] < _STALLS:
                again[place] = skin.goal(all_rows, (target - difference)[None])
        if not again or not left:
            break
        active, aims = [active[place] for place in again], list(again.values())
        solving = solve_poses(skin, Goal.joined(aims), settings, solved.unknowns[..., list(again)])
        solved = yield from within(solving, 1 - (left + 1) / _ROUNDS, 1 - left / _ROUNDS)
    return Settled(best, unknowns, Goal.joined(goals))
