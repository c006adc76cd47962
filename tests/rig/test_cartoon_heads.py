"""Large, bulging and flat eyes, button noses and chinless faces."""

import numpy as np
import pytest
from support.faces import ArrayRig, clean, difference
from support.hard_heads import EYES, LIPS, MM, anime, disc, eye_holes, grid, joined
from support.heads import SAMPLE, anatomy_of, head_from, sample_anatomy, sample_meshes

from facewright.solver.anatomy.face import Part
from facewright.solver.arrays import norm, transformed
from facewright.solver.errors import FacewrightError
from facewright.solver.frame import LANDMARK
from facewright.solver.geometry.proximity import ProximityQuery
from facewright.tools.landmark_training.random_props import ball

NOSE, CHIN = LANDMARK["nose_tip"], LANDMARK["chin"]


def sphere(centre, radius):
    directions, triangles = ball(24)
    return MM * (centre + radius * directions), triangles


def huge_eyeballs(meshes, landmarks):
    """They overlap behind the nose."""
    anime(meshes, landmarks)
    del meshes["Irises"]
    x, y, z = landmarks[2:4].mean(0) / MM
    meshes["Eyes"] = joined([sphere([side * (x - 10), y + 33.5, z], 33) for side in (1, -1)])


def low_brows(meshes, landmarks):
    anime(meshes, landmarks)
    vertices, triangles = meshes["Head"]
    x, y, z = landmarks[LANDMARK["lid_upper.L"]] / MM
    places = np.array([[[x + across, y - 4, z + up] for across in np.linspace(-12, 12, 9)] for up in (7, 9)])
    on_skin = ProximityQuery(vertices / MM, triangles).closest(places.reshape(-1, 3))[0].of(vertices / MM) - [0, 0.3, 0]
    meshes["Brows"] = joined([grid(on_skin.reshape(places.shape) * [side, 1, 1]) for side in (1, -1)])


def bulging_eyes(meshes, landmarks):
    anime(meshes, landmarks)
    del meshes["Irises"], meshes["Lashes"]
    x, y, z = landmarks[:4].mean(0) / MM
    meshes["Eyes"] = joined([sphere([side * x, y + 5, z], 16) for side in (1, -1)])


def analysed(meshes, landmarks, rough=False):
    return anatomy_of(head_from(meshes), landmarks, rough=rough)


def test_eyeballs_that_overlap_inside_the_head_turn():
    rigged = ArrayRig(huge_eyeballs, in_betweens=False)
    left, right = rigged.halves("Eyes")
    assert set(rigged.anatomy.parts[left]) == {Part.LEFT_EYE} and set(rigged.anatomy.parts[right]) == {Part.RIGHT_EYE}
    assert norm(rigged.key("eyeLookUpLeft")[left]).max() > 5 and not rigged.key("eyeLookUpLeft")[right].any()


def test_found_landmarks_on_a_large_eyeball_move_out_to_its_lids():
    meshes, landmarks = sample_meshes(), SAMPLE.landmarks.copy()
    bulging_eyes(meshes, landmarks)
    true, guess = analysed(meshes, landmarks, rough=True).world_landmarks, landmarks.copy()
    inner = np.concatenate([eye.mean(0) + 0.4 * (eye - eye.mean(0)) for eye in np.split(landmarks[:8], 2)])
    vertices, triangles = meshes["Eyes"]
    guess[:8] = ProximityQuery(vertices, triangles).closest(inner - [0, 10 * MM, 0])[0].of(vertices)
    assert norm(guess - true)[:8].mean() > 8 * MM
    assert norm(analysed(meshes, guess, rough=True).world_landmarks - true)[:8].mean() < 2 * MM


def test_lids_close_over_a_bulging_eye_and_not_through_it():
    rigged = ArrayRig(bulging_eyes)
    rays, eyeball = rigged.eye_rays(), rigged.rest[rigged.halves("Eyes")[0]]
    assert np.mean(rigged.front(rigged.rest, rays, ["Head", "Eyes"])[0] == "Eyes") > 0.7
    assert np.mean(rigged.front(rigged.pose(eyeBlinkLeft=1), rays, ["Head", "Eyes"])[0] == "Eyes") < 0.01
    moved = rigged.key("eyeBlinkLeft").any(1)
    assert rigged.pose(eyeBlinkLeft=1)[moved, 1].min() > eyeball[:, 1].min() - 5


