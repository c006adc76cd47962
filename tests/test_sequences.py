"""Random sequences of operators and everyday edits keep the artist's data, and end in an export that plays the same."""

import os

import bpy
import numpy as np
import pytest
from scipy.spatial import cKDTree
from support.bone_rigs import add_key, select, weights_of
from support.characters import (
    FEW,
    add_character,
    animate,
    at,
    blocks,
    capture,
    drive,
    export,
    export_error,
    far,
    meshes,
    rig,
    run,
    swing,
)

from facewright.bridge.animation.actions import all_curves, read_curve
from facewright.bridge.mesh.meshes import coordinates

SEEDS = int(os.environ.get("FACEWRIGHT_SEQUENCES", 8))
STEPS = 9
FRAMES = (1, 7, 13)


def head():
    return bpy.data.objects["Head"]


def face_meshes():
    return [obj for obj in meshes() if obj.name != "Arm"]


def take(random, folder):
    wave = np.sin(np.linspace(0, random.uniform(2, 9), 41)) ** 2
    turned = {"options": {"head_bone": "skull"}, "HeadYaw": 0.3 * wave} if random.random() < 0.5 else {}
    capture(folder, JawOpen=random.uniform(0.3, 1) * wave, EyeBlinkLeft=wave[::-1], MouthSmileRight=0.4, **turned)


def apply_scale(random, folder):
    """Each mesh gets another space of its own, and stays where it is in the world."""
    for obj in face_meshes():
        factor = random.uniform(0.5, 2)
        select(obj)
        obj.scale *= factor
        bpy.ops.object.transform_apply(location=False, rotation=False)
        obj.scale /= factor


def join(random, folder):
    if others := [obj for obj in face_meshes() if obj != head()]:
        select(others[random.integers(len(others))], head())
        bpy.ops.object.join()


def separate(random, folder):
    """The piece that is furthest from the skin's first vertex in its order: a part that was joined, if there is one."""
    select(head())
    bpy.ops.object.mode_set(mode="EDIT")
    bpy.ops.mesh.select_all(action="DESELECT")
    bpy.ops.object.mode_set(mode="OBJECT")
    head().data.vertices[-1].select = True
    bpy.ops.object.mode_set(mode="EDIT")
    bpy.ops.mesh.select_linked()
    if head().data.total_vert_sel < len(head().data.vertices) / 3:
        bpy.ops.mesh.separate(type="SELECTED")
    bpy.ops.object.mode_set(mode="OBJECT")


def reopen(random, folder):
    bpy.ops.wm.save_as_mainfile(filepath=str(folder / "work.blend"))
    bpy.ops.wm.open_mainfile(filepath=str(folder / "work.blend"))


def rename_slider(random, folder):
    if "jawOpen" in blocks():
        blocks()["jawOpen"].name = "Jaw_Open"


def transition(random, folder):
    run("make_transition", poses="eyeBlinkLeft", frames=9)


ACTIONS = {
    "rig": lambda random, folder: rig(),
    "rig more": lambda random, folder: rig("browInnerUp, mouthPucker, jawOpen"),
    "capture": take,
    "range of motion": lambda random, folder: run("make_range_of_motion", frames_each=4),
    "skeleton": lambda random, folder: run("add_skeleton", face_bones=str(random.choice(["ALL", "EYES_JAW"]))),
    "bake": lambda random, folder: run("bake_bones", iterations=15, correctives=random.random() < 0.4, scale="NONE"),
    "bake new": lambda random, folder: run("bake_bones", bones=4, iterations=15, drop_keys=random.random() < 0.3),
    "transition": transition,
    "strength": lambda random, folder: run("set_strength", key="mouthSmileLeft", strength=random.uniform(0.5, 1.5)),
    "mirror": lambda random, folder: run("mirror_key", key="mouthSmileLeft"),
    "rebuild": lambda random, folder: run("rebuild_keys", key="eyeBlinkLeft"),
    "split key": lambda random, folder: run("split_key", key="mouthSmileLeft", mode="UPPER_LOWER"),
    "masks": lambda random, folder: run("make_masks", single_keys="eyeBlinkLeft"),
    "link": lambda random, folder: run("link_sliders"),
    "reset": lambda random, folder: run("reset_expressions"),
    "export": lambda random, folder: export(folder / f"step.{random.choice(['glb', 'fbx'])}"),
    "apply scale": apply_scale,
    "join": join,
    "separate": separate,
    "reopen": reopen,
    "rename": rename_slider,
}
EDITS = ("apply scale", "join", "separate", "reopen", "rename")


