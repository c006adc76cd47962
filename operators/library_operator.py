"""What the operators on the library share: they change no scene, and they leave the panel's list up to date."""

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING

from bpy.types import Context

from ..formats.name_lists import split_names
from ..settings.library_list import library_list
from ..settings.reference_options import LibraryOption
from ..solver.library.criteria import attribute_pair
from .runner import JobOperator, Report

if TYPE_CHECKING:
    from ..formats.library.folders import Library, LibraryEntry


class LibraryOperator(LibraryOption, JobOperator):
    bl_options = set()

    @classmethod
    def obstacle(cls, context: Context) -> str | None:
        return None


def attributes_of(text: str) -> dict[str, str]:
    return dict(map(attribute_pair, split_names(text)))


def described(entry: "LibraryEntry", classes: Mapping[str, str]) -> Report:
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


def show_library(context: Context, library: "Library", active: str = "") -> list[Report]:
    """List every reference in the panel, and return them as a report has them."""
    import numpy as np

    from ..solver.library.classes import classify

    entries = library.entries
    classes = classify(np.array([entry.card.profile for entry in entries])) if entries else []
    rows = [described(entry, measured) for entry, measured in zip(entries, classes, strict=True)]
    show_rows(context, library, rows, active)
    return rows


def show_rows(context: Context, library: "Library", rows: Sequence[Report], active: str) -> None:
    from ..bridge.files.thumbnails import forget_thumbnails
    from ..solver.keys.plan import slider_names

    forget_thumbnails()
    names = set().union(*{entry.card.keys for entry in library.entries})
    library_list(context).fill(rows, sorted(slider_names(list(names))), active)
