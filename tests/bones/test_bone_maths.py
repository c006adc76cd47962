"""The mathematics under the bone operators, by its answers."""

from dataclasses import replace
from itertools import combinations, permutations

import numpy as np
import pytest
from mathutils import Euler
from scipy import sparse
from scipy.optimize import nnls

from facewright.formats.library.folders import average_reference
from facewright.solver.skinning import channels
from facewright.solver.skinning.armature import ArmatureState
from facewright.solver.skinning.influence_limit import limit_influences
from facewright.solver.skinning.kinematics import Kinematics
from facewright.solver.skinning.posing import PoseSettings, solve_poses
from facewright.solver.skinning.reweighting import led_by, limited
from facewright.solver.skinning.skeleton import Skeleton
from facewright.solver.skinning.skin import Skin, posed_shapes, rms
from facewright.solver.skinning.weights import Influences, neighbour_means, solve_weights
from facewright.solver.steps import finish


def random_skeleton(random, count=6):
    heads, along, z_axes = random.normal(size=(3, count, 3))
    parents = np.array([random.integers(-1, bone) for bone in range(count)])
    weights = sparse.csr_matrix(random.dirichlet(np.ones(count), 20))
    pose = channels.pose_matrices(channels.rest_pose(count) + random.normal(0, 0.2, (count, 10)))
    return Skeleton(tuple("abcdefgh"[:count]), parents, heads, heads + along, z_axes, weights, {"grin": pose}, pose)


@pytest.mark.parametrize("seed", range(4))
def test_kinematics_agrees_with_plain_matrices_and_its_gradient_with_differences(seed):
    random = np.random.default_rng(seed)
    rig = replace(ArmatureState.at_rest(random_skeleton(random)), eulers={2: ("ZXY", np.zeros(3))})
    kinematics = Kinematics(rig, np.ones(6, bool))
    unknowns, way = random.normal(0, 0.2, (2, 6, 10, 3))
    change, back = kinematics.changes(unknowns)
    poses = np.empty((3, 6, 10))
    poses[:, kinematics.bones] = kinematics.poses(unknowns)
    assert np.allclose((rig.matrices(poses) - rig.standing)[:, kinematics.bones, :3], change.transpose(3, 0, 2, 1))
    slope = random.normal(size=change.shape)
    difference = (kinematics.changes(unknowns + 1e-6 * way)[0] - kinematics.changes(unknowns - 1e-6 * way)[0]) / 2e-6
    assert (back(slope) * way).sum() == pytest.approx((slope * difference).sum(), rel=1e-6)


@pytest.mark.parametrize("order", ["".join(axes) for axes in permutations("XYZ")])
def test_euler_angles_are_blenders_and_come_back_without_jumps_through_gimbal_lock(order):
    angles = np.linspace([0, 0, 0], [4, -3.5, 7], 200)
    quaternions = channels.euler_quaternions(angles, channels.euler_axes(order))
    assert abs(quaternions[77] @ Euler(angles[77], order).to_quaternion()) == pytest.approx(1)
    assert np.allclose(channels.continuous_eulers(quaternions, order, np.zeros(3)), angles, atol=1e-6)


def test_a_skeleton_poses_alike_in_any_frame_and_after_storage():
    random = np.random.default_rng(1)
    skeleton, vertices, matrix = random_skeleton(random), random.normal(size=(20, 3)), np.eye(4)
    matrix[:3] = np.c_[3 * np.array(Euler((1, 2, 3)).to_matrix()), [5, 6, 7]]
    moved = Skeleton.from_arrays(skeleton.transformed(matrix).arrays(), 20)
    there = posed_shapes(moved, vertices @ matrix[:3, :3].T + matrix[:3, 3])
    assert np.allclose(there.deltas, posed_shapes(skeleton, vertices).turned(matrix).deltas, atol=1e-4)
    assert np.allclose(moved.base_pose, moved.poses["grin"])


def test_limiting_influences_keeps_the_total_on_the_jaw():
    weights = np.random.default_rng(2).dirichlet(np.ones(9), 200)
    on_jaw = np.arange(9) < 3
    few = limited(sparse.csr_matrix(weights), 3, on_jaw).toarray()
    assert (few > 0).sum(1).max() == 3 and np.allclose(few.sum(1), 1)
    assert np.allclose(few @ on_jaw, weights @ on_jaw)
    ties = limited(sparse.csr_matrix(np.full((1, 4), 0.25)), 1, np.zeros(4, bool))
    assert ties.data == pytest.approx([1])


def test_swapping_bones_finds_the_best_pair_of_weights():
    random = np.random.default_rng(3)
    motions, points = random.normal(size=(6, 4, 30)), np.c_[random.normal(size=(40, 3)), np.ones(40)]
    predicted = np.einsum("vj,bjd->vbd", points, motions)
    wanted = 0.7 * predicted[:, 4] + 0.3 * predicted[:, 2] + random.normal(0, 0.1, (40, 30))
    start = Influences(np.tile([[0], [1]], 40), np.tile([[1.0], [0]], 40))
    found = solve_weights(start, points, wanted, motions, np.zeros((40, 6)), swaps=5).matrix(6).toarray()
    for own, target, weights in zip(predicted, wanted, found, strict=True):
        best = min(
            nnls(np.r_[own[list(pair)].T, [[1e4, 1e4]]], np.r_[target, 1e4])[1] for pair in combinations(range(6), 2)
        )
        assert np.linalg.norm(weights @ own - target) == pytest.approx(best, rel=1e-3)


def test_an_influence_limit_fitted_to_poses_moves_the_starter_head_more_as_before_than_a_plain_cut():
    face, skeleton, shapes = (getattr(average_reference(), part) for part in ("face", "skeleton", "shapes"))
    skin = Skin(ArmatureState.at_rest(skeleton), face.vertices, skeleton.weights)
    on_jaw = led_by(skeleton.parents, [1])
    poses = finish(solve_poses(skin, skin.goal(shapes.rows, shapes.deltas), PoseSettings())).poses
    few = limit_influences(skin, face.triangles, poses[::2], 4, on_jaw)
    assert few.getnnz(1).max() == 4 and np.allclose(few.sum(1), 1) and not few[skeleton.weights.toarray() == 0].any()
    ours, plain = (
        rms(Skin(skin.rig, face.vertices, weights).offsets(poses[1::2]) - skin.offsets(poses[1::2]))
        for weights in (few, limited(skeleton.weights, 4, on_jaw))
    )
    assert ours < 0.75 * plain


def test_an_influence_limit_leaves_no_ridges():
    face, skeleton, shapes = (getattr(average_reference(), part) for part in ("face", "skeleton", "shapes"))
    skin = Skin(ArmatureState.at_rest(skeleton), face.vertices, skeleton.weights)
    poses = finish(solve_poses(skin, skin.goal(shapes.rows, shapes.deltas), PoseSettings())).poses
    few = limit_influences(skin, face.triangles, poses, 4, led_by(skeleton.parents, [1]))
    residuals = Skin(skin.rig, face.vertices, few).offsets(poses) - skin.offsets(poses)
    around = neighbour_means(face.vertices, face.triangles)
    assert rms(np.array([pose - around @ pose for pose in residuals])) < 0.6 * rms(residuals)
