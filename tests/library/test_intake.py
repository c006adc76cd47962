"""From a source's keys to a reference's: names, sequences, correctives and repairs."""

from functools import cache

import numpy as np
import pytest
from support.heads import SAMPLE, anatomy_of, head_from, sample_anatomy, sample_meshes

from facewright.formats.key_sets import known_key
from facewright.formats.library.folders import average_reference
from facewright.solver.anatomy.face import Part
from facewright.solver.arrays import norm
from facewright.solver.checks.contacts import check_keys
from facewright.solver.constraints.contacts import closures
from facewright.solver.errors import FacewrightError
from facewright.solver.keys.names import ARKIT
from facewright.solver.library.intake import RiggedSource, take_in, without_placement
from facewright.solver.library.key_names import arkit_renames, correctives_as_offsets
from facewright.solver.library.sequences import joined_sequences
from facewright.solver.rig import rig
from facewright.solver.steps import finish
from facewright.solver.transfer.rigid_parts import read_gaze

A, B, C = np.eye(3)[:, None]
HEAD = head_from(sample_meshes())


@cache
def sound_keys():
    anatomy = sample_anatomy()
    shapes = anatomy.shapes_on_face(finish(rig(anatomy, average_reference(), [*map(known_key, ARKIT)], False)).shapes)
    return {name: shapes.dense(name, len(anatomy.face.vertices)) for name in shapes.names}


def taken(keys, head=HEAD, anatomy=None):
    return finish(take_in("new", RiggedSource(head, anatomy or sample_anatomy(), keys), average_reference()))


def key_of(intake, name):
    return intake.reference.shapes.dense(name, len(intake.reference.face.vertices))


def gaze_degrees(intake, name):
    return np.degrees(read_gaze(intake.reference.face, "eye.L", key_of(intake, name)[:, None])[0])


@pytest.mark.parametrize(
    ("frames", "expected"),
    [
        ({"s_1": 0.2, "s_2": 0.5, "s_3": 0.9, "s_4": 1}, {"s@25": 0.2, "s@50": 0.5, "s@75": 0.9, "s": 1}),
        ({"s.000": 0, "s.001": 0.6, "s.002": 1}, {"s@50": 0.6, "s": 1}),
        ({"s10": 1, "s8": 0.4, "s9": 0.7, "s7": 0.1}, {"s@25": 0.1, "s@50": 0.4, "s@75": 0.7, "s": 1}),
        ({"s 100": 0, "s 110": 0.4, "s 140": 1}, {"s@25": 0.4, "s": 1}),
        ({"s_1": 0.5, "s_2": 1, "s_3": 0.6, "s_4": 0.1}, {"s@50": 0.5, "s": 1}),
        ({"s/1": 1, "s/2": 0.9}, {"s@50": 1, "s": 0.9}),
    ],
)
def test_frames_become_one_key_with_whole_poses(frames, expected):
    keys, counts = joined_sequences({"other": B} | {name: size * A for name, size in frames.items()})
    assert {name: delta[0, 0] for name, delta in keys.items()} == {"other": 0, **expected}
    assert counts == {"s": len(frames)}


@pytest.mark.parametrize(
    "keys",
    [
        {"AU01": A, "AU02": B, "AU04": C},
        {"smile1": A / 2, "smile2": A},
        {"smile1": A, "smile2": 0.9 * A, "smile3": 1.1 * A},
        {"s": A, "s.001": A / 3, "s.002": A / 2, "s.003": A},
        {"s@25": A / 4, "s@50": A / 2, "s@75": 0.75 * A},
        {"s~25": A / 4, "s~50": A / 2, "s~75": 0.75 * A},
    ],
)
def test_other_numbered_keys_stay_apart(keys):
    joined, counts = joined_sequences(keys)
    assert joined.keys() == keys.keys() and not counts


def test_in_betweens_and_correctives_are_renamed_with_their_keys():
    names = ["AK_25_JawOpen", "AK_25_JawOpen@30", "jawOpen@60", "eyeBlink_L", "eyeBlink_L+AK_25_JawOpen", "grr@50"]
    assert arkit_renames([*names, "cheekPuff_L", "my smile"]) == {
        "AK_25_JawOpen": "jawOpen",
        "AK_25_JawOpen@30": "jawOpen@30",
        "eyeBlink_L": "eyeBlinkLeft",
        "eyeBlink_L+AK_25_JawOpen": "eyeBlinkLeft+jawOpen",
    }
    assert arkit_renames(["jawOpen", "JawOpen", "jawOpen@50", "JawOpen@50"]) == {}


def test_a_corrective_may_be_an_offset_or_the_whole_face():
    assert correctives_as_offsets({"a": A, "b": B, "a+b": 0.1 * C - 0.4 * A}) == {}
    offsets = correctives_as_offsets({"a": A, "b": B, "c": C, "a+b": A + 0.8 * B, "a+b+c": A + 0.8 * B + 0.9 * C})
    assert np.allclose(offsets["a+b"], -0.2 * B) and np.allclose(offsets["a+b+c"], -0.1 * C)


def test_sound_keys_are_kept_exactly():
    intake = taken(sound_keys())
    assert not (intake.repaired or intake.renamed or intake.empty or intake.lacking or intake.exchanged)
    assert all(np.abs(key_of(intake, name) - delta).max() <= 0.002 for name, delta in sound_keys().items())
    brow = intake.reference.face.curves["brow.L"].of(intake.reference.face.vertices)
    assert (brow[:, 0] > 0).all() and (brow[:, 2] > 8).all() and (brow[:, 2] < 28).all()


