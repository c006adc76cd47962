"""From an operator's options to the library, the keys that are wanted, and the reference to work from."""

import math
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import bpy

from ...formats.key_sets import key_sets, known_key
from ...formats.library.folders import Library, template
from ...formats.name_lists import first_few, split_names
from ...settings.preferences import preferences
from ...settings.rig_options import KEY_SETS
from ...settings.root import Report
from ...solver.anatomy.face import Face
from ...solver.errors import FacewrightError
from ...solver.keys.names import ARKIT
from ...solver.keys.plan import slider_names
from ...solver.keys.poses import Mix
from ...solver.library.choosing import Chosen, blend_best, blend_named
from ...solver.library.criteria import PART_WEIGHTS, Blending, Criteria, attribute_pair
from ...solver.library.ranking import Match, essentials_lacking, rank


class ReferenceChoice:
    """References that are asked for by `names` are used as they are, whatever the criteria would filter out."""

    def __init__(self, library: Library, criteria: Criteria, blending: Blending, names: Sequence[str] = ()) -> None:
        self.library, self._blending = library, blending
        self._named = list(dict.fromkeys(library[name].card for name in names))
        self._criteria = criteria.unfiltered() if names else criteria
        for card in self._named:
            if criteria.needs_skeleton and not card.bones:
                raise FacewrightError(f'The reference "{card.name}" has no skeleton: choose another')

    def choose(self, face: Face, wanted: Sequence[Mix] = ()) -> Chosen:
        cards = self._named or [entry.card for entry in self.library.entries]
        ranked = rank(face, template().profile(face), cards, self._criteria, wanted)
        if self._named:
            chosen = blend_named(
                sorted(ranked, key=lambda match: cards.index(match.card)), self.library.load, self._blending
            )
            return replace(chosen, warnings=list(self.library.warnings))
        chosen = blend_best(ranked, self.library.load, self._blending)
        return replace(
            chosen, warnings=[*self.library.warnings, *chosen.warnings, *passed_over(ranked, chosen.matches[0])]
        )


def open_library(path: str = "", verify: bool = False) -> Library:
    """The given folder, else the one in the preferences, else the one in the user's data."""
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


def read_choice(options: Any, needs_skeleton: bool = False, preferred: str = "") -> ReferenceChoice:
    """Call this in a workflow's `read` with the properties of ReferenceOptions, and the result's `choose` in the job.

    `preferred` names a reference to stay with, such as the one a head was rigged from, unless the options ask for more.
    """
    library, criteria = open_library(options.library), criteria_of(options, needs_skeleton)
    blending = Blending(
        options.blend, options.blend_by == "EQUAL", _numbers(options.shares), _numbers(options.weight_shares)
    )
    names = [options.reference] if options.reference in library else split_names(options.reference)
    asks_for_more = names or blending.count > 1 or criteria != criteria.unfiltered()
    if not asks_for_more and preferred in library and (library[preferred].card.bones or not needs_skeleton):
        names = [preferred]
    return ReferenceChoice(library, criteria, blending, names)


def wanted_keys(options: Any, available: Sequence[str] = ARKIT) -> list[Mix]:
    """`options` has the properties of KeyOptions. The set ALL stands for the sliders among the `available` keys."""
    in_sets = [mix for name, *_ in KEY_SETS if name in options.key_sets for mix in key_sets().get(name.lower(), ())]
    own = slider_names(available) if "ALL" in options.key_sets else []
    return [*in_sets, *map(known_key, [*own, *split_names(options.single_keys)])]


def choice_report(chosen: Chosen) -> Report:
    return {
        "reference": chosen.reference.name,
        "matches": [
            {"name": match.card.name, "share": round(share, 4), **match_figures(match)}
            for match, share in zip(chosen.matches, chosen.shares, strict=True)
        ],
    }


def match_figures(match: Match) -> dict[str, Any]:
    return {
        "score": round(match.score, 3),
        "offsets": {part: round(offset, 3) for part, offset in match.offsets.items()},
        "landmark_error": round(match.landmark_error, 3),
        "vertex_error": match.vertex_error and round(match.vertex_error, 3),
        "lacking": match.lacking,
    }


def passed_over(ranked: list[Match], best: Match) -> list[str]:
    closest = min(ranked, key=lambda match: match.score)
    if essentials_lacking(closest) <= essentials_lacking(best):
        return []
    lacking = first_few(closest.lacking)
    return [f'"{closest.card.name}" is closer than "{best.card.name}", but was passed over because it lacks {lacking}']


def _numbers(text: str) -> list[float]:
    try:
        numbers = [float(word) for word in text.replace(",", " ").split()]
    except ValueError:
        numbers = [math.nan]
    if numbers and not (min(numbers) >= 0 and 0 < sum(numbers) < math.inf):
        raise FacewrightError(f'Shares must be numbers of 0 or more, and not all 0: "{text}"')
    return numbers
