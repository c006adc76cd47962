"""Each check passes on the sample head, and names the object and the key when its fault is built in."""

from dataclasses import replace

import numpy as np
import pytest
from support import hard_heads
from support.faces import MM, ArrayRig, clean
from support.hard_heads import EYES, LIPS, SKIN, disc, grid

from facewright.formats.key_sets import key_sets
from facewright.solver.anatomy.face import MOUTH, UNASSIGNED, Part
from facewright.solver.arrays import norm, smoothstep
from facewright.solver.checks.inspection import inspect_rig
from facewright.solver.checks.rigged_head import RiggedHead
from facewright.solver.geometry.paint import Paint
from facewright.solver.head import Shapes
from facewright.solver.steps import finish

PICTURED = {
    *("blink_open", "eye_through", "eye_holes", "lid_ragged", "iris_still", "mouth_slit", "mouth_holes"),
    *("teeth_through", "teeth_bent", "wrong_jaw", "no_part_in_mouth", "no_part_on_skin", "torn_seams", "stray_motion"),
    "mouth_narrow",
}


def inspected(rigged, keys=None, paint=None):
    """With these keys, in mm, in place of the rig's."""
    head, shapes = rigged.head, rigged.rig.shapes
    if keys:
        shapes = Shapes.from_dense({name: MM * keys.get(name, rigged.key(name)) for name in rigged.names})
    looked_at = RiggedHead(head, paint or Paint.blank(len(head.triangles)), rigged.anatomy, shapes, {})
    return finish(inspect_rig(looked_at, {}))


def faults(rigged, *arguments, **named):
    """By failed check: the object most at fault, the key and the remedy."""
    checks = inspected(rigged, *arguments, **named).checks.items()
    return {name: (rigged.head.owners(c.rows)[0], c.key, c.remedy) for name, c in checks if not c.passed}


def changed(rigged, key, rows, change):
    delta = rigged.key(key)
    delta[rows] = change(delta[rows])
    return {key: delta}


