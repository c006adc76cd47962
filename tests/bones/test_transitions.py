"""Make Transition, the base pose, and rendering."""

import bpy
import numpy as np
import pytest
from mathutils import Quaternion
from support.bone_rigs import add_posed_copy, add_tube, at_frame, mm, pose_randomly, select, shown

from facewright.bridge.files.pictures import read_png

pytestmark = pytest.mark.usefixtures("scene")


@pytest.mark.parametrize(("easing", "share"), [("LINEAR", 0.25), ("SMOOTH", 0.15625), ("IN", 0.0625), ("OUT", 0.4375)])
@pytest.mark.parametrize("mode", ["QUATERNION", "YXZ", "AXIS_ANGLE"])
def test_a_turn_of_300_degrees_goes_back_by_60_at_the_chosen_pace(easing, share, mode):
    _, armature = add_tube()
    bone, angle = armature.pose.bones["upper"], np.radians(300)
    bone.rotation_mode, bone.location.x = mode, 0.04
    bone.rotation_quaternion, bone.rotation_euler.x, bone.rotation_axis_angle = (
        Quaternion((1, 0, 0), angle),
        angle,
        (angle, 1, 0, 0),
    )
    bpy.ops.facewright.make_transition(frames=9, easing=easing)
    bpy.context.scene.frame_set(3)
    assert np.degrees(bone.matrix_basis.to_euler().x) == pytest.approx(-60 * share, abs=1e-3)
    assert bone.location.x == pytest.approx(0.04 * share)


def test_it_passes_from_the_base_pose_through_solved_poses_again_and_again(report):
    mesh, armature = add_tube()
    targets = [add_posed_copy(mesh, armature, seed, name) for seed, name in enumerate(["a", "b"])]
    pose_randomly(armature, 7)
    base = shown(mesh)
    bpy.ops.facewright.set_base_pose()
    select(*targets, mesh)
    bpy.ops.facewright.fit_bones()
    for _ in range(2):
        bpy.ops.facewright.make_transition(poses="b, a", frames=21)
        assert report()["frames"] == [1, 11, 21]
        for frame, wanted in zip(report()["frames"], [base, shown(targets[1]), shown(targets[0])], strict=True):
            assert mm(at_frame(frame, mesh), wanted) < 0.01


@pytest.mark.parametrize(
    ("options", "message"), [({}, "is in its base pose"), ({"poses": "x"}, 'no pose marker or action "x"')]
)
def test_a_missing_pose_is_named(options, message):
    add_tube()
    with pytest.raises(RuntimeError, match=message):
        bpy.ops.facewright.make_transition(**options)
    assert not bpy.data.actions


def test_it_renders_frames_and_a_video_and_leaves_the_scene_as_it_was(scene, tmp_path):
    _, armature = add_tube()
    pose_randomly(armature, 1)
    bpy.ops.facewright.make_transition(frames=2)
    engine = scene.render.engine
    bpy.ops.facewright.render_transition(filepath=str(tmp_path / "take #.png"))
    bpy.ops.facewright.render_transition(filepath=str(tmp_path / "take.mp4"))
    assert sorted(path.name for path in tmp_path.iterdir()) == ["take #0001.png", "take #0002.png", "take.mp4"]
    first, last = (read_png(tmp_path / f"take #000{frame}.png") for frame in (1, 2))
    assert 0.05 < (first[..., 0] > 0.3).mean() < 0.6 and np.abs(first - last).mean() > 0.005
    assert (tmp_path / "take.mp4").read_bytes()[4:8] == b"ftyp"
    assert (len(bpy.data.scenes), len(bpy.data.objects), scene.camera, scene.render.engine) == (1, 2, None, engine)
