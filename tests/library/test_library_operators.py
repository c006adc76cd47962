"""Add Reference, Match References, their kin and Rig Face's choice, as an artist and a script use them."""

import json
import sys
from subprocess import CompletedProcess

import bpy
import numpy as np
import pytest
from support.heads import SAMPLE, add_rigged_sample, add_sample, head_from, sample_anatomy, sample_meshes, world_keys

from facewright.bridge.files import thumbnails
from facewright.bridge.keys.shape_keys import remove_keys
from facewright.bridge.mesh.meshes import coordinates
from facewright.bridge.mesh.vertex_groups import read_groups, write_groups
from facewright.bridge.selection import selected_meshes
from facewright.cli.main import main
from facewright.formats.expression_folders import expression_files
from facewright.formats.library import references
from facewright.formats.library.folders import Library
from facewright.settings.preferences import preferences
from facewright.solver.arrays import norm, smoothstep
from facewright.solver.constraints.contacts import gap_changes
from facewright.solver.errors import FacewrightError

ops = bpy.ops.facewright
HEAD = head_from(sample_meshes())
SKIN = SAMPLE.meshes[0].vertices
CHEEK, BROW = (0.04, -0.005, -0.045), (0.025, -0.012, 0.03)


def bump(centre, by, points=SKIN):
    """Offsets in metres, `by` millimetres at most."""
    return smoothstep(0.02, 0, norm(points - centre))[:, None] * np.array(by) / 1000


def add_key(obj, name, delta):
    if not obj.data.shape_keys:
        obj.shape_key_add(name="Basis")
    key = obj.shape_key_add(name=name, from_mix=False)
    key.value = 0
    key.points.foreach_set("co", (coordinates(key.points) + delta).astype("f4").ravel())
    return key


def write_obj(path, vertices, triangles=HEAD.triangles):
    path.parent.mkdir(parents=True, exist_ok=True)
    lines = [f"v {x:.7f} {z:.7f} {-y:.7f}" for x, y, z in vertices] + [f"f {a} {b} {c}" for a, b, c in triangles + 1]
    path.write_text("\n".join(lines) + "\n")


def played(skin, **sliders):
    """The skin's offsets as Blender evaluates its keys and drivers."""
    for name, value in sliders.items():
        skin.data.shape_keys.key_blocks[name].value = value
    return coordinates(skin.evaluated_get(bpy.context.evaluated_depsgraph_get()).data.vertices) - SKIN


def miss(offsets, expected):
    """In millimetres, on the outside of the head: linings follow the lips, and not the reference's."""
    anatomy = sample_anatomy()
    outside = anatomy.head_vertices()[: anatomy.face.skin_count][~anatomy.face.lining]
    return 1000 * norm(offsets - expected)[outside].max()


def everything():
    return {(type(block).__name__, block.name) for block in bpy.data.user_map()}


@pytest.fixture
def given(scene, tmp_path):
    """The sample head, selected, and the options that name its landmarks and an empty library."""
    return {"landmarks": add_sample(tmp_path), "library": str(tmp_path / "library")}


@pytest.fixture
def keyed(given):
    add_key(bpy.context.active_object, "grin", bump(CHEEK, (3, 0, 3)))
    return given


def fresh_sample():
    bpy.ops.wm.read_homefile(use_empty=True, use_factory_startup=True)
    ops.add_sample_head()
    return bpy.context.active_object


