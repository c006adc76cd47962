"""The poses that bring a skin closest to its goals.

The cost is the squared distance of the vertices plus a weak pull of every channel towards the standing pose. All frames
descend together, and share one Gauss-Newton matrix as their first guess of the curvature.
"""

from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
from scipy import sparse

from ..arrays import TINY, Bools, Floats, Ints
from ..steps import Progress, Steps, finish, within
from .channels import LOCATION, ROTATION, SCALE
from .kinematics import Kinematics
from .lbfgs import descend
from .skin import Goal, Skin

# The pull, as a share of what it costs to move a bone's own vertices by as much.
PULL = 3e-3
# How many times less readily scale gives way than rotation, and a bone without weights than one that has some.
_SCALE_STIFFNESS, _HELPER_STIFFNESS = 9.0, 10.0
# The first guess of the curvature overstates the pull, which keeps early steps out of flat, curved valleys.
_CAUTION = 3.0
# Quaternions and logarithms of scale change by at most this in one step.
_REACH = 0.3
_PATIENCE = 2e-3
_NUDGE = 1e-6
_SHARED_ITERATIONS = 40

# A frame is solved again on its own if free matrices would leave only this share of its squared error.
_EXACT, _PROMISING = 1e-3, 0.25
_FIRM_PULL, _FAINT_PULL, _FADE = 30.0, 1e-8, 0.2
_FRESH_ITERATIONS = 10
# Shares of the squared error: a weaker pull must bring it under the first, and all of them under the second.
_STALLED, _WORTHWHILE = 0.85, 0.5


@dataclass(frozen=True)
class PoseSettings:
    threshold: float = 0.0  # the RMS distance at which a frame is done, in the vertices' units
    iterations: int = 300
    scale: str = "FREE"  # or "UNIFORM", or "NONE"
    thorough: bool = False  # also take time over frames that cannot be matched exactly


class SolvedPoses(NamedTuple):
    unknowns: Floats  # (bones, 10, frames), as in Kinematics; a later solve can start from them
    poses: Floats  # (frames, bones, 10)
    squares: Floats  # (frames,) the error that is left
    iterations: Ints  # (frames,)


def useful_bones(skin: Skin, helpers: bool = False) -> Bools:
    """The unlocked bones that move vertices. Without `helpers`, not those whose children can do it all themselves."""
    rig, weighted = skin.rig, skin.mass > 0
    needy = weighted if helpers else weighted & ~rig.free[:, :2].all((1, 2))
    reaches = needy.copy()
    for bone in reversed(range(len(needy))):
        if (parent := rig.parents[bone]) >= 0 and (helpers or not weighted[parent]):
            reaches[parent] |= reaches[bone]
    return rig.free.any((1, 2)) & (weighted | reaches)


def keyed_axes(skin: Skin, settings: PoseSettings) -> Bools:
    """(bones, 3, 3) the channels that a solve may change."""
    axes = skin.rig.free & useful_bones(skin, helpers=True)[:, None, None]
    axes[:, 2] &= settings.scale != "NONE"
    return axes


def solve_poses(skin: Skin, goal: Goal, settings: PoseSettings, start: Floats | None = None) -> Steps[SolvedPoses]:
    """A calm pose for every frame; then, for a frame that the skin could match far better, a closer one."""
    shared = min(settings.iterations, _SHARED_ITERATIONS)
    solved = yield from within(Poser(skin, goal, settings).solve(goal, start, iterations=shared), 0, 0.3)
    hopeful = _least_squares(skin, goal) < (_PROMISING if settings.thorough else _EXACT) * solved.squares
    hopeful &= (solved.squares > goal.count * settings.threshold**2) & (solved.iterations < settings.iterations)
    marks = np.linspace(0.3, 1, hopeful.sum() + 1)
    for frame, begun, ended in zip(np.flatnonzero(hopeful), marks, marks[1:], strict=False):
        settled = solved.unknowns[..., [frame]] if solved.iterations[frame] < shared else None
        left = settings.iterations - solved.iterations[frame]
        closer = yield from within(_polish(skin, goal.frames([frame]), settings, settled, left), begun, ended)
        solved.iterations[frame] += closer.iterations[0]
        if closer.squares[0] < _WORTHWHILE * solved.squares[frame]:
            solved.unknowns[..., frame], solved.poses[frame] = closer.unknowns[..., 0], closer.poses[0]
            solved.squares[frame] = closer.squares[0]
    return solved


def _polish(skin: Skin, goal: Goal, settings: PoseSettings, start: Floats | None, limit: int) -> Steps[SolvedPoses]:
    """Levenberg-Marquardt: the pull is towards the last pose and fades, and the curvature is taken afresh.

    With no `start` it begins firmly, because a bone that has far to turn would otherwise shrink instead.
    """
    pull, taken, before = _FIRM_PULL if start is None else PULL * _FADE, 0, np.inf
    while True:
        poser = Poser(skin, goal, settings, pull, helpers=True, around=start)
        solved = finish(poser.solve(goal, start, start, min(limit - taken, _FRESH_ITERATIONS)))
        start, taken, squares = solved.unknowns, taken + solved.iterations[0], solved.squares[0]
        stalled = pull < PULL and squares >= _STALLED * before
        if stalled or taken >= limit or squares <= goal.count * settings.threshold**2:
            return solved._replace(iterations=np.array([taken]))
        pull, before = max(pull * _FADE, _FAINT_PULL), squares
        yield Progress("Refining poses", taken / limit)


