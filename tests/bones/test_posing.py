"""Poses for keys and for other surfaces, on arrays."""

from functools import cache

import numpy as np
from scipy.spatial.transform import Rotation
from support.heads import anatomy_of, average_reference, head_from, sample_anatomy

from facewright.solver.arrays import norm
from facewright.solver.geometry.triangle_mesh import TriangleMesh
from facewright.solver.head import Shapes
from facewright.solver.skinning.armature import ArmatureState
from facewright.solver.skinning.baking import bake, off_the_face
from facewright.solver.skinning.channels import LOCATION, ROTATION, SCALE
from facewright.solver.skinning.creator import fit_reference, with_shaping_bones
from facewright.solver.skinning.fitting import FitTarget, fit_stranger
from facewright.solver.skinning.lbfgs import minimise
from facewright.solver.skinning.posing import Poser, PoseSettings
from facewright.solver.skinning.skin import Skin, rms
from facewright.solver.steps import finish


def starter():
    """The average reference's skin and head, in millimetres."""
    face, skeleton = average_reference().face, average_reference().skeleton
    rig = ArmatureState.at_rest(skeleton).locking(skeleton.parents < 0)
    return Skin(rig, face.vertices, skeleton.weights), head_from({"Head": (face.vertices, face.triangles)})


def test_lbfgs_learns_the_curvature_of_an_ill_conditioned_quadratic():
    curvatures = np.array([[1], [0.1], [0.01], [0.003]])

    def objective(points, columns):
        return (curvatures * points**2).sum(0) / 2, curvatures * points, np.zeros(len(columns), bool)

    start = np.random.default_rng(0).normal(size=(4, 3))
    found, _ = finish(minimise(objective, start, np.eye(4), np.full(4, np.inf), 40, 0))
    assert np.abs(found).max() < 0.02


def test_noise_leaves_the_bones_near_rest_however_long_the_solve_runs():
    skin = starter()[0]
    noise = np.random.default_rng(0).normal(0, 0.3, (1, *skin.vertices.shape))
    goal = skin.goal(np.arange(len(skin.vertices)), noise)
    pose = finish(Poser(skin, goal, PoseSettings()).solve(goal, tolerance=0)).poses[0]
    assert norm(pose[:, LOCATION]).max() < 1.3


def test_baking_never_scales_the_bones_of_eyeballs_and_teeth():
    skin, head = starter()
    poses = finish(bake(skin, head, average_reference().shapes, None, PoseSettings(iterations=10))).solved.poses
    scaled = dict(zip(skin.rig.names, (poses[..., SCALE] != 1).any((0, 2)), strict=True))
    assert scaled["oris01"] and not (scaled["jaw"] or scaled["eye.L"] or scaled["eye.R"])


def test_a_key_that_acts_away_from_the_expressions_is_not_the_faces():
    vertices = np.linspace([0, 0, 0], [0, 0, 1.8], 19)
    moved = {"jawOpen": [15, 16], "browInnerUp": [17, 18], "sneer": [16, 17], "biceps": [11, 12]}
    shapes = Shapes.from_dense({key: np.isin(np.arange(19), rows)[:, None] * [0, 1, 0] for key, rows in moved.items()})
    assert off_the_face(vertices, shapes, ["jawOpen", "browInnerUp"]) == ["biceps"]


def test_the_wrap_guides_a_fit_whose_motion_is_too_large_for_closest_points():
    (skin, head), face = starter(), average_reference().face
    pose = skin.rig.pose.copy()
    pose[skin.rig.names.index("jaw"), ROTATION] = Rotation.from_rotvec([0.5, 0, 0]).as_quat(scalar_first=True)
    opened = face.vertices + skin.offsets(pose[None])[0]
    landmarks = face.landmarks + (opened - face.vertices)[norm(face.landmarks[:, None] - face.vertices).argmin(1)]
    order = np.random.default_rng(0).permutation(len(opened))
    mesh = TriangleMesh(opened[order], np.argsort(order)[face.triangles])
    other = head_from({"Target": (mesh.vertices, mesh.triangles)})
    faces = anatomy_of(head, face.landmarks), anatomy_of(other, landmarks)
    fit = finish(fit_stranger(skin, head, FitTarget("Target", mesh, (np.eye(4),)), faces, PoseSettings()))
    assert rms(face.vertices + fit.wanted[0] - opened) < 0.1 * rms(opened - face.vertices)


@cache
def likeness():
    return finish(fit_reference("likeness", with_shaping_bones(average_reference()), sample_anatomy(), PoseSettings()))


def test_shaping_bones_bring_a_reference_within_a_millimetre_of_another_face():
    surface = likeness().surface
    before, after, _ = surface.errors(surface.standing.vertices, surface.vertices(likeness().solved.poses[0]))
    assert before > 0.004 and after < 0.001


def test_a_likeness_keeps_the_skin_smooth_where_bones_meet():
    skin = average_reference().face.skin
    bending = skin.laplacian @ (1000 * likeness().wanted[0][: len(skin)])
    assert (norm(bending) ** 2 / np.maximum(skin.areas, 0.5)).sum() < 150
