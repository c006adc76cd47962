"""Each scan's residual error after a split, kept on the mesh and shown as a colour attribute."""

from collections.abc import Mapping

import numpy as np
from bpy.types import Mesh

from ...solver.arrays import Floats
from ...solver.head import Head
from ..records.scan_state import ERRORS, HEAT_MAP
from ..records.stored_arrays import read_arrays, write_arrays
from .meshes import mesh_of, object_spans

# Linear colours from no error to the top of the scale: grey, blue, yellow, red.
_RAMP = np.array([(0.6, 0.6, 0.6, 1), (0.05, 0.3, 0.9, 1), (0.95, 0.8, 0.03, 1), (0.9, 0.02, 0.02, 1)])


def store_errors(head: Head, errors: Mapping[str, Floats], main: str) -> None:
    """`errors` are in millimetres of the face frame, over the head's vertices."""
    for obj, span in object_spans(head):
        own = {scan: error[span].astype(np.float16) for scan, error in errors.items()}
        if mesh_of(obj).is_editable:
            write_arrays(mesh_of(obj), ERRORS, own if obj.name == main or any(map(np.any, own.values())) else {})


def read_errors(mesh: Mesh) -> dict[str, Floats]:
    """By scan; nothing once the mesh has other vertices."""
    return {scan: error for scan, error in read_arrays(mesh, ERRORS).items() if len(error) == len(mesh.vertices)}


def paint_heat_map(mesh: Mesh, levels: Floats) -> None:
    """Colour the vertices by `levels` from 0 to 1, in the attribute that the viewport shows."""
    colours = np.stack([np.interp(levels, np.linspace(0, 1, len(_RAMP)), channel) for channel in _RAMP.T], 1)
    attributes = mesh.color_attributes
    if HEAT_MAP not in attributes:
        attributes.new(HEAT_MAP, "FLOAT_COLOR", "POINT")
    attributes[HEAT_MAP].data.foreach_set("color", colours.astype(np.float32).ravel())
    attributes.active_color_name = HEAT_MAP
    mesh.update()
