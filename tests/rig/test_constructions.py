"""Heads that are built as published ones are: skin in pieces, seams at the lips, odd dentures, muzzles."""

from functools import partial

import numpy as np
import pytest
from scipy.spatial import cKDTree
from support import constructions
from support.faces import ArrayRig, clean, difference
from support.hard_heads import (
    EYES,
    LIPS,
    MM,
    SKIN,
    disc,
    fused_lips,
    joined,
    lips_coincident,
)
from support.heads import SAMPLE, anatomy_of, head_from, sample_meshes

from facewright.solver.anatomy.face import MOUTH, UNASSIGNED, Part
from facewright.solver.arrays import norm, transformed
from facewright.solver.geometry.proximity import ProximityQuery


def rigged_as(change, assigned=None, **options):
    return ArrayRig(partial(change, **options), assigned=assigned, in_betweens=False)


def parts(rigged, mesh):
    return set(rigged.anatomy.parts[rigged.spans[mesh]])


def widest_tear(rigged, within=0.001):
    """Between vertices of the skin that rest this near to each other."""
    skin = np.flatnonzero(rigged.anatomy.parts == Part.SKIN)
    a, b = skin[cKDTree(rigged.rest[skin]).query_pairs(within, output_type="ndarray").T]
    return max(norm(rigged.key(name)[a] - rigged.key(name)[b]).max() for name in rigged.names)


def both_skin(rigged):
    chosen = np.full(len(rigged.head.vertices), UNASSIGNED)
    chosen[rigged.spans["Head"]] = chosen[rigged.spans["Forehead"]] = Part.SKIN
    return chosen


@pytest.mark.parametrize(
    ("height", "finer", "assigned"), [(24, False, None), (-30, False, None), (24, True, None), (-30, False, both_skin)]
)
def test_skin_in_two_pieces_moves_as_one(height, finer, assigned):
    rigged = rigged_as(constructions.cracked, assigned, height=height, finer=finer)
    under = ProximityQuery(SKIN, clean().meshes["Head"][1]).closest(
        rigged.rest[rigged.spans["Forehead"]] - [0, 0, 0.3]
    )[0]
    for name in ("browInnerUp", "browDownLeft"):
        assert difference(rigged.key(name, "Forehead"), under.of(clean().key(name, "Head"))) < 0.12
    below, above = (np.arange(len(rigged.rest))[rigged.spans[mesh]] for mesh in ("Head", "Forehead"))
    gaps, twins = cKDTree(rigged.rest[above]).query(rigged.rest[below] + [0, 0, 0.3])
    below, above = below[gaps < 1e-3], above[twins[gaps < 1e-3]]
    assert (
        len(below) > 20
        and max(norm(rigged.key(key)[below] - rigged.key(key)[above]).max() for key in rigged.names) < 0.05
    )


@pytest.mark.parametrize("above", [-4, -2.5, 2.5, 4])
def test_a_seam_beside_sealed_lips_is_no_mouth(above):
    rigged = rigged_as(constructions.watertight_with_seam, above=above)
    assert rigged.rig.left_out["jawOpen"] == "the lips are fused" and widest_tear(rigged) == 0


def test_a_seam_round_open_lips_stays_shut():
    def island(meshes, landmarks):
        constructions.split(meshes, lambda centres: norm((centres - LIPS) / [27, 14, 3]) < 1)

    rigged = rigged_as(island)
    assert widest_tear(rigged) == 0 and rigged.mouth_gap(jawOpen=1) > 18


def test_coincident_lips_open_without_teeth_behind_them_and_fused_ones_stay_shut_with_teeth():
    meshes, landmarks = sample_meshes(), SAMPLE.landmarks.copy()
    lips_coincident(meshes, landmarks)
    del meshes["Teeth"], meshes["Tongue"]
    assert MOUTH not in anatomy_of(head_from(meshes), landmarks).face.sealed
    fused_lips(meshes := sample_meshes(), landmarks)
    constructions.split(meshes, lambda centres: centres[:, 2] > LIPS[2] + 4)
    assert MOUTH in anatomy_of(head_from(meshes), landmarks).face.sealed


def test_lips_that_share_their_line_with_a_bag_open_from_corner_to_corner():
    rigged = rigged_as(constructions.bag_on_the_slit)
    assert parts(rigged, "Bag") <= {Part.SKIN, Part.UPPER_TEETH, Part.LOWER_TEETH}
    assert min(rigged.mouth_gap(x, jawOpen=1) for x in (-12, -6, 0, 6, 12)) > 12


def test_lips_whose_linings_are_joined_where_they_meet_open():
    def joined_linings(meshes, landmarks):
        constructions.bag_on_the_slit(meshes, landmarks)
        vertices, quads = meshes["Bag"]
        middle = norm(vertices / MM - LIPS).argmin()
        twins = norm(vertices - vertices[middle]) < 1e-9
        meshes["Bag"] = vertices, np.where(twins[quads], middle, quads)

    assert rigged_as(joined_linings).mouth_gap(jawOpen=1) > 12


