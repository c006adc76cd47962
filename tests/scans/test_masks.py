"""Making, painting, importing, exporting and mirroring masks, and cutting a key in two."""

import bpy
import numpy as np
import pytest
from support.heads import SAMPLE, world_keys
from support.shoots import MM, open_shoot

from facewright.bridge.files.pictures import save_png
from facewright.bridge.mesh.vertex_groups import read_groups, write_groups
from facewright.bridge.records.scan_state import mask_name
from facewright.solver.arrays import norm
from facewright.solver.frame import LANDMARK

ops = bpy.ops.facewright


@pytest.fixture
def shoot(tmp_path):
    return open_shoot(tmp_path)


@pytest.fixture
def grid(scene):
    """A square with UVs and one key, and a ramp from 0 to 1 along its V."""
    bpy.ops.mesh.primitive_grid_add(x_subdivisions=20, y_subdivisions=20)
    obj = bpy.context.object
    obj.shape_key_add()
    for point in obj.shape_key_add(name="lift", from_mix=False).points:
        point.co.z += 0.1
    obj.active_shape_key_index = 1
    return obj, np.array([(vertex.co.y + 1) / 2 for vertex in obj.data.vertices])


def lift_mask(obj):
    return read_groups(obj, ["mask:lift"]).toarray()[:, 0]


def test_masks_cover_their_keys_softly_and_painted_ones_are_kept(shoot, report):
    ops.make_masks()
    jaw, blink = shoot.mask("jawOpen"), shoot.mask("eyeBlinkLeft")
    assert jaw[norm(shoot.start["jawOpen"]) > MM].min() == 1 and ((jaw > 0.1) & (jaw < 0.9)).sum() > 20
    assert blink[norm(shoot.start["eyeBlinkLeft"]).argmax()] == 1 and not blink[shoot.rest[:, 0] < -12 * MM].any()
    assert not jaw[shoot.rest[:, 2].argmax()] and "mask:jawOpen~50" not in shoot.skin.vertex_groups
    shoot.skin.vertex_groups["mask:jawOpen"].add([int(jaw.argmax())], 0.25, "REPLACE")
    ops.make_masks(soft_edge=3)
    assert shoot.mask("jawOpen")[jaw.argmax()] == 0.25 and report()["kept"] == ["jawOpen"]
    assert shoot.mask("eyeBlinkLeft").sum() < blink.sum()
    ops.make_masks(replace_painted=True, single_keys="jawOpen")
    assert np.array_equal(shoot.mask("jawOpen"), jaw)


def test_one_click_opens_a_mask_and_finishing_puts_the_pose_back(shoot):
    blocks = shoot.skin.data.shape_keys.key_blocks
    blocks["mouthPucker"].value = 0.5
    ops.paint_mask(key="browInnerUp")
    ops.paint_mask(key="jawOpen")
    assert shoot.skin.mode == "WEIGHT_PAINT" and shoot.skin.vertex_groups.active.name == "mask:jawOpen"
    assert [key.name for key in blocks[1:] if key.value] == ["jawOpen"] and shoot.mask("jawOpen").max() == 1
    shoot.add_scans()
    ops.split_scans()
    assert shoot.skin.mode == "WEIGHT_PAINT" and shoot.skin.vertex_groups.active.name == "mask:jawOpen"
    ops.finish_painting()
    assert shoot.skin.mode == "OBJECT" and (blocks["mouthPucker"].value, blocks["jawOpen"].value) == (0.5, 0)


def test_a_mask_is_mirrored_to_its_partner_or_onto_itself(shoot):
    left, right = (
        np.exp(-((norm(shoot.rest - SAMPLE.landmarks[LANDMARK[f"mouth_corner.{side}"]]) / 0.015) ** 2)) for side in "LR"
    )
    write_groups(shoot.skin, ["mask:mouthSmileLeft", "mask:jawOpen"], np.c_[left, left])
    ops.mirror_mask(key="mouthSmileLeft")
    assert np.abs(shoot.mask("mouthSmileRight") - right).max() < 0.2
    ops.mirror_mask(key="jawOpen")
    assert np.abs(shoot.mask("jawOpen") - np.maximum(left, right)).max() < 0.2
    with pytest.raises(RuntimeError, match="mouthSmileLeft is painted"):
        ops.mirror_mask(key="mouthSmileRight")


