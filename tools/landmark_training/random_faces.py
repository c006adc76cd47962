"""Random faces with known landmarks: MakeHuman's people, pushed on into cartoons, scans and game characters."""

from dataclasses import dataclass, replace
from functools import cache

import numpy as np
from numpy.random import Generator, default_rng
from scipy import sparse

from ...solver.anatomy.edges import trace_lids
from ...solver.anatomy.face import EYEBALLS
from ...solver.anatomy.outline import Chart, Outline
from ...solver.arrays import Floats, Ints, norm, smoothstep, transformed, unit
from ...solver.frame import LANDMARK, eye_centre, face_frame
from ...solver.geometry.mesh import edge_graph, pieces, submesh
from ...solver.geometry.rigid import best_sphere
from ...solver.geometry.triangle_mesh import TriangleMesh
from .. import makehuman
from ..starter_library.head import body_landmarks
from .random_props import Mesh, ball, eye_fittings, joined
from .random_styles import ANIME, REAL, random_style, restyled

_FEATURE_FOLDERS = ("head", "eyes", "nose", "mouth", "chin", "cheek", "eyebrows", "forehead", "ears", "neck")
_BUST_HEIGHT = 440.0


@dataclass(frozen=True)
class Figure:
    """In the face frame."""

    vertices: Floats
    triangles: Ints
    landmarks: Floats


@cache
def _targets() -> tuple[sparse.csr_matrix, int, list[str]]:
    """The ancestry, sex and age shapes, how many those are, and then the features with both sides together."""
    people = [name for name in makehuman.target_names("macrodetails") if "universal" not in name]
    features = [name for folder in _FEATURE_FOLDERS for name in makehuman.target_names(folder) if "/r-" not in name]
    features = [name for name in features if "head-trans" not in name and "head-angle" not in name]
    rows = [np.sum([*map(makehuman.target, {name, name.replace("/l-", "/r-")})], 0) for name in people + features]
    return sparse.csr_matrix(np.reshape(rows, (len(rows), -1))).T.tocsr(), len(people), features


@cache
def _triangles(group: str, whole: bool = True) -> Ints:
    body = makehuman.body()
    quads = body.groups[group]
    return makehuman.triangulated(quads[whole | (body.vertices[quads, 2] > _BUST_HEIGHT).all(1)], body.vertices)


def _person(rng: Generator, eyes_shut: bool) -> Floats:
    matrix, people, features = _targets()
    chosen = rng.uniform(0, 1, len(features)) * (rng.random(len(features)) < rng.uniform(0.05, 0.35))
    vertices = makehuman.body().vertices + (matrix @ np.r_[rng.dirichlet([0.12] * people), chosen]).reshape(-1, 3)
    sided = {"mouthSmile": (0.2, 0.6), "mouthFrown": (0.1, 0.6), "eyeWide": (0.3, 1), "eyeBlink": (0.1, 0.4)}
    for name, (chance, most) in sided.items():
        weight = (
            rng.uniform(1, 1.1) if eyes_shut and name == "eyeBlink" else rng.uniform(0, most) * (rng.random() < chance)
        )
        vertices += weight * (makehuman.face_unit(name + "Left") + makehuman.face_unit(name + "Right"))
    vertices += makehuman.face_unit("jawForward") * rng.uniform(-0.9, 0.3)
    return vertices + makehuman.face_unit("jawOpen") * (rng.random() < 0.3) * rng.uniform(0, 0.7) ** 2


def _eyeball(rng: Generator, vertices: Floats, side: str, size: float) -> Mesh:
    centre, radius = _socket(vertices, side)
    directions, triangles = ball(rng.integers(8, 18))
    cornea = rng.choice([0, 0, 0.08, -0.12]) * smoothstep(0.85, 1, -directions[:, 1])
    shape = directions * (size * radius * rng.uniform(0.96, 1.03) * (1 + cornea))[:, None]
    return centre + shape + [0, rng.uniform(-0.7, 1.0), 0], triangles


def _socket(vertices: Floats, side: str) -> tuple[Floats, float]:
    helper = vertices[np.unique(_triangles(f"helper-{side}-eye"))]
    return best_sphere(helper, np.ones(len(helper)))


def _unlined(vertices: Floats, skin: Ints, landmarks: Floats) -> Ints:
    """The eyes and the mouth as bare holes."""
    holes = [eye_centre(landmarks, "L"), eye_centre(landmarks, "R"), landmarks[LANDMARK["lip_upper"]]]
    lining = [norm((vertices - hole - [0, 26, 0]) / [20, 21, 16]) < 1 for hole in holes]
    return skin[~np.any(lining, axis=0)[skin].any(1)]


def _parts(rng: Generator, vertices: Floats, whole: bool, eyes_shut: bool) -> list[Mesh]:
    """The skin, the left and the right eyeball, and then whatever else the face has."""
    skin, others = _triangles("body", whole), []
    if rng.random() < 0.7:
        others = [(vertices, _triangles(f"helper-{name}")) for name in ("upper-teeth", "lower-teeth", "tongue")]
    elif rng.random() < 0.6:
        skin = _unlined(vertices, skin, body_landmarks(vertices))
    seed, rows, length = rng.integers(1 << 30), rng.choice([0, 0, 0, 1, 2]), rng.uniform(0.5, 1.5)
    eyes = [_eyeball(default_rng(seed), vertices, side, 0.8 if eyes_shut else 1) for side in "lr"]
    others += [_lashes(default_rng(seed), vertices, side, row, length) for side in "lr" for row in ("2", "1")[:rows]]
    return [joined([part]) for part in ((vertices, skin), *eyes, *others)]


