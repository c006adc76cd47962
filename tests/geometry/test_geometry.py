"""The mesh tools, by hand-worked cases and identities."""

import numpy as np
import pytest
from scipy.spatial import Delaunay
from scipy.spatial.transform import Rotation

from facewright.solver.arrays import cells, norm, swapped, transformed
from facewright.solver.geometry.cut import cheapest_cut
from facewright.solver.geometry.laplace import Diffusion, harmonic_fill, laplacian
from facewright.solver.geometry.mesh import area_vectors, border_edges, pieces
from facewright.solver.geometry.proximity import ProximityQuery, SurfacePoints, closest_weights
from facewright.solver.geometry.raster import Grid, rasterise
from facewright.solver.geometry.rigid import affine, best_rigid, best_similarity, best_sphere, nearest_rotation, swing
from facewright.solver.geometry.stitch import Cracks
from facewright.solver.geometry.triangle_mesh import TriangleMesh
from facewright.solver.geometry.weld import consistently_wound, distinct_triangles, seam_groups
from facewright.solver.wrap.correspondence import _curved_samples
from facewright.tools.landmark_training.random_props import grid_mesh, joined

SEEDS = range(4)


def plane(size=9, seed=None):
    """A square in XZ with unit spacing, jittered inside if there is a seed."""
    flat = np.stack(np.meshgrid(*[np.arange(size, dtype=float)] * 2), -1).reshape(-1, 2)
    inside = ((flat > 0) & (flat < size - 1)).all(1)
    if seed is not None:
        flat[inside] += np.random.default_rng(seed).uniform(-0.15, 0.15, (inside.sum(), 2))
    return np.insert(flat, 1, 0, axis=1), Delaunay(flat).simplices.astype(int), inside


def test_the_raster_shows_the_nearer_triangle_at_its_own_depth():
    vertices = np.array([[0, 5, 0], [4, 5, 0], [0, 5, 4], [0, 0, 0], [2, 2, 0], [0, 0, 2]], float)
    hit, depth = rasterise(vertices, np.array([[0, 1, 2], [3, 4, 5]]), Grid(0.25, 2.25, 1, 1, 4, 3))
    assert hit.tolist() == [[0, 0, -1, -1], [1, 0, 0, -1], [1, 1, 0, 0]]
    assert depth[2].tolist() == pytest.approx([0.25, 1.25, 5, 5])


@pytest.mark.parametrize("seed", SEEDS)
def test_the_raster_has_no_cracks_and_ignores_winding(seed):
    vertices, triangles, _ = plane(seed=seed)
    vertices[:, 1] = 2 * vertices[:, 0] - vertices[:, 2]
    triangles[::2] = triangles[::2, ::-1]
    grid = Grid(0, 8, 0.25, 0.25, 33, 33)
    points = grid.points(np.arange(33)[:, None], np.arange(33), rasterise(vertices, triangles, grid)[1])
    assert points[..., 1] == pytest.approx(2 * points[..., 0] - points[..., 2])


@pytest.mark.parametrize("seed", SEEDS)
def test_no_point_of_a_triangle_is_closer_than_the_closest(seed):
    rng = np.random.default_rng(seed)
    corners, points = rng.normal(size=(60, 3, 3)), rng.normal(size=(60, 3))
    corners[:5, 2] = corners[:5, 1]
    weights = closest_weights(corners, points)
    tried = norm(rng.dirichlet([0.3] * 3, 3000) @ corners - points[:, None]).min(1)
    found = norm(np.einsum("pc,pci->pi", weights, corners) - points)
    assert (weights > -1e-9).all() and (found <= tried + 1e-9).all()


def test_tags_keep_a_point_from_the_wrong_surface():
    vertices, triangles, _ = plane()
    both = np.r_[vertices, vertices + [0, 1, 0]], np.r_[triangles, triangles + 81]
    surface = ProximityQuery(*both, tags=np.repeat([[4.0], [-4.0]], 81, axis=0))
    assert surface.closest(np.array([[4.2, 0.1, 4.2]]), tags=np.array([[-4.0]]))[2] == pytest.approx([0.9])


