"""What the starter keys mean, checked on the bundled average head, and the fields that they are sculpted with."""

import itertools
from dataclasses import replace

import numpy as np
import pytest
from scipy.spatial import cKDTree
from support.heads import SAMPLE, anatomy_of, average_reference, head_from, sample_anatomy, sample_meshes

from facewright.formats.files import ASSETS
from facewright.formats.key_sets import key_sets, known_key
from facewright.solver.anatomy.face import EDGE_POINTS, MOUTH, Part
from facewright.solver.arrays import norm
from facewright.solver.geometry.rigid import best_rigid
from facewright.solver.head import Shapes
from facewright.solver.keys.names import ARKIT
from facewright.solver.keys.sliders import key_weight
from facewright.solver.rig import rig
from facewright.solver.steps import finish
from facewright.tools.make_key_sets import key_sets_text
from facewright.tools.starter_keys.fields import bell, curve, rbf_field, soft_ramp

REFERENCE = average_reference()
FACE = REFERENCE.face
KEYS = {name: REFERENCE.shapes.dense(name, len(FACE.vertices)) for name in REFERENCE.shapes.names}
MIDDLE = slice(EDGE_POINTS // 4, -EDGE_POINTS // 4)


def pose(drivers=True, **sliders):
    values = dict.fromkeys(KEYS, 0.0) | sliders
    return sum(key_weight(name, values) * KEYS[name] for name in (KEYS if drivers else sliders))


def both(name, weight=1):
    return {name + "Left": weight, name + "Right": weight}


def gaps(opening, delta=0):
    upper, lower = FACE.edges(opening, FACE.vertices + delta)
    return upper[:, 2] - np.interp(upper[:, 0], lower[:, 0], lower[:, 2])


def open_share(delta):
    return gaps("eye.L", delta)[MIDDLE] / gaps("eye.L")[MIDDLE]


def mouth_width(delta=0):
    return np.ptp(FACE.edges(MOUTH, FACE.vertices + delta)[..., 0])


def test_every_key_is_the_mirror_image_of_its_partner():
    rows = np.flatnonzero(np.any([delta.any(1) for delta in KEYS.values()], axis=0))
    distances, opposite = cKDTree(FACE.vertices).query(FACE.vertices[rows] * [-1, 1, 1])
    assert distances.max() < 0.01 and set(ARKIT) <= set(KEYS)
    for name in (name for name in KEYS if "Right" not in name):
        mirrored = KEYS[name.replace("Left", "Right")][opposite] * [-1, 1, 1]
        np.testing.assert_allclose(KEYS[name][rows], mirrored, atol=0.02, err_msg=name)


@pytest.mark.parametrize("name", ARKIT)
def test_bone_and_eyeballs_stay_rigid_and_only_their_own_keys_move_them(name):
    movers = {
        Part.UPPER_TEETH: False,
        Part.LOWER_TEETH: name.startswith("jaw"),
        Part.LEFT_EYE: "Look" in name and "Left" in name,
        Part.RIGHT_EYE: "Look" in name and "Right" in name,
    }
    for part, moves in movers.items():
        rest, delta = FACE.vertices[FACE.rows(part)], KEYS[name][FACE.rows(part)]
        assert delta.any() == moves or (name, part) == ("tongueOut", Part.LOWER_TEETH)
        rotation, shift = best_rigid(rest, rest + delta)
        assert norm(rest @ rotation.T + shift - rest - delta).max() < 0.02


def test_an_eye_key_leaves_the_other_eye_and_the_mouth_exactly_still():
    elsewhere = (FACE.vertices[:, 0] < 0) | (FACE.vertices[:, 2] < -30)
    for name in (name for name in ARKIT if name.startswith("eye") and name.endswith("Left")):
        assert not KEYS[name][elsewhere].any(), name


@pytest.mark.parametrize(("way", "axis", "degrees"), [("Down", 2, -35), ("Up", 2, 26), ("In", 0, -35), ("Out", 0, 35)])
def test_gaze_reaches_a_trackers_angles(way, axis, degrees):
    rows = FACE.rows(Part.LEFT_EYE)
    rotation, _ = best_rigid(FACE.vertices[rows], (FACE.vertices + KEYS[f"eyeLook{way}Left"])[rows])
    assert np.degrees(np.arcsin(-rotation[axis, 1])) == pytest.approx(degrees, abs=0.2)


def test_lids_meet_only_at_the_end_of_a_blink_and_looking_up_opens_them():
    assert open_share(pose(eyeBlinkLeft=0.9)).min() > 0.02
    assert -0.09 < open_share(pose(eyeBlinkLeft=1)).min() <= open_share(pose(eyeBlinkLeft=1)).max() < 0
    assert open_share(pose(eyeLookUpLeft=1)).min() > 1.15


def test_a_blink_shuts_the_eye_whatever_else_the_face_does():
    others = [name for name in ARKIT if name != "eyeBlinkLeft" and not name.startswith(("jaw", "mouthClose"))]
    random = np.random.default_rng(0)
    for _ in range(40):
        sliders = dict(zip(random.choice(others, 8, replace=False), random.random(8), strict=True))
        lids = gaps("eye.L", pose(eyeBlinkLeft=1, **sliders))[MIDDLE]
        assert lids.min() > -1 and lids.max() < 0.15, sliders


def test_a_blink_holds_with_a_downward_look_in_an_export():
    lids = gaps("eye.L", pose(drivers=False, eyeBlinkLeft=1, eyeLookDownLeft=0.5))[MIDDLE]
    assert lids.min() > -1 and lids.max() < 0


@pytest.mark.parametrize(
    "name", ["mouthSmileLeft", "mouthFrownLeft", "mouthPressLeft", "mouthPucker", "mouthRollLower", "mouthLeft"]
)
def test_closed_lips_stay_closed(name):
    assert np.abs(gaps(MOUTH, KEYS[name]) - gaps(MOUTH))[MIDDLE].max() < 0.4


def test_no_pair_of_mouth_keys_crosses_the_lips():
    names = [name for name in ARKIT if name.startswith(("mouth", "jaw", "nose")) and name != "mouthClose"]
    for first, second in itertools.combinations([name for name in names if "Right" not in name], 2):
        assert gaps(MOUTH, pose(**{first: 1, second: 1}))[MIDDLE].min() > -0.7, (first, second)


@pytest.mark.parametrize("weight", [0.3, 0.5, 1])
def test_mouth_close_seals_an_open_jaw(weight):
    assert gaps(MOUTH, pose(jawOpen=weight)).max() > 24 * weight
    assert np.abs(gaps(MOUTH, pose(jawOpen=weight, mouthClose=weight)) - gaps(MOUTH))[MIDDLE].max() < 1


def test_a_press_keeps_the_width_and_a_funnel_is_round():
    assert mouth_width(pose(**both("mouthPress"))) / mouth_width() == pytest.approx(1, abs=0.05)
    assert mouth_width(KEYS["mouthPucker"]) < 0.7 * mouth_width()
    heights = gaps(MOUTH, KEYS["mouthFunnel"])
    # Halfway to its corner an oval has 87% of its height, and a diamond 50%.
    assert heights[MIDDLE].min() > 0.75 * heights.max() > 6


def test_a_smile_takes_the_corners_out_back_and_up_in_a_round_line():
    motion = FACE.edges(MOUTH, pose(**both("mouthSmile"))).mean(0)
    assert (motion[-1] > 5).all()
    rise = motion[:, 2] - motion[EDGE_POINTS // 2, 2]
    assert rise[EDGE_POINTS // 4] < 0.35 * rise[0]


def test_the_key_sets_file_is_current_and_complete():
    assert (ASSETS / "key_sets.json").read_text(encoding="utf-8") == key_sets_text()
    sets = key_sets()
    assert [len(mixes) for mixes in sets.values()] == [52, 15, 15, 17, 52]
    mixes = [mix for mixes in sets.values() for mix in mixes]
    assert {mix.name for mix in mixes if mix.seals_lips} == {"viseme_PP", "vrc.v_pp"}
    for mix in mixes:
        assert set(mix.sliders) <= set(ARKIT) and norm(pose(**mix.sliders)).max() > 0.02, mix.name


def test_a_head_without_a_tongue_gets_every_viseme():
    meshes = {name: mesh for name, mesh in sample_meshes().items() if name != "Tongue"}
    wanted = [mix for mixes in key_sets().values() for mix in mixes if mix.name.startswith(("viseme", "tongue"))]
    made = finish(rig(anatomy_of(head_from(meshes), SAMPLE.landmarks), REFERENCE, wanted))
    assert list(made.left_out) == ["tongueOut"] and list(made.limited) == ["viseme_TH"]
    assert len(made.shapes.names) == 15


def test_a_sources_slight_overlap_does_not_deepen_the_blink():
    anatomy, wanted = sample_anatomy(), [known_key("eyeBlinkLeft")]
    deeper = replace(REFERENCE, shapes=Shapes.from_dense({"eyeBlinkLeft": 1.07 * KEYS["eyeBlinkLeft"]}))
    blink = anatomy.shapes_on_face(finish(rig(anatomy, deeper, wanted)).shapes)
    face = anatomy.face
    lids = np.subtract(*face.edges("eye.L", face.vertices + blink.dense("eyeBlinkLeft", len(face.vertices))))[MIDDLE, 2]
    assert lids.min() > -0.7 and lids.max() < 0


def test_handles_are_met_and_nothing_moves_beyond_their_reach():
    handles, values = np.array([[0.0, 0], [10, 0], [0, 15]]), np.random.default_rng(1).normal(size=(3, 3))
    np.testing.assert_allclose(rbf_field(handles, values, handles, reach=30), values, atol=1e-9)
    assert not rbf_field(handles, values, np.array([[40.0, 0], [-30, 0]]), reach=30).any()


def test_falloffs_end_exactly_and_never_overshoot():
    values = curve(np.linspace(-5, 25, 301), {0: 1, 2: 0.9, 3: 0.1, 20: 0})
    assert values[0] == 1 and not values[250:].any() and (np.diff(values) <= 1e-12).all()
    assert bell(np.array([0, 0.5, 1, -3])).tolist() == [1, 27 / 64, 0, 0]
    assert soft_ramp(np.array([-2.0, 0, 2, 5]), 2).tolist() == [0, 0.5, 2, 5]
