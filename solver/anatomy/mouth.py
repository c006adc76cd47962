"""Teeth, gums and a tongue that are folds of the mouth's lining. Lengths are on a mouth of typical width."""

import numpy as np
from scipy.sparse import csgraph
from scipy.spatial import cKDTree

from ..arrays import Bools, Floats, Ints, dot, norm, unit
from ..geometry.mesh import geodesics
from ..geometry.triangle_mesh import TriangleMesh
from .edges import Traced
from .face import Part

_TOOTH_THICKNESS, _TONGUE_LENGTH, _ARCH_CENTRE = 11.0, 65.0, 35.0
# A detour (geodesic less twice the straight distance) that no path from the lips over the gums to a tooth exceeds.
_BEYOND_TEETH = 45.0


def joined_mouth_parts(skin: TriangleMesh, lining: Bools, lips: Traced) -> Ints:
    """A Part for each skin vertex: the mouth's `lining` past the fold where it turns into gums is teeth or tongue."""
    parts = np.full(len(skin), Part.SKIN)
    centre = lips.upper.of(skin.vertices)[len(lips.upper.corners) // 2]
    rim = np.flatnonzero(skin.grown(lining) & ~lining)
    if not len(rim):
        return parts
    depth = geodesics(skin.graph, rim)[0]
    # A lining faces into the mouth. Only gums and teeth face the lips and cheeks.
    middle_depth = min(_ARCH_CENTRE, 0.6 * (skin.vertices[lining, 1].max() - centre[1]))
    outwards = unit((skin.vertices - centre - [0, middle_depth, 0]) * [1, 1, 0])
    facing_out = lining & (dot(skin.normals, outwards) > 0.45) & (depth > 4) & (skin.vertices[:, 1] < centre[1] + 45)
    if skin.areas[facing_out].sum() < 100:
        return parts
    passable = np.flatnonzero(~facing_out)
    detour = np.full(len(skin), np.inf)
    graph = skin.graph[passable][:, passable]
    detour[passable] = csgraph.dijkstra(graph, indices=np.searchsorted(passable, rim), min_only=True)
    core = lining & (detour > depth + 1.5)
    # The backs of the teeth can be reached around their ends, but they lie just inside their fronts.
    rows, fronts = np.flatnonzero(lining & ~core & (depth > 8)), np.flatnonzero(facing_out)
    apart, nearest = cKDTree(skin.vertices[fronts]).query(skin.vertices[rows])
    inwards = dot(skin.vertices[fronts[nearest]] - skin.vertices[rows], outwards[fronts[nearest]])
    core[rows] = (apart < _TOOTH_THICKNESS) & (inwards > 0.3 * apart)

    middle = slice(len(lips.upper.corners) // 8, -len(lips.upper.corners) // 8)
    lead = skin.distances(lips.upper[middle], 500).clip(0, 500) - skin.distances(lips.lower[middle], 500).clip(0, 500)
    # Whatever is reached by way of a corner is equally far from both lips, so it takes the jaw of the nearest clear
    # case.
    clear = np.flatnonzero(facing_out & (np.abs(lead) >= 0.5 * np.abs(lead[facing_out]).max()))
    on_jaw = lead[geodesics(skin.graph, clear)[1].clip(0)] > 0
    parts[core] = np.where(on_jaw[core], Part.LOWER_TEETH, Part.UPPER_TEETH)
    # A tongue that grows from the back of the mouth is as near to one jaw as to the other.
    tongue = _tongue_tip_region(skin, lining, centre, _BEYOND_TEETH)
    parts[tongue if tongue.any() else _tongue_tip_region(skin, lining & on_jaw, centre)] = Part.TONGUE
    return parts


def _tongue_tip_region(mesh: TriangleMesh, floor: Bools, centre: Floats, least_detour: float = 10) -> Bools:
    """The tongue, if one is joined to the `floor`: its tip is near the front in space, but far along the surface."""
    tongue = np.zeros(len(mesh), bool)
    rows, lower = mesh.within(floor)
    central = np.flatnonzero(np.abs(lower.vertices[:, 0] - centre[0]) < 6)
    if not len(central):
        return tongue
    y = lower.vertices[:, 1]
    front = central[y[central].argmin()]
    from_front = geodesics(lower.graph, np.array([front]))[0]
    neighbours = mesh.vertices[mesh.graph.indices, 1]
    nothing_ahead = y <= np.minimum.reduceat(neighbours, mesh.graph.indptr[:-1])[rows] + 1e-6
    straight = norm(lower.vertices - lower.vertices[front])
    detours = np.where(nothing_ahead & np.isfinite(from_front), from_front, 0) - 2 * straight
    tip = central[detours[central].argmax()]
    if detours[tip] > least_detour:
        from_tip = geodesics(lower.graph, np.array([tip]))[0]
        # On the tongue the geodesic from its tip is nearly straight; to the floor and the molars it turns a corner.
        region = from_tip < np.minimum(from_front, _TONGUE_LENGTH)
        region &= from_tip < 1.25 * norm(lower.vertices - lower.vertices[tip]) + 4
        tongue[rows[region]] = np.ptp(y[region]) > 15
    return tongue
