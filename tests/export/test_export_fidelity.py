"""An export plays as the scene does, and what came in a file comes out again."""

import bpy
import numpy as np
import pytest
from scipy.spatial import cKDTree
from support.bone_rigs import add_key, add_mesh, select, shown
from support.characters import (
    add_character,
    add_head,
    animate,
    apart,
    at,
    blocks,
    capture,
    drive,
    export,
    export_error,
    far,
    meshes,
    reimport,
    rig,
    run,
    swing,
)

from facewright.bridge.files.blender_files import fbx_light_workaround
from facewright.bridge.files.fbx_files import child_named, children_named, name_of, read_fbx, take_names
from facewright.bridge.files.scene_files import open_scene, save_scene
from facewright.bridge.mesh.meshes import coordinates
from facewright.formats.gltf.glb import Glb

TIMES = np.arange(0, 20, 3) / 24
SMALL = "jawOpen, eyeBlinkLeft"


@pytest.fixture(params=[".glb", ".fbx"])
def output(request, scene, tmp_path):
    return tmp_path / f"out{request.param}"


def add_control():
    control = bpy.data.objects.new("Control", None)
    bpy.context.collection.objects.link(control)
    animate(control, "location", {1: 0.5, 10: 1, 20: 0}, index=0)
    return control


def by_a_hidden_control():
    drive(blocks()["jawOpen"], control := add_control(), "location[0]", "x * x")
    control.hide_viewport = control.hide_render = True


def by_the_frame():
    bpy.context.scene.frame_end = 20
    blocks()["jawOpen"].driver_add("value").driver.expression = "frame / 20"


def renamed():
    blocks()["jawOpen"].name = "Open Wide"
    animate(blocks()["Open Wide"], "value", {1: 0, 12: 1})


def in_a_repeated_strip():
    animate(blocks()["jawOpen"], "value", {1: 0, 4: 1, 6: 0})
    animation = blocks().id_data.animation_data
    strip = animation.nla_tracks.new().strips.new("Chew", 3, animation.action)
    animation.action, strip.repeat, strip.scale = None, 2, 1.5


def in_steps():
    bpy.context.preferences.edit.keyframe_new_interpolation_type = "CONSTANT"
    try:
        animate(blocks()["jawOpen"], "value", {1: 0, 4.2: 1, 10.1: 0.3, 20: 0})
    finally:
        bpy.context.preferences.edit.keyframe_new_interpolation_type = "BEZIER"


def through_an_edited_driver():
    animate(blocks()["jawOpen"], "value", {1: 0, 12: 1})
    blocks("Teeth").id_data.animation_data.drivers.find('key_blocks["jawOpen"].value').driver.expression += " * 0.5"


def masked_and_relative():
    head = bpy.data.objects["Head"]
    head.vertex_groups.new(name="left").add([v.index for v in head.data.vertices if v.co.x > 0], 0.6, "REPLACE")
    add_key(head, "puff", [0, -0.01, 0]).vertex_group = "left"
    add_key(head, "more", [0, -0.01, 0.01]).relative_key = blocks()["puff"]
    add_key(head, "muted", [1, 0, 0]).mute = True
    for name in ("puff", "more", "muted"):
        animate(blocks()[name], "value", {1: 0, 12: 1})


def under_modifiers():
    animate(blocks()["jawOpen"], "value", {1: 0, 12: 1})
    bpy.data.objects["Tongue"].modifiers.new("Twins", "ARRAY")
    bpy.data.objects["Teeth"].modifiers.new("Mirror", "MIRROR").use_mirror_merge = False


def on_a_constrained_object():
    bpy.data.objects["Head"].constraints.new("COPY_LOCATION").target = add_control()
    for name in ("Eyes", "Teeth"):
        bpy.data.objects[name].parent = bpy.data.objects["Head"]
    animate(bpy.data.objects["Eyes"], "rotation_euler", {1: 0, 20: 7}, index=1)
    animate(bpy.data.objects["Teeth"], "scale", {1: 1, 20: 2}, index=2)


@pytest.mark.parametrize(
    "animated",
    [
        by_a_hidden_control,
        by_the_frame,
        renamed,
        in_a_repeated_strip,
        in_steps,
        through_an_edited_driver,
        masked_and_relative,
        under_modifiers,
        on_a_constrained_object,
    ],
)
def test_the_file_plays_what_is_evaluated(output, animated):
    add_head()
    rig(SMALL)
    animated()
    assert far(at(1) - at(7)) > 3
    assert export_error(output, TIMES) < 0.02


