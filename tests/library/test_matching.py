"""The starter heads, and how references are ranked, filtered and blended."""

from dataclasses import replace
from functools import cache

import numpy as np
import pytest
from scipy import sparse
from scipy.spatial.transform import Rotation
from support.heads import anatomy_of, sample_anatomy

from facewright.formats.key_sets import key_sets
from facewright.formats.library import folders as library_module
from facewright.formats.library.folders import Library, average_reference, template
from facewright.solver.anatomy.face import Part
from facewright.solver.arrays import norm, smoothstep
from facewright.solver.checks.contacts import check_keys
from facewright.solver.errors import FacewrightError
from facewright.solver.geometry.rigid import best_rigid
from facewright.solver.head import Head, Shapes
from facewright.solver.keys.names import ARKIT
from facewright.solver.library.blending import blend
from facewright.solver.library.classes import classify
from facewright.solver.library.criteria import Blending, Criteria
from facewright.solver.library.profile import ROWS
from facewright.solver.library.ranking import rank
from facewright.workflows.library.choice import ReferenceChoice

STARTERS = Library()
CARDS = [entry.card for entry in STARTERS.entries if entry.starter]
WAYS = ("CURVES", "LANDMARKS", "VERTICES", "BOTH")
load = cache(STARTERS.load)


def ranked(face, cards=CARDS, wanted=(), **criteria):
    return rank(face, template().profile(face), cards, Criteria(**criteria), wanted)


def names(matches):
    return [match.card.name for match in matches]


def reshaped(warp):
    face = average_reference().face
    return replace(face, vertices=warp(face.vertices), landmarks=warp(face.landmarks))


def with_keys(reference, kept):
    rows = [index for index, name in enumerate(reference.shapes.names) if kept(name)]
    shapes = reference.shapes
    return replace(reference, shapes=Shapes(tuple(shapes.names[row] for row in rows), shapes.rows, shapes.deltas[rows]))


def test_the_starter_heads_are_varied():
    def values(name):
        return [card.attributes[name] for card in CARDS]

    assert len(CARDS) >= 16 and values("style").count("stylised") == 2
    assert min(len(set(values(name))) for name in ("age", "sex", "ancestry")) >= 3
    assert len({card.topology for card in CARDS}) == 1
    classes = classify(np.array([card.profile for card in CARDS]))
    assert {name: len({each[name] for each in classes}) for name in classes[0]} == {
        "face": 5,
        "eyes": 2,
        "nose_bridge": 2,
        "nose_tip": 2,
        "lips": 3,
    }


@pytest.mark.parametrize("name", [card.name for card in CARDS])
def test_each_starter_head_is_a_sound_rig(name):
    reference = load(name)
    face, shapes = reference.face, reference.shapes
    assert set(ARKIT) <= set(shapes.names) and reference.skeleton
    assert {"eyeBlinkLeft", "eyeBlinkRight", "jawOpen"} <= {key.split("~")[0] for key in shapes.names if "~" in key}
    assert all(check.passed for check in check_keys(face, shapes).values())
    assert np.subtract(*face.edges("mouth"))[:, 2].max() < 0.3
    for part, key in ((Part.LOWER_TEETH, "jawOpen"), (Part.LEFT_EYE, "eyeLookInLeft")):
        rest = face.vertices[face.rows(part)]
        moved = rest + shapes.dense(key, len(face.vertices))[face.rows(part)]
        rotation, shift = best_rigid(rest, moved)
        assert norm(rest @ rotation.T + shift - moved).max() < 0.02 < norm(moved - rest).max()


@pytest.mark.parametrize("name", ["average", "otto", "mei", "pixie"])
def test_a_split_posed_and_shuffled_copy_finds_its_original(name):
    face, random = load(name).face, np.random.default_rng(1)
    # Each triangle becomes three, around a vertex of its own.
    middles = len(face.vertices) + np.arange(len(face.triangles))
    vertices = np.r_[face.vertices, face.vertices[face.triangles].mean(1)]
    triangles = np.concatenate([np.c_[np.roll(face.triangles, turn, 1)[:, :2], middles] for turn in range(3)])
    turn, order = 0.004 * Rotation.random(random_state=random).as_matrix(), random.permutation(len(vertices))
    head = Head(vertices[order] @ turn + 7, np.argsort(order)[triangles], ("copy",), np.array([0, len(vertices)]))
    found = anatomy_of(head, (face.landmarks + random.normal(0, 0.3, (14, 3))) @ turn + 7).face
    for way in WAYS:
        best, second, *_ = ranked(found, match_by=way)
        assert best.card.name == name and best.score < 0.7 * second.score


