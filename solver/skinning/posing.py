"""Inverse skinning: the poses that bring a skin closest to its goals.

The cost is the vertices' squared distance plus a weak regulariser, the pull of every channel towards the standing pose.
L-BFGS solves all frames together, preconditioned by one Gauss-Newton matrix.
"""

from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
from scipy import sparse

from ..arrays import TINY, Bools, Floats, Ints
from ..steps import Progress, Steps, finish, within
from .channels import LOCATION, ROTATION, SCALE
from .kinematics import Kinematics
from .lbfgs import minimise
from .skin import Goal, Skin

# The regulariser's weight, relative to the cost of moving a bone's own vertices by as much.
PULL = 3e-3
# Factors on that weight: for scale, and for helpers, which are bones without skin weights.
_SCALE_STIFFNESS, _HELPER_STIFFNESS = 9.0, 10.0
# The preconditioner overstates the regulariser, which keeps early steps short in ill-conditioned directions.
_DAMPING = 3.0
# Quaternions and logarithms of scale change by at most this in one step.
_MAX_STEP = 0.3
_TOLERANCE = 2e-3
_DIFFERENCE_STEP = 1e-6
_SHARED_ITERATIONS = 40

# A frame is solved again on its own if affine bones would leave only this fraction of its squared error.
_EXACT, _PROMISING = 1e-3, 0.25
_FIRM_PULL, _FAINT_PULL, _FADE = 30.0, 1e-8, 0.2
_ITERATIONS_PER_HESSIAN = 10
# Fractions of the squared error: each weaker pull must bring it under the first, and all together under the second.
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
    restricted = weighted if helpers else weighted & ~rig.free[:, :2].all((1, 2))
    reaches = restricted.copy()
    for bone in reversed(range(len(restricted))):
        if (parent := rig.parents[bone]) >= 0 and (helpers or not weighted[parent]):
            reaches[parent] |= reaches[bone]
    return rig.free.any((1, 2)) & (weighted | reaches)


def keyed_axes(skin: Skin, settings: PoseSettings) -> Bools:
    """(bones, 3, 3) the channels that a solve may change."""
    axes = skin.rig.free & useful_bones(skin, helpers=True)[:, None, None]
    axes[:, 2] &= settings.scale != "NONE"
    return axes


def solve_poses(skin: Skin, goal: Goal, settings: PoseSettings, start: Floats | None = None) -> Steps[SolvedPoses]:
    """A regularised pose for every frame; then a closer one for each frame that the skin could match far better."""
    shared = min(settings.iterations, _SHARED_ITERATIONS)
    solved = yield from within(Poser(skin, goal, settings).solve(goal, start, iterations=shared), 0, 0.3)
    improvable = _affine_bound(skin, goal) < (_PROMISING if settings.thorough else _EXACT) * solved.squares
    improvable &= (solved.squares > goal.count * settings.threshold**2) & (solved.iterations < settings.iterations)
    marks = np.linspace(0.3, 1, improvable.sum() + 1)
    for frame, begun, ended in zip(np.flatnonzero(improvable), marks, marks[1:], strict=False):
        settled = solved.unknowns[..., [frame]] if solved.iterations[frame] < shared else None
        left = settings.iterations - solved.iterations[frame]
        closer = yield from within(_polish(skin, goal.frames([frame]), settings, settled, left), begun, ended)
        solved.iterations[frame] += closer.iterations[0]
        if closer.squares[0] < _WORTHWHILE * solved.squares[frame]:
            solved.unknowns[..., frame], solved.poses[frame] = closer.unknowns[..., 0], closer.poses[0]
            solved.squares[frame] = closer.squares[0]
    return solved


def _polish(skin: Skin, goal: Goal, settings: PoseSettings, start: Floats | None, limit: int) -> Steps[SolvedPoses]:
    """Levenberg-Marquardt: the pull is towards the last pose and decays, and the Hessian is recomputed each round.

    With no `start` the damping begins high, because a bone that has far to rotate would otherwise shrink instead.
    """
    pull, taken, before = _FIRM_PULL if start is None else PULL * _FADE, 0, np.inf
    while True:
        poser = Poser(skin, goal, settings, pull, helpers=True, around=start)
        solved = finish(poser.solve(goal, start, start, min(limit - taken, _ITERATIONS_PER_HESSIAN)))
        start, taken, squares = solved.unknowns, taken + solved.iterations[0], solved.squares[0]
        stalled = pull < PULL and squares >= _STALLED * before
        if stalled or taken >= limit or squares <= goal.count * settings.threshold**2:
            return solved._replace(iterations=np.array([taken]))
        pull, before = max(pull * _FADE, _FAINT_PULL), squares
        yield Progress("Refining poses", taken / limit)


