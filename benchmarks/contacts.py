"""Where lids, lips and teeth are in a posed head, measured from the judge's labels and not from our own analysis."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from ..solver.arrays import Bools, Floats, Ints, norm
from ..solver.geometry.mesh import area_vectors, edge_graph, geodesics
from ..solver.geometry.proximity import SurfacePoints
from ..solver.geometry.raster import Grid, view_turn
from ..solver.geometry.triangle_mesh import TriangleMesh

Truth = Mapping[str, Any]

_COLUMNS = 25
_SCAN_STEP, _SCAN_HEIGHT = 0.04, 32.0
_HOLLOW = 20.0  # skin this far behind a column's foremost point is inside the head
_LIP_INSET = 0.4  # teeth and lining show through the slit between closed lips, so their edges are read this far in
_TEETH_STEP = 0.5
_FRONT_TEETH = 35.0
_TEETH_YAWS = (0, 45, -45)
_THROUGH_DEPTH = 8.0  # skin farther behind a tooth than this is the other side of the mouth, or the neck


class Edges:
    """Points along two facing edges, as the front view shows them between `start` and `end`."""

    def __init__(self, truth: Truth, is_upper: Bools, start: Floats, end: Floats, inset: float = 0) -> None:
        vertices, triangles = truth["vertices"], truth["triangles"]
        top, step_x = (start[2] + end[2] + _SCAN_HEIGHT) / 2, (end[0] - start[0]) / (_COLUMNS - 1)
        grid = Grid(start[0], top, step_x, _SCAN_STEP, _COLUMNS, round(_SCAN_HEIGHT / _SCAN_STEP))
        solid = truth["skin"] | truth["eye.L"] | truth["eye.R"] | truth["upper_teeth"] | truth["lower_teeth"]
        view = TriangleMesh(vertices, triangles[solid[triangles[:, 0]]]).view(grid)
        corners = view.mesh.triangles[view.hit]
        outer = (truth["skin"] & (truth["visible_area"] > 0))[corners].any(-1)
        outer &= view.depth < view.depth.min(0) + _HOLLOW
        last_upper = grid.rows - 1 - (outer & (is_upper[corners].sum(-1) >= 2))[::-1].argmax(0)
        first_lower = (outer & (np.arange(grid.rows)[:, None] > last_upper)).argmax(0)
        rows, columns = round(inset / _SCAN_STEP), np.arange(_COLUMNS)
        self.upper: SurfacePoints = view.points(last_upper - rows, columns)
        self.lower: SurfacePoints = view.points(first_lower + rows, columns)
        self._inset = inset

    def crossing(self, upper: Floats, lower: Floats) -> float:
        """How far the posed upper edge (columns, 3) lies below the posed lower one, at worst."""
        lower = lower[np.argsort(lower[:, 0])]
        under = np.interp(upper[:, 0], lower[:, 0], lower[:, 2], left=-np.inf, right=-np.inf)
        return float((under - upper[:, 2] + 2 * self._inset).max(initial=0))


def lid_edges(truth: Truth, side: str) -> Edges:
    opening, vertices = truth[f"opening.{side}"], truth["vertices"]
    start, end = np.percentile(opening, [3, 97], axis=0)
    middle = np.polynomial.Polynomial.fit(opening[:, 0], opening[:, 2], 2)
    return Edges(truth, vertices[:, 2] > middle(vertices[:, 0].clip(start[0], end[0])), start, end)


def lip_edges(truth: Truth) -> Edges:
    graph = edge_graph(truth["vertices"], np.vstack([truth["triangles"], truth["twins"][:, [0, 1, 1]]]))
    from_upper, from_lower = (geodesics(graph, truth[lip])[0] for lip in ("upper_lip", "lower_lip"))
    start, end = (truth["landmarks"][f"mouth_corner.{side}"] for side in "RL")
    return Edges(truth, from_upper < from_lower, 0.9 * start + 0.1 * end, 0.1 * start + 0.9 * end, _LIP_INSET)


class Teeth:
    """The front teeth, and the outer skin around the mouth that should hide them."""

    def __init__(self, truth: Truth, shapes: Mapping[str, Floats]) -> None:
        vertices, triangles = truth["vertices"], truth["triangles"]
        self._mouth = truth["landmarks"]["lip_upper"]
        from_mouth, shows = norm(vertices - self._mouth), truth["skin"] & (truth["visible_area"] > 0)
        is_tooth = truth["upper_teeth"] | truth["lower_teeth"]
        if not is_tooth.any():
            # Teeth that are joined to the skin have no label: they are what is hidden and does not move with the lips.
            is_tongue = shapes.get("tongueOut", 0 * vertices)[:, 1] < -1
            is_tooth = ~shows & (from_mouth < 50) & ~is_tongue & ~shapes["mouthPucker"].any(1)
        teeth = triangles[(is_tooth & (vertices[:, 1] < self._mouth[1] + _FRONT_TEETH))[triangles].all(1)]
        skin = triangles[(shows & (from_mouth < 65))[triangles].all(1)]
        self.rows, local = np.unique(np.vstack([teeth, skin]), return_inverse=True)
        self.triangles, skin = np.split(local.reshape(-1, 3), [len(teeth)])
        around_lips = np.flatnonzero(from_mouth[self.rows] < 32)
        self.probes = around_lips[:: max(len(around_lips) // 100, 1)]
        across = vertices[self.rows][skin, 0].mean(1) - self._mouth[0]
        # From the side, the far half of the lips is rightly behind the teeth.
        self._skins: list[Ints] = [skin[across * yaw >= 0] for yaw in _TEETH_YAWS]

    def showing(self, posed: Floats) -> float:
        """Square millimetres of tooth just in front of outer skin, in the worst view. `posed` is at `rows`."""
        worst, grid = 0, Grid.around(0, -12, 50, 38, _TEETH_STEP)
        for yaw, triangles in zip(_TEETH_YAWS, self._skins, strict=True):
            turned = (posed - self._mouth) @ view_turn(yaw, 0).T
            skin, teeth = TriangleMesh(turned, triangles).view(grid), TriangleMesh(turned, self.triangles).view(grid)
            facing = (area_vectors(turned, triangles)[:, 1] < 0)[skin.hit]
            worst = max(
                worst, (facing & (teeth.depth < skin.depth) & (skin.depth < teeth.depth + _THROUGH_DEPTH)).sum()
            )
        return float(worst * _TEETH_STEP**2)
