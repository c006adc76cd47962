"""Place the landmarks on a face whose frame is roughly known.

This is a constrained local model. One network per landmark and zoom looks at a patch of the front view and says where
its landmark is and how sure it is. A Gaussian model of faces weighs those votes, so an eye under hair is placed by
the other one.
"""

import numpy as np

from ..arrays import Floats, Ints, norm
from ..frame import LANDMARKS
from ..geometry.raster import Grid, rasterise
from .model import LandmarkModel
from .pictures import shading, squashed

PORTRAIT = Grid.around(0, -46, 80, 96, 1.0)
# Millimetres between a patch's samples, coarse to fine. Each is a whole number of the portrait's pixels.
ZOOMS = (6, 3, 1)
PATCH = 11
# Right landmarks are seen in a mirror, by the left ones' networks.
KINDS = tuple(name for name in LANDMARKS if not name.endswith(".R"))
KIND_OF = np.array([KINDS.index(name.replace(".R", ".L")) for name in LANDMARKS])
MIRRORING = np.array([(-1 if name.endswith(".R") else 1, 1, 1) for name in LANDMARKS], np.float32)

_NEAREST, _FARTHEST = -90.0, 70.0
_PATCH_STEPS = np.arange(PATCH, dtype=np.float32) - PATCH // 2
_FINEST_PITCH = 1.4
_SMALLEST_SPREAD = 0.05


def portrait(vertices: Floats, triangles: Ints) -> Floats:
    """The depth picture of a face in the face frame."""
    y = vertices[:, 1]
    near = ((y > _NEAREST) & (y < _FARTHEST))[triangles.T].any(0)
    return rasterise(vertices, triangles[near], PORTRAIT)[1].clip(_NEAREST, _FARTHEST).astype(np.float32)


def pitch(zoom: int) -> float:
    return max(zoom, _FINEST_PITCH)


def zoomed(depth: Floats, zoom: int) -> Floats:
    """The portrait's shading and depth at one zoom, (rows, columns, 4)."""
    size = (zoom + 1) // 2 if zoom > 3 else min(zoom, 2)
    rows, columns = (length // size for length in depth.shape)
    shifted = [depth[i : rows * size : size, j : columns * size : size] for i in range(size) for j in range(size)]
    depth = sum(shifted[1:], shifted[0]) / np.float32(size**2)
    return np.dstack([shading(depth / size, gain=2.0), depth])


def patches(picture: Floats, zoom: int, points: Floats, signs: Floats) -> Floats:
    """The networks' inputs (p, features) around points (p, 3), mirrored where `signs` (p,) is -1."""
    height, width = picture.shape[:2]
    size = PORTRAIT.rows // height
    row, column = ((pixel[:, None] + 0.5) / size - 0.5 for pixel in PORTRAIT.pixels(points))
    steps = _PATCH_STEPS * pitch(zoom) / size
    rows = (row + steps).clip(0, height - 1.001).astype(np.float32)[:, :, None]
    columns = (column + signs[:, None] * steps).clip(0, width - 1.001).astype(np.float32)[:, None, :]
    corner, flat = rows.astype(int) * width + columns.astype(int), picture.reshape(-1, 4)
    a, b, c, d = (flat.take(corner + offset, axis=0) for offset in (0, 1, width, width + 1))
    down, across = (rows % 1)[..., None], (columns % 1)[..., None]
    upper, lower = a + (b - a) * across, c + (d - c) * across
    samples = upper + (lower - upper) * down
    samples[..., 0] *= signs[:, None, None]
    samples[..., 3] = squashed((samples[..., 3] - points[:, 1, None, None]) / (3 * pitch(zoom)))
    return samples.reshape(len(points), -1)


def fit_landmarks(depth: Floats, start: Floats, model: LandmarkModel) -> tuple[Floats, Floats, Floats]:
    """A portrait's landmarks (14, 3), each patch's score (zooms, 14), and the expected errors (14,)."""
    points, scores = start, []
    for zoom, spotters in zip(ZOOMS, model.spotters, strict=True):
        picture = zoomed(depth, zoom)
        for _ in range(3):
            seen = patches(picture, zoom, points, MIRRORING[:, 0])
            outputs = np.array([spotters[kind](patch) for kind, patch in zip(KIND_OF, seen, strict=True)], float)
            votes = points + outputs[:, 1:4] * MIRRORING * pitch(zoom)
            spreads = (np.exp(outputs[:, 4:].clip(max=4)) + _SMALLEST_SPREAD) * pitch(zoom)
            # A vote's variance is divided by the probability that its patch shows the landmark.
            doubt = 1 + np.exp(-outputs[:, :1].clip(-8, 8))
            points = _posterior_mean(model, votes, 2 * spreads**2 * doubt)
        scores.append(outputs[:, 0])
    return points, np.array(scores), norm(spreads)


def _posterior_mean(model: LandmarkModel, votes: Floats, variances: Floats) -> Floats:
    weights = np.linalg.solve(model.covariance + np.diag(variances.ravel()), (votes - model.mean).ravel())
    return model.mean + (model.covariance @ weights).reshape(-1, 3)
