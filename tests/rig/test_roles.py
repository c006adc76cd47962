"""Telling loose pieces apart: generated heads, the artist's clues, and doubt."""

from dataclasses import replace

import bpy
import numpy as np
import pytest
from scipy import sparse
from support.faces import ArrayRig, clean, difference
from support.hard_heads import LIPS, MM, grid
from support.heads import SAMPLE, add_rigged_sample, anatomy_of, head_from, sample_anatomy, sample_meshes

from facewright.benchmarks.parts import verdicts
from facewright.bridge.mesh.clues import read_clues
from facewright.bridge.mesh.meshes import read_head
from facewright.bridge.mesh.paint import read_paint
from facewright.solver.anatomy.clues import Clues
from facewright.solver.anatomy.face import UNASSIGNED, Part
from facewright.solver.arrays import norm
from facewright.solver.head import Shapes
from facewright.tools.part_training.random_heads import random_head

JAWS = (Part.UPPER_TEETH, Part.LOWER_TEETH)


def one_band(height):
    """The sample with a single row of teeth, whose middle is this far above the lips."""
    angle = np.linspace(-1.5, 1.5, 17)
    arch = LIPS + np.c_[25 * np.sin(angle), 7 + 35 * (1 - np.cos(angle)), height + 0 * angle]
    head = head_from(sample_meshes() | {"Teeth": grid(np.array([arch + [0, 0, z] for z in (4, 0, -4)]))})
    return head, dict(head.spans())["Teeth"]


@pytest.fixture(scope="module")
def undecided():
    """A band at the height where, by shape and place alone, it changes from one jaw's to the other's."""
    low, high = -7.0, 7.0
    for _ in range(6):
        head, band = one_band(middle := (low + high) / 2)
        is_upper = np.mean(anatomy_of(head, SAMPLE.landmarks).parts[band] == Part.UPPER_TEETH) > 0.5
        low, high = (low, middle) if is_upper else (middle, high)
    return head, band


def jaw_drop(head):
    """The clean rig's `jawOpen` on the skin and the tongue."""
    key = np.zeros_like(head.vertices)
    for name in ("Head", "Tongue"):
        key[dict(head.spans())[name]] = MM * clean().key("jawOpen", name)
    return key


def test_nearly_all_pieces_of_fresh_heads_get_their_part():
    judged = [verdict for number in range(12) for verdict in verdicts(random_head(np.random.default_rng([3, number])))]
    assert len({verdict.truth for verdict in judged}) == len(Part)
    assert np.mean([verdict.found == verdict.truth for verdict in judged]) > 0.97


def test_the_sample_head_is_in_no_doubt():
    assert sample_anatomy().doubts == ()


def test_a_close_decision_is_a_doubt_until_the_artist_makes_it(undecided):
    head, band = undecided
    doubts = [doubt for doubt in anatomy_of(head, SAMPLE.landmarks).doubts if head.owners(doubt.rows) == ["Teeth"]]
    assert sum(len(doubt.rows) for doubt in doubts) == band.stop - band.start
    assert all({doubt.part, doubt.rival} == set(JAWS) for doubt in doubts)
    assigned = np.full(len(head.vertices), UNASSIGNED)
    assigned[band] = Part.LOWER_TEETH
    assert not any("Teeth" in head.owners(doubt.rows) for doubt in anatomy_of(head, SAMPLE.landmarks, assigned).doubts)


@pytest.mark.parametrize("part", JAWS)
def test_the_artists_key_settles_a_close_decision(undecided, part):
    head, band = undecided
    key = jaw_drop(head)
    key[band, 2] = -20 * MM * (part == Part.LOWER_TEETH)
    clues = Clues(keys=Shapes.from_dense({"any name": key}))
    assert set(anatomy_of(head, SAMPLE.landmarks, clues=clues).parts[band]) == {part}


@pytest.mark.parametrize("part", JAWS)
def test_skin_weights_settle_a_close_decision(undecided, part):
    head, band = undecided
    jaw = (norm(jaw_drop(head)) / (20 * MM)).clip(0, 1)
    jaw[band] = part == Part.LOWER_TEETH
    clues = Clues(weights=sparse.csr_matrix(np.c_[1 - jaw, jaw]))
    assert set(anatomy_of(head, SAMPLE.landmarks, clues=clues).parts[band]) == {part}


def test_clues_are_the_artists_keys_and_bones_and_not_our_keys(tmp_path):
    skin = add_rigged_sample(tmp_path, in_betweens=False)
    objects = sorted(bpy.context.selected_objects, key=lambda obj: obj.name)
    skin.shape_key_add(name="Yawn", from_mix=False).value = 0
    skin.data.shape_keys.key_blocks["Yawn"].data[3].co.z -= 0.01
    bpy.ops.object.armature_add()
    skin.modifiers.new("Armature", "ARMATURE").object = bpy.context.object
    skin.vertex_groups.new(name="Bone").add([5], 0.5, "REPLACE")
    skin.vertex_groups.new(name="Freckles").add([6], 1, "REPLACE")
    head = read_head(objects)
    clues, start = read_clues(head, objects, read_paint(objects)), dict(head.spans())[skin.name].start
    assert clues.keys.names == ("Yawn",) and clues.keys.rows.tolist() == [start + 3]
    assert dict(clues.weights.todok()) == {(start + 5, 0): 0.5}


def test_lashes_and_brows_that_were_assigned_to_follow_the_skin_move_as_found_ones_do():
    def followers(rigged):
        parts = np.full(len(rigged.head.vertices), UNASSIGNED)
        parts[rigged.spans["Lashes"]] = parts[rigged.spans["Brows"]] = Part.FOLLOWER
        return parts

    rigged = ArrayRig(assigned=followers, in_betweens=False)
    for mesh, key in (("Lashes", "eyeBlinkLeft"), ("Brows", "browInnerUp")):
        assert set(rigged.anatomy.parts[rigged.spans[mesh]]) == {Part.FOLLOWER}
        assert difference(rigged.key(key, mesh), clean().key(key, mesh)) < 0.01


def test_both_eyes_in_one_piece_turn_apart():
    head = head_from(sample_meshes())
    eyes = dict(head.spans())["Eyes"]
    left, right = np.split(np.arange(eyes.start, eyes.stop), 2)
    joined = replace(head, triangles=np.r_[head.triangles, [[left[-1], left[-2], right[-1]]]])
    parts = anatomy_of(joined, SAMPLE.landmarks).parts
    assert set(parts[left]) == {Part.LEFT_EYE} and set(parts[right]) == {Part.RIGHT_EYE}
