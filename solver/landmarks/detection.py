"""A face that the search has found, and the steps that sharpen its landmarks."""

from dataclasses import dataclass
from operator import attrgetter

import numpy as np
from scipy.ndimage import maximum_filter

from ..anatomy.pieces import Pieces
from ..anatomy.skin import nearest_surface
from ..arrays import Bools, Floats, norm, transformed
from ..frame import LANDMARKS, eye_centre, face_frame
from ..geometry.triangle_mesh import TriangleMesh
from ..geometry.weld import seam_groups
from .model import LandmarkModel
from .refine import PORTRAIT, fit_landmarks, portrait

# Lengths are millimetres of the face frame.
_SAME_FACE = 75.0
_HIDDEN_DEPTH = 6.0
_REACH = 150.0
# Loose pieces that come further forward of the eyes than this may hide the face; eyeballs do not.
_IN_FRONT = 9.0
_SCORE_RANGE = (-4, 5)
# Chosen on generated faces, to mark about one well-placed landmark in twenty.
_DOUBTFUL_SPREAD, _DOUBTFUL_FINE_SCORE, _DOUBTFUL_MEAN_SCORE = 2.0, 1.8, 3.1
_MOUTH_SHIFTS = (-26, -13, 13, 26)
_MOUTH_SHIFT = np.array([(0, 0, name.startswith(("mouth", "lip", "chin"))) for name in LANDMARKS], float)


@dataclass(frozen=True, eq=False)
class Detection:
    landmarks: Floats  # (14, 3) in the mesh's space
    scores: Floats  # (zooms, 14) log-odds that each patch shows its landmark
    spreads: Floats  # (14,) expected errors
    front: TriangleMesh  # the part of the mesh that shows, or nearly does

    @classmethod
    def fit(cls, mesh: TriangleMesh, to_face: Floats, start: Floats, model: LandmarkModel) -> "Detection":
        """Fit the landmarks to a mesh seen in a frame, from `start` in that frame."""
        vertices = transformed(to_face, mesh.vertices)
        depth = portrait(vertices, mesh.triangles)
        points, scores, spreads = fit_landmarks(depth, start, model)
        row, column = (pixel.round().astype(int) for pixel in PORTRAIT.pixels(vertices))
        shown = maximum_filter(depth, 5)[row.clip(0, PORTRAIT.rows - 1), column.clip(0, PORTRAIT.columns - 1)]
        exposed = (vertices[:, 1] < shown + _HIDDEN_DEPTH) & (norm(vertices - model.mean.mean(0)) < _REACH)
        return cls(transformed(np.linalg.inv(to_face), points), scores, spreads, _touching(mesh, exposed))

    @property
    def score(self) -> float:
        """The mean of the patches' scores, clipped so that no single patch decides it."""
        return float(self.scores.clip(*_SCORE_RANGE).mean())

    @property
    def doubtful(self) -> Bools:
        unlike = (self.scores[-1] < _DOUBTFUL_FINE_SCORE) | (self.scores.mean(0) < _DOUBTFUL_MEAN_SCORE)
        return unlike | (self.spreads > _DOUBTFUL_SPREAD)

    @property
    def millimetre(self) -> float:
        """Of the face frame, in the mesh's units."""
        return float(1 / norm(face_frame(self.landmarks)[0, :3]))

    def covers(self, points: Floats) -> Bools:
        return norm(points - self.landmarks.mean(0)) < _SAME_FACE * self.millimetre

    def refitted(self, model: LandmarkModel, mesh: TriangleMesh | None = None) -> "Detection":
        """Fit again in the frame that the landmarks themselves give, which no longer depends on the mesh's pose."""
        to_face = face_frame(self.landmarks)
        return self.fit(self.front if mesh is None else mesh, to_face, transformed(to_face, self.landmarks), model)

    def restarted(self, model: LandmarkModel) -> "Detection":
        """The best fit from other starts: a crease can pass for the mouth, and round eyes look alike upside down."""
        to_face = face_frame(self.landmarks)
        landmarks = transformed(to_face, self.landmarks)
        starts = [(to_face, landmarks + shift * _MOUTH_SHIFT) for shift in _MOUTH_SHIFTS]
        starts.append((np.diag([-1, 1, -1, 1]) @ to_face, model.mean))
        others = (self.fit(self.front, frame, start, model) for frame, start in starts)
        return max(self, max(others, key=attrgetter("score")).refitted(model), key=attrgetter("score"))

    def without_occluders(self, mesh: TriangleMesh) -> TriangleMesh:
        """The mesh about the face, without the hair, beard and glasses that stand in front of the skin."""
        to_face = face_frame(self.landmarks)
        landmarks = transformed(to_face, self.landmarks)
        near = _touching(mesh, norm(mesh.vertices - self.landmarks.mean(0)) < _REACH * self.millimetre)
        vertices = transformed(to_face, near.vertices)
        groups = seam_groups(vertices, near.triangles)
        pieces = Pieces(TriangleMesh(vertices[np.unique(groups, return_index=True)[1]], groups[near.triangles]))
        kept = pieces.low[:, 1] > eye_centre(landmarks, "L")[1] - _IN_FRONT
        kept[nearest_surface(pieces, np.arange(len(pieces)), landmarks, pieces.sizes > 2)[0]] = True
        return near.within(kept[pieces.of_vertex[groups]])[1]


def _touching(mesh: TriangleMesh, chosen: Bools) -> TriangleMesh:
    """The triangles with a corner among the chosen vertices."""
    triangles = mesh.triangles.compress(chosen[mesh.triangles.T].any(0), axis=0)
    return TriangleMesh(mesh.vertices, triangles).within(np.ones(len(mesh), bool))[1]