@pytest.mark.parametrize("seed", SEEDS)
def test_rigid_motions_and_spheres_are_recovered(seed):
    rng = np.random.default_rng(seed)
    rest, turn, shift = rng.normal(size=(20, 3)), Rotation.random(random_state=seed).as_matrix(), rng.normal(size=3)
    rotation, translation = best_rigid(rest, rest @ turn.T + shift, rng.random(20))
    assert rotation == pytest.approx(turn) and translation == pytest.approx(shift)
    cap = rest * [1, 0, 1] - [0, 3, 0]
    centre, radius = best_sphere(shift + 12 * cap / norm(cap)[:, None], np.ones(20))
    assert centre == pytest.approx(shift) and radius == pytest.approx(12)


@pytest.mark.parametrize("seed", SEEDS)
def test_a_linear_field_is_filled_in_from_its_border(seed):
    vertices, triangles, inside = plane(seed=seed)
    field = 3 * vertices[:, 0] - vertices[:, 2]
    assert harmonic_fill(laplacian(vertices, triangles), ~inside, field * ~inside) == pytest.approx(field, abs=0.05)


def test_distances_start_between_vertices():
    sheet = TriangleMesh(*plane()[:2])
    start = SurfacePoints(np.array([[0, 1, 9]]), np.array([[0.25, 0.75, 0]]))
    assert sheet.distances(start, 5)[:9] == pytest.approx([0.75, 0.25, 1.25, 2.25, 3.25, 4.25, *[np.inf] * 3])


def test_a_coarse_source_is_sampled_without_facets():
    vertices, triangles, _ = plane()
    points = ProximityQuery(vertices, triangles).closest(np.random.default_rng(0).uniform(2, 6, (200, 3)) * [1, 0, 1])[
        0
    ]
    bowl, exact = (norm(places - [4, 0, 4]) ** 2 for places in (vertices, points.of(vertices)))
    curved = _curved_samples(TriangleMesh(vertices, triangles), points) @ bowl
    assert np.abs(curved - exact).mean() < 0.15 * np.abs(points.of(bowl) - exact).mean()


@pytest.mark.parametrize("seed", SEEDS)
def test_a_mesh_split_at_every_edge_is_welded_back(seed):
    vertices, triangles, _ = plane(seed=seed)
    corners = np.random.default_rng(seed).permutation(triangles).ravel()
    groups = seam_groups(vertices[corners], np.arange(len(corners)).reshape(-1, 3))
    assert len(set(groups)) == len(set(zip(groups, corners, strict=True))) == len(vertices)


@pytest.mark.parametrize("split", [False, True])
def test_surfaces_that_touch_along_an_edge_are_not_welded(split):
    vertices, triangles, _ = plane()
    upper, lower = (np.c_[vertices[:, 0], vertices[:, 2], sign * 0.1 * (vertices[:, 2] - 4) ** 2] for sign in (1, -1))
    vertices, triangles = np.r_[upper, lower], np.r_[triangles, triangles[:, ::-1] + 81]
    if split:
        vertices, triangles = vertices[triangles.ravel()], np.arange(triangles.size).reshape(-1, 3)
    groups = seam_groups(vertices, triangles)
    # Only the two open ends of the line of contact may be shared.
    assert len(set(groups)) == 162 and len(set(pieces(groups[triangles], 162))) == 2


@pytest.mark.parametrize("seed", SEEDS)
def test_the_minority_of_faces_is_turned_over(seed):
    vertices, triangles, _ = plane(seed=seed)
    turned = np.where(np.random.default_rng(seed).random((len(triangles), 1)) < 0.3, triangles[:, ::-1], triangles)
    assert area_vectors(vertices, consistently_wound(turned)) == pytest.approx(area_vectors(vertices, triangles))


def test_doubled_and_collapsed_triangles_are_dropped():
    triangles = np.array([[0, 1, 2], [2, 1, 0], [1, 1, 3], [1, 2, 3], [1, 2, 0]])
    assert distinct_triangles(triangles).tolist() == [[0, 1, 2], [1, 2, 3]]


