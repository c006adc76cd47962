import bpy
import numpy as np
import pytest
from support.slider_rigs import MOVED, TEETH, linked_rig, posed, slider

from facewright.bridge.animation.playing import action_of
from facewright.bridge.character import face_meshes, main_mesh
from facewright.bridge.keys.shape_keys import read_shapes
from facewright.bridge.mesh.meshes import read_head
from facewright.solver.keys.names import ARKIT
from facewright.solver.keys.regions import grouped

tools = bpy.ops.facewright


def select(*objects):
    for obj in bpy.context.scene.objects:
        obj.select_set(obj in objects)
    bpy.context.view_layer.objects.active = objects[-1]


def test_every_arkit_key_has_a_region():
    sizes = {region: len(names) for region, names in grouped((*ARKIT, "viseme_aa", "AK_09_EyeBlinkLeft", "x")).items()}
    assert sizes == {
        "Brows": 5,
        "Eyes": 15,
        "Cheeks and Nose": 5,
        "Jaw and Tongue": 5,
        "Mouth": 23,
        "Visemes": 1,
        "Other": 1,
    }


def test_any_part_leads_to_its_own_characters_sliders(scene):
    first = linked_rig()
    second = linked_rig(main="Skin.001")
    select(first[2])
    assert main_mesh(bpy.context) == first[1] and face_meshes(bpy.context) == first
    select(*first, *second)
    assert main_mesh(bpy.context) == second[1] and face_meshes(bpy.context) == second


def test_a_duplicated_character_has_sliders_of_its_own(scene):
    first = linked_rig()
    bpy.ops.object.duplicate()
    assert main_mesh(bpy.context).name == "Skin.001" and not set(face_meshes(bpy.context)) & set(first)


def test_teeth_whose_head_was_deleted_have_no_other_sliders(scene):
    _, skin, teeth = linked_rig()
    bpy.data.objects.remove(skin)
    select(teeth)
    assert main_mesh(bpy.context) == teeth


def test_scan_tools_and_sliders_take_the_same_head(scene, report):
    _, skin, teeth = linked_rig(main=None)
    select(skin, teeth)
    bpy.context.view_layer.objects.active = teeth
    bpy.ops.facewright.split_key(key="eyeBlinkLeft")
    assert main_mesh(bpy.context) == skin and report()["keys"] == ["eyeBlinkLeftLeft", "eyeBlinkLeftRight"]
    for obj in (skin, teeth):
        obj.select_set(False)
    assert not bpy.ops.facewright.split_key.poll() and not bpy.ops.facewright.mirror_key.poll()


def test_reset_spares_the_artists_body_shapes(scene):
    skin = linked_rig()[1]
    skin.shape_key_add(name="Heavier").value = 0.6
    skin.data.shape_keys.key_blocks["jawOpen"].value = 1
    tools.reset_expressions()
    assert {key.name for key in skin.data.shape_keys.key_blocks[1:] if slider(skin, key.name, 1)} == {"Heavier"}


def test_linking_makes_one_slider_move_an_imported_character(scene):
    _, skin, teeth = linked_rig(main=None)
    skin.data.shape_keys.key_blocks["jawOpen"].value = 1
    assert posed(teeth, 1) == pytest.approx(TEETH)
    tools.link_sliders()
    assert posed(teeth, 1) == pytest.approx(TEETH - [0, 0, 0.01])


def test_the_range_of_motion_shows_each_expression_alone(scene, report):
    skin = linked_rig()[1]
    scene.frame_start, scene.frame_end = 11, 20
    tools.make_range_of_motion(frames_each=10)
    sliders = list(MOVED)[:-2]
    markers = {marker.name: marker.frame for marker in action_of(skin.data.shape_keys).pose_markers}
    assert markers == report()["frames"] and sorted(markers.values()) == list(range(16, 106, 10))
    assert scene.frame_end == 101
    for name, frame in markers.items():
        on = {other: value for other in sliders if (value := slider(skin, other, frame))}
        assert on == {name: 1} | ({"jawOpen": 1} if name == "mouthClose" else {})


def test_strength_leaves_a_key_that_is_relative_to_it_unchanged(scene):
    skin = linked_rig()[1]
    extra = skin.shape_key_add(name="wider", from_mix=False)
    extra.relative_key = skin.data.shape_keys.key_blocks["jawOpen"]
    before = read_shapes(read_head([skin]))
    tools.set_strength(key="jawOpen", strength=2)
    after = read_shapes(read_head([skin]))
    assert after.dense("wider", 5) == pytest.approx(before.dense("wider", 5), abs=1e-7)
    assert after.dense("jawOpen", 5)[4] == pytest.approx(np.array([0, 0, -0.02]), abs=1e-7)


@pytest.mark.parametrize("name", ["reset_expressions", "make_range_of_motion", "link_sliders", "set_strength"])
def test_a_linked_character_is_refused_by_name(scene, tmp_path, name):
    bpy.data.libraries.write(str(tmp_path / "rig.blend"), set(linked_rig()))
    bpy.ops.wm.read_homefile(use_empty=True, use_factory_startup=True)
    with bpy.data.libraries.load(str(tmp_path / "rig.blend"), link=True) as (_, wanted):
        wanted.objects = ["Skin"]
    bpy.context.collection.objects.link(wanted.objects[0])
    select(wanted.objects[0])
    with pytest.raises(RuntimeError, match='"Skin" is linked from another file'):
        getattr(tools, name)(**({"key": "jawOpen"} if name == "set_strength" else {}))
