"""Write the sample head: python tools/run.py facewright.tools.make_sample_head

It is a face that no reference has, remeshed, with eyes, teeth, lashes and brows of its own.
"""

import os

import numpy as np

from ..formats.models import part_model
from ..formats.sample_head import SampleHead, SampleMesh, write_sample_head
from ..solver.anatomy.analysis import analyse, snapped_landmarks
from ..solver.anatomy.ball import Ball
from ..solver.anatomy.face import EYEBALLS, MOUTH, Face
from ..solver.arrays import Floats, Ints, smoothstep, transformed, unit
from ..solver.geometry.raster import Grid
from ..solver.geometry.triangle_mesh import TriangleMesh
from ..solver.head import Head
from ..solver.steps import finish
from . import makehuman
from .remeshing import remeshed
from .starter_library.head import StarterHead, starter_head

_SHAPE = {
    "macrodetails/caucasian-female-young": 0.45,
    "macrodetails/african-female-young": 0.35,
    "macrodetails/asian-male-young": 0.2,
    "head/head-oval": 0.35,
    "chin/chin-prominent-incr": 0.3,
    "nose/nose-point-up": 0.3,
    "mouth/mouth-scale-horiz-incr": 0.3,
    **{
        f"eyes/{side}-eye-{name}": value
        for side in "lr"
        for name, value in (("scale-incr", 0.5), ("height2-incr", 0.45))
    },
    **{f"cheek/{side}-cheek-bones-incr": 0.4 for side in "lr"},
}
_COLOURS = {
    "Sample Skin": [0.62, 0.38, 0.28],
    "Sample Mouth": [0.42, 0.1, 0.1],
    "Sample White": [0.88, 0.86, 0.8],
    "Sample Iris": [0.08, 0.17, 0.2],
    "Sample Dark": [0.025, 0.016, 0.012],
}
_SKIN, _FLESH, _WHITE, _IRIS, _DARK = range(5)
_METRES = 0.001
# Widths of the teeth from the centre line backwards, as shares of the half arch.
_TOOTH_WIDTHS = np.array([8.5, 6.8, 7.6, 7, 7, 10, 9.5])

Piece = tuple[Floats, Ints, Ints | int]


def _remeshed(head: StarterHead, group: str, kept_share: float) -> TriangleMesh:
    quads = head.quads[np.isin(head.quads[:, 0], head.groups[group])]
    return remeshed(head.vertices[head.groups[group]], np.searchsorted(head.groups[group], quads), kept_share)


def _lattice(points: Floats, closed: bool = False) -> tuple[Floats, Ints]:
    """Quads over a grid of points (rows, columns, 3)."""
    index = np.arange(points[..., 0].size).reshape(points.shape[:2])
    index = np.c_[index, index[:, 0]] if closed else index
    return points.reshape(-1, 3), np.stack(
        [index[:-1, :-1], index[1:, :-1], index[1:, 1:], index[:-1, 1:]], -1
    ).reshape(-1, 4)


def _globe(latitudes: Floats, segments: int) -> tuple[Floats, Ints]:
    """A unit sphere around the Y axis, from the front; its poles are pinholes."""
    a, b = np.radians(latitudes)[:, None], np.linspace(0, 2 * np.pi, segments, endpoint=False)
    return _lattice(np.stack(np.broadcast_arrays(np.sin(a) * np.cos(b), -np.cos(a), np.sin(a) * np.sin(b)), -1), True)


def _eyeball(ball: Ball) -> Piece:
    latitudes = np.r_[0.3, 5, 9, 16, 23, np.linspace(30, 179, 12)]
    points, quads = _globe(latitudes, 24)
    return ball.centre + ball.radius * points, quads, np.repeat([_DARK] * 2 + [_IRIS] * 2 + [_WHITE] * 12, 24)


def _teeth(face: Face, upper: bool) -> list[Piece]:
    """Rounded blocks along an arch, under a band of gum."""
    lips, sign = face.edges(MOUTH)[:, 16].mean(0), 1 if upper else -1
    half_width, height = (25.5, 10.5) if upper else (24.0, 9.0)
    front = lips + ([0, 10.0, 3.6] if upper else [0, 12.8, -5.2])

    def arch(along: Floats) -> Floats:
        angle = 1.5 * along
        return front + np.stack([half_width * np.sin(angle), 42 * (1 - np.cos(angle)) ** 1.15, 3 * along**2], -1)

    ends = np.r_[0, np.cumsum(_TOOTH_WIDTHS * np.linspace(1.25, 0.75, 7))]
    points, quads = _globe(np.linspace(1, 179, 7), 8)
    block = (np.sign(points) * np.abs(points) ** 0.45)[:, [0, 2, 1]] * [1, 1, -1]
    pieces: list[Piece] = []
    for side in (-1, 1):
        for index, (start, end) in enumerate(
            zip(arch(side * ends[:-1] / ends[-1]), arch(side * ends[1:] / ends[-1]), strict=True)
        ):
            across = side * (end - start) / 2
            axes = np.array([across, (1.8 + 0.45 * index) * unit(np.cross([0, 0, 1], across)), [0, 0, height / 2]])
            pieces.append(((start + end) / 2 + block @ axes, quads, _WHITE))
    along, around = np.linspace(-1.02, 1.02, 29), np.linspace(0, 2 * np.pi, 8, endpoint=False)
    inwards = unit(np.cross([0, 0, 1], arch(along + 0.01) - arch(along))) * (2.4 + 2.6 * np.abs(along))[:, None]
    ring = inwards[:, None] * np.cos(around)[:, None] + np.outer(np.sin(around), [0, 0, -3.4])
    return [*pieces, (*_lattice(arch(along)[:, None] + [0, 0, sign * (height / 2 + 1.6)] + ring, True), _FLESH)]


