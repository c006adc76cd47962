"""An opening as its four landmarks suggest it, and the frame in which it is seen squarely and at a typical size."""

from dataclasses import dataclass
from math import atan2, cos, hypot, radians, sin, tan

import numpy as np

from ..arrays import Bools, Floats, norm
from ..frame import LANDMARK
from ..geometry.raster import Grid
from ..geometry.triangle_mesh import TriangleMesh

MOUTH = "mouth"
TYPICAL_WIDTH = {"eye.L": 23.0, "eye.R": 23.0, MOUTH: 46.0}
ROW_STEP = 0.1
# A front view shows an eye that faces this far aside, and lips that run back this steeply at their corners.
_SEEN_ASIDE, _SEEN_STEEPLY = radians(25), radians(62)


@dataclass(frozen=True)
class Outline:
    """Two parabolas between the corners."""

    start: Floats  # the corner towards -X
    end: Floats
    upper: Floats
    lower: Floats

    @staticmethod
    def rows(opening: str) -> list[int]:
        """Which landmarks the four points are."""
        if opening == MOUTH:
            names = ["mouth_corner.R", "mouth_corner.L", "lip_upper", "lip_lower"]
        else:
            corners = ("eye_inner", "eye_outer") if opening == "eye.L" else ("eye_outer", "eye_inner")
            names = [name + opening[-2:] for name in (*corners, "lid_upper", "lid_lower")]
        return [LANDMARK[name] for name in names]

    @classmethod
    def of(cls, landmarks: Floats, opening: str) -> "Outline":
        return cls(*landmarks[cls.rows(opening)])

    @classmethod
    def around(cls, edges: Floats) -> "Outline":
        """Through the ends and the middles of an upper and a lower edge, (2, points, 3)."""
        return cls(*edges[:, [0, -1]].mean(0), *edges[:, edges.shape[1] // 2])

    @property
    def points(self) -> Floats:
        return np.array([self.start, self.end, self.upper, self.lower])

    @property
    def width(self) -> float:
        return float(self.end[0] - self.start[0])

    @property
    def height(self) -> float:
        return float(self.upper[2] - self.lower[2])

    @property
    def centre(self) -> Floats:
        return (self.upper + self.lower) / 2

    def at(self, x: Floats) -> Floats:
        """Points on the upper and lower parabola, (2, len(x), 3)."""
        t = ((x - self.start[0]) / self.width)[:, None]
        bulges = np.array([self.upper, self.lower]) - (self.start + self.end) / 2
        return self.start + t * (self.end - self.start) + 4 * t * (1 - t) * (bulges * [0, 1, 1])[:, None]

    def distances(self, points: Floats) -> Floats:
        """From points (p, 3) to the surface between the parabolas, roughly. Depth counts for a quarter."""
        upper, lower = self.at(points[:, 0].clip(self.start[0], self.end[0]))
        nearest = (upper + lower) / 2
        nearest[:, 2] = points[:, 2].clip(lower[:, 2], np.maximum(upper, lower)[:, 2])
        return norm((points - nearest) * [1, 0.25, 1])

    def grid(self, columns: int, margin_x: float, margin_z: float) -> Grid:
        heights = [point[2] for point in (self.start, self.end, self.upper, self.lower)]
        rows = int((np.ptp(heights) + 2 * margin_z) / ROW_STEP)
        step = (self.width + 2 * margin_x) / (columns - 1)
        return Grid(self.start[0] - margin_x, max(heights) + margin_z, step, ROW_STEP, columns, rows)

    def covers(self, grid: Grid, margin: float = 0) -> Bools:
        """The pixels between the parabolas, or within `margin` of them."""
        x, _, z = np.moveaxis(grid.points(np.arange(grid.rows)[:, None], np.arange(grid.columns), 0.0), -1, 0)
        inner = x[0].clip(self.start[0], self.end[0])
        upper, lower = self.at(inner)[..., 2]
        return (z <= upper + margin) & (z >= lower - margin) & (np.abs(x - inner) <= margin)


class Chart:
    """A map of space in which an opening faces -Y and has its typical width, so that millimetres are shares of it.

    An eye on the side of a head is turned to the front, and lips that run round a muzzle are unrolled.
    """

    def __init__(self, outline: Outline, opening: str) -> None:
        self._centre, (across, back, _) = outline.centre, outline.end - outline.start
        aside = atan2(back, across)
        self._turn = aside - float(np.clip(aside, -_SEEN_ASIDE, _SEEN_ASIDE))
        self._radius, self.scale = np.inf, 1.0
        if opening == MOUTH:
            half, depth = hypot(across, back) / 2, self(outline.points)[:2, 1].mean() - self._centre[1]
            # A parabola's slope at its ends.
            if (excess := atan2(2 * depth, half) - _SEEN_STEEPLY) > 0:
                self._radius = depth + half / tan(min(3 * excess, _SEEN_STEEPLY))
        self.scale = TYPICAL_WIDTH[opening] / max(Outline(*self(outline.points)).width, 1e-3)
        self.outline = Outline(*self(outline.points))

    @classmethod
    def of(cls, landmarks: Floats, opening: str) -> "Chart":
        return cls(Outline.of(landmarks, opening), opening)

    @property
    def is_frontal(self) -> bool:
        return self._turn == 0 and np.isinf(self._radius)

    def __call__(self, points: Floats) -> Floats:
        """Points (..., 3) of the face frame in the chart. The opening's centre stays where it is."""
        x, y, z = np.moveaxis(points - self._centre, -1, 0)
        x, y = cos(self._turn) * x + sin(self._turn) * y, cos(self._turn) * y - sin(self._turn) * x
        if np.isfinite(radius := self._radius):
            # Polar about an upright axis, and straight on along the muzzle's sides behind that.
            ahead, behind = (radius - y).clip(0), (y - radius).clip(0)
            x, y = radius * np.arctan2(x, ahead) + np.sign(x) * behind, radius - np.hypot(x, ahead)
        return self._centre + self.scale * np.stack([x, y, z], -1)

    def mesh(self, mesh: TriangleMesh) -> TriangleMesh:
        return TriangleMesh(self(mesh.vertices), mesh.triangles)