def test_offsets_are_per_part_after_alignment_and_the_score_is_their_weighted_mean():
    face, card = average_reference().face, STARTERS["average"].card
    turn = 1.3 * Rotation.from_euler("xz", [20, 30], degrees=True).as_matrix()
    [same] = ranked(face, [replace(card, profile=card.profile @ turn + 50)], match_by="BOTH")
    assert max(*same.offsets.values(), same.landmark_error, same.vertex_error) < 0.05

    # Brows that move apart change neither the centre nor the turn, and the size hardly.
    profile = card.profile.copy()
    profile[ROWS["brow.L"], 0] += 2
    profile[ROWS["brow.R"], 0] -= 2
    weights = {"eyes": 0, "brows": 3, "nose": 1, "mouth": 0, "jaw_line": 0}
    [match] = ranked(face, [replace(card, profile=profile)], part_weights=weights)
    assert match.offsets["brows"] == pytest.approx(2, abs=0.25) and match.offsets["nose"] < 0.15
    assert match.score == pytest.approx(0.75 * match.offsets["brows"] + 0.25 * match.offsets["nose"])


def test_vertex_error_is_the_distance_of_the_samples_from_the_surface():
    face, card = average_reference().face, STARTERS["average"].card
    profile = card.profile.copy()
    samples = profile[ROWS["samples"]]
    profile[ROWS["samples"]] += face.skin.normals[norm(face.skin.vertices - samples[:, None]).argmin(1)]
    [match] = ranked(face, [replace(card, profile=profile)], match_by="VERTICES")
    assert match.score == match.vertex_error == pytest.approx(1, abs=0.15) and match.landmark_error < 0.01


def _widened(low, high, by):
    return lambda p: (
        p * np.c_[1 + by * smoothstep(low, high, p[:, 2]) * smoothstep(20, 40, abs(p[:, 0])), np.ones((len(p), 2))]
    )


def _pushed(centre, radius, by):
    return lambda p: p + smoothstep(radius, 0, norm(p - centre))[:, None] * by


@pytest.mark.parametrize(
    ("warp", "kind", "expected"),
    [
        (lambda p: p, "face", "oval"),
        (lambda p: p * [1, 1, 0.88], "face", "round"),
        (_widened(-25, -65, 0.08), "face", "square"),
        (lambda p: _widened(0, 30, -0.05)(_widened(-25, -65, 0.17)(p)), "face", "triangular"),
        (_widened(-25, -90, -0.2), "face", "heart"),
        (lambda p: p, "eyes", "triangular"),
        (lambda p: p + smoothstep(25, 8, abs(p[:, 2:])) * p * [0, 0, 0.4], "eyes", "round"),
        (lambda p: p, "nose_bridge", "low"),
        (_pushed([0, -12, -5], 18, [0, -5, 0]), "nose_bridge", "high"),
        (lambda p: p, "nose_tip", "round"),
        (_pushed([0, -30, -36], 12, [0, -4, 0]), "nose_tip", "triangular"),
        (lambda p: p, "lips", "standard"),
        (_pushed([0, -22, -65], 20, [0, -4, 0]), "lips", "pouting"),
        (lambda p: p - smoothstep(45, 20, norm(p - [0, -15, -66]))[:, None] * p * [0.2, 0, 0], "lips", "small"),
    ],
)
def test_classes_follow_the_proportions(warp, kind, expected):
    assert classify(template().profile(reshaped(warp))[None])[0][kind] == expected


def test_filters_combine():
    face = load("otto").face
    found = ranked(face, attributes=[("age", "OLD|child"), ("sex", "female")])
    assert set(names(found)) == {"nia", "hana", "greta", "lila"}
    own = ranked(face)[0].classes
    alike = ranked(face, same_class=["NOSE", "LIPS"])
    assert 0 < len(alike) < len(CARDS) and all(m.classes[k] == own[k] for m in alike for k in ("nose_tip", "lips"))
    assert {match.classes["face"] for match in ranked(face, attributes=[("face", "heart")])} == {"heart"}
    assert names(ranked(face, max_landmark_error=0.5)) == names(ranked(face, max_vertex_error=0.4)) == ["otto"]


@pytest.mark.parametrize(
    ("criteria", "complaint"),
    [
        ({"attributes": [("hero", "")]}, 'attribute filter hero .* none has an attribute "hero"'),
        ({"attributes": [("style", "stylised"), ("age", "old")]}, "age=old .* 2 with style=stylised: .* middle, young"),
        ({"attributes": [("eyes", "round")], "same_class": ["EYES"]}, "class filter eyes=triangular"),
        ({"attributes": [("age", "old")], "max_landmark_error": 0.5}, "landmark error threshold of 0.5"),
        ({"attributes": [("age", "old")], "max_landmark_error": 50, "max_vertex_error": 0.2}, "vertex error threshold"),
    ],
)
def test_an_empty_result_names_the_filter(criteria, complaint):
    with pytest.raises(FacewrightError, match=complaint):
        ranked(average_reference().face, **criteria)