def test_exporting_leaves_the_scene_as_it_was(output):
    armature = add_character()
    rig(SMALL)
    swing(armature, "Other")
    swing(armature)
    capture(output.parent, JawOpen=np.linspace(0, 1, 41))
    under_modifiers()
    bpy.context.scene.frame_set(9)
    blocks()["eyeBlinkLeft"].value, bpy.data.objects["Brows"].hide_viewport = 0.4, True

    def state():
        names = [
            set(getattr(bpy.data, kind).keys()) for kind in ("objects", "meshes", "shape_keys", "scenes", "collections")
        ]
        playing = [(each.animation_data.action, each.animation_data.use_nla) for each in (armature, blocks().id_data)]
        return names, playing, shown(*meshes()).tolist(), bpy.context.scene.frame_current, bpy.context.selected_objects

    before = state()
    export(output)
    assert state() == before


def test_quick_blinks_keep_their_peaks_also_when_baked(output):
    add_character()
    rig(SMALL)
    capture(output.parent, EyeBlinkLeft=np.interp(range(41), [8, 11, 15], [0, 1, 0]))
    assert export_error(output, [11 / 60]) < 0.02

    open_scene(output)
    select(*meshes())
    run("bake_bones", bones=3, drop_keys=True)
    travel = [
        far(at(bpy.context.scene.frame_start + row * bpy.context.scene.render.fps / 60, "Head") - at(-9, "Head"))
        for row in (10, 11, 12)
    ]
    assert travel[1] > 1.2 * max(travel[0], travel[2]) > 3


def default_weights(path):
    if path.suffix == ".glb":
        listed = [mesh for mesh in Glb(path.read_bytes()).json["meshes"] if "weights" in mesh]
        pairs = [pair for mesh in listed for pair in zip(mesh["extras"]["targetNames"], mesh["weights"], strict=True)]
    else:
        deformers = children_named(child_named(read_fbx(path)[0], b"Objects"), b"Deformer")
        channels = [each for each in deformers if each.props[2] == b"BlendShapeChannel"]
        pairs = [(name_of(each), child_named(each, b"DeformPercent").props[0] / 100) for each in channels]
    return {name: round(weight, 4) for name, weight in pairs if weight}


def test_the_face_rests_neutral_but_keeps_its_identity(output):
    add_key(add_head(), "Character", [0, 0, 0.001]).value = 0.7
    rig(SMALL)
    by_a_hidden_control()
    blocks()["eyeBlinkLeft"].value = 0.5
    assert default_weights(export(output)) == {"Character": 0.7}


def test_only_what_the_scene_shows_is_exported_and_hidden_parts_stay_in_place(output):
    armature, scene = add_character(), bpy.context.scene
    widget, spare, backup = (add_mesh(name, np.eye(3), [[0, 1, 2]]) for name in ("Widget", "Spare", "Backup"))
    armature.pose.bones["arm"].custom_shape, armature.location.z = widget, 1
    spare.hide_render = spare.hide_viewport = armature.hide_render = armature.hide_viewport = True
    scene.collection.children.link(excluded := bpy.data.collections.new("Old"))
    excluded.objects.link(backup)
    scene.collection.objects.unlink(backup)
    bpy.context.view_layer.layer_collection.children["Old"].exclude = True
    teeth = shown(bpy.data.objects["Teeth"])
    bpy.data.objects["Teeth"].hide_viewport = True
    save_scene(output.with_suffix(".blend"))
    open_scene(output.with_suffix(".blend"))
    reimport(export(output))
    assert set(bpy.data.objects.keys()) == {"Rig", "Arm", "Head", "Eyes", "Teeth", "Tongue", "Lashes", "Brows"}
    assert apart(shown(bpy.data.objects["Teeth"]), teeth) < 0.01 and teeth[:, 2].min() > 0.8


