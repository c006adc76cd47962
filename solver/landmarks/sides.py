"""Left and right among landmarks."""

import numpy as np

from ..arrays import Floats, Ints, norm, transformed
from ..frame import TYPICAL_LANDMARKS, face_frame, landmark_pairs
from ..geometry.mirror import FLIP
from ..geometry.proximity import ProximityQuery
from ..geometry.rigid import best_rigid

# Millimetres about the landmarks' middle.
_FACE_RADIUS = 85.0
_SAMPLES = 500
_ROUNDS = 25
_KEPT_FRACTION = 0.8
# Only depth tells a face from its mirror image, so the swap must fit this much better; a flat face is left as it is.
_CLEARLY_BETTER = 0.6


def sides_are_swapped(landmarks: Floats) -> bool:
    """Whether the points named left are on the character's right, as they are on a mirrored object."""

    def misfit(points: Floats) -> float:
        depths = transformed(face_frame(points), points)[:, 1] - TYPICAL_LANDMARKS[:, 1]
        return float(depths.std())

    return misfit(landmark_pairs(landmarks)[:, 1]) < _CLEARLY_BETTER * misfit(landmarks)


def opposites(vertices: Floats, triangles: Ints, landmarks: Floats) -> Floats:
    """Each landmark's mirror image (14, 3). The mirror is fitted to the mesh, since one side's landmarks are wrong."""
    to_face = face_frame(landmarks)
    vertices, landmarks = transformed(to_face, vertices), transformed(to_face, landmarks)
    near = norm(vertices - landmarks.mean(0)) < _FACE_RADIUS
    triangles = triangles[near[triangles].any(1)]
    images = landmarks * FLIP
    if len(triangles):
        surface = ProximityQuery(vertices, triangles)
        samples = vertices[triangles[:: len(triangles) // _SAMPLES + 1]].mean(1) * FLIP
        for _ in range(_ROUNDS):
            closest, _, distances = surface.closest(samples)
            kept = distances <= np.quantile(distances, _KEPT_FRACTION)
            turn, move = best_rigid(samples[kept], closest.of(vertices)[kept])
            samples, images = samples @ turn.T + move, images @ turn.T + move
        # A crooked face has no exact mirror image: stay as near to the surface as the source is.
        closest, _, distances = surface.closest(images)
        allowed = np.minimum(surface.closest(landmarks)[2] / np.maximum(distances, 1e-9), 1)[:, None]
        images = allowed * images + (1 - allowed) * closest.of(vertices)
    return transformed(np.linalg.inv(to_face), images)