def test_a_rigged_head_is_added_matched_first_and_rigged_from(scene, tmp_path, report):
    library = str(tmp_path / "library")
    add_rigged_sample(tmp_path)
    for obj in selected_meshes(bpy.context):
        if obj.data.shape_keys and "tongueOut" in obj.data.shape_keys.key_blocks:
            remove_keys(obj, ["tongueOut"])
    before, source = everything(), world_keys(selected_meshes(bpy.context))
    ops.add_reference(name="Own, really", attributes="Style=House, hero", credit="us", library=library)
    assert everything() == before and set(report()["keys"]) == set(source) and report()["repaired"] == {}

    fresh_sample()
    ops.match_references(library=library, landmarks=str(tmp_path / "landmarks.json"))
    first = report()["references"][0]
    assert (first["name"], first["attributes"]) == ("Own, really", {"style": "House", "hero": ""})
    assert first["score"] < 0.3 and first["lacking"] == ["tongueOut"] and len(first["offsets"]) == 5
    listed = bpy.context.window_manager.facewright_library
    assert listed.best == listed.references[0].name == "Own, really" and len(listed.references) > 16

    ops.rig_face(library=library)
    assert report()["reference"] == "Own, really" and list(report()["lent"]) == ["tongueOut"]
    made = world_keys(selected_meshes(bpy.context))
    assert norm(made["tongueOut"]).max() > 0.01 and not report()["left_out"]
    for name in ("jawOpen", "mouthSmileLeft", "eyeBlinkRight"):
        assert np.linalg.norm(made[name] - source[name]) < 0.15 * np.linalg.norm(source[name])

    ops.rig_face(library=library, reference="Own, really", key_sets=set(), single_keys="tongueOut, jawOpen")
    assert list(report()["left_out"]) == ["tongueOut"] and not report()["lent"]


def test_a_folder_with_a_frame_sequence_plays_each_frame_at_its_weight(given, tmp_path, report):
    grin, dimple = bump(CHEEK, (3, 0, 3), HEAD.vertices), bump(CHEEK, (0, 2, 0), HEAD.vertices)
    frames = {1: 0.25 * grin, 2: 0.5 * grin + dimple, 3: 0.75 * grin + dimple / 4, 4: grin}
    folder = tmp_path / "bob"
    write_obj(folder / "bob_Neutral.obj", HEAD.vertices)
    write_obj(folder / "bob_browOuterUp_L.obj", HEAD.vertices + bump(BROW, (0, 0, 4), HEAD.vertices) + [0.3, 0, 0])
    for number, delta in frames.items():
        write_obj(folder / f"bob_grin_{number:03}.obj", HEAD.vertices + delta)
    before, selected = everything(), selected_meshes(bpy.context)
    ops.add_reference(filepath=str(folder / "bob_Neutral.obj"), **given)
    assert everything() == before and selected_meshes(bpy.context) == selected
    assert (report()["name"], report()["sequences"]) == ("bob", {"grin": 4})
    assert set(report()["keys"]) == {"browOuterUpLeft", "grin", "grin~25", "grin~50", "grin~75"}

    ops.rig_face(reference="bob", key_sets={"ALL"}, **given)
    skin = bpy.data.objects["Head"]
    for number, delta in {0: 0 * grin, **frames}.items():
        assert miss(played(skin, grin=number / 4), delta[: len(SKIN)]) < 0.1
    assert miss(played(skin, grin=0, browOuterUpLeft=1), bump(BROW, (0, 0, 4))) < 0.1
    assert all(curve.driver.is_simple_expression for curve in skin.data.shape_keys.animation_data.drivers)

    skin = fresh_sample()
    ops.rig_face(reference="bob", key_sets={"ALL"}, in_betweens=False, **given)
    assert skin.data.shape_keys.key_blocks.keys() == ["Basis", "browOuterUpLeft", "grin"]


def test_files_of_a_folder_are_named_by_what_tells_them_apart(tmp_path):
    for name in ("neutral.obj", "neutral_smile.obj", "wink/f_02.obj", "wink/f_10.obj", "wink/notes1.txt", "maps/a.png"):
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).touch()
    neutral, files = expression_files(tmp_path, [".obj"])
    assert neutral.name == "neutral.obj" and list(files) == ["neutral_smile", "wink/02", "wink/10"]
    neutral.rename(tmp_path / "neutral2.obj")
    with pytest.raises(FacewrightError, match="has 2: neutral2, neutral_smile"):
        expression_files(tmp_path, [".obj"])


