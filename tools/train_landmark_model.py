"""Make assets/landmark_model.npz from random MakeHuman faces. It is seeded, and takes about 15 minutes on one core.

python tools/run.py facewright.tools.train_landmark_model [--cache FOLDER]
"""

import argparse
import tempfile
from collections.abc import Callable, Iterable
from pathlib import Path

import numpy as np
from numpy.random import Generator, default_rng

from ..formats.models import LANDMARK_MODEL_PATH, write_landmark_model
from ..solver.arrays import Floats, norm
from ..solver.frame import LANDMARKS
from ..solver.geometry.network import Network
from ..solver.landmarks.align import SIZE, window_features
from ..solver.landmarks.model import LandmarkModel
from ..solver.landmarks.refine import KIND_OF, KINDS, MIRRORING, PATCH, ZOOMS, patches, pitch, zoomed
from ..solver.landmarks.scan import DISC, RADIUS, Scanner, scanned_relief
from .landmark_training.examples import face_example, mistakes
from .landmark_training.fit_network import fitted, score_and_step, score_offset_and_spread, untrained
from .landmark_training.random_faces import random_figure
from .landmark_training.random_puppets import random_puppet

Arrays = dict[str, Floats]

_PEOPLE, _PUPPETS = 6000, 1000
_SCENES = (40, 120, 220)
_TRUE_PATCHES, _FALSE_PATCHES = 5, 1
# What a left-right mirror does to a step's turn, move and scale.
_MIRRORED_STEP = np.array([1, -1, -1, -1, 1, 1, 1])
# Millimetres by which each landmark may leave the faces that were seen.
_SHAPE_SLACK = 0.8


def _stacked(examples: Iterable[Arrays]) -> Arrays:
    listed = list(examples)
    names = {name for example in listed for name in example}
    return {name: np.concatenate([example[name] for example in listed if name in example]) for name in names}


def _cached(path: Path, make: Callable[[], Arrays]) -> Arrays:
    if not path.exists():
        print("making", path.stem, flush=True)
        np.savez(path, **make())
    return dict(np.load(path))


def _cached_network(path: Path, make: Callable[[], Network]) -> Network:
    layers = _cached(path, lambda: {str(index): layer for index, layer in enumerate(make().layers)})
    return Network(tuple(layers.values()))


