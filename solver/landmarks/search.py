"""Every face in a mesh, whatever its size and whichever way it looks."""

from collections.abc import Iterable

import numpy as np

from ..arrays import Bools, Floats
from ..geometry.triangle_mesh import TriangleMesh
from ..steps import Progress, Steps
from .align import align, local_maxima
from .cloud import Cloud
from .detection import Detection
from .levels import LEVEL_RATIO, levels
from .model import LandmarkModel
from .scan import PIXEL_MM, WINDOW_TO_FACE, Scanner

# Scores are log-odds. Below the first nothing is a face; above the second the search need not look for a better one.
PLAUSIBLE, SURE = 2.0, 3.5

_WINDOWS_PER_SIDE = 4
_ALIGNED_PER_LEVEL = 16
_FITTED_PER_LEVEL = 3
_LOWEST_SCANNED, _LOWEST_RIVAL, _LOWEST_ALIGNED, _LOWEST_REFITTED = -1.5, 2.0, 0.0, 0.0
# Beside a face, what is much smaller is an ornament: the search ends at this fraction of its size.
_SMALLEST_RIVAL = 0.85


def search(mesh: TriangleMesh, model: LandmarkModel, budget: float) -> Steps[list[Detection]]:
    """The plausible faces, best first. `budget` is the most pixels of surface to look at."""
    scanner, faces = Scanner(model.scanner), list[Detection]()
    for level, cloud in enumerate(levels(mesh.vertices, mesh.triangles, budget)):
        yield Progress("Looking for the face", level / (level + 4))
        for pose in _likely_windows(cloud, scanner, model, only_sure(faces)):
            if _unexplained(pose[None], only_sure(faces))[0]:
                face = Detection.fit(mesh, WINDOW_TO_FACE @ pose, model.mean, model)
                faces += [face.refitted(model)] if face.score > _LOWEST_REFITTED else []
        if any(cloud.pixel < LEVEL_RATIO * _SMALLEST_RIVAL * PIXEL_MM * face.millimetre for face in only_sure(faces)):
            break
    return separate_faces(faces)


def separate_faces(faces: Iterable[Detection]) -> list[Detection]:
    """The best plausible detection of each face, best first."""
    best: list[Detection] = []
    for face in sorted(faces, key=lambda face: -face.score):
        if face.score > PLAUSIBLE and not any(better.covers(face.landmarks.mean(0)) for better in best):
            best.append(face)
    return best


def only_sure(faces: list[Detection]) -> list[Detection]:
    return [face for face in faces if face.score > SURE]


def _likely_windows(cloud: Cloud, scanner: Scanner, model: LandmarkModel, known: list[Detection]) -> Floats:
    scores, poses = scanner.best_windows(cloud, _WINDOWS_PER_SIDE)
    worth = (scores > (_LOWEST_RIVAL if known else _LOWEST_SCANNED)) & _unexplained(poses, known)
    starts = local_maxima(scores[worth], poses[worth], _ALIGNED_PER_LEVEL, apart=3)[1]
    scores, poses = align(cloud, starts, model.aligner)
    return poses[scores > _LOWEST_ALIGNED][:_FITTED_PER_LEVEL]


def _unexplained(poses: Floats, known: list[Detection]) -> Bools:
    centres = np.linalg.inv(poses)[:, :3, 3]
    return ~np.any([np.zeros(len(poses), bool), *(face.covers(centres) for face in known)], axis=0)