def clips_of(path):
    """By name: the seconds from the first keyframe to the last, the most keyframes of a curve, and what it moves."""
    gltf = Glb(path.read_bytes()).json
    found = {}
    for clip in gltf["animations"]:
        times = [gltf["accessors"][sampler["input"]] for sampler in clip["samplers"]]
        span = round(min(own["min"][0] for own in times), 4), round(max(own["max"][0] for own in times), 4)
        moved = {(gltf["nodes"][each["target"]["node"]]["name"], each["target"]["path"]) for each in clip["channels"]}
        found[clip["name"]] = span, max(own["count"] for own in times), moved
    return found


def dressed_character():
    armature, scene = add_character(), bpy.context.scene
    scene.render.fps = 60
    swing(armature, "Wave", 400)
    swing(armature, "A nod", 30, "skull", 0.3)
    bpy.data.objects["Head"]["id"], bpy.data.objects["Head"].data.materials[0]["kind"] = "npc7", 3
    bpy.ops.object.camera_add(location=(0, -1, 0), rotation=(1.5, 0, 0))
    bpy.ops.object.light_add(location=(1, 0, 0))


def test_a_glb_comes_out_as_it_went_in(scene, tmp_path):
    dressed_character()
    source, result = tmp_path / "in.glb", tmp_path / "out.glb"
    options = {"export_extras": True, "export_cameras": True, "export_lights": True, "export_copyright": "CC0 someone"}
    bpy.ops.export_scene.gltf(filepath=str(source), **options)
    open_scene(source)
    select(*meshes())
    rig(SMALL)
    save_scene(result)
    before, after = (Glb(path.read_bytes()).json for path in (source, result))
    assert list(clips_of(result).items()) == list(clips_of(source).items())
    for kind in ("nodes", "materials"):
        assert {own["name"]: own.get("extras") for own in after[kind]} == {
            own["name"]: own.get("extras") for own in before[kind]
        }
    assert after["cameras"][0]["perspective"] == pytest.approx(before["cameras"][0]["perspective"])
    assert after["extensions"] == before["extensions"]
    assert after["asset"]["copyright"] == "CC0 someone" and b"facewright" not in result.read_bytes()

    capture(tmp_path, options={"head_bone": "skull"}, JawOpen=np.linspace(0, 1, 41), HeadYaw=0.2)
    save_scene(result)
    clips = clips_of(result)
    assert {("Head", "weights"), ("Teeth", "weights"), ("skull", "rotation")} <= clips.pop("take Head")[2]
    assert clips == clips_of(source)

    open_scene(result)
    save_scene(again := tmp_path / "again.glb")
    assert sorted(node["name"] for node in Glb(again.read_bytes()).json["nodes"]) == sorted(
        own["name"] for own in before["nodes"]
    )


def test_an_fbx_comes_out_as_it_went_in(scene, tmp_path):
    dressed_character()
    source, result = tmp_path / "in.fbx", tmp_path / "out.fbx"
    with fbx_light_workaround():
        bpy.ops.export_scene.fbx(filepath=str(source), add_leaf_bones=False, use_custom_props=True)

    def contents(path):
        reimport(path)
        lengths = {
            action.name: round(np.ptp(action.frame_range), 2) for action in bpy.data.actions if "Rig" in action.name[:3]
        }
        others = {obj.name: np.round(obj.matrix_world, 4).tolist() for obj in bpy.data.objects if obj.type != "MESH"}
        return take_names(path), lengths, others, bpy.context.scene.render.fps, bpy.data.objects["Head"]["id"], at(12)

    open_scene(source)
    select(*meshes())
    rig(SMALL)
    save_scene(result)
    (*before, posed), (*after, played) = contents(source), contents(result)
    assert after == before and len(before[0]) >= 2 and apart(posed, played) < 0.02
    assert b"facewright" not in result.read_bytes()


def test_cameras_and_lights_move_as_they_did(output):
    add_head()
    bpy.ops.object.camera_add()
    bpy.ops.object.light_add(type="SPOT")
    for name in ("Camera", "Spot"):
        animate(bpy.data.objects[name], "rotation_euler", {1: (0.3, 0, 0), 13: (1, 0.4, 2)})
    at(7)
    expected = [np.array(bpy.data.objects[name].matrix_world) for name in ("Camera", "Spot")]
    reimport(export(output))
    at(6)
    assert np.array([bpy.data.objects[name].matrix_world for name in ("Camera", "Spot")]) == pytest.approx(
        np.array(expected), abs=1e-4
    )


