"""What the transfer promises, on the sample head."""

from dataclasses import replace

import numpy as np
import pytest
from scipy.spatial.transform import Rotation
from support import hard_heads
from support.faces import ArrayRig, clean, difference
from support.hard_heads import EYES, LIPS, SKIN
from support.heads import average_reference

from facewright.formats.key_sets import key_sets
from facewright.solver.anatomy.face import MOUTH, Part
from facewright.solver.arrays import dot, norm, unit
from facewright.solver.checks.contacts import check_keys
from facewright.solver.constraints.creases import Creases
from facewright.solver.errors import FacewrightError
from facewright.solver.geometry.mesh import area_vectors, twin_half_edges
from facewright.solver.geometry.rigid import best_rotation
from facewright.solver.head import Shapes
from facewright.solver.keys.names import ARKIT
from facewright.solver.keys.plan import plan_keys
from facewright.solver.keys.poses import Mix, Poses, key_values, source_offsets
from facewright.solver.steps import finish
from facewright.solver.wrap.correspondence import correspond


def only(*names):
    return [Mix(name, {name: 1}) for name in names]


def test_parts_are_told_apart_by_geometry():
    rigged = clean()
    parts = rigged.anatomy.parts
    assert [set(parts[rows]) for rows in rigged.halves("Eyes")] == [{Part.LEFT_EYE}, {Part.RIGHT_EYE}]
    assert [set(parts[rows]) for rows in rigged.halves("Teeth")] == [{Part.UPPER_TEETH}, {Part.LOWER_TEETH}]
    others = [set(parts[rigged.spans[name]]) for name in ("Head", "Tongue", "Lashes", "Brows")]
    assert others == [{Part.SKIN, Part.STILL}, {Part.TONGUE}, {Part.LASHES}, {Part.BROWS}]


def test_all_52_keys_move_something_and_pass_the_checks():
    rigged = clean()
    assert set(ARKIT) <= set(rigged.names)
    assert min(norm(rigged.key(name)).max() for name in ARKIT) > 0.5
    assert {name: check.passed for name, check in rigged.rig.checks.items()} == dict.fromkeys(
        ["blink_open", "lip_seal", "folds", "wrap_distance"], True
    )


@pytest.mark.parametrize(("word", "side", "other"), [("Left", "L", "R"), ("Right", "R", "L")])
def test_a_blink_shuts_its_own_eye_only_and_not_early(word, side, other):
    rigged, name = clean(), f"eyeBlink{word}"
    assert rigged.eye_open(side, **{name: 1}) == 0
    assert 0.1 < rigged.eye_open(side, **{name: 0.7}) < 0.5
    assert not rigged.key(name)[norm(rigged.rest - rigged.marks[f"lid_upper.{other}"]) < 22].any()


def test_the_eyeball_never_shows_through_a_closing_lid():
    rigged = clean()
    for weight in np.arange(0.1, 1.01, 0.1):
        shown = rigged.front(rigged.pose(eyeBlinkLeft=weight), rigged.eye_rays(), ["Head", "Eyes"])[0] == "Eyes"
        # In every column of rays the eye is one run: a second one would be a hole in a lid.
        assert (np.diff(shown.reshape(30, 15).astype(int), axis=0, prepend=0) == 1).sum(0).max() <= 1


def test_the_jaw_opens_the_mouth_and_mouth_close_seals_it_again():
    rigged = clean()
    assert 18 < rigged.mouth_gap(jawOpen=1) < 36
    for x in (-12, 0, 12):
        assert rigged.mouth_gap(x, jawOpen=1, mouthClose=1) <= rigged.mouth_gap(x) + 0.5


def test_eyes_and_teeth_are_rigid_and_move_only_when_they_should():
    rigged = clean()
    (upper, lower), eyes = rigged.halves("Teeth"), rigged.halves("Eyes")
    for name in ARKIT:
        assert max(rigged.bent(name, rows) for rows in (lower, *eyes)) < 0.005
        assert not rigged.key(name)[upper].any()
        assert rigged.key(name, "Eyes").any() == ("Look" in name)
        assert rigged.key(name)[lower].any() == name.startswith("jaw") or name == "tongueOut"


def test_an_eyeball_turns_the_named_way_about_its_own_centre():
    rigged = clean()
    rows = rigged.halves("Eyes")[0]
    rest = rigged.rest[rows]
    for name, axis, sign in (("Up", 2, 1), ("Down", 2, -1), ("Out", 0, 1), ("In", 0, -1)):
        posed = rest + rigged.key(f"eyeLook{name}Left")[rows]
        assert 20 < np.degrees(np.arcsin(sign * (best_rotation(rest, posed) @ [0, -1, 0])[axis])) < 45
        centre = (rest.min(0) + rest.max(0)) / 2
        assert np.ptp(norm(posed - centre)) < 0.1


