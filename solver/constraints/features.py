"""An eye and the mouth, each with its target and the projections that meet it."""

from dataclasses import dataclass

import numpy as np

from ..anatomy.face import EDGE_POINTS, EYEBALLS, MOUTH, Face, Part
from ..arrays import Bools, Floats
from .clearance import Clearance, Obstacle, drape
from .contacts import EdgeHandles, InBetweens, closures, is_shut, match_lids, match_lips, place_in_betweens, shut_lids

# A tolerance for the keys of a finished rig, so that lids which are right already do not creep with every solve.
LID_PLAY = 0.8
_LID_THICKNESS, _LID_LIFT = 0.8, 0.3
_LIP_THICKNESS = 1.2
_ARCH_CENTRE = np.array([0, 40.0, 0])
# As shares of an opening's width: how far from it skin is kept clear, and the finest detail of that push.
_LID_REACH, _LIP_REACH, _DETAIL = 0.5, 0.4, 0.09


@dataclass(frozen=True)
class LidTarget:
    closure: Floats  # (EDGE_POINTS, poses), as `closures` measures it
    tolerance: float = 0.0  # mm by which a pose may miss it and stay as it is
    poses: Bools | bool = True  # (poses,) those that are solved at all
    in_betweens: InBetweens | None = None


@dataclass(frozen=True)
class LipTarget:
    gaps: Floats  # (EDGE_POINTS, poses, 3), as `gap_changes` measures them
    sealing: Bools | bool = False  # (poses,) those in which the lips meet, even if they rest apart
    in_betweens: InBetweens | None = None


class Eye:
    def __init__(self, face: Face, opening: str, loops: int) -> None:
        self._face, self._opening = face, opening
        self._lids = None if opening in face.sealed else EdgeHandles(face, opening, loops)
        self._eyeball = None
        if ball := face.balls.get(opening):
            self._eyeball = Obstacle(*face.mesh_of(EYEBALLS[opening]), ball.centre)
            self._clearance = Clearance(face, opening, _LID_REACH * face.width(opening), _DETAIL * face.width(opening))

    def match(self, motion: Floats, target: LidTarget) -> None:
        if self._lids:
            heights = np.subtract(*self._face.edges(self._opening))[:, 2:]
            misses = np.abs((closures(self._face, self._opening, motion) - target.closure) * heights).max(0)
            match_lids(self._lids, motion, target.closure, (misses >= target.tolerance) & target.poses)
            if target.in_betweens:
                place_in_betweens(self._lids, motion, target.in_betweens)

    def settle(self, motion: Floats, target: LidTarget) -> None:
        """Lift the lids out of the eyeball, and leave no slit where they are shut. Each disturbs the other a little."""
        shut = is_shut(target.closure) & target.poses
        if self._eyeball:
            drape(self._face, self._opening, self._eyeball.mesh, motion, target.poses)
        for among in (target.poses, shut):
            if self._eyeball:
                self._clearance.push(motion, self._eyeball, _LID_THICKNESS, _LID_LIFT, among)
            if self._lids:
                shut_lids(self._lids, motion, shut)


class Mouth:
    def __init__(self, face: Face, loops: int) -> None:
        self._lips, self._opens = EdgeHandles(face, MOUTH, loops), MOUTH not in face.sealed
        self._clearance = Clearance(face, MOUTH, _LIP_REACH * face.width(MOUTH), _DETAIL * face.width(MOUTH))
        centre = face.edges(MOUTH)[:, EDGE_POINTS // 2].mean(0) + _ARCH_CENTRE
        arches = (face.mesh_of(part) for part in (Part.UPPER_TEETH, Part.LOWER_TEETH))
        self._teeth = [Obstacle(rows, mesh, centre) for rows, mesh in arches if len(rows)]

    def match(self, motion: Floats, target: LipTarget) -> None:
        match_lips(self._lips, motion, target.gaps * self._opens, target.sealing)

    def place_in_betweens(self, motion: Floats, target: LipTarget) -> None:
        if target.in_betweens:
            place_in_betweens(self._lips, motion, target.in_betweens)

    def clear_teeth(self, motion: Floats) -> None:
        for teeth in self._teeth:
            self._clearance.push(motion, teeth, _LIP_THICKNESS)
