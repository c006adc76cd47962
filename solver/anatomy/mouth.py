"""Teeth, gums and tongue, whether they are loose pieces or joined to the skin."""

import numpy as np
from scipy.sparse import csgraph
from scipy.spatial import cKDTree

from ..arrays import Bools, Floats, Ints, dot, norm, unit
from ..geometry.laplace import harmonic_fill
from ..geometry.mesh import geodesics
from ..geometry.triangle_mesh import TriangleMesh, View
from .edges import Traced
from .face import Part
from .pieces import Pieces

_FRONT_ZONE, _TOOTH_THICKNESS, _LARGEST_TOOTH = 12.0, 11.0, 20.0
_CLEAR_OF_BITE, _TONGUE_LENGTH = 6.5, 65.0
# A palate and its teeth end above this depth under the lips; a tongue, however high it arches, has its root lower.
_BELOW_PALATE = 8.0
# A detour (geodesic less twice the straight distance) that no path from the lips over the gums to a tooth exceeds.
_BEYOND_TEETH = 45.0


def loose_mouth_parts(found: Pieces, free: Bools, front: View, lips: Floats) -> Ints:
    """A Part for each vertex of the `free` pieces behind the lips (2, points, 3); STILL for every other vertex."""
    centre, width = lips[:, lips.shape[1] // 2].mean(0), lips[0, -1, 0] - lips[0, 0, 0]
    parts, chosen = np.full(len(found.mesh), Part.STILL), np.flatnonzero(free & _behind_lips(found, front, lips))
    if not len(chosen):
        return parts
    places, low, high = _piece_centres(found)[chosen], found.low[chosen], found.high[chosen]
    is_upper = _above_bite(places, high - low, centre)
    is_central = (high[:, 0] - low[:, 0] > 0.25 * width) & (low[:, 0] < centre[0]) & (high[:, 0] > centre[0])
    may_be_both = (low[:, 1] < low[:, 1].min() + 5) & (high[:, 0] - low[:, 0] > 0.6 * width)
    may_be_palate = is_upper & (places[:, 2] > places[:, 2].max() - _BELOW_PALATE)
    may_be_palate &= (low[:, 2] > centre[2] - _BELOW_PALATE) & (high[:, 2] > high[:, 2].max() - _BELOW_PALATE / 2)
    for index, piece in enumerate(chosen):
        rows = found.rows(piece)
        parts[rows] = Part.UPPER_TEETH if is_upper[index] else Part.LOWER_TEETH
        if not is_central[index]:
            continue
        mesh = found.mesh_of(piece)
        lower = _lower_half(mesh, centre) if may_be_both[index] else None
        if lower is not None:
            parts[rows] = np.where(lower, Part.LOWER_TEETH, Part.UPPER_TEETH)
            parts[rows[_tongue_tip_region(mesh, lower, centre)]] = Part.TONGUE
        elif _is_solid_along_centre(mesh, centre) and not may_be_palate[index]:
            tongue = _tongue_tip_region(mesh, np.ones(len(rows), bool), centre)
            parts[rows] = np.where(tongue | ~tongue.any(), Part.TONGUE, Part.LOWER_TEETH)
    return parts


def joined_mouth_parts(skin: TriangleMesh, lining: Bools, lips: Traced) -> Ints:
    """A Part for each skin vertex: the mouth's `lining` past the fold where it turns into gums is teeth or tongue."""
    parts = np.full(len(skin), Part.SKIN)
    centre = lips.upper.of(skin.vertices)[len(lips.upper.corners) // 2]
    rim = np.flatnonzero(skin.grown(lining) & ~lining)
    if not len(rim):
        return parts
    depth = geodesics(skin.graph, rim)[0]
    # A lining faces into the mouth. Only gums and teeth face the lips and cheeks.
    outwards = unit((skin.vertices - centre - [0, 35, 0]) * [1, 1, 0])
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


def _behind_lips(found: Pieces, front: View, lips: Floats) -> Bools:
    vertices, centre = found.mesh.vertices, lips[:, lips.shape[1] // 2].mean(0)
    half = max(np.ptp(lips[..., 0]) / 2 + 25, 50)
    inside = found.inside(centre + [-half, -4, -65], centre + [half, 135, 48]) & (found.low[:, 1] < centre[1] + 75)
    near, in_front = inside[found.of_vertex], np.zeros(len(vertices))
    in_front[near] = vertices[near, 1] < _skin_depth(front, lips, vertices[near]) + 1
    return inside & (found.mean(in_front) < 0.3)


def _piece_centres(found: Pieces) -> Floats:
    """The middle of each piece; of a long one, which slopes with the bite, the middle of its front."""
    places, (_, y, z) = (found.low + found.high) / 2, found.mesh.vertices.T
    is_front = y < found.low[found.of_vertex, 1] + _FRONT_ZONE
    is_long = found.high[:, 1] - found.low[:, 1] > 2 * _FRONT_ZONE
    places[is_long, 1] = found.low[is_long, 1] + _FRONT_ZONE / 2
    places[is_long, 2] = (found.mean(is_front * z) / found.mean(is_front))[is_long]
    return places


def _skin_depth(front: View, lips: Floats, points: Floats) -> Floats:
    """The depth of the skin in front of each point, as if the lips were closed."""
    (_, upper_y, top), (_, lower_y, bottom) = (
        [np.interp(points[:, 0], lip[:, 0], axis) for axis in lip.T] for lip in lips
    )
    depths = front.depths_around(points).min(0)
    through_lips = ((points[:, 2] < top + 1) & (points[:, 2] > bottom - 1)) | np.isinf(depths)
    return np.where(through_lips, np.minimum(depths, np.minimum(upper_y, lower_y)), depths)


def _above_bite(middles: Floats, sizes: Floats, centre: Floats) -> Bools:
    """Which pieces are upper teeth. The bite plane is at the lips, unless two arches or single teeth can be fitted."""
    is_upper = middles[:, 2] > centre[2]
    teeth = (sizes[:, :2].max(1) < _LARGEST_TOOTH) & (np.abs(middles[:, 2] - centre[2]) < 22)
    system = np.c_[np.ones(len(middles)), middles[:, 1] - centre[1]]
    arches = middles[(sizes[:, 0] > 0.75 * sizes[:, 0].max()) & (middles[:, 1] < middles[:, 1].min() + _FRONT_ZONE), 2]
    if np.ptp(arches if len(arches) else 0) > _CLEAR_OF_BITE and not teeth.any():
        return middles[:, 2] > (arches.min() + arches.max()) / 2
    for _ in range(3):
        if min((is_upper & teeth).sum(), (~is_upper & teeth).sum()) < 4:
            break
        rows = np.c_[system, is_upper - 0.5][teeth]
        fit = np.linalg.lstsq(rows, middles[teeth, 2], rcond=None)[0]
        is_upper = middles[:, 2] > system @ fit[:2]
        # A filling, a stud or a scrap of gum is no tooth.
        misfit = np.abs(np.c_[system, is_upper - 0.5] @ fit - middles[:, 2])
        teeth &= misfit < 3 * np.median(misfit[teeth]) + 1
    return _by_opponents(middles, sizes, is_upper)


def _by_opponents(middles: Floats, sizes: Floats, is_upper: Bools) -> Bools:
    """However the bite curves, a tooth that has another of its size straight under it, and none over it, is upper."""
    height = sizes[:, 2]
    rows = np.flatnonzero((sizes[:, :2].max(1) < _LARGEST_TOOTH) & (height > _CLEAR_OF_BITE))
    a, b = rows[cKDTree(middles[rows, :2]).query_pairs(_CLEAR_OF_BITE, output_type="ndarray").T]
    rise = middles[a, 2] - middles[b, 2]
    opposed = (np.abs(rise) > 0.6 * np.maximum(height[a], height[b])) & (np.abs(np.log(height[a] / height[b])) < 0.7)
    over, under = (np.isin(np.arange(len(middles)), np.where(side, a, b)[opposed]) for side in (rise > 0, rise < 0))
    return np.where(over != under, over, is_upper)


def _lower_half(mesh: TriangleMesh, centre: Floats) -> Bools | None:
    """The lower jaw's vertices in a piece that holds both jaws' gums or teeth; None if it belongs to one jaw."""
    y, z = mesh.vertices[:, 1], mesh.vertices[:, 2] - centre[2]
    front = y < y.min() + _FRONT_ZONE
    top, bottom = z[front].max(), -z[front].min()
    if min(top, bottom) < max(_CLEAR_OF_BITE, 0.25 * (top + bottom)):
        return None
    # A raised tongue's tip can be as far forward as the gums, but not as high.
    known = front & ((z > max(top / 2, _CLEAR_OF_BITE)) | (z < -min(bottom / 2, _CLEAR_OF_BITE)))
    return harmonic_fill(mesh.laplacian, known, (z < 0).astype(float)) > 0.5


def _is_solid_along_centre(mesh: TriangleMesh, centre: Floats) -> bool:
    """True of a tongue; an arch of teeth crosses the centre line only at the front."""
    x = mesh.vertices[mesh.triangles, 0] - centre[0]
    crossing = mesh.vertices[mesh.triangles[(x.min(1) <= 0) & (x.max(1) >= 0)], 1]
    return bool(np.ptp(crossing) > max(0.7 * np.ptp(mesh.vertices[:, 1]), 12))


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