@pytest.mark.parametrize(
    ("spoil", "complaint"),
    [
        (lambda path: write_obj(path, SKIN[:3], np.array([[0, 1, 2]])), "smile.obj has 3 vertices"),
        (lambda path: write_obj(path, HEAD.vertices[::-1], len(HEAD.vertices) - 1 - HEAD.triangles), "another order"),
        (lambda path: path.write_text(""), "smile.obj"),
    ],
)
def test_a_bad_expression_file_is_named_and_nothing_is_added(given, tmp_path, spoil, complaint):
    write_obj(tmp_path / "bob" / "neutral.obj", HEAD.vertices)
    spoil(tmp_path / "bob" / "smile.obj")
    before = everything()
    with pytest.raises(RuntimeError, match=complaint):
        ops.add_reference(filepath=str(tmp_path / "bob"), **given)
    assert everything() == before and not (tmp_path / "library").exists()


@pytest.mark.parametrize("suffix", [".blend", ".glb"])
def test_a_file_is_added_without_a_trace_in_the_open_scene(keyed, tmp_path, report, suffix):
    path = tmp_path / f"hero{suffix}"
    if suffix == ".blend":
        bpy.ops.wm.save_as_mainfile(filepath=str(path), copy=True)
    else:
        bpy.ops.export_scene.gltf(filepath=str(path))
    skin = fresh_sample()
    before = everything()
    bpy.ops.object.mode_set(mode="EDIT")
    ops.add_reference(filepath=str(path), **keyed)
    assert (report()["name"], report()["keys"]) == ("hero", ["grin"])
    assert everything() == before and bpy.context.active_object == skin and skin.mode == "EDIT"
    path.write_bytes(path.read_bytes()[:40])
    with pytest.raises(RuntimeError, match=f"hero{suffix}"):
        ops.add_reference(filepath=str(path), name="cut", **keyed)
    assert everything() == before


def test_driven_correctives_vertex_groups_and_masks_come_along(keyed, report):
    skin, left = bpy.context.active_object, (SKIN[:, 0] > 0).astype(float)
    write_groups(skin, ["left", "mask:grin"], np.c_[left, norm(bump(CHEEK, (1000, 0, 0)))])
    brows = bump(BROW, (0, 0, 4)) + bump(np.multiply(BROW, [-1, 1, 1]), (0, 0, 4))
    add_key(skin, "BrowOuterUpLeft", brows).vertex_group = "left"
    driver = add_key(skin, "fix", bump(CHEEK, (0, 1, 0))).driver_add("value").driver
    for letter, name in (("a", "grin"), ("b", "BrowOuterUpLeft")):
        variable = driver.variables.new()
        variable.name, variable.targets[0].id_type = letter, "KEY"
        variable.targets[0].id, variable.targets[0].data_path = skin.data.shape_keys, f'key_blocks["{name}"].value'
    driver.expression = "a * b"
    ops.add_reference(name="own", **keyed)
    assert report()["keys"] == ["grin", "browOuterUpLeft", "grin+browOuterUpLeft"]

    skin = fresh_sample()
    ops.rig_face(reference="own", key_sets={"ALL"}, **keyed)
    expected = bump(CHEEK, (3, 1, 3)) + bump(BROW, (0, 0, 4))
    assert miss(played(skin, grin=1, browOuterUpLeft=1), expected) < 0.1
    assert miss(read_groups(skin, ["mask:grin"]).toarray() * [0.001, 0, 0], bump(CHEEK, (1, 0, 0))) < 0.01
    write_groups(skin, ["mask:grin"], left[:, None])
    ops.rig_face(reference="own", key_sets={"ALL"}, **keyed)
    assert np.array_equal(read_groups(skin, ["mask:grin"]).toarray()[:, 0], left)


