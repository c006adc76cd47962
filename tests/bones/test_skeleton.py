"""Add Skeleton, references made of poses, and the start from the library."""

from dataclasses import replace

import bpy
import numpy as np
import pytest
from mathutils import Quaternion
from scipy.spatial import cKDTree
from support.bone_rigs import add_mesh, at_frame, faces_of, markers, mm, pose_randomly, select, shown, weights_of
from support.heads import SAMPLE, add_rigged_sample, add_sample, sample_anatomy, world_keys

from facewright.bridge.armature.skeletons import read_skeleton
from facewright.formats.library.folders import Library, average_reference
from facewright.solver.anatomy.face import Part
from facewright.solver.skinning.skin import posed_shapes

pytestmark = pytest.mark.usefixtures("scene")
NAMES = [mesh.name for mesh in SAMPLE.meshes]


def parts():
    return [bpy.data.objects[name] for name in NAMES]


def turn(armature, name, degrees, axis=(1, 0, 0)):
    bone = armature.pose.bones[name]
    local = np.array((armature.matrix_world @ bone.bone.matrix_local).to_3x3().inverted()) @ axis
    bone.rotation_quaternion = Quaternion(local, np.radians(degrees))


def opening(armature, jaw="jaw"):
    """Over the face's vertices, in its millimetres: what 15 degrees of the jaw do."""
    rest, anatomy = shown(*parts()), sample_anatomy()
    turn(armature, jaw, 15)
    moved = (shown(*parts()) - rest)[anatomy.head_vertices()] @ anatomy.to_face[:3, :3].T
    turn(armature, jaw, 0)
    return moved


def assert_lips_part(moved):
    upper, lower = sample_anatomy().face.edges("mouth", moved)[:, 8:-8, 2]
    assert (upper > -4).all() and (lower < -13).all()


def add_body(face_bones=()):
    """A scaled, turned armature whose neck fades into its skull. The teeth hang from the skull as a child object."""
    armature = bpy.data.objects.new("Body", bpy.data.armatures.new("Body"))
    bpy.context.collection.objects.link(armature)
    armature.scale, armature.rotation_euler.z = (0.01,) * 3, 1
    select(armature)
    bpy.ops.object.mode_set(mode="EDIT")
    bones, chin = armature.data.edit_bones, SAMPLE.landmarks[-1]
    for name, parent, height in [
        ("neck", "", -0.1),
        ("skull", "neck", 0),
        *((name, "skull", 0.07) for name in face_bones),
    ]:
        bone = bones.new(name)
        bone.head = np.array(armature.matrix_basis.inverted())[:3, :3] @ (chin + np.array([0, 0.085, height]))
        bone.tail, bone.parent = np.array(bone.head) + np.array([0, 0, 5]), bones.get(parent)
    bpy.ops.object.mode_set(mode="OBJECT")
    for obj in parts():
        if obj.name == "Teeth":
            obj.parent, obj.parent_type, obj.parent_bone = armature, "BONE", "skull"
            obj.matrix_world = obj.matrix_basis.copy()
            continue
        obj.modifiers.new("Armature", "ARMATURE").object = armature
        neck, skull = (obj.vertex_groups.new(name=name) for name in ("neck", "skull"))
        for row, share in enumerate(((shown(obj)[:, 2] - chin[2] + 0.04) / 0.03).clip(0, 1)):
            neck.add([row], 1 - share, "REPLACE")
            skull.add([row], share, "REPLACE")
    select(*parts())
    return armature


def test_the_skeleton_is_the_references_and_its_parts_move_as_they_should(tmp_path, report):
    landmarks, anatomy = add_sample(tmp_path), sample_anatomy()
    rest = shown(*parts())
    bpy.ops.facewright.add_skeleton(landmarks=landmarks, influences=3)
    armature, source, face = bpy.data.objects[report()["armature"]], average_reference().skeleton, anatomy.face
    assert {bone.name: bone.parent and bone.parent.name for bone in armature.data.bones} == {
        name: source.names[parent] if parent >= 0 else None
        for name, parent in zip(source.names, source.parents, strict=True)
    }
    frames = anatomy.to_face @ np.array(
        [armature.matrix_world @ armature.data.bones[n].matrix_local for n in source.names]
    )
    assert np.median(np.einsum("bi,bi->b", frames[:, :3, 2], source.z_axes)) > 0.97 * np.linalg.norm(frames[0, :3, 2])
    for eye, ball in face.balls.items():
        assert np.linalg.norm(frames[source.names.index(eye), :3, 3] - ball.centre) < 0.01
    assert mm(shown(*parts()), rest) < 1e-3
    for obj in parts():
        weights = np.array(list(weights_of(obj).values()))
        assert np.allclose(weights.sum(0), 1, atol=1e-5) and (weights > 0).sum(0).max() <= 3
    for name, bones in {"Teeth": {"head", "jaw"}, "Eyes": {"eye.L", "eye.R"}}.items():
        groups = weights_of(bpy.data.objects[name])
        assert set(groups) == bones and np.isin(list(groups.values()), (0, 1)).all()
    moved = opening(armature)
    assert_lips_part(moved)
    assert np.abs(moved[face.rows(Part.UPPER_TEETH, Part.LEFT_EYE)]).max() < 1e-3
    turn(armature, "orbicularis03.L", 30)
    upper, lower = face.edges("eye.L", (shown(*parts()) - rest)[anatomy.head_vertices()])[:, 12:-12, 2]
    assert (upper < -0.003).all() and np.abs(lower).max() < 0.0003


