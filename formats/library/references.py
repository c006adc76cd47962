"""Reference files: a zip of a JSON card, a profile, a thumbnail and numpy arrays. Nothing in one is ever run."""

import io
import json
import math
import zlib
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from tokenize import TokenError
from typing import Any
from zipfile import ZIP_DEFLATED, ZIP_STORED, BadZipFile, ZipFile, ZipInfo

import numpy as np

from ...solver.arrays import Floats, Ints
from ...solver.errors import FacewrightError
from ...solver.library.card import THUMBNAIL_SIZE, Card, thumbnail
from ...solver.library.profile import PROFILE_POINTS
from ...solver.library.reference import Reference
from ..files import ASSETS, reading, replacing
from ..versions import require_known_format
from .reference_arrays import FARTHEST, packed, unpacked

FORMAT = 1
SUFFIX = ".fwref"
STARTER_FOLDER = ASSETS / "references"
MOST_KEYS, MOST_ARRAY_BYTES = 2000, 2**30

_CARD, _PROFILE, _THUMBNAIL, _ARRAYS = "card.json", "profile.f32", "thumbnail.rgb", "arrays.npz"
_MAX_BYTES = {_CARD: 2**20, _PROFILE: 12 * PROFILE_POINTS, _THUMBNAIL: 3 * THUMBNAIL_SIZE**2}
_CARD_TYPES = {
    "name": str,
    "attributes": dict,
    "credit": str,
    "keys": list,
    "sealed": list,
    "bones": int,
    "topology": str,
}
# All that zipfile, json and numpy raise on bytes that they cannot make sense of.
_DAMAGE = (BadZipFile, zlib.error, EOFError, ValueError, KeyError, TypeError, RuntimeError, OverflowError, TokenError)


def write_reference(path: Path, reference: Reference, card: Card, *, overwrite: bool = True) -> None:
    arrays = packed(reference)
    if len(card.keys) > MOST_KEYS or sum(array.nbytes for array in arrays.values()) > 0.99 * MOST_ARRAY_BYTES:
        raise FacewrightError(
            f'"{card.name}" is too large for a reference, which holds up to {MOST_KEYS} keys and 1 GB of them'
        )
    try:
        unpacked(card, arrays)
    except ValueError as error:
        raise FacewrightError(f'"{card.name}" cannot be a reference: {error}') from error
    bundle = io.BytesIO()
    with ZipFile(bundle, "w") as archive:
        for name, array in arrays.items():
            np.save(content := io.BytesIO(), array, allow_pickle=False)
            archive.writestr(_undated(f"{name}.npy"), content.getvalue(), ZIP_DEFLATED)
    _write(path, card, thumbnail(reference.face).tobytes(), bundle.getvalue(), overwrite)


def copy_reference(source: Path, path: Path, card: Card, *, overwrite: bool) -> None:
    """Write the same head with another card."""
    with opened(source) as archive:
        picture, arrays = read_member(archive, _THUMBNAIL), read_member(archive, _ARRAYS)
    _write(path, card, picture, arrays, overwrite)


def read_card(path: Path, verify: bool = False) -> Card:
    """Reads a few kilobytes; with `verify`, also the rest, to test its checksums."""
    with opened(path) as archive:
        card = _card(archive, path)
        for name in (_THUMBNAIL, _ARRAYS) if verify else ():
            read_member(archive, name)
        return card


def read_thumbnail(path: Path) -> Ints:
    with opened(path) as archive:
        return np.frombuffer(read_member(archive, _THUMBNAIL), np.uint8).reshape(THUMBNAIL_SIZE, THUMBNAIL_SIZE, 3)


def read_reference(path: Path) -> Reference:
    with opened(path) as archive:
        card = _card(archive, path)
        with ZipFile(io.BytesIO(read_member(archive, _ARRAYS))) as bundle:
            if sum(member.file_size for member in bundle.infolist()) > MOST_ARRAY_BYTES:
                raise ValueError("its arrays unpack to more than 1 GB")
            arrays = {name.removesuffix(".npy"): _array(read_member(bundle, name)) for name in bundle.namelist()}
        return unpacked(card, arrays)


