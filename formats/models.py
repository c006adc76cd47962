"""The landmark model and the part model, each an .npz of plain arrays."""

from collections.abc import Container, Iterator, Mapping
from functools import cache
from itertools import count, takewhile
from pathlib import Path
from typing import Any

import numpy as np

from ..solver.anatomy.roles.model import PartModel, Prior
from ..solver.arrays import Floats
from ..solver.geometry.network import Network
from ..solver.landmarks.model import LandmarkModel
from ..solver.landmarks.refine import KINDS, ZOOMS
from .files import ASSETS, replacing

LANDMARK_MODEL_PATH, PART_MODEL_PATH = ASSETS / "landmark_model.npz", ASSETS / "part_model.npz"


@cache
def landmark_model(path: Path = LANDMARK_MODEL_PATH) -> LandmarkModel:
    with np.load(path, allow_pickle=False) as arrays:
        spotters = tuple(tuple(_network(arrays, f"{kind}@{zoom}") for kind in KINDS) for zoom in ZOOMS)
        scanner, aligner = _network(arrays, "scanner"), _network(arrays, "aligner")
        return LandmarkModel(scanner, aligner, spotters, arrays["mean"], arrays["covariance"])


def write_landmark_model(path: Path, model: LandmarkModel) -> None:
    networks = {"scanner": model.scanner, "aligner": model.aligner}
    for zoom, spotters in zip(ZOOMS, model.spotters, strict=True):
        networks |= {f"{kind}@{zoom}": spotter for kind, spotter in zip(KINDS, spotters, strict=True)}
    _write(path, networks, mean=model.mean, covariance=model.covariance)


@cache
def part_model(path: Path = PART_MODEL_PATH) -> PartModel:
    with np.load(path, allow_pickle=False) as arrays:
        prior = Prior(arrays["features"], tuple(arrays[key] for key in _numbered(arrays, "prior/{}")))
        together = tuple(_network(arrays, key.removesuffix("/0")) for key in _numbered(arrays, "together-{}/0"))
        return PartModel(prior, _network(arrays, "alone"), together)


def write_part_model(path: Path, model: PartModel) -> None:
    networks = {"alone": model.alone} | {f"together-{index}": each for index, each in enumerate(model.together)}
    parts = {f"prior/{index}": points.astype(np.float32) for index, points in enumerate(model.prior.parts)}
    _write(path, networks, features=model.prior.features, **parts)


def _numbered(arrays: Container[str], pattern: str) -> Iterator[str]:
    return takewhile(arrays.__contains__, map(pattern.format, count()))


def _network(arrays: Mapping[str, Floats], name: str) -> Network:
    return Network(tuple(arrays[key].astype(np.float32) for key in _numbered(arrays, name + "/{}")))


def _write(path: Path, networks: Mapping[str, Network], **arrays: Any) -> None:
    for name, network in networks.items():
        arrays |= {f"{name}/{index}": layer.astype(np.float16) for index, layer in enumerate(network.layers)}
    with replacing(path) as scratch:
        np.savez(scratch, **arrays)
