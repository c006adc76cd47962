"""Keys of the lips themselves. No slider narrows the gap between them, and a corrective only takes back part of one."""

import numpy as np

from ...solver.arrays import Floats, smoothstep
from .face import LIP_LINE, MOUTH_CORNER, FaceFields
from .fields import Knots, along, bell, curve

# By distance from the lip line: how far skin moves when the red of a lip is squeezed by its whole height.
_SQUEEZE = {0.6: 0, 5: 4.4, 10: 8, 15: 6.6, 24: 2, 34: 0}
# The same for how much of a push on the red of a lip the skin takes.
_RED = {0: 1, 4: 1, 10: 0.55, 17: 0.05, 24: 0}
_RIM = {0: 1, 4: 0.85, 11: 0.3, 21: 0}
_SHRUG_FOLLOW = 0.45


def keys(face: FaceFields) -> dict[str, Floats]:
    poses = {
        "mouthPucker": _pucker(face),
        "mouthFunnel": _funnel(face),
        # The lips gather before they part. Trackers report this much funnel on a closed mouth at rest.
        "mouthFunnel@20": 0.2 * (_funnel(face) - 0.75 * _parted(face)),
        "mouthRollUpper": _roll_upper(face),
        "mouthRollLower": _roll_lower(face),
        "mouthShrugUpper": _shrug_upper(face),
        "mouthShrugLower": _shrug_lower(face),
        "mouthPressLeft": face.left_half(_press(face), blend=20),
        "mouthUpperUpLeft": face.left_half(_upper_up(face), blend=18),
        "mouthLowerDownLeft": face.left_half(_lower_down(face), blend=20),
        # Each of these narrows the mouth, and the corners cannot come together twice.
        "jawOpen+mouthPucker": _eased(face, 3.2),
        "jawOpen+mouthFunnel": _eased(face, 2.6),
        "mouthFunnel+mouthPucker": _eased(face, 5, back=3.6) - 0.3 * _parted(face),
        "mouthShrugLower+mouthShrugUpper": _closing_up(face, _upper_pout(face), 1 - _SHRUG_FOLLOW),
        "mouthShrugLower+mouthUpperUpLeft": face.left_half(_closing_up(face, _upper_lift(face), 1), blend=18),
    }
    return {name: face.sparing_lids(offsets) for name, offsets in poses.items()}


def thinned(face: FaceFields, upper: float, lower: float) -> Floats:
    """Squeeze the red of each lip towards the lip line by these fractions of its height; negative ones fill it out."""
    fractions = np.where(face.above_lips > 0, -upper, lower)
    return face.sparing_nose(along(_on_lips(face, _SQUEEZE), up=fractions), hold=1)


def _on_lips(face: FaceFields, profile: Knots) -> Floats:
    """Weights that follow `profile` away from the lip line, and fade beyond the corners."""
    towards_corner = bell(face.across / (1.75 * MOUTH_CORNER))
    return face.flesh * towards_corner * curve(np.abs(face.above_lips), profile)


def _pushed(face: FaceFields, profile: Knots, upper: float, lower: float) -> Floats:
    """Move each lip back by its own amount."""
    back = lower + (upper - lower) * face.upper_weight()
    return face.sparing_nose(along(_on_lips(face, profile), back=back), hold=1)


def _pucker(face: FaceFields) -> Floats:
    """Incisivii (AU 18): a small, full, closed kiss."""
    gathered = face.pull(
        52,
        lips=(0, -6.4, 0.3),
        lips_side=(-4, -6.8, 0.3),
        corner=(-8.2, -7.2, 0.2),
        beside_corner=(-6.4, -4, 0),
        fold=(-3.4, -2, -1),
        nose_wing=(-1, -0.7, -0.6),
        nose_base=(0, -1.4, -0.4),
        cheek=(-1, 0, -0.7),
        cheek_side=(-2.4, 0, -0.2),
        under_lip=(0, -3, 1),
        under_corner=(-3.8, -2.8, 1.2),
        jowl=(-1.2, -0.3, 0.4),
        chin=(0, -0.3, 0.7),
    )
    return face.sparing_nose(gathered) + thinned(face, upper=-0.28, lower=-0.2) + _pushed(face, _RIM, -2, -2.6)


def _funnel(face: FaceFields) -> Floats:
    """Orbicularis oris (AU 22) turns both lips outwards round an O."""
    gathered = face.pull(
        50,
        lips=(0, -4, -0.7),
        lips_side=(-3.6, -4.6, -0.4),
        corner=(-7.8, -5.6, 0.1),
        beside_corner=(-5.6, -3, -0.4),
        fold=(-2.4, -1.4, -0.6),
        nose_wing=(-0.6, -0.4, -0.2),
        nose_base=(0, -0.8, 0),
        cheek_side=(-1.7, 0, -0.3),
        under_lip=(0, -1.2, 0),
        under_corner=(-2.6, -1.8, -0.2),
        chin=(0, 0, 0),
    )
    return face.sparing_nose(gathered) + _parted(face) + thinned(face, -0.14, -0.1) + _pushed(face, _RIM, -2.6, -3.6)


