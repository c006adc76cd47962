"""Which keys, at what weights, make up each scan."""

import difflib
import unicodedata
from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from ..arrays import Floats
from ..errors import FacewrightError
from ..keys.names import driving_keys
from ..keys.spelling import spelling

MAX_WEIGHT = 2.0
MAX_SCANS = 120


class Row(NamedTuple):
    scan: str
    key: str
    weight: float
    place: str = ""  # where the user finds it, such as "scans.csv, row 4"

    def named(self) -> dict[str, str | float]:
        return {"scan": self.scan, "key": self.key, "weight": self.weight}


@dataclass(frozen=True)
class Recipe:
    scans: tuple[str, ...]
    keys: tuple[str, ...]
    weights: Floats  # (scans, keys)
    places: tuple[str, ...]  # of each scan's first row

    @classmethod
    def from_rows(cls, rows: Sequence[Row]) -> "Recipe":
        """A row at weight 0 says nothing."""
        used = [row for row in rows if row.weight]
        scans, keys = tuple({row.scan: 0 for row in used}), tuple({row.key: 0 for row in used})
        weights = np.zeros((len(scans), len(keys)))
        for row in used:
            weights[scans.index(row.scan), keys.index(row.key)] = row.weight
        places = {row.scan: row.place for row in reversed(used)}
        return cls(scans, keys, weights, tuple(places[scan] for scan in scans))

    def without(self, keys: Collection[str]) -> "Recipe":
        """Also without the scans that hold nothing else."""
        places = dict(zip(self.scans, self.places, strict=True))
        return Recipe.from_rows([row._replace(place=places[row.scan]) for row in self.rows() if row.key not in keys])

    def rows(self) -> list[Row]:
        cells = zip(*np.nonzero(self.weights), strict=True)
        return [Row(self.scans[s], self.keys[k], float(self.weights[s, k])) for s, k in cells]


def resolved(rows: Sequence[Row], scans: Sequence[str], keys: Sequence[str]) -> list[Row]:
    """The rows with their names spelt as the scans and the head spell them; the first fault is raised with its row."""
    found: dict[tuple[str, str], Row] = {}
    for row in rows:
        scan, key = find_scan(row.scan, scans, row.place), find_key(row.key, keys, row.place)
        if driving_keys(key) and set(driving_keys(key)) <= set(keys):
            raise FacewrightError(f'{row.place}: "{key}" follows other keys and is no slider: name those instead')
        if not 0 <= row.weight <= MAX_WEIGHT:
            raise FacewrightError(f"{row.place}: the weight {row.weight:g} is not from 0 to {MAX_WEIGHT:g}; 1 is full")
        if (scan, key) in found:
            raise FacewrightError(f'{row.place}: "{scan}" already has "{key}" ({found[scan, key].place})')
        found[scan, key] = Row(scan, key, row.weight, row.place)
    return list(found.values())


def find_key(name: str, keys: Sequence[str], place: str) -> str:
    return _find("key", name, keys, place, lambda text: meaning[:2] if (meaning := spelling(text)) else _plain(text))


def find_scan(name: str, scans: Sequence[str], place: str) -> str:
    """A scan may be named with its file's ending."""
    stem, _, ending = name.rpartition(".")
    return _find("scan", stem if name not in scans and stem and ending.isalpha() else name, scans, place, _plain)


def _plain(name: str) -> str:
    """macOS spells the accents in file names otherwise than a keyboard does."""
    return unicodedata.normalize("NFKC", name).casefold()


def _find(kind: str, name: str, known: Sequence[str], place: str, plain: Callable[[str], object]) -> str:
    alike = [name] if name in known else [other for other in known if plain(other) == plain(name)]
    if len(alike) == 1:
        return alike[0]
    close = alike or difflib.get_close_matches(name, known, 1)
    hint = "; did you mean " + " or ".join(f'"{other}"' for other in close) + "?" if close else ""
    raise FacewrightError(f'{place}: there is no {kind} "{name}"{hint}')
