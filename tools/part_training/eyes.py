"""A left eye in the ways that artists build one, with its lashes and whatever else lies on its lids."""

from collections.abc import Callable

import numpy as np
from numpy.random import Generator

from ...solver.anatomy.face import Part
from ...solver.arrays import Floats, norm, smoothstep
from ..landmark_training.random_props import Mesh, grid_mesh, lathe
from .items import CLEAR, DARK, FLESH, WHITE, Item, chance, lump, strands, tube

# Points (..., 3) moved onto the skin from the front, and then this far off it.
OnSkin = Callable[[Floats, float], Floats]


def random_eye(rng: Generator, edges: Floats, on_skin: OnSkin, flat: bool) -> list[Item]:
    """`edges` (2, points, 3) are the upper and the lower lid's."""
    kind = rng.choice(
        ["ball", "cards", "patch", "none"], p=[0.2, 0.65, 0.12, 0.03] if flat else [0.83, 0.04, 0.08, 0.05]
    )
    items = _ball(rng, edges) if kind == "ball" else _cards(rng, edges) if kind == "cards" else []
    if kind == "patch":
        items = [
            Item.of("eye patch", [_film(edges, rng.uniform(1, 1.25), rng.uniform(-3, 0), 1)], Part.LEFT_EYE, WHITE)
        ]
    if kind == "ball":
        items += _wet_parts(rng, edges)
    if kind != "none" and chance(rng, 0.4 if flat else 0.05):
        behind = edges.mean((0, 1)) + [0, rng.uniform(0.45, 0.9) * _width(edges), 0]
        if kind != "ball":
            items.append(Item.of("hidden iris", [_disc(behind, rng.uniform(3, 9, 2), 0)], Part.STILL, DARK))
    return items + (_lashes(rng, edges, on_skin, flat) if chance(rng, 0.85) else [])


def _width(edges: Floats) -> float:
    return float(norm(edges[0, -1] - edges[0, 0]))


def _film(edges: Floats, size: float, dome: float, behind: float) -> Mesh:
    across, middle = np.linspace(0, 1, 7)[:, None, None], edges.mean((0, 1))
    film = edges[0, ::2] * across + edges[1, ::2] * (1 - across)
    bulge = np.sin(np.pi * across) * np.sin(np.linspace(0, np.pi, film.shape[1]))[:, None]
    return grid_mesh(middle + size * (film - middle) + (dome * bulge + behind) * [0, 1, 0])


def _disc(centre: Floats, radii: Floats, dish: float, slant: float = 0) -> Mesh:
    points, triangles = lathe(np.array([0, 0.5, 0.8, 1]), dish * np.array([1, 0.75, 0.36, 0]), 12)
    points = points * [radii[0], 1, radii[1]]
    return centre + points + slant * points[:, :1] * [0, 1, 0], triangles