def _parted(face: FaceFields) -> Floats:
    """The opening of a funnel."""
    near_lips = smoothstep(44, 18, np.abs(face.across)) * curve(
        np.abs(face.above_lips), {0: 1, 9: 0.8, 19: 0.25, 32: 0}
    )
    return face.sparing_nose(along(face.flesh * near_lips, up=-5.5 + 10 * face.upper_weight()))


def _eased(face: FaceFields, outwards: float, back: float = 0) -> Floats:
    return face.sparing_nose(face.pull(46, lips=(0, back, 0), corner=(outwards, back + outwards / 3, 0)))


def _press(face: FaceFields) -> Floats:
    """AU 24: the lips thin against each other, and the skin beyond them bulges a little."""
    firm = face.pull(34, lips=(0, 0, 0.5), corner=(0.6, 1.4, 0.5), under_lip=(0, -0.9, 1), chin=(0, -0.3, 0.8))
    return firm + thinned(face, upper=0.34, lower=0.38) + _pushed(face, {0: 0.7, 5: 1, 11: 0.4, 18: 0}, 1.9, 1.9)


def _roll_upper(face: FaceFields) -> Floats:
    """The upper half of AU 28: the red of the lip turns in over the teeth."""
    drawn_down = along(face.patch(0, LIP_LINE + 2, 40, 26), up=-1)
    return drawn_down + thinned(face, upper=0.62, lower=0) + _pushed(face, _RED, 4.8, 0.3)


def _roll_lower(face: FaceFields) -> Floats:
    drawn_up = along(face.patch(0, LIP_LINE - 6, 42, 36), up=1.2)
    return drawn_up + thinned(face, upper=0, lower=0.62) + _pushed(face, _RED, 0.3, 5.2)


def _upper_pout(face: FaceFields) -> Floats:
    lifted = face.pull(36, lips=(0, -1.9, 3), corner=(-0.2, -0.6, 1.4), nose_base=(0, -0.8, 1.3), fold=(0, -0.5, 1))
    return face.sparing_nose(lifted, hold=0.5)


def _shrug_upper(face: FaceFields) -> Floats:
    """The upper lip rises and pouts, as it does over a raised chin."""
    return _upper_pout(face) * (_SHRUG_FOLLOW + (1 - _SHRUG_FOLLOW) * face.upper_weight())[:, None]


def _closing_up(face: FaceFields, lift: Floats, fraction: float) -> Floats:
    """Pushed by the chin, the lower lip makes up the `fraction` of the upper lip's `lift` that it had not followed."""
    return along(1 - face.upper_weight(), up=fraction * lift[:, 2])


def _shrug_lower(face: FaceFields) -> Floats:
    """Mentalis (AU 17): the chin bunches and pushes the lower lip up and out, against the upper."""
    raised = face.pull(
        40,
        lips=(0, -1.6, 3),
        lips_side=(0, -1.3, 2.3),
        corner=(0, -0.4, 0.4),
        nose_base=(0, -0.3, 0.3),
        under_lip=(0, -2.8, 4.4),
        under_corner=(-0.6, -1.1, 1.9),
        chin=(0, -2.2, 4.8),
    )
    return face.sparing_nose(raised) + _pushed(face, _RIM, 0, -1.8)


def _upper_lift(face: FaceFields) -> Floats:
    return face.pull(
        40,
        lips=(0, -0.5, 5.8),
        lips_side=(0.4, -0.7, 6.2),
        corner=(0.6, -0.3, 3.6),
        nose_base=(0, -0.3, 1.9),
        nose_wing=(0.8, -0.4, 3),
        fold=(0.6, -1.6, 3.6),
        cheek=(0.2, -1.2, 1.8),
        nose_side=(0, -0.4, 0.9),
        nose_tip=(0, 0, 0.5),
    )


def _upper_up(face: FaceFields) -> Floats:
    """Levator labii superioris (AU 10) bares the upper teeth."""
    return _upper_lift(face) * face.upper_weight()[:, None] + face.fold(top=1.2, bottom=0)


def _lower_down(face: FaceFields) -> Floats:
    """Depressor labii inferioris (AU 16) bares the lower teeth."""
    lowered = face.pull(
        42,
        lips=(0, -1.3, -6.4),
        lips_side=(0.7, -1, -5.6),
        corner=(0.9, 0.3, -1.8),
        under_lip=(0, -1.5, -4.2),
        under_corner=(1, -0.7, -2.8),
        chin=(0, -0.2, -1.3),
    )
    return lowered * (1 - face.upper_weight())[:, None]
