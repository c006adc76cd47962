"""From a scan as it comes to the motion that it shows on the face."""

from dataclasses import dataclass

import numpy as np

from ...anatomy.analysis import Anatomy
from ...arrays import TINY, Floats, Ints, norm, transformed
from ...errors import FacewrightError
from ...geometry.triangle_mesh import TriangleMesh
from ...head import Head
from ...steps import Steps
from ..cells import Cells
from .align import align, align_neutral, stillness
from .raw import wrap_scan
from .raw_alignment import LandmarkFinder, place_scan

# The stillest third of the skin must fit this well.
MAX_MISFIT = 2.0
# An actor's neutral may be this many times further from a head that is not theirs.
_NEUTRAL_SLACK = 2.5
# A wrap is no truer than this along the surface, however clean the scan.
_WRAP_NOISE = 0.12
_TEST_EDGES = 2000
# In the head's own vertex order, four edges in five keep their length within this factor.
_STRETCH = 1.4


@dataclass(frozen=True, eq=False)
class Scan:
    name: str
    meshes: Head


@dataclass(frozen=True, eq=False)
class Measured:
    """A scan over the face's vertices, without the head's own motion."""

    points: Floats  # (n, 3) in the face frame
    seen: Floats  # (n,) 0 where the scan does not show the face
    noise: float
    wrapped: bool


def measure(
    head: Head, anatomy: Anatomy, cells: Cells, scan: Scan, rest: Floats | None, pose: Floats, finder: LandmarkFinder
) -> Steps[Measured]:
    """Align the scan with `rest` (n, 3). `pose` (parts, n, 3) adds up to the motion that the recipe expects.

    With no `rest`, the scan is the actor's neutral, and is laid on the head.
    """
    face = anatomy.face
    skin = slice(face.skin_count)
    still = stillness(face.skin, cells.blurred(norm(pose[:, skin]).sum(0)[None])[0]) * ~face.lining
    rows = same_order(head, scan.meshes)[anatomy.head_vertices()]
    base = face.vertices if rest is None else rest
    if wrapped := (rows[skin] >= 0).mean() < 0.5:
        posed = TriangleMesh(base[skin] + pose[:, skin].sum(0), face.skin.triangles)
        placed, misfit = yield from place_scan(face, posed, still, scan.meshes, anatomy.to_face, finder)
        _require_aligned(scan, misfit / (_NEUTRAL_SLACK if rest is None else 1))
        points, seen = base.copy(), np.zeros(len(base))
        points[skin], seen[skin] = yield from wrap_scan(face, cells, placed, base[skin], pose[:, skin].sum(0))
        misfit = max(misfit, _WRAP_NOISE)
    else:
        points, seen = transformed(anatomy.to_face, scan.meshes.vertices[rows]), (rows >= 0).astype(float)
        misfit = 0.0
    if rest is None:
        points = transformed(align_neutral(points[skin], face.skin, seen[skin] * ~face.lining), points)
    elif not wrapped:
        matrix, misfit = align(points[skin], rest[skin], still * seen[skin])
        _require_aligned(scan, misfit)
        points = transformed(matrix, points)
    return Measured(np.where(seen[:, None] > 0, points, base).astype(np.float32), seen, misfit, wrapped)


def _require_aligned(scan: Scan, misfit: float) -> None:
    if not np.isfinite(misfit):
        raise FacewrightError(f'the scan "{scan.name}" cannot be aligned: no face like the head\'s was found in it')
    if misfit > MAX_MISFIT:
        raise FacewrightError(
            f'the scan "{scan.name}" cannot be aligned: where its keys leave the face still, it stays {misfit:.1f} mm'
            " from the neutral. If the head is not the actor's, add a neutral scan"
        )


def same_order(head: Head, scan: Head) -> Ints:
    """For each vertex of the head, its vertex in the scan; -1 on objects that the scan has no ordered copy of."""
    rows = np.full(len(head.vertices), -1)
    everything = slice(0, len(rows)), slice(0, len(scan.vertices))
    sizes = np.diff(head.starts)
    # Two eyeballs have the same order, so only a name can tell which is which.
    candidates = [
        (ours, theirs)
        for (name, ours), size in zip(head.spans(), sizes, strict=True)
        for other, theirs in scan.spans()
        if np.count_nonzero(sizes == size) == 1 or other == name or other.rpartition(".")[0] == name
    ]
    for ours, theirs in [*candidates, everything]:
        if (rows[ours] < 0).any() and _in_order(head, ours, scan.vertices[theirs]):
            rows[ours] = np.arange(theirs.start, theirs.stop)
    return rows


def _in_order(head: Head, span: slice, points: Floats) -> bool:
    edges = head.triangles[(span.start <= head.triangles[:, 0]) & (head.triangles[:, 0] < span.stop), :2]
    if len(points) != span.stop - span.start or not len(edges):
        return False
    a, b = edges[:: 1 + len(edges) // _TEST_EDGES].T
    ours, theirs = norm(head.vertices[a] - head.vertices[b]), norm(points[a - span.start] - points[b - span.start])
    stretch = np.log((theirs + TINY) / (ours + TINY))
    return bool(np.quantile(np.abs(stretch - np.median(stretch)), 0.8) < np.log(_STRETCH))
