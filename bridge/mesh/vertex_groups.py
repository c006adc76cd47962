"""Vertex groups as a sparse matrix, and back. Blender has no bulk access to them; plain loops are the fastest way."""

from collections.abc import Sequence

import numpy as np
from bpy.types import Object
from scipy import sparse

from ...solver.arrays import Floats


def read_groups(obj: Object, names: Sequence[str]) -> sparse.csr_matrix:
    """Weights (vertices, names). A group that the object lacks is an empty column."""
    count = len(obj.data.vertices)
    column_of = {name: column for column, name in enumerate(names)}
    columns = {group.index: column_of[group.name] for group in obj.vertex_groups if group.name in column_of}
    entries = [
        (row, columns[member.group], member.weight)
        for row, vertex in enumerate(obj.data.vertices if columns else ())
        for member in vertex.groups
        if member.group in columns
    ]
    rows, found, values = np.array(entries, float).reshape(-1, 3).T
    weights = sparse.csr_matrix((values, (rows.astype(int), found.astype(int))), (count, len(names)))
    weights.eliminate_zeros()
    return weights


def write_groups(obj: Object, names: Sequence[str], weights: sparse.spmatrix | Floats) -> None:
    """Make the named groups hold exactly `weights` (vertices, names), sparse or dense. Other groups are untouched."""
    by_group = sparse.csc_matrix(weights, dtype=np.float32, copy=True)
    by_group.eliminate_zeros()
    everyone = range(len(obj.data.vertices))
    for name, start, end in zip(names, by_group.indptr[:-1], by_group.indptr[1:], strict=True):
        group = obj.vertex_groups.get(name)
        if group is None:
            group = obj.vertex_groups.new(name=name)
        else:
            group.remove(everyone)
        rows, values = by_group.indices[start:end], by_group.data[start:end]
        # Every call to `add` tags the mesh for update, so the rigid parts go in one.
        group.add(rows[values == 1].tolist(), 1, "REPLACE")
        for row, value in zip(rows[values != 1].tolist(), values[values != 1].tolist(), strict=True):
            group.add((row,), value, "REPLACE")
