"""Live Link Face CSV files."""

import re
from pathlib import Path

import numpy as np

from ..solver.animation.capture import ANGLES, SLIDES, Take
from ..solver.arrays import Bools, Floats
from ..solver.errors import FacewrightError
from ..solver.keys.names import ARKIT
from ..solver.keys.spelling import arkit_keys, other_side
from .files import reading
from .name_lists import first_few
from .tables import read_table, small_number

MAX_BYTES = 500_000_000
MAX_ROWS = 432_000  # two hours at 60 rows a second
# Among rates that fit equally well the first wins, and 60 is the app's own.
_RATES = (60, 30, 24, 25, 48, 50, 100, 120)
_DAY = 86_400
_TIMECODE = re.compile(r"(\d\d?):([0-5]?\d):([0-5]?\d):(\d{1,3}(?:\.\d+)?)", re.ASCII)
# Seconds: a row this far from both its neighbours is an outlier, and a longer pause ends a recording.
_OUTLIER_GAP, _LONGEST_PAUSE = 2, 60
# The app's weights pass 1 by a few hundredths. A take in percent has most of its weights above this, and others none.
_LARGEST_WEIGHT = 2


def read_take(path: Path, timecode_rate: int = 0) -> Take:
    """`timecode_rate` is the timecode's frames per second; 0 infers it."""
    _require_within_limits(path)
    header, rows = read_table(path, "time ?code", "has no Timecode column: it is not a Live Link Face take")
    plain = [_plain(name) for name in header]
    if "timecode" not in plain:
        raise FacewrightError(f"{path}: the header mixes separators")
    clock = plain.index("timecode")
    columns = [i for i, name in enumerate(plain) if name not in {"", "timecode", "blendshapecount"}]
    if twice := [header[i] for i in columns if plain.count(plain[i]) > 1]:
        raise FacewrightError(f"{path} has the column {twice[0]} twice")
    # While the face is out of sight the app writes a timecode and no values.
    count = plain.index("blendshapecount") if "blendshapecount" in plain else clock
    rows = {line: row for line, row in rows.items() if row[count : count + 1] != ["0"]}
    if not rows or not columns:
        raise FacewrightError(f"{path} has no rows of values")
    for line, row in rows.items():
        if len(row) <= max(clock, *columns) or any(row[len(header) :]):
            raise FacewrightError(f"{path}, line {line}: {len(row)} values for {len(header)} columns")
    names = dict(zip(columns, _channel_names([header[i] for i in columns]), strict=True))
    # A column of remarks is ignored, but text in a column of numbers is an error.
    known = {*ARKIT, *ANGLES}
    columns = [
        i for i in columns if names[i] in known or any(np.isfinite(small_number(row[i])) for row in rows.values())
    ]
    values = _numbers(path, header, rows, columns)
    weights = np.array([names[i] in ARKIT for i in columns], bool)
    angles = np.array([names[i] in ANGLES for i in columns], bool)
    warnings = _to_fractions(path, list(rows), values, weights) + _to_radians(values, angles)
    times, rate, timing_warnings = _times(path, {line: row[clock] for line, row in rows.items()}, timecode_rate)
    timed = np.isfinite(times)
    times, first = np.unique(times[timed], return_index=True)
    channels = {_true_side(names[i]): values[timed, place][first] for place, i in enumerate(columns)}
    return Take(times - times[0], channels, rate, (*warnings, *timing_warnings))


def _require_within_limits(path: Path) -> None:
    """Rows are counted by their timecodes, one line at a time, so that a refusal takes no memory."""
    with reading(path):
        if path.stat().st_size > MAX_BYTES:
            raise FacewrightError(f"{path} is over {MAX_BYTES // 1_000_000} MB: cut the take into parts")
        # Digits and colons are the same bytes in every encoding that is read, once UTF-16's zeros are gone.
        with path.open(encoding="latin-1") as file:
            count = sum(1 for line in file if _TIMECODE.search(line.replace("\0", "")))
    if count > MAX_ROWS:
        raise FacewrightError(f"{path} has over {MAX_ROWS:,} rows: cut the take into parts")


def _true_side(name: str) -> str:
    """The app mirrors left and right in the sideways moves of mouth and jaw, and in the eyes' rotations."""
    return other_side(name) if name in (*SLIDES, *ANGLES) else name


def _to_fractions(path: Path, lines: list[int], values: Floats, weights: Bools) -> list[str]:
    """Scale the columns of `weights` in place, if they are percentages."""
    sizes = np.abs(values[:, weights])
    in_percent = (sizes > _LARGEST_WEIGHT).sum() > 0.1 * np.count_nonzero(sizes)
    scale = 100 if in_percent else 1
    for row, column in np.argwhere(sizes > _LARGEST_WEIGHT * scale)[:1]:
        odd = values[row, weights][column]
        raise FacewrightError(f"{path}, line {lines[row]}: a weight of {odd:g} among weights from 0 to {scale}")
    values[:, weights] /= scale
    return ["The weights go from 0 to 100, and were read as percentages"] if in_percent else []