@pytest.mark.parametrize(("bone", "theirs", "moved"), [("jaw", "chin", "Teeth"), ("eye.L", "gaze", "Eyes")])
def test_added_bones_move_the_characters_own_in_the_file(output, bone, theirs, moved):
    add_head()
    run("add_skeleton", face_bones="EYES_JAW")
    armature = bpy.data.objects["Head Bones"]
    for own in armature.data.bones:  # now they are the artist's
        del own["facewright_role"]
    armature.data.bones[bone].name = theirs
    run("add_skeleton", face_bones="EYES_JAW")

    def posed():
        obj = bpy.data.objects[moved]
        rest, turned = shown(obj), obj.find_armature().pose.bones[bone]
        turned.rotation_mode, turned.rotation_euler.x = "XYZ", 0.3
        assert far(shown(obj) - rest) > 2
        return shown(obj)

    expected = posed()
    reimport(export(output))
    assert apart(posed(), expected) < 0.02


def test_an_fbx_has_unit_scales_and_smoothing(scene, tmp_path):
    add_head()
    objects = child_named(read_fbx(export(tmp_path / "a.fbx"))[0], b"Objects")
    properties = [
        each for model in children_named(objects, b"Model") for each in child_named(model, b"Properties70").elems
    ]
    assert all(each.props[4:] == pytest.approx([1] * 3) for each in properties if each.props[0] == b"Lcl Scaling")
    assert all(children_named(mesh, b"LayerElementSmoothing") for mesh in children_named(objects, b"Geometry"))


def test_morph_normals_are_blenders_and_cost_nothing_where_nothing_moves(scene, tmp_path):
    head = add_head()
    rig(SMALL)
    glb = Glb(export(tmp_path / "a.glb").read_bytes())
    mesh, rest = next(mesh for mesh in glb.json["meshes"] if mesh["name"] == "Head"), coordinates(head.data.vertices)
    for index, name in enumerate(mesh["extras"]["targetNames"]):
        expected, misses, stored = np.reshape(blocks()[name].normals_vertex_get(), (-1, 3)), [], 0
        for part in mesh["primitives"]:
            places, normals = (glb.array(part["attributes"][kind]) for kind in ("POSITION", "NORMAL"))
            posed = (normals + glb.array(part["targets"][index]["NORMAL"]))[:, [0, 2, 1]] * [1, -1, 1]
            misses += list(
                np.linalg.norm(posed - expected[cKDTree(rest).query(places[:, [0, 2, 1]] * [1, -1, 1])[1]], axis=1)
            )
            stored += glb.json["accessors"][part["targets"][index]["NORMAL"]]["sparse"]["count"]
        assert np.percentile(misses, 99) < 0.03
        assert stored < 1.5 * (coordinates(blocks()[name].points) != rest).any(1).sum()


def test_a_glb_keeps_the_animation_of_its_materials(scene, tmp_path):
    add_head()
    glb, source, result = Glb(export(tmp_path / "a.glb").read_bytes()), tmp_path / "in.glb", tmp_path / "out.glb"
    name, colours = glb.json["materials"][1]["name"], np.array([[1, 0, 0, 1], [0, 0, 1, 1]])
    pointer = {"KHR_animation_pointer": {"pointer": "/materials/1/pbrMetallicRoughness/baseColorFactor"}}
    sampler = {"input": glb.add(np.array([[0], [2]]), min=[0], max=[2]), "output": glb.add(colours)}
    channel = {"sampler": 0, "target": {"path": "pointer", "extensions": pointer}}
    glb.json["animations"] = [{"name": "Blush", "channels": [channel], "samplers": [sampler]}]
    glb.json["extensionsUsed"] = ["KHR_animation_pointer"]
    source.write_bytes(glb.content())
    open_scene(source)
    bpy.data.objects.remove(bpy.data.objects["Brows"])  # so that the materials are numbered anew
    save_scene(result)
    glb = Glb(result.read_bytes())
    (clip,) = glb.json["animations"]
    _, _, index, *path = clip["channels"][0]["target"]["extensions"]["KHR_animation_pointer"]["pointer"].split("/")
    assert (clip["name"], glb.json["materials"][int(index)]["name"], path[-1]) == ("Blush", name, "baseColorFactor")
    assert np.array_equal(glb.array(clip["samplers"][0]["output"]), colours)
