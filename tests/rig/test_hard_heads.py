"""Heads that are not the tidy kind: each gives the clean head's rig, or says what it cannot do."""

from functools import partial

import numpy as np
import pytest
from support import hard_heads
from support.faces import ArrayRig, clean, difference
from support.hard_heads import EYES, LIPS, SKIN, on_skin

from facewright.solver.anatomy.face import UNASSIGNED, Part
from facewright.solver.anatomy.lining import seen_through
from facewright.solver.arrays import norm
from facewright.solver.keys.names import ARKIT

SAME_SKIN = {
    "no_mouth_lining": 0.02,
    "half_sphere_eyes": 0.02,
    "cornea_shells": 0.02,
    "open_pupils": 0.02,
    "sloping_rows": 0.02,
    "glasses": 1e-3,
    "helmet": 1e-3,
    "flipped_normals": 0.01,
    "doubled_and_degenerate_faces": 0.02,
    "fins_and_loose_vertices": 0.02,
    "holes": 0.03,
    "lips_parted": 0.06,
    "lips_overlapping": 0.06,
    "lips_coincident": 0.08,
    "no_eyeballs": 0.06,
    "eye_holes": 0.06,
    "asymmetric": 0.2,
}


def rigged_as(name, **options):
    return ArrayRig(getattr(hard_heads, name), **{"in_betweens": False, **options})


@pytest.mark.parametrize("name", SAME_SKIN)
def test_the_skin_gets_the_clean_heads_keys(name):
    rigged = rigged_as(name)
    rows = np.intersect1d(np.flatnonzero(on_skin(~clean().anatomy.face.lining)), rigged.meshes["Head"][1])
    ours, theirs = ([each.key(key)[rows] for key in ARKIT] for each in (rigged, clean()))
    assert difference(ours, theirs) < SAME_SKIN[name]
    assert all(check.passed for check in rigged.rig.checks.values())
    assert rigged.eye_open(eyeBlinkLeft=1) < 0.01 and rigged.mouth_gap(jawOpen=1) > 18

    upper, lower = rigged.halves("Teeth")
    assert not rigged.key("jawOpen")[upper].any() and rigged.bent("jawOpen", lower) < 0.005
    for worn in {"Glasses", "Helmet"} & set(rigged.meshes):
        assert rigged.moves(worn) == 0
    for eyes in {"Eyes", "Corneas"} & set(rigged.meshes):
        assert norm(rigged.key("eyeLookUpLeft", eyes)).max() > 5 and not rigged.key("eyeBlinkLeft", eyes).any()


def test_a_mesh_with_every_face_split_off_stays_in_one_piece():
    rigged = rigged_as("split_faces")
    for mesh, (_, faces) in clean().meshes.items():
        theirs = [clean().key(name, mesh)[faces.ravel()] for name in ARKIT]
        assert difference([rigged.key(name, mesh) for name in ARKIT], theirs) < 0.01, mesh


def test_a_beard_rides_the_chin_and_a_moustache_stays_on_its_lip():
    rigged = rigged_as("beard")
    chin = rigged.key("jawOpen")[norm(SKIN - rigged.marks["chin"]).argmin(), 2]
    assert rigged.key("jawOpen", "Goatee")[:, 2] == pytest.approx(chin, abs=3)
    shell = np.unique(rigged.meshes["Beard"][1])
    assert difference(rigged.key("jawOpen", "Beard")[shell], rigged.key("jawOpen", "Head")[shell]) < 0.03
    assert norm(rigged.key("jawOpen", "Moustache")).max() < 2 < rigged.key("mouthUpperUpLeft", "Moustache")[:, 2].max()


def test_a_flat_iris_slides_and_lash_cards_close_with_the_lid():
    rigged = rigged_as("anime")
    slide = rigged.key("eyeLookOutLeft")[rigged.halves("Irises")[0]]
    assert slide[:, 0].min() > 5 and slide[:, 0].max() < 16 and np.abs(slide[:, 1]).max() < 0.6
    assert rigged.eye_open() > 0.3 and rigged.eye_open(eyeBlinkLeft=1) < 0.01
    lashes = rigged.pose(eyeBlinkLeft=1)[rigged.halves("Lashes")[0]]
    assert (
        lashes[np.abs(lashes[:, 0] - rigged.marks["lid_lower.L"][0]) < 5, 2].max() < rigged.marks["lid_lower.L"][2] + 9
    )


def longest_stretch(rigged, near, radius):
    """The most that any key lengthens an edge of the skin around a point."""
    edges = rigged.meshes["Head"][1][:, :2]
    a, b = edges[norm(rigged.rest[edges[:, 0]] - near) < radius].T
    spans = rigged.rest[a] - rigged.rest[b]
    return max((norm(spans + rigged.key(name)[a] - rigged.key(name)[b]) - norm(spans)).max() for name in rigged.names)


def test_painted_eyes_lose_their_blinks_and_say_why():
    rigged = rigged_as("painted_eyes")
    assert (
        rigged.rig.left_out["eyeBlinkLeft"]
        == rigged.rig.limited["eyeSquintLeft"]
        == "the left eye is shut or painted on"
    )
    assert "eyeLookUpRight" in rigged.rig.left_out and all(name.startswith("eye") for name in rigged.rig.left_out)
    assert "eyeBlinkLeft" not in rigged.names and longest_stretch(rigged, EYES[0], 12) < 2.5


