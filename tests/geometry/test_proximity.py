"""Closest points and ICP matches, against brute force and hand-worked cases."""

import numpy as np
import pytest
from scipy.spatial import ConvexHull

from facewright.solver.arrays import norm, unit
from facewright.solver.geometry import proximity
from facewright.solver.geometry.matcher import SurfaceMatcher
from facewright.solver.geometry.proximity import ProximityQuery, closest_weights
from facewright.solver.geometry.triangle_mesh import TriangleMesh

SQUARE = TriangleMesh(np.array([[0, 0, 0], [9, 0, 0], [9, 9, 0], [0, 9, 0.0]]), np.array([[0, 1, 2], [0, 2, 3]]))
UP = np.array([[0, 0, 1.0]])


def soup(rng, count):
    """Triangles of sizes over three decades, with slivers and points among them, far from the origin."""
    corners = rng.normal(size=(count, 3, 3)) * 10 ** rng.uniform(-1.5, 1.5, (count, 1, 1))
    corners[::7, 2], corners[::31] = corners[::7, 1], 0
    return (corners + rng.uniform(1000, 1040, (count, 1, 3))).reshape(-1, 3), np.arange(3 * count).reshape(-1, 3)


def all_distances(vertices, triangles, points):
    weights = closest_weights(vertices[triangles], points[:, None])
    return norm(np.einsum("ptc,tci->pti", weights, vertices[triangles]) - points[:, None])


@pytest.mark.parametrize("count", [1, 3, 4, 17, 64, 600])
def test_closest_points_are_exact_among_triangles_of_any_size(count, monkeypatch):
    monkeypatch.setattr(proximity, "_PAIRS_AT_ONCE", 200)
    rng = np.random.default_rng(count)
    (vertices, triangles), points = soup(rng, count), rng.uniform(970, 1070, (300, 3))
    found, true = ProximityQuery(vertices, triangles).closest(points), all_distances(vertices, triangles, points)
    assert found.distances == pytest.approx(true.min(1), abs=2e-3)
    assert found.distances == pytest.approx(true[np.arange(300), found.triangles])
    assert found.distances == pytest.approx(norm(found.points.of(vertices) - points))


@pytest.mark.parametrize("seed", range(3))
def test_the_cost_with_tags_is_least_within_the_reach(seed):
    rng = np.random.default_rng(seed)
    (vertices, triangles), points = soup(rng, 400), rng.uniform(990, 1050, (300, 3))
    theirs, ours = rng.normal(0, 3, (400, 2)), rng.normal(0, 3, (300, 2))
    costs = all_distances(vertices, triangles, points) + (norm(ours[:, None] - theirs) - 2.5).clip(0)
    found = ProximityQuery(vertices, triangles, theirs.repeat(3, 0)).closest(points, ours, reach=5)
    near = costs.min(1) < 5
    assert 50 < near.sum() < 290
    assert costs[np.arange(300), found.triangles][near] == pytest.approx(costs.min(1)[near], abs=2e-3)


def test_no_points_get_no_answers():
    assert not len(ProximityQuery(SQUARE.vertices, SQUARE.triangles).closest(np.empty((0, 3))).distances)


def test_rounding_does_not_choose_between_the_triangles_at_an_edge():
    rng = np.random.default_rng(0)
    vertices, points = unit(rng.normal(size=(200, 3))), 2 * unit(rng.normal(size=(500, 3)))
    query = ProximityQuery(vertices, ConvexHull(vertices).simplices)
    first, second = (query.closest(points + rng.normal(0, 1e-13, points.shape)) for _ in range(2))
    assert (first.points.weights.min(1) < 1e-9).mean() > 0.5
    assert (first.triangles == second.triangles).all()


def test_a_match_tells_the_signed_gap_along_the_normal():
    matches = SurfaceMatcher(SQUARE).match(np.array([[3, 4, 2.0], [5, 1, -1]]), UP.repeat(2, 0))
    assert matches.gaps == pytest.approx([-2, 1]) and matches.normals == pytest.approx(UP.repeat(2, 0))
    assert matches.trust == pytest.approx([1, 1])


@pytest.mark.parametrize(
    ("point", "normal", "normal_weight", "trust"),
    [
        ((4, 4, 2), UP, 3, 1),
        ((4, 4, 7.5), UP, 3, 0.5),
        ((4, 4, 11), UP, 3, 0),
        ((13, 4, 0.1), UP, 3, 0),
        ((4, 4, 2), -UP, 3, 0),
        ((4, 4, 2), -UP, 0, 1),
    ],
    ids=["square on", "half faded", "too far", "past the rim", "facing away", "of unknown winding"],
)
def test_trust_in_a_match(point, normal, normal_weight, trust):
    matches = SurfaceMatcher(SQUARE, normal_weight).match(np.array([point], float), normal, fade=(10, 5))
    assert matches.trust == pytest.approx([trust])