def _on_skin(face: Face, x: Floats, z: Floats) -> Floats:
    view = face.skin.view(Grid.around(0, 10, 65, 30, 0.1))
    points = np.stack([x, 0 * x, z], -1)
    points[..., 1] = view.depths_around(points.reshape(-1, 3)).min(0).reshape(x.shape)
    return points


def _lashes(face: Face, opening: str) -> Piece:
    edge = face.edges(opening)[0, 2:-1:2]
    roots, outer = _on_skin(face, edge[:, 0], edge[:, 2] + 0.45), np.abs(edge[:, :1]) / 45
    length = 4.2 * outer * np.sin(np.linspace(0.35, 2.8, len(edge)))[:, None]
    flare = (edge[:, :1] - edge[:, 0].mean()) * [0.04, 0, 0]
    rows = [
        roots + length * (reach * (flare + np.array([0, -1, 0])) + [0, 0, 0.35 * reach**2]) for reach in (0, 0.5, 1)
    ]
    return (*_lattice(np.array(rows)), _DARK)


def _brow(face: Face, side: int) -> Piece:
    t = np.linspace(0, 1, 16)
    middle = 14.5 + 6.5 * np.sin(2.6 * t**1.15) - 1.5 * t
    half = 2.6 * smoothstep(-0.25, 0.15, t) * smoothstep(1.2, 0.35, t)
    x, z = np.broadcast_arrays(side * (12 + 40 * t), middle + np.array([[-1], [0], [1]]) * half)
    return (*_lattice(_on_skin(face, x, z) - [0, 0.5, 0]), _DARK)


def _mesh(name: str, pieces: list[Piece]) -> SampleMesh:
    starts = np.cumsum([0, *(len(piece[0]) for piece in pieces)])
    return SampleMesh(
        name,
        _METRES * np.concatenate([piece[0] for piece in pieces]),
        np.concatenate([piece[1] + start for piece, start in zip(pieces, starts, strict=False)]),
        np.concatenate([np.broadcast_to(piece[2], len(piece[1])) for piece in pieces]),
    )


def sample_head() -> SampleHead:
    head = starter_head(
        makehuman.body().vertices + sum(value * makehuman.target(name) for name, value in _SHAPE.items())
    )
    skin, tongue = _remeshed(head, "body", 0.45), _remeshed(head, "helper-tongue", 0.4)
    whole = TriangleMesh(head.vertices, head.triangles)
    balls = [
        Ball.around(whole.within(np.isin(np.arange(len(whole)), head.groups[f"helper-{side}-eye"]))[1]) for side in "lr"
    ]
    eyes = _mesh("Eyes", [_eyeball(ball) for ball in balls])
    vertices = np.r_[skin.vertices, eyes.vertices / _METRES]
    faces = np.r_[skin.triangles, len(skin) + eyes.faces[:, [0, 1, 2, 0, 2, 3]].reshape(-1, 3)]
    anatomy = finish(
        analyse(Head(vertices, faces, ("Head",), np.array([0, len(vertices)])), head.landmarks, part_model())
    )
    to_world = np.linalg.inv(anatomy.to_face)
    face = anatomy.face

    def placed(pieces: list[Piece]) -> list[Piece]:
        return [(transformed(to_world, points), quads, material) for points, quads, material in pieces]

    deep = face.lining & (face.edge_distances[MOUTH].min(0) > 2.5)
    inside = anatomy.on_head(np.r_[deep, np.zeros(len(face.vertices) - len(deep), bool)])[skin.triangles].all(1)
    meshes = [
        _mesh("Head", [(skin.vertices, skin.triangles, np.where(inside, _FLESH, _SKIN))]),
        eyes,
        _mesh("Teeth", placed([*_teeth(face, True), *_teeth(face, False)])),
        _mesh("Tongue", [(tongue.vertices, tongue.triangles, _FLESH)]),
        _mesh("Lashes", placed([_lashes(face, opening) for opening in EYEBALLS])),
        _mesh("Brows", placed([_brow(face, side) for side in (1, -1)])),
    ]
    return SampleHead(meshes, _COLOURS, _METRES * transformed(to_world, snapped_landmarks(face)))


if __name__ == "__main__":
    write_sample_head(sample_head())
    os._exit(0)  # bpy can hang in a normal exit
