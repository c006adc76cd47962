"""Finding the face and its landmarks, on arrays."""

from dataclasses import replace

import numpy as np
import pytest
from scipy.spatial.transform import Rotation
from support import hard_heads
from support.heads import SAMPLE, head_from, sample_meshes

from facewright.formats.models import LANDMARK_MODEL_PATH, landmark_model, part_model, write_landmark_model
from facewright.solver.arrays import norm
from facewright.solver.errors import FacewrightError
from facewright.solver.frame import LANDMARKS, landmark_pairs
from facewright.solver.geometry.network import Network
from facewright.solver.landmarks.cloud import POINTS_PER_PIXEL, Cloud, sample_surface
from facewright.solver.landmarks.find import find_landmarks, find_on_edges
from facewright.solver.landmarks.sides import opposites, sides_are_swapped
from facewright.solver.steps import finish
from facewright.tools.landmark_training.fit_network import fitted, score_offset_and_spread, untrained
from facewright.tools.landmark_training.random_props import ball, joined

MM = 0.001


def find(meshes, how=find_landmarks):
    models = (landmark_model(), part_model()) if how is find_on_edges else (landmark_model(),)
    return finish(how(head_from(meshes), *models))


def errors(points, truth=SAMPLE.landmarks):
    return norm(points - truth) / MM


def placed(meshes, turn=None, scale=1.0, move=0.0, suffix=""):
    turn = np.eye(3) if turn is None else turn
    return {name + suffix: (scale * vertices @ turn.T + move, faces) for name, (vertices, faces) in meshes.items()}


def test_the_sample_head_is_found_and_its_landmarks_move_onto_the_edges():
    rough, found = find(sample_meshes()), find(sample_meshes(), find_on_edges)
    assert errors(found.points).mean() < 1.5
    assert errors(found.points)[:8].mean() < min(errors(rough.points)[:8].mean(), 1.0)
    assert found.doubtful == () and found.warnings == []


@pytest.mark.parametrize("seed", range(6))
def test_pose_scale_place_and_vertex_order_do_not_matter(seed):
    rng = np.random.default_rng(seed)
    turn, scale = Rotation.from_quat(rng.normal(size=4)).as_matrix(), [0.01, 100][seed % 2]
    move, meshes = scale * rng.normal(0, 1e4, 3), {}
    for name, (vertices, faces) in placed(sample_meshes(), turn, scale, move).items():
        order = rng.permutation(len(vertices))
        meshes[name] = vertices[order], rng.permutation(np.argsort(order)[faces])
    points = (find(meshes).points - move) @ turn / scale
    assert errors(points, find(sample_meshes()).points).mean() < 0.3


@pytest.mark.parametrize("change", ["split_faces", "flipped_normals", "doubled_and_degenerate_faces"])
def test_seams_and_winding_do_not_matter(change):
    meshes = sample_meshes()
    getattr(hard_heads, change)(meshes, SAMPLE.landmarks.copy())
    assert errors(find(meshes).points, find(sample_meshes()).points).mean() < 0.3


@pytest.mark.parametrize(
    "change",
    [
        *("lips_parted", "no_mouth_lining", "no_eyeballs", "eye_holes", "cornea_shells", "glasses", "helmet"),
        *("beard", "asymmetric", "painted_eyes", "fused_lips", "anime", "holes", "fins_and_loose_vertices"),
    ],
)
def test_faces_as_artists_have_them(change):
    meshes, truth = sample_meshes(), SAMPLE.landmarks.copy()
    getattr(hard_heads, change)(meshes, truth)
    assert errors(find(meshes, find_on_edges).points, truth).mean() < 2.0


def test_a_face_is_found_inside_a_closed_helmet_and_on_a_wide_floor():
    points, triangles = ball(16)
    floor = np.array([[-1, -1, -0.01], [1, -1, -0.01], [1, 1, -0.01], [-1, 1, -0.01]]) * 50.0
    helmet = 0.2 * points + [0, 0.06, -0.02], triangles
    for other in (helmet, (floor, np.array([[0, 1, 2, 3]]))):
        assert errors(find({**sample_meshes(), "Other": other}).points).mean() < 2.0


def test_a_mouth_that_is_only_painted_is_marked_and_the_eyes_are_not():
    meshes = {name: mesh for name, mesh in sample_meshes().items() if name not in {"Teeth", "Tongue"}}
    hard_heads.drop_skin(meshes, norm((hard_heads.SKIN - hard_heads.LIPS) / [34, 60, 16]) < 1)
    hard_heads.cap(meshes, hard_heads.LIPS, 50, 2)
    found = find(meshes)
    assert found.doubtful and set(found.doubtful) <= set(LANDMARKS[8:12])
    assert found.doubtful[0] in found.warnings[0] and errors(found.points)[:8].mean() < 2.0


def _box(centre, size):
    points, triangles = ball(8)
    return np.sign(points) * np.abs(points) ** 0.1 * size + centre, triangles


def _chair():
    legs = [_box([x, y, 0.22], [0.02, 0.02, 0.22]) for x in (-0.2, 0.2) for y in (-0.2, 0.2)]
    return joined([*legs, _box([0, 0, 0.45], [0.23, 0.23, 0.02]), _box([0, 0.22, 0.75], [0.23, 0.02, 0.28])])


def _skin_where(kept):
    vertices, triangles = sample_meshes()["Head"]
    return vertices, triangles[kept(*(vertices / MM).T)[triangles].all(1)]


