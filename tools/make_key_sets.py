"""Write assets/key_sets.json: python tools/run.py facewright.tools.make_key_sets"""

import json

from ..formats.files import ASSETS
from ..solver.keys.names import ARKIT
from ..solver.keys.spelling import UNIFIED_RENAMES

FORMAT_VERSION = 1


def _mix(**weights: float) -> dict[str, float]:
    """ARKit weights, where a name without its side stands for both."""
    return {
        key: weight
        for name, weight in weights.items()
        for key in ([name] if name in ARKIT else [name + "Left", name + "Right"])
    }


_VISEMES = {
    # Unity drops a key that moves nothing.
    "sil": _mix(mouthPress=0.02),
    "PP": _mix(jawOpen=0.08, mouthClose=0.08, mouthPress=0.6, mouthRollLower=0.25, mouthRollUpper=0.25, cheekPuff=0.06),
    "FF": _mix(jawOpen=0.05, mouthRollLower=0.75, mouthShrugLower=0.2, mouthUpperUp=0.4, mouthDimple=0.12),
    "TH": _mix(jawOpen=0.11, tongueOut=0.44, mouthUpperUp=0.25, mouthLowerDown=0.12),
    "DD": _mix(jawOpen=0.14, mouthUpperUp=0.22, mouthLowerDown=0.25, mouthStretch=0.12, tongueOut=0.08),
    "kk": _mix(jawOpen=0.24, mouthUpperUp=0.18, mouthLowerDown=0.22, mouthStretch=0.18, mouthSmile=0.08),
    "CH": _mix(jawOpen=0.04, mouthFunnel=0.6, mouthUpperUp=0.28, mouthLowerDown=0.2, jawForward=0.12),
    "SS": _mix(jawOpen=0.02, mouthUpperUp=0.3, mouthLowerDown=0.5, mouthStretch=0.2, mouthSmile=0.22, jawForward=0.12),
    "nn": _mix(jawOpen=0.11, mouthUpperUp=0.15, mouthLowerDown=0.18, mouthDimple=0.1, tongueOut=0.1),
    "RR": _mix(jawOpen=0.08, mouthFunnel=0.4, mouthPucker=0.3, mouthUpperUp=0.12),
    "aa": _mix(jawOpen=0.55, mouthUpperUp=0.2, mouthLowerDown=0.2, mouthStretch=0.1, mouthSmile=0.06),
    "E": _mix(jawOpen=0.28, mouthUpperUp=0.26, mouthLowerDown=0.3, mouthStretch=0.28, mouthSmile=0.24),
    "I": _mix(jawOpen=0.12, mouthUpperUp=0.28, mouthLowerDown=0.42, mouthStretch=0.28, mouthSmile=0.36),
    "O": _mix(jawOpen=0.38, mouthFunnel=0.58, mouthPucker=0.42),
    "U": _mix(jawOpen=0.12, mouthFunnel=0.52, mouthPucker=0.8),
}
_VRCHAT_VOWELS = {"I": "ih", "O": "oh", "U": "ou"}
_VRM = {
    "happy": _mix(
        mouthSmile=0.9, mouthUpperUp=0.35, mouthLowerDown=0.4, jawOpen=0.1, cheekSquint=0.6, eyeSquint=0.3,
        browOuterUp=0.15,
    ),
    "angry": _mix(
        browDown=1, noseSneer=0.35, eyeSquint=0.4, eyeWide=0.2, mouthPress=0.5, mouthFrown=0.4, mouthShrugLower=0.3
    ),
    "sad": _mix(browInnerUp=1, browDown=0.35, eyeBlink=0.12, eyeSquint=0.15, mouthFrown=0.75, mouthShrugLower=0.5),
    "relaxed": _mix(mouthSmile=0.45, cheekSquint=0.2, eyeBlink=0.22, browInnerUp=0.2, browOuterUp=0.1),
    "surprised": _mix(browInnerUp=0.9, browOuterUp=0.9, eyeWide=0.9, jawOpen=0.42, mouthFunnel=0.22),
    **{name: _VISEMES[viseme] for name, viseme in {"aa": "aa", "ih": "I", "ou": "U", "ee": "E", "oh": "O"}.items()},
    "blink": _mix(eyeBlink=1),
    "blinkLeft": _mix(eyeBlinkLeft=1),
    "blinkRight": _mix(eyeBlinkRight=1),
    "lookUp": _mix(eyeLookUp=1),
    "lookDown": _mix(eyeLookDown=1, eyeBlink=0.3),
    "lookLeft": _mix(eyeLookOutLeft=1, eyeLookInRight=1),
    "lookRight": _mix(eyeLookInLeft=1, eyeLookOutRight=1),
}  # fmt: skip
_SEALED = {"viseme_PP", "vrc.v_pp"}


def _unified(name: str) -> str:
    return UNIFIED_RENAMES.get(name, name[0].upper() + name[1:])


def key_sets_text() -> str:
    """The file, with one key on each line."""
    sets: dict[str, dict[str, dict[str, float]]] = {
        "arkit": {name: {name: 1} for name in ARKIT},
        "visemes": {f"viseme_{name}": mix for name, mix in _VISEMES.items()},
        "vrchat": {f"vrc.v_{_VRCHAT_VOWELS.get(name, name.lower())}": mix for name, mix in _VISEMES.items()},
        "vrm": _VRM,
        "unified": {_unified(name): {name: 1} for name in ARKIT},
    }
    blocks = []
    for title, keys in sets.items():
        lines = (f'      "{name}": {json.dumps({"mix": mix, "seal": name in _SEALED})}' for name, mix in keys.items())
        blocks.append(f'    "{title}": {{\n' + ",\n".join(lines) + "\n    }")
    return f'{{\n  "format_version": {FORMAT_VERSION},\n  "sets": {{\n' + ",\n".join(blocks) + "\n  }\n}\n"


if __name__ == "__main__":
    (ASSETS / "key_sets.json").write_text(key_sets_text(), encoding="utf-8")
