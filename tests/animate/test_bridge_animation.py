"""Actions and vertex groups go in and come out as arrays."""

import bpy
import numpy as np
import pytest

from facewright.bridge.animation.actions import Curve, all_curves, assign_action, read_curve, write_action
from facewright.bridge.animation.playing import playing_curves
from facewright.bridge.mesh.meshes import add_mesh_object
from facewright.bridge.mesh.vertex_groups import read_groups, write_groups


@pytest.fixture
def triangle(scene):
    return add_mesh_object("Triangle", np.eye(3), np.array([[0, 1, 2]]))


def test_a_written_action_plays_linearly_and_reads_back(scene, triangle):
    triangle.shape_key_add(name="Basis")
    key = triangle.shape_key_add(name='a "quoted\\" key')
    action = write_action(key.id_data, "Take", [Curve(key.path_from_id("value"), [1, 5], [0, 1], group="Mouth")])
    scene.frame_set(2)
    assert key.value == pytest.approx(0.25)
    assert playing_curves(key.id_data) == all_curves(action)
    curve = read_curve(all_curves(action)[0])
    assert (curve.frames.tolist(), curve.values.tolist(), curve.group) == ([1, 5], [0, 1], "Mouth")


def test_a_displaced_action_is_kept_and_can_play_again(scene, triangle):
    first = write_action(triangle, "Move", [Curve("location", [1], [3], component=2)])
    write_action(triangle, "Move", [Curve("location", [1], [7], component=2)])
    assert first.use_fake_user and len(bpy.data.actions) == 2
    assign_action(triangle, first)
    scene.frame_set(2)
    assert triangle.location.z == 3


def test_groups_are_replaced_whole_and_others_stay(triangle):
    write_groups(triangle, ["a", "b"], np.array([[1, 0.5], [0.25, 0], [0, 1]]))
    write_groups(triangle, ["a"], np.array([[0], [0], [0.75]]))
    assert read_groups(triangle, ["b", "absent", "a"]).toarray().tolist() == [[0.5, 0, 0], [0, 0, 0], [1, 0, 0.75]]
