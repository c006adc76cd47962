"""The artist's meshes as one array of vertices, and shape keys over it."""

from collections.abc import Container, Iterator, Mapping
from dataclasses import dataclass

import numpy as np

from .arrays import Floats, Ints


@dataclass(frozen=True)
class Head:
    """Several objects' neutral meshes in world space, one after another, in their own vertex order."""

    vertices: Floats  # (n, 3)
    triangles: Ints  # (t, 3)
    objects: tuple[str, ...]
    starts: Ints  # (objects + 1,) the first vertex of each object, then n

    def spans(self) -> Iterator[tuple[str, slice]]:
        for name, start, end in zip(self.objects, self.starts[:-1], self.starts[1:], strict=True):
            yield name, slice(int(start), int(end))

    def owners(self, vertices: Ints) -> list[str]:
        """The objects that hold these vertices, the one with most of them first."""
        counts = np.bincount(np.searchsorted(self.starts, vertices, side="right") - 1)
        return [self.objects[i] for i in np.argsort(-counts, kind="stable") if counts[i]]


@dataclass(frozen=True)
class Shapes:
    """Named offsets from a neutral, stored only for the vertices that any of them moves."""

    names: tuple[str, ...]
    rows: Ints  # (m,) ascending vertex indices
    deltas: Floats  # (keys, m, 3) float32

    @classmethod
    def from_dense(cls, deltas: Mapping[str, Floats]) -> "Shapes":
        if not deltas:
            return cls((), np.empty(0, int), np.empty((0, 0, 3), np.float32))
        rows = np.flatnonzero(np.any([delta != 0 for delta in deltas.values()], axis=0).any(1))
        return cls(tuple(deltas), rows, np.array([delta.take(rows, 0) for delta in deltas.values()], np.float32))

    def dense(self, name: str, count: int) -> Floats:
        """One key over all `count` vertices, (count, 3)."""
        delta = np.zeros((count, 3), np.float32)
        delta[self.rows] = self.deltas[self.names.index(name)]
        return delta

    def at(self, vertices: Ints) -> Floats:
        """Every key at these vertices, (keys, len(vertices), 3)."""
        if not len(self.rows):
            return np.zeros((len(self.names), len(vertices), 3), np.float32)
        places = np.searchsorted(self.rows, vertices).clip(max=len(self.rows) - 1)
        deltas = self.deltas.take(places, axis=1)
        deltas[:, self.rows[places] != vertices] = 0
        return deltas

    def only(self, names: Container[str]) -> "Shapes":
        chosen = [index for index, name in enumerate(self.names) if name in names]
        if len(chosen) == len(self.names):
            return self
        moved = self.deltas[chosen].any((0, 2))
        return Shapes(tuple(self.names[index] for index in chosen), self.rows[moved], self.deltas[chosen][:, moved])

    def turned(self, matrix: Floats) -> "Shapes":
        """The same keys in another frame, given by a 3 x 3 or 4 x 4 matrix."""
        return Shapes(self.names, self.rows, self.deltas @ matrix[:3, :3].T.astype(np.float32))