def _features(describe: Callable[[Floats], Floats], *windows: Floats) -> Floats:
    depths = np.concatenate(windows)
    return np.concatenate([describe(part.astype(np.float32)) for part in np.array_split(depths, len(depths) // 500)])


def _scanner_inputs(depths: Floats) -> Floats:
    middle = slice(SIZE // 2 - RADIUS, SIZE // 2 + RADIUS + 1)
    return scanned_relief(depths)[:, middle, middle][:, DISC]


def _train_scanner(rng: Generator, start: Network, faces: Arrays, wrong: Floats) -> Network:
    inputs = _features(_scanner_inputs, faces["scanned"], faces["scanned"][..., ::-1], wrong, wrong[..., ::-1])
    targets = np.arange(len(inputs))[:, None] < 2 * len(faces["scanned"])
    return fitted(rng, start, inputs, targets.astype(np.float32), score_and_step, epochs=8)


def _train_aligner(rng: Generator, start: Network, faces: Arrays, wrong: Floats) -> Network:
    inputs = _features(window_features, faces["aligning"], faces["aligning"][..., ::-1], wrong, wrong[..., ::-1])
    steps = np.vstack([faces["steps"], faces["steps"] * _MIRRORED_STEP])
    targets = np.zeros((len(inputs), 8), np.float32)
    targets[: len(steps)] = np.c_[np.ones(len(steps)), steps]
    return fitted(rng, start, inputs, targets, score_and_step, epochs=4)


def _train_search(folder: Path, faces: Arrays) -> tuple[Network, Network, Floats]:
    """The scanner and the aligner, trained with hard negative mining; and portraits that hold no face."""
    scanner = untrained(default_rng(1), (DISC.sum(), 48, 16, 1))
    aligner = untrained(default_rng(2), (window_features(np.zeros((1, SIZE, SIZE))).size, 224, 128, 96, 8))
    found: list[Arrays] = []

    def one_round(number: int, scanner: Network, aligner: Network) -> tuple[Network, Network]:
        scenes = (default_rng([3, number, scene]) for scene in range(_SCENES[number]))
        judges = Scanner(scanner), aligner if number > 1 else None
        examples = (example for rng in scenes for example in mistakes(rng, *judges))
        found.append(_cached(folder / f"mistakes-{number}.npz", lambda: _stacked(examples)))
        wrong, rng = _stacked(found)["windows"], default_rng([4, number])
        return (
            _cached_network(folder / f"scanner-{number}.npz", lambda: _train_scanner(rng, scanner, faces, wrong)),
            _cached_network(folder / f"aligner-{number}.npz", lambda: _train_aligner(rng, aligner, faces, wrong))
            if number
            else aligner,
        )

    for number in range(len(_SCENES)):
        scanner, aligner = one_round(number, scanner, aligner)
    return scanner, aligner, _stacked(found)["portraits"]


def _patch_examples(rng: Generator, zoom: int, depth: Floats, landmarks: Floats, is_face: bool) -> Arrays:
    """Patches near each landmark, and false ones: further off on a face, and anywhere on what is none."""
    true, false = (_TRUE_PATCHES, _FALSE_PATCHES) if is_face else (0, 4 * _FALSE_PATCHES)
    offsets = rng.normal(size=(true + false, len(LANDMARKS), 3))
    offsets[:true] = (offsets[:true] * rng.uniform(0.3, 2.0, (true, len(LANDMARKS), 1))).clip(-4, 4)
    if is_face:
        flat = offsets[true:, :, ::2]
        flat *= rng.uniform(5.5, 14, (false, len(LANDMARKS), 1)) / norm(flat)[..., None]
    points = (landmarks - offsets * pitch(zoom) if is_face else landmarks + 6 * offsets).reshape(-1, 3)
    hands = np.tile(MIRRORING, (true + false, 1))
    central = np.tile([not name.endswith((".L", ".R")) for name in LANDMARKS], true + false)
    hands[central, 0] = rng.choice([-1, 1], central.sum())
    inputs = patches(zoomed(depth.astype(np.float32), zoom), zoom, points, hands[:, 0])
    targets = np.c_[np.arange(len(points)) < true * len(LANDMARKS), offsets.reshape(-1, 3) * hands]
    return {"inputs": inputs, "targets": targets.astype(np.float32), "kinds": np.tile(KIND_OF, true + false)}


def _train_spotters(folder: Path, zoom: int, faces: Arrays, faceless: Floats) -> tuple[Network, ...]:
    rng, examples = default_rng([5, zoom]), Arrays()

    def train(kind: int) -> Network:
        if not examples:
            pairs = zip(faces["portraits"], faces["landmarks"], strict=True)
            true = [_patch_examples(rng, zoom, depth, landmarks, True) for depth, landmarks in pairs]
            false = [_patch_examples(rng, zoom, depth, rng.choice(faces["landmarks"]), False) for depth in faceless]
            examples.update(_stacked(true + false))
        inputs, targets = (examples[name][examples["kinds"] == kind] for name in ("inputs", "targets"))
        start = untrained(rng, (4 * PATCH**2, 96, 64, 7))
        return fitted(rng, start, inputs, targets, score_offset_and_spread, epochs=600_000 // len(inputs))

    return tuple(
        _cached_network(folder / f"spotter-{zoom}-{name}.npz", lambda kind=kind: train(kind))  # type: ignore[misc]
        for kind, name in enumerate(KINDS)
    )


def train(folder: Path) -> LandmarkModel:
    people = (face_example(default_rng([0, number]), random_figure) for number in range(_PEOPLE))
    puppets = (face_example(default_rng([6, number]), random_puppet) for number in range(_PUPPETS))
    faces = _cached(folder / "people.npz", lambda: _stacked(people))
    faces = _stacked([faces, _cached(folder / "puppets.npz", lambda: _stacked(puppets))])
    scanner, aligner, faceless = _train_search(folder, faces)
    spotters = tuple(_train_spotters(folder, zoom, faces, faceless) for zoom in ZOOMS)
    shapes = faces["landmarks"].reshape(-1, 3 * len(LANDMARKS))
    covariance = np.cov(shapes.T) + _SHAPE_SLACK**2 * np.eye(shapes.shape[1])
    return LandmarkModel(scanner, aligner, spotters, faces["landmarks"].mean(0), covariance)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--cache", type=Path, help="keep each stage's result here; delete a file to make it again")
    parser.add_argument("--output", type=Path, default=LANDMARK_MODEL_PATH, help="(default: the bundled model)")
    with tempfile.TemporaryDirectory() as temporary:
        args = parser.parse_args()
        cache = args.cache or Path(temporary)
        cache.mkdir(parents=True, exist_ok=True)
        write_landmark_model(args.output, train(cache))
