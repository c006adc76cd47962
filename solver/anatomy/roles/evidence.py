"""What is known of each sample and of its piece, as numbers of about unit size that are alike on both sides."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from scipy.spatial import cKDTree
from scipy.special import softmax

from ...arrays import Bools, Floats, Ints, cells, dot, norm, smoothstep, unit
from ...frame import LANDMARK, TIPS
from ...geometry.mesh import border_edges, geodesics
from ...geometry.network import Network
from ...geometry.proximity import ProximityQuery, SurfacePoints
from ...geometry.raster import Grid, view_turn
from ...geometry.triangle_mesh import TriangleMesh
from ...geometry.warp import interpolated
from ..clues import Clues
from ..face import EYEBALLS
from ..outline import MOUTH, Chart, Outline
from ..shell import Shell
from .hints import hints
from .model import Prior
from .samples import PieceSamples

# Yaw and pitch. The first two are each other's mirror image.
_VIEWS = ((65, 0), (-65, 0), (0, 55), (0, -55))
_PIXEL = 2.5
_NEAR_SKIN = 12.0
# The sides of a skull, which hold the back of the warp in place.
_EARS = np.array([[-75, 90, -20], [75, 90, -20.0]])
_COLUMN = 0.1  # of the mouth's width
_RIVALS = 8


@dataclass(frozen=True)
class PartEvidence:
    of_samples: Floats  # (s, a)
    of_pieces: Floats  # (pieces, b)
    piece: Ints  # (s,)

    def rows(self, chosen: Ints) -> Floats:
        return np.hstack([self.of_samples[chosen], self.of_pieces[self.piece[chosen]]], dtype=np.float32)

    def chances(self, network: Network, context: Floats | None = None) -> Floats:
        """(s, roles) from `rows` and then `context`. Most inputs are a piece's, and are multiplied once for it."""
        sizes = np.cumsum([self.of_samples.shape[1], self.of_pieces.shape[1]])
        for_samples, for_pieces, for_context = np.split(network.layers[0][:-1], sizes)
        values = self.of_samples @ for_samples + (self.of_pieces @ for_pieces + network.layers[0][-1])[self.piece]
        return softmax(network.finished(values if context is None else values + context @ for_context), axis=1)


def feature_points(landmarks: Floats) -> Floats:
    """What the warp between two faces makes coincide. Lips touch, so only the line between them counts."""
    mouth = Outline.of(landmarks, MOUTH)
    return np.r_[landmarks[:8], [mouth.start, mouth.end, mouth.centre], landmarks[TIPS], _EARS]


def gather(
    shell: Shell, samples: PieceSamples, lining: Bools, landmarks: Floats, prior: Prior, clues: Clues
) -> PartEvidence:
    """`lining` is over the skin's vertices."""
    skin, points = shell.skin, samples.points
    outer = ProximityQuery(skin.vertices, skin.triangles[~lining[skin.triangles].all(1)])
    feet = outer.closest(points, reach=_NEAR_SKIN).points
    pooled = np.column_stack(
        [
            *_placing(points, landmarks, prior),
            *_attachment(shell, samples, feet, lining),
            *_visibility(shell, points),
            *np.abs(samples.normals).T,
            *hints(shell, samples, feet, landmarks, clues),
        ]
    ).astype(np.float32)
    mouth = Outline.of(landmarks, MOUTH)
    own = np.column_stack([pooled, *_within_piece(shell, samples, mouth), *_layers(samples, mouth.width)])
    shapes = [*_shape(shell, samples, landmarks), *_opponents(samples, mouth.width)]
    of_pieces = np.column_stack([samples.mean(pooled), samples.least(pooled), samples.most(pooled), *shapes])
    return PartEvidence(own.astype(np.float32), of_pieces.astype(np.float32), samples.piece)


def squashed(lengths: Floats, unit_length: float | Floats) -> Floats:
    """Linear up to the unit and logarithmic past it, so that near things are told apart finely and far ones roughly."""
    return np.arcsinh(lengths / unit_length) / 2


def _folded(points: Floats) -> Floats:
    return np.c_[np.abs(points[:, 0]), points[:, 1:]]