def make_character():
    """The artist has an identity key on the head, a morph that is animated, a corrective, and an arm that waves."""
    armature = add_character()
    rest = coordinates(head().data.vertices)
    add_key(head(), "Character", rest * [0.04, 0, 0]).value = 0.7
    arm = bpy.data.objects["Arm"]
    animate(blocks("Arm")["Muscular"], "value", {1: 0, 15: 1})
    drive(add_key(arm, "elbow_fix", [0, 0, 0.01]), armature, 'pose.bones["arm"].rotation_euler[2]')
    swing(armature)


def world_points(obj, points):
    return coordinates(points) @ np.array(obj.matrix_world)[:3, :3].T + np.array(obj.matrix_world)[:3, 3]


def artists_data():
    """Everything but the order of vertices, which the artist's own edits change."""
    bpy.context.view_layer.update()
    bases = [obj.data.shape_keys.reference_key.points if obj.data.shape_keys else obj.data.vertices for obj in meshes()]
    rest = np.concatenate([world_points(obj, points) for obj, points in zip(meshes(), bases, strict=True)])
    arm, character = bpy.data.objects["Arm"], blocks()["Character"]
    driver = arm.data.shape_keys.animation_data.drivers.find('key_blocks["elbow_fix"].value')
    return {
        "points": [rest, *(world_points(arm, key.points) for key in blocks("Arm")[:3]), *(at(f, arm) for f in FRAMES)],
        "identity": world_points(head(), character.points),
        "exact": [
            (character.value, character.mute, driver.mute, driver.driver.expression),
            [read_curve(curve).values.tolist() for curve in all_curves(bpy.data.actions["Wave"])],
            weights_of(arm)["arm"].tolist(),
        ],
    }


def assert_same(now, before, story):
    assert now["exact"] == before["exact"], story
    assert len(now["points"][0]) == len(before["points"][0]), story
    assert cKDTree(now["points"][0]).query(before["points"][0])[0].max() < 1e-6, story
    assert all(far(a - b) < 1e-3 for a, b in zip(now["points"][1:], before["points"][1:], strict=True)), " > ".join(
        story
    )
    assert cKDTree(now["identity"]).query(before["identity"])[0].max() < 1e-6, story


def vertex_orders():
    return {obj.name: coordinates(obj.data.vertices).tobytes() for obj in meshes()}


@pytest.mark.parametrize("seed", range(SEEDS))
def test_any_step_can_follow_any_other(scene, tmp_path, seed):
    random = np.random.default_rng(seed)
    make_character()
    before, story = artists_data(), ""
    for name in ["rig", *random.choice(list(ACTIONS), STEPS)]:
        story += f" > {name}"
        select(*meshes(), head())
        orders = vertex_orders()
        try:
            ACTIONS[name](random, tmp_path)
        except RuntimeError as refusal:
            assert "Traceback" not in str(refusal), story
            story += f" ({str(refusal).strip()})"
        assert name in EDITS or vertex_orders() == orders, story
        assert_same(artists_data(), before, story)

    select(*meshes(), head())
    changed = {"mouthSmileLeft", "mouthSmileRight", "eyeBlinkLeft"} | (
        {"Jaw_Open", "jawOpen"} if "rename" in story else set()
    )
    kept = {key.partition("~")[0] for keys in rig(FEW)["kept"].values() for key in keys}
    assert {key for key in kept if "+" not in key} <= changed, story
    assert export_error(tmp_path / f"final.{['glb', 'fbx'][seed % 2]}", [0, 0.25, 0.5, 0.75]) < 0.1, story
