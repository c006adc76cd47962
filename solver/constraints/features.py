"""An eye and the mouth of the head, each with everything that keeps its contacts right."""

import numpy as np

from ..anatomy.face import EYEBALLS, MOUTH, Face, Part
from ..arrays import Bools, Floats
from ..transfer.rigid_parts import Rigid, turned_eye
from .clearance import Clearance, Obstacle, drape
from .contacts import EdgeHandles, is_shut, match_lids, match_lips, shut_lids

_LID_THICKNESS, _LID_LIFT = 0.8, 0.3
_LIP_THICKNESS = 1.2
_ARCH_CENTRE = np.array([0, 40.0, 0])


class Eye:
    """`turns` are rotation vectors (poses, 3), and `closure` is what `contacts.closures` gives on the reference."""

    def __init__(self, face: Face, opening: str, loops: int, turns: Floats, closure: Floats) -> None:
        self._face, self._opening, self._closure = face, opening, closure
        self.lids = None if opening in face.sealed else EdgeHandles(face, opening, loops)
        self._rows, self._sheet = face.sheet(EYEBALLS[opening])
        self._gaze, self._eyeball = Rigid.still(len(turns)), None
        if ball := face.balls.get(opening):
            self._gaze, self._eyeball = turned_eye(face, opening, ball, turns), Obstacle(self._sheet, ball.centre)
            self._clearance = Clearance(face, opening, 0.5 * face.width(opening), 0.09 * face.width(opening))

    def pose(self, motion: Floats) -> None:
        """Turn the eyeball, and part or close the lids as far as the reference's."""
        motion[self._rows] = self._gaze.motion(self._face.vertices[self._rows])
        if self.lids:
            match_lids(self.lids, motion, self._closure)

    def settle(self, motion: Floats) -> None:
        """Lift the lids out of the eyeball, and leave no slit where they are shut. Each disturbs the other a little."""
        shut = is_shut(self._closure)
        if self._eyeball:
            drape(self._face, self._opening, self._sheet, motion)
        for among in (True, shut):
            if self._eyeball:
                self._clearance.push(motion, self._eyeball, self._gaze, _LID_THICKNESS, _LID_LIFT, among)
            if self.lids:
                shut_lids(self.lids, motion, shut)


class Mouth:
    """`gaps` (EDGE_POINTS, poses, 3) is how the lips should part; in the `sealing` poses they must meet."""

    def __init__(self, face: Face, loops: int, jaw: Rigid, gaps: Floats, sealing: Bools) -> None:
        self.lips = EdgeHandles(face, MOUTH, loops)
        self._gaps, self._sealing = gaps * (MOUTH not in face.sealed), sealing
        centre = face.edges(MOUTH)[:, len(gaps) // 2].mean(0) + _ARCH_CENTRE
        self._clearance = Clearance(face, MOUTH, 0.4 * face.width(MOUTH), 0.09 * face.width(MOUTH))
        self._teeth = [
            (Obstacle(teeth, centre), carrier)
            for part, carrier in ((Part.UPPER_TEETH, Rigid.still(len(sealing))), (Part.LOWER_TEETH, jaw))
            if len(teeth := face.sheet(part)[1])
        ]

    def pose(self, motion: Floats) -> None:
        match_lips(self.lips, motion, self._gaps, self._sealing)

    def clear_teeth(self, motion: Floats) -> None:
        for teeth, carrier in self._teeth:
            self._clearance.push(motion, teeth, carrier, _LIP_THICKNESS)
