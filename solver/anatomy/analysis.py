"""From the artist's meshes and landmarks to a Face."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import TypeVar

import numpy as np
from numpy.typing import NDArray

from ..arrays import Bools, Floats, Ints, norm, transformed
from ..errors import FacewrightError, quoted
from ..frame import LANDMARK, LANDMARKS, face_frame
from ..geometry.mesh import geodesics
from ..geometry.proximity import SurfacePoints
from ..geometry.triangle_mesh import TriangleMesh
from ..head import Head, Shapes
from ..steps import Progress, Steps
from .clues import NO_CLUES, Clues
from .edges import Traced, as_outlined, trace_lids, trace_lips
from .face import EYEBALLS, MOUTH, OPENINGS, UNASSIGNED, Face, Part
from .lining import find_lining
from .mouth import joined_mouth_parts
from .outline import Chart, Outline
from .roles.choice import Choice, choose, weigh
from .roles.evidence import gather
from .roles.model import PartModel
from .roles.samples import PieceSamples
from .shell import Shell
from .strays import ON_SURFACE, onto_corners, onto_skin

_Scalar = TypeVar("_Scalar", bound=np.generic)
# A part that leads the next likeliest by less than this is in doubt.
_SURE = 0.95


@dataclass(frozen=True, eq=False)
class Doubt:
    """Geometry whose part was a close decision."""

    rows: Ints  # vertices of the head
    part: Part
    rival: Part  # the next most likely
    confidence: float  # from 0 to 1: the margin between the two parts' probabilities


@dataclass(frozen=True, eq=False)
class Anatomy:
    """A Face, and how it lies in the head that it was found in."""

    face: Face
    to_face: Floats  # (4, 4) from world space
    rows: Ints  # (n,) for each vertex of the head, its vertex in the face, or -1
    doubts: tuple[Doubt, ...] = ()

    @property
    def parts(self) -> Ints:
        return self.on_head(self.face.parts)

    @property
    def world_landmarks(self) -> Floats:
        return transformed(np.linalg.inv(self.to_face), self.face.landmarks)

    def on_head(self, values: NDArray[_Scalar]) -> NDArray[_Scalar]:
        """Per-vertex values of the face for every vertex of the head; zero outside the face."""
        return np.concatenate([values, np.zeros_like(values[:1])])[self.rows]

    def head_vertices(self) -> Ints:
        """For each vertex of the face, one of the head's that it stands for."""
        inside = np.flatnonzero(self.rows >= 0)
        return inside[np.unique(self.rows[inside], return_index=True)[1]]

    def shapes_on_head(self, shapes: Shapes) -> Shapes:
        """Keys of the face as world-space keys of the head."""
        rows = np.flatnonzero(np.isin(self.rows, shapes.rows))
        return Shapes(shapes.names, rows, shapes.at(self.rows[rows])).turned(np.linalg.inv(self.to_face))

    def shapes_on_face(self, shapes: Shapes) -> Shapes:
        """World-space keys of the head as keys of the face."""
        vertices = self.head_vertices()
        rows = np.flatnonzero(np.isin(vertices, shapes.rows))
        return Shapes(shapes.names, rows, shapes.at(vertices[rows])).turned(self.to_face)


def analyse(
    head: Head,
    landmarks: Floats,
    model: PartModel,
    assigned: Ints | None = None,
    rough: bool = False,
    clues: Clues = NO_CLUES,
) -> Steps[Anatomy]:
    """`landmarks` are in world space; `rough` ones are a guess, and come back on the edges that are traced from them.

    `assigned` (n,) holds the Part that the artist chose, or UNASSIGNED.
    """
    yield Progress("Finding the skin", 0)
    shell, marks, lips = skin_and_lips(head, landmarks, assigned, rough, clues)

    yield Progress("Telling the pieces apart", 0.4)
    choices, samples = [], PieceSamples(shell, marks)
    if len(samples):
        evidence = gather(shell, samples, first_lining(shell, marks, lips), marks, model.prior, clues)
        choices = list(choose(shell, samples, weigh(model, shell, samples, evidence, marks), marks))
    for choice in choices:
        shell.label(choice.rows, choice.part)

    yield Progress("Tracing the lids", 0.8)
    traced = {MOUTH: lips}
    for opening, part in EYEBALLS.items():
        eyeball = shell.mesh.within(shell.parts == part)[1]
        traced[opening] = trace_lids(shell.skin, Chart.of(marks, opening), eyeball if len(eyeball) else None)
    lining = find_lining(shell.front, traced)
    if not lips.sealed:
        _label_joined_teeth(shell, traced, lining, Chart.of(marks, MOUTH))
    anatomy = _anatomy(shell, marks, traced, lining, _doubts(shell, choices))
    if rough:
        anatomy.face.landmarks[:] = snapped_landmarks(anatomy.face)
    return anatomy


def skin_and_lips(
    head: Head, landmarks: Floats, assigned: Ints | None, rough: bool, clues: Clues
) -> tuple[Shell, Floats, Traced]:
    """The first stage of `analyse`, with the landmarks in the face frame."""
    assigned = np.full(len(head.vertices), UNASSIGNED) if assigned is None else assigned
    shell, marks = _framed(head, landmarks, assigned)
    if not np.array_equal(placed := onto_skin(shell, marks, rough), marks):
        shell, marks = _framed(head, transformed(np.linalg.inv(shell.to_face), placed), assigned)
    _require_on_skin(head, shell.gaps)
    lips = trace_lips(shell.skin, chart := Chart.of(marks, MOUTH))
    for other in shell.with_other_lips(clues, lips.sealed):
        if (freed := trace_lips(other.skin, chart)).apart > lips.apart:
            shell, lips = other, freed
        if not lips.sealed:
            break
    if rough and not lips.sealed and not np.array_equal(placed := onto_corners(shell.skin, lips, marks), marks):
        moved = trace_lips(shell.skin, Chart.of(placed, MOUTH))
        marks, lips = (marks, lips) if moved.sealed else (placed, moved)
    return shell, marks, lips