@pytest.mark.parametrize("strength", [0.75, 0.3, 0])
def test_a_weak_blink_is_closed_and_gets_a_path_over_the_eyeball(strength):
    intake = taken({"EyeBlinkLeft": strength * sound_keys()["eyeBlinkLeft"]})
    face, shapes = intake.reference.face, intake.reference.shapes
    assert intake.repaired == {"eyeBlinkLeft": "the lids meet"}
    assert check_keys(face, shapes)["blink_open"].value < 1
    assert np.abs(closures(face, "eye.R", key_of(intake, "eyeBlinkLeft")[:, None])).max() < 0.01
    assert shapes.names == ("eyeBlinkLeft", "eyeBlinkLeft~33", "eyeBlinkLeft~67")


def test_gaze_keys_turn_an_eye_that_stays_still_or_looks_the_wrong_way():
    keys, skin = sound_keys(), (sample_anatomy().face.parts == Part.SKIN)[:, None]
    source = {"eyeLookUpLeft": keys["eyeLookUpLeft"] * skin, "eyeLookDownLeft": 0 * keys["eyeLookDownLeft"]}
    intake = taken(source | {"eyeLookInLeft": keys["eyeLookOutLeft"], "eyeLookOutLeft": keys["eyeLookOutLeft"] / 2})
    assert set(intake.repaired) == {"eyeLookUpLeft", "eyeLookDownLeft", "eyeLookInLeft"}
    assert gaze_degrees(intake, "eyeLookUpLeft")[0] < -20 and gaze_degrees(intake, "eyeLookDownLeft")[0] > 20
    assert gaze_degrees(intake, "eyeLookInLeft")[2] < -20 and 10 < gaze_degrees(intake, "eyeLookOutLeft")[2] < 25
    assert np.abs(key_of(intake, "eyeLookUpLeft") * skin - source["eyeLookUpLeft"]).max() <= 0.002
    assert norm(key_of(intake, "eyeLookDownLeft") * skin).max() > 1


def test_a_source_without_eyeballs_still_turns_the_eyes_of_a_head():
    head = head_from({"Head": sample_meshes()["Head"]})
    anatomy = anatomy_of(head, SAMPLE.landmarks)
    intake = taken({"eyeLookOutLeft": np.zeros_like(anatomy.face.vertices)}, head, anatomy)
    made = finish(rig(sample_anatomy(), intake.reference, [known_key("eyeLookOutLeft")])).shapes
    face = sample_anatomy().face
    delta = sample_anatomy().shapes_on_face(made).dense("eyeLookOutLeft", len(face.vertices))
    assert np.degrees(read_gaze(face, "eye.L", delta[:, None])[0, 2]) > 20


@pytest.mark.parametrize(("close", "jaw"), [(0.7, 0), (1.3, 0), (1, 1), (0.05, 0)])
def test_mouth_close_is_made_to_seal(close, jaw):
    keys = sound_keys()
    intake = taken({"jawOpen": keys["jawOpen"], "mouthClose": close * keys["mouthClose"] + jaw * keys["jawOpen"]})
    assert list(intake.repaired) == ["mouthClose"]
    assert check_keys(intake.reference.face, intake.reference.shapes)["lip_seal"].passed
    assert norm(key_of(intake, "mouthClose") - keys["mouthClose"]).max() < 3


def test_an_eye_key_lets_go_of_the_back_of_the_head():
    stray, far = sound_keys()["eyeSquintLeft"].copy(), sample_anatomy().face.vertices[:, 1].argmax()
    stray[far] = 2
    assert np.abs(key_of(taken({"eyeSquintLeft": stray}), "eyeSquintLeft") - sound_keys()["eyeSquintLeft"]).max() < 0.01


def test_sides_named_from_the_viewer_are_exchanged():
    keys = sound_keys()
    intake = taken({"eyeBlink_L": keys["eyeBlinkRight"], "mouthSmileLeft": keys["mouthSmileRight"]})
    assert intake.exchanged and not intake.repaired
    assert intake.renamed == {"eyeBlink_L": "eyeBlinkRight", "mouthSmileLeft": "mouthSmileRight"}
    assert np.allclose(key_of(intake, "mouthSmileRight"), keys["mouthSmileRight"], atol=0.002)


def test_halves_add_up_and_empty_keys_are_left_out():
    puff, left = sound_keys()["cheekPuff"], sample_anatomy().face.vertices[:, :1] > 0
    intake = taken({"cheekPuff_L": puff * left, "cheekPuff_R": puff * ~left, "tongueOut": 0 * puff})
    assert np.allclose(key_of(intake, "cheekPuff"), puff, atol=0.002)
    assert intake.empty == ["tongueOut"] and "tongueOut" in intake.lacking
    with pytest.raises(FacewrightError, match=r'No key of "Head".* moves the face'):
        taken({"bicep": 0 * puff})


def test_an_expression_saved_beside_the_neutral_is_brought_back():
    jaw, vertices = sound_keys()["jawOpen"], sample_anatomy().face.vertices
    assert np.allclose(without_placement(jaw + [400, 0, 20], vertices), jaw, atol=1e-3)
    assert without_placement(jaw, vertices) is jaw
