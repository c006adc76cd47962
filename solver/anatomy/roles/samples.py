"""Points spread evenly over the loose pieces, so that evidence does not depend on how they are tessellated."""

import numpy as np

from ...arrays import TINY, Floats, norm, ramps, unit
from ...frame import EYE_DISTANCE, LANDMARK
from ...geometry.mesh import area_vectors
from ...geometry.proximity import SurfacePoints
from ..outline import MOUTH, Outline
from ..shell import Shell

# The least and most samples of a piece. In the mouth there are more, because a piece there may have to be cut.
_FEWEST, _MOST, _MOST_IN_MOUTH = 4, 48, 1400
_AREA_EACH, _IN_MOUTH_SPACING = 12.0, 0.055  # square millimetres; a share of the mouth's width
# Nothing moves with a face that is further than this from every landmark, as a share of the face's length.
_REACH = 1.0
# The R2 sequence's steps (Roberts 2018), which cover a square evenly.
_STEPS = np.array([0.7548776662, 0.5698402910])


class PieceSamples:
    """In the order of their pieces. `piece` counts the sampled ones only; `pieces` has their numbers in the shell."""

    def __init__(self, shell: Shell, landmarks: Floats) -> None:
        found, mouth, head = shell.pieces, Outline.of(landmarks, MOUTH), shell.whole
        owners = found.of_vertex[shell.welded[head.triangles[shell.head_triangles, 0]]]
        reach = _REACH * max(float(norm(landmarks[LANDMARK["chin"]])), 1.5 * EYE_DISTANCE)
        wanted = (shell.loose & (found.box_gaps(landmarks).min(1) < reach))[owners]
        order = np.argsort(owners[wanted], kind="stable")
        triangles = shell.head_triangles[wanted][order]
        self.pieces, owners = np.unique(owners[wanted][order], return_inverse=True)
        self.low, self.high = found.low[self.pieces], found.high[self.pieces]

        vectors = area_vectors(head.vertices, head.triangles[triangles])
        areas = norm(vectors) + TINY**0.5
        self.areas = np.bincount(owners, areas)  # by piece
        box = np.array([[-0.6, -0.2, -0.7], [0.6, 1.5, 0.7]]) * mouth.width + mouth.centre
        box[1, 1] += max(mouth.start[1] - mouth.centre[1], 0)
        self.at_mouth = ((self.low < box[1]) & (self.high > box[0])).all(1) & (self.high[:, 2] < landmarks[:8, 2].min())
        densely = (self.areas / (_IN_MOUTH_SPACING * mouth.width) ** 2).clip(_FEWEST, _MOST_IN_MOUTH)
        self.counts = np.where(self.at_mouth, densely, (self.areas / _AREA_EACH).clip(_FEWEST, _MOST)).astype(int)
        self._starts = np.cumsum(self.counts) - self.counts
        self.piece, turn = np.repeat(np.arange(len(self.pieces)), self.counts), ramps(self.counts)
        self.masses = (self.areas / self.counts)[self.piece]

        before = (np.cumsum(self.areas) - self.areas)[self.piece]
        jitter = (0.5 + 0.6180339887 * turn) % 1
        chosen = np.searchsorted(np.cumsum(areas), before + (turn + 0.02 + 0.96 * jitter) * self.masses)
        pairs = (0.5 + turn[:, None] * _STEPS) % 1
        pairs = np.where(pairs.sum(1, keepdims=True) > 1, 1 - pairs, pairs)
        self.triangles = triangles[chosen]  # of the head
        self.on_head = SurfacePoints(head.triangles[self.triangles], np.c_[pairs, 1 - pairs.sum(1)])
        self.on_shell = SurfacePoints(shell.welded[self.on_head.corners], self.on_head.weights)
        self.points, self.normals = self.on_head.of(head.vertices), unit(vectors[chosen])

    def __len__(self) -> int:
        return len(self.piece)

    def mean(self, values: Floats) -> Floats:
        """Of per-sample values (s, ...) over each piece."""
        return (np.add.reduceat(values, self._starts).T / self.counts).T

    def least(self, values: Floats) -> Floats:
        return np.minimum.reduceat(values, self._starts)

    def most(self, values: Floats) -> Floats:
        return np.maximum.reduceat(values, self._starts)