def first_lining(shell: Shell, landmarks: Floats, lips: Traced) -> Bools:
    """As far as it is known before the eyeballs are."""
    lids = {opening: as_outlined(shell.skin, Outline.of(landmarks, opening), sealed=False) for opening in EYEBALLS}
    return find_lining(shell.front, {MOUTH: lips, **lids})


def snapped_landmarks(face: Face) -> Floats:
    """The face's landmarks, moved onto the edges that were traced from them."""
    landmarks = face.landmarks.copy()
    for opening in OPENINGS.keys() - face.sealed:
        landmarks[Outline.rows(opening)] = Outline.around(face.edges(opening)).points
    return landmarks


def _framed(head: Head, landmarks: Floats, assigned: Ints) -> tuple[Shell, Floats]:
    to_face = face_frame(landmarks)
    _require_face_layout(marks := transformed(to_face, landmarks))
    return Shell(head, to_face, marks, assigned), marks


def _doubts(shell: Shell, choices: list[Choice]) -> tuple[Doubt, ...]:
    close = [choice for choice in choices if choice.confidence < _SURE]
    number = np.full(len(shell.mesh) + 1, len(close))
    for index, choice in enumerate(close):
        number[choice.rows] = np.where(shell.chosen[choice.rows] == UNASSIGNED, index, len(close))
    of_head = number[shell.welded]
    rows = np.split(np.argsort(of_head, kind="stable"), np.cumsum(np.bincount(of_head, minlength=len(close)))[:-1])
    return tuple(Doubt(own, *choice[1:]) for own, choice in zip(rows, close, strict=False) if len(own))


def _anatomy(
    shell: Shell, landmarks: Floats, traced: Mapping[str, Traced], lining: Bools, doubts: tuple[Doubt, ...]
) -> Anatomy:
    moving = (shell.parts != Part.STILL) & ~shell.in_skin_piece
    order = np.r_[shell.skin_rows, np.flatnonzero(moving)]
    place = np.full(len(shell.mesh) + 1, -1)
    place[order] = np.arange(len(order))
    curves: dict[str, SurfacePoints] = {}
    for opening, (upper, lower) in OPENINGS.items():
        curves[upper], curves[lower] = traced[opening].upper, traced[opening].lower
    face = Face(
        vertices=shell.mesh.vertices[order],
        triangles=np.r_[shell.skin.triangles, place[shell.mesh.triangles[moving[shell.mesh.triangles].all(1)]]],
        skin_count=len(shell.skin),
        parts=shell.parts[order],
        lining=lining,
        ids=shell.ids[shell.skin_rows],
        landmarks=landmarks,
        curves=curves,
        sealed=frozenset(opening for opening, edges in traced.items() if edges.sealed),
    )
    vars(face)["skin"] = shell.skin  # with the graph and normals that are already computed
    return Anatomy(face, shell.to_face, place[shell.welded], doubts)


def _label_joined_teeth(shell: Shell, traced: Mapping[str, Traced], lining: Bools, chart: Chart) -> None:
    skin, lips = shell.skin, traced[MOUTH]
    edges = SurfacePoints.joined(edge for opening in traced.values() for edge in (opening.upper, opening.lower))
    nearest_edge = geodesics(skin.graph, edges.nearest_vertices)[1]
    in_mouth = lining & np.isin(nearest_edge, np.r_[lips.upper.nearest_vertices, lips.lower.nearest_vertices])
    typical = TriangleMesh(chart.scale * skin.vertices, skin.triangles)
    shell.label(shell.skin_rows, joined_mouth_parts(typical, in_mouth, lips))


def _require_face_layout(landmarks: Floats) -> None:
    for opening in OPENINGS:
        outline = Outline.of(landmarks, opening)
        start, end, upper, lower = (LANDMARKS[row] for row in Outline.rows(opening))
        # An eye on the side of a head has its corners one behind the other.
        if (length := norm((outline.end - outline.start)[:2])) < 2 or outline.width < -length / 4:
            raise FacewrightError(f"Landmarks {start} and {end} are swapped or in the same place")
        if outline.height < -3:
            raise FacewrightError(f"Landmark {upper} is below {lower}")
    if landmarks[LANDMARK["nose_tip"], 1] > landmarks[:8, 1].mean() + 5:
        raise FacewrightError("The landmarks' sides are swapped: .L and .R are the character's own left and right")
    if np.abs(landmarks).max() > 400:
        name = LANDMARKS[np.abs(landmarks).max(1).argmax()]
        raise FacewrightError(f"Landmark {name} is far from the other landmarks")


def _require_on_skin(head: Head, gaps: Floats) -> None:
    far = gaps > ON_SURFACE
    if far.mean() > 0.5:
        raise FacewrightError(f"No skin was found on {quoted(head.objects)}: no surface passes through the landmarks")
    if far.any():
        raise FacewrightError(
            f"Landmark {LANDMARKS[gaps.argmax()]} is far from the skin of {quoted(head.objects)}: "
            f"{gaps.max():.0f} mm on a life-size head. Correct it after Find Landmarks, or in a landmarks file"
        )