def _affine_bound(skin: Skin, goal: Goal) -> Floats:
    """The error of each frame if every bone could take any affine matrix: a lower bound for any pose."""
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
        self._rig = replace(skin.rig, free=keyed_axes(skin, settings)).locking(~useful_bones(skin, helpers))
        self._settings = settings
        self._kinematics = kinematics = Kinematics(self._rig, skin.mass > 0)

        mass = skin.mass[kinematics.bones]
        typical, radius = np.median(mass[mass > 0]), np.median(skin.radius[kinematics.bones][mass > 0])
        radius = radius or np.ptp(skin.vertices, axis=0).max() or kinematics.units.mean()
        # How far a unit of each unknown moves a typical bone's vertices.
        lengths = np.full((len(mass), 10), radius)
        lengths[:, LOCATION] = kinematics.units[:, None]
        lengths[:, ROTATION] *= 2
        lengths[:, SCALE] *= np.sqrt(_SCALE_STIFFNESS)
        stiffness = pull * np.where(mass > 0, (mass + typical) / 2, _HELPER_STIFFNESS * typical)
        self._stiffness = (stiffness[:, None] * lengths**2).reshape(-1, 1)
        self._max_step = np.tile([np.inf] * 3 + [_MAX_STEP] * 7, len(mass))

        directions = kinematics.directions(settings.scale == "UNIFORM") * (radius / lengths).reshape(-1, 1)
        centre = np.zeros((len(mass), 10, 1)) if around is None else around[kinematics.bones]
        nudged = centre + _DIFFERENCE_STEP * directions.reshape(len(mass), 10, -1)
        jacobian = (kinematics.changes(nudged)[0] - kinematics.changes(centre)[0]) / _DIFFERENCE_STEP
        product, basis = goal.bones(kinematics.bones).times_gram(jacobian), sparse.csr_matrix(directions)
        hessian = jacobian.reshape(12 * len(mass), -1).T @ product.reshape(12 * len(mass), -1)
        hessian += (1 if helpers else _DAMPING) * basis.T @ (self._stiffness * directions)
        self._inverse = basis @ (basis @ np.linalg.inv(hessian)).T / 2

    def solve(
        self,
        goal: Goal,
        start: Floats | None = None,
        towards: Floats | None = None,
        iterations: int | None = None,
        tolerance: float = _TOLERANCE,
    ) -> Steps[SolvedPoses]:
        """`start` and `towards`, the pull's target, are unknowns of an earlier solve; both default to standing."""
        bones, frames = self._kinematics.bones, len(goal.squares)
        goal, threshold = goal.bones(bones), goal.count * self._settings.threshold**2
        begin, anchor = (
            np.zeros((10 * len(bones), frames)) if given is None else given[bones].reshape(-1, frames)
            for given in (start, towards)
        )

        def objective(points: Floats, active: Ints) -> tuple[Floats, Floats, Bools]:
            squares, gradient = self._squares(goal.frames(active), points)
            away = points - anchor[:, active]
            pull = self._stiffness * away
            return squares + np.einsum("if,if->f", pull, away), 2 * (gradient + pull), squares <= threshold

        limit = self._settings.iterations if iterations is None else iterations
        points, taken = yield from minimise(objective, begin, self._inverse, self._max_step, limit, tolerance)
        unknowns = np.zeros((len(self._rig.names), 10, frames))
        unknowns[bones] = points.reshape(-1, 10, frames)
        poses = np.tile(self._rig.pose, (frames, 1, 1))
        poses[:, bones] = self._kinematics.poses(unknowns[bones])
        return SolvedPoses(unknowns, poses, self._squares(goal, points)[0].clip(0), taken)

    def _squares(self, goal: Goal, points: Floats) -> tuple[Floats, Floats]:
        """The error of each frame, and half its gradient."""
        change, backward = self._kinematics.changes(points.reshape(-1, 10, points.shape[1]))
        residual = goal.times_gram(change) - goal.moments
        squares = goal.squares + np.einsum("bkif,bkif->f", change, residual - goal.moments)
        return squares, backward(residual).reshape(points.shape)
