"""Cheeks and nose."""

from ...solver.arrays import Floats, smoothstep
from .eyes import Lids, blink_corrective, moved_lids
from .face import FaceFields
from .fields import along

_RAISED_LID = Lids(upper=0, lower=0.18)


def keys(face: FaceFields) -> dict[str, Floats]:
    return {
        "cheekPuff": _puff(face),
        "cheekSquintLeft": face.left_half(_raise(face), blend=12) + moved_lids(face, _RAISED_LID),
        "eyeBlinkLeft+cheekSquintLeft": blink_corrective(face, _RAISED_LID),
        "noseSneerLeft": face.left_half(_sneer(face), blend=14),
    }


def _puff(face: FaceFields) -> Floats:
    """Air behind the cheeks and both lips (AU 34), with the lips drawn tight to hold it."""
    cheeks = face.swell(45, -65, 40, 44, by=(8.5, -7, 0))
    behind_lips = along(face.patch(0, -53, 42, 17), back=-3) + along(face.patch(0, -83, 44, 20), back=-4)
    tight = face.pull(34, lips=(0, -1.8, 0), corner=(-3.4, 0.2, 0))
    return face.sparing_lids(face.sparing_nose(cheeks + behind_lips + tight, hold=0.95))


def _raise(face: FaceFields) -> Floats:
    """The outer ring of orbicularis oculi (AU 6) lifts the cheek towards the eye."""
    lifted = face.pull(
        46,
        under_eye=(-0.3, -1.4, 3.2),
        cheekbone=(0, -1.5, 3.4),
        cheek=(0.7, -2.1, 4.4),
        fold=(0.6, -0.4, 2.4),
        corner=(0.3, 0.2, 1),
        cheek_side=(0.2, 0, 1.4),
        nose_side=(0, -0.2, 0.7),
        nose_tip=(0, 0, 0),
        lips=(0, 0, 0.1),
        brow_arch=(0, 0, -0.2),
        brow_tail=(-0.2, -0.2, -0.5),
    )
    return face.sparing_lids(lifted + face.fold(top=0.8, bottom=0.2), within=13)


def _sneer(face: FaceFields) -> Floats:
    """Levator labii superioris alaeque nasi (AU 9): the nose's wing and the upper lip rise, the brow's head sinks."""
    wrinkled = face.pull(
        36,
        nose_wing=(1, 0.2, 5.6),
        nose_side=(-0.5, -1.4, 4),
        nose_tip=(0, 0.4, 1.5),
        nose_base=(0, 0.2, 2.2),
        fold=(0, -0.8, 3.4),
        cheek=(-0.6, -1.3, 2.8),
        under_eye=(-0.6, -0.7, 1.7),
        lips=(0, -0.4, 2.3),
        lips_side=(0, -0.5, 2.7),
        corner=(0, -0.2, 1.5),
        nose_root=(0, -1, -0.2),
        glabella=(0, -0.9, -2),
        brow_head=(-0.8, -0.9, -2.2),
    )
    with_upper_lip = 1 - (1 - face.upper_weight()) * smoothstep(-40, -55, face.z)
    return face.sparing_lids(wrinkled * with_upper_lip[:, None] + face.fold(top=1.3, bottom=0), within=13)
