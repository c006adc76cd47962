"""The references as reports and the panel list them."""

from collections.abc import Mapping, Sequence

import numpy as np
from bpy.types import Context

from ...bridge.files.thumbnails import forget_thumbnails
from ...formats.library.folders import Library, LibraryEntry
from ...settings.library_list import library_list
from ...settings.root import Report
from ...solver.keys.plan import slider_names
from ...solver.library.classes import classify


def described(entry: LibraryEntry, classes: Mapping[str, str]) -> Report:
    card = entry.card
    return {
        "name": card.name,
        "starter": entry.starter,
        "attributes": card.attributes,
        "classes": classes,
        "keys": len(card.keys),
        "bones": card.bones,
        "topology": card.topology,
        "credit": card.credit,
        "path": str(entry.path),
    }


def show_library(context: Context, library: Library, active: str = "") -> list[Report]:
    """List every reference in the panel, and return them as a report has them."""
    entries = library.entries
    classes = classify(np.array([entry.card.profile for entry in entries])) if entries else []
    rows = [described(entry, measured) for entry, measured in zip(entries, classes, strict=True)]
    show_rows(context, library, rows, active)
    return rows


def show_rows(context: Context, library: Library, rows: Sequence[Report], active: str) -> None:
    forget_thumbnails()
    names = set().union(*{entry.card.keys for entry in library.entries})
    library_list(context).fill(rows, sorted(slider_names(list(names))), active)
