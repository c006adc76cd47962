"""Split Scans on the sample head, with an actor whose true keys are known."""

import json

import bpy
import numpy as np
import pytest
from mathutils import Matrix
from support.heads import SAMPLE, world_keys
from support.shoots import KEYS, MM, RECIPE, open_shoot

from facewright.bridge.mesh.meshes import read_head
from facewright.bridge.mesh.vertex_groups import write_groups
from facewright.bridge.records.key_record import untouched_keys
from facewright.solver.arrays import norm
from facewright.solver.frame import LANDMARK
from facewright.solver.geometry.rigid import best_rigid

ops = bpy.ops.facewright


@pytest.fixture
def shoot(tmp_path):
    return open_shoot(tmp_path)


def same(a, b):
    return a.keys() == b.keys() and all(np.allclose(a[key], b[key], atol=1e-3 * MM) for key in a)


def test_the_actors_keys_are_recovered_and_the_rig_still_works(shoot, report):
    shoot.add_scans()
    teeth = bpy.data.objects["Teeth"]
    drop_before = world_keys([teeth])["jawOpen"][:, 2].min()
    ops.split_scans()
    keys, result = shoot.keys(), report()
    assert shoot.errors(shoot.start)["mouthSmileLeft"] > 0.3
    assert max(shoot.errors(keys).values()) < 0.1
    assert all(fit["error_mm"] < 0.1 and not fit["retopologised"] for fit in result["scans"].values())
    assert result["checks"]["blink_open"]["value"] == 0 and result["warnings"] == []
    smile = shoot.pose(RECIPE["smile"], keys) - shoot.pose(RECIPE["smile"])
    assert norm(smile)[np.abs(shoot.rest[:, 0]) < 20 * MM].max() < 0.2 * MM
    assert all(np.array_equal(keys[key], shoot.start[key]) for key in ("mouthPucker", "browDownLeft", "tongueOut"))
    assert all(not keys[key][shoot.mask(key) == 0].any() for key in KEYS)
    assert norm(keys["jawOpen~50"]).max() == pytest.approx(0.7 * norm(shoot.start["jawOpen~50"]).max(), rel=0.1)

    rest, jaw = read_head([teeth]).vertices, world_keys([teeth])["jawOpen"]
    assert jaw[:, 2].min() == pytest.approx(0.7 * drop_before, rel=0.05)
    lower = jaw.any(1)
    rotation, shift = best_rigid(rest[lower], (rest + jaw)[lower])
    assert 0.3 < lower.mean() < 0.7 and norm(rest @ rotation.T + shift - rest - jaw)[lower].max() < 0.01 * MM
    brows = norm(world_keys([bpy.data.objects["Brows"]])["browInnerUp"]).max()
    assert 0.6 < brows / norm(keys["browInnerUp"]).max() < 1.1


def test_scans_of_the_rig_itself_change_nothing_much(shoot):
    shoot.add_scans(shoot.start)
    ops.split_scans()
    assert max(shoot.errors(shoot.keys(), shoot.start).values()) < 0.03


def test_every_solve_starts_from_the_transferred_keys_which_can_be_seen_and_restored(shoot):
    transferred, steps = world_keys(shoot.objects), untouched_keys(shoot.skin.data)
    shoot.add_scans()
    ops.split_scans()
    solved = world_keys(shoot.objects)
    bpy.ops.wm.save_as_mainfile(filepath=str(shoot.folder / "split.blend"))
    names = [obj.name for obj in shoot.objects]
    bpy.ops.wm.open_mainfile(filepath=str(shoot.folder / "split.blend"))
    objects = [bpy.data.objects[name] for name in names]
    ops.split_scans()
    assert same(world_keys(objects), solved)
    ops.compare_keys()
    assert same(world_keys(objects), transferred) and not ops.split_scans.poll()
    ops.compare_keys()
    assert same(world_keys(objects), solved)
    ops.restore_transferred(single_keys="jawOpen")
    now = world_keys(objects)
    assert np.allclose(now["jawOpen"], transferred["jawOpen"], atol=1e-3 * MM)
    assert np.allclose(now["browInnerUp"], solved["browInnerUp"], atol=1e-3 * MM)
    ops.restore_transferred()
    assert same(world_keys(objects), transferred)
    assert untouched_keys(bpy.context.object.data) == steps and not ops.compare_keys.poll()


