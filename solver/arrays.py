"""Array types and the small vector helpers that every stage uses."""

from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

Floats: TypeAlias = NDArray[np.floating[Any]]
Ints: TypeAlias = NDArray[np.integer[Any]]
Bools: TypeAlias = NDArray[np.bool_]

TINY = 1e-12


def dot(a: Floats, b: Floats) -> Floats:
    return np.einsum("...i,...i->...", a, b)


def norm(vectors: Floats) -> Floats:
    return np.sqrt(dot(vectors, vectors))


def unit(vectors: Floats) -> Floats:
    """Zero vectors stay zero."""
    return vectors / np.maximum(norm(vectors), TINY)[..., None]


def smoothstep(start: Floats | float, end: Floats | float, values: Floats) -> Floats:
    """0 at `start` and 1 at `end`, which may be the smaller of the two."""
    t = np.clip((values - start) / (end - start), 0, 1)
    return t * t * (3 - 2 * t)


def transformed(matrix: Floats, points: Floats) -> Floats:
    """Points (..., 3) through a 4 x 4 matrix."""
    return points @ matrix[:3, :3].T + matrix[:3, 3]


def ramps(counts: Ints) -> Ints:
    """arange(count) for each count, joined."""
    return np.arange(counts.sum()) - np.repeat(np.cumsum(counts) - counts, counts)


def cells(points: Floats, size: float) -> tuple[Ints, Ints]:
    """Thin points (n, d) on a grid: the first point in each occupied cell, and each point's cell."""
    index = np.floor((points - points.min(0, initial=np.inf)) / size).astype(np.int64)
    flat = np.ravel_multi_index(tuple(index.T), index.max(0, initial=0) + 1)
    return np.unique(flat, return_index=True, return_inverse=True)[1:]


def swapped(vectors: Floats) -> Floats:
    """(a, b, 3) copied to (b, a, 3). Moving each vector as one item is several times quicker than a transpose."""
    vectors = np.ascontiguousarray(vectors)
    items = vectors.view(f"V{3 * vectors.itemsize}")[..., 0]
    return np.ascontiguousarray(items.T).view(vectors.dtype).reshape(vectors.shape[1], len(vectors), 3)


def with_whole_frames(keyframes: Floats) -> Floats:
    """In order, with every whole frame between the first and the last."""
    return np.unique(np.r_[keyframes, np.arange(np.ceil(keyframes.min()), keyframes.max())].round(3))
