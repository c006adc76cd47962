"""Lists of names in one line of text, as operators take them: separated by commas and quoted as in CSV."""

import csv
import io
from collections.abc import Iterable, Sequence


def split_names(text: str) -> list[str]:
    rows = csv.reader(io.StringIO(text, newline=""), skipinitialspace=True)
    return [name.strip() for row in rows for name in row if name.strip()]


def first_few(names: Sequence[str], most: int = 6) -> str:
    """The first names and a count of the rest, for a message."""
    return ", ".join(names[:most]) + (f" and {len(names) - most} more" if len(names) > most else "")


def join_names(names: Iterable[str]) -> str:
    line = io.StringIO()
    csv.writer(line, lineterminator="").writerow(names)
    return line.getvalue()
