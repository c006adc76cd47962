"""From ranked matches to the reference for a head: the best, a named one, or a blend."""

from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass, replace

from ..errors import FacewrightError
from .blending import blend, closeness_shares
from .criteria import Blending
from .ranking import Match
from .reference import Reference

# Gives the reference of a name, or raises if it is damaged.
Loader = Callable[[str], Reference]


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


def blend_named(matches: list[Match], load: Loader, blending: Blending) -> Chosen:
    return _blended(matches, [load(match.card.name) for match in matches], blending)


def blend_best(ranked: list[Match], load: Loader, blending: Blending) -> Chosen:
    warnings: list[str] = []
    matches, references = _best(ranked, load, blending.count, warnings)
    lender, lendable = _lender(ranked, load, matches, warnings)
    return replace(_blended(matches, references, blending), lender=lender, lendable=lendable, warnings=warnings)


def _blended(matches: list[Match], references: list[Reference], blending: Blending) -> Chosen:
    scores = [1.0 if blending.equally else match.score for match in matches]
    shares = _by_hand(blending.shares, matches) or closeness_shares(scores)
    blended = blend(references, shares, _by_hand(blending.weight_shares, matches) or shares)
    return Chosen(blended, matches, shares, lender=None, lendable=(), warnings=[])


def _best(ranked: list[Match], load: Loader, count: int, warnings: list[str]) -> tuple[list[Match], list[Reference]]:
    """Of one topology, and whole: damage behind a file's card only shows when it is loaded."""
    matches: list[Match] = []
    references, damage = [], ""
    for match in ranked:
        if len(matches) < count and all(match.card.topology == other.card.topology for other in matches):
            try:
                references.append(load(match.card.name))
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
    ranked: list[Match], load: Loader, matches: list[Match], warnings: list[str]
) -> tuple[Reference | None, set[str]]:
    lacking = set.intersection(*(set(match.lacking) for match in matches))
    able = sorted((m for m in ranked if lacking - set(m.lacking)), key=lambda m: len(lacking & set(m.lacking)))
    try:
        [match], [lender] = _best(able, load, 1, warnings)
    except FacewrightError:
        return None, set()  # there is none, or none that is whole
    return lender, lacking - set(match.lacking)


def _by_hand(numbers: Sequence[float], matches: list[Match]) -> list[float]:
    if numbers and len(numbers) != len(matches):
        names = ", ".join(match.card.name for match in matches)
        raise FacewrightError(f"There are {len(numbers)} shares, but the references to blend are: {names}")
    return [number / sum(numbers) for number in numbers]
