import pytest

from facewright.solver.keys.names import ARKIT
from facewright.solver.keys.spelling import UNIFIED_RENAMES, arkit_keys, arkit_name, other_side, partner

SPELLERS = {
    "own": lambda name: name,
    "capitalised": lambda name: name[0].upper() + name[1:],
    "suffix": lambda name: name.replace("Left", "_L").replace("Right", "_R"),
    "numbered": lambda name: f"AK_{ARKIT.index(name):02}_{name[0].upper()}{name[1:]}",
    "maya": lambda name: f"head:blendShape1.{name}",
    "snake": lambda name: "".join(f"_{letter}" if letter.isupper() else letter for letter in name).lower(),
    "unified": lambda name: UNIFIED_RENAMES.get(name, name[0].upper() + name[1:]),
}


@pytest.mark.parametrize("spell", SPELLERS.values(), ids=SPELLERS)
def test_all_52_are_recognised_with_their_partners(spell):
    names = [spell(name) for name in ARKIT]
    assert arkit_keys(["Basis", *names]) == {name: (spell(name),) for name in ARKIT}
    assert [partner(name, names) for name in names] == [spell(other_side(name)) for name in ARKIT]


@pytest.mark.parametrize(
    "name", ["", "Basis", "jawOpen~50", "jawOpen@50", "a+b_jawOpen", "jawOpen.001", "bigjawOpen", "mouthSmile", "笑い"]
)
def test_other_names_are_not(name):
    assert arkit_name(name) is None


def test_halves_add_up_unless_the_whole_is_there():
    halves = ("cheekPuff_L", "cheekPuff_R")
    assert arkit_keys(halves) == {"cheekPuff": halves}
    assert arkit_keys([*halves, "CheekPuff"]) == {"cheekPuff": ("CheekPuff",)}


def test_a_key_that_is_there_twice_comes_from_the_fuller_set():
    names = ["SR_21_Jaw_Open", "AK_25_JawOpen", "AK_26_JawRight"]
    assert arkit_keys(names)["jawOpen"] == ("AK_25_JawOpen",)
    assert arkit_keys([*names, "jawOpen"])["jawOpen"] == ("jawOpen",)


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        ("wink.L", "wink.R"),
        ("r_brow", "l_brow"),
        ("smileL", "smileR"),
        ("eyeBlinkLeft~50", "eyeBlinkRight~50"),
        ("eyeBlinkLeft+eyeWideLeft", "eyeBlinkRight+eyeWideRight"),
        *((name, name) for name in ("viseme_RR", "vrc.v_rr", "bright", "Leftover", "mouthRollLower")),
    ],
)
def test_other_side(name, expected):
    assert other_side(name) == expected
