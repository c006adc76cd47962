"""The landmarks of the one face in a head's meshes."""

from itertools import compress

import numpy as np

from ..anatomy.analysis import analyse
from ..anatomy.roles.model import PartModel
from ..arrays import Floats, Ints, norm
from ..errors import FacewrightError, quoted
from ..frame import LANDMARKS
from ..geometry.mesh import pieces
from ..geometry.triangle_mesh import TriangleMesh
from ..head import Head
from ..steps import Progress, Steps, within
from .detection import Detection
from .found import FoundLandmarks
from .model import LandmarkModel
from .search import PLAUSIBLE, only_sure, search, separate_faces

# Pixels of surface that a search may look at, where a face is some 400.
_WHOLE_BUDGET, _PART_BUDGET = 300_000, 100_000
_MOST_PARTS = 4
# Of a face's final score: below the first it is refused, and below the second other fits are tried.
_ACCEPTED, _BEYOND_DOUBT = 3.2, 4.85


def find_landmarks(head: Head, model: LandmarkModel) -> Steps[FoundLandmarks]:
    # The search works in float32, which is too coarse far from the origin.
    middle = head.vertices[head.triangles[len(head.triangles) // 2, 0]]
    mesh = TriangleMesh(head.vertices - middle, head.triangles)
    faces = yield from within(search(mesh, model, _WHOLE_BUDGET), 0, 0.7)
    # A helmet or a mane can hide a face from every side.
    for part in () if only_sure(faces) else _large_parts(head, mesh):
        faces = separate_faces([*faces, *(yield from within(search(part, model, _PART_BUDGET), 0.7, 0.9))])
    if len(sure := only_sure(faces)) > 1:
        raise several_heads([holder(head, face.landmarks + middle) for face in sure])
    yield Progress("Placing the landmarks", 0.9)
    face = _best_fit(faces[0], mesh, model) if faces else None
    if face is None or face.score < _ACCEPTED:
        raise FacewrightError(
            f"No face was found in {quoted(head.objects)}: select the head, "
            "or place its landmarks by hand (Place by Hand, or --landmarks)"
        )
    return FoundLandmarks(face.landmarks + middle, tuple(compress(LANDMARKS, face.doubtful)), rough=True)


def _best_fit(face: Detection, mesh: TriangleMesh, model: LandmarkModel) -> Detection:
    if face.score < _BEYOND_DOUBT:
        face = face.restarted(model)
    if face.doubtful.any():
        bare = face.refitted(model, face.without_occluders(mesh))
        face = bare if bare.spreads.mean() < face.spreads.mean() and bare.score > PLAUSIBLE else face
    return face.refitted(model)


def _large_parts(head: Head, mesh: TriangleMesh) -> list[TriangleMesh]:
    """The objects with most vertices or, of one object, its connected pieces."""
    owners = np.repeat(np.arange(len(head.objects)), np.diff(head.starts))
    part = owners if len(head.objects) > 1 else pieces(head.triangles, len(mesh))
    largest = np.argsort(-np.bincount(part), kind="stable")[:_MOST_PARTS]
    parts = [mesh.within(part == number)[1] for number in largest]
    return [part for part in parts if 0 < len(part.triangles) < len(mesh.triangles)]


def find_on_edges(
    head: Head, model: LandmarkModel, parts: PartModel, assigned: Ints | None = None
) -> Steps[FoundLandmarks]:
    """The landmarks that rigging would report. Where the edges cannot be traced, rough ones that are all doubtful."""
    found = yield from within(find_landmarks(head, model), 0, 0.5)
    try:
        anatomy = yield from within(analyse(head, found.points, parts, assigned, rough=True), 0.5, 1)
    except FacewrightError:
        return FoundLandmarks(found.points, LANDMARKS)
    return FoundLandmarks(anatomy.world_landmarks, found.doubtful)


def holder(head: Head, landmarks: Floats) -> str:
    """The object that lies nearest to all the landmarks: the skin."""
    spans = [(name, head.vertices[span]) for name, span in head.spans() if span.stop > span.start]
    return min(spans, key=lambda span: sum(norm(span[1] - point).min() for point in landmarks))[0]


def several_heads(holders: list[str]) -> FacewrightError:
    remedy = "select one" if len(set(holders)) == len(holders) else "separate them, or place one's landmarks by hand"
    return FacewrightError(f"There are {len(holders)} heads, in {quoted(sorted(set(holders)))}: {remedy}")
