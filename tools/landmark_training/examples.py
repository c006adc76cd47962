"""Pictures of random faces, and of what is not a face, as the landmark search would take them."""

from collections.abc import Callable, Iterator

import numpy as np
from numpy.random import Generator
from scipy.ndimage import gaussian_filter
from scipy.spatial.transform import Rotation

from ...solver.arrays import Floats, norm, transformed
from ...solver.geometry.mesh import area_vectors
from ...solver.geometry.network import Network
from ...solver.landmarks.align import STEP_UNITS, align, local_maxima, stepped, window_depths
from ...solver.landmarks.cloud import Cloud, sample_surface
from ...solver.landmarks.levels import levels
from ...solver.landmarks.refine import portrait
from ...solver.landmarks.scan import PIXEL_MM, WINDOW_TO_FACE, Scanner
from .random_faces import Figure, cropped, random_figure
from .random_props import Mesh, dressed, random_thing
from .random_puppets import random_puppet

_TRUE_POSE = np.linalg.inv(WINDOW_TO_FACE)
# Deviations in STEP_UNITS: how far the nearest scanned window is from a face, and how far the aligner must reach.
_SCAN_ERROR = np.array([1.1, 1.1, 1.1, 0.7, 1.0, 0.7, 1.1])
_ALIGN_ERROR = np.array([1.5, 1.4, 1.5, 1.3, 1.8, 1.5, 1.6])
_ALIGNED_ERROR = np.array([0.45, 0.2, 0.3, 0.25, 0.5, 0.45, 0.5])
_SCAN_WINDOWS, _ALIGN_WINDOWS = 8, 12
_MOST_POINTS, _MOST_PIXELS = 130_000, 400_000


def _true_steps(poses: Floats) -> Floats:
    """The steps (k, 7) that take windows to the true pose."""
    change = _TRUE_POSE @ np.linalg.inv(poses)
    scale = norm(change[:, 0, :3])
    turn = Rotation.from_matrix(change[:, :3, :3] / scale[:, None, None]).as_rotvec()
    return np.c_[turn, change[:, :3, 3], np.log(scale)] / STEP_UNITS


def _astray(rng: Generator, errors: Floats) -> Floats:
    return stepped(_TRUE_POSE, rng.normal(size=errors.shape).clip(-2.2, 2.2) * errors)


def face_example(rng: Generator, make: Callable[[Generator], Figure]) -> dict[str, Floats]:
    """One face's windows for the scanner and the aligner, and its portrait."""
    figure = cropped(rng, make(rng))
    vertices, triangles = dressed(rng, (figure.vertices, figure.triangles), figure.landmarks)
    pixel = PIXEL_MM * rng.uniform(0.85, 1.2)
    shuffled = rng.permutation(triangles) if rng.random() < 0.5 else triangles
    cloud = Cloud(sample_surface(vertices, shuffled, norm(area_vectors(vertices, shuffled)), pixel), pixel)
    aligning = _astray(rng, np.outer(rng.uniform(0.1, 1.1, _ALIGN_WINDOWS), _ALIGN_ERROR))
    view = WINDOW_TO_FACE @ _astray(rng, _ALIGNED_ERROR[None] * rng.uniform(0.2, 1.3))[0]
    depth = portrait(transformed(view, vertices), triangles)
    if rng.random() < 0.3:
        depth = gaussian_filter(depth + rng.normal(0, rng.uniform(0, 0.25), depth.shape), rng.uniform(0.4, 0.9))
    return {
        "scanned": window_depths(cloud, _astray(rng, np.tile(_SCAN_ERROR, (_SCAN_WINDOWS, 1)))).astype(np.float16),
        "aligning": window_depths(cloud, aligning).astype(np.float16),
        "steps": _true_steps(aligning),
        "portraits": depth[None].astype(np.float16),
        "landmarks": transformed(view, figure.landmarks)[None],
    }


def _scene(rng: Generator) -> Mesh:
    if rng.random() < 0.3:
        return random_thing(rng)
    make = random_puppet if rng.random() < 0.2 else random_figure
    figure = random_figure(rng, whole=True) if rng.random() < 0.45 else cropped(rng, make(rng))
    return dressed(rng, (figure.vertices, figure.triangles), figure.landmarks)


def _wrong(poses: Floats) -> Floats:
    """The windows that are nowhere near the face."""
    steps = _true_steps(poses) if len(poses) else np.empty((0, 7))
    return poses[(norm(steps[:, :3]) > 4.5) | (norm(steps[:, 3:6]) > 6) | (np.abs(steps[:, 6]) > 4.5)]


def mistakes(rng: Generator, scanner: Scanner, aligner: Network | None) -> Iterator[dict[str, Floats]]:
    """Hard negatives: one scene's best-scoring windows that hold no face, with portraits of the worst."""
    vertices, triangles = _scene(rng)
    turn = np.eye(4)
    turn[:3, :3] = Rotation.from_quat(rng.normal(size=4)).as_matrix() if rng.random() < 0.6 else np.eye(3)
    for cloud in levels(transformed(turn, vertices), triangles, _MOST_PIXELS):
        if len(cloud.points) > _MOST_POINTS:
            return
        if rng.random() < 0.5:
            continue
        poses = local_maxima(*scanner.best_windows(cloud, 4), count=50, apart=3)[1]
        wrong = _wrong(poses @ turn)
        if aligner and len(poses):
            settled = _wrong(align(cloud, poses[:16], aligner)[1] @ turn)
            for pose in settled[:2]:
                depth = portrait(transformed(WINDOW_TO_FACE @ pose, vertices), triangles)
                yield {"portraits": depth[None].astype(np.float16)}
            wrong = np.concatenate([wrong[:30], *[settled] * 4])
        if len(wrong):
            shaken = stepped(wrong @ turn.T, rng.normal(0, 0.15, (len(wrong), 7)) * [1, 1, 1, 1, 6, 1, 1])
            yield {"windows": window_depths(cloud, shaken).astype(np.float16)}
