"""The one constraint solve, which transferred, refined, split and borrowed keys all pass through.

It seeks a small, smooth change of each pose's motion after which

    1. the edges of the lips and the lids are as far apart as the targets say,
    2. the lips lie outside the teeth and the lids outside the eyeballs,
    3. the skin has no new fold, and
    4. lashes, brows and beards stay rooted on the skin.

Teeth, tongue and eyeballs do not change. The constraints are projected one after another. Relaxing folds disturbs the
contacts, so it comes between their first projection and their last.
"""

from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from ..anatomy.face import Face
from ..arrays import Bools, Floats
from ..steps import Progress, Steps
from .creases import Creases
from .features import Eye, LidTarget, LipTarget, Mouth
from .followers import Followers

FALLOFF_LOOPS = 8


@dataclass(frozen=True)
class Targets:
    """What should hold in the poses. Lips and eyes that have no target are left alone."""

    lips: LipTarget | None = None
    lids: Mapping[str, LidTarget] = field(default_factory=dict)  # by opening
    crease_angle: float | None = None  # as for `Creases.relax`; None keeps every crease
    free: Bools | None = None  # (skin vertices, poses): where the skin may change; None is everywhere
    keeps_followers: bool = False  # they keep their motion and gain only what the solve adds to the skin's


class ConstraintSolver:
    """For one face. Corrections of an edge fade out over `falloff_loops` edge loops."""

    def __init__(self, face: Face, falloff_loops: int) -> None:
        self.face, self._loops = face, falloff_loops
        self._eyes: dict[str, Eye] = {}

    @cached_property
    def creases(self) -> Creases:
        return Creases(self.face)

    @cached_property
    def followers(self) -> Followers:
        return Followers(self.face)

    def solve(self, motion: Floats, targets: Targets) -> Steps[None]:
        """Changes `motion` (n, poses, 3), which holds whole faces and not keys' offsets."""
        before = motion.copy() if targets.keeps_followers or targets.free is not None else motion
        yield Progress("Closing lips and lids", 0)
        if targets.lips:
            self._mouth.match(motion, targets.lips)
            self._mouth.place_in_betweens(motion, targets.lips)
            self._mouth.clear_teeth(motion)
        for opening, target in targets.lids.items():
            self._eye(opening).match(motion, target)

        if targets.crease_angle is not None:
            yield Progress("Relaxing creases", 0.4)
            self.creases.relax(motion, targets.crease_angle, targets.free)

        yield Progress("Settling lids, lips and lashes", 0.7)
        if targets.lips:
            self._mouth.match(motion, targets.lips)
        for opening, target in targets.lids.items():
            self._eye(opening).settle(motion, target)
        if targets.free is not None:
            skin = slice(self.face.skin_count)
            motion[skin] = np.where(targets.free[..., None], motion[skin], before[skin])
        if targets.keeps_followers:
            self.followers.add_change(motion, before)
        else:
            self.followers.move(motion)

    @cached_property
    def _mouth(self) -> Mouth:
        return Mouth(self.face, self._loops)

    def _eye(self, opening: str) -> Eye:
        if opening not in self._eyes:
            self._eyes[opening] = Eye(self.face, opening, self._loops)
        return self._eyes[opening]