def test_the_tongue_comes_out_between_the_lips():
    rigged = clean()
    tongue = rigged.pose(tongueOut=1)[rigged.spans["Tongue"]]
    tip = tongue[tongue[:, 1].argmin()]
    assert tip[1] < LIPS[1] - 3 and abs(tip[2] - LIPS[2]) < 15


def test_lashes_and_brows_follow_the_skin_under_them():
    rigged = clean()
    for mesh, name, count in (("Lashes", "eyeBlinkLeft", 15), ("Brows", "browInnerUp", 96)):
        roots = rigged.rest[rigged.spans[mesh]][:count]
        under = norm(SKIN[:, None] - roots).argmin(0)
        assert norm(rigged.key(name, mesh)[:count]).max() > 3
        assert np.median(norm(rigged.key(name, mesh)[:count] - rigged.key(name, "Head")[under])) < 0.7


def test_what_a_key_should_not_move_is_exactly_still():
    rigged = clean()
    assert not rigged.rig.shapes.at(np.flatnonzero((SKIN[:, 1] > 125) | (SKIN[:, 2] > 100))).any()
    assert not rigged.key("browInnerUp")[rigged.rest[:, 2] < -60].any()
    assert not rigged.key("mouthPucker")[rigged.rest[:, 2] > 5].any()


def scaled_about(centres, radius, growth):
    def warp(points):
        for centre in centres:
            points = points + (points - centre) * growth * np.exp(-((norm(points - centre) / radius) ** 4))[:, None]
        return points

    return lambda meshes, landmarks: hard_heads.warp_all(meshes, landmarks, warp)


def test_a_small_mouth_gets_a_small_smile():
    small = ArrayRig(scaled_about([LIPS], 55, [-0.3, 0, 0]), only("mouthSmileLeft"))
    corner = norm(SKIN - clean().marks["mouth_corner.L"]).argmin()
    ratio = small.key("mouthSmileLeft")[corner] / clean().key("mouthSmileLeft")[corner]
    assert ratio[0] == pytest.approx(0.7, abs=0.1) and ratio[2] == pytest.approx(1, abs=0.15)


def test_a_large_eye_gets_a_long_blink():
    large = ArrayRig(scaled_about(EYES, 27, 0.35), only("eyeBlinkLeft"))
    lid = norm(SKIN - clean().marks["lid_upper.L"]).argmin()
    assert large.key("eyeBlinkLeft")[lid, 2] / clean().key("eyeBlinkLeft")[lid, 2] == pytest.approx(1.35, abs=0.12)
    assert large.eye_open(eyeBlinkLeft=1) == 0


def test_contacts_are_read_from_geometry_whatever_the_keys_are_called():
    reference = average_reference()
    renamed = tuple(
        {"eyeBlinkLeft": "まばたき", "eyeLookUpLeft": "up"}.get(name, name) for name in reference.shapes.names
    )
    odd = ArrayRig(
        wanted=only("まばたき", "up"), reference=replace(reference, shapes=replace(reference.shapes, names=renamed))
    )
    assert odd.key("まばたき") == pytest.approx(clean().key("eyeBlinkLeft"), abs=0.01)
    assert odd.key("up") == pytest.approx(clean().key("eyeLookUpLeft"), abs=0.01)


def test_a_sealing_viseme_closes_even_parted_lips():
    parted = ArrayRig(hard_heads.lips_parted, key_sets()["visemes"])
    assert parted.mouth_gap() > 4 and parted.mouth_gap(viseme_PP=1) < 0.5 < 8 < parted.mouth_gap(viseme_aa=1)
    assert parted.key("viseme_sil").any()


def test_a_shared_topology_is_mapped_vertex_to_vertex():
    face = average_reference().face
    stretch = [1.1, 1, 0.95]
    match = finish(
        correspond(face, replace(face, vertices=face.vertices * stretch, landmarks=face.landmarks * stretch))
    )
    values = np.random.default_rng(0).random(face.skin_count)
    assert match.shares_topology
    assert match.carry(values)[~face.lining] == pytest.approx(values[~face.lining], abs=1e-5)


def test_the_correspondence_keeps_touching_lips_apart():
    source, target = average_reference().face, clean().anatomy.face
    sides = finish(correspond(source, target)).carry(source.sides)
    upper, lower = target.edges(MOUTH, sides)[:, 6:-6]
    assert upper.min() > 0.8 and lower.max() < -0.8


def test_the_checks_fail_on_a_bad_rig():
    rigged = clean()
    face, shapes = rigged.anatomy.face, rigged.anatomy.shapes_on_face(rigged.rig.shapes)
    deltas = shapes.deltas.copy()
    deltas[shapes.names.index("eyeBlinkLeft")] *= 0.7
    deltas[shapes.names.index("mouthClose")] *= 0.9
    deltas[shapes.names.index("cheekPuff")] += np.random.default_rng(0).normal(0, 2, deltas[0].shape)
    checks = check_keys(face, Shapes(shapes.names, shapes.rows, deltas))
    assert not any(check.passed for check in checks.values())
    assert checks["blink_open"].value == pytest.approx(28, abs=8) and checks["lip_seal"].value == pytest.approx(
        2.8, abs=0.7
    )


