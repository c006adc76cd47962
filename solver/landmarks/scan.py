"""Slide a face-sized window over pictures from 26 sides, at 8 rolls: a first guess that needs no up or forward.

A pose is a 4 x 4 similarity from the points' space to a window, which is the face frame moved to the nose and measured
in pixels.
"""

from itertools import product

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from scipy.spatial.transform import Rotation

from ..arrays import Floats, unit
from ..geometry.network import Network
from ..geometry.rigid import affine
from .cloud import POINTS_PER_PIXEL, Cloud, splat
from .pictures import EMPTY, relief

PIXEL_MM = 7.5
WINDOW_CENTRE = np.array([0, -20, -35.0])
WINDOW_TO_FACE = affine(PIXEL_MM * np.eye(3), WINDOW_CENTRE)
RADIUS = 10
ROLLS = 8
# In pixels: even a mask covers more.
SMALLEST_AREA = 150

_STRIDE = 3
# A window is skipped where the surface slopes by more than this across it: another side sees it better.
_STEEPEST = 1.1
_SLOPE_REACH = 3
_LARGEST_PICTURE = 1500
_ROW, _COLUMN = np.mgrid[-RADIUS : RADIUS + 1, -RADIUS : RADIUS + 1]
DISC = np.hypot(_ROW, _COLUMN) < RADIUS + 0.3


def _view(direction: Floats) -> Floats:
    across = unit(np.cross(direction, [0, 0, 1] if direction[:2].any() else [1, 0, 0]))
    return np.array([across, direction, np.cross(across, direction)], np.float32)


_VIEWS = [_view(unit(np.array(direction, float))) for direction in product((-1, 0, 1), repeat=3) if any(direction)]
_ROLL_TURNS = Rotation.from_rotvec(np.outer(np.arange(ROLLS), [0, 2 * np.pi / ROLLS, 0])).as_matrix()


def scanned_relief(depth: Floats) -> Floats:
    return relief(depth, reach=2, gain=0.7)


class Scanner:
    """The sliding-window classifier. It rotates the first layer's weights once instead of every window."""

    def __init__(self, network: Network) -> None:
        first, self._rest = network.layers[0], Network(network.layers[1:])
        places = np.c_[_COLUMN[DISC], np.zeros(DISC.sum()), _ROW[DISC]]
        rolled = []
        for sources in places @ _ROLL_TURNS:
            bilinear = [(1 - np.abs(sources[:, axis] - places[:, axis, None])).clip(0) for axis in (0, 2)]
            rolled.append((bilinear[0] * bilinear[1]).astype(np.float32) @ first[:-1])
        self._weights = np.zeros((DISC.size, ROLLS * first.shape[1]), np.float32)
        self._weights[DISC.ravel()] = np.hstack(rolled)
        self._bias = np.tile(first[-1], ROLLS)

    def best_windows(self, cloud: Cloud, count: int) -> tuple[Floats, Floats]:
        """The scores (k,) and poses (k, 4, 4) of the best `count` windows from each side of each component."""
        found = [(np.empty(0), np.empty((0, 3, 3)), np.empty((0, 3)))]
        for points in cloud.components(int(SMALLEST_AREA * POINTS_PER_PIXEL)):
            middle = points[0] / cloud.pixel
            local = np.ascontiguousarray((points / np.float32(cloud.pixel) - middle).T)
            for view in _VIEWS:
                best, turns, centres = self._from_side(local, view, count)
                found.append((best, turns, centres + middle))
        scores, turns, centres = map(np.concatenate, zip(*found, strict=True))
        return scores, affine(turns / cloud.pixel, -np.einsum("kij,kj->ki", turns, centres))

    def _from_side(self, points: Floats, view: Floats, count: int) -> tuple[Floats, Floats, Floats]:
        x, y, z = view @ points
        left, bottom = x.min() - RADIUS, z.min() - RADIUS
        columns, rows = (np.minimum(offset, _LARGEST_PICTURE).astype(np.int32) for offset in (x - left, z - bottom))
        shape = (rows.max() + RADIUS + 1, columns.max() + RADIUS + 1)
        depth = splat(rows * shape[1] + columns, y, shape)

        inner = np.arange(depth.size).reshape(shape)[RADIUS:-RADIUS:_STRIDE, RADIUS:-RADIUS:_STRIDE].ravel()
        steps = _SLOPE_REACH * np.array([[0], [-1], [1], [-shape[1]], [shape[1]]])
        middle, left_of, right_of, below, above = depth.take(inner + steps)
        facing = np.hypot(left_of - right_of, below - above) < 2 * _SLOPE_REACH * _STEEPEST
        row, column = np.divmod(inner[facing & (np.maximum(np.maximum(left_of, below), middle) < EMPTY)], shape[1])

        windows = sliding_window_view(scanned_relief(depth), DISC.shape)[row - RADIUS, column - RADIUS]
        hidden = windows.reshape(-1, DISC.size) @ self._weights
        hidden += self._bias
        scores = self._rest(np.maximum(hidden, 0, out=hidden).reshape(-1, len(self._bias) // ROLLS)).reshape(-1, ROLLS)
        rolls = scores.argmax(1)
        scores = scores[np.arange(len(rolls)), rolls]
        best = np.argsort(-scores)[:count]
        row, column = row[best], column[best]
        centres = np.array([left + column + 0.5, depth[row, column], bottom + row + 0.5]).T @ view
        return scores[best], _ROLL_TURNS[rolls[best]] @ view, centres