def test_the_kept_keys_follow_an_applied_transform(shoot):
    shoot.add_scans()
    ops.split_scans()
    for obj in shoot.objects:
        obj.scale, obj.rotation_euler.z = (2, 2, 2), np.pi / 2
    bpy.ops.object.transform_apply()
    ops.restore_transferred(replace_edited=True)
    assert np.allclose(shoot.keys()["jawOpen"], 2 * shoot.start["jawOpen"][:, [1, 0, 2]] * [-1, 1, 1], atol=0.01 * MM)


@pytest.mark.parametrize("cycles", [1, 8])
def test_a_painted_mask_is_obeyed_and_kept_and_cycles_do_not_drain(shoot, cycles):
    shoot.add_scans()
    x = shoot.rest[:, 0]
    masks = np.c_[x > 0, np.full(len(x), 0.5)]
    write_groups(shoot.skin, ["mask:browInnerUp", "mask:jawOpen"], masks)
    write_groups(shoot.skin, ["mask:browInnerUp"], masks[:, :1] * (shoot.rest[:, 2:] > SAMPLE.landmarks[0, 2]))
    painted = shoot.mask("browInnerUp")
    ops.split_scans(cycles=cycles)
    keys = shoot.keys()
    assert np.array_equal(shoot.mask("browInnerUp"), painted) and not keys["browInnerUp"][painted == 0].any()
    deep, edge = (x > 12 * MM) & (shoot.rest[:, 2] > SAMPLE.landmarks[0, 2] + 15 * MM), (x > 0) & (x < 1.5 * MM)
    assert norm(keys["browInnerUp"] - shoot.actor["browInnerUp"])[deep].max() < 0.15 * MM
    assert norm(keys["browInnerUp"])[edge].max(initial=0) < 0.6 * norm(shoot.actor["browInnerUp"]).max()
    chin = norm(shoot.rest - SAMPLE.landmarks[LANDMARK["chin"]]).argmin()
    assert keys["jawOpen"][chin] == pytest.approx(0.5 * shoot.actor["jawOpen"][chin], abs=0.2 * MM)


def test_motion_that_no_key_explains_is_reported_and_kept_out(shoot, report):
    shoot.set_recipe({"smile": {"mouthSmileLeft": 1, "mouthSmileRight": 1}})
    shoot.add_scan("smile", shoot.moved(shoot.pose({**RECIPE["smile"], "eyeBlinkLeft": 1})))
    ops.split_scans()
    assert report()["scans"]["smile"]["unexplained_mm"] > 4 and "none of its keys explains" in report()["warnings"][0]
    above_eye = shoot.rest[:, 2] > SAMPLE.landmarks[LANDMARK["lid_upper.L"], 2] - MM
    assert norm(shoot.keys()["mouthSmileLeft"] - shoot.actor["mouthSmileLeft"])[above_eye].max() < 0.8 * MM
    colours = shoot.skin.data.color_attributes
    ops.show_scan_error(scan="smile", scale=2)
    lid = norm(shoot.actor["eyeBlinkLeft"]).argmax()
    assert colours.active_color.data[lid].color[1] < 0.1 < colours.active_color.data[shoot.rest[:, 1].argmax()].color[1]
    ops.hide_scan_error()
    assert len(colours) == 0


def test_scans_are_measured_from_the_actors_neutral_in_any_unit(shoot):
    x, _, z = (shoot.rest - shoot.rest.mean(0)).T
    identity = 3 * MM * np.c_[np.sin(x / 0.03), np.cos(z / 0.02), np.cos(x / 0.02)]
    for seed, (name, weights) in enumerate({**RECIPE, "rest": {}}.items()):
        shoot.add_scan(name, 1000 * shoot.moved(shoot.pose(weights) + identity, seed))
    ops.split_scans(neutral_scan="rest")
    assert max(shoot.errors(shoot.keys()).values()) < 0.15


