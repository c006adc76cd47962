"""Small pictures of one region of a rigged head, which say what each pixel shows."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy import ndimage

from ..arrays import Bools, Floats, Ints
from ..geometry.paint import OPAQUE
from ..geometry.proximity import SurfacePoints, closest_weights
from ..geometry.raster import Fragments, Grid, fragments, view_turn
from .rigged_head import RiggedHead

# The front, and both sides.
YAWS = (0.0, 35.0, -35.0)


class Camera:
    """Looks at a box of the face frame from `yaw` degrees towards +X, and sees nothing that lies behind the box."""

    def __init__(
        self, head: RiggedHead, low: Floats, high: Floats, step: float, yaw: float = 0, drawn: Bools | None = None
    ) -> None:
        """`drawn` (t + 1,) limits it to some triangles."""
        self.head, self.yaw, self._turn = head, yaw, view_turn(yaw, 0).T
        x, _, z = (low + high) / 2 @ self._turn
        half_width, _, half_height = (high - low) / 2 @ np.abs(self._turn)
        self.grid = Grid.around(x, z, half_width, half_height, step)
        seen = head.mesh.vertices @ self._turn
        across, up = seen[:, 0] - x, seen[:, 2] - z
        wide, tall = half_width + head.reach, half_height + head.reach
        sides = [across < -wide, across > wide, up < -tall, up > tall, head.mesh.vertices[:, 1] > high[1]]
        a, b, c = np.packbits(sides, axis=0)[0][head.mesh.triangles.T]
        self._chosen = np.flatnonzero((a & b & c == 0) & (True if drawn is None else drawn[:-1]))
        used = np.zeros(len(seen), bool)
        used[head.mesh.triangles[self._chosen]] = True
        self._rows, self._triangles = np.flatnonzero(used), (np.cumsum(used) - 1)[head.mesh.triangles[self._chosen]]
        self._rest, self._culled = seen[self._rows], head.paint.culled[self._chosen]
        self._see_through = head.see_through[self._chosen]

    @cached_property
    def neutral(self) -> "Shot":
        return self.shot(None)

    def shot(self, key: str | None) -> "Shot":
        vertices = self._rest + self.head.motion(key, self._rows) @ self._turn
        hits = fragments(vertices, self._triangles, self.grid, self._culled)
        clear = self._see_through[hits.triangles]
        if clear.any():
            # Reading alpha is slow, and of no use behind something solid.
            unsure = np.flatnonzero(clear & (hits.depths < hits[~clear].nearest()[1].ravel()[hits.pixels]))
            cut = hits[unsure]
            alpha = self.head.paint.at(self._chosen[cut.triangles], cut.weights(vertices, self._triangles))[:, 3]
            solid = np.ones(len(clear), bool)
            solid[unsure] = alpha >= OPAQUE
            hits = hits[solid]
        hits = Fragments(self.grid, self._chosen[hits.triangles], hits.pixels, hits.depths)
        return Shot(self, key, hits, *hits.nearest())

    def seen(self, points: Floats) -> Floats:
        return points @ self._turn

    def grown(self, pixels: Bools, distance: float) -> Bools:
        return ndimage.maximum_filter(pixels, 2 * round(distance / self.grid.step_x) + 1)


@dataclass(frozen=True, eq=False)
class Shot:
    camera: Camera
    key: str | None
    fragments: Fragments  # the opaque ones
    hit: Ints  # (rows, columns) the foremost triangle, -1 for none
    depth: Floats

    def opening(self, opening: str) -> Floats:
        """The depth of a film stretched between an opening's edges; inf beside it. Where they touch it is a line."""
        edges, grid = self.camera.seen(self.camera.head.edges(opening, self.key)), self.camera.grid
        crossed = edges[0, :, 2] < edges[1, :, 2]
        edges[:, crossed] = edges[::-1, crossed]
        edges[..., 2] += np.array([[0.5], [-0.5]]) * grid.step_z
        count = edges.shape[1]
        strip = np.arange(count - 1)[:, None, None] + np.array([[0, count, 1], [1, count, count + 1]])
        return fragments(edges.reshape(-1, 3), strip.reshape(-1, 3), grid).nearest()[1]

    def of(self, triangles: Bools) -> "Shot":
        """As if nothing else were there."""
        hits = self.fragments[triangles[self.fragments.triangles]]
        return Shot(self.camera, self.key, hits, *hits.nearest())

    def over(self, triangles: Bools, reach: float) -> Bools:
        """The pixels at which one of these triangles lies within `reach` behind what shows."""
        return self.of(triangles).depth < self.depth + reach

    def points(self, pixels: Bools) -> SurfacePoints:
        """What these pixels show; each must show something."""
        head, corners = self.camera.head, self.camera.head.mesh.triangles[self.hit[pixels]]
        posed = self.camera.seen(head.mesh.vertices[corners] + head.motion(self.key, corners))
        rows, columns = np.nonzero(pixels)
        places = self.camera.grid.points(rows, columns, self.depth[pixels])
        return SurfacePoints(corners, closest_weights(posed, places))