def _least_squares(skin: Skin, goal: Goal) -> Floats:
    """The error of each frame if every bone could take any matrix: no pose does better."""
    goal = goal.bones(np.flatnonzero(skin.mass > 0))
    moments = goal.moments.reshape(len(goal.gram), -1)
    gram = goal.gram + np.diag(_FAINT_PULL * goal.gram.diagonal() + TINY)
    best = np.linalg.solve(gram, moments)
    return goal.squares - (best * moments).reshape(-1, len(goal.squares)).sum(0)


class Poser:
    """Factors once, for any number of goals with the same Gram matrix."""

    def __init__(
        self,
        skin: Skin,
        goal: Goal,
        settings: PoseSettings,
        pull: float = PULL,
        helpers: bool = False,
        around: Floats | None = None,
    ) -> None:
        self._rig = replace(skin.rig, free=keyed_axes(skin, settings)).holding(~useful_bones(skin, helpers))
        self._settings = settings
        self._chain = chain = Kinematics(self._rig, skin.mass > 0)

        mass = skin.mass[chain.bones]
        typical, radius = np.median(mass[mass > 0]), np.median(skin.radius[chain.bones][mass > 0])
        radius = radius or np.ptp(skin.vertices, axis=0).max() or chain.units.mean()
        # How far a unit of each unknown moves a typical bone's vertices.
        lengths = np.full((len(mass), 10), radius)
        lengths[:, LOCATION] = chain.units[:, None]
        lengths[:, ROTATION] *= 2
        lengths[:, SCALE] *= np.sqrt(_SCALE_STIFFNESS)
        stiffness = pull * np.where(mass > 0, (mass + typical) / 2, _HELPER_STIFFNESS * typical)
        self._stiffness = (stiffness[:, None] * lengths**2).reshape(-1, 1)
        self._reach = np.tile([np.inf] * 3 + [_REACH] * 7, len(mass))

        directions = chain.directions(settings.scale == "UNIFORM") * (radius / lengths).reshape(-1, 1)
        centre = np.zeros((len(mass), 10, 1)) if around is None else around[chain.bones]
        nudged = centre + _NUDGE * directions.reshape(len(mass), 10, -1)
        jacobian = (chain.changes(nudged)[0] - chain.changes(centre)[0]) / _NUDGE
        pulled, basis = goal.bones(chain.bones).pulled(jacobian), sparse.csr_matrix(directions)
        hessian = jacobian.reshape(12 * len(mass), -1).T @ pulled.reshape(12 * len(mass), -1)
        hessian += (1 if helpers else _CAUTION) * basis.T @ (self._stiffness * directions)
        self._inverse = basis @ (basis @ np.linalg.inv(hessian)).T / 2

    def solve(
        self,
        goal: Goal,
        start: Floats | None = None,
        towards: Floats | None = None,
        iterations: int | None = None,
        patience: float = _PATIENCE,
    ) -> Steps[SolvedPoses]:
        """`start`, and `towards` which the pull acts, are unknowns of an earlier solve; both default to standing."""
        bones, frames = self._chain.bones, len(goal.squares)
        goal, enough = goal.bones(bones), goal.count * self._settings.threshold**2
        begin, anchor = (
            np.zeros((10 * len(bones), frames)) if given is None else given[bones].reshape(-1, frames)
            for given in (start, towards)
        )

        def objective(points: Floats, live: Ints) -> tuple[Floats, Floats, Bools]:
            squares, gradient = self._squares(goal.frames(live), points)
            away = points - anchor[:, live]
            pull = self._stiffness * away
            return squares + np.einsum("if,if->f", pull, away), 2 * (gradient + pull), squares <= enough

        limit = self._settings.iterations if iterations is None else iterations
        points, taken = yield from descend(objective, begin, self._inverse, self._reach, limit, patience)
        unknowns = np.zeros((len(self._rig.names), 10, frames))
        unknowns[bones] = points.reshape(-1, 10, frames)
        poses = np.tile(self._rig.pose, (frames, 1, 1))
        poses[:, bones] = self._chain.poses(unknowns[bones])
        return SolvedPoses(unknowns, poses, self._squares(goal, points)[0].clip(0), taken)

    def _squares(self, goal: Goal, points: Floats) -> tuple[Floats, Floats]:
        """The error of each frame, and half its gradient."""
        change, back = self._chain.changes(points.reshape(-1, 10, points.shape[1]))
        slope = goal.pulled(change) - goal.moments
        return goal.squares + np.einsum("bkif,bkif->f", change, slope - goal.moments), back(slope).reshape(points.shape)
