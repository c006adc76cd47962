"""Take the reference for a head out of the library: the best match, a named one, or a blend."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from typing import Any

from ..solver.anatomy.face import Face
from ..solver.errors import FacewrightError
from ..solver.keys.poses import Mix
from ..solver.library.blending import blend, closeness_shares
from ..solver.library.criteria import Blending, Criteria
from ..solver.library.ranking import Match, essentials_lacking, rank
from ..solver.library.reference import Reference
from .library.folders import Library, template
from .name_lists import first_few


@dataclass(frozen=True)
class Chosen:
    reference: Reference  # a blend has the name of its first
    matches: list[Match]  # those that it was made of
    shares: list[float]
    lender: Reference | None  # the best match that has wanted keys which an automatic choice lacks
    lendable: Collection[str]  # those keys
    warnings: list[str]

    @property
    def label(self) -> str:
        return " + ".join(match.card.name for match in self.matches)

    @property
    def report(self) -> dict[str, Any]:
        return {
            "reference": self.reference.name,
            "matches": [
                {"name": match.card.name, "share": round(share, 4), **match_figures(match)}
                for match, share in zip(self.matches, self.shares, strict=True)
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
        warnings = list(self.library.warnings)
        if self._named:
            matches = sorted(ranked, key=lambda match: cards.index(match.card))
            references = [self.library.load(card.name) for card in cards]
        else:
            matches, references = self._best(ranked, self._blending.count, warnings)
            warnings += passed_over(ranked, matches[0])
        lender, lendable = self._lender([] if self._named else ranked, matches, warnings)
        scores = [1.0 if self._blending.equally else match.score for match in matches]
        shares = _by_hand(self._blending.shares, matches) or closeness_shares(scores)
        blended = blend(references, shares, _by_hand(self._blending.weight_shares, matches) or shares)
        return Chosen(blended, matches, shares, lender, lendable, warnings)

    def _best(self, ranked: list[Match], count: int, warnings: list[str]) -> tuple[list[Match], list[Reference]]:
        """Of one topology, and whole: damage behind a file's card only shows when it is loaded."""
        matches: list[Match] = []
        references, damage = [], ""
        for match in ranked:
            if len(matches) < count and all(match.card.topology == other.card.topology for other in matches):
                try:
                    references.append(self.library.load(match.card.name))
                    matches.append(match)
                except FacewrightError as error:
                    damage = str(error)
                    warnings.append(f"Skipped a reference. {damage}")
        if not matches:
            raise FacewrightError(damage)
        if len(matches) < count:
            name = matches[0].card.name
            warnings.append(f'Blended {len(matches)} of {count} references: no more have the topology of "{name}"')
        return matches, references

    def _lender(
        self, ranked: list[Match], matches: list[Match], warnings: list[str]
    ) -> tuple[Reference | None, set[str]]:
        lacking = set.intersection(*(set(match.lacking) for match in matches))
        able = sorted((m for m in ranked if lacking - set(m.lacking)), key=lambda m: len(lacking & set(m.lacking)))
        try:
            [match], [lender] = self._best(able, 1, warnings)
        except FacewrightError:
            return None, set()  # there is none, or none that is whole
        return lender, lacking - set(match.lacking)


def passed_over(ranked: list[Match], best: Match) -> list[str]:
    closest = min(ranked, key=lambda match: match.score)
    if essentials_lacking(closest) <= essentials_lacking(best):
        return []
    lacking = first_few(closest.lacking)
    return [f'"{closest.card.name}" is closer than "{best.card.name}", but was passed over because it lacks {lacking}']


def _by_hand(numbers: Sequence[float], matches: list[Match]) -> list[float]:
    if numbers and len(numbers) != len(matches):
        names = ", ".join(match.card.name for match in matches)
        raise FacewrightError(f"There are {len(numbers)} shares, but the references to blend are: {names}")
    return [number / sum(numbers) for number in numbers]