@pytest.mark.parametrize(
    "make",
    [
        _chair,
        lambda: ball(12),
        lambda: _skin_where(lambda x, y, z: y > 55),
        lambda: _skin_where(lambda x, y, z: z < -115),
        lambda: sample_meshes()["Teeth"],
        lambda: (np.zeros((90, 3)), np.arange(90).reshape(-1, 3)),
        lambda: (np.eye(3), np.array([[0, 1, 2]])),
    ],
    ids=["chair", "ball", "back of the head", "neck", "teeth", "a point", "a triangle"],
)
def test_what_is_no_face_is_refused(make):
    with pytest.raises(FacewrightError, match=r'No face was found in "Thing".*by hand'):
        find({"Thing": make()})


@pytest.mark.parametrize(("scale", "distance", "degrees"), [(1, 0.3, 0), (0.85, 0.4, 140), (1.2, 30, 90)])
def test_two_heads_are_refused_by_name(scale, distance, degrees):
    turn = Rotation.from_euler("z", degrees, degrees=True).as_matrix()
    with pytest.raises(FacewrightError, match=r'2 heads, in "Head", "Head\.001": select one'):
        find(sample_meshes() | placed(sample_meshes(), turn, scale, np.array([distance, 0, 0]), ".001"))


def test_two_heads_in_one_object_must_be_separated():
    head = head_from(sample_meshes() | placed(sample_meshes(), move=np.array([0.4, 0, 0]), suffix=".001"))
    with pytest.raises(FacewrightError, match=r'2 heads, in "Both": separate'):
        finish(find_landmarks(replace(head, objects=("Both",), starts=head.starts[[0, -1]]), landmark_model()))


def test_a_pendant_and_a_copy_in_the_same_place_are_no_second_head():
    pendant = placed(sample_meshes(), scale=0.2, move=np.array([0, -0.02, -0.2]), suffix=" pendant")
    assert errors(find(sample_meshes() | pendant | placed(sample_meshes(), suffix=" copy")).points).mean() < 2.0


def test_samples_cover_a_surface_evenly_and_a_window_gets_exactly_those_inside():
    square = np.array([[0, 0, 0], [40, 0, 0], [40, 0, 40], [0, 0, 40]], float)
    points = sample_surface(square, np.array([[0, 1, 2], [0, 2, 3]]), np.array([800.0, 800.0]), pixel=1.0)
    counts = np.histogram2d(points[:, 0], points[:, 2], 10)[0]
    assert np.abs(counts / (16 * POINTS_PER_PIXEL) - 1).max() < 0.2
    pose = np.eye(4)
    pose[:3, :3] = 0.8 * Rotation.from_rotvec([0.3, 0.5, 0.1]).as_matrix()
    moved, low, high = points @ pose[:3, :3].T, np.array([5, -9, 3]), np.array([20, 9, 17])
    assert Cloud(points, 1.0).around(pose, low, high).shape[1] == ((moved > low) & (moved < high)).all(1).sum() > 0


def test_swapped_sides_are_noticed():
    assert not sides_are_swapped(SAMPLE.landmarks)
    assert sides_are_swapped(SAMPLE.landmarks * [-1, 1, 1])


def test_the_mirror_comes_from_the_mesh_and_not_from_the_wrong_side():
    turn = Rotation.from_rotvec([1, 2, 0.5]).as_matrix()
    vertices, triangles = sample_meshes()["Head"]
    right = np.char.endswith(LANDMARKS, ".R")
    wrong = SAMPLE.landmarks + right[:, None] * np.array([4, 0, 7]) * MM
    images = opposites(vertices @ turn.T, triangles, wrong @ turn.T) @ turn
    assert errors(images, landmark_pairs(SAMPLE.landmarks)[:, 1])[~right].max() < 1.5


def test_training_learns_an_offset_and_how_far_to_trust_it():
    rng = np.random.default_rng(0)
    inputs = np.tile(np.c_[rng.uniform(-1, 1, 4000), rng.choice([-1, 1], 4000)], 20).astype(np.float32)
    noise = np.where(inputs[:, 1:2] > 0, 1.0, 0.2) * rng.laplace(size=(4000, 3))
    targets = np.c_[np.ones(4000), 2 * inputs[:, :1] + noise].astype(np.float32)
    network = fitted(rng, untrained(rng, (40, 32, 7)), inputs, targets, score_offset_and_spread, epochs=60)
    clear, noisy = network(np.tile([[0.5, -1], [0.5, 1]], 20))
    assert clear[1:4] == pytest.approx(1, abs=0.15)
    assert np.exp(clear[4:]) == pytest.approx(0.2, abs=0.1) and np.exp(noisy[4:]) == pytest.approx(1, abs=0.25)


def test_the_model_is_small_and_survives_writing(tmp_path):
    assert LANDMARK_MODEL_PATH.stat().st_size < 5e6
    model = replace(landmark_model(), scanner=Network((np.array([[1, -1], [0, 1.0]]), np.array([[2], [3], [0.5]]))))
    write_landmark_model(tmp_path / "model.npz", model)
    again = landmark_model(tmp_path / "model.npz")
    assert again.scanner(np.array([[2.0], [-1.0]])).ravel().tolist() == [4.5, 6.5]
    assert np.array_equal(again.spotters[-1][-1].layers[0], model.spotters[-1][-1].layers[0])
