import bpy
import numpy as np
import pytest
from scipy.spatial import cKDTree
from scipy.spatial.transform import Rotation
from support.heads import add_rigged_sample, world_keys
from support.slider_rigs import add_armature

from facewright.bridge.keys.shape_keys import read_shapes
from facewright.bridge.mesh.meshes import add_mesh_object, coordinates, triangles, world_neutral
from facewright.operators import runner
from facewright.solver.anatomy.face import MOUTH, Part
from facewright.solver.checks.contacts import check_keys
from facewright.solver.constraints.contacts import closures, gap_changes
from facewright.solver.geometry.rigid import best_rigid
from facewright.solver.steps import finish
from facewright.workflows.heads import read_anatomy_job

tools = bpy.ops.facewright


@pytest.fixture(scope="module")
def rigged_file(tmp_path_factory):
    folder = tmp_path_factory.mktemp("refining")
    bpy.ops.wm.read_homefile(use_empty=True, use_factory_startup=True)
    add_rigged_sample(folder, key_sets={"ARKIT", "VISEMES", "UNIFIED"}, reference="average")
    bpy.ops.wm.save_as_mainfile(filepath=str(folder / "rigged.blend"))
    return str(folder / "rigged.blend")


@pytest.fixture
def skin(rigged_file):
    bpy.ops.wm.open_mainfile(filepath=rigged_file)
    return bpy.context.active_object


def keys(*names):
    return world_keys([bpy.data.objects[name] for name in names or ("Head", "Eyes", "Teeth", "Lashes", "Brows")])


def on_face():
    """The face, its keys as they are in the scene now, and its checks."""
    known = finish(read_anatomy_job(sorted(bpy.context.selected_objects, key=lambda obj: obj.name)))
    face, shapes = known.anatomy.face, known.anatomy.shapes_on_face(read_shapes(known.head))
    return face, {name: shapes.dense(name, len(face.vertices)) for name in shapes.names}, check_keys(face, shapes)


def sculpt(obj, name, gain=1.0, lift=0.0):
    """Scale a key on one object only, and lift what it moves most by `lift` metres."""
    key = obj.data.shape_keys.key_blocks[name]
    rest = coordinates(key.relative_key.points)
    offsets = coordinates(key.points) - rest
    size = np.linalg.norm(offsets, axis=1, keepdims=True)
    key.points.foreach_set("co", (rest + gain * offsets + size / size.max() * [0, 0, lift]).astype("f").ravel())


def gap(a, b):
    return np.abs(a - b).max()


def changed(before, after):
    return {name for name in after if not np.array_equal(before.get(name), after[name])}


def test_strength_scales_a_key_and_what_it_drives_and_can_be_taken_back(skin):
    before = keys()
    tools.set_strength(key="jawOpen", strength=0.5)
    half = keys()
    assert changed(before, half) == {name for name in before if name.startswith("jawOpen")}
    assert gap(half["jawOpen"], before["jawOpen"] / 2) < 1e-7
    tools.choose_key(key="jawOpen")
    assert bpy.context.scene.facewright.expressions.strength == 0.5
    bpy.context.scene.facewright.expressions.strength = 1
    assert gap(keys()["jawOpen~50"], before["jawOpen~50"]) < 1e-6


def test_rigging_again_keeps_a_strength_unless_asked(skin):
    tools.set_strength(key="browInnerUp", strength=2)
    strong = keys()["browInnerUp"]
    tools.rig_face(reference="average")
    assert np.array_equal(keys()["browInnerUp"], strong)
    tools.rig_face(reference="average", replace_edited=True)
    tools.choose_key(key="browInnerUp")
    assert bpy.context.scene.facewright.expressions.strength == 1
    assert gap(keys()["browInnerUp"], strong / 2) < 5e-5


