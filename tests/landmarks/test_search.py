"""Single stages of the search for a face, on arrays."""

from dataclasses import replace

import numpy as np
import pytest
from support.hard_heads import MM, grid
from support.heads import SAMPLE, head_from, sample_meshes

from facewright.formats.models import landmark_model
from facewright.solver.arrays import norm, transformed
from facewright.solver.frame import face_frame
from facewright.solver.geometry.rigid import affine
from facewright.solver.geometry.triangle_mesh import TriangleMesh
from facewright.solver.landmarks.align import align, local_maxima, stepped
from facewright.solver.landmarks.cloud import splat
from facewright.solver.landmarks.detection import Detection
from facewright.solver.landmarks.find import _best_fit, find_landmarks
from facewright.solver.landmarks.levels import levels
from facewright.solver.landmarks.scan import PIXEL_MM, WINDOW_TO_FACE
from facewright.solver.landmarks.search import separate_faces
from facewright.solver.steps import finish
from facewright.tools.landmark_training.random_props import ball

HEAD, TO_FACE = head_from(sample_meshes()), face_frame(SAMPLE.landmarks)


def detected(to_face):
    return Detection.fit(TriangleMesh(HEAD.vertices, HEAD.triangles), to_face, landmark_model().mean, landmark_model())


def errors_with(mesh):
    found = finish(find_landmarks(head_from(sample_meshes() | {"Other": mesh}), landmark_model()))
    return norm(found.points - SAMPLE.landmarks) / MM


def nearest_level(head):
    clouds = levels(head.vertices, head.triangles, budget=300_000)
    return min(clouds, key=lambda cloud: abs(np.log(cloud.pixel / (PIXEL_MM * MM))))


def test_a_floor_does_not_use_up_the_budget_before_the_faces_scale():
    floor = 50.0 * np.array([[-1, -1, -0.01], [1, -1, -0.01], [1, 1, -0.01], [-1, 1, -0.01]]), np.array([[0, 1, 2, 3]])
    assert nearest_level(head_from(sample_meshes() | {"Floor": floor})).pixel == pytest.approx(PIXEL_MM * MM, rel=0.2)


def test_a_pixel_that_no_sample_fell_on_is_filled_and_a_hole_is_not():
    missing = [8, 24, 25, 31, 32]
    depth = splat(np.delete(np.arange(49), missing), np.ones(44, np.float32), (7, 7))
    assert np.flatnonzero(depth > 1).tolist() == missing[1:]


def test_of_overlapping_windows_only_the_best_is_kept():
    poses = affine(np.eye(3), np.array([[0, 0, 0], [1, 0, 0], [9, 0, 0.0]]))
    scores, kept = local_maxima(np.array([2.0, 3, 1]), poses, 3, apart=2)
    assert scores.tolist() == [3, 1] and kept[:, 0, 3].tolist() == [1, 9]


def test_a_rough_window_is_aligned_to_the_face():
    true = np.linalg.inv(WINDOW_TO_FACE) @ TO_FACE
    rough = stepped(true[None], np.array([[1, -1, 1, 1.5, 0, -1.5, 1]]))
    aligned = align(nearest_level(HEAD), rough, landmark_model().aligner)[1]
    before, after = (
        norm(transformed(poses[0], SAMPLE.landmarks) - transformed(true, SAMPLE.landmarks)).mean()
        for poses in (rough, aligned)
    )
    assert before > 2 and after < 1


def test_two_detections_of_one_face_count_as_the_better_one():
    face = detected(TO_FACE)
    worse = replace(face, scores=np.full_like(face.scores, 4))
    again, beside = (replace(worse, landmarks=face.landmarks + [x * MM, 0, 0]) for x in (5, 300))
    assert separate_faces([again, face, beside]) == [face, beside]


def test_a_face_that_was_fitted_upside_down_is_turned_over():
    wrong = detected(np.diag([-1, 1, -1, 1]) @ TO_FACE)
    right = _best_fit(wrong, wrong.front, landmark_model())
    before, after = (norm(face.landmarks - SAMPLE.landmarks).mean() / MM for face in (wrong, right))
    assert before > 40 and after < 3


@pytest.mark.parametrize("heights", [(-8, 60), (-110, -55)], ids=["fringe", "veil"])
def test_what_hangs_in_front_of_the_face_is_looked_behind(heights):
    x, z = np.meshgrid(np.linspace(-60, 60, 30), np.linspace(*heights, 10))
    assert errors_with(grid(np.stack([x, 3 * np.sin(x / 3) + x**2 / 200 - 28, z], -1))).max() < 2.5


def test_a_face_that_a_tight_helmet_hides_from_every_side_is_found_in_its_own_object():
    points, triangles = ball(16)
    assert errors_with((0.14 * points + [0, 0.06, -0.02], triangles)).mean() < 2