def _placing(points: Floats, landmarks: Floats, prior: Prior) -> Iterator[Floats]:
    """On the reference, from its parts, and in the charts of the mouth and the nearer eye."""
    warped = _folded(interpolated(feature_points(landmarks), prior.features, points))
    yield from ((warped - [25, 20, -30]) / 45).T
    for part in prior.parts:
        yield squashed(cKDTree(part).query(warped, eps=0.2)[0], 3) - 1
    yield from squashed(points - landmarks[LANDMARK["chin"]], 15)[:, 1:].T

    chart = Chart.of(landmarks, MOUTH)
    at, outline = chart(points), chart.outline
    line = outline.at(at[:, 0].clip(outline.start[0], outline.end[0])).mean(0)
    yield from squashed(_folded(points - outline.centre), 12 / chart.scale).T
    yield from squashed(at - line, 3)[:, 1:].T

    of_eyes = np.empty((len(points), 7))
    for opening, side in zip(EYEBALLS, (1, -1), strict=True):
        chart, mine = Chart.of(landmarks, opening), (points[:, 0] >= 0) == (side > 0)
        at, outline = chart(points[mine]), chart.outline
        edges = outline.at(at[:, 0].clip(outline.start[0], outline.end[0]))
        beyond = np.maximum(at[:, 2] - edges[0, :, 2], edges[1, :, 2] - at[:, 2])
        offsets = squashed((at - outline.centre) * [side, 1, 1], 6)
        of_eyes[mine] = np.c_[offsets, squashed(np.c_[norm(at - edges).T, beyond, at[:, 1] - edges[..., 1].mean(0)], 2)]
    yield from of_eyes.T


def _attachment(shell: Shell, samples: PieceSamples, feet: SurfacePoints, lining: Bools) -> Iterator[Floats]:
    skin, points = shell.skin, samples.points
    offsets, normals = points - feet.of(skin.vertices), unit(feet.of(skin.normals))
    yield squashed(norm(offsets), 1) - 1
    yield squashed(dot(offsets, normals), 1)
    yield np.abs(dot(samples.normals, normals))
    yield normals[:, 2]
    # A lining faces into its cavity.
    rows = np.flatnonzero(lining)
    gaps, nearest = cKDTree(skin.vertices[rows]).query(points, distance_upper_bound=2 * _NEAR_SKIN)
    nearest, is_near = np.append(rows, 0)[nearest], np.isfinite(gaps)
    yield is_near * squashed(dot(points - skin.vertices[nearest], skin.normals[nearest]), 2)
    mirrored = cKDTree(points).query(points * [-1, 1, 1], eps=0.2)[0]
    yield squashed(mirrored, np.sqrt(samples.masses))


def _visibility(shell: Shell, points: Floats) -> Iterator[Floats]:
    """How far behind the skin a point is from the front, from its own side, from the other, from above and below."""
    skin, centre = shell.skin, shell.skin.vertices.mean(0)

    def depth(view_points: Floats, depths: Floats) -> Floats:
        return np.tanh((view_points[:, 1] - np.sort(depths, axis=0)[1]) / 8)

    yield depth(points, shell.front.depths_around(points))
    grid, depths = Grid.around(0, 0, 150, 150, _PIXEL), []
    for turn in (view_turn(*view).T for view in _VIEWS):
        at = (points - centre) @ turn
        depths.append(
            depth(at, TriangleMesh((skin.vertices - centre) @ turn, skin.triangles).view(grid).depths_around(at))
        )
    yield from np.where(points[:, 0] >= 0, depths[:2], depths[1::-1])
    yield from depths[2:]


def _within_piece(shell: Shell, samples: PieceSamples, mouth: Outline) -> Iterator[Floats]:
    points, piece = samples.points, samples.piece
    low, high = samples.low[piece], samples.high[piece]
    yield from (2 * (points - low) / (high - low + 1e-3) - 1)[:, 1:].T
    yield from squashed(np.c_[points - low, high - points][:, [1, 2, 4, 5]], 0.08 * mouth.width).T
    inwards = unit((points - mouth.centre - [0, 0.7 * mouth.width, 0]) * [1, 1, 0])
    yield np.abs(dot(samples.normals, inwards))
    yield 2 * samples.normals[:, 2] * dot(samples.normals, inwards)

    # The tip of a tongue is near the front of its piece in space, but far from it along the surface.
    found, detours = shell.pieces, np.zeros(len(shell.mesh))
    rows, mesh = shell.mesh.within(np.isin(found.of_vertex, samples.pieces[samples.at_mouth]))
    if len(rows):
        owners = found.of_vertex[rows]
        order = np.lexsort((mesh.vertices[:, 1] + 0.3 * np.abs(mesh.vertices[:, 0] - mouth.centre[0]), owners))
        ways, fronts = geodesics(mesh.graph, order[np.unique(owners[order], return_index=True)[1]])
        detours[rows] = np.where(fronts >= 0, ways - norm(mesh.vertices - mesh.vertices[fronts.clip(0)]), 0)
    yield squashed(samples.on_shell.of(detours), 0.15 * mouth.width)


