"""Named arrays kept on a mesh, in a custom property that holds an .npz file."""

import hashlib
import io
from collections.abc import Mapping
from typing import Any

import numpy as np
from bpy.types import Mesh
from numpy.typing import ArrayLike, NDArray

from ...formats.versions import require_known_format
from ...solver.arrays import Floats

FORMAT = 1


def read_arrays(mesh: Mesh, prop: str) -> dict[str, NDArray[Any]]:
    stored = mesh.get(prop)
    if not stored:
        return {}
    require_known_format(stored["format"], FORMAT, f'"{mesh.name}" was split')
    with np.load(io.BytesIO(stored["arrays"]), allow_pickle=False) as file:
        return {str(name): file[f"arr_{index}"] for index, name in enumerate(file["names"])}


def write_arrays(mesh: Mesh, prop: str, arrays: Mapping[str, ArrayLike]) -> None:
    """With no arrays, the property is removed."""
    if arrays:
        file = io.BytesIO()
        np.savez(file, *arrays.values(), names=list(arrays))
        mesh[prop] = {"format": FORMAT, "arrays": file.getvalue()}
    elif mesh.get(prop):
        del mesh[prop]


def checksum(values: Floats) -> str:
    return hashlib.sha256(values.astype("<f4").tobytes()).hexdigest()[:24]
