"""The same surface on other vertices."""

import bpy

from ..bridge.mesh.meshes import add_mesh_object, coordinates, triangles
from ..solver.arrays import Floats, Ints
from ..solver.geometry.triangle_mesh import TriangleMesh


def remeshed(vertices: Floats, faces: Ints, ratio: float) -> TriangleMesh:
    """Subdivided once, and then decimated to this fraction of the triangles."""
    obj = add_mesh_object("remeshed", vertices, faces)
    obj.modifiers.new("smooth", "SUBSURF").levels = 1  # type: ignore[attr-defined]
    obj.modifiers.new("remesh", "DECIMATE").ratio = ratio  # type: ignore[attr-defined]
    mesh = bpy.data.meshes.new_from_object(obj.evaluated_get(bpy.context.evaluated_depsgraph_get()))
    result = TriangleMesh(coordinates(mesh.vertices).astype(float), triangles(mesh))
    bpy.data.batch_remove([obj, obj.data, mesh])
    return result
