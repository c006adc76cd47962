"""A reference's joints and skin weights on another head, on arrays."""

from dataclasses import replace
from functools import cache

import numpy as np
import pytest
from scipy.spatial import cKDTree
from support.heads import average_reference, sample_anatomy

from facewright.solver.anatomy.face import FOLLOWERS, MOUTH, Part
from facewright.solver.arrays import dot, norm, unit
from facewright.solver.skinning.placing import placed_skeleton
from facewright.solver.skinning.reweighting import led_by
from facewright.solver.steps import finish
from facewright.solver.wrap.correspondence import correspond

STRETCH = np.array([1, 1.1, 1.3])
TONGUE_SHIFT = np.array([0, 6, 0])


def placed_on(face, skeleton=None):
    reference = average_reference()
    return placed_skeleton(finish(correspond(reference.face, face)), skeleton or reference.skeleton, reference.shapes)


@cache
def on_long_face():
    """The reference's own face, stretched, with its tongue further back. One pose moves every bone by 1 mm."""
    face, skeleton = average_reference().face, average_reference().skeleton
    vertices = face.vertices * STRETCH + (face.parts == Part.TONGUE)[:, None] * TONGUE_SHIFT
    pose = np.tile(np.eye(4), (len(skeleton.names), 1, 1))
    pose[:, 0, 3] = 1
    long = replace(face, vertices=vertices, landmarks=face.landmarks * STRETCH)
    return placed_on(long, replace(skeleton, poses={"shift": pose}))


@cache
def on_sample():
    return placed_on(sample_anatomy().face)


def named(*prefixes):
    return np.array([name.startswith(prefixes) for name in average_reference().skeleton.names])


def test_joints_follow_the_skin_and_the_tongues_follow_the_tongue():
    gaps = on_long_face().tails - average_reference().skeleton.tails * STRETCH
    assert norm(gaps[named("oris", "levator", "risorius")]).max() < 2
    assert norm(gaps[named("tongue")] - TONGUE_SHIFT).max() < 1


def test_the_roll_turns_with_the_bone():
    before, after = average_reference().skeleton, on_long_face()
    assert dot(*(unit(bones.tails - bones.heads) for bones in (before, after))).min() < 0.995
    assert np.abs(dot(after.z_axes, unit(after.tails - after.heads))).max() < 1e-4


def test_a_pose_moves_bones_further_on_a_larger_face():
    assert on_long_face().poses["shift"][named("risorius"), 0, 3].mean() == pytest.approx(1.13, abs=0.07)


def test_the_lining_just_behind_the_lips_moves_with_them():
    face = sample_anatomy().face
    behind = np.flatnonzero(face.lining & (face.edge_distances[MOUTH].min(0) < 3))
    on_lips = on_sample().weights @ named("oris")
    assert on_lips[behind].mean() > 0.7 * face.edges(MOUTH, on_lips).mean() > 0.3


def test_the_floor_of_the_mouth_rides_the_jaw_and_its_roof_does_not():
    face, skeleton = sample_anatomy().face, on_sample()
    on_jaw = (skeleton.weights @ led_by(skeleton.parents, [skeleton.names.index("jaw")]))[: face.skin_count]
    x, _, z = (face.skin.vertices - face.edges(MOUTH).mean((0, 1))).T
    deep = face.lining & (face.edge_distances[MOUTH].min(0) > 22) & (np.abs(x) < 10)
    assert on_jaw[deep & (z < -10)].mean() > 0.8 and on_jaw[deep & (z > 10)].mean() < 0.2


def test_lashes_and_brows_take_the_weights_of_the_skin_under_them():
    face, weights = sample_anatomy().face, on_sample().weights.toarray()[:, 1:]
    rows = face.rows(*FOLLOWERS)
    under = weights[cKDTree(face.skin.vertices).query(face.vertices[rows])[1]]
    assert np.abs(weights[rows] - under).sum() < 0.4 * under.sum()


def test_the_tongue_takes_the_weights_of_the_references_tongue():
    face, skeleton = average_reference().face, average_reference().skeleton
    ours, theirs = (bones.weights[face.rows(Part.TONGUE)].toarray() for bones in (on_long_face(), skeleton))
    assert np.abs(ours - theirs).sum(1).mean() < 0.3
