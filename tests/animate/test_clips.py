"""Sampled animation as the curves of a file, and the way that a character faces, on arrays."""

import numpy as np
import pytest
from scipy.spatial.transform import Rotation
from support.heads import head_from

from facewright.solver.animation.capture_turns import facing
from facewright.solver.animation.clips import Clip, Joint, Node, Samples
from facewright.solver.arrays import dot
from facewright.solver.frame import LANDMARK, TYPICAL_LANDMARKS
from facewright.solver.geometry.rigid import affine
from facewright.solver.head import Shapes

TIMES, JOINT = np.linspace(0, 1, 9), Joint("Thing")


def curves(matrices):
    """{property: (values, needed moments)} of an object that has keyframes at the ends and in the middle."""
    samples, idle = (Samples({JOINT: moments}, {}, {}) for moments in (matrices, np.eye(4)[None]))
    clip = Clip("Clip", TIMES, TIMES % 0.5 == 0, samples, idle, frozenset())
    node = Node(JOINT, np.eye(4), None, np.eye(4))
    return {name: (values, np.flatnonzero(kept).tolist()) for name, values, kept in node.curves(clip)}


@pytest.mark.parametrize(
    ("x", "needed"),
    [(1 + 0 * TIMES, [0, 8]), (np.abs(TIMES - 0.5), [0, 4, 8]), (TIMES**2, list(range(9)))],
    ids=["constant", "straight between keyframes", "curved"],
)
def test_a_curve_keeps_only_the_moments_that_it_needs(x, needed):
    assert curves(affine(np.eye(3), x[:, None] * [1, 0, 0]))["translation"][1] == needed


def test_a_full_turn_never_flips_its_quaternion():
    turns = Rotation.from_rotvec(TIMES[:, None] * [0, 0, 6]).as_matrix()
    quaternions = curves(affine(turns, np.zeros(3)))["rotation"][0]
    assert dot(quaternions[1:], quaternions[:-1]) == pytest.approx(np.cos(6 / 16))


def test_an_object_may_shrink_to_nothing():
    found = curves(affine((1 - TIMES)[:, None, None] * np.eye(3), np.zeros(3)))
    assert list(found) == ["scale"] and found["scale"][0][:, 0] == pytest.approx(1 - TIMES)


@pytest.mark.parametrize(("degrees", "expected"), [(98, 90), (45, 45)])
def test_a_face_that_is_nearly_square_to_the_axes_is_taken_to_be_square(degrees, expected):
    anchors = {"eyeBlink": "lid_upper", "mouthSmile": "mouth_corner"}
    rows = {key + side: LANDMARK[f"{name}.{side[0]}"] for key, name in anchors.items() for side in ("Left", "Right")}
    shapes = Shapes.from_dense({key: (np.arange(14) == row)[:, None] * [0, 0, 1] for key, row in rows.items()})
    turn, wanted = Rotation.from_euler("z", [[degrees], [expected]], degrees=True).as_matrix()
    head = head_from({"Head": (TYPICAL_LANDMARKS @ turn.T, np.array([[0, 1, 2]]))})
    assert facing(head, shapes) == pytest.approx(wanted, abs=1e-6)
