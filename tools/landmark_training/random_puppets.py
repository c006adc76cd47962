"""Cartoon heads without anatomy: an egg with balls or dents for eyes and a groove for a mouth."""

import numpy as np
from numpy.random import Generator

from ...solver.arrays import Floats, smoothstep, transformed
from ...solver.frame import EYE_DISTANCE, face_frame
from .random_faces import Figure, relabelled
from .random_props import Mesh, ball, joined, lathe
from .random_styles import Style, restyled

_STYLE = Style(
    share=0,
    freedom=0.6,
    flattening=0,
    eye_width=(0.9, 1.15),
    eye_height=(0.85, 1.3),
    eye_bulge=(-5, 4),
    nose_size=(0.9, 1.1),
    nose_length=(0, 14),
    mouth_width=(0.8, 1.25),
    lip_height=(0.8, 1.2),
    muzzle=(-4, 22),
    jaw_width=(0.45, 1.3),
    jaw_start=(-100, -35),
    middle_length=(0.85, 1.15),
    chin_length=(0.6, 1.2),
)


def _ball(centre: Floats, radii: Floats | float) -> Mesh:
    points, triangles = ball(10)
    return points * radii + centre, triangles


def _egg(rng: Generator, chin: float) -> Mesh:
    """An egg-shaped mesh whose rings are denser towards the face."""
    angles = np.pi * np.interp(np.arange(65), [0, 50, 64], [0, 0.33, 1])
    points, triangles = lathe(np.sin(angles), -np.cos(angles), 110)
    power = rng.choice([2, 2, 2.5, 4])
    points /= np.linalg.norm(points, power, axis=1)[:, None]
    top = rng.uniform(45, 115)
    radii = np.array([rng.uniform(64, 100), rng.uniform(60, 90), (top - chin) / 2])
    return points * radii + [0, radii[1] - 10, (top + chin) / 2], triangles


def random_puppet(rng: Generator) -> Figure:
    mouth, half_width, smile = -rng.uniform(36, 82), rng.uniform(11, 34), rng.uniform(-2, 9)
    chin = mouth - rng.uniform(22, 50)
    vertices, triangles = _egg(rng, chin)
    x, y, z = np.abs(vertices[:, 0]), vertices[:, 1].copy(), vertices[:, 2]
    front = y < y.max() / 2

    def on_egg(across: float, up: float) -> Floats:
        return np.array([across, y[np.argmin(np.hypot(x - across, z - up) + 1e3 * ~front)], up])

    eye, size = on_egg(EYE_DISTANCE / 2, 0), rng.uniform(9, 24) * np.array([1, 0, rng.uniform(0.7, 1.3)])
    ring = np.hypot((x - eye[0]) / size[0], z / size[2])
    rim = rng.uniform(0, 6) * (rng.random() < 0.6)
    vertices[:, 1] += front * (
        rng.uniform(3, 12) * smoothstep(1.02, 0.85, ring) - rim * np.exp(-16 * (ring - 1.15) ** 2)
    )
    lids = [on_egg(eye[0] + size[0] * across, size[2] * up) for across, up in ((-1, 0), (1, 0), (0, 1), (0, -1))]
    lids = np.array(lids) - [0, 0.6 * rim, 0]
    parts = []
    if rng.random() < 0.85:
        points, faces = _ball(eye, size * rng.uniform(1, 1.1) + [0, size[0] * rng.uniform(0.15, 1), 0])
        points[:, 1] += (lids[1, 1] - lids[0, 1]) / (2 * size[0]) * (points[:, 0] - eye[0])
        parts += [(points * [hand, 1, 1], faces) for hand in (1, -1)]

    along, gap = np.minimum(x / half_width, 1.3), rng.choice([1.3, 1.3, 2.5, 5])
    off_line = z - mouth - smile * along**2
    groove = smoothstep(1.2, 0.6, np.hypot(along, off_line / gap))
    pout = rng.uniform(0, 5) * (rng.random() < 0.6)
    vertices[:, 1] += front * (rng.uniform(3, 14) * groove - pout * np.exp(-((off_line / 9) ** 2) - along**4))
    corner = on_egg(half_width, mouth + smile)
    lips = [on_egg(0, mouth + side * (gap - 0.7)) - [0, pout - 1, 0] for side in (1, -1)]

    nose = on_egg(0, mouth * rng.uniform(0.35, 0.65))
    if rng.random() < 0.55:
        radii = rng.uniform(4, min(16, 0.33 * -mouth)) * rng.uniform(0.8, 1.3, 3)
        parts.append(_ball(nose, radii))
        nose = nose - [0, radii[1], 0]
    if rng.random() < 0.5:
        ear = rng.uniform([x.max() - 15, 50, -20], [x.max() + 15, 80, 60])
        radii = rng.uniform([10, 5, 14], [40, 12, 40])
        parts += [_ball(ear * [hand, 1, 1], radii) for hand in (1, -1)]
    if rng.random() < 0.5:
        parts.append(_ball(np.array([0, 70, chin - 70]), rng.uniform([25, 25, 90], [110, 70, 110])))

    skin = vertices[front & (x < 3)]
    lowest = skin[np.argmin(skin[:, 1] + skin[:, 2] + 1e3 * (skin[:, 2] > mouth - 10))]
    landmarks = np.vstack([lids, lids * [-1, 1, 1], corner, corner * [-1, 1, 1], lips, nose, lowest])
    vertices, triangles = joined([(vertices, triangles), *parts])
    points = restyled(rng, np.vstack([vertices, landmarks]), landmarks, _STYLE)
    vertices, landmarks = np.split(transformed(face_frame(points[len(vertices) :]), points), [len(vertices)])
    return Figure(vertices, triangles, relabelled(vertices, landmarks))
