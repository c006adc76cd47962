"""The mathematics of a split, by its answers."""

import numpy as np
import pytest
from scipy.spatial.transform import Rotation

from facewright.solver.arrays import norm, smoothstep, transformed
from facewright.solver.cache import Cache
from facewright.solver.geometry.triangle_mesh import TriangleMesh
from facewright.solver.scans.attribution import attributed, posed
from facewright.solver.scans.cells import Cells
from facewright.solver.scans.least_squares import departures
from facewright.solver.scans.mask_cycle import confined
from facewright.solver.scans.priors import Evidence, Priors
from facewright.solver.scans.registration.align import align
from facewright.solver.scans.settings import SplitSettings
from facewright.solver.scans.solve import solve_keys
from facewright.solver.scans.unlisted import unlisted_motion

SIDE = 61
X, Z = (axis.ravel() for axis in np.meshgrid(*[np.linspace(-45, 45, SIDE)] * 2))
CORNERS = np.arange(SIDE * SIDE).reshape(SIDE, SIDE)[:-1, :-1].reshape(-1, 1)
PLANE = TriangleMesh(np.c_[X, 0 * X, Z], (CORNERS + np.array([0, 1, SIDE + 1, 0, SIDE + 1, SIDE])).reshape(-1, 3))
ONES, UP = np.ones(len(X)), np.array([0, -1.0, 0])


def bump(x, width):
    return np.exp(-((X - x) ** 2 + Z**2) / width**2)


def test_motion_is_shared_by_variance_and_a_second_scan_decides():
    motion = np.array([[[4.0, 0, 0]], [[3, 0, 0]]])
    assert attributed(np.ones((1, 2)), np.array([[1.0], [3]]), motion[:1])[:, 0, 0] == pytest.approx([1, 3], abs=1e-4)
    both = np.array([[1.0, 1], [1, 0]])
    assert attributed(both, np.ones((2, 1)), motion)[:, 0, 0] == pytest.approx([3, 1], abs=1e-3)
    assert attributed(both, np.ones((2, 1)), motion, np.array([[1], [0]]))[:, 0, 0] == pytest.approx([2, 2], abs=1e-3)


@pytest.mark.parametrize("count", [3, 12, 13])
def test_as_many_scans_as_keys_settle_every_key(count):
    rng = np.random.default_rng(count)
    weights, keys = np.eye(count) + rng.uniform(0, 1 / count, (count, count)), rng.normal(0, 3, (count, 50, 3))
    assert attributed(weights, rng.uniform(0.5, 1, (count, 50)), posed(weights, keys)) == pytest.approx(keys, abs=0.01)


def test_scans_that_disagree_are_not_blamed_on_a_distant_key():
    weights, motion = np.array([[1.0, 0], [1, 1]]), np.array([[[10.0, 0, 0]], [[12, 0, 0]]])
    assert attributed(weights, np.array([[1.0], [1e-6]]), motion)[:, 0, 0] == pytest.approx([11, 0], abs=0.01)


@pytest.mark.parametrize("seed", range(4))
@pytest.mark.parametrize("scale", [1, 25.4])
def test_alignment_finds_the_still_part_whatever_the_pose(seed, scale):
    rng = np.random.default_rng(seed)
    rest = rng.normal(0, 50, (2000, 3))
    moved = rest + (rest[:, 2:] < -8) * np.array([0, 4, -15.0]) + rng.normal(0, 0.02, rest.shape)
    found = align(scale * Rotation.random(random_state=seed).apply(moved) + 300, rest, np.ones(len(rest)))
    placed = transformed(found.matrix, scale * Rotation.random(random_state=seed).apply(moved) + 300)
    assert norm(placed - moved).max() < 0.05


def test_a_separate_peak_of_motion_is_unlisted_and_a_keys_long_falloff_is_not():
    region = bump(-25, 6) > 0.1
    assert not unlisted_motion(PLANE, 10 * bump(-25, 40), region).any()
    found = unlisted_motion(PLANE, 10 * bump(-25, 10) + 4 * bump(25, 10), region)
    assert found[bump(25, 10) > 0.02].all() and not found[bump(-25, 10) > 0.02].any()


@pytest.mark.parametrize("cycles", [1, 2, 10])
def test_the_cycle_softens_a_hard_edge_and_keeps_the_inside(cycles):
    key = confined(PLANE, 5 * np.outer(X > 0, UP), (X > 0).astype(float), SplitSettings(cycles=cycles))
    heights = -key[:, 1].reshape(SIDE, SIDE)[SIDE // 2]
    assert not key[X <= 0].any() and norm(key)[X > 15] == pytest.approx(5, abs=0.01)
    assert np.abs(np.diff(heights)).max() < 1.5 and heights.max() < 5.3


@pytest.mark.parametrize("width", [0.1, 10, 30])
def test_halves_add_up_to_the_scan_without_a_ridge_whatever_their_masks(width):
    scan, left = np.outer(6 * bump(0, 25), UP), smoothstep(-width, width, X - 0.5)
    masks = np.array([left, 1 - left])
    priors = Priors(np.zeros(2), np.ones_like(masks), np.ones_like(masks), masks)
    evidence = Evidence(scan[None], ONES[None], np.zeros(1))
    keys = solve_keys(Cells(PLANE), np.ones((1, 2)), np.zeros((2, *scan.shape)), priors, evidence, SplitSettings())
    assert norm(keys.sum(0) - scan).max() < 0.03 and not keys[masks == 0].any()
    assert norm(keys[0] - left[:, None] * scan).mean() < 0.05


@pytest.mark.parametrize("term", ["displacement_weight", "gradient_weight", "laplacian_weight"])
def test_each_term_holds_what_it_names(term):
    """Alone and heavy, the gradient and the Laplacian reject a bump but let a shift of the whole sheet pass."""
    off = dict.fromkeys(["displacement_weight", "gradient_weight", "laplacian_weight"], 0)
    settings, weights = SplitSettings(scan_weight=1, **off | {term: 1000}), np.ones((1, 1))
    motion = np.outer(1 + bump(0, 8), UP)[None]
    found = -posed(weights, departures(Cells(PLANE), weights, ONES[None], ONES[None], motion, ONES[None], settings))
    assert np.ptp(found[0, :, 1]) < 0.05
    assert found[0, :, 1].mean() == pytest.approx(0 if term == "displacement_weight" else 1, abs=0.05)


def test_memory_repeats_a_stage_only_for_other_inputs():
    calls, memory = [], Cache()
    for values in ([1, 2], [1, 2], [1, 3]):
        memory.value("slot", lambda *inputs: calls.append(inputs), np.array(values), SplitSettings())
    assert [call[0].tolist() for call in calls] == [[1, 2], [1, 3]]
