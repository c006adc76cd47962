"""The priors, the noise gate and the wrap of a raw scan, on the sample's face."""

import numpy as np
import pytest
from support.faces import clean

from facewright.solver.arrays import norm
from facewright.solver.geometry.triangle_mesh import TriangleMesh
from facewright.solver.scans.cells import Cells
from facewright.solver.scans.priors import Evidence, fit_priors
from facewright.solver.scans.recipe import Recipe
from facewright.solver.scans.registration.raw import wrap_scan
from facewright.solver.scans.settings import MaskSettings, SplitSettings
from facewright.solver.scans.solve import solve_keys
from facewright.solver.steps import finish

FORWARD = np.array([0, -1, 0], np.float32)


@pytest.fixture(scope="module")
def face():
    return clean().anatomy.face


@pytest.fixture(scope="module")
def cells(face):
    return Cells(face.skin)


def bump(face, centre, radius):
    return np.exp(-((norm(face.skin.vertices - centre) / radius) ** 2)).astype(np.float32)[:, None] * FORWARD


def one_scan(face, cells, keys, motion, noise=0.01):
    """The priors and the solved keys, from a scan that holds each key once."""
    recipe = Recipe(("scan",), tuple("ab"[: len(keys)]), np.ones((1, len(keys))), ("row 1",))
    evidence = Evidence(motion[None], np.ones((1, len(motion)), np.float32), np.array([noise]))
    priors = fit_priors(face, cells, recipe, keys, evidence, np.ones(len(motion)), MaskSettings())
    return priors, solve_keys(cells, recipe.weights, keys, priors, evidence, SplitSettings())


def test_overlapping_keys_each_get_their_own_strength(face, cells):
    keys = 5 * np.array([bump(face, [40, 0, -40], 22), bump(face, [35, 0, -62], 22)])
    priors, solved = one_scan(face, cells, keys, 2 * keys[0] + 0.5 * keys[1])
    assert priors.gains == pytest.approx([2, 0.5], abs=0.05)
    assert norm(solved[1] - 0.5 * keys[1]).max() < 0.3


def test_a_key_that_the_actor_plays_wider_learns_a_wider_spread(face, cells):
    keys, centre = 5 * bump(face, [0, -15, 35], 12)[None], np.array([0, -15, 35])
    ring = np.abs(norm(face.skin.vertices - centre) - 35) < 4
    spreads = [one_scan(face, cells, keys, 5 * bump(face, centre, radius))[0].spreads[0] for radius in (12, 35)]
    assert np.median(spreads[1][ring] / spreads[0][ring]) > 3


def test_where_a_scan_shows_only_noise_its_key_is_exactly_still(face, cells):
    keys, true = 5 * bump(face, [0, -15, 35], 25)[None], 5 * bump(face, [0, -15, 35], 10)
    noise = np.random.default_rng(0).normal(0, 0.03, true.shape).astype(np.float32)
    priors, solved = one_scan(face, cells, keys, true + noise, noise=0.05)
    quiet = (priors.masks[0] > 0.9) & (norm(true) < 1e-3)
    assert quiet.sum() > 30 and np.mean(solved[0, quiet].any(1)) < 0.2


def test_most_of_a_raw_scans_wrinkle_is_kept_although_it_is_finer_than_the_cells(face, cells):
    skin, wrinkle = face.skin, 1.5 * bump(face, face.landmarks[-2] + [0, 12, 18], 3.5)
    scan = TriangleMesh(skin.vertices + wrinkle, skin.triangles)
    placed, _ = finish(wrap_scan(face, cells, scan, skin.vertices, np.zeros_like(wrinkle)))
    peak = norm(wrinkle).argmax()
    along = [motion[peak] @ skin.normals[peak] for motion in (placed - skin.vertices, wrinkle)]
    assert along[1] > 0.7 and 0.65 < along[0] / along[1] < 1.1