def test_eyes_that_share_their_rims_with_the_lids_blink_and_look_without_a_hole():
    rigged = rigged_as(constructions.eyes_on_the_rims)
    assert parts(rigged, "Eyes") == {Part.LEFT_EYE, Part.RIGHT_EYE}
    assert rigged.eye_open() > 0.6 and rigged.eye_open(eyeBlinkLeft=1) < 0.01
    left = rigged.halves("Eyes")[0]
    assert rigged.key("eyeLookOutLeft")[left[-1], 0] > 2 > -2 > rigged.key("eyeLookInLeft")[left[-1], 0]
    for key in ("eyeLookOutLeft", "eyeLookInLeft", "eyeLookUpLeft", "eyeLookDownLeft", "eyeWideLeft"):
        depths = rigged.front(rigged.pose(**{key: 1}), rigged.eye_rays(), ["Head", "Eyes"])[1]
        assert np.mean(depths > EYES[0][1] + 15) < 0.005, key


def test_a_socket_that_shares_the_rim_stays_skin():
    assert parts(rigged_as(constructions.eyes_on_the_rims, bulge=-9), "Eyes") == {Part.SKIN}


def test_upper_teeth_stay_although_their_throat_hangs_far_below_the_lips():
    rigged = rigged_as(constructions.teeth_with_a_throat)
    assert not rigged.rig.shapes.at(np.arange(3 * 17) + rigged.spans["Teeth"].start).any()
    assert parts(rigged, "Lower") == {Part.LOWER_TEETH} and parts(rigged, "Tongue") == {Part.TONGUE}


def test_a_loose_lower_gum_rides_the_jaw_and_does_not_stick_out():
    rigged = rigged_as(constructions.lower_gum)
    assert parts(rigged, "Gum") == {Part.LOWER_TEETH} and parts(rigged, "Tongue") == {Part.TONGUE}
    assert rigged.key("jawOpen", "Gum")[:, 2].max() < -5


@pytest.mark.parametrize("name", ["scraps", "muzzle", "great_jaw", "eyes_aside", "floating_brows", "single_lashes"])
def test_every_piece_keeps_its_part(name):
    rigged = rigged_as(getattr(constructions, name))
    for mesh in ("Eyes", "Teeth", "Tongue"):
        assert np.array_equal(*(each.anatomy.parts[each.spans[mesh]] for each in (rigged, clean()))), mesh
    assert parts(rigged, "Lashes") == {Part.LASHES} and parts(rigged, "Brows") == {Part.BROWS}
    assert parts(rigged, "Head") <= {Part.SKIN, Part.STILL} and not rigged.anatomy.face.sealed
    assert rigged.key("browInnerUp", "Brows")[:, 2].max() > 3
    assert "Scraps" not in rigged.meshes or rigged.moves("Scraps") == 0


@pytest.mark.parametrize(("name", "opening"), [("muzzle", "mouth"), ("eyes_aside", "eye.L")])
def test_an_opening_is_traced_from_its_own_side(name, opening):
    change = getattr(constructions, name)
    change(meshes := sample_meshes(), landmarks := SAMPLE.landmarks.copy())
    change({}, truth := MM * constructions.edges(opening).reshape(-1, 3))
    anatomy = anatomy_of(head_from(meshes), landmarks)
    traced = transformed(np.linalg.inv(anatomy.to_face), anatomy.face.edges(opening))
    lines = [np.linspace(edge[:-1], edge[1:], 20).reshape(-1, 3) for edge in truth.reshape(2, -1, 3)]
    assert not anatomy.face.chart(opening).is_frontal
    assert max(cKDTree(line).query(edge)[0].mean() for line, edge in zip(lines, traced, strict=True)) < 1.2 * MM
    # No stretch of the true edge is skipped, as one that is seen edge-on would be.
    assert max(cKDTree(edge).query(line)[0].mean() for line, edge in zip(lines, traced, strict=True)) < 1.5 * MM


def test_single_lashes_stay_rooted_in_a_blink():
    rigged = rigged_as(constructions.single_lashes)
    roots = np.arange(len(rigged.rest))[rigged.spans["Lashes"]][::8]
    under = ProximityQuery(SKIN, rigged.meshes["Head"][1]).closest(rigged.rest[roots])[0]
    blink = rigged.key("eyeBlinkLeft")
    assert norm(blink[roots] - under.of(blink)).max() < 0.6 and blink[roots, 2].min() < -6


def test_an_iris_as_tall_as_the_opening_turns_with_its_eyeball():
    def irises(meshes, landmarks):
        meshes["Irises"] = joined([disc(eye + [0, 2.5, 0], 7, 5.5) for eye in EYES])

    rigged = rigged_as(irises)
    assert rigged.bent("eyeLookOutLeft", np.r_[rigged.halves("Irises")[0], rigged.halves("Eyes")[0]]) < 0.005
    assert np.allclose(rigged.key("eyeLookOutLeft", "Eyes"), clean().key("eyeLookOutLeft", "Eyes"), atol=0.3)


def test_a_tongue_that_is_one_sheet_with_the_lower_teeth_comes_out_and_leaves_them():
    rigged = rigged_as(constructions.tongue_on_the_floor)
    out = rigged.key("tongueOut", "Tongue").reshape(-1, 17, 3) - rigged.key("tongueOut", "Tongue")[8]
    assert out[8, 8, 1] < -20 and rigged.bent("tongueOut", rigged.spans["Tongue"].start + np.arange(3 * 17)) < 0.005


def test_the_back_of_a_shallow_open_mouth_is_lining_and_no_teeth():
    rigged = rigged_as(constructions.shallow_open_mouth)
    back = rigged.anatomy.rows[rigged.spans["Bag"]][-20:]
    assert parts(rigged, "Bag") == {Part.SKIN} and rigged.anatomy.face.lining[back].all()
