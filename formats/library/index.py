"""The cards of a folder's references, cached so that only new and changed files are opened.

The index is only a cache. One that is missing, damaged, stale or unwritable costs time and nothing else.
"""

import json
import os
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple
from zipfile import ZipFile

import numpy as np

from ...solver.errors import FacewrightError
from ...solver.library.card import Card
from ...solver.library.profile import PROFILE_POINTS
from ..files import reading, replacing
from .references import FORMAT, SUFFIX, card_fields, card_from, opened, read_card, read_member

INDEX = ".index.zip"
# Fewer files than this are opened in no time, so a small library gets no index file and a large one few rewrites.
_MIN_CHANGES_TO_WRITE = 50
_MAX_BYTES = 2**27


class Indexed(NamedTuple):
    stamp: list[int]
    card: Card


_cache: dict[Path, dict[str, Indexed]] = {}


def read_cards(folder: Path, verify: bool, warnings: list[str]) -> dict[str, Card]:
    """By file name, the shortest first. With `verify`, every file is read in full."""
    try:
        files = [file for file in os.scandir(folder) if file.name.lower().endswith(SUFFIX) and file.name[0] != "."]
    except OSError as error:
        warnings.append(f"Cannot read the library folder {folder}: {error.strerror}")
        return {}
    known, found, changed = _cache.get(folder) or _stored(folder), {}, 0
    for file in sorted(files, key=lambda file: (len(file.name), file.name)):
        try:
            stamp, old = _stamp(file), known.get(file.name)
            current = old if old and old.stamp == stamp else None
            found[file.name] = Indexed(stamp, read_card(Path(file), verify)) if verify or not current else current
            changed += not current
        except FacewrightError as error:
            warnings.append(f"Skipped a reference. {error}")
    _cache[folder] = found
    if changed >= _MIN_CHANGES_TO_WRITE:
        _store(folder, found)
    return {name: indexed.card for name, indexed in found.items()}


def _stamp(file: os.DirEntry[str]) -> list[int]:
    with reading(Path(file)):
        status = file.stat()
    if not file.is_file():
        raise FacewrightError(f"{file.path} is not a file")
    return [status.st_ino, status.st_size, status.st_mtime_ns]


def _stored(folder: Path) -> dict[str, Indexed]:
    with suppress(FacewrightError), opened(folder / INDEX) as archive:
        rows = json.loads(read_member(archive, f"cards-{FORMAT}.json", _MAX_BYTES))
        profiles = np.frombuffer(read_member(archive, "profiles.f32", _MAX_BYTES), "<f4").reshape(-1, PROFILE_POINTS, 3)
        return {
            name: Indexed(stamp, card_from(fields, profile))
            for (name, stamp, fields), profile in zip(rows, profiles, strict=True)
        }
    return {}


def _store(folder: Path, found: dict[str, Indexed]) -> None:
    rows = [(name, stamp, card_fields(card)) for name, (stamp, card) in found.items()]
    with suppress(FacewrightError), replacing(folder / INDEX) as scratch, ZipFile(scratch, "w") as archive:
        archive.writestr(f"cards-{FORMAT}.json", json.dumps(rows))
        archive.writestr("profiles.f32", np.array([card.profile for _, card in found.values()], "<f4").tobytes())
