"""The picture that says which landmark to click next."""

from collections.abc import Sequence

from . import sketch

PLACED, NEXT, TO_COME = (0.35, 0.85, 0.45, 1.0), (1.0, 0.85, 0.1, 1.0), (0.6, 0.6, 0.6, 1.0)

_INSTRUCTIONS = {
    "eye_inner": "Inner end of the {} eye's opening",
    "eye_outer": "Outer end of the {} eye's opening",
    "lid_upper": "Middle of the {} upper lid's edge",
    "lid_lower": "Middle of the {} lower lid's edge",
    "mouth_corner": "The mouth's {} corner",
    "lip_upper": "Upper lip, where the lips meet",
    "lip_lower": "Lower lip, where the lips meet",
    "nose_tip": "Tip of the nose",
    "chin": "Chin, furthest forward and down",
}
# The left half of a face, in millimetres of the face frame, with its eyes and lips opened so that each point shows.
_EYE = {"eye_inner": (17, -1), "eye_outer": (47, 0), "lid_upper": (32, 8), "lid_lower": (32, -7)}
_MOUTH = {"mouth_corner": (25, -66), "lip_upper": (0, -63), "lip_lower": (0, -70)}
_POINTS = _EYE | _MOUTH | {"nose_tip": (0, -33), "chin": (0, -104)}
_STROKES = (
    ((0, 52), (28, 49), (52, 38), (66, 18), (69, -8), (66, -40), (58, -68), (42, -92), (20, -107), (0, -111)),
    ((17, -1), (23, 5), (32, 8), (41, 6), (47, 0), (41, -5), (32, -7), (23, -5), (17, -1)),
    ((14, 16), (28, 21), (42, 21), (53, 15)),
    ((8, -8), (10, -24), (16, -36), (13, -42), (6, -42), (0, -45)),
    ((0, -57), (6, -55), (16, -60), (25, -66), (16, -75), (7, -79), (0, -79)),
    ((0, -63), (12, -63), (25, -66), (12, -69), (0, -70)),
)
_WIDTH, _HEIGHT, _MARGIN, _PIXELS_PER_MM = 270, 330, 70, 1.45


def draw_guide(names: Sequence[str], step: int) -> None:
    """In the view's lower left corner, clear of the toolbar."""

    def on_card(x: float, y: float) -> tuple[float, float]:
        return (_MARGIN + _WIDTH / 2 + x) * sketch.ui_scale(), (20 + y) * sketch.ui_scale()

    def on_face(point: Sequence[float], hand: int) -> tuple[float, float]:
        return on_card(hand * point[0] * _PIXELS_PER_MM, 215 + point[1] * _PIXELS_PER_MM)

    half = _WIDTH / 2
    sketch.fill([on_card(-half, 0), on_card(half, 0), on_card(half, _HEIGHT), on_card(-half, _HEIGHT)], sketch.BLACK)
    for hand, letter in ((1, "L"), (-1, "R")):
        sketch.text(letter, on_face((80, 0), hand), TO_COME)
        for stroke in _STROKES:
            sketch.line([on_face(point, hand) for point in stroke], (0.85, 0.78, 0.72, 1.0))
    for index, name in enumerate(names):
        kind, _, side = name.partition(".")
        place = on_face(_POINTS[kind], -1 if side == "R" else 1)
        sketch.dot(place, 4.5 if index == step else 3, PLACED if index < step else TO_COME if index > step else NEXT)
        if index == step:
            sketch.ring(place, 11, NEXT)
            sketch.text(_INSTRUCTIONS[kind].format("right" if side == "R" else "left"), on_card(0, 28), NEXT, size=13)
    sketch.text(f"Click point {step + 1} of {len(names)}", on_card(0, _HEIGHT - 20), size=13)
