"""What the library knows of a reference without loading it."""

import hashlib
from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from ..anatomy.face import Face
from ..arrays import Floats, Ints
from ..contact_sheet import face_colours
from ..frame import LANDMARK
from ..geometry.clay import clay
from ..geometry.raster import Grid, view_turn
from ..head import Head
from .profile import Template
from .reference import Reference

THUMBNAIL_SIZE = 128


@dataclass(frozen=True, eq=False)
class Card:
    name: str
    attributes: Mapping[str, str]
    credit: str
    keys: tuple[str, ...]
    sealed: tuple[str, ...]  # the openings that are shut for good, or only painted on
    bones: int
    topology: str
    profile: Floats

    @classmethod
    def of(cls, reference: Reference, template: Template) -> "Card":
        return cls(
            reference.name,
            reference.attributes,
            reference.credit,
            reference.shapes.names,
            tuple(sorted(reference.face.sealed)),
            len(reference.skeleton.names) if reference.skeleton else 0,
            reference.topology or _digest(reference.face.triangles),
            template.profile(reference.face),
        )


def topology_of(head: Head) -> str:
    """Of the counts alone: two sculpts of one base mesh may have their quads cut along other diagonals."""
    return _digest(np.r_[head.starts, len(head.triangles)])


def thumbnail(face: Face) -> Ints:
    """RGB bytes (size, size, 3), top row first."""
    length = max(-face.landmarks[LANDMARK["chin"], 2], 50)
    grid = Grid.around(0, -0.3 * length, 0.9 * length, 0.9 * length, 0.9 * length / THUMBNAIL_SIZE)
    picture = clay((face.vertices - [0, 15, 0]) @ view_turn(15, 0).T, face.triangles, grid, face_colours(face))
    return np.rint(255 * picture.reshape(THUMBNAIL_SIZE, 2, THUMBNAIL_SIZE, 2, 3).mean((1, 3))).astype(np.uint8)


def _digest(numbers: Ints) -> str:
    return hashlib.sha256(numbers.astype("<i4").tobytes()).hexdigest()[:16]
