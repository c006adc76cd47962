"""Warps that turn a real face into an artist's: each feature resized, flattened or pushed out, and new proportions."""

from dataclasses import dataclass

import numpy as np
from numpy.random import Generator
from numpy.typing import ArrayLike

from ...solver.arrays import Floats, smoothstep
from ...solver.frame import LANDMARK, eye_centre

Range = tuple[float, float]


@dataclass(frozen=True)
class Style:
    """Ranges of factors, but for those marked as millimetres."""

    share: float
    freedom: float = 1.0  # scales the lesser changes
    flattening: float = 0.4  # the chance for each of the nose, the lips and the eye sockets
    flatness: Range = (0.3, 0.95)
    eye_width: Range = (0.7, 1.9)
    eye_height: Range = (0.9, 2.8)  # on top of the width's factor
    eye_bulge: Range = (-5, 13)  # mm
    nose_size: Range = (0.5, 1.8)
    nose_length: Range = (-4, 22)  # mm
    mouth_width: Range = (0.5, 1.9)
    lip_height: Range = (0.4, 1.5)
    muzzle: Range = (-6, 10)  # mm
    jaw_width: Range = (0.6, 1.35)
    jaw_start: Range = (-110, -90)  # mm: where the width's change is complete
    middle_length: Range = (0.6, 1.25)
    chin_length: Range = (0.5, 1.45)


REAL = Style(
    share=0.45,
    freedom=0.3,
    flattening=0.06,
    eye_width=(0.85, 1.25),
    eye_height=(0.95, 1.45),
    eye_bulge=(-2, 3),
    nose_size=(0.85, 1.2),
    nose_length=(-3, 10),
    mouth_width=(0.78, 1.22),
    lip_height=(0.7, 1.15),
    muzzle=(-3, 4),
    jaw_width=(0.86, 1.1),
    middle_length=(0.85, 1.1),
    chin_length=(0.82, 1.15),
)
ANIME = Style(
    share=0.17,
    freedom=0.4,
    flattening=1.0,
    flatness=(0.75, 0.99),
    eye_width=(1.1, 1.8),
    eye_height=(1.3, 2.6),
    eye_bulge=(-7, 1),
    nose_size=(0.3, 0.7),
    nose_length=(0, 9),
    mouth_width=(0.35, 0.95),
    lip_height=(0.25, 0.8),
    muzzle=(-3, 5),
    jaw_width=(0.68, 1.05),
    middle_length=(0.55, 0.95),
    chin_length=(0.45, 0.85),
)
CREATURE = Style(
    share=0.12,
    eye_width=(0.9, 1.7),
    eye_height=(1.4, 2.8),
    eye_bulge=(0, 14),
    nose_length=(-5, 12),
    muzzle=(3, 35),
    jaw_width=(0.4, 1.1),
    jaw_start=(-70, -38),
    middle_length=(0.7, 1.4),
    chin_length=(0.35, 1.0),
)
_STYLES = (REAL, ANIME, CREATURE, Style(share=0.26))


def random_style(rng: Generator) -> Style:
    return _STYLES[rng.choice(len(_STYLES), p=[style.share for style in _STYLES])]


def restyled(rng: Generator, points: Floats, landmarks: Floats, style: Style) -> Floats:
    """Points in the face frame, warped about these landmarks."""
    points = _new_features(rng, _flattened(rng, points, landmarks, style), landmarks, style)
    return _lumpy(rng, _new_proportions(rng, points, landmarks, style), style)


def _factor(rng: Generator, bounds: Range, power: float = 1.0) -> float:
    return float(np.exp(power * rng.uniform(*np.log(bounds))))


def _bell(points: Floats, centre: ArrayLike, radii: ArrayLike) -> Floats:
    """A Gaussian on both sides of the face."""
    offsets = (np.c_[np.abs(points[:, 0]), points[:, 1:]] - centre) / radii
    return np.exp(-np.einsum("ni,ni->n", offsets, offsets))


def _stretched(offsets: Floats, factor: float, core: float) -> Floats:
    """The motion that scales what lies within `core` and carries the rest along."""
    return (factor - 1) * core * np.tanh(offsets / core)