@pytest.mark.parametrize("source", ["vertex_group", "POINT", "CORNER", "png", "npy", "folder", "image"])
def test_masks_come_from_every_source(grid, tmp_path, source):
    obj, ramp = grid
    save_png(tmp_path / "lift.png", np.broadcast_to(np.linspace(1, 0, 128)[:, None, None], (128, 64, 3)))
    if source == "vertex_group":
        write_groups(obj, ["any"], ramp[:, None])
        options = {source: "any"}
    elif source.isupper():
        values = ramp if source == "POINT" else ramp[[loop.vertex_index for loop in obj.data.loops]]
        colours = obj.data.color_attributes.new("paint", "BYTE_COLOR", source)
        colours.data.foreach_set("color", np.c_[values, values, values, np.ones(len(values))].ravel())
        options = {"color_attribute": "paint"}
    elif source == "image":
        options = {"image": bpy.data.images.load(str(tmp_path / "lift.png")).name}
    elif source == "folder":
        options = {"directory": str(tmp_path)}
    else:
        np.save(tmp_path / "lift.npy", ramp)
        options = {"filepath": str(tmp_path / f"lift.{source}")}
    ops.import_masks(**options)
    assert lift_mask(obj) == pytest.approx(ramp, abs=0.01) and len(bpy.data.images) == (source == "image")


@pytest.mark.parametrize(("kind", "tolerance"), [("NPY", 1e-7), ("PNG", 0.01)])
def test_exported_masks_read_back_and_nothing_is_overwritten_unasked(grid, tmp_path, report, kind, tolerance):
    obj, ramp = grid
    write_groups(obj, ["mask:lift"], ramp[:, None])
    ops.export_masks(directory=str(tmp_path), file_format=kind, size=128)
    assert report()["warnings"] == []
    with pytest.raises(RuntimeError, match="exists"):
        ops.export_masks(directory=str(tmp_path), file_format=kind)
    write_groups(obj, ["mask:lift"], 1 - ramp[:, None])
    with pytest.raises(RuntimeError, match="is painted"):
        ops.import_masks(directory=str(tmp_path))
    ops.import_masks(directory=str(tmp_path), replace_painted=True)
    assert lift_mask(obj) == pytest.approx(ramp, abs=tolerance)


@pytest.mark.parametrize(("name", "message"), [("lift.png", "Cannot read"), ("lifts.npy", 'did you mean "lift"')])
def test_a_bad_mask_file_is_named(grid, tmp_path, name, message):
    (tmp_path / name).write_bytes(b"\x89PNG")
    with pytest.raises(RuntimeError, match=message):
        ops.import_masks(directory=str(tmp_path))
    assert not grid[0].vertex_groups


def test_long_key_names_get_masks_of_their_own():
    names = {mask_name("笑" * 20 + ending) for ending in ("a", "b")}
    assert len(names) == 2 and all(len(name.encode()) <= 63 for name in names)


def test_a_key_is_cut_left_from_right_with_its_in_between_and_rigid_teeth(shoot):
    ops.split_key(key="jawOpen", first_name="openL", second_name="openR")
    keys, skin = world_keys(shoot.objects), shoot.keys()
    for suffix in ("", "~50"):
        assert np.abs(keys["openL" + suffix] + keys["openR" + suffix] - keys["jawOpen" + suffix]).max() < 1e-3 * MM
    assert not skin["openL"][shoot.rest[:, 0] < -12 * MM].any() and skin["openL"].any()
    teeth = world_keys([bpy.data.objects["Teeth"]])
    assert teeth["openL"] == pytest.approx(teeth["jawOpen"] / 2, abs=0.5 * MM)


def test_upper_and_lower_part_between_touching_lips(shoot):
    ops.split_key(key="mouthPucker", mode="UPPER_LOWER", blend=8)
    keys = shoot.keys()
    near = norm(shoot.rest - SAMPLE.landmarks[LANDMARK["lip_upper"]]) < 6 * MM
    drops = keys["jawOpen"][:, 2] < -10 * MM
    assert not keys["mouthPuckerUpper"][near & drops].any() and not keys["mouthPuckerLower"][near & ~drops].any()
    assert keys["mouthPuckerUpper"][near].any() and keys["mouthPuckerLower"][near].any()


def test_a_key_of_any_mesh_is_cut_by_a_mask_or_its_axes(grid):
    obj, ramp = grid
    write_groups(obj, ["mask:lift"], ramp[:, None])
    ops.split_key(mode="MASK")
    ops.split_key(key="lift", blend=0)
    keys, x = world_keys([obj]), np.array([vertex.co.x for vertex in obj.data.vertices])
    assert keys["liftInside"][:, 2] == pytest.approx(0.1 * ramp, abs=1e-6)
    assert keys["liftOutside"][:, 2] == pytest.approx(0.1 - 0.1 * ramp, abs=1e-6)
    assert keys["liftLeft"][np.abs(x) > 0.01, 2] == pytest.approx(0.1 * (x[np.abs(x) > 0.01] > 0), abs=1e-6)


def test_a_cut_never_takes_another_keys_name(shoot):
    with pytest.raises(RuntimeError, match='already has a key "jawLeft"'):
        ops.split_key(key="jawOpen", first_name="jawLeft")
    assert shoot.keys().keys() == shoot.start.keys()