def test_a_reference_that_lacks_wanted_keys_cannot_win(tmp_path):
    library, otto = Library(tmp_path), load("otto")
    face = replace(otto.face, vertices=otto.face.vertices * [1.04, 1, 1], landmarks=otto.face.landmarks * [1.04, 1, 1])
    library.add(replace(with_keys(otto, lambda key: key == "jawOpen"), name="partial", face=face))
    choice, arkit = ReferenceChoice(library, Criteria(), Blending()), key_sets()["arkit"]
    chosen = choice.choose(face, arkit)
    assert chosen.label == "otto" and '"partial" is closer' in chosen.warnings[0] and chosen.lender is None
    assert choice.choose(face, [mix for mix in arkit if mix.name == "jawOpen"]).label == "partial"

    library.add(replace(with_keys(otto, lambda key: key != "tongueOut"), name="tongueless", face=face))
    chosen = choice.choose(face, arkit)
    assert (chosen.label, chosen.lender.name, chosen.lendable) == ("tongueless", "otto", {"tongueOut"})


def test_a_reference_with_fused_lips_only_wins_for_a_head_with_fused_lips():
    face, arkit = average_reference().face, key_sets()["arkit"]
    cards = [replace(STARTERS["average"].card, sealed=("mouth",)), STARTERS["brute"].card]
    assert [(match.card.name, match.lacking) for match in ranked(face, cards, arkit)] == [
        ("brute", ()),
        ("average", ("jawOpen",)),
    ]
    assert names(ranked(replace(face, sealed=frozenset({"mouth"})), cards, arkit)) == ["average", "brute"]


def test_only_the_winner_is_loaded_and_a_damaged_one_gives_way(tmp_path, monkeypatch):
    face = sample_anatomy().face
    runner_up, loaded, read = ranked(face)[0].card.name, [], library_module.read_reference
    path = Library(tmp_path).add(replace(average_reference(), name="twin")).path
    library_module.copy_reference(
        path, path, replace(Library(tmp_path)["twin"].card, profile=template().profile(face)), overwrite=True
    )
    path.write_bytes(path.read_bytes()[:-9000] + bytes(9) + path.read_bytes()[-8991:])
    monkeypatch.setattr(library_module, "read_reference", lambda path: loaded.append(path.stem) or read(path))
    chosen = ReferenceChoice(Library(tmp_path), Criteria(), Blending()).choose(face)
    assert loaded == ["twin", runner_up] and chosen.label == runner_up and "twin.fwref" in chosen.warnings[0]


def test_a_blend_is_the_weighted_mean_with_shares_of_its_own_for_skin_weights():
    first, second = load("mei"), load("brute")
    all_on_head = sparse.csr_matrix(np.eye(len(second.skeleton.names))[[0] * len(second.face.vertices)])
    base = np.tile(np.eye(4), (len(second.skeleton.names), 1, 1))
    base[3, :3, :3], base[3, :3, 3] = 2 * Rotation.from_euler("x", 40, degrees=True).as_matrix(), (4, 0, 0)
    second = replace(second, skeleton=replace(second.skeleton, weights=all_on_head, base_pose=base))
    second = with_keys(second, lambda key: key != "tongueOut" and not key.startswith("jawOpen~"))
    made, count = blend([first, second], [0.5, 0.5], [0.9, 0.1]), len(first.face.vertices)

    def key(reference, name):
        return reference.shapes.dense(name, count)

    between = next(name for name in first.shapes.names if name.startswith("jawOpen~"))
    assert np.allclose(made.face.vertices, (first.face.vertices + second.face.vertices) / 2)
    assert np.allclose(key(made, "jawOpen"), (key(first, "jawOpen") + key(second, "jawOpen")) / 2, atol=1e-4)
    assert np.allclose(key(made, "tongueOut"), key(first, "tongueOut"), atol=1e-4)
    assert np.allclose(key(made, between), key(first, between) / 2, atol=1e-4)
    assert np.allclose(made.skeleton.heads, (first.skeleton.heads + second.skeleton.heads) / 2)
    assert abs(made.skeleton.weights - 0.9 * first.skeleton.weights - 0.1 * all_on_head).max() < 1e-6
    assert np.allclose(made.skeleton.base_pose[3, :3, :3], 1.5 * Rotation.from_euler("x", 20, degrees=True).as_matrix())
    assert np.allclose(made.skeleton.base_pose[3, :3, 3], (2, 0, 0))


def test_shares_are_equal_by_closeness_or_by_hand():
    def shares(names=(), **how):
        chosen = ReferenceChoice(STARTERS, Criteria(), Blending(**how), names).choose(sample_anatomy().face)
        return chosen.shares, [match.score for match in chosen.matches]

    assert shares(count=3, equally=True)[0] == pytest.approx([1 / 3] * 3)
    (near, far), (low, high) = shares(count=2)
    assert near + far == pytest.approx(1) and near / far == pytest.approx((high / low) ** 2)
    assert shares(["brute", "mei"], shares=[3, 1])[0] == [0.75, 0.25]
    with pytest.raises(FacewrightError, match=r"3 shares, .* brute, mei"):
        shares(["brute", "mei"], shares=[1, 1, 1])


def test_other_topologies_are_not_blended():
    first = load("mei")
    shuffled = np.random.default_rng(0).permutation(first.origins)
    for other in (replace(first, topology="other"), replace(first, origins=shuffled)):
        with pytest.raises(FacewrightError, match="topologies differ"):
            blend([first, other], [0.5, 0.5], [0.5, 0.5])