def _layers(samples: PieceSamples, width: float) -> Iterator[Floats]:
    """At the mouth: how far its own piece and all pieces reach above, below, before and behind a sample."""
    rows = np.flatnonzero(samples.at_mouth[samples.piece])
    reaches, points = np.zeros((8, len(samples))), samples.points[rows]
    for index, (axis, apart) in enumerate((axis, apart) for axis in (1, 2) for apart in (0, 1)):
        if len(rows):
            column = cells(np.c_[points[:, [0, 3 - axis]] / (_COLUMN * width), apart * samples.piece[rows]], 1)[1]
            for end, sign in enumerate((1, -1)):
                furthest = np.full(len(rows), -np.inf)
                np.maximum.at(furthest, column, sign * points[:, axis])
                reaches[2 * index + end, rows] = furthest[column] - sign * points[:, axis]
    yield from squashed(reaches, 0.05 * width)


def _opponents(samples: PieceSamples, width: float) -> Iterator[Floats]:
    """However a bite slopes or curves, a tooth has another of about its size straight above it or below it."""
    middles, heights = samples.mean(samples.points), samples.high[:, 2] - samples.low[:, 2] + 1e-3
    places = np.c_[middles[:, :2] / (2 * _COLUMN * width), 2 * np.log(norm(samples.high - samples.low) + 1e-3)]
    unlike, others = cKDTree(places).query(places, _RIVALS)
    others = others.clip(max=len(places) - 1)
    rises = (middles[others, 2] - middles[:, 2:]) / np.maximum(heights[others], heights[:, None]).clip(max=width / 3)
    for side in (1, -1):
        yield 2 * (np.exp(-(unlike**2) / 2) * smoothstep(0.1, 0.6, side * rises) * smoothstep(4, 2, side * rises)).max(
            1
        )


def _shape(shell: Shell, samples: PieceSamples, landmarks: Floats) -> Iterator[Floats]:
    """Of each piece: size, proportions, openness and roundness; and the face's own proportions."""
    mouth, eye = Outline.of(landmarks, MOUTH), Chart.of(landmarks, "eye.L")
    sizes, eye_width = samples.high - samples.low, eye.outline.width / eye.scale
    for length in (eye_width, mouth.width):
        yield from squashed(np.c_[sizes, np.sqrt(samples.areas)], length / 6).T - 1
    yield np.minimum(samples.high[:, 0], -samples.low[:, 0]).clip(-8, 8) / 8

    mesh, found = shell.mesh, shell.pieces
    rows, loose = mesh.within(np.isin(found.of_vertex, samples.pieces))
    border = border_edges(loose.triangles)
    lengths = norm(np.subtract(*loose.vertices[border.T]))
    around = np.bincount(found.of_vertex[rows[border[:, 0]]], lengths, len(found))[samples.pieces]
    yield squashed(around.astype(float), np.sqrt(samples.areas))

    middles = samples.mean(samples.points)
    offsets, normals = samples.points - middles[samples.piece], samples.normals
    spreads = np.sqrt(np.linalg.eigvalsh(samples.mean(offsets[:, :, None] * offsets[:, None])).clip(0))
    yield from 2 * (spreads[:, :2] / (spreads[:, 2:] + 1e-6)).T - 1
    yield from 3 * np.linalg.eigvalsh(samples.mean(normals[:, :, None] * normals[:, None]))[:, :2].T
    # The normals of a ball, or of any part of one, meet in a point.
    across = np.eye(3) - normals[:, :, None] * normals[:, None]
    centres = np.linalg.solve(samples.mean(across) + 1e-3 * np.eye(3), samples.mean(across @ offsets[..., None]))[
        ..., 0
    ]
    arms = offsets - centres[samples.piece]
    yield 4 * samples.mean(np.abs(dot(unit(arms), normals))) - 3
    yield squashed(samples.mean(norm(arms)), eye_width / 4) - 1
    yield from squashed(_folded(middles + centres) - eye.outline.centre, eye_width / 4).T

    bend = (mouth.start[1] + mouth.end[1]) / 2 - mouth.centre[1]
    proportions = eye_width / 23 - 1, eye.outline.height / 10 - 1, mouth.width / 46 - 1, mouth.height / 10, bend / 20
    yield from (np.full(len(sizes), value) for value in proportions)