def _lashes(rng: Generator, vertices: Floats, side: str, row: str, length: float) -> Mesh:
    """MakeHuman's cards, curled up or drooping over the lid's edge."""
    triangles = _triangles(f"helper-{side}-eyelashes-{row}")
    centre, radius = _socket(vertices, side)
    used, local = np.unique(triangles, return_inverse=True)
    outward = unit(vertices[used] - centre)
    reach = (norm(vertices[used] - centre) - radius - 2).clip(0)[:, None]
    curl = np.array([0, 0, rng.uniform(-0.6, 0.6)])
    return vertices[used] + reach * (outward * (length - 1) + curl * length), local.reshape(-1, 3)


def _extreme(points: Floats, direction: Floats) -> Floats:
    """The middle of what reaches furthest that way, which is steadier than the one furthest vertex."""
    reach = points @ direction
    return np.average(points, axis=0, weights=np.exp((reach - reach.max()) / 0.25))


def relabelled(skin: Floats, landmarks: Floats) -> Floats:
    """The nose tip is the foremost point, and the chin the furthest forward and down."""
    landmarks = landmarks.copy()
    for name, direction in (("nose_tip", [0, -1, 0]), ("chin", [0, -0.707, -0.707])):
        near = skin[norm((skin - landmarks[LANDMARK[name]]) / [5, 11, 11]) < 1]
        if len(near):
            landmarks[LANDMARK[name], 1:] = _extreme(near, np.array(direction))[1:]
    return landmarks


def _traced_eye(skin: Mesh, eyeball: Mesh, landmarks: Floats, opening: str) -> Floats:
    """The upper and lower lid's edge, (2, points, 3), as rigging would trace them."""
    outline = Outline.of(landmarks, opening)
    near = TriangleMesh(*skin).within(norm(skin[0] - outline.centre) < outline.width + 15)[1]
    traced = trace_lids(near, Chart(outline, opening), TriangleMesh(*eyeball))
    return np.array([traced.upper.of(near.vertices), traced.lower.of(near.vertices)])


def _smoothed(figure: Figure, rounds: int) -> Figure:
    links = edge_graph(figure.vertices, figure.triangles).sign()
    vertices, counts = figure.vertices, np.maximum(links.sum(1).A, 1)
    for _ in range(rounds):
        vertices = (vertices + links @ vertices / counts) / 2
    return replace(figure, vertices=vertices)


def _low_poly(rng: Generator, figure: Figure) -> Figure:
    """Merge vertices by cells, which are finer about the eyes and mouth, as an artist's loops would be."""
    size, spared = rng.uniform(4, 13), rng.random() < 0.8
    distance = norm(figure.vertices[:, None] - figure.landmarks[:12]).min(1)
    sizes = (
        np.where(distance < 7, 0.7, np.where(distance < 16, size / 2, size))
        if spared
        else np.full(len(distance), size / 1.6)
    )
    piece = pieces(figure.triangles, len(sizes))
    cells = np.round(figure.vertices / sizes[:, None] + rng.random(3) * [0, 1, 1]).astype(np.int64)
    _, cell = np.unique(
        np.c_[cells, (sizes * 10).astype(int) + 256 * piece] @ [1 << 48, 1 << 32, 1 << 16, 1], return_inverse=True
    )
    vertices = np.stack([np.bincount(cell, axis) for axis in figure.vertices.T], 1) / np.bincount(cell)[:, None]
    triangles = cell[figure.triangles]
    return replace(figure, vertices=vertices, triangles=triangles[(triangles != np.roll(triangles, 1, 1)).all(1)])


def random_figure(rng: Generator, whole: bool = False) -> Figure:
    """A bare bust, or a whole body."""
    style, seed = random_style(rng), rng.integers(1 << 30)
    scanned = style is REAL and rng.random() < 0.3
    eyes_shut = scanned and rng.random() < 0.6
    vertices = _person(rng, eyes_shut)
    vertices = transformed(face_frame(body_landmarks(vertices)), vertices)
    landmarks, parts = body_landmarks(vertices), _parts(rng, vertices, whole, eyes_shut)

    points = restyled(rng, np.vstack([*(points for points, _ in parts), landmarks]), landmarks, style)
    points = transformed(face_frame(points[-len(landmarks) :]), points)
    *blocks, landmarks = np.split(points, np.cumsum([len(points) for points, _ in parts]))
    skin, *loose = ((block, triangles) for block, (_, triangles) in zip(blocks, parts, strict=True))
    landmarks, kept = relabelled(skin[0], landmarks), [skin, *loose[2:]]
    for opening, eyeball in zip(EYEBALLS, () if eyes_shut else loose[:2], strict=False):
        edges = _traced_eye(skin, eyeball, landmarks, opening)
        landmarks[Outline.rows(opening)] = Outline.around(edges).points
        kept += eye_fittings(default_rng(seed), eyeball, edges, flat=style is ANIME)
    figure = Figure(*joined(kept), landmarks)
    if scanned:
        figure = _smoothed(figure, rng.integers(1, 5))
    return _low_poly(rng, figure) if rng.random() < 0.2 else figure


def cropped(rng: Generator, figure: Figure) -> Figure:
    """Sometimes only a head, or only a mask."""
    x, y, z = figure.vertices.T
    chin, kind = figure.landmarks[LANDMARK["chin"], 2], rng.random()
    if kind < 0.15:
        top = rng.uniform(30, 70)
        oval = np.hypot(x / rng.uniform(65, 90), (z - (top + chin - 12) / 2) / ((top - chin + 12) / 2)) < 1
        kept = oval & (y < rng.uniform(25, 80))
    elif kind < 0.45:
        kept = z > chin - rng.uniform(10, 50)
    else:
        return figure
    rows, triangles = submesh(figure.triangles, kept)
    return replace(figure, vertices=figure.vertices[rows], triangles=triangles)
