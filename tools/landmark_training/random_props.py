"""What hides faces and what is mistaken for them: hair, beards, glasses, hats, clothes and furniture."""

from collections.abc import Sequence
from typing import TypeAlias

import numpy as np
from numpy.random import Generator
from scipy.spatial import cKDTree
from scipy.spatial.transform import Rotation

from ...solver.arrays import Floats, Ints, norm, smoothstep, unit
from ...solver.frame import LANDMARK, eye_centre
from ...solver.geometry.mesh import submesh, vertex_normals

Mesh: TypeAlias = tuple[Floats, Ints]


def joined(meshes: Sequence[Mesh]) -> Mesh:
    """One mesh, without the vertices that no triangle uses."""
    vertices, triangles, start = [], [], 0
    for points, faces in meshes:
        rows, local = submesh(faces, np.ones(len(points), bool))
        vertices.append(points[rows])
        triangles.append(local + start)
        start += len(rows)
    return np.vstack(vertices), np.vstack(triangles)


def grid_mesh(points: Floats) -> Mesh:
    """A grid of points (rows, columns, 3) as triangles."""
    index = np.arange(points.size // 3).reshape(points.shape[:2])
    a, b, c, d = index[:-1, :-1], index[:-1, 1:], index[1:, 1:], index[1:, :-1]
    return points.reshape(-1, 3), np.stack([a, b, c, a, c, d], -1).reshape(-1, 3)


def lathe(radii: Floats, depths: Floats, sides: int) -> Mesh:
    angles = np.linspace(0, 2 * np.pi, sides + 1)
    x, z = np.outer(radii, np.cos(angles)), np.outer(radii, np.sin(angles))
    return grid_mesh(np.stack([x, np.broadcast_to(depths[:, None], x.shape), z], -1))


def ball(rings: int) -> Mesh:
    angles = np.linspace(0, np.pi, rings + 1)
    return lathe(np.sin(angles), -np.cos(angles), 2 * rings)


def _ring(thickness: float) -> Mesh:
    angles = np.linspace(0, 2 * np.pi, 7)
    return lathe(1 + thickness * np.cos(angles), thickness * np.sin(angles), 20)


def _waves(rng: Generator, points: Floats, length: Floats | float) -> Floats:
    """Smooth noise of about unit size."""
    return np.sin(points / length @ rng.normal(0, 4, (3, 6)) + rng.uniform(0, 7, 6)).sum(1) / 1.7


def _shell(rng: Generator, mesh: Mesh, thickness: Floats, grain: Floats | float) -> Mesh:
    """A lumpy layer over the part of a mesh where `thickness` is positive."""
    vertices, triangles = mesh
    height = thickness * (1 + rng.uniform(0, 0.4) * _waves(rng, vertices, grain))
    return vertices + vertex_normals(*mesh) * height[:, None], triangles[(thickness > 0)[triangles].all(1)]


def _cards(rng: Generator, roots: Floats, outward: Floats, length: float, width: float) -> list[Mesh]:
    """Strips that leave their roots and hang down."""
    along, cards = np.linspace(0, 1, 5)[:, None], []
    for root, out in zip(roots, outward, strict=True):
        fall = length * rng.uniform(0.5, 1.1) * np.array([rng.normal(0, 0.2), rng.normal(0, 0.05), -1])
        spine = root + out * length * rng.uniform(0.05, 0.25) * np.sqrt(along) + fall * along
        across = unit(np.cross(out, [0, 0, 1]) + rng.normal(0, 0.3, 3)) * width * (1 - rng.random() * along**2)
        cards.append(grid_mesh(np.stack([spine - across, spine + across], 1)))
    return cards


def _hair(rng: Generator, mesh: Mesh) -> list[Mesh]:
    x, y, z = mesh[0].T
    hairline = rng.uniform(8, 65) - smoothstep(20, 90, y) * rng.uniform(60, 130)
    thickness = rng.uniform(3, 34) * smoothstep(0, 20, z - hairline)
    parts = [_shell(rng, mesh, thickness, np.array([25, 60, 90]))]
    for chance, region, most, length in (
        (0.5, (z > 15) & (z < 80) & ((np.abs(x) > 48) | (y > 60)), 90, rng.uniform(80, 280)),
        (0.5, (z > 35) & (z < 75) & (y < 25), 16, rng.uniform(30, 85)),
    ):
        if region.any() and rng.random() < chance:
            roots = mesh[0][rng.choice(np.flatnonzero(region), rng.integers(2, most))]
            outward = unit((roots - [0, 70, 0]) * [1, 1, 0])
            parts += _cards(rng, roots + outward * rng.uniform(4, 14), outward, length, rng.uniform(3, 16))
    return parts


def _beard(rng: Generator, mesh: Mesh, landmarks: Floats) -> list[Mesh]:
    x, y, z = mesh[0].T
    lips, chin = landmarks[LANDMARK["lip_upper"]], landmarks[LANDMARK["chin"]]
    clear = norm((mesh[0] - lips) / [landmarks[LANDMARK["mouth_corner.L"], 0] + 5, 200, rng.uniform(4, 12)])
    grown = smoothstep(1, 1.5, clear) * smoothstep(0, 8, lips[2] + rng.uniform(-10, 18) - z)
    grown *= (y < 70) * (z > chin[2] - 20) * (np.abs(x) < rng.uniform(25, 90))
    if rng.random() < 0.5 or not grown.any():
        return [_shell(rng, mesh, rng.uniform(2, 11) * grown, 18.0)]
    roots = mesh[0][rng.choice(np.flatnonzero(grown), 50)]
    return _cards(rng, roots, unit((roots - [0, 50, 0]) * [1, 1, 0]), rng.uniform(8, 40), 4)


def _brows(rng: Generator, mesh: Mesh, landmarks: Floats) -> list[Mesh]:
    front = mesh[0][(mesh[0][:, 1] < 25) & (mesh[0][:, 2] > 5)]
    if not len(front):
        return []
    x = np.linspace(10, 56, 7)
    z = landmarks[LANDMARK["lid_upper.L"], 2] + rng.uniform(8, 20) - 0.008 * (x - 34) ** 2
    y = front[cKDTree(front[:, ::2]).query(np.c_[x, z], k=[1, 2, 3])[1], 1].min(1) - rng.uniform(0.5, 5)
    spine, half = np.c_[x, y, z], [0, 0, rng.uniform(1.5, 6)]
    return [grid_mesh(np.stack([spine - half, spine + half], 1) * [hand, 1, 1]) for hand in (1, -1)]


def _glasses(rng: Generator, landmarks: Floats) -> list[Mesh]:
    size, front = [rng.uniform(22, 29), 20, rng.uniform(13, 26)], [0, -rng.uniform(14, 24), 0]
    shapes = [_ring(rng.uniform(0.04, 0.14))]
    if rng.random() < 0.5:
        shapes.append(lathe(np.array([0, 0.5, 1]), np.array([-0.1, -0.07, 0]), 20))
    return [(points * size + eye_centre(landmarks, side) + front, faces) for points, faces in shapes for side in "LR"]


def eye_fittings(rng: Generator, eyeball: Mesh, edges: Floats, flat: bool) -> list[Mesh]:
    """What shows between the lids' edges (2, points, 3): a ball, a film, a dish with an iris, or nothing; and liner."""
    kind, middle = rng.random(), edges.mean((0, 1))
    across = np.linspace(0, 1, 7)[:, None, None]
    film = edges[0, ::2] * across + edges[1, ::2] * (1 - across)
    dome = np.sin(np.pi * across) * np.sin(np.linspace(0, np.pi, film.shape[1]))[:, None] * [0, 1, 0]
    if flat and kind < 0.7:
        depth = rng.uniform(2, 10)
        iris = lathe(np.array([0, 0.6, 1]), rng.uniform(-1, 1.5) * np.array([1, 0.6, 0]), 14)
        size = np.ptp(edges, axis=(0, 1)) * [rng.uniform(0.2, 0.33), 0, rng.uniform(0.4, 0.6)] + [0, 1, 0]
        parts = [grid_mesh(film + depth * dome + [0, 0.5, 0]), (iris[0] * size + middle + [0, 0.3 * depth, 0], iris[1])]
    elif kind > 0.86:
        parts = []
    elif kind > 0.72:
        parts = [grid_mesh(film - rng.uniform(0, 3) * dome - [0, rng.uniform(0, 1.5), 0])]
    else:
        parts = [eyeball]
    if rng.random() < (0.7 if flat else 0.25):
        root = edges[0, ::2] - [0, 0.7, 0]
        tip = (root - middle) * [rng.uniform(1, 1.4), 1, 1] + middle + [0, -rng.uniform(0, 9), rng.uniform(-2, 5)]
        parts.append(grid_mesh(np.stack([root, tip])))
    return parts


def _solid(rng: Generator, centre: Floats, size: float) -> Mesh:
    """A ball, box, cylinder, ring or lump."""
    points, faces = _ring(rng.uniform(0.1, 0.5)) if rng.random() < 0.2 else ball(12)
    points = np.sign(points) * np.abs(points) ** rng.choice([1, 1, 0.15], 3)
    points = points * (1 + rng.choice([0, 0.05, 0.15]) * _waves(rng, points, 2.0))[:, None]
    turn = Rotation.from_rotvec(rng.normal(0, 2, 3) * (rng.random() < 0.6))
    return turn.apply(points * size * np.exp(rng.normal(0, 0.45, 3))) + centre, faces


def dressed(rng: Generator, mesh: Mesh, landmarks: Floats) -> Mesh:
    """A figure in the face frame, with some of what people wear."""
    parts, neck = [mesh], landmarks[LANDMARK["chin"], 2] - rng.uniform(15, 60)
    if rng.random() < 0.55:
        parts += _hair(rng, mesh)
    if rng.random() < 0.15:
        parts += _beard(rng, mesh, landmarks)
    if rng.random() < 0.3:
        parts += _brows(rng, mesh, landmarks)
    if rng.random() < 0.08:
        parts += _glasses(rng, landmarks)
    if rng.random() < 0.15:
        # A hood, a helmet or a bob: everything but the face is covered.
        opening = norm((mesh[0] - [0, 0, -40]) / [rng.uniform(52, 70), 70, rng.uniform(65, 95)])
        parts.append(_shell(rng, mesh, rng.uniform(10, 35) * smoothstep(1, 1.15, opening), 110.0))
    if rng.random() < 0.5:
        parts.append(_shell(rng, mesh, rng.uniform(4, 25) * (mesh[0][:, 2] < neck), rng.uniform(40, 150)))
    for _ in range(rng.choice([0, 0, 1, 3])):
        angle = rng.uniform(0, 2 * np.pi)
        centre = np.array([125 * np.cos(angle), rng.uniform(40, 110), 150 * np.sin(angle) - 35])
        parts.append(_solid(rng, centre, rng.uniform(15, 45)))
    return joined(parts)


def random_thing(rng: Generator) -> Mesh:
    """A heap of solids, often symmetric, as furniture, machines and plants are."""
    parts = [_solid(rng, rng.normal(0, 60, 3), rng.uniform(8, 60)) for _ in range(rng.integers(1, 14))]
    if rng.random() < 0.3:
        points, faces = ball(50)
        folded = np.c_[np.abs(points[:, 0]), points[:, 1:]]
        bumps = 0.1 * _waves(rng, folded, 2.0) + 0.035 * _waves(rng, folded, 0.7)
        parts.append((points * (110 * (1 + bumps))[:, None], faces))
    if rng.random() < 0.7:
        parts += [(points * [-1, 1, 1], faces) for points, faces in parts]
    return joined(parts)
