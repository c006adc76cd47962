"""The point of a head under the mouse."""

from collections.abc import Sequence
from typing import Any

from bpy.types import Context, Event, Object, Region
from bpy_extras import view3d_utils
from mathutils import Vector
from mathutils.bvhtree import BVHTree

from .meshes import read_head


class Picker:
    """Casts rays at the neutral, which is what markers lie on, whatever modifiers show."""

    def __init__(self, objects: Sequence[Object]) -> None:
        head = read_head(objects)
        self._tree = BVHTree.FromPolygons(head.vertices.tolist(), head.triangles.tolist(), all_triangles=True)

    def at(self, region: Any, pixel: Any) -> Vector | None:
        """The nearest hit within a pixel, so that a click on a lid's or a lip's edge does not fall in behind it."""
        hits = []
        for near in (pixel + Vector(step) for step in ((0, 0), (1, 0), (-1, 0), (0, 1), (0, -1))):
            origin = view3d_utils.region_2d_to_origin_3d(region, region.data, near)
            hits.append(self._tree.ray_cast(origin, view3d_utils.region_2d_to_vector_3d(region, region.data, near)))
        return min((hit for hit in hits if hit[0] is not None), key=lambda hit: hit[3], default=[None])[0]


def view_under_mouse(context: Context, event: Event) -> tuple[Region, Vector] | None:
    """The 3D view and the pixel in it; None over a sidebar, a header or another editor."""
    mouse = Vector((event.mouse_x, event.mouse_y))
    under = [
        region
        for area in context.window.screen.areas
        if area.type == "VIEW_3D"
        for region in area.regions
        if 0 <= mouse.x - region.x < region.width and 0 <= mouse.y - region.y < region.height
    ]
    if [region.type for region in under] != ["WINDOW"]:
        return None
    return under[0], mouse - Vector((under[0].x, under[0].y))
