"""The mirror map finds each vertex's opposite, and keeps surfaces that touch apart."""

import numpy as np
import pytest

from facewright.solver.geometry.mirror import FLIP, mirror_map

COLUMNS, ROWS = 41, 21


def slit_sheet():
    """A sheet, 2 mm a cell, cut along the middle of its centre row. Returns the two lips' vertices too."""
    x, z = np.meshgrid(np.linspace(-40, 40, COLUMNS), np.linspace(-20, 20, ROWS))
    vertices = np.c_[x.ravel(), x.ravel() ** 2 / 100, z.ravel()]
    index = np.arange(len(vertices)).reshape(ROWS, COLUMNS)
    quads = np.stack([index[:-1, :-1], index[:-1, 1:], index[1:, 1:], index[1:, :-1]], -1)
    lower = index[ROWS // 2, 8:-8]
    upper = len(vertices) + np.arange(len(lower))
    renamed = index.ravel().copy()
    renamed[lower] = upper
    quads[ROWS // 2] = renamed[quads[ROWS // 2]]
    return np.r_[vertices, vertices[lower]], quads[..., [0, 1, 2, 0, 2, 3]].reshape(-1, 3), upper, lower


def test_a_symmetric_mesh_maps_vertex_to_vertex_whatever_its_diagonals():
    vertices, triangles, upper, _ = slit_sheet()
    opposite = mirror_map(vertices, triangles)
    assert opposite.of(vertices) == pytest.approx(vertices * FLIP, abs=1e-6)
    assert opposite.of(np.arange(len(vertices)))[upper] == pytest.approx(upper[::-1])


@pytest.mark.parametrize("seed", range(3))
def test_touching_lips_keep_their_sides_on_a_crooked_mesh(seed):
    vertices, triangles, upper, lower = slit_sheet()
    tilt = np.random.default_rng(seed).uniform(0.02, 0.05, 3)
    crooked = vertices + vertices[:, :1] * tilt + [1, 0, 0]
    guides = [(0, COLUMNS - 1), (ROWS * COLUMNS - COLUMNS, ROWS * COLUMNS - 1), (upper[0], upper[-1])]
    opposite = mirror_map(crooked, triangles, crooked[np.r_[guides, np.flip(guides, 1)]])
    on_upper, on_lower = (opposite.of(np.isin(np.arange(len(vertices)), lip).astype(float)) for lip in (upper, lower))
    assert on_upper[lower[2:-2]].max() == on_lower[upper[2:-2]].max() == 0
    assert on_upper[upper[2:-2]].min() > 0.5
    assert np.abs(opposite.of(vertices) - vertices * FLIP).mean() < 0.4


def test_a_vertex_without_faces_is_mirrored_too():
    vertices, triangles, _, _ = slit_sheet()
    vertices = np.r_[vertices, [[10, -30, 0], [-10, -30, 0]]]
    assert mirror_map(vertices, triangles).of(vertices)[-2:] == pytest.approx(vertices[[-1, -2]])