def test_a_step_where_a_moved_region_ends_is_relaxed():
    face = clean().anatomy.face
    patch = norm(face.vertices - [45, 5, -45]) < 16
    motion = (patch[:, None] * np.float32([0, -3, 0]) + ~patch[:, None] * np.float32(1e-4))[:, None]
    pairs = twin_half_edges(face.skin.triangles) // 3

    def bends(vertices):
        normals = unit(area_vectors(vertices, face.skin.triangles))
        return np.degrees(np.arccos(dot(*normals[pairs.T]).clip(-1, 1)))

    def creased():
        return np.sum(bends(face.vertices + motion[:, 0]) - bends(face.vertices) > 20)

    before = creased()
    Creases(face).relax(motion, np.radians(170))
    assert creased() == before > 15
    Creases(face).relax(motion, np.radians(20))
    assert creased() < before / 3


@pytest.mark.parametrize("seed", range(3))
def test_the_rig_does_not_depend_on_pose_scale_vertex_order_or_seams(seed):
    rng, matrix = np.random.default_rng(seed), np.eye(4)
    matrix[:3, :3] = Rotation.random(random_state=seed).as_matrix() * 100 ** rng.uniform(-1, 1)
    matrix[:3, 3] = rng.normal(0, 5000, 3)
    origins = {}

    def scramble(meshes, landmarks):
        for name, (vertices, faces) in meshes.items():
            # Faces on either side of a random plane get vertices of their own, as along a UV seam.
            beyond = (vertices[faces].mean(1) - vertices.mean(0)) @ rng.normal(size=3) > 0
            used, split = np.unique(faces + len(vertices) * beyond[:, None], return_inverse=True)
            order = rng.permutation(len(used))
            origins[name] = used[order] % len(vertices)
            meshes[name] = vertices[origins[name]], rng.permutation(np.argsort(order)[split.reshape(faces.shape)])
        hard_heads.moved(meshes, landmarks, matrix)

    rigged = ArrayRig(scramble, in_betweens=False)
    for mesh, rows in origins.items():
        ours = [rigged.key(name, mesh) @ np.linalg.inv(matrix[:3, :3]).T for name in ARKIT]
        assert difference(ours, [clean().key(name, mesh)[rows] for name in ARKIT]) < 0.02
        twins = np.unique(rows, return_index=True)[1][np.searchsorted(np.unique(rows), rows)]
        assert np.array_equal(ours, np.array(ours)[:, twins])


def test_in_betweens_are_exact_at_their_weights_and_absent_at_the_ends():
    whole = {"a": np.array([[4.0, 0, 0]]), "a@25": np.array([[0.0, 1, 0]]), "a@50": np.array([[0.0, 0, 7]])}
    offsets = source_offsets(whole)
    for weight, expected in ((0, [[0, 0, 0]]), (0.25, whole["a@25"]), (0.5, whole["a@50"]), (1, whole["a"])):
        posed = np.tensordot(key_values(list(offsets), {"a": weight}), list(offsets.values()), 1)
        assert posed == pytest.approx(np.array(expected))


def test_whole_poses_and_keys_convert_both_ways():
    names = ["jawOpen", "mouthClose", "b", "jawOpen~50", "jawOpen+b"]
    poses, keys = Poses(names, names[1:]), np.random.default_rng(0).random((4, 5, 3)).astype(np.float32)
    wholes = poses.to_wholes(keys)
    assert wholes[:, 1] == pytest.approx(keys[:, 0] + keys[:, 1])
    assert wholes[:, 4] == pytest.approx(keys[:, 0] + keys[:, 2] + keys[:, 4])
    assert poses.to_offsets(wholes) == pytest.approx(keys, abs=1e-5)


def test_keys_are_copied_renamed_mixed_or_left_out_with_a_reason():
    wanted = [Mix("A", {"a": 1}), Mix("B", {"b": 1}), Mix("ab", {"a": 0.5, "b": 1}), Mix("c", {"a": 0.2, "z": 1})]
    plan = plan_keys(["a", "b", "a~50", "a+b", "unused", "unused~50"], wanted, with_derived=True)
    assert plan.copies == {"A": "a", "B": "b", "A~50": "a~50", "A+B": "a+b"}
    assert plan.mixes == [wanted[2]] and plan.left_out == {"c": "the reference has no z"}


def test_a_reference_without_the_wanted_keys_points_to_its_own():
    with pytest.raises(FacewrightError, match=r"none of the keys .* such as wink: .*--keys all"):
        ArrayRig(wanted=[Mix("wink", {"wink": 1.0})])
