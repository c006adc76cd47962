"""Brows and forehead."""

from ...solver.arrays import Floats
from .face import FaceFields


def keys(face: FaceFields) -> dict[str, Floats]:
    return {
        "browInnerUp": face.sparing_lids(_inner_raise(face)),
        "browOuterUpLeft": face.left_half(face.sparing_lids(_outer_raise(face)), blend=16),
        "browDownLeft": face.left_half(face.sparing_lids(_knit(face), within=17), blend=14),
    }


def _inner_raise(face: FaceFields) -> Floats:
    """Frontalis, pars medialis (AU 1). Skin that rises follows the forehead's slope backwards."""
    return face.pull(
        52,
        glabella=(0, 0, 6.5),
        brow_head=(-0.4, -0.2, 8),
        brow_arch=(-0.4, -0.1, 3.3),
        brow_tail=(0, 0, 0.6),
        forehead=(0, 0.7, 4.4),
        forehead_side=(0, 0.4, 1.9),
        nose_root=(0, 0, 2),
        nose_side=(0, 0, 0.2),
        under_eye=(0, 0, 0),
    )


def _outer_raise(face: FaceFields) -> Floats:
    """Frontalis, pars lateralis (AU 2)."""
    return face.pull(
        50,
        glabella=(0, 0, 0.4),
        brow_head=(0, 0, 1.5),
        brow_arch=(0.2, 0, 5.8),
        brow_tail=(0.2, -0.2, 6.4),
        forehead=(0, 0.1, 0.6),
        forehead_side=(0, 1, 3.8),
        temple=(0, 0, 0.6),
        under_eye=(0, 0, 0),
        cheekbone=(0, 0, 0.3),
    )


def _knit(face: FaceFields) -> Floats:
    """Corrugator and procerus (AU 4): down, together, and bunched forwards."""
    return face.pull(
        50,
        glabella=(0, -1, -4.2),
        brow_head=(-3.2, -2.2, -5.8),
        brow_arch=(-2.8, -1.4, -5),
        brow_tail=(-1.4, -1.1, -2.6),
        forehead=(0, -0.5, -2),
        forehead_side=(-0.8, -0.7, -1.9),
        nose_root=(0, -0.7, -1.1),
        nose_side=(0, 0, 0),
        under_eye=(0, 0, 0),
    )
