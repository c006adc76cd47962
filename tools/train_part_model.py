"""Fit the part model to generated heads: python tools/run.py facewright.tools.train_part_model"""

import argparse
from concurrent.futures import ProcessPoolExecutor
from functools import cache
from pathlib import Path
from typing import NamedTuple

import numpy as np
from numpy.random import Generator, default_rng
from scipy.special import softmax

from ..formats.library.folders import average_reference
from ..formats.models import PART_MODEL_PATH, write_part_model
from ..solver.anatomy.analysis import first_lining, skin_and_lips
from ..solver.anatomy.face import Part
from ..solver.anatomy.roles.choice import widths
from ..solver.anatomy.roles.context import context
from ..solver.anatomy.roles.evidence import PartEvidence, feature_points, gather
from ..solver.anatomy.roles.model import ROLE_OF_PART, ROLES, PartModel, Prior
from ..solver.anatomy.roles.samples import PieceSamples
from ..solver.arrays import Floats, Ints
from ..solver.errors import FacewrightError
from ..solver.geometry.network import Network
from .landmark_training.fit_network import fitted, untrained
from .part_training.random_heads import random_head

# Tests and benchmarks seed their heads otherwise.
_SEED = 14
_HEADS, _ROWS_EACH, _NETWORKS = 3000, 260, 3
_HIDDEN, _EPOCHS = (128, 64), 3


class Example(NamedTuple):
    evidence: PartEvidence
    places: tuple[Floats, Ints, Floats]  # as `context` takes them
    widths: tuple[float, float]
    roles: Ints  # (s,)
    shares: Floats  # (s,) how often to draw each sample


@cache
def prior() -> Prior:
    face = average_reference().face
    parts = (Part.LEFT_EYE, Part.UPPER_TEETH, Part.LOWER_TEETH, Part.TONGUE)
    meshes = [face.mesh_of(part)[1] for part in parts]
    points = [np.r_[mesh.vertices, mesh.vertices[mesh.triangles].mean(1)] for mesh in meshes]
    return Prior(feature_points(face.landmarks), (*points, face.curves["brow.L"].of(face.vertices)))


def example(number: int) -> Example | None:
    made = random_head(default_rng([_SEED, number]))
    try:
        shell, marks, lips = skin_and_lips(made.head, made.landmarks, None, False, made.clues)
    except FacewrightError:
        return None
    samples = PieceSamples(shell, marks)
    vertices = samples.on_head.nearest_vertices
    roles = ROLE_OF_PART[made.parts[vertices]]
    if not (roles >= 0).any():
        return None
    found = gather(shell, samples, first_lining(shell, marks, lips), marks, prior(), made.clues)
    small = PartEvidence(found.of_samples.astype(np.float16), found.of_pieces.astype(np.float16), found.piece)
    # Between every sample counting alike, which favours large teeth, and every item, which favours a caruncle.
    item = np.searchsorted(made.head.starts, vertices, side="right") * len(ROLES) + roles
    shares = (roles >= 0) / np.bincount(item)[item] ** 0.65
    return Example(small, (samples.points, samples.piece, samples.masses), widths(marks), roles, shares / shares.sum())


def cross_entropy(outputs: Floats, targets: Floats) -> Floats:
    return softmax(outputs, axis=1) - targets


def _drawn(rng: Generator, examples: list[Example], first: list[Network]) -> tuple[Floats, Floats]:
    """Inputs and targets. With `first`, each example has context from the network of its own parity."""
    inputs, roles = [], []
    for index, each in enumerate(examples):
        rows = rng.choice(len(each.roles), _ROWS_EACH, p=each.shares)
        columns = [each.evidence.rows(rows)]
        if first:
            chances = each.evidence.chances(first[index % 2])
            columns.append(context(*each.places, chances, *each.widths)[rows])
        inputs.append(np.hstack(columns))
        roles.append(each.roles[rows])
    return np.vstack(inputs), np.eye(len(ROLES), dtype=np.float32)[np.concatenate(roles)]


def _fit(rng: Generator, inputs: Floats, targets: Floats) -> Network:
    return fitted(rng, untrained(rng, (inputs.shape[1], *_HIDDEN, len(ROLES))), inputs, targets, cross_entropy, _EPOCHS)


def train(examples: list[Example]) -> PartModel:
    rng = default_rng(_SEED)
    # Context is learnt from first guesses at heads that their network has not seen, as all real heads are.
    halves = [_fit(rng, *_drawn(rng, examples[start::2], [])) for start in (1, 0)]
    inputs, targets = _drawn(rng, examples, halves)
    # Each network misses a different share of the heads, so that they disagree about what is rare.
    fold = np.arange(len(inputs)) // _ROWS_EACH % (_NETWORKS + 1)
    together = tuple(_fit(rng, inputs[fold != index], targets[fold != index]) for index in range(_NETWORKS))
    return PartModel(prior(), _fit(rng, *_drawn(rng, examples, [])), together)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--output", type=Path, default=PART_MODEL_PATH, help="(default: the bundled model)")
    with ProcessPoolExecutor() as pool:
        made = [each for each in pool.map(example, range(_HEADS), chunksize=20) if each]
    write_part_model(parser.parse_args().output, train(made))