def test_bones_can_be_added_a_few_at_a_time_and_never_twice(tmp_path, report):
    landmarks = add_sample(tmp_path)
    for which, added in [("EYES", 3), ("EYES_JAW", 1), ("ALL", 56), ("ALL", 0)]:
        bpy.ops.facewright.add_skeleton(landmarks=landmarks, face_bones=which)
        assert len(report()["bones"]) == added
    [armature] = (obj for obj in bpy.data.objects if obj.type == "ARMATURE")
    assert len(armature.data.bones) == 60 and "already" in report()["warnings"][-1]
    assert_lips_part(opening(armature))


def test_on_a_posed_character_the_body_moves_exactly_as_before(tmp_path, report):
    landmarks = add_sample(tmp_path)
    armature = add_body(["jaw"])
    pose_randomly(armature, 1)
    posed, neck = shown(*parts()), weights_of(parts()[0])["neck"]
    armature.hide_set(True)
    bpy.ops.facewright.add_skeleton(landmarks=landmarks)
    assert report()["key_bones"] == {"head": "skull", "jaw": "jaw.001", "eye.L": "eye.L", "eye.R": "eye.R"}
    assert mm(shown(*parts()), posed) < 2e-3 and np.array_equal(weights_of(parts()[0])["neck"], neck)
    assert armature.hide_get() and armature.data.pose_position == "POSE" and bpy.context.active_object == parts()[-1]
    pose_randomly(armature, 1, size=0)
    moved = opening(armature, "jaw.001")
    assert_lips_part(moved)
    assert (moved[sample_anatomy().face.rows(Part.LOWER_TEETH), 2] < -5).all()


@pytest.mark.parametrize("take", [False, True])
def test_a_characters_own_jaw_follows_the_new_one_or_hands_over_its_weights(take, tmp_path, report):
    landmarks = add_sample(tmp_path)
    bpy.ops.facewright.add_skeleton(landmarks=landmarks, face_bones="EYES_JAW")
    armature, skin = bpy.data.objects[report()["armature"]], parts()[0]
    for bone in armature.data.bones:
        del bone["facewright_role"]
        bone.name = f"own {bone.name}"
    own, before = weights_of(skin)["own jaw"], opening(armature, "own jaw")
    bpy.ops.facewright.add_skeleton(landmarks=landmarks, take_face_weights=take)
    assert_lips_part(opening(armature))
    assert np.array_equal(weights_of(skin)["before:own jaw" if take else "own jaw"], own)
    assert np.allclose(opening(armature, "own jaw"), 0 if take else before, atol=0.2 if take else 2e-3)

    turn(armature, "jaw", 12)
    target = add_mesh("Target", shown(skin), faces_of(skin))
    turn(armature, "jaw", 0)
    select(target, skin)
    bpy.ops.facewright.fit_bones(only_bones="jaw")
    assert mm(shown(skin), shown(target)) < 0.01


def test_a_jaw_that_lost_its_constraint_follows_again(tmp_path, report):
    landmarks = add_sample(tmp_path)
    bpy.ops.facewright.add_skeleton(landmarks=landmarks, face_bones="EYES_JAW")
    armature = bpy.data.objects[report()["armature"]]
    for bone in armature.data.bones:
        del bone["facewright_role"]
        bone.name = f"own {bone.name}"
    bpy.ops.facewright.add_skeleton(landmarks=landmarks)
    whole, constraints = opening(armature), armature.pose.bones["own jaw"].constraints
    constraints.remove(constraints["Facewright Follow"])
    assert not np.allclose(opening(armature), whole, atol=2e-3)
    bpy.ops.facewright.add_skeleton(landmarks=landmarks)
    assert report()["bones"] == [] and np.allclose(opening(armature), whole, atol=2e-3)


