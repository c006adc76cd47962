"""Single stages of the analysis, on arrays."""

import numpy as np
import pytest
from support.hard_heads import LIPS, MM, disc, grid, joined
from support.heads import SAMPLE, anatomy_of, head_from, sample_meshes

from facewright.solver.anatomy.ball import Ball
from facewright.solver.anatomy.face import Part
from facewright.solver.arrays import norm, smoothstep
from facewright.solver.frame import LANDMARK
from facewright.solver.geometry.triangle_mesh import TriangleMesh
from facewright.tools.landmark_training.random_props import ball


def parts_of(name, mesh):
    """Of a mesh that is added to the sample head, or takes the place of its own."""
    head = head_from(sample_meshes() | {name: mesh})
    return anatomy_of(head, SAMPLE.landmarks).parts[dict(head.spans())[name]]


def test_the_skin_is_the_piece_at_the_landmarks_and_not_the_largest():
    points, triangles = ball(80)
    assert len(points) > len(sample_meshes()["Head"][0])
    assert set(parts_of("Helmet", (0.14 * points + SAMPLE.landmarks.mean(0), triangles))) == {Part.STILL}


def test_rough_lid_landmarks_move_onto_the_traced_edges():
    guess = SAMPLE.landmarks.copy()
    for lid, error in (("lid_upper", 2 * MM), ("lid_lower", -2 * MM)):
        guess[[LANDMARK[f"{lid}.L"], LANDMARK[f"{lid}.R"]], 2] += error
    placed = anatomy_of(head_from(sample_meshes()), guess, rough=True).world_landmarks
    assert norm(placed - SAMPLE.landmarks).max() < 0.5 * MM


def test_a_corneas_bulge_does_not_move_the_eyes_centre():
    points, triangles = ball(24)
    found = Ball.around(TriangleMesh(points * (12 + 2.5 * smoothstep(-0.75, -0.9, points[:, 1:2])), triangles))
    assert norm(found.centre) < 0.2 and found.radius == pytest.approx(12, abs=0.1)


def test_a_dished_iris_turns_about_a_point_far_behind_it():
    dish = head_from({"Iris": disc(np.zeros(3), 7, 7, bulge=-2)})
    centre = Ball.around(TriangleMesh(dish.vertices / MM, dish.triangles)).centre
    assert centre[1] > 100 and norm(centre[::2]) < 0.05 * centre[1]


def test_two_arches_are_upper_and_lower_although_both_lie_below_the_lips():
    angle = np.linspace(-1.5, 1.5, 17)
    arch = LIPS + np.c_[25 * np.sin(angle), 14 + 42 * (1 - np.cos(angle)), 0 * angle]
    teeth = joined([grid(np.array([arch + [0, 0, z] for z in row])) for row in ((1, -7), (-8, -16))])
    upper, lower = np.split(parts_of("Teeth", teeth), 2)
    assert set(upper) == {Part.UPPER_TEETH} and set(lower) == {Part.LOWER_TEETH}


def test_small_single_teeth_keep_their_rows_on_a_sloping_bite():
    angle = np.linspace(-1.7, 1.7, 14)
    back = 42 * (1 - np.cos(angle))
    arch, (points, triangles) = LIPS + np.c_[25 * np.sin(angle), 10 + back, -0.13 * back], ball(4)
    teeth = joined([(MM * (at + [0, 0, z] + 2.5 * points), triangles) for z in (4, -4) for at in arch])
    upper, lower = np.split(parts_of("Teeth", teeth), 2)
    assert set(upper) == {Part.UPPER_TEETH} and set(lower) == {Part.LOWER_TEETH}
