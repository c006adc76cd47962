"""Where an object's markers are now. The viewport asks on every redraw, so this needs no numpy."""

from collections.abc import Iterable, Sequence
from typing import Any

from bpy.types import Object, ShapeKey
from bpy_extras.view3d_utils import location_3d_to_region_2d
from mathutils import Vector

from ..keys.identity import identity_keys, weight_at


def marked(objects: Iterable[Object]) -> list[Object]:
    return [obj for obj in objects if obj.facewright_markers.points]


def marker_places(obj: Object) -> dict[str, Vector]:
    """Each marker on the neutral, in world space."""
    markers, identity = obj.facewright_markers.points, identity_keys(obj)
    return {marker.name: obj.matrix_world @ _local_place(obj, marker, identity) for marker in markers}


def pixel_of(region: Any, place: Vector) -> Vector | None:
    """None behind the camera."""
    return location_3d_to_region_2d(region, region.data, place)


def triangle_frame(obj: Object, corners: Sequence[int], identity: Sequence[ShapeKey]) -> tuple[list[Vector], Vector]:
    """The neutral's three vertices, and their normal at a length that grows as the triangle does."""
    a, b, c = (_shown_vertex(obj, corner, identity) for corner in corners)
    normal = (b - a).normalized().cross((c - a).normalized()).normalized()
    return [a, b, c], normal * ((b - a).length + (c - a).length)


def _shown_vertex(obj: Object, index: int, identity: Sequence[ShapeKey]) -> Vector:
    keys = obj.data.shape_keys
    offsets = (
        weight_at(obj, key, index) * (key.points[index].co - key.relative_key.points[index].co) for key in identity
    )
    return sum(offsets, (keys.reference_key.points if keys else obj.data.vertices)[index].co.copy())


def _is_bound(obj: Object, marker: Any) -> bool:
    polygons = obj.data.polygons
    return 0 <= marker.polygon < len(polygons) and set(marker.corners) <= set(polygons[marker.polygon].vertices)


def _local_place(obj: Object, marker: Any, identity: Sequence[ShapeKey]) -> Vector:
    if not _is_bound(obj, marker):
        return Vector(marker.location)
    (a, b, c), normal = triangle_frame(obj, marker.corners, identity)
    return a + (b - a) * marker.weights[1] + (c - a) * marker.weights[2] + normal * marker.height