def test_scans_may_be_shape_keys_and_the_mode_is_put_back(shoot):
    recipe = {name.replace("open", "jaw_open"): weights for name, weights in RECIPE.items()}
    shoot.set_recipe(recipe)
    for name, weights in recipe.items():
        shoot.skin.shape_key_add(name=name, from_mix=False).points.foreach_set("co", shoot.pose(weights).ravel())
    before = shoot.keys()
    bpy.ops.object.mode_set(mode="SCULPT")
    ops.split_scans()
    assert max(shoot.errors(shoot.keys()).values()) < 0.1 and shoot.skin.mode == "SCULPT"
    solved = shoot.keys()
    assert np.array_equal(solved["smile"], before["smile"])
    ops.rig_face()
    assert np.array_equal(shoot.keys()["jawOpen"], solved["jawOpen"])


@pytest.mark.parametrize("far", [False, True])
def test_a_raw_scan_is_wrapped_and_its_holes_keep_the_transferred_key(shoot, report, far):
    shoot.set_recipe({"raw": {"jawOpen": 1, "browInnerUp": 1}})
    brow = shoot.rest[norm(shoot.start["browInnerUp"]).argmax()]
    hole = norm(shoot.rest - brow) < 25 * MM
    order = np.random.default_rng(0).permutation(len(shoot.rest))
    points = shoot.moved(shoot.pose({"jawOpen": 1, "browInnerUp": 1}))
    points = 100 * points[:, [1, 2, 0]] + 5 if far else points
    shoot.add_scan("raw", points[order], np.argsort(order)[shoot.triangles[~hole[shoot.triangles].any(1), ::-1]])
    ops.split_scans()
    keys, middle = shoot.keys(), norm(shoot.rest - brow) < 8 * MM
    assert report()["scans"]["raw"]["retopologised"]
    assert shoot.errors(keys)["jawOpen"] < 0.4 * shoot.errors(shoot.start)["jawOpen"]
    assert norm(keys["browInnerUp"] - shoot.start["browInnerUp"])[middle].max() < 0.1 * MM


def test_a_key_edited_by_hand_is_kept_unless_asked(shoot, report):
    shoot.add_scans()
    shoot.skin.data.shape_keys.key_blocks["browInnerUp"].points[0].co.x += MM
    edited = shoot.keys()["browInnerUp"]
    ops.split_scans()
    assert np.array_equal(shoot.keys()["browInnerUp"], edited) and report()["kept"] == ["browInnerUp"]
    ops.split_scans(replace_edited=True)
    assert shoot.errors(shoot.keys())["browInnerUp"] < 0.3
    ops.restore_transferred()
    assert np.allclose(shoot.keys()["browInnerUp"], edited, atol=1e-3 * MM)
    assert "browInnerUp" not in untouched_keys(shoot.skin.data)


def test_an_empty_key_takes_what_the_others_leave(shoot):
    shoot.skin.shape_key_add(name='my "brow"/x', from_mix=False)
    shoot.add_scan("both", shoot.moved(shoot.pose({"jawOpen": 1, "browInnerUp": 1})))
    shoot.set_recipe({"both": {"jawOpen": 1, 'my "brow"/x': 1}})
    ops.split_scans(replace_edited=True)
    keys = shoot.keys()
    errors = shoot.errors(keys | {"browInnerUp": keys['my "brow"/x']})
    assert errors["browInnerUp"] < 0.25 and errors["jawOpen"] < 0.1


def test_the_result_does_not_depend_on_the_objects_transform(shoot):
    scans = shoot.add_scans()
    for obj in [*shoot.objects, *scans]:
        obj.scale, obj.rotation_euler, obj.location = (40, 40, 40), (0.3, 0.2, 1), (100, 20, 3)
    ops.split_scans()
    shoot.skin.matrix_world = Matrix()
    assert max(shoot.errors(shoot.keys()).values()) < 0.12


