"""The head of MakeHuman's body, cut out and put in the face frame."""

from dataclasses import dataclass
from functools import cache

import numpy as np
from scipy.spatial import cKDTree

from ...solver.arrays import Floats, Ints, transformed
from ...solver.frame import face_frame
from .. import makehuman

PART_GROUPS = ("body", "helper-l-eye", "helper-r-eye", "helper-upper-teeth", "helper-lower-teeth", "helper-tongue")
_NECK_HEIGHT = 560.0

# Model-labelled vertices of the body; a landmark is the mean of its pair. The right side is their mirror image.
_LEFT_EYE = ((7768, 7768), (6806, 6806), (6784, 13352), (7760, 7761))
_LEFT_MOUTH_CORNER = (7187, 7186)
_CENTRE_LINE = ((520, 520), (493, 493), (297, 297), (5171, 5171))


@dataclass(frozen=True)
class StarterHead:
    vertices: Floats  # (n, 3) in the face frame
    quads: Ints  # (q, 4)
    triangles: Ints  # (2q, 3), the same for every shape of the head
    groups: dict[str, Ints]  # the vertices of each of PART_GROUPS
    landmarks: Floats  # (14, 3)
    body_rows: Ints  # (n,) each vertex's index in the whole body
    to_face: Floats  # (4, 4) from the body's space

    def offsets(self, of_body: Floats) -> Floats:
        """A target or face unit of the whole body as offsets (n, 3) of this head."""
        return of_body[self.body_rows] @ self.to_face[:3, :3].T


@cache
def body_mirror() -> Ints:
    """The opposite of each vertex of the body."""
    vertices = makehuman.body().vertices
    return cKDTree(vertices).query(vertices * [-1, 1, 1])[1]


def body_landmarks(body_vertices: Floats) -> Floats:
    """The 14 landmarks on any shape of the body."""
    eye, corner = np.array(_LEFT_EYE), np.array([_LEFT_MOUTH_CORNER])
    return body_vertices[np.vstack([eye, body_mirror()[eye], corner, body_mirror()[corner], _CENTRE_LINE])].mean(1)


def starter_head(body_vertices: Floats | None = None) -> StarterHead:
    """The head of a shaped body; by default, of the average adult."""
    body, average = makehuman.body(), makehuman.average_adult()
    shaped = average if body_vertices is None else body_vertices
    above = body.vertices[:, 2] > _NECK_HEIGHT
    quads = {name: body.groups[name][above[body.groups[name]].all(1)] for name in PART_GROUPS}
    rows, local = np.unique(np.vstack(list(quads.values())), return_inverse=True)
    landmarks = body_landmarks(shaped)
    to_face = face_frame(landmarks)
    return StarterHead(
        vertices=transformed(to_face, shaped[rows]),
        quads=local.reshape(-1, 4),
        triangles=makehuman.triangulated(local.reshape(-1, 4), average[rows]),
        groups={name: np.searchsorted(rows, np.unique(corners)) for name, corners in quads.items()},
        landmarks=transformed(to_face, landmarks),
        body_rows=rows,
        to_face=to_face,
    )
