"""CSV tables as spreadsheets save them: any of three separators, title rows, blank rows and decimal commas."""

import csv
import math
import re
from pathlib import Path

from ..solver.errors import FacewrightError
from .files import read_text


def read_table(path: Path, column: str, complaint: str) -> tuple[list[str], dict[int, list[str]]]:
    """The header, and the rows under it by line number.

    The header is the first line of several cells of which one matches the pattern `column`, in any case.
    Without one, the error is the file's name and `complaint`.
    """
    text = read_text(path)
    cell = rf'(?:^[ "]*|([,;\t])[ "]*)(?:{column})[ "]*(?:([,;\t])|(?(1)$|(?!)))'
    found = re.search(cell, text, re.IGNORECASE | re.MULTILINE)
    if not found:
        raise FacewrightError(f"{path} {complaint}")
    above = text.count("\n", 0, found.start())
    reader = csv.reader(text.split("\n")[above:], delimiter=found[2] or found[1], skipinitialspace=True)
    try:
        header = [name.strip() for name in next(reader)]
        return header, {line: row for line, row in enumerate(reader, above + 2) if "".join(row).strip()}
    except csv.Error as error:
        raise FacewrightError(f"{path}, line {above + reader.line_num}: {error}") from error


def small_number(text: str) -> float:
    """NaN if it is not a number. For values under a thousand, where a comma can only be a decimal comma."""
    try:
        return float(text.replace(",", "."))
    except ValueError:
        return math.nan
