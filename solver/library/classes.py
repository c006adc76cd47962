"""The classes of a face and its features, from the proportions of its profile."""

import numpy as np

from ..arrays import TINY, Floats, norm
from ..frame import LANDMARK
from .profile import ROWS

# Eyes to chin, and the widths at the temples, the jaw's corners and the chin, over the width at the cheekbones.
_FACE_SHAPES = {
    "oval": (0.80, 0.92, 0.86, 0.47),
    "round": (0.74, 0.87, 0.86, 0.46),
    "square": (0.82, 0.92, 0.94, 0.52),
    "triangular": (0.82, 0.87, 1.00, 0.51),
    "heart": (0.77, 0.92, 0.80, 0.40),
}
_ROUND_EYE = 0.33  # mean height of the opening over its width
_HIGH_BRIDGE = 15.0  # mm in front of the eyes' inner corners
_POINTED_TIP = 0.33  # how far the tip stands out from its sides, over the distance between them
_POUT = 6.5  # mm in front of the line from the nose to the fold of the chin
_SMALL_MOUTH, _ROUND_MOUTH = 42.0, 0.41  # width in mm; height over width


def classify(profiles: Floats) -> list[dict[str, str]]:
    """For each of the profiles (r, points, 3): its `face`, `eyes`, `nose_bridge`, `nose_tip` and `lips`."""

    def points(name: str) -> Floats:
        return profiles[:, ROWS[name]]

    def width(name: str) -> Floats:
        return norm(points(name)[:, 0] - points(name)[:, -1]) + TINY

    def depth(name: str, which: slice = slice(None)) -> Floats:
        return points(name)[:, which, 1].mean(1)

    def roundness(upper: str, lower: str, which: slice) -> Floats:
        return (points(upper) - points(lower))[:, which, 2].mean(1) / width(upper)

    landmarks = points("landmarks")
    sizes = np.stack([-landmarks[:, LANDMARK["chin"], 2], *map(width, ("temple", "jaw_corner", "chin_side"))], 1)
    unlike = norm((sizes / width("cheekbone")[:, None])[:, None] - np.array(list(_FACE_SHAPES.values())))
    eyes = np.mean([roundness(f"lid_upper.{side}", f"lid_lower.{side}", slice(1, -1)) for side in "LR"], 0)
    corners = landmarks[:, [LANDMARK["eye_inner.L"], LANDMARK["eye_inner.R"]], 1].mean(1)
    tip = (depth("tip_side") - landmarks[:, LANDMARK["nose_tip"], 1]) / width("tip_side")
    pout = (depth("nose_base", slice(4, 5)) + depth("chin_fold") - depth("upper_lip") - depth("lower_lip")) / 2
    small = width("lip_upper") < _SMALL_MOUTH
    small &= roundness("lip_outline_upper", "lip_outline_lower", slice(3, 6)) > _ROUND_MOUTH
    classes = {
        "face": np.array(list(_FACE_SHAPES))[unlike.argmin(1)],
        "eyes": np.where(eyes > _ROUND_EYE, "round", "triangular"),
        "nose_bridge": np.where(corners - depth("nose_bridge", slice(1, 3)) > _HIGH_BRIDGE, "high", "low"),
        "nose_tip": np.where(tip > _POINTED_TIP, "triangular", "round"),
        "lips": np.where(small, "small", np.where(pout > _POUT, "pouting", "standard")),
    }
    return [dict(zip(classes, row, strict=True)) for row in np.stack(list(classes.values()), 1).tolist()]
