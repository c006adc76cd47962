"""Landmarks saved as markers on the skin's object."""

from collections.abc import Collection, Mapping, Sequence

import numpy as np
from bpy.types import Object
from mathutils import Vector
from scipy.spatial import cKDTree

from ...formats.versions import require_known_format
from ...solver.arrays import Floats, transformed
from ...solver.errors import FacewrightError
from ...solver.frame import LANDMARKS, landmark_pairs
from ...solver.geometry.proximity import ProximityQuery
from ...solver.keys.spelling import other_side
from ...solver.landmarks.find import several_heads
from ...solver.landmarks.found import FoundLandmarks
from ...solver.landmarks.sides import sides_are_swapped
from ..keys.identity import identity_keys
from ..mesh.meshes import mesh_of, shown_neutral, triangles, world_matrix, world_neutral
from .marker_places import marked, marker_places, triangle_frame

MARKERS_VERSION = 1
# A marker is not bound to a sliver triangle, where the smallest edit would move it far.
_MAX_CONDITION_NUMBER = 1e3


def marker_holder(objects: Sequence[Object]) -> Object | None:
    """The one object among these that has markers."""
    holders = marked(objects)
    # Separate gives every piece a copy of the markers, which count on the piece that they lie on.
    places = [
        np.array([obj.matrix_world @ Vector(mark.location) for mark in obj.facewright_markers.points])
        for obj in holders
    ]
    if len(holders) > 1 and all(np.array_equal(own, places[0]) for own in places):
        misses = [cKDTree(world_neutral(obj)).query(places[0])[0].sum() for obj in holders]
        holders = [obj for obj, miss in zip(holders, misses, strict=True) if miss == min(misses)]
    if len(holders) > 1:
        raise several_heads([obj.name for obj in holders])
    for obj in holders:
        subject = f'The markers of "{obj.name}" were placed'
        require_known_format(obj.facewright_markers.version, MARKERS_VERSION, subject, "update, or clear them")
    return holders[0] if holders else None


def marker_points(obj: Object) -> Floats:
    """(14, 3) in world space, under the names that the markers show."""
    places = marker_places(obj)
    if missing := [name for name in LANDMARKS if name not in places]:
        raise FacewrightError(f'"{obj.name}" has no marker {", ".join(missing)}: clear its landmarks')
    return np.array([places[name] for name in LANDMARKS], float)


def read_markers(obj: Object) -> FoundLandmarks:
    """With left and right as the character has them now, also after the object was mirrored."""
    points = marker_points(obj)
    doubtful = tuple(marker.name for marker in obj.facewright_markers.points if marker.doubtful)
    if sides_are_swapped(points):
        return FoundLandmarks(landmark_pairs(points)[:, 1], tuple(other_side(name) or name for name in doubtful))
    return FoundLandmarks(points, doubtful)


def require_editable(obj: Object) -> None:
    if obj.library or obj.override_library:
        raise FacewrightError(f'"{obj.name}" is linked from another file and cannot keep markers: make it local')


def write_markers(obj: Object, places: Mapping[str, Floats], by_hand: bool, doubtful: Collection[str] = ()) -> None:
    """Add or move these markers, given in world space, and leave the others."""
    require_editable(obj)
    mesh, stored = mesh_of(obj), obj.facewright_markers
    faces = triangles(mesh)
    if not len(faces) or not np.linalg.det(world_matrix(obj)):
        raise FacewrightError(f'"{obj.name}" has no surface to keep markers on')
    local = transformed(np.linalg.inv(world_matrix(obj)), np.reshape(list(places.values()), (-1, 3)))
    nearest = ProximityQuery(shown_neutral(obj).astype(float), faces).closest(local)[1]
    identity = identity_keys(obj)
    stored.version = MARKERS_VERSION
    for name, point, triangle in zip(places, local, nearest.tolist(), strict=True):
        marker = stored.points.get(name) or stored.points.add()
        marker.name, marker.location, marker.by_hand, marker.doubtful = name, point, by_hand, name in doubtful
        marker.polygon, marker.corners = -1, faces[triangle].tolist()
        (a, b, c), normal = triangle_frame(obj, marker.corners, identity)
        axes = np.array([b - a, c - a, normal], float).T
        if np.linalg.cond(axes) < _MAX_CONDITION_NUMBER:
            s, t, marker.height = np.linalg.solve(axes, point - np.array(a))
            marker.weights, marker.polygon = (1 - s - t, s, t), mesh.loop_triangles[triangle].polygon_index


def clear_markers(objects: Sequence[Object]) -> None:
    holders = marked(objects)
    for obj in holders:
        require_editable(obj)
    for obj in holders:
        obj.facewright_markers.points.clear()