def test_fused_lips_are_not_webbed():
    rigged = rigged_as("fused_lips", in_betweens=True)
    assert {rigged.rig.left_out[name] for name in ("jawOpen", "mouthClose", "tongueOut")} == {"the lips are fused"}
    assert "mouthSmileLeft" in rigged.names and not any("jawOpen" in name for name in rigged.names)
    assert longest_stretch(rigged, LIPS, 10) < 3


def test_without_eyeballs_or_a_tongue_the_report_says_what_is_missing():
    rigged = ArrayRig(lambda meshes, _: [meshes.pop(name) for name in ("Eyes", "Tongue")], in_betweens=False)
    assert rigged.rig.limited["eyeLookUpLeft"] == "there is no left eyeball to turn"
    assert {**rigged.rig.left_out, **rigged.rig.limited}["tongueOut"] == "there is no tongue"


def test_teeth_that_are_folds_of_the_lining_ride_their_own_jaws():
    rigged = rigged_as("joined_teeth")
    rest = rigged.rest[rigged.spans["Head"]]
    tips = len(SKIN) + np.arange(len(rest) - len(SKIN) - 1).reshape(8, -1)[3:5].ravel()
    tips = tips[np.abs(rest[tips, 0]) < 12]
    upper, lower = np.array_split(
        tips[np.argsort(-rigged.key("jawOpen")[tips, 2], kind="stable")], [np.sum(rest[tips, 2] > LIPS[2] - 1)]
    )
    assert min(len(upper), len(lower)) > 6 and rest[upper, 2].min() > rest[lower, 2].max()
    assert not rigged.rig.shapes.at(upper).any() and rigged.key("jawOpen")[lower, 2].max() < -18
    assert rigged.bent("jawOpen", lower) < 0.005 and not rigged.key("mouthPucker")[lower].any()


def test_a_tongue_that_grows_from_the_throat_rides_the_jaw():
    rigged = ArrayRig(partial(hard_heads.joined_teeth, tongue=True), in_betweens=False)
    tip = rigged.spans["Head"].stop - 1
    assert rigged.anatomy.parts[tip] == Part.TONGUE and rigged.key("jawOpen")[tip, 2] < -15


def test_single_teeth_keep_their_rows_however_the_bite_curves():
    rigged = rigged_as("curved_bite")
    upper, lower = rigged.halves("Teeth")
    assert not rigged.key("jawOpen")[upper].any() and rigged.key("jawOpen")[lower, 2].max() < -8


def test_gums_in_one_piece_keep_a_raised_tongue_on_the_jaw():
    def gums(meshes, landmarks):
        """A band that runs from the upper gums over the palate and the throat to the tongue, and on to the lower."""
        profile = [(10, 22), (10, 14), (40, 20), (70, 10), (70, 0), (20, 8), (20, 5), (55, -5), (10, -4), (10, -9)]
        rows = [[[x, back, up] for x in np.linspace(-20, 20, 9)] for back, up in profile]
        meshes["Teeth"] = hard_heads.grid(LIPS + np.array(rows))
        del meshes["Tongue"]

    rigged = ArrayRig(gums, in_betweens=False)
    drops = -rigged.key("jawOpen", "Teeth")[:, 2].reshape(10, 9)
    assert not drops[:3].any() and drops[5:].min() > 5


def test_a_socket_wall_that_shows_beside_the_eyeball_is_lining_and_the_temple_is_not():
    edges = [[20, 0, 0], [31, -3, 6], [42, 6, 0], [20, 0, 0], [31, -3, -5], [42, 6, 0]]
    wall, temple = [41.8, 10, 2], [47, 10, 0]
    assert seen_through(np.array([wall, temple]), np.reshape(edges, (2, 3, 3)), sealed=False).tolist() == [True, False]


def test_the_cornea_of_an_egg_shaped_eye_turns_with_it():
    rigged = rigged_as("egg_eyes_with_corneas")
    for mesh in ("Eyes", "Corneas"):
        assert set(rigged.anatomy.parts[rigged.halves(mesh)[0]]) == {Part.LEFT_EYE}


def test_hair_that_lies_on_the_temples_and_behind_the_jaw_stays_still():
    assert set((rigged := rigged_as("temple_hair")).anatomy.parts[rigged.spans["Hair"]]) == {Part.STILL}


def test_the_artists_choice_of_parts_stands():
    def assigned(rigged):
        parts = np.full(len(rigged.head.vertices), UNASSIGNED)
        parts[rigged.spans["Brows"]], parts[rigged.spans["Tongue"]] = Part.STILL, Part.UPPER_TEETH
        parts[: len(SKIN)][SKIN[:, 2] > 40] = Part.STILL
        return parts

    rigged = ArrayRig(assigned=assigned, in_betweens=False)
    assert rigged.moves("Brows") == rigged.moves("Tongue") == 0
    assert not rigged.key("browInnerUp", "Head")[SKIN[:, 2] > 40].any() and rigged.key("browInnerUp", "Head").any()


def test_a_subdivided_head_keeps_its_tongue_and_its_sockets():
    rigged = rigged_as("subdivided")
    face = rigged.anatomy.face
    assert set(rigged.anatomy.parts[rigged.spans["Tongue"]]) == {Part.TONGUE}
    assert face.lining[norm(face.skin.vertices - face.balls["eye.L"].centre - [0, 14, 0]) < 9].all()
    assert all(check.passed for check in rigged.rig.checks.values())
    assert (
        difference([rigged.key(name)[: len(SKIN)] for name in ARKIT], [clean().key(name, "Head") for name in ARKIT])
        < 0.08
    )
