"""Keys that lead with the corners of the mouth. Both lips take the same motion, so they stay as closed as they were."""

from ...solver.arrays import Floats
from .face import LIP_LINE, FaceFields
from .fields import along
from .lips import thinned

_BLEND = 24


def keys(face: FaceFields) -> dict[str, Floats]:
    return {
        "mouthSmileLeft": _one_sided(face, _smile(face), drag=2.2),
        "mouthFrownLeft": _one_sided(face, _frown(face), drag=0.4),
        "mouthDimpleLeft": _one_sided(face, _dimple(face), drag=1.1),
        "mouthStretchLeft": _one_sided(face, _stretch(face), drag=1.6),
        "mouthLeft": _sideways(face),
        "jawOpen+mouthSmileLeft": face.left_half(_laugh(face), _BLEND),
        "mouthSmileLeft+mouthStretchLeft": face.left_half(_grin(face), _BLEND),
    }


def _one_sided(face: FaceFields, both: Floats, drag: float) -> Floats:
    """One corner alone drags the middle of the mouth its way; in a pair, the two drags cancel."""
    dragged = along(face.patch(0, LIP_LINE, 36, 34), x=drag)
    return face.sparing_lids(face.sparing_nose(face.left_half(both, _BLEND) + dragged))


def _smile(face: FaceFields) -> Floats:
    """Zygomaticus major (AU 12): corners out, back and up in a round line, with the cheek heaped above them."""
    pulled = face.pull(
        52,
        lips=(0, 2.8, 2),
        lips_side=(4.2, 3.9, 3.4),
        corner=(7.4, 7.6, 9),
        beside_corner=(5.2, 4.6, 8.3),
        fold=(4.2, 1.4, 6.2),
        nose_wing=(2, 1, 2.6),
        nose_base=(0, 0.9, 0.6),
        cheek=(2.2, -2, 5),
        under_eye=(0.4, -1.2, 2.2),
        cheekbone=(1, -0.9, 2),
        cheek_side=(3, -0.4, 3.8),
        nose_side=(0.2, -0.2, 0.6),
        under_lip=(0, 1.6, 1.3),
        under_corner=(3, 3, 4),
        jowl=(1, 1, 2.4),
        chin=(0, 0.4, 0.7),
    )
    return pulled + thinned(face, upper=0.2, lower=0.16) + face.fold(top=1.3, bottom=2)


def _laugh(face: FaceFields) -> Floats:
    """An open jaw drags the corners down and in; a smile holds them up and out."""
    return face.sparing_nose(face.pull(40, lips=(0, 0, 1.6), corner=(1.4, 0, 1), nose_wing=(0, 0, 0), chin=(0, 0, 0)))


def _grin(face: FaceFields) -> Floats:
    """Trackers report a broad smile as a stretch too, which would flatten it into a grimace."""
    return face.sparing_nose(face.pull(46, lips=(0, -0.8, 0), corner=(-2.4, -1.4, 4), nose_wing=(0, 0, 0.5)))


def _frown(face: FaceFields) -> Floats:
    """Depressor anguli oris (AU 15)."""
    return face.pull(
        44,
        lips=(0, -0.5, -0.4),
        lips_side=(0.4, -0.1, -1.8),
        corner=(1.2, 1.3, -5.3),
        beside_corner=(0.9, 0.4, -4.4),
        fold=(0, 0.4, -2.2),
        nose_wing=(0, 0.1, -0.6),
        under_lip=(0, -0.6, 0.1),
        under_corner=(1.4, -1, -3.6),
        jowl=(0.7, -0.3, -1.6),
        chin=(0, 0, 0),
    )


def _dimple(face: FaceFields) -> Floats:
    """Buccinator (AU 14) tucks the corners back into the cheeks."""
    tucked = face.pull(
        40,
        lips=(0, 1.4, 0.1),
        lips_side=(2, 2.5, 0.4),
        corner=(4.2, 5.6, 1.3),
        beside_corner=(2.4, 2.4, 1),
        fold=(1.4, 0.4, 0.8),
        cheek_side=(1.2, -0.4, 0.3),
        under_corner=(1.2, 1.2, 0.7),
        nose_base=(0, 0.2, 0),
        chin=(0, 0, 0),
    )
    return tucked + thinned(face, upper=0.1, lower=0.1) + face.fold(top=0, bottom=1.2)


def _stretch(face: FaceFields) -> Floats:
    """Risorius and platysma (AU 20): wide, flat and a little down."""
    stretched = face.pull(
        50,
        lips=(0, 1.5, -0.9),
        lips_side=(3.2, 2.3, -1.4),
        corner=(6.2, 4.4, -2.4),
        beside_corner=(5, 2.8, -2.4),
        fold=(2, 1.2, -1.3),
        nose_wing=(0.7, 0.4, -0.4),
        cheek_side=(1.8, 0.6, -0.9),
        under_lip=(0, 1.2, -1),
        under_corner=(3.8, 2, -2.8),
        jowl=(2.6, 0.8, -2.4),
        chin=(0, 0.4, -0.5),
    )
    return stretched + thinned(face, upper=0.08, lower=0.1)


def _sideways(face: FaceFields) -> Floats:
    """The whole mouth slides round the teeth: the leading corner goes back and up, the trailing one comes forwards."""
    slide = face.patch(2, LIP_LINE, 78, 50)
    leading = face.x / 22
    moved = along(slide, x=10.5, back=0.9 + 4.6 * leading.clip(-1.6, 1.6), up=0.6 + 1.3 * leading.clip(-2, 2))
    heaped = along(face.patch(48, -54, 30, 34), x=1.4, back=-3, up=0.8)
    return face.sparing_lids(face.sparing_nose(moved + heaped, hold=0.7))
