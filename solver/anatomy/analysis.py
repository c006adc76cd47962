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
from .edges import Outline, Traced, trace_lids, trace_lips
from .eyeballs import eye_pieces
from .face import EDGE_POINTS, EYEBALLS, MOUTH, OPENINGS, UNASSIGNED, Face, Part
from .followers import follower_pieces
from .lining import find_lining
from .mouth import joined_mouth_parts, loose_mouth_parts
from .shell import Shell
from .strays import ON_SURFACE, onto_skin, out_to_corners

_Scalar = TypeVar("_Scalar", bound=np.generic)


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


def analyse(head: Head, landmarks: Floats, assigned: Ints | None = None, rough: bool = False) -> Steps[Anatomy]:
    """`landmarks` are in world space; `rough` ones are a guess, and come back on the edges that are traced from them.

    `assigned` (n,) holds the Part that the artist chose, or UNASSIGNED.
    """
    yield Progress("Finding the skin", 0)
    assigned = np.full(len(head.vertices), UNASSIGNED) if assigned is None else assigned
    to_face, marks, whole = _framed(head, landmarks)
    shell = Shell(head, whole, marks, assigned)
    if not np.array_equal(placed := onto_skin(shell, marks, rough), marks):
        to_face, marks, whole = _framed(head, transformed(np.linalg.inv(to_face), placed))
        shell = Shell(head, whole, marks, assigned)
    _require_on_skin(head, shell.gaps)

    yield Progress("Tracing the lips", 0.3)
    lips = trace_lips(shell.skin, Outline.of(marks, MOUTH))
    if lips.sealed and shell.has_seam_at(slit := _between_lips(whole, marks)):
        # With no lining, lips whose vertices coincide look like a seam, and have just been welded.
        shell = Shell(head, whole, marks, assigned, apart=slit)
        lips = trace_lips(shell.skin, Outline.of(marks, MOUTH))
    if rough and not lips.sealed and not np.array_equal(placed := out_to_corners(shell.skin, lips, marks), marks):
        marks, lips = placed, trace_lips(shell.skin, Outline.of(placed, MOUTH))

    yield Progress("Finding the eyes", 0.5)
    traced = {MOUTH: lips}
    for opening, part in EYEBALLS.items():
        outline = Outline.of(marks, opening)
        eye = eye_pieces(shell.pieces, np.flatnonzero(shell.free), outline)
        shell.label(np.isin(shell.pieces.of_vertex, eye), part)
        eyeball = shell.mesh.within(shell.parts == part)[1]
        traced[opening] = trace_lids(shell.skin, outline, eyeball if len(eyeball) else None)

    yield Progress("Finding teeth, tongue and lashes", 0.7)
    lining = _label_the_rest(shell, traced, marks)
    anatomy = _anatomy(shell, to_face, marks, traced, lining)
    if rough:
        anatomy.face.landmarks[:] = snapped_landmarks(anatomy.face)
    return anatomy


def snapped_landmarks(face: Face) -> Floats:
    """The face's landmarks, moved onto the edges that were traced from them."""
    landmarks = face.landmarks.copy()
    for opening, (upper_name, lower_name) in OPENINGS.items():
        if opening not in face.sealed:
            edges = face.edges(opening)
            landmarks[[LANDMARK[upper_name], LANDMARK[lower_name]]] = edges[:, EDGE_POINTS // 2]
            landmarks[Outline.rows(opening)[:2]] = edges[:, [0, -1]].mean(0)
    return landmarks


def _framed(head: Head, landmarks: Floats) -> tuple[Floats, Floats, TriangleMesh]:
    """The face frame, and the landmarks and the head in it."""
    to_face = face_frame(landmarks)
    _require_face_layout(marks := transformed(to_face, landmarks))
    return to_face, marks, TriangleMesh(transformed(to_face, head.vertices), head.triangles)


def _anatomy(shell: Shell, to_face: Floats, landmarks: Floats, traced: Mapping[str, Traced], lining: Bools) -> Anatomy:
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
    return Anatomy(face, to_face, place[shell.welded])


def _label_the_rest(shell: Shell, traced: Mapping[str, Traced], landmarks: Floats) -> Bools:
    skin, lips = shell.skin, traced[MOUTH]
    lining = find_lining(shell.front, traced.values())
    edges = SurfacePoints.joined(edge for opening in traced.values() for edge in (opening.upper, opening.lower))
    if not lips.sealed:
        nearest_edge = geodesics(skin.graph, edges.nearest_vertices)[1]
        in_mouth = lining & np.isin(nearest_edge, np.r_[lips.upper.nearest_vertices, lips.lower.nearest_vertices])
        shell.label(shell.skin_rows, joined_mouth_parts(skin, in_mouth, lips))
    lip_points = np.array([lips.upper.of(skin.vertices), lips.lower.of(skin.vertices)])
    loose = loose_mouth_parts(shell.pieces, shell.free, shell.front, lip_points)
    shell.label(loose != Part.STILL, loose[loose != Part.STILL])
    followers = follower_pieces(shell.pieces, shell.free, skin, edges, landmarks)
    shell.label(followers[shell.pieces.of_vertex], Part.FOLLOWER)
    return lining


def _between_lips(whole: TriangleMesh, landmarks: Floats) -> Bools:
    outline = Outline.of(landmarks, MOUTH)
    x = whole.vertices[:, 0].clip(outline.start[0], outline.end[0])
    gaps = whole.vertices - outline.at(x).mean(0)
    return norm(gaps * [0.6, 0.25, 1]) < 3.5


def _require_face_layout(landmarks: Floats) -> None:
    for opening in OPENINGS:
        outline = Outline.of(landmarks, opening)
        start, end, upper, lower = (LANDMARKS[row] for row in Outline.rows(opening))
        if outline.width < 2:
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
