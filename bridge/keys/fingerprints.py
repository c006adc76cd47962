"""Tell whether a shape key itself was edited, ignoring edits to the mesh that leave its expression the same.

Sculpting the neutral, Apply Scale, Join and Separate change every number in a key, and the order of the vertices too.
So each vertex is stamped, in two attributes that those edits keep, with its position and the number of its record.
A fingerprint is a count sketch of a key's offsets: a few sums, with bins and signs hashed from the stamped positions.
The sums do not depend on vertex order, add up over separated pieces, and transform as the offsets do.
"""

import zlib
from collections.abc import Sequence
from functools import cached_property

import numpy as np
from bpy.types import Mesh, ShapeKey

from ...solver.arrays import Floats, Ints, norm, transformed
from ...solver.geometry.rigid import best_affine
from ..mesh.meshes import coordinates, corner_vertices, neutral, unmasked_offsets, write_attribute

STAMP, _PLACE = ".facewright_stamp", ".facewright_place"
_BINS = 4
_FIT_SAMPLES, _FIT_ROUNDS = 2000, 6
_FORMAT_1_SUMS = 13


def stamps_of(mesh: Mesh) -> Ints:
    """Each vertex's stamp; 0 where there is none."""
    stamps, attribute = np.zeros(len(mesh.vertices), np.int32), mesh.attributes.get(STAMP)
    if attribute and _PLACE in mesh.attributes and len(attribute.data) == len(stamps):  # Edit Mode hides them
        attribute.data.foreach_get("value", stamps)
    return stamps


def distinct(stamps: Ints) -> set[int]:
    return set(stamps[np.flatnonzero(np.diff(stamps, prepend=-1))].tolist())


def stamp(mesh: Mesh, number: int) -> None:
    write_attribute(mesh, STAMP, np.full(len(mesh.vertices), number, np.int32))
    write_attribute(mesh, _PLACE, neutral(mesh))


class Piece:
    """A mesh's vertices that have one stamp; without a `number`, the whole mesh as if it had just been stamped."""

    def __init__(self, mesh: Mesh, number: int | None = None) -> None:
        self.mesh, self.rows = mesh, slice(None) if number is None else np.flatnonzero(stamps_of(mesh) == number)
        self.now = neutral(mesh)[self.rows]
        self.then = coordinates(mesh.attributes[_PLACE].data, "vector")[self.rows] if number else self.now

    @cached_property
    def corners(self) -> Ints:
        """Separate doubles the vertices along its cut, but not the corners of faces, so those are what is counted."""
        return np.bincount(corner_vertices(self.mesh), minlength=len(self.mesh.vertices))[self.rows].clip(1)

    @cached_property
    def inverse_transform(self) -> Floats:
        """The (3, 3) that undoes the transforms applied since, fitted where nothing was sculpted."""
        now, then = (points[:: 1 + len(points) // _FIT_SAMPLES].astype(float) for points in (self.now, self.then))
        best, linear = np.arange(len(now)), np.eye(3)
        for _ in range(_FIT_ROUNDS):
            if not np.isfinite(now).all() or (matrix := best_affine(now[best], then[best])) is None:
                break
            best, linear = np.argsort(norm(transformed(matrix, now) - then))[: max(len(now) // 2, 8)], matrix[:3, :3].T
        return linear

    def offsets(self, name: str) -> Floats:
        key = self.mesh.shape_keys.key_blocks.get(name)
        return unmasked_offsets(key)[self.rows] if key else 0 * self.now

    @cached_property
    def _bins_and_weights(self) -> tuple[Ints, Floats]:
        x, y, z = (self.then + np.float32(0)).view(np.uint32).T
        hashes = x * np.uint32(0x9E3779B1) + y * np.uint32(0x85EBCA77) + z * np.uint32(0xC2B2AE3D)
        hashes = ((hashes ^ (hashes >> 15)) * np.uint32(0x27D4EB2F) >> 20).astype(np.int32)
        return hashes % _BINS, np.where(hashes // _BINS % 2, 1.0, -1.0) * self.corners

    def sums(self, offsets: Floats) -> tuple[Floats, float]:
        """The sums (bins, 3), and the factor by which they amplify the rounding error of a vertex."""
        changed = offsets != 0
        moved = np.flatnonzero(changed[:, 0] | changed[:, 1] | changed[:, 2])
        bins, weights = (values[moved] for values in self._bins_and_weights)
        sums = [np.bincount(bins, weights * column, _BINS) for column in offsets.take(moved, 0).T]
        return np.array(sums, float).T, float(np.sqrt(np.square(weights).sum() + 1))

    @cached_property
    def rounding(self) -> tuple[float, float]:
        """The rounding error of a coordinate, now and when it was stamped."""
        now, then = (2 * float(np.spacing(np.abs(points).max(initial=0))) for points in (self.now, self.then))
        return now, then

    def fingerprint(self, key: ShapeKey) -> str:
        """Checksums of the key's base and of the key itself, then the sums."""
        base, posed = coordinates(key.relative_key.points), coordinates(key.points)
        sums = self.sums(posed - base)[0].ravel()
        return " ".join([_crc(base), _crc(posed), *(f"{value:.9g}" for value in sums)])


def matches_exactly(key: ShapeKey, fingerprint: str) -> bool | None:
    """None if the key's base has changed, so that only the sums can tell."""
    base, posed, *_ = fingerprint.split() or ("", "")
    if base != _crc(coordinates(key.relative_key.points)):
        return None
    return posed == _crc(coordinates(key.points))


def matches_sums(pieces: Sequence[Piece], name: str, fingerprint: str) -> bool:
    """`pieces` are all that is left of the mesh that the fingerprint was taken of."""
    wanted, found = np.array(fingerprint.split()[2:], float), [piece.sums(piece.offsets(name)) for piece in pieces]
    # Scaling the neutral by hand leaves the offsets as they are, and Apply Scale does not.
    for maps in ([np.eye(3)] * len(pieces), [piece.inverse_transform for piece in pieces]) if len(wanted) else ():
        total, tolerance = np.zeros((_BINS, 3)), 1e-5 * np.abs(wanted).max()
        for piece, linear, (sums, spread) in zip(pieces, maps, found, strict=True):
            total += sums @ linear
            tolerance += spread * max(piece.rounding[0] * float(np.linalg.norm(linear, 2)), piece.rounding[1])
        if np.abs(total.ravel() - wanted).max() <= tolerance:
            return True
    return False


def matches_format_1(key: ShapeKey, fingerprint: str) -> bool:
    """Format 1's sums depend on vertex order, so they survive only sculpting the neutral."""
    base, posed = (coordinates(block.points).ravel() for block in (key.relative_key, key))
    moved, wanted = np.flatnonzero(posed != base), np.array(fingerprint.split()[2:], float)
    sums = np.bincount(moved % _FORMAT_1_SUMS, posed[moved] - base[moved], _FORMAT_1_SUMS)
    rounding = 2 * np.spacing(np.abs(posed).max()) * np.sqrt(posed.size / _FORMAT_1_SUMS + 1)
    return len(wanted) == len(sums) and bool(np.abs(sums - wanted).max() <= rounding)


def _crc(points: Floats) -> str:
    return f"{zlib.crc32(points.data):x}"