def _flattened(rng: Generator, points: Floats, landmarks: Floats, style: Style) -> Floats:
    """Press the nose, the lips and the eye sockets towards an egg, keeping what is in front in front."""
    x, y, z = points.T
    nose, lips = landmarks[LANDMARK["nose_tip"]], landmarks[LANDMARK["lip_upper"]]
    kept = np.ones(len(points))
    for centre, radii in ((nose, (26, np.inf, 30)), (lips, (34, np.inf, 22)), ((30, 0, 4), (28, np.inf, 22))):
        if rng.random() < style.flattening:
            kept = np.minimum(
                kept, 1 - rng.uniform(*style.flatness) * np.minimum(1.8 * _bell(points, centre, radii), 1)
            )
    egg = np.interp(z, [-110, lips[2], nose[2], 0, 40], [-8, -14, -15, -9, -11]) + 0.007 * x**2
    return np.c_[x, y - (1 - kept) * np.minimum(y - egg, 9), z]


def _new_features(rng: Generator, points: Floats, landmarks: Floats, style: Style) -> Floats:
    eye, nose, lips = eye_centre(landmarks, "L"), landmarks[LANDMARK["nose_tip"]], landmarks[LANDMARK["lip_upper"]]
    x, y, z = np.abs(points[:, 0]), points[:, 1], points[:, 2]

    near, wide = _bell(points, eye, (34, 60, 34)) * smoothstep(0, 16, x), _factor(rng, style.eye_width)
    slant = style.freedom * rng.normal(0.03, 0.15) * (x - eye[0])
    dx = _stretched(x - eye[0], wide, 11) * near
    dz = (_stretched(z - eye[2], wide * _factor(rng, style.eye_height), 5) + slant) * near
    dy = -rng.uniform(*style.eye_bulge) * _bell(points, eye, (17, 40, rng.uniform(8, 15)))
    dy -= style.freedom * rng.uniform(-3, 9) * _bell(points, eye + np.array([-5, 0, 20]), (28, 40, 9))

    near, smile = _bell(points, lips, (55, 60, 24)), style.freedom * rng.normal(0, 4) * np.minimum(x / 22, 1.5) ** 2
    dx += _stretched(x, _factor(rng, style.mouth_width), 22) * near
    dz += (_stretched(z - lips[2], _factor(rng, style.lip_height), 8) + smile) * near
    dy -= rng.uniform(*style.muzzle) * _bell(points, lips + np.array([0, 0, 5]), (45, 70, 42))

    near, size = _bell(points, nose, (22, 26, 20)), _factor(rng, style.nose_size)
    dx += _stretched(x, size, 12) * near
    dz += (_stretched(z - nose[2], size**0.7, 10) - style.freedom * rng.normal(0, 4)) * near
    tip = (13 * size + 3, 26, 11 * size + 6)
    dy -= np.interp(rng.random() ** 2, [0, 1], style.nose_length) * _bell(points, nose, tip)
    return np.c_[(x + dx) * np.sign(points[:, 0]), y + dy, z + dz]


def _new_proportions(rng: Generator, points: Floats, landmarks: Floats, style: Style) -> Floats:
    x, y, z = points.T
    mouth, freedom = landmarks[LANDMARK["lip_upper"], 2], style.freedom
    jaw = smoothstep(-20, rng.uniform(*style.jaw_start), z) * smoothstep(-190, -130, z)
    x = x * (1 + (_factor(rng, style.jaw_width) - 1) * jaw)
    x = x + (_factor(rng, (0.7, 1.5), freedom) - 1) * (x - x.clip(-45, 45)).clip(-40, 40)
    x = x + (_factor(rng, (0.75, 1.35), freedom) - 1) * x.clip(-18, 18)
    chin = (_factor(rng, style.chin_length) - 1) * (z - mouth).clip(-50, 0)
    z = z + chin + (_factor(rng, style.middle_length) - 1) * (z + 10).clip(mouth + 10, 0)
    z = z + (_factor(rng, (0.6, 1.5), freedom) - 1) * (z - 15).clip(0)
    bend = rng.normal(0, 0.003) * x.clip(-70, 70) ** 2 + rng.normal(0, 0.15) * (z + 55).clip(-60, 0)
    return np.c_[x, y * _factor(rng, (0.7, 1.3), freedom) + freedom * bend, z]


def _lumpy(rng: Generator, points: Floats, style: Style) -> Floats:
    for _ in range(8):
        centre, radius = rng.uniform([0, -30, -120], [70, 30, 50]), rng.uniform(14, 50)
        push = rng.normal(0, radius * (0.035 + 0.06 * style.freedom), 3) * _bell(points, centre, radius)[:, None]
        push[:, 0] *= np.tanh(points[:, 0] / 20)
        if rng.random() < 0.12:
            push *= smoothstep(-20, 20, rng.choice([-1, 1]) * points[:, :1])
        points = points + push
    return points
