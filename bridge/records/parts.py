"""The parts that the artist has assigned by hand, kept in a vertex attribute so that they survive editing."""

from collections.abc import Sequence

import numpy as np
from bpy.types import Mesh, Object

from ...solver.arrays import Bools, Ints
from ..bulk import read_all
from ..mesh.meshes import corner_vertices, mesh_of, write_attribute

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
        write_attribute(mesh, _ATTRIBUTE, stored)


def selected_vertices(mesh: Mesh) -> Bools:
    return read_all(mesh.vertices, "select", bool)


def select_vertices(mesh: Mesh, chosen: Bools) -> None:
    """With the edges and faces between them, so that the selection shows in every select mode."""
    ends, starts = read_all(mesh.edges, "vertices", np.int32, 2), read_all(mesh.polygons, "loop_start", np.int32)
    mesh.vertices.foreach_set("select", chosen)
    mesh.edges.foreach_set("select", chosen[ends].all(1))
    if len(starts):
        mesh.polygons.foreach_set("select", np.logical_and.reduceat(chosen[corner_vertices(mesh)], starts))
    mesh.update()


def _stored(mesh: Mesh) -> Ints:
    stored = np.zeros(len(mesh.vertices), np.int32)
    if attribute := mesh.attributes.get(_ATTRIBUTE):
        attribute.data.foreach_get("value", stored)
    return stored