def test_a_skeleton_and_its_marked_poses_come_along(given, tmp_path, report):
    ops.add_skeleton(**given)
    armature = bpy.data.objects["Head"].find_armature()
    jaw = armature.pose.bones["jaw"]
    jaw.rotation_mode, jaw.rotation_euler.x = "XYZ", 0.25
    jaw.keyframe_insert("rotation_euler", frame=1)
    armature.animation_data.action.pose_markers.new("JawOpen").frame = 1
    for obj in bpy.context.scene.objects:
        obj.select_set(True)
    ops.add_reference(name="boned", **given)
    reference = Library(tmp_path / "library").load("boned")
    assert reference.shapes.names == ("jawOpen",) == tuple(reference.skeleton.poses) and report()["bones"] > 20
    assert (
        gap_changes(reference.face, "mouth", reference.shapes.dense("jawOpen", len(reference.face.vertices)))[16, 2]
        > 10
    )


def test_nothing_is_overwritten_unasked(keyed, tmp_path):
    ops.add_reference(name="own", credit="first", **keyed)
    with pytest.raises(RuntimeError, match="already exists"):
        ops.add_reference(name="Own", credit="second", **keyed)
    assert Library(tmp_path / "library")["own"].card.credit == "first"
    ops.add_reference(name="Own", credit="second", overwrite=True, **keyed)
    assert Library(tmp_path / "library")["own"].card.credit == "second"


def test_a_head_without_keys_is_refused(given, tmp_path):
    with pytest.raises(RuntimeError, match="No key of"):
        ops.add_reference(name="own", **given)
    assert not (tmp_path / "library").exists()


def test_two_sculpts_of_one_mesh_blend(keyed, report):
    ops.add_reference(name="one", **keyed)
    skin = fresh_sample()
    # A longer neck is cropped elsewhere.
    skin.data.vertices.foreach_set("co", (SKIN - smoothstep(-0.12, -0.2, SKIN[:, 2:]) * [0, 0, 0.03]).ravel())
    add_key(skin, "grin", bump(CHEEK, (-3, 0, 3)))
    ops.add_reference(name="two", **keyed)
    skin = fresh_sample()
    ops.rig_face(reference="one, two", shares="3, 1", key_sets={"ALL"}, **keyed)
    assert [(match["name"], match["share"]) for match in report()["matches"]] == [("one", 0.75), ("two", 0.25)]
    assert miss(played(skin, grin=1), bump(CHEEK, (1.5, 0, 3))) < 0.1


@pytest.mark.parametrize(
    ("options", "complaint"),
    [
        ({"reference": "avrage"}, "did you mean average"),
        ({"attributes": "age=ancient"}, "attribute filter age=ancient"),
        ({"attributes": "=old"}, "has no name"),
        ({"blend": 2, "shares": "1, nan"}, "Shares must be"),
        ({"blend": 2, "shares": "1, -1"}, "Shares must be"),
    ],
)
def test_a_choice_that_cannot_be_met_changes_nothing(given, options, complaint):
    with pytest.raises(RuntimeError, match=complaint):
        ops.rig_face(**given, **options)
    assert not bpy.data.shape_keys


def test_key_sets_are_mixed_from_a_blend_and_seal(given, report):
    ops.rig_face(attributes="age=old", blend=2, key_sets={"VISEMES", "VRM"}, single_keys="jawOpen, nope", **given)
    assert {"viseme_PP", "happy", "blink", "jawOpen"} < set(report()["keys"]) and list(report()["left_out"]) == ["nope"]
    assert [Library()[match["name"]].card.attributes["age"] for match in report()["matches"]] == ["old", "old"]
    keys, anatomy = world_keys([bpy.data.objects[name] for name in HEAD.objects]), sample_anatomy()
    pressed = keys["viseme_PP"][anatomy.head_vertices()] @ anatomy.to_face[:3, :3].T
    assert np.subtract(*anatomy.face.edges("mouth", anatomy.face.vertices + pressed))[:, 2].max() < 0.3