def test_heavy_weights_hold_the_keys_and_all_may_be_off(shoot):
    shoot.add_scans()
    ops.split_scans(scan_weight=0.01)
    assert max(shoot.errors(shoot.keys(), shoot.start).values()) < 0.05
    ops.split_scans(displacement_weight=0, gradient_weight=0, laplacian_weight=0, cycles=0)
    assert max(shoot.errors(shoot.keys()).values()) < 0.1


@pytest.mark.parametrize(
    ("recipe", "message"),
    [
        ({"open": {"jawOpen": 1, "jawOpn": 1}}, 'row 2: there is no key "jawOpn"'),
        ({"open": {"jawOpen": 1}, "gone": {"jawOpen": 1}}, 'row 2: there is no scan "gone"'),
        ({"open": {"jawOpen": 1}, "Cube": {"cheekPuff": 1}}, 'row 2: the scan "Cube" cannot be aligned'),
        ({"lumpy": {"jawOpen": 1}}, 'row 1: the scan "lumpy" cannot be aligned'),
        ({}, "recipe is empty"),
    ],
)
def test_a_bad_recipe_is_named_before_anything_changes(shoot, recipe, message):
    shoot.add_scans()
    shoot.add_scan("lumpy", shoot.rest + 8 * MM * np.sin(shoot.rest[:, ::-1] / 0.03))
    shoot.add_scan("Cube", 0.1 * np.r_[np.eye(3), np.zeros((1, 3))], np.array([[0, 1, 2], [0, 3, 1], [1, 3, 2]]))
    shoot.set_recipe(recipe)
    with pytest.raises(RuntimeError, match=message):
        ops.split_scans()
    assert same(shoot.keys(), shoot.start) and not shoot.skin.vertex_groups


def test_weights_are_proposed_and_refined(shoot, report):
    for scan in shoot.add_scans(shoot.start):
        scan.select_set(True)
    wanted = {(scan, key): weight for scan, weights in RECIPE.items() for key, weight in weights.items()}
    shoot.set_recipe({})
    ops.estimate_weights()
    assert {(row["scan"], row["key"]): row["weight"] for row in report()["recipe"]} == pytest.approx(wanted, abs=0.02)
    shoot.set_recipe({scan: dict.fromkeys(weights, 0.9) for scan, weights in RECIPE.items()})
    ops.estimate_weights(refine=True)
    rows = bpy.context.scene.facewright.scans.recipe
    assert {(row.scan, row.key): row.weight for row in rows} == pytest.approx(wanted, abs=0.02)


def test_the_command_splits_a_folder_with_its_masks(shoot, command):
    files, folder = shoot.write_scans(), shoot.folder
    (folder / "masks").mkdir()
    np.save(folder / "masks" / "browInnerUp.npy", np.zeros(len(shoot.rest)))
    bpy.ops.wm.save_as_mainfile(filepath=str(folder / "in.blend"), copy=True)
    line = [
        "split",
        folder / "in.blend",
        "--scans",
        files["scans"],
        "--recipe",
        files["recipe"],
        "-o",
        folder / "o.blend",
    ]
    done = command(*line, "--masks", folder / "masks", "--report", folder / "r.json", "--save-masks", folder / "used")
    assert done.returncode == 0 and "6 keys from 3 scans" in done.stdout, done.stderr
    assert "move nothing" in done.stderr and len(list((folder / "used").iterdir())) == len(KEYS)
    assert json.loads((folder / "r.json").read_text())["painted_masks"] == ["browInnerUp"]
    count = len(bpy.data.objects)
    bpy.ops.wm.open_mainfile(filepath=str(folder / "o.blend"))
    keys = world_keys([bpy.data.objects["Head"]])
    assert shoot.errors(keys)["jawOpen"] < 0.05 and not keys["browInnerUp"].any() and len(bpy.data.objects) == count
