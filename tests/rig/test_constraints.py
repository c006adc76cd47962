"""Each constraint of the one solve, on the sample head."""

from dataclasses import replace

import numpy as np
import pytest
from support.faces import ArrayRig, clean
from support.heads import average_reference

from facewright.solver.anatomy.face import EDGE_POINTS, MOUTH, Part
from facewright.solver.arrays import dot, norm, smoothstep, unit
from facewright.solver.constraints.contacts import LID_OVERLAP, InBetweens, closures, gap_changes
from facewright.solver.constraints.features import LidTarget, LipTarget
from facewright.solver.constraints.linings import soften_rims
from facewright.solver.constraints.solve import FALLOFF_LOOPS, ConstraintSolver, Targets
from facewright.solver.geometry.mesh import area_vectors, twin_half_edges
from facewright.solver.geometry.raster import Grid
from facewright.solver.head import Shapes
from facewright.solver.keys.poses import Mix
from facewright.solver.steps import finish
from facewright.solver.transfer.pipeline import TransferSettings

MIDDLE = slice(EDGE_POINTS // 4, -EDGE_POINTS // 4)


@pytest.fixture(scope="module")
def face():
    return clean().anatomy.face


def posed(face, *weighted):
    """A pose for each (key, weight)."""
    keys = clean().anatomy.shapes_on_face(clean().rig.shapes)
    return np.stack([weight * keys.dense(name, len(face.vertices)) for name, weight in weighted], 1)


def solved(face, motion, loops=FALLOFF_LOOPS, **targets):
    motion = motion.astype(np.float32)
    finish(ConstraintSolver(face, loops).solve(motion, Targets(**targets)))
    return motion


def closed_by(share):
    return {"eye.L": LidTarget(np.full((EDGE_POINTS, 1), share))}


def test_lids_close_by_the_share_that_is_asked_for(face):
    motion = solved(face, posed(face, ("eyeBlinkLeft", 0.3)), lids=closed_by(0.6))
    assert closures(face, "eye.L", motion)[MIDDLE] == pytest.approx(0.6, abs=0.05)


def test_shut_lids_overlap(face):
    motion = solved(face, posed(face, ("eyeBlinkLeft", 0.7)), lids=closed_by(1.0))
    upper, lower = face.edges("eye.L", face.vertices + motion[:, 0])
    assert (np.interp(upper[:, 0], lower[:, 0], lower[:, 2]) - upper[:, 2])[MIDDLE].min() > LID_OVERLAP / 2


def test_a_correction_reaches_as_far_as_the_falloff(face):
    start = posed(face, ("eyeBlinkLeft", 0.3))
    changes = [norm(solved(face, start, loops, lids=closed_by(0.6)) - start)[: face.skin_count, 0] for loops in (3, 12)]
    near, far = (face.to_edges[(change > 0.2) & ~face.lining].max() for change in changes)
    assert far > 2 * near > 0


def test_a_lids_in_between_lies_as_far_along_as_the_references(face):
    motion = posed(face, ("eyeBlinkLeft", 1), ("eyeBlinkLeft", 0.5))
    # The reference's lids are both lower in the in-between, with the same gap: closure alone cannot see that.
    edges = face.edges("eye.L", motion).copy()
    edges[1, :, 0, 2] = 2
    edges[:, :, 1, 2] -= 1
    target = LidTarget(closures(face, "eye.L", motion), in_betweens=InBetweens(edges, [(1, 0)]))
    upper = face.edges("eye.L", solved(face, motion, lids={"eye.L": target}))[0, MIDDLE, :, 2]
    assert upper[:, 1] == pytest.approx(edges[0, MIDDLE, 1, 2], abs=0.4)


def test_the_lips_in_between_lies_as_far_along_as_the_references(face):
    motion = posed(face, ("mouthLeft", 1), ("mouthLeft", 0.5))
    edges = face.edges(MOUTH, posed(face, ("mouthLeft", 1), ("mouthLeft", 0.2)))
    lips = LipTarget(gap_changes(face, MOUTH, motion), in_betweens=InBetweens(edges, [(1, 0)]))
    sideways = face.edges(MOUTH, solved(face, motion, lips=lips))[:, MIDDLE, :, 0]
    assert sideways[..., 1] / sideways[..., 0] == pytest.approx(0.2, abs=0.03)


def test_lips_that_are_drawn_back_stop_at_the_teeth(face):
    lips = face.edges(MOUTH).mean((0, 1))
    back = smoothstep(30, 12, norm(face.vertices - lips)) * (face.parts == Part.SKIN)
    motion = back[:, None, None] * np.float32([0, 12, 0])
    grid, teeth = Grid.around(lips[0], lips[2], 12, 9, 0.3), face.mesh_of(Part.UPPER_TEETH, Part.LOWER_TEETH)[1]

    def showing(pose):
        skin = replace(face.skin, vertices=face.skin.vertices + pose[: face.skin_count, 0])
        return np.mean(teeth.view(grid).depth < skin.view(grid).depth)

    assert showing(motion) > 0.1
    assert showing(solved(face, motion, lips=LipTarget(gap_changes(face, MOUTH, motion)))) < 0.03


def test_upper_lashes_tip_downwards_in_a_blink():
    rigged = clean()
    rows = rigged.halves("Lashes")[0]
    rest, shut = rigged.rest[rows], rigged.pose(eyeBlinkLeft=1)[rows]
    middle = np.flatnonzero(np.abs(rest[:, 0] - rigged.marks["lid_upper.L"][0]) < 3)
    middle = middle[rest[middle, 2] > rigged.marks["lid_upper.L"][2] - 2]
    tip, root = middle[rest[middle, 1].argmin()], middle[rest[middle, 1].argmax()]
    before, after = (np.degrees(np.arcsin(unit(at[tip] - at[root])[2])) for at in (rest, shut))
    assert 15 < before - after < 60


def test_a_step_in_a_references_key_does_not_crease_the_head():
    reference = average_reference()
    patch = norm(reference.face.vertices - [45, 5, -45]) < 16
    stepped = Shapes.from_dense({"dent": patch[:, None] * [0, -6, 0] + ~patch[:, None] * [0, -0.1, 0]})
    creased = []
    for angle in (np.pi, np.radians(20)):
        settings = TransferSettings(seam_angle=angle)
        rigged = ArrayRig(None, [Mix("dent", {"dent": 1})], replace(reference, shapes=stepped), settings=settings)
        triangles = rigged.meshes["Head"][1]
        pairs = twin_half_edges(triangles).T // 3
        rest, dented = (
            np.arccos(dot(*unit(area_vectors(at, triangles))[pairs]).clip(-1, 1))
            for at in (rigged.rest, rigged.pose(dent=1))
        )
        creased.append(np.sum(dented - rest > np.radians(20)))
    assert creased[0] > 15 and creased[1] < creased[0] / 2


def test_a_ragged_rim_is_smoothed_and_the_cheek_is_left(face):
    noise = np.random.default_rng(0).normal(0, 0.3, (len(face.vertices), 1, 3))
    motion = (noise + [0, 0, 3]).astype(np.float32)
    soften_rims(face, motion)
    left, noise = (motion - [0, 0, 3])[: face.skin_count], noise[: face.skin_count]
    assert left[face.to_edges < 1].std() < 0.2
    assert left[face.to_edges > 5] == pytest.approx(noise[face.to_edges > 5], abs=1e-5)


def test_only_free_skin_changes_and_sculpted_followers_keep_their_shape(face):
    motion = posed(face, ("eyeBlinkLeft", 0.3))
    brows = (face.parts == Part.BROWS) & (face.vertices[:, 0] < -10)
    motion[brows] += [0, -2, 0]
    free = (face.skin.vertices[:, :1] > 30) & np.ones((1, 1), bool)
    changed = norm(solved(face, motion, lids=closed_by(0.6), free=free, keeps_followers=True) - motion)[:, 0]
    assert not changed[: face.skin_count][~free[:, 0]].any() and changed[brows].max() < 1e-5
    assert min(changed[: face.skin_count].max(), changed[face.parts == Part.LASHES].max()) > 1.5