def _write(path: Path, card: Card, picture: bytes, arrays: bytes, overwrite: bool) -> None:
    text = json.dumps({"format": FORMAT, **card_fields(card)})
    if len(text) > _MAX_BYTES[_CARD]:
        raise FacewrightError(f'The attributes and the credit of "{card.name}" are longer than a reference can hold')
    with replacing(path) as scratch:
        with ZipFile(scratch, "w") as archive:
            archive.writestr(_undated(_CARD), text)
            archive.writestr(_undated(_PROFILE), card.profile.astype("<f4").tobytes())
            archive.writestr(_undated(_THUMBNAIL), picture, ZIP_DEFLATED)
            archive.writestr(_undated(_ARRAYS), arrays)
        if not overwrite:
            # Of two processes that add one name at the same moment, only one can create its file.
            path.touch(exist_ok=False)


def _undated(name: str) -> ZipInfo:
    """So that the same reference always makes the same bytes."""
    member = ZipInfo(name)
    member.external_attr = 0o644 << 16
    return member


@contextmanager
def opened(path: Path) -> Iterator[ZipFile]:
    try:
        with reading(path), ZipFile(path) as archive:
            yield archive
    except _DAMAGE as error:
        raise FacewrightError(f"{path} is damaged: {'it has no ' * isinstance(error, KeyError)}{error}") from error


def read_member(archive: ZipFile, name: str, max_bytes: int = MOST_ARRAY_BYTES) -> bytes:
    """Never unpacks more than the size in the archive's directory, nor more than this member's limit."""
    if name not in archive.NameToInfo:
        raise KeyError(name)
    member = archive.getinfo(name)
    if member.file_size > _MAX_BYTES.get(name, max_bytes):
        raise ValueError(f"{name} is too large")
    if member.compress_type not in (ZIP_STORED, ZIP_DEFLATED):
        raise ValueError(f"{name} is packed in an unknown way")
    with archive.open(member) as file:
        return file.read(member.file_size)


def _array(content: bytes) -> Any:
    """Unlike np.load, this does not allocate the size that the header claims, and cannot unpickle."""
    file = io.BytesIO(content)
    np.lib.format.read_magic(file)
    shape, transposed, kind = np.lib.format.read_array_header_1_0(file)
    flat = np.frombuffer(content, kind, math.prod(shape), file.tell())
    return flat.reshape(shape, order="F" if transposed else "C")


def _card(archive: ZipFile, path: Path) -> Card:
    fields: Mapping[str, Any] = json.loads(read_member(archive, _CARD))
    require_known_format(fields["format"], FORMAT, f"{path} was made")
    return card_from(fields, np.frombuffer(read_member(archive, _PROFILE), "<f4").reshape(PROFILE_POINTS, 3))


def card_fields(card: Card) -> dict[str, Any]:
    return {name: getattr(card, name) for name in _CARD_TYPES} | {"attributes": dict(card.attributes)}


def card_from(fields: Mapping[str, Any], profile: Floats) -> Card:
    """Bad fields raise errors that `opened` reports as damage."""
    if not all(isinstance(fields[name], kind) for name, kind in _CARD_TYPES.items()):
        raise ValueError("a field of its card has the wrong type")
    keys, sealed = tuple(fields["keys"]), tuple(fields["sealed"])
    # `join` raises on anything but strings, and `encode` on surrogates, which Blender cannot hold.
    "".join(
        [fields["name"], fields["credit"], *keys, *sealed, *fields["attributes"], *fields["attributes"].values()]
    ).encode()
    if not fields["name"].strip() or "\0" in fields["name"] or len(keys) > MOST_KEYS or len(set(keys)) < len(keys):
        raise ValueError("its name or its list of keys is unusable")
    if not np.abs(profile).max() < FARTHEST:
        raise ValueError("its profile has numbers that are not finite or far too large")
    return Card(**{**{name: fields[name] for name in _CARD_TYPES}, "keys": keys, "sealed": sealed}, profile=profile)