def test_a_brow_close_over_a_tall_eye_stays_up_in_a_blink():
    rigged = ArrayRig(low_brows, in_betweens=False)
    height = rigged.marks["lid_upper.L"][2] - rigged.marks["lid_lower.L"][2]
    assert norm(rigged.key("eyeBlinkLeft", "Brows")).max() < 0.12 * height
    assert rigged.key("browOuterUpLeft", "Brows")[:, 2].max() > 3 and rigged.eye_open(eyeBlinkLeft=1) < 0.01


def test_a_round_eye_widens_by_its_width_and_not_by_its_height():
    def rise(rigged):
        return rigged.key("eyeWideLeft", "Head")[:, 2].max() / rigged.anatomy.face.width("eye.L")

    assert 1 < rise(ArrayRig(anime, in_betweens=False)) / rise(clean()) < 1.7


def test_a_flat_eye_that_ends_at_the_lids_looks_about_within_them():
    def patches(meshes, landmarks):
        eye_holes(meshes, landmarks)
        face, across = sample_anatomy().face, np.linspace(0, 1, 7)[:, None, None]
        to_world = np.linalg.inv(sample_anatomy().to_face)
        edges = [transformed(to_world, face.edges(opening)) / MM for opening in ("eye.L", "eye.R")]
        meshes["Eyes"] = joined([grid(upper * across + lower * (1 - across)) for upper, lower in edges])
        for vertices, _ in meshes.values():
            vertices[:, 2] += 1.2 * vertices[:, 2] * np.exp(-((vertices[:, 2] / (14 * MM)) ** 2))
        landmarks[:8, 2] += 1.2 * landmarks[:8, 2] * np.exp(-((landmarks[:8, 2] / (14 * MM)) ** 2))

    rigged = ArrayRig(patches, in_betweens=False)
    assert set(rigged.anatomy.parts[rigged.spans["Eyes"]]) == {Part.LEFT_EYE, Part.RIGHT_EYE}
    look = rigged.key("eyeLookOutLeft")[rigged.halves("Eyes")[0]].reshape(7, -1, 3)
    assert look[3, 16, 0] > 2 and norm(look[:, [0, -1]]).max() < 1 and rigged.eye_open(eyeBlinkLeft=1) < 0.01


def test_the_nose_tip_may_be_on_a_button_nose_but_not_in_the_air():
    def button(meshes, landmarks):
        meshes["Nose"] = sphere(landmarks[NOSE] / MM - [0, 6, 0], 11)
        landmarks[NOSE, 1] -= 17 * MM

    rigged = ArrayRig(button, in_betweens=False)
    assert difference(*(each.key("jawOpen", "Head") for each in (rigged, clean()))) < 0.03
    with pytest.raises(FacewrightError, match="nose_tip is far from the skin"):
        ArrayRig(lambda meshes, landmarks: (button(meshes, landmarks), meshes.pop("Nose")))


def test_a_lens_is_no_eyeball():
    meshes = sample_meshes()
    del meshes["Eyes"]
    meshes["Lenses"] = joined([disc(eye - [0, 12, 0], 17, 16, bulge=4) for eye in EYES])
    assert not np.isin(analysed(meshes, SAMPLE.landmarks).parts, (Part.LEFT_EYE, Part.RIGHT_EYE)).any()


def test_a_chin_that_was_found_on_the_lip_moves_down():
    guess = SAMPLE.landmarks.copy()
    guess[CHIN] = MM * (LIPS - [0, 2, 5])
    placed = analysed(sample_meshes(), guess, rough=True).world_landmarks
    assert abs(placed[CHIN, 0]) < 2 * MM and placed[CHIN, 2] / MM < LIPS[2] - 20


def test_found_mouth_corners_move_out_to_the_ends_of_the_slit():
    guess, corners = SAMPLE.landmarks.copy(), [LANDMARK["mouth_corner.L"], LANDMARK["mouth_corner.R"]]
    edge = sample_anatomy().face.edges("mouth").mean(0)
    guess[corners] = transformed(np.linalg.inv(sample_anatomy().to_face), edge[[-6, 5]])
    assert norm(guess - SAMPLE.landmarks)[corners].min() > 6 * MM
    placed = analysed(sample_meshes(), guess, rough=True).world_landmarks
    assert np.abs(placed - SAMPLE.landmarks)[corners, 0].max() < 3 * MM


def test_a_tongue_that_lies_above_the_lips_is_no_palate():
    meshes = sample_meshes()
    tongue = meshes["Tongue"][0]
    tongue[:, 2] = MM * (LIPS[2] + 1) + 0.2 * (tongue[:, 2] - tongue[:, 2].mean())
    head = head_from(meshes)
    assert set(analysed(meshes, SAMPLE.landmarks).parts[dict(head.spans())["Tongue"]]) == {Part.TONGUE}
