"""New bones and weights from shape keys, on arrays."""

from functools import cache

import numpy as np
from scipy.spatial.transform import Rotation
from support.heads import average_reference

from facewright.solver.arrays import norm
from facewright.solver.head import Shapes
from facewright.solver.keys.names import ARKIT
from facewright.solver.skinning.armature import ArmatureState
from facewright.solver.skinning.decompose import decompose
from facewright.solver.skinning.posing import PoseSettings, solve_poses
from facewright.solver.skinning.regions import clusters, stretch_axes
from facewright.solver.skinning.skin import Skin, rms
from facewright.solver.skinning.weights import neighbour_means
from facewright.solver.steps import finish
from facewright.tools.landmark_training.random_props import grid_mesh


@cache
def starter_residuals():
    """What 16 new bones leave of a third of the starter keys, relative to the keys' size."""
    face, shapes = average_reference().face, average_reference().shapes.only(ARKIT[::3])
    skeleton = finish(decompose(face.vertices, face.triangles, shapes, 16, 4))
    skin = Skin(ArmatureState.at_rest(skeleton), face.vertices, skeleton.weights)
    poses = finish(solve_poses(skin, skin.goal(shapes.rows, shapes.deltas), PoseSettings())).poses
    wanted = shapes.at(np.arange(len(face.vertices)))
    return (skin.offsets(poses) - wanted) / rms(wanted)


def test_sixteen_bones_reproduce_the_starter_keys():
    assert rms(starter_residuals()) < 0.031


def test_what_the_bones_miss_varies_smoothly():
    face, residuals = average_reference().face, starter_residuals()
    around = neighbour_means(face.vertices, face.triangles)
    assert rms(np.array([key - around @ key for key in residuals])) < 0.35 * rms(residuals)


def test_a_bone_does_not_reach_far_vertices_that_happen_to_move_alike():
    x, y = np.meshgrid(np.linspace(0, 12, 96), np.linspace(0, 1, 8))
    vertices, triangles = grid_mesh(np.stack([x, y, 0 * x], -1))
    waves = {str(phase): np.sin(np.pi * vertices[:, :1] + phase) * [0, 0, 0.1] for phase in range(4)}
    skeleton = finish(decompose(vertices, triangles, Shapes.from_dense(waves), 12, 4))
    weights = skeleton.weights[:, 1:].tocoo()
    distances = norm(vertices[weights.row] - skeleton.heads[1:][weights.col])
    assert weights.data[distances > 4].sum() < 0.15 * weights.data.sum()


def test_the_first_regions_part_what_lies_apart_or_moves_apart():
    group = np.repeat(np.arange(3), 40)
    vertices = np.random.default_rng(0).normal(0, 0.05, (120, 3)) + (group == 2)[:, None]
    offsets = np.where(group == 1, -1.0, 1)[:, None] * [0, 0, 1]
    labels = clusters(vertices, offsets, np.ones(120), 3)
    assert np.array_equal(labels[:, None] == labels, group[:, None] == group)


def test_a_bones_axes_lie_along_the_stretch_of_its_vertices():
    axes = Rotation.from_rotvec([0.5, 0.6, 0.3]).as_matrix()
    maps = np.array([np.eye(3) + 0.2 * np.outer(axis, axis) for axis in axes.T])
    found = stretch_axes(maps[None], np.eye(3)[None])[0]
    assert np.abs(axes).max(0).min() < 0.85 and np.abs(axes.T @ found).max(1).min() > 0.97