def _to_radians(values: Floats, angles: Bools) -> list[str]:
    """Convert in place if an angle exceeds pi, which no neck or eye reaches in radians."""
    if np.abs(values[:, angles]).max(initial=0) <= np.pi:
        return []
    values[:, angles] = np.radians(values[:, angles])
    return ["The turns of the head and the eyes are too large for radians, and were read as degrees"]


def _plain(name: str) -> str:
    return re.sub(r"[ _]", "", name).lower()


def _numbers(path: Path, header: list[str], rows: dict[int, list[str]], columns: list[int]) -> Floats:
    values = np.array([[small_number(row[i]) for i in columns] for row in rows.values()])
    for row, column in np.argwhere(~np.isfinite(values))[:1]:
        line, cell = list(rows)[row], columns[column]
        raise FacewrightError(f'{path}, line {line}: {header[cell]} must be a number, not "{rows[line][cell]}"')
    return values


def _times(path: Path, timecodes: dict[int, str], rate: int) -> tuple[Floats, int, list[str]]:
    """Each row's seconds, or NaN for an outlier; the timecode's rate; and warnings."""
    fields = []
    for line, text in timecodes.items():
        found = _TIMECODE.fullmatch(text.strip().replace(",", "."))
        if not found:
            raise FacewrightError(f'{path}, line {line}: "{text}" is not a timecode such as 13:05:41:12.500')
        fields.append(found.groups())
    hours, minutes, seconds, frames = np.array(fields, float).T
    seconds += 3600 * hours + 60 * minutes
    outliers, lines = _outliers(seconds), np.array(list(timecodes))
    named = first_few([str(line) for line in lines[outliers]])
    warnings = [f"Passed over rows whose timecodes are far from their neighbours', at line {named}"] if named else []
    lines, seconds, frames = lines[~outliers], np.unwrap(seconds[~outliers], period=_DAY), frames[~outliers]
    guessed = not rate and len(lines) > 1 and not np.ptp(seconds)
    rate = rate or _inferred_rate(seconds, frames)
    if frames.max() >= rate:
        line = lines[frames.argmax()]
        raise FacewrightError(f"{path}, line {line}: {timecodes[line]} does not fit a timecode rate of {rate}")
    times = np.full(len(outliers), np.nan)
    times[~outliers] = seconds + frames / rate
    steps = np.diff(times[~outliers])
    # Neighbouring rows do arrive swapped; a longer step back is two takes in one file.
    for row in np.flatnonzero(steps < -1)[:1]:
        raise FacewrightError(f"{path}, line {lines[row + 1]}: the timecode runs backwards")
    # The lines between two rows were written while the face was out of sight.
    for row in np.flatnonzero(steps > _LONGEST_PAUSE + np.diff(lines))[:1]:
        raise FacewrightError(
            f"{path}, line {lines[row + 1]}: the timecode jumps ahead by {steps[row]:,.0f} s: cut the take there"
        )
    if guessed:
        warnings.append(
            f"The take is too short to show its timecode rate, so {rate} is assumed: set it if that is wrong"
        )
    return times, rate, warnings


def _outliers(seconds: Floats) -> Bools:
    """Single rows that are far from the rows around them, on a clock that starts again at midnight."""
    steps = np.abs((np.diff(seconds) + _DAY / 2) % _DAY - _DAY / 2)
    if len(steps) < 4:
        return np.zeros(len(seconds), bool)
    far = np.r_[True, steps > max(_OUTLIER_GAP, 20 * np.median(steps)), True]
    # An end row is no outlier if its only neighbour is one.
    far[0], far[-1] = not far[2], not far[-3]
    return far[:-1] & far[1:]


def _inferred_rate(seconds: Floats, frames: Floats) -> int:
    """The rate at which rows are as far apart where a new second starts as they are within one."""
    rates = [rate for rate in _RATES if rate > frames.max()] or [max(_RATES)]
    steps, rollovers = np.diff(frames), np.diff(seconds)
    within, across = steps[rollovers == 0], steps[rollovers == 1]
    if not len(across):
        return rates[0]
    if not len(within):
        return min(rates)
    return min(rates, key=lambda rate: abs(np.median(across) + rate - np.median(within)))


def _channel_names(columns: list[str]) -> list[str]:
    angles = {_plain(name): name for name in ANGLES}
    keys = {spelt[0]: name for name, spelt in arkit_keys(columns).items() if len(spelt) == 1}
    return [keys.get(column) or angles.get(_plain(column), column) for column in columns]
