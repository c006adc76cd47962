"""The reference's side of a transfer: its poses, and what they do to its jaw, eyes and lips."""

from functools import cached_property

import numpy as np

from ..anatomy.face import Face, Part
from ..arrays import Floats, norm, smoothstep, swapped
from ..constraints.contacts import InBetweens
from ..frame import LANDMARK
from ..geometry.rigid import Rigid
from ..head import Shapes
from ..keys.names import ARKIT, PLAYED_OVER, in_between
from ..keys.poses import Poses, mixed
from .rigid_parts import read_gaze, read_jaw


class PosedReference:
    """Motions are float32 arrays (vertices, keys or poses, 3) in the face frame."""

    def __init__(self, face: Face, shapes: Shapes, poses: Poses) -> None:
        self.face, self.poses = face, poses
        used = np.flatnonzero(poses.weights.any(0))
        self._keys, self._weights = [shapes.names[key] for key in used], poses.weights[:, used]
        self.offsets = np.zeros((len(face.vertices), len(used), 3), np.float32)
        self.offsets[shapes.rows] = swapped(shapes.deltas[used])
        self.motion = self.posed(self.offsets)

    def posed(self, offsets: Floats) -> Floats:
        """Anything that is laid out like `offsets`, added up into the poses."""
        return mixed(self._weights, offsets)

    @cached_property
    def jaw(self) -> Rigid:
        return read_jaw(self.face, self.motion)

    @cached_property
    def of_the_jaw(self) -> Floats:
        """For each of `offsets`, from 0 to 1: whether it moves the jaw, or undoes its motion."""
        chin = self.face.landmarks[[LANDMARK["chin"]]]
        travel = norm(read_jaw(self.face, self.offsets).motion(chin))[0]
        return np.where([key in PLAYED_OVER for key in self._keys], 1, smoothstep(1, 5, travel))

    def in_betweens(self, opening: str) -> InBetweens:
        names = self.poses.names
        betweens = enumerate(map(in_between, names))
        pairs = [(index, names.index(between.key)) for index, between in betweens if between and between.key in names]
        return InBetweens(self.face.edges(opening, self.motion), pairs)

    def gaze(self, opening: str) -> Floats:
        """Rotation vectors (poses, 3). Many rigs sink or shift the eyeball in a blink, which is no gaze."""
        may_look = [any("Look" in key or key not in ARKIT for key in sliders) for sliders in self.poses.sliders]
        return read_gaze(self.face, opening, self.motion) * np.array(may_look)[:, None]

    def tongue(self) -> Floats:
        """Its motion within the jaw."""
        rows = self.face.rows(Part.TONGUE)
        beyond_jaw = self.motion[rows] - self.jaw.motion(self.face.vertices[rows])
        return np.einsum("kji,nkj->nki", self.jaw.rotations, beyond_jaw)