def test_array_helpers():
    vectors = np.arange(24, dtype=np.float32).reshape(2, 4, 3)
    assert np.array_equal(swapped(vectors), vectors.swapaxes(0, 1))
    first, cell = cells(np.array([[0.0, 0], [5, 0], [0.5, 0.5]]), 1)
    assert first.tolist() == [0, 1] and cell.tolist() == [0, 1, 0]


@pytest.mark.parametrize("side", [120, 260])
def test_diffusion_damps_a_wave_alike_on_coarse_and_dense_meshes(side):
    x, z = (axis.ravel() for axis in np.meshgrid(*[np.linspace(0, 100, side)] * 2))
    corners = np.arange(side * side).reshape(side, side)[:-1, :-1].reshape(-1, 1)
    triangles = (corners + np.array([0, 1, side + 1, 0, side + 1, side])).reshape(-1, 3)
    wave, radius = 4 * np.pi / 100, 5
    blurred = Diffusion(np.c_[x, 0 * x, z], triangles, radius)(3 + np.cos(wave * x))
    assert blurred == pytest.approx(3 + np.cos(wave * x) / (1 + (wave * radius) ** 2), abs=0.08)


@pytest.mark.parametrize("seed", SEEDS)
def test_similarities_are_recovered_from_the_points_that_count(seed):
    rng = np.random.default_rng(seed)
    true = affine(rng.uniform(0.2, 5) * Rotation.random(random_state=seed).as_matrix(), rng.normal(size=3))
    points = rng.normal(size=(20, 3))
    moved = transformed(true, points)
    moved[0] += 50
    assert best_similarity(points, moved, np.arange(20.0)) == pytest.approx(true)
    assert np.linalg.det(best_similarity(points, moved, size=2)) == pytest.approx(8)


def test_the_nearest_rotation_drops_stretch_and_is_no_reflection():
    turn = Rotation.from_rotvec([0.3, -1, 0.5]).as_matrix()
    stretches = np.array([np.diag([3, 2, 1]), np.diag([3, 2, -1])])
    assert nearest_rotation(turn @ stretches) == pytest.approx(np.array([turn, turn]))


def test_a_swing_turns_about_the_axis_square_to_both_directions():
    x, y, z = np.eye(3)
    assert np.eye(3) + swing(x, y, np.eye(3)) == pytest.approx(np.array([y, -x, z]))


@pytest.mark.parametrize("seed", range(6))
def test_the_cheapest_cut_is_the_best_of_all_divisions(seed):
    random = np.random.default_rng(seed)
    gains, links, costs = random.normal(0, 2, 9), random.integers(9, size=(14, 2)), random.uniform(0, 2, 14)

    def worth(chosen):
        return gains[chosen].sum() - costs[chosen[links[:, 0]] != chosen[links[:, 1]]].sum()

    best = max(worth((division >> np.arange(9)) % 2 == 1) for division in range(2**9))
    assert worth(cheapest_cut(gains, links, costs)) == pytest.approx(best)


@pytest.mark.parametrize(("columns", "others"), [(5, 5), (4, 11), (7, 9), (2, 8)])
def test_a_closed_crack_leaves_one_sheet_with_only_its_outer_border(columns, others):
    def strip(count, bottom):
        x, z = np.meshgrid(np.linspace(0, 10, count), [bottom, bottom + 4])
        return grid_mesh(np.stack([x, 0 * x, z], -1))

    vertices, triangles = joined([strip(columns, 0), strip(others, 4.3)])
    cracks = Cracks(vertices, triangles, pieces(triangles, len(vertices)), np.ones(len(vertices), bool), 1.0)
    groups, triangles = cracks.closed(np.ones(len(cracks.lengths), bool))
    vertices, triangles = vertices[np.unique(groups, return_index=True)[1]], distinct_triangles(groups[triangles])
    border = border_edges(triangles)
    assert norm(np.subtract(*vertices[border.T])).sum() == pytest.approx(2 * (10 + 8.3), abs=0.3)
    assert len(set(np.sign(area_vectors(vertices, triangles)[:, 1]))) == 1
