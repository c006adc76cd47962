"""Recipes as CSV files with the columns scan, key and weight."""

import csv
import math
from collections.abc import Iterable
from pathlib import Path

from ..solver.errors import FacewrightError
from ..solver.scans.recipe import Row
from .files import replacing, require_kind
from .tables import read_table, small_number

COLUMNS = ("scan", "key", "weight")
MAX_BYTES = 5_000_000
_NO_HEADER = "needs a header row with the columns scan, key and weight, once each"


def read_recipe(path: Path) -> list[Row]:
    """The columns may stand in any order, among others. Names are checked later, against the scene."""
    if path.is_file() and path.stat().st_size > MAX_BYTES:
        raise FacewrightError(f"{path} is over {MAX_BYTES // 1_000_000} MB, which no recipe is")
    header, lines = read_table(path, "weight", _NO_HEADER)
    names = [name.lower() for name in header]
    if any(names.count(column) != 1 for column in COLUMNS):
        raise FacewrightError(f"{path} {_NO_HEADER}")
    rows = []
    for line, cells in lines.items():
        place, padded = f"{path.name}, row {line}", [cell.strip() for cell in cells] + [""] * len(names)
        if any(cell and not name for cell, name in zip(padded, names + [""] * len(cells), strict=True)):
            raise FacewrightError(f"{place}: a cell stands under no column; is a decimal comma splitting the weight?")
        scan, key, weight = values = [padded[names.index(column)] for column in COLUMNS]
        if not all(values):
            raise FacewrightError(f"{place}: the {COLUMNS[values.index('')]} is missing")
        rows.append(Row(scan, key, _weight(weight, place), place))
    if not rows:
        raise FacewrightError(f"{path} has no rows under its header")
    return rows


def write_recipe(path: Path, rows: Iterable[Row]) -> None:
    require_kind(path, ".csv", ".tsv")
    # Excel reads UTF-8 only after a byte order mark.
    with replacing(path) as scratch, scratch.open("w", encoding="utf-8-sig", newline="") as file:
        csv.writer(file).writerows([COLUMNS, *((row.scan, row.key, f"{row.weight:g}") for row in rows)])


def _weight(text: str, place: str) -> float:
    weight = small_number(text.removesuffix("%")) / (100 if text.endswith("%") else 1)
    if not math.isfinite(weight):
        raise FacewrightError(f'{place}: the weight "{text}" is not a number')
    return weight