def _ball(rng: Generator, edges: Floats) -> list[Item]:
    width, height = _width(edges), float(np.ptp(edges[..., 2]))
    radius = max(width * (rng.uniform(0.5, 0.72) if chance(rng, 0.75) else rng.uniform(0.6, 1.1)), 0.55 * height)
    radii = radius * np.array(
        [1, rng.choice([1, 1, 1, rng.uniform(0.35, 1)]), rng.choice([1, 1, rng.uniform(0.9, 1.3)])]
    )
    centre, lids = edges.mean((0, 1)) + rng.normal([-0.3, 0, 0.5], 1), edges[:, 10:-10].reshape(-1, 3)
    under = np.sqrt((1 - (((lids - centre) / radii)[:, ::2] ** 2).sum(1)).clip(0.05)) * radii[1]
    centre[1] = np.median(lids[:, 1] + under) + rng.uniform(-0.7, 1.2)

    def shell(start: float, end: float, size: float, cornea: float) -> Mesh:
        angles = np.linspace(start, end, max(3, round((end - start) * rng.uniform(2.5, 5))))
        points, triangles = lathe(np.sin(angles), -np.cos(angles), 14)
        return centre + points * radii * size * (1 + cornea * smoothstep(-0.8, -1, points[:, 1:2])), triangles

    end, iris = np.pi if chance(rng, 0.6) else rng.uniform(1.2, 2.2), rng.uniform(0.35, 0.6)
    has_cornea, has_iris = chance(rng, 0.35), chance(rng, 0.3)
    bulge = rng.uniform(-0.2, 0) if has_cornea else rng.uniform(-0.1, 0.12)
    items = [Item.of("eyeball", [shell(iris * (has_iris and chance(rng, 0.6)), end, 1, bulge)], Part.LEFT_EYE, WHITE)]
    if has_cornea:
        cornea = shell(0, rng.choice([end, end, iris + 0.2]), rng.uniform(1.003, 1.07), rng.uniform(0, 0.12))
        items.append(Item.of("cornea", [cornea], Part.LEFT_EYE, CLEAR))
    for size in (1, 0.4)[: has_iris * rng.integers(1, 3)]:
        at = centre - [0, radii[1] * rng.uniform(0.7, 1.0), 0]
        disc = _disc(at, size * np.sin(iris) * radii[::2], size * rng.uniform(-1.5, 1.5))
        items.append(Item.of("iris", [disc], Part.LEFT_EYE, DARK))
    if chance(rng, 0.1):
        items.append(
            Item.of("lens", [lump(centre - [0, radii[1] / 2, 0], radii * [0.4, 0.2, 0.4])], Part.LEFT_EYE, CLEAR)
        )
    return items


def _cards(rng: Generator, edges: Floats) -> list[Item]:
    """An iris before a white, which is the skin's own socket or a sheet."""
    extent, slant = np.ptp(edges, axis=(0, 1)), (edges[0, -1, 1] - edges[0, 0, 1]) / np.ptp(edges[..., 0])
    centre = edges.mean((0, 1)) + [rng.normal(-1, 1), rng.uniform(0.5, 5), rng.normal(1, 1)]
    is_wide, slant = chance(rng, 0.3), slant * rng.uniform(0.3, 1)
    radii = extent[::2] * (rng.uniform(0.4, 0.7, 2) if is_wide else rng.uniform([0.18, 0.4], [0.33, 0.7]))
    iris = _disc(centre, radii, rng.uniform(-2, 2.5), slant)
    items = [Item.of("iris", [iris], Part.LEFT_EYE, (0.3, 0.3, 0.5, 0.4 if is_wide else 1))]
    for _ in range(rng.choice([0, 1, 1, 2, 3])):
        size = rng.choice([0.12, 0.3, 1]) * rng.uniform(0.7, 1.1)
        offset = rng.uniform(-0.5, 0.5, 3) * [radii[0], 0, radii[1]] * (size < 0.5)
        at = centre + offset + [0, slant * offset[0] - rng.uniform(0.1, 1.2), 0]
        items.append(
            Item.of("highlight", [_disc(at, size * radii, 0, slant)], Part.LEFT_EYE, CLEAR if size > 0.5 else WHITE)
        )
    if chance(rng, 0.35):
        white = _film(edges, rng.uniform(1.1, 1.6), rng.uniform(0, 6), rng.uniform(1.5, 4))
        items.append(Item.of("white", [white], Part.LEFT_EYE, WHITE))
    return items


def _wet_parts(rng: Generator, edges: Floats) -> list[Item]:
    """Shadow shells, tear lines and the caruncle, which lie between the lids and the eyeball."""
    items, middle = [], edges.mean(0)
    for _ in range(rng.choice([0, 0, 0, 0, 1, 2])):
        if chance(rng, 0.5):
            shell = [_film(edges, rng.uniform(1, 1.2), rng.uniform(-2, -0.3), rng.uniform(-1, 0.3))]
        else:
            inner = edges + rng.uniform(0.15, 0.9) * (middle - edges) - [0, rng.uniform(0, 0.8), 0]
            loop = np.array([np.r_[each[0], each[1, ::-1]][::2] for each in (edges + 0.1 * (edges - middle), inner)])
            shell = [grid_mesh(loop)]
        items.append(Item.of("shadow shell", shell, Part.FOLLOWER, CLEAR))
    if chance(rng, 0.2):
        line = np.r_[edges[1], edges[0, ::-1]][: rng.choice([33, 66]) : 2] + [0, rng.uniform(0, 1), 0]
        items.append(
            Item.of("tear line", [tube(line, np.full(len(line), rng.uniform(0.2, 0.6)), 3)], Part.FOLLOWER, CLEAR)
        )
    if chance(rng, 0.2):
        caruncle = lump(edges[0, 0] + rng.normal([0, 1.5, 0], 0.7), rng.uniform(1, 3, 3))
        items.append(Item.of("caruncle", [caruncle], Part.FOLLOWER, FLESH))
    return items