def test_a_reference_made_of_poses_gives_keys_that_the_heads_own_skeleton_makes(tmp_path, report):
    landmarks, anatomy = add_sample(tmp_path), sample_anatomy()
    bpy.ops.facewright.add_skeleton(landmarks=landmarks, reference="average")
    armature, rest = bpy.data.objects[report()["armature"]], shown(*parts())
    turn(armature, "jaw", 14)
    armature.pose.bones["oris05"].location.y = 0.002
    wanted = shown(*parts()) - rest
    for bone in armature.pose.bones:
        for channel in ("location", "rotation_quaternion"):
            bone.keyframe_insert(channel, frame=7)
    armature.animation_data.action.pose_markers.new("gape").frame = 7
    skeleton = read_skeleton(parts(), anatomy)
    shapes = anatomy.shapes_on_head(posed_shapes(skeleton, anatomy.face.vertices))
    assert mm(shapes.dense("gape", len(rest)), wanted) < 0.01

    average = average_reference()
    order = [skeleton.names.index(name) for name in average.skeleton.names]
    posed = replace(average.skeleton, poses={"gape": skeleton.poses["gape"][order]})
    Library(tmp_path).add(
        replace(average, name="poser", skeleton=posed, shapes=posed_shapes(posed, average.face.vertices))
    )
    bpy.ops.facewright.rig_face(landmarks=landmarks, library=str(tmp_path), reference="poser", key_sets={"ALL"})
    assert mm(world_keys(parts())["gape"], wanted) < 0.02 * mm(wanted, 0)


def test_a_lone_face_gets_a_posed_likeness_from_the_library_that_can_be_saved(tmp_path, report):
    landmarks, anatomy = add_sample(tmp_path), sample_anatomy()
    before = shown(*parts())
    bpy.ops.facewright.fit_bones(landmarks=landmarks, library=str(tmp_path), save_as="hero")
    first, head = report(), bpy.data.objects["hero"]
    assert len(first["matches"]) == 3 and first["error_after"] < 0.5 * first["error_before"]
    assert np.array_equal(shown(*parts()), before) and not parts()[0].modifiers
    likeness, armature = shown(head), head.find_armature()
    assert 1000 * cKDTree(likeness).query(anatomy.world_landmarks)[0].mean() < 2

    saved = Library(tmp_path).load("hero")
    based = replace(saved.skeleton, poses={"base": saved.skeleton.base_pose})
    stored = saved.face.vertices + posed_shapes(based, saved.face.vertices).dense("base", len(likeness))
    assert np.abs(stored - likeness @ anatomy.to_face[:3, :3].T - anatomy.to_face[:3, 3]).max() < 0.05

    select(head)
    opened = head.data.shape_keys.key_blocks["jawOpen"]
    opened.value = 1
    wanted = shown(head)
    bpy.ops.facewright.bake_bones()
    assert mm(at_frame(markers(armature)["jawOpen"], head), wanted) < 0.2 * mm(wanted, likeness)

    select(*parts())
    bpy.ops.facewright.fit_bones(landmarks=landmarks, library=str(tmp_path), reference="hero")
    assert report()["error_before"] == pytest.approx(first["error_after"], rel=0.2)


def test_rig_with_skeleton_and_a_library_start_from_the_command_line(command, tmp_path):
    landmarks = add_sample(tmp_path)
    bpy.ops.wm.save_as_mainfile(filepath=str(tmp_path / "in.blend"))
    out, given = tmp_path / "out.blend", ("--landmarks", landmarks, "-o", tmp_path / "out.blend")
    done = command("rig", tmp_path / "in.blend", "--keys", "jawOpen", "--skeleton", "--face-bones", "eyes_jaw", *given)
    assert done.returncode == 0, done.stderr
    bpy.ops.wm.open_mainfile(filepath=str(out))
    assert sorted(parts()[0].find_armature().data.bones.keys()) == ["eye.L", "eye.R", "head", "jaw"]

    done = command("fit-bones", "--target", tmp_path / "in.blend", *given)
    assert done.returncode == 0, done.stderr
    bpy.ops.wm.open_mainfile(filepath=str(out))
    assert sorted(obj.type for obj in bpy.data.objects) == ["ARMATURE", "MESH"]


def test_a_rigged_face_with_driven_keys_bakes_to_bones_alone(tmp_path, report):
    skin = add_rigged_sample(tmp_path, key_sets=set(), single_keys="jawOpen, eyeBlinkLeft")
    keys = skin.data.shape_keys.key_blocks
    keys["eyeBlinkLeft"].driver_add("value").driver.expression = "0"
    rest = shown(*parts())
    keys["jawOpen"].value = 1
    wanted = shown(*parts())
    bpy.ops.facewright.bake_bones(bones=12, drop_keys=True)
    assert not any(obj.data.shape_keys for obj in parts())
    assert mm(at_frame(report()["poses"]["jawOpen"]["frame"], *parts()), wanted) < 0.05 * mm(wanted, rest)