def rigged_with(change=None, **parts):
    """Whole objects take these parts; a pair is for the two halves of one."""

    def assigned(rigged):
        chosen = np.full(len(rigged.head.vertices), UNASSIGNED)
        for mesh, part in parts.items():
            chosen[rigged.spans[mesh]] = np.repeat(part, len(rigged.meshes[mesh][0]) // np.size(part))
        return chosen

    return ArrayRig(change, assigned=assigned, in_betweens=False)


def painted(rigged, mesh, colour):
    paint, span = Paint.blank(len(rigged.head.triangles)), rigged.spans[mesh]
    own = (rigged.head.triangles[:, 0] >= span.start) & (rigged.head.triangles[:, 0] < span.stop)
    paint.tints[:] = np.where(own[:, None, None], colour, (0.8, 0.5, 0.4, 1))
    return replace(paint, coloured=np.ones(len(own), bool))


def test_the_sample_passes_every_check():
    found = inspected(clean())
    assert {name: check.passed for name, check in found.checks.items()} == dict.fromkeys(PICTURED, True)
    assert not found.is_hollow


@pytest.mark.parametrize("name", ["beard", "cornea_shells", "joined_teeth", "split_faces", "lips_parted"])
def test_other_sound_heads_pass(name):
    assert faults(rigged_with(getattr(hard_heads, name))) == {}


def test_keys_of_other_names_are_known_by_what_they_do():
    checks = inspected(ArrayRig(wanted=key_sets()["vrm"])).checks
    assert {"blink_open", "lid_ragged", "mouth_slit", "wrong_jaw"} <= checks.keys()
    assert all(check.passed for check in checks.values())


def test_a_blink_that_stops_short_leaves_the_eye_open():
    found = faults(clean(), {"eyeBlinkRight": 0.7 * clean().key("eyeBlinkRight")})
    assert found == {"blink_open": ("Eyes", "eyeBlinkRight", None)}


def test_an_eye_that_bulges_shows_through_its_lids():
    keys = changed(clean(), "eyeLookUpLeft", clean().halves("Eyes")[0], lambda delta: delta - [0, 6, 0])
    assert faults(clean(), keys) == {"eye_through": ("Eyes", "eyeLookUpLeft", None)}


def test_an_eye_that_slides_away_leaves_a_hole():
    rigged = rigged_with(lambda meshes, _: hard_heads.drop_skin(meshes, hard_heads.lining("eye.L")))
    keys = changed(rigged, "eyeLookInLeft", rigged.halves("Eyes")[0], lambda delta: delta - [12, 0, 0])
    assert "eye_holes" not in faults(rigged)
    assert faults(rigged, keys)["eye_holes"] == ("Eyes", "eyeLookInLeft", None)


def test_lashes_that_fall_in_waves_are_ragged():
    rows = clean().spans["Lashes"]
    waves = 1 + 0.35 * np.sin(clean().rest[rows, :1] / 1.5)
    keys = changed(clean(), "eyeBlinkLeft", rows, lambda delta: delta * waves * [1, 1.5, 1])
    assert faults(clean(), keys) == {"lid_ragged": ("Lashes", "eyeBlinkLeft", None)}


def add_iris(meshes, landmarks):
    front = meshes["Eyes"][0][:, 1].min() / MM
    meshes["Iris"] = disc(np.array([EYES[0][0], front - 0.2, EYES[0][2]]), 5, 5, bulge=1)


def test_a_dark_iris_that_is_not_taken_for_the_eye_stays_still_unless_it_is_clear():
    still, turning = (rigged_with(add_iris, Iris=part) for part in (Part.STILL, Part.LEFT_EYE))
    name, key, remedy = faults(still, paint=painted(still, "Iris", (0, 0, 0, 1)))["iris_still"]
    assert (name, remedy) == ("Iris", Part.LEFT_EYE) and key in ("eyeLookInLeft", "eyeLookOutLeft")
    assert faults(still, paint=painted(still, "Iris", (0, 0, 0, 0))) == {}
    assert "iris_still" not in faults(turning, paint=painted(turning, "Iris", (0, 0, 0, 1)))


@pytest.mark.parametrize(
    ("both", "remedy"), [(Part.LOWER_TEETH, Part.UPPER_TEETH), (Part.UPPER_TEETH, Part.LOWER_TEETH)]
)
def test_teeth_on_one_jaw_are_on_the_wrong_one(both, remedy):
    assert faults(rigged_with(Teeth=both))["wrong_jaw"] == ("Teeth", "jawOpen", remedy)


def test_a_buck_tooth_may_hang_over_the_lower_lip():
    def buck_tooth(meshes, landmarks):
        meshes["Teeth"] = disc(LIPS + [0, 7, -1], 4, 9)

    assert "wrong_jaw" not in faults(rigged_with(buck_tooth, Teeth=Part.UPPER_TEETH))


def test_teeth_that_are_taken_for_the_tongue_bend():
    rigged = rigged_with(Teeth=[Part.UPPER_TEETH, Part.TONGUE])
    assert faults(rigged)["teeth_bent"] == ("Teeth", "tongueOut", Part.LOWER_TEETH)


def test_a_gum_that_is_taken_for_the_tongue_bends():
    def add_gum(meshes, landmarks):
        """A tub around the roots of the lower teeth."""
        teeth = np.split(meshes["Teeth"][0] / MM, 2)[1]
        low, high = teeth.min(0), teeth.max(0)
        angles, out = np.linspace(-np.pi / 2, np.pi / 2, 15), np.array([0.01, 0.5, 1, 1])[:, None]
        x, y = (high[0] + 1) * out * np.sin(angles), high[1] - (high[1] - low[1] + 1) * out * np.cos(angles) ** 0.5
        z = np.array([low[2], low[2], low[2], (low[2] + high[2]) / 2])[:, None]
        meshes["Gum"] = grid(np.stack(np.broadcast_arrays(x, y, z), -1))

    assert faults(rigged_with(add_gum, Gum=Part.TONGUE))["teeth_bent"] == ("Gum", "tongueOut", Part.LOWER_TEETH)
    assert "teeth_bent" not in faults(rigged_with(add_gum, Gum=Part.LOWER_TEETH))


def test_teeth_that_outrun_the_chin_come_through_the_skin():
    keys = changed(clean(), "jawForward", clean().halves("Teeth")[1], lambda delta: delta - [0, 14, 0])
    assert faults(clean(), keys) == {"teeth_through": ("Teeth", "jawForward", None)}


def test_lips_that_part_only_in_the_middle_are_a_slit():
    rows = clean().spans["Head"]
    zipped = smoothstep(9, 5, np.abs(SKIN[:, :1]))
    keys = changed(clean(), "jawOpen", rows, lambda delta: delta * zipped)
    assert faults(clean(), keys)["mouth_slit"] == ("Head", "jawOpen", None)


def test_corners_that_draw_together_make_the_open_mouth_narrow():
    inwards = smoothstep(70, 35, norm(SKIN - LIPS))[:, None] * SKIN * [-0.5, 0, 0]
    keys = changed(clean(), "jawOpen", clean().spans["Head"], lambda delta: delta + inwards)
    assert faults(clean(), keys)["mouth_narrow"] == ("Head", "jawOpen", None)


def test_a_gap_in_the_lining_is_a_hole_and_no_lining_is_hollow():
    def cut(chosen):
        def change(meshes, landmarks):
            hard_heads.drop_skin(meshes, hard_heads.lining(MOUTH) & chosen)
            del meshes["Tongue"]

        return rigged_with(change)

    assert faults(cut((SKIN[:, 0] > 10) & (SKIN[:, 1] > LIPS[1] + 25)))["mouth_holes"][1] == "jawOpen"
    hollow = inspected(cut(True))
    assert hollow.is_hollow and "mouth_holes" not in hollow.checks


def test_a_lined_mouth_without_teeth_or_tongue_is_bare():
    found = inspected(rigged_with(lambda meshes, _: [meshes.pop(name) for name in ("Teeth", "Tongue")]))
    assert found.is_bare and not found.is_hollow and not inspected(clean()).is_bare


def test_a_still_tongue_has_no_part():
    assert faults(rigged_with(Tongue=Part.STILL))["no_part_in_mouth"][:2] == ("Tongue", "jawOpen")


def test_still_brows_are_left_behind():
    name, key, remedy = faults(rigged_with(Brows=Part.STILL))["no_part_on_skin"]
    assert (name, remedy) == ("Brows", Part.FOLLOWER) and key.startswith("brow")


def test_copies_of_a_vertex_that_part_tear_a_seam():
    rigged = rigged_with(hard_heads.split_faces)
    cheek = norm(rigged.rest - LIPS - [38, 18, 10]).argsort()[:1]
    keys = changed(rigged, "cheekPuff", cheek, lambda delta: delta + [1, 0, 0])
    assert faults(rigged, keys) == {"torn_seams": ("Head", "cheekPuff", None)}


def test_cheeks_that_swell_come_through_the_glasses():
    rigged = rigged_with(hard_heads.glasses, Glasses=Part.STILL)
    assert inspected(rigged).checks["through_glasses"].passed
    swelling = smoothstep(22, 8, norm((SKIN - EYES[0] + [0, 0, 18])[:, ::2]))[:, None] * [0, -30, 0]
    keys = changed(rigged, "cheekSquintLeft", rigged.spans["Head"], lambda delta: delta + swelling)
    check = inspected(rigged, keys).checks["through_glasses"]
    assert not check.passed and check.key == "cheekSquintLeft"
    assert {"Head", "Glasses"} <= set(rigged.head.owners(check.rows))


def test_glasses_must_not_follow_the_skin():
    name, _, remedy = faults(rigged_with(hard_heads.glasses, Glasses=Part.FOLLOWER))["stray_motion"]
    assert (name, remedy) == ("Glasses", Part.STILL)


def test_a_helmet_must_not_move_with_the_brows():
    rigged = rigged_with(hard_heads.helmet, Helmet=Part.STILL)
    assert faults(rigged) == {}
    keys = changed(rigged, "browInnerUp", rigged.spans["Helmet"], lambda delta: delta + [0, 0, 1])
    assert faults(rigged, keys) == {"stray_motion": ("Helmet", "browInnerUp", Part.STILL)}