def test_a_sculpt_is_mirrored_and_its_brow_follows_on_both_sides(skin):
    before = keys("Head"), keys("Brows")
    sculpt(skin, "browOuterUpLeft", gain=2)
    sculpted = keys("Head")["browOuterUpLeft"]
    tools.mirror_key(key="browOuterUpLeft")
    after, rest = keys("Head"), world_neutral(skin)
    opposite = cKDTree(rest).query(rest * [-1, 1, 1])[1]
    assert np.array_equal(after["browOuterUpLeft"], sculpted)
    assert gap(after["browOuterUpRight"], sculpted[opposite] * [-1, 1, 1]) < 0.15 * np.abs(sculpted).max()
    assert changed(before[0], after) == {f"{b}rowOuterUp{side}" for b in "bB" for side in ("Left", "Right")}
    for side in ("browOuterUpLeft", "browOuterUpRight"):
        assert keys("Brows")[side][:, 2].max() == pytest.approx(2 * before[1][side][:, 2].max(), rel=0.1)


def test_a_mirrored_blink_closes_a_larger_eye_under_any_transform(scene):
    tools.add_sample_head()
    for obj in bpy.context.selected_objects:
        points = coordinates(obj.data.vertices)
        points[:, 2] *= 1 - 3 * points[:, 0]
        obj.data.vertices.foreach_set("co", (points / [-0.01, 0.02, 0.03]).astype("f").ravel())
        obj.scale, obj.rotation_euler, obj.location = (-0.01, 0.02, 0.03), (0.3, 0, 2), (4, 0, 1)
    tools.rig_face(key_sets=set(), single_keys="eyeBlinkLeft, eyeBlinkRight")
    sculpt(bpy.context.active_object, "eyeBlinkRight", gain=0.3)
    assert not on_face()[2]["blink_open"].passed
    tools.mirror_key(key="eyeBlinkLeft", replace_edited=True)
    assert on_face()[2]["blink_open"].passed


