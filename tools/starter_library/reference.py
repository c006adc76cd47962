"""MakeHuman heads as references: the average with its sculpted keys, and other shapes fitted from it."""

from collections.abc import Mapping
from dataclasses import replace

import numpy as np

from ...formats.models import part_model
from ...solver.anatomy.analysis import Anatomy, analyse, snapped_landmarks
from ...solver.anatomy.face import EDGE_POINTS, MOUTH, Face
from ...solver.arrays import Floats, Ints, norm
from ...solver.constraints.contacts import EdgeHandles
from ...solver.geometry.proximity import ProximityQuery, SurfacePoints
from ...solver.head import Head, Shapes
from ...solver.keys.poses import source_offsets
from ...solver.library.reference import Reference
from ...solver.skinning.skeleton import Skeleton
from ...solver.steps import finish
from ...solver.transfer.pipeline import transfer
from ...solver.wrap.correspondence import correspond
from .head import StarterHead, body_mirror, starter_head
from .shapes import AVERAGE, Shape
from .skeleton import starter_skeleton

CREDIT = "Head and bones by the MakeHuman community, keys by Facewright (CC0)"

# Model-labelled vertices of the body, from the centre line or the nose towards the character's left.
_HALF_OUTLINES = {
    "lip_outline_upper": (455, 7214, 7210, 7215, 7169, 11956, 7170, 7171, 7168, 7187),
    "lip_outline_lower": (492, 7241, 7235, 7166, 7165, 7186),
    "nose_base": (343, 7103, 7077, 7095, 11673),
    "jaw_line": (5171, 11781, 11780, 11779, 11834, 11903, 11904, 7455, 7456),
}
_LEFT_BROW = (7001, 6983, 6980, 6979, 6981, 6982, 7024)
_NOSE_BRIDGE = (132, 135, 163, 297)
_TOPOLOGY = "makehuman-head-1"
_RESTING_GAP = 0.05


def starter_anatomy(head: StarterHead) -> Anatomy:
    """With outlines, and landmarks on the traced edges."""
    anatomy = finish(
        analyse(
            Head(head.vertices, head.triangles, ("Head",), np.array([0, len(head.vertices)])),
            head.landmarks,
            part_model(),
        )
    )
    face, mirror = anatomy.face, body_mirror()
    paths = {name: [*mirror[list(half[:0:-1])], *half] for name, half in _HALF_OUTLINES.items()}
    paths |= {"brow.L": [*_LEFT_BROW], "brow.R": [*mirror[list(_LEFT_BROW[::-1])]], "nose_bridge": [*_NOSE_BRIDGE]}
    surface = ProximityQuery(face.skin.vertices, face.skin.triangles)

    def along(body_vertices: list[int]) -> SurfacePoints:
        points = face.vertices[anatomy.rows[np.searchsorted(head.body_rows, body_vertices)]]
        lengths = np.r_[0, np.cumsum(norm(np.diff(points, axis=0)))]
        even = np.linspace(0, lengths[-1], EDGE_POINTS)
        return surface.closest(np.stack([np.interp(even, lengths, axis) for axis in points.T], 1))[0]

    curves = {**face.curves, **{name: along(path) for name, path in paths.items()}}
    return replace(anatomy, face=replace(face, curves=curves, landmarks=snapped_landmarks(face)))


def starter_reference(name: str, poses: Mapping[str, Floats]) -> Reference:
    """`poses` are offsets of `starter_head()`, named as in any source."""
    anatomy = starter_anatomy(starter_head())
    origins = anatomy.head_vertices()
    return Reference(
        name,
        _with_closed_lips(anatomy.face),
        anatomy.shapes_on_face(Shapes.from_dense(source_offsets(poses))),
        AVERAGE.attributes,
        CREDIT,
        skeleton=_skeleton(None, origins),
        topology=_TOPOLOGY,
        origins=origins,
    )


def shaped_reference(average: Reference, shape: Shape) -> Reference:
    """The average's vertices in another shape, with that shape's own curves, and the keys transferred to it."""
    assert average.origins is not None
    body = shape.body_vertices()
    head = starter_head(body)
    own = starter_anatomy(head)
    in_average = np.full(len(head.vertices), -1)
    in_average[average.origins] = np.arange(len(average.face.vertices))
    rows = in_average[own.head_vertices()]
    curves = {name: SurfacePoints(rows[curve.corners], curve.weights) for name, curve in own.face.curves.items()}
    face = replace(average.face, vertices=head.vertices[average.origins], landmarks=own.face.landmarks, curves=curves)
    face = _with_closed_lips(face)
    shapes = finish(transfer(finish(correspond(average.face, face)), average.shapes, average.shapes.names))
    skeleton = _skeleton(body, average.origins)
    return replace(average, name=shape.name, face=face, shapes=shapes, attributes=shape.attributes, skeleton=skeleton)


def _skeleton(body_vertices: Floats | None, origins: Ints) -> Skeleton:
    skeleton = starter_skeleton(body_vertices)
    return replace(skeleton, weights=skeleton.weights[origins])


def _with_closed_lips(face: Face) -> Face:
    """MakeHuman's lips rest up to a millimetre apart."""
    handles, motion = EdgeHandles(face, MOUTH, 4), np.zeros((len(face.vertices), 1, 3), np.float32)
    for _ in range(4):
        gaps = np.subtract(*face.edges(MOUTH, face.vertices[:, None] + motion)) * [0, 0, 1]
        handles.change_gap(motion, -(gaps - _RESTING_GAP).clip(0))
    return replace(face, vertices=face.vertices + motion[:, 0])
