"""The parts that the artist has assigned by hand, kept in a vertex attribute so that they survive editing."""

from collections.abc import Sequence

import numpy as np
from bpy.types import Mesh, Object

from ...solver.arrays import Bools, Ints
from ..mesh.meshes import mesh_of

# Holds the Part's number plus one; new vertices get 0, which leaves them to Facewright.
_ATTRIBUTE = ".facewright_part"


def read_assigned_parts(objects: Sequence[Object]) -> Ints:
    """For the objects' vertices in turn: the Part, or -1."""
    return np.concatenate([_stored(mesh_of(obj)) for obj in objects]) - 1


def assign_part(mesh: Mesh, chosen: Bools, part: int) -> None:
    """A `part` of -1 gives the vertices back to Facewright."""
    stored = np.where(chosen, part + 1, _stored(mesh)).astype(np.int32)
    if _ATTRIBUTE in mesh.attributes:
        mesh.attributes.remove(mesh.attributes[_ATTRIBUTE])
    if stored.any():
        mesh.attributes.new(_ATTRIBUTE, "INT", "POINT").data.foreach_set("value", stored)


def selected_vertices(mesh: Mesh) -> Bools:
    selected = np.empty(len(mesh.vertices), bool)
    mesh.vertices.foreach_get("select", selected)
    return selected


def select_vertices(mesh: Mesh, chosen: Bools) -> None:
    """With the edges and faces between them, so that the selection shows in every select mode."""
    ends, corners = np.empty(2 * len(mesh.edges), np.int32), np.empty(len(mesh.loops), np.int32)
    starts = np.empty(len(mesh.polygons), np.int32)
    mesh.edges.foreach_get("vertices", ends)
    mesh.loops.foreach_get("vertex_index", corners)
    mesh.polygons.foreach_get("loop_start", starts)
    mesh.vertices.foreach_set("select", chosen)
    mesh.edges.foreach_set("select", chosen[ends].reshape(-1, 2).all(1))
    if len(starts):
        mesh.polygons.foreach_set("select", np.logical_and.reduceat(chosen[corners], starts))
    mesh.update()


def _stored(mesh: Mesh) -> Ints:
    stored = np.zeros(len(mesh.vertices), np.int32)
    if attribute := mesh.attributes.get(_ATTRIBUTE):
        attribute.data.foreach_get("value", stored)
    return stored