def test_a_mirrored_look_turns_an_eyeball_that_had_no_keys(scene):
    tools.add_sample_head()
    eyes = bpy.data.objects["Eyes"]
    points, corners = world_neutral(eyes), triangles(eyes.data)
    half = corners[: len(corners) // 2]
    bpy.data.objects.remove(eyes)
    for name, own in zip(("Left", "Right"), np.split(points, 2), strict=True):
        add_mesh_object(name, own, half).select_set(True)
    tools.rig_face(key_sets=set(), single_keys="eyeLookUpLeft", reference="average")
    assert not bpy.data.objects["Right"].data.shape_keys
    tools.mirror_key(key="eyeLookUpLeft")
    lifts = [keys(side)[f"eyeLookUp{side}"][:, 2].max() for side in ("Left", "Right")]
    assert lifts[1] == pytest.approx(lifts[0], rel=0.02) and lifts[0] > 0.004


def test_rebuild_fades_its_corrections_over_the_loops_that_the_head_was_rigged_with(tmp_path):
    reached = []
    for loops in (3, 12):
        bpy.ops.wm.read_homefile(use_empty=True, use_factory_startup=True)
        add_rigged_sample(tmp_path, key_sets=set(), single_keys="eyeBlinkLeft, eyeSquintLeft", falloff_loops=loops)
        head = bpy.context.active_object
        sculpt(head, "eyeSquintLeft", gain=2)
        before = keys("Head")
        tools.rebuild_keys(key="eyeSquintLeft")
        after = keys("Head")
        reached.append(sum((np.abs(after[name] - before[name]).max(1) > 1e-4).sum() for name in before))
    assert reached[1] > 1.5 * reached[0] > 0


def test_a_strength_is_mirrored_with_the_in_betweens_while_the_head_is_posed(skin):
    before, eyes = keys("Head"), bpy.data.objects["Eyes"]
    rig = add_armature([skin])
    bpy.context.view_layer.update()
    at_rest = eyes.matrix_world.copy()
    eyes.parent, eyes.parent_type, eyes.parent_bone = rig, "BONE", "head"
    bpy.context.view_layer.update()
    eyes.matrix_world = at_rest
    rig.pose.bones["head"].location.x = 0.3
    tools.set_strength(key="eyeLookUpLeft", strength=0.5)
    tools.set_strength(key="eyeBlinkLeft", strength=0.5)
    tools.mirror_key(key="eyeBlinkLeft")
    assert rig.data.pose_position == "POSE"
    assert 0.25 < np.linalg.norm(keys("Head")["eyeBlinkRight~50"]) / np.linalg.norm(before["eyeBlinkLeft~50"]) < 0.6
    tools.set_gaze_range()
    looks = keys("Eyes")
    assert np.linalg.norm(looks["eyeLookUpLeft"]) == pytest.approx(np.linalg.norm(looks["eyeLookUpRight"]), rel=0.05)


def test_mirroring_never_replaces_a_sculpt_unasked(skin):
    sculpt(skin, "mouthSmileRight", lift=0.002)
    before = keys()
    with pytest.raises(RuntimeError, match='"mouthSmileRight" was made or edited by hand'):
        tools.mirror_key(key="mouthSmileLeft")
    with pytest.raises(RuntimeError, match='"jawOpen" has no side'):
        tools.mirror_key(key="jawOpen")
    assert not changed(before, keys())
    tools.mirror_key(key="mouthSmileLeft", replace_edited=True)
    tools.mirror_key(key="mouthSmileLeft")
    assert "mouthSmileRight" in changed(before, keys())


def test_the_artists_own_key_gets_a_new_partner(skin):
    key = skin.shape_key_add(name="tic 'é'.L", from_mix=False)
    key.points.foreach_set("co", coordinates(skin.data.shape_keys.key_blocks["noseSneerLeft"].points).ravel())
    skin.active_shape_key_index = len(skin.data.shape_keys.key_blocks) - 1
    bpy.ops.object.mode_set(mode="SCULPT")
    tools.mirror_key()
    made = keys("Head")
    assert skin.mode == "SCULPT"
    assert gap(made["tic 'é'.R"], made["noseSneerRight"]) < 1e-3


def test_rebuilding_seals_and_remixes_but_spares_the_artists_keys(skin, report):
    before = keys("Head")
    sculpt(skin, "jawOpen", gain=1.2)
    sculpt(skin, "viseme_O", lift=0.001)
    sculpted = keys("Head")
    assert not on_face()[2]["lip_seal"].passed
    tools.rebuild_keys(key="jawOpen")
    after = keys("Head")
    assert "viseme_O" in report()["warnings"][0] and not {"jawOpen", "viseme_O"} & changed(sculpted, after)
    assert on_face()[2]["lip_seal"].passed
    assert gap(after["JawOpen"], after["jawOpen"]) < 1e-6
    assert gap(after["MouthClosed"], after["mouthClose"]) < 1e-6
    assert after["viseme_aa"][:, 2].min() == pytest.approx(1.2 * before["viseme_aa"][:, 2].min(), rel=0.08)


def test_lids_do_not_creep_when_rebuilt_again_and_again(skin):
    before = keys()
    for _ in range(2):
        tools.rebuild_keys(key="eyeBlinkLeft")
    assert max(np.abs(delta - before[name]).max() for name, delta in keys().items()) < 0.0005


def test_the_gaze_range_is_exact_and_a_blink_still_shuts_over_it(skin):
    tools.set_gaze_range(up=np.radians(15), down=np.radians(45), sideways=np.radians(20))
    face, made, _ = on_face()
    rows = face.rows(Part.RIGHT_EYE)
    for way, angle in {"Up": 15, "Down": 45, "In": 20, "Out": 20}.items():
        rest, posed = face.vertices[rows], (face.vertices + made[f"eyeLook{way}Right"])[rows]
        turn, shift = best_rigid(rest, posed)
        assert np.degrees(Rotation.from_matrix(turn).magnitude()) == pytest.approx(angle, abs=0.05)
        assert rest @ turn.T + shift == pytest.approx(posed, abs=0.01)
    both = sum(made[name] for name in ("eyeBlinkRight", "eyeLookDownRight", "eyeBlinkRight+eyeLookDownRight"))
    closure = closures(face, "eye.R", np.stack([both, made["eyeBlinkRight"]], 1))[8:-8]
    assert closure[:, 0] == pytest.approx(closure[:, 1], abs=0.1)


def test_the_jaw_opens_about_a_moved_pivot_and_the_lips_still_seal(skin, report):
    before = keys()
    tools.find_jaw_pivot()
    pivot = np.add(report()["pivot"], [0, 0.015, 0.02])
    bpy.context.scene.cursor.location = pivot
    tools.move_jaw_pivot()
    assert not [name for name in changed(before, keys()) if name.lower().startswith(("eye", "brow", "mouthsmile"))]
    tools.find_jaw_pivot()
    assert report()["pivot"] == pytest.approx(pivot, abs=5e-4)
    face, made, checks = on_face()
    assert checks["lip_seal"].passed and not made["jawOpen"][face.rows(Part.UPPER_TEETH)].any()
    assert gap_changes(face, MOUTH, made["jawOpen"])[16, 2] > 10
    with pytest.raises(RuntimeError, match="well behind the lips"):
        tools.move_jaw_pivot(pivot=(0, -1, 0))


def copy_of(name, shift=(0, 0, 0)):
    original = bpy.data.objects[name]
    copy = add_mesh_object(f"New {name}", world_neutral(original) + shift, triangles(original.data))
    copy.select_set(True)
    return copy


@pytest.mark.parametrize(("name", "key"), [("Lashes", "eyeBlinkLeft"), ("Teeth", "jawOpen")])
def test_a_new_part_gets_the_keys_and_follows_the_sliders(skin, name, key):
    expected, part = keys(name)[key], copy_of(name, (0, 1e-4, 0))
    before = keys("Head")
    tools.give_keys()
    assert gap(keys(part.name)[key], expected) < 0.05 * np.abs(expected).max()
    assert not changed(before, keys("Head"))
    skin.data.shape_keys.key_blocks[key].value = 0.25
    bpy.context.view_layer.update()
    assert part.data.shape_keys.key_blocks[key].value == pytest.approx(0.25)


def test_a_level_of_detail_gets_the_sculpted_keys_and_is_told_when_they_change(skin, report):
    sculpt(skin, "browInnerUp", gain=2)
    level = copy_of("Head")
    level.modifiers.new("Fewer", "DECIMATE").ratio = 0.5
    level.data = bpy.data.meshes.new_from_object(level.evaluated_get(bpy.context.evaluated_depsgraph_get()))
    level.modifiers.clear()
    tools.give_keys()
    distance, nearest = cKDTree(world_neutral(skin)).query(world_neutral(level))
    for name in ("browInnerUp", "jawOpen"):
        full = keys("Head")[name]
        errors = np.linalg.norm(keys(level.name)[name] - full[nearest], axis=1)[distance < 3e-4]
        assert np.percentile(errors, 95) < 0.1 * np.abs(full).max()
    tools.mirror_key(key="mouthSmileLeft")
    assert report()["warnings"] == ['Use Give Keys again to pass the change on to "New Head"']


def test_a_job_whose_keys_are_sculpted_meanwhile_writes_nothing(skin, monkeypatch):
    def finish_after_a_stroke(job):
        sculpt(skin, "mouthSmileRight", gain=1.5)
        return finish(job)

    before = keys()
    monkeypatch.setattr(runner, "finish", finish_after_a_stroke)
    with pytest.raises(RuntimeError, match="changed while Facewright worked"):
        tools.rebuild_keys(key="mouthSmileLeft")
    assert changed(before, keys()) == {"mouthSmileRight"}


def test_a_mesh_far_from_the_face_is_refused(skin):
    stray = copy_of("Brows", (0.2, 0, 0))
    with pytest.raises(RuntimeError, match='No expression moves "New Brows"'):
        tools.give_keys()
    assert stray.data.shape_keys is None
