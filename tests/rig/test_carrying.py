"""The stages between a reference and a head: warp, correspondence, local maps and rigid parts."""

from dataclasses import replace

import numpy as np
import pytest
from support.faces import clean
from support.hard_heads import grid
from support.heads import average_reference

from facewright.solver.anatomy.ball import Ball
from facewright.solver.anatomy.face import OPENINGS, Part
from facewright.solver.arrays import norm
from facewright.solver.geometry.proximity import ProximityQuery
from facewright.solver.geometry.triangle_mesh import TriangleMesh
from facewright.solver.steps import finish
from facewright.solver.transfer.pipeline import transfer
from facewright.solver.transfer.rigid_parts import turned_ball
from facewright.solver.wrap.correspondence import _curved_samples, correspond
from facewright.solver.wrap.register import warped


def reshaped(face, warp):
    return replace(face, vertices=warp(face.vertices), landmarks=warp(face.landmarks))


def test_the_warp_lays_eyes_and_mouth_on_a_face_of_other_proportions():
    source = average_reference().face
    target = reshaped(source, lambda points: points + 14 * np.exp(-((points[:, 2:] + 65) ** 2) / 900) * [0, -1, 1])
    for opening in OPENINGS:
        assert norm(warped(source, target, source.edges(opening).mean(0)) - target.edges(opening).mean(0)).max() < 0.7


def with_horn(tip):
    """Draws the bridge of the nose out to `tip`, and gives the height above the lips that it is matched to."""
    source, face = average_reference().face, clean().anatomy.face
    away = np.where(face.lining, np.inf, norm(face.skin.vertices - [0, -14, 8]))
    row, patch, vertices = away.argmin(), np.flatnonzero(away < 14), face.vertices.copy()
    vertices[patch] += tip - vertices[row]
    return finish(correspond(source, replace(face, vertices=vertices))).carry(source.skin.vertices[:, 2] + 50)[row]


def test_skin_that_the_reference_lacks_is_filled_in_from_its_root():
    assert 30 < with_horn([0, -45, 8]) < 62


def test_skin_that_hangs_before_the_lips_takes_nothing_from_them():
    assert with_horn([0, -45, -70]) > 5


def test_samples_of_a_coarse_source_are_exact_for_a_quadratic():
    x, z = np.meshgrid(np.arange(7.0), np.arange(7.0))
    vertices, quads = grid(1000 * np.stack([x, 0 * x, z], -1))
    mesh = TriangleMesh(vertices, quads[:, [0, 1, 2, 0, 2, 3]].reshape(-1, 3))
    places = np.random.default_rng(0).uniform(1, 5, (20, 3)) * [1, 0, 1]
    samples = _curved_samples(mesh, ProximityQuery(vertices, mesh.triangles).closest(places).points)
    assert samples @ norm(vertices) ** 2 == pytest.approx(norm(places) ** 2)


def test_jumps_between_samples_are_evened_out_on_short_edges_only():
    source, face = average_reference().face, clean().anatomy.face
    match, noise = finish(correspond(source, face)), np.random.default_rng(0).normal(size=source.skin_count)
    trusted = match.trust > 0.5
    sampled, carried = (match._samples @ noise)[trusted], match.carry_outside(noise)[match.outer_rows][trusted]
    areas = face.skin.areas[match.outer_rows][trusted]
    assert carried[areas < 1].std() < 0.8 * sampled[areas < 1].std()
    assert carried[areas > 30].std() > 0.9 * sampled[areas > 30].std()


@pytest.mark.parametrize(("key", "part"), [("browInnerUp", Part.SKIN), ("jawOpen", Part.LOWER_TEETH)])
def test_brows_and_jaw_travel_further_on_a_longer_face(key, part):
    reference = average_reference()
    face, travel = reference.face, []
    for stretch in (1, 1.3):
        match = finish(correspond(face, reshaped(face, lambda points, z=stretch: points * [1, 1, z])))
        delta = finish(transfer(match, reference.shapes, [key])).dense(key, len(face.vertices))
        travel.append(np.abs(delta[face.rows(part), 2]).max())
    assert travel[1] / travel[0] == pytest.approx(1.3, abs=0.1)


def test_an_eyeball_far_larger_than_its_opening_keeps_its_iris_in_view():
    face = clean().anatomy.face
    small = face.balls["eye.L"]
    iris, large = small.centre - [[0, small.radius, 0]], Ball(small.centre + [0, 3 * small.radius, 0], 4 * small.radius)
    slides = [
        turned_ball(face, "eye.L", ball, np.array([[0, 0, 0.5]])).motion(iris)[0, 0, 0] for ball in (small, large)
    ]
    assert 0.5 * slides[0] < slides[1] < 1.1 * slides[0]
