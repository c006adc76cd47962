"""A reference's geometry as named arrays, and back with every size and index checked."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ...solver.anatomy.face import EDGE_POINTS, FOLLOWERS, OPENINGS, Face, Part
from ...solver.arrays import Floats, Ints
from ...solver.frame import LANDMARKS
from ...solver.geometry.proximity import SurfacePoints
from ...solver.head import Shapes
from ...solver.library.card import Card
from ...solver.library.reference import Reference
from ...solver.skinning.skeleton import Skeleton

Arrays = Mapping[str, NDArray[Any]]

# Offsets are quantised, so that they compress well. This step keeps teeth and eyes rigid to 0.004 mm.
_KEY_STEP = 1 / 256
FARTHEST = 1e4  # mm
_SKELETON = "skeleton_"


def packed(reference: Reference) -> dict[str, NDArray[Any]]:
    face, shapes, count = reference.face, reference.shapes, len(reference.face.vertices)
    steps = np.maximum(np.abs(shapes.deltas).max((1, 2), initial=0) / 32000, _KEY_STEP).astype(np.float32)
    arrays = {
        "vertices": face.vertices.astype(np.float32),
        "triangles": face.triangles.astype(np.int32),
        # Followers are not carried to a head, so the format has one number for all their kinds.
        "parts": np.where(np.isin(face.parts, FOLLOWERS), Part.FOLLOWER, face.parts).astype(np.uint8),
        "lining": face.lining,
        "ids": face.ids.astype(np.int32),
        "origins": (np.arange(count) if reference.origins is None else reference.origins).astype(np.int32),
        "landmarks": face.landmarks.astype(np.float32),
        "curve_names": np.array(list(face.curves), str),
        "curve_corners": np.array([curve.corners for curve in face.curves.values()], np.int32),
        "curve_weights": np.array([curve.weights for curve in face.curves.values()], np.float32),
        "key_rows": shapes.rows.astype(np.int32),
        "key_steps": steps,
        "key_offsets": np.rint(shapes.deltas / steps[:, None, None]).astype(np.int16).swapaxes(1, 2).copy(),
        "mask_names": np.array(list(reference.masks), str),
        "masks": np.rint(255 * np.reshape(list(reference.masks.values()), (-1, count)).clip(0, 1)).astype(np.uint8),
    }
    bones = reference.skeleton.arrays() if reference.skeleton else {}
    return arrays | {_SKELETON + name: array for name, array in bones.items()}


def unpacked(card: Card, arrays: Arrays) -> Reference:
    """Raises ValueError or KeyError if the arrays are not a reference."""
    face = _face(arrays, frozenset(card.sealed))
    count = len(face.vertices)
    rows = _indices(arrays, "key_rows", (-1,), count)
    if (np.diff(rows) <= 0).any():
        raise ValueError("key_rows is out of order")
    steps = _numbers(arrays, "key_steps", (len(card.keys),)).astype(np.float32)
    offsets = _array(arrays, "key_offsets", "i", (len(card.keys), 3, len(rows)))
    mask_names = _array(arrays, "mask_names", "U", (-1,)).tolist()
    masks = _array(arrays, "masks", "u", (len(mask_names), count)) / np.float32(255)
    bones = {name.removeprefix(_SKELETON): array for name, array in arrays.items() if name.startswith(_SKELETON)}
    if len(bones.get("names", ())) != card.bones:
        raise ValueError("the skeleton is not the one that the card lists")
    return Reference(
        card.name,
        face,
        Shapes(card.keys, rows, np.multiply(offsets.swapaxes(1, 2), steps[:, None, None], dtype=np.float32, order="C")),
        card.attributes,
        card.credit,
        dict(zip(mask_names, masks, strict=True)),
        Skeleton.from_arrays(bones, count) if bones else None,
        card.topology,
        _indices(arrays, "origins", (count,)),
    )


def _face(arrays: Arrays, sealed: frozenset[str]) -> Face:
    vertices, lining = _numbers(arrays, "vertices", (-1, 3)), _array(arrays, "lining", "b", (-1,))
    triangles = _indices(arrays, "triangles", (-1, 3), len(vertices))
    on_skin = triangles < len(lining)
    if len(lining) > len(vertices) or lining.all() or not on_skin.any() or (on_skin.any(1) != on_skin.all(1)).any():
        raise ValueError("the skin is not the first of the vertices")
    names = _array(arrays, "curve_names", "U", (-1,)).tolist()
    if not sealed <= OPENINGS.keys() or any(edge not in names for edges in OPENINGS.values() for edge in edges):
        raise ValueError("the edges of the lids and lips are incomplete")
    shape = (len(names), EDGE_POINTS, 3)
    corners, weights = _indices(arrays, "curve_corners", shape, len(lining)), _numbers(arrays, "curve_weights", shape)
    return Face(
        vertices=vertices,
        triangles=triangles,
        skin_count=len(lining),
        parts=_indices(arrays, "parts", (len(vertices),), len(Part)),
        lining=lining,
        ids=_indices(arrays, "ids", lining.shape),
        landmarks=_numbers(arrays, "landmarks", (len(LANDMARKS), 3)),
        curves=dict(zip(names, map(SurfacePoints, corners, weights), strict=True)),
        sealed=sealed,
    )


def _array(arrays: Arrays, name: str, kinds: str, shape: tuple[int, ...]) -> NDArray[Any]:
    """A size of -1 in `shape` may be anything."""
    array = arrays[name]
    fits = array.ndim == len(shape) and all(size in (-1, found) for size, found in zip(shape, array.shape, strict=True))
    if not fits or array.dtype.kind not in kinds:
        raise ValueError(f"{name} has the wrong size or type")
    return array


def _numbers(arrays: Arrays, name: str, shape: tuple[int, ...]) -> Floats:
    array = _array(arrays, name, "f", shape).astype(float)
    if not (np.abs(array) < FARTHEST).all():
        raise ValueError(f"{name} has numbers that are not finite or far too large")
    return array


def _indices(arrays: Arrays, name: str, shape: tuple[int, ...], count: int = 50_000_000) -> Ints:
    array = _array(arrays, name, "iu", shape).astype(int)
    if ((array < 0) | (array >= count)).any():
        raise ValueError(f"{name} points outside the mesh")
    return array