def _lashes(rng: Generator, edges: Floats, on_skin: OnSkin, flat: bool) -> list[Item]:
    style = rng.choice(["line", "card", "tube", "hairs"], p=[0.65, 0.2, 0.05, 0.1] if flat else [0.12, 0.43, 0.15, 0.3])
    size, items = _width(edges) / 23, []
    for edge, sign in list(zip(edges, (1, -1), strict=True))[: rng.choice([1, 2, 2])]:
        edge = edge[rng.integers(0, 7 if sign > 0 else 14) :]
        length = (
            size * rng.uniform(3, 11) * (1 if sign > 0 else 0.6) * np.sin(np.linspace(0.4, 2.6, len(edge)))[:, None]
        )
        # A card that is mostly transparent may be far larger than the lashes painted on it.
        is_oversize = style in ("card", "line") and chance(rng, 0.35 if flat else 0.1)
        length = length + is_oversize * size * rng.uniform(2, 9)
        roots = edge + rng.normal([0, -0.9, 0.4 * sign], [0, 0.5, 0.3])
        flare = np.outer(np.linspace(-0.3, rng.uniform(0.3, 1), len(edge)), [1, 0.4, 0])
        ways, curls = (
            length * (flare + [0, -1, sign * rng.uniform(-0.4, 0.7 + is_oversize)]),
            length * [0, 0.2, sign * rng.uniform(0, 0.8)],
        )
        if style == "card":
            meshes = [
                grid_mesh(np.array([roots + t * ways + t * t * curls for t in (0, 0.5, 1)])[:, :: rng.integers(1, 4)])
            ]
        elif style == "tube":
            meshes = [tube(roots[::2] - [0, 0.5, 0], length[::2, 0] * rng.uniform(0.08, 0.2))]
        elif style == "hairs":
            rows = rng.integers(len(edge), size=rng.integers(6, 26))
            width = rng.choice([0.08, 0.15, 0.7]) * size
            meshes = strands(rng, roots[rows] + rng.normal(0, 0.25, (len(rows), 3)), ways[rows], curls[rows], width)
        else:
            far = roots + length * rng.uniform(0.3, 1.3) * (flare * [1, 0, 0] + [0, 0, sign])
            meshes = [grid_mesh(np.array([roots, on_skin(far, rng.uniform(0.3, 4 + 8 * is_oversize))])[:, ::2])]
            spikes = rng.integers(len(edge), size=rng.choice([0, 0, 2, 4]))
            meshes += strands(rng, on_skin((roots + far)[spikes] / 2, 1), (far - roots)[spikes], np.zeros(3), size)
        alpha = rng.uniform(0.2, 0.7) if style in ("card", "line") and chance(rng, 0.6) else 1
        alpha = rng.uniform(0.02, 0.4) if is_oversize else alpha
        items.append(Item.of(f"lash {style}", meshes, Part.LASHES, (*DARK[:3], alpha)))
    if chance(rng, 0.45 if flat else 0.03):
        fold = edges[0, rng.integers(2, 10) : rng.integers(16, 30) : 2] + [0, 0, size * rng.uniform(2.5, 5)]
        crease = grid_mesh(on_skin(np.array([fold, fold + [0, 0, rng.uniform(0.4, 1.5)]]), rng.uniform(0.2, 0.8)))
        items.append(Item.of("crease", [crease], Part.FOLLOWER, DARK))
    return items