def test_the_preferences_set_the_folder_and_the_weights(keyed, tmp_path, report):
    stored = preferences()
    try:
        stored.library, stored.part_weights = str(tmp_path / "preferred"), (0, 0, 1, 0, 0)
        ops.add_reference(name="own", landmarks=keyed["landmarks"])
        assert (tmp_path / "preferred" / "own.fwref").exists()
        ops.match_references(landmarks=keyed["landmarks"])
        assert all(row["score"] == row["offsets"]["nose"] for row in report()["references"])
        assert report()["references"][0]["name"] == "own" != report()["reference"]
        ops.match_references(part_weights=(1, 0, 0, 0, 0), **keyed)
        assert all(row["score"] == row["offsets"]["eyes"] and row["starter"] for row in report()["references"])
    finally:
        stored.property_unset("library")
        stored.property_unset("part_weights")


def test_the_panel_s_picks_follow_a_rename_and_a_removal(keyed, report):
    options, library = bpy.context.scene.facewright.rig, keyed["library"]
    ops.add_reference(name="own", attributes="a=1, b=2", **keyed)
    ops.pick_reference(name="mei")
    ops.pick_reference(name="own", extend=True)
    ops.edit_reference(name="own", new_name="a, b", tag="c=3", untag="a", library=library)
    assert options.reference == 'mei,"a, b"' and report()["attributes"] == {"b": "2", "c": "3"}
    ops.pick_key(key="grin")
    ops.pick_key(key="viseme_aa")
    ops.drop_key(key="grin")
    assert options.single_keys == "viseme_aa"
    ops.remove_reference(name="a, b", library=library)
    assert options.reference == "mei"
    ops.pick_reference(name="mei")
    assert options.reference == ""


def test_asking_for_a_thumbnail_reads_nothing(monkeypatch):
    path, read, paths = str(Library()["mei"].path), references.read_thumbnail, []
    monkeypatch.setattr(references, "read_thumbnail", lambda path: paths.append(path) or read(path))
    thumbnails.forget_thumbnails()
    assert thumbnails.thumbnail_icon(path) == 0 and not paths
    for _ in range(2):
        thumbnails.read_waiting_thumbnails()
        thumbnails.thumbnail_icon(path)
    assert len(paths) == 1
    thumbnails.forget_thumbnails()


def test_the_library_commands(keyed, tmp_path, capfd, monkeypatch):
    monkeypatch.setattr(sys, "stdout", sys.__stdout__)  # as in a terminal, where prints go through the descriptor

    def command(*words):
        capfd.readouterr()
        return CompletedProcess(words, main([*map(str, words)]), *capfd.readouterr())

    head, where = tmp_path / "hero.blend", ("--library", keyed["library"])
    bpy.ops.wm.save_as_mainfile(filepath=str(head), copy=True)
    added = command("library", "add", head, "--attribute", "note=a, b", "--attribute", "x=1", "y", *where)
    assert added.returncode == 0 and 'Added "hero"' in added.stdout
    again = command("library", "add", head, *where)
    assert (again.returncode, again.stdout, len(again.stderr.splitlines())) == (1, "", 1)

    (tmp_path / "library" / "cut.fwref").write_bytes(b"PK")
    assert command("library", "rename", "hero", "顔", *where).returncode == 0
    assert command("library", "tag", "顔", "--attribute", "x=2", "--untag", "y", *where).returncode == 0
    listed = command("library", "list", "--json", *where)
    assert json.loads(listed.stdout)[0]["attributes"] == {"note": "a, b", "x": "2"} and "cut.fwref" in listed.stderr
    assert json.loads(command("library", "show", "顔", *where).stdout)["key_names"] == ["grin"]
    assert "mei " in command("library", "list", *where).stdout
    assert "Best of 2 " in command("library", "match", head, "--attribute", "style=stylised", *where).stdout
    matched = json.loads(command("library", "match", head, "--json", *where).stdout)
    assert matched[0]["name"] == "顔" and [row["score"] for row in matched] == sorted(row["score"] for row in matched)
    assert command("library", "remove", "顔", *where).returncode == 0
    assert [path.name for path in (tmp_path / "library").iterdir()] == ["cut.fwref"]
