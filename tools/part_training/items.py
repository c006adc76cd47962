"""The things that a generated head is made of, and the simple solids that they are made from."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
from numpy.random import Generator
from numpy.typing import ArrayLike

from ...solver.anatomy.face import Part
from ...solver.arrays import Floats, Ints, unit
from ...solver.geometry.mesh import border_edges, half_edges
from ..landmark_training.random_props import Mesh, ball, grid_mesh, joined

Colour = tuple[float, ...]  # red, green, blue, alpha
WHITE, FLESH, DARK = (0.9, 0.88, 0.84, 1.0), (0.7, 0.35, 0.36, 1.0), (0.2, 0.15, 0.12, 1.0)
CLEAR = (0.7, 0.7, 0.7, 0.15)


@dataclass(frozen=True)
class Item:
    """What an artist would make as one thing: a row of teeth, or all the hairs of a brow."""

    name: str
    vertices: Floats
    triangles: Ints
    parts: Ints  # (n,)
    colours: Floats  # (n, 4)

    @classmethod
    def of(cls, name: str, meshes: Sequence[Mesh], part: Part, colour: Colour) -> "Item":
        vertices, triangles = joined(meshes)
        return cls(name, vertices, triangles, np.full(len(vertices), part), np.tile(colour, (len(vertices), 1)))

    def mirrored(self) -> "Item":
        parts = np.where(self.parts == Part.LEFT_EYE, Part.RIGHT_EYE, self.parts)
        return replace(self, vertices=self.vertices * [-1, 1, 1], triangles=self.triangles[:, ::-1], parts=parts)


def merged(items: Sequence[Item]) -> Item:
    starts = np.cumsum([0, *(len(item.vertices) for item in items)])
    triangles = np.vstack([item.triangles + start for item, start in zip(items, starts, strict=False)])
    vertices, parts, colours = (
        np.concatenate([getattr(item, field) for item in items]) for field in ("vertices", "parts", "colours")
    )
    return Item(" and ".join(item.name for item in items), vertices, triangles, parts, colours)


def bridged(first: Item, second: Item, reach: float = 3.0) -> Item:
    """One piece, joined by a strip where the second's border is nearest to the first."""
    both, border = merged([first, second]), border_edges(second.triangles)
    edges = border if len(border) else half_edges(second.triangles)
    gaps = np.linalg.norm(second.vertices[edges].mean(1)[:, None] - first.vertices, axis=2)
    near = gaps.min(1) < gaps.min() + reach
    strip = np.c_[edges[near, ::-1] + len(first.vertices), gaps.argmin(1)[near]]
    return replace(both, triangles=np.r_[both.triangles, strip])


def chance(rng: Generator, probability: float) -> bool:
    return bool(rng.random() < probability)


def lump(centre: Floats, radii: ArrayLike, rings: int = 4, squareness: float = 1.0) -> Mesh:
    points, triangles = ball(rings)
    points = points.round(9)
    return centre + np.sign(points) * np.abs(points) ** squareness * radii, triangles


def tube(spine: Floats, radii: Floats, sides: int = 5) -> Mesh:
    along = unit(np.gradient(spine, axis=0))
    across = unit(np.cross(along, [0.05, 0.3, 1]))
    angles = np.linspace(0, 2 * np.pi, sides + 1)[:, None, None]
    return grid_mesh(spine + radii[:, None] * (np.cos(angles) * across + np.sin(angles) * np.cross(along, across)))


def strands(rng: Generator, roots: Floats, ways: Floats, curls: Floats, width: float) -> list[Mesh]:
    """A tapering hair or card from each root, which sets out along its way and bends by its curl."""
    steps, is_round = np.linspace(0, 1, rng.integers(2, 5))[:, None], width < 0.3 and chance(rng, 0.4)
    widths, meshes = width * (1 - rng.uniform(0, 0.9) * steps), []
    for root, way, curl in zip(roots, ways, np.broadcast_to(curls, ways.shape), strict=True):
        spine = root + rng.uniform(0.7, 1.1) * (way * steps + curl * steps**2)
        across = unit(np.cross(way + curl, [0, 1, 0.4]) + 1e-3) * widths
        meshes.append(
            tube(spine, widths[:, 0], 3) if is_round else grid_mesh(np.stack([spine - across, spine + across]))
        )
    return meshes
