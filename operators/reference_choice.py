"""From an operator's options to the library, and to the reference that it works from."""

import math
from pathlib import Path
from typing import TYPE_CHECKING, Any

import bpy

from ..formats.name_lists import split_names
from ..settings.preferences import preferences
from ..solver.errors import FacewrightError
from ..solver.library.criteria import PART_WEIGHTS, Blending, Criteria, attribute_pair

if TYPE_CHECKING:
    from ..formats.library.folders import Library
    from ..formats.library_choice import ReferenceChoice


def open_library(path: str = "", verify: bool = False) -> "Library":
    """The given folder, else the one in the preferences, else the one in the user's data."""
    from ..formats.library.folders import Library

    path = path or getattr(preferences(), "library", "")
    return Library(Path(bpy.path.abspath(path)).expanduser() if path else None, verify)


def criteria_of(options: Any, needs_skeleton: bool = False) -> Criteria:
    """`options` has the properties of MatchOptions."""
    weights = options.part_weights if any(options.part_weights) else getattr(preferences(), "part_weights", None)
    return Criteria(
        tuple(map(attribute_pair, split_names(options.attributes))),
        tuple(options.same_class),
        options.match_by,
        options.max_landmark_error,
        options.max_vertex_error,
        PART_WEIGHTS if weights is None else dict(zip(PART_WEIGHTS, weights, strict=True)),
        needs_skeleton,
    )


def read_choice(options: Any, needs_skeleton: bool = False, preferred: str = "") -> "ReferenceChoice":
    """Call this in an operator's `read` with the properties of ReferenceOptions, and the result's `choose` in the job.

    `preferred` names a reference to stay with, such as the one a head was rigged from, unless the options ask for more.
    """
    from ..formats.library_choice import ReferenceChoice

    library, criteria = open_library(options.library), criteria_of(options, needs_skeleton)
    blending = Blending(
        options.blend, options.blend_by == "EQUAL", _numbers(options.shares), _numbers(options.weight_shares)
    )
    names = [options.reference] if options.reference in library else split_names(options.reference)
    asks_for_more = names or blending.count > 1 or criteria != criteria.unfiltered()
    if not asks_for_more and preferred in library and (library[preferred].card.bones or not needs_skeleton):
        names = [preferred]
    return ReferenceChoice(library, criteria, blending, names)


def _numbers(text: str) -> list[float]:
    try:
        numbers = [float(word) for word in text.replace(",", " ").split()]
    except ValueError:
        numbers = [math.nan]
    if numbers and not (min(numbers) >= 0 and 0 < sum(numbers) < math.inf):
        raise FacewrightError(f'Shares must be numbers of 0 or more, and not all 0: "{text}"')
    return numbers
