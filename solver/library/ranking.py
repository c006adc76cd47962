"""Filter references and put them in order of their likeness to a head."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from ..anatomy.face import MOUTH, Face
from ..arrays import Floats, dot, norm
from ..errors import FacewrightError
from ..geometry.rigid import best_rotation
from ..keys.plan import plan_keys
from ..keys.poses import Mix
from .card import Card
from .classes import classify
from .criteria import CLASS_GROUPS, Criteria, attribute_text, has_attribute
from .profile import ROWS, surface_distances

_PART_CURVES = {
    "eyes": ("lid_upper.L", "lid_lower.L", "lid_upper.R", "lid_lower.R"),
    "brows": ("brow.L", "brow.R"),
    "nose": ("nose_bridge", "nose_base"),
    "mouth": ("lip_upper", "lip_lower", "lip_outline_upper", "lip_outline_lower"),
    "jaw_line": ("jaw_line",),
}
_PART_ROWS = {part: np.concatenate([ROWS[name] for name in names]) for part, names in _PART_CURVES.items()}
_CURVE_ROWS = np.concatenate(list(_PART_ROWS.values()))
# Half of all rigs have no tongue key. That must not keep them from winning, since another reference can lend one.
_OPTIONAL_KEYS = frozenset({"tongueOut"})
# A reference cannot teach these to a head if its own opening is sealed.
_KEY_OF_OPENING = {MOUTH: "jawOpen", "eye.L": "eyeBlinkLeft", "eye.R": "eyeBlinkRight"}


@dataclass(frozen=True)
class Match:
    """Errors are in mm on the head. The lower the score, the closer the reference."""

    card: Card
    classes: dict[str, str]
    score: float
    offsets: dict[str, float]  # by part
    landmark_error: float
    vertex_error: float | None  # only measured where it is asked for
    lacking: tuple[str, ...]  # wanted keys that it neither has nor can mix


def rank(face: Face, profile: Floats, cards: Sequence[Card], criteria: Criteria, wanted: Sequence[Mix]) -> list[Match]:
    """The best first, and never none. A reference that lacks wanted keys comes after those that lack fewer."""
    if not cards:
        raise FacewrightError("The library has no reference")
    *classes, own_classes = classify(np.array([*(card.profile for card in cards), profile]))
    kept = _filtered(cards, classes, own_classes, criteria)
    aligned = _aligned(np.array([cards[index].profile for index in kept], float), profile)
    distances = norm(aligned - profile)
    offsets = {part: distances[:, rows].mean(1) for part, rows in _PART_ROWS.items()}
    errors = {"landmark": distances[:, ROWS["landmarks"]].mean(1)}
    if criteria.match_by in ("VERTICES", "BOTH") or criteria.max_vertex_error:
        errors["vertex"] = surface_distances(face, aligned[:, ROWS["samples"]]).mean(1)
    scores, lacking = _scores(offsets, errors, criteria), _lacking([cards[index] for index in kept], wanted, face)
    matches = [
        Match(
            cards[kept[row]],
            classes[kept[row]],
            float(scores[row]),
            {part: float(offset[row]) for part, offset in offsets.items()},
            float(errors["landmark"][row]),
            float(errors["vertex"][row]) if "vertex" in errors else None,
            lacking[row],
        )
        for row in _within_limits(errors, criteria)
    ]
    return sorted(matches, key=lambda match: (essentials_lacking(match), match.score, match.card.name))


def essentials_lacking(match: Match) -> int:
    return len(set(match.lacking) - _OPTIONAL_KEYS)


def _filtered(
    cards: Sequence[Card], classes: Sequence[dict[str, str]], own_classes: dict[str, str], criteria: Criteria
) -> list[int]:
    """A measured class counts as an attribute, unless the artist has tagged the reference otherwise."""
    tags = [{**measured, **card.attributes} for card, measured in zip(cards, classes, strict=True)]
    filters = [("attribute", name, value) for name, value in criteria.attributes]
    groups = (names for group, names in CLASS_GROUPS.items() if group in criteria.same_class)
    filters += [("class", name, own_classes[name]) for names in groups for name in names]
    kept = [index for index, card in enumerate(cards) if card.bones or not criteria.needs_skeleton]
    if not kept:
        raise FacewrightError("No reference has a skeleton")
    for done, (kind, name, value) in enumerate(filters):
        before, kept = kept, [index for index in kept if has_attribute(tags[index], name, value)]
        if not kept:
            earlier = ", ".join(attribute_text(name, value) for _, name, value in filters[:done])
            found = ", ".join(sorted({tags[index][name] for index in before if name in tags[index]})[:12])
            raise FacewrightError(
                f"The {kind} filter {attribute_text(name, value)} leaves no reference"
                + (f" of the {len(before)} with {earlier}" if earlier else "")
                + (f": {name} can be {found}" if found else f': none has an attribute "{name}"')
            )
    return kept


def _aligned(profiles: Floats, profile: Floats) -> Floats:
    """Each of the profiles moved, turned and scaled so that its curves lie closest to the head's."""
    middle = profile[_CURVE_ROWS].mean(0)
    ours = profile[_CURVE_ROWS] - middle
    centred = profiles - profiles[:, _CURVE_ROWS].mean(1, keepdims=True)
    turned = centred @ best_rotation(ours, centred[:, _CURVE_ROWS])
    curves = turned[:, _CURVE_ROWS]
    return middle + turned * (dot(curves, ours).sum(1) / dot(curves, curves).sum(1).clip(1))[:, None, None]


def _scores(offsets: dict[str, Floats], errors: dict[str, Floats], criteria: Criteria) -> Floats:
    if criteria.match_by == "CURVES":
        total = sum(criteria.part_weights.values())
        if total <= 0:
            raise FacewrightError("The weights of all parts are zero: give at least one part a weight")
        return np.sum([weight / total * offsets[part] for part, weight in criteria.part_weights.items()], axis=0)
    kinds = {"LANDMARKS": ["landmark"], "VERTICES": ["vertex"], "BOTH": ["landmark", "vertex"]}[criteria.match_by]
    return np.mean([errors[kind] for kind in kinds], axis=0)


def _within_limits(errors: dict[str, Floats], criteria: Criteria) -> list[int]:
    rows = np.arange(len(errors["landmark"]))
    for kind, limit in (("landmark", criteria.max_landmark_error), ("vertex", criteria.max_vertex_error)):
        if limit:
            if (least := errors[kind][rows].min()) > limit:
                raise FacewrightError(
                    f"The {kind} error threshold of {limit:.3g} mm leaves no reference: the least is {least:.2f} mm"
                )
            rows = rows[errors[kind][rows] <= limit]
    return rows.tolist()


def _lacking(cards: Sequence[Card], wanted: Sequence[Mix], face: Face) -> list[tuple[str, ...]]:
    relevant = frozenset(name for mix in wanted for name in (mix.name, *mix.sliders))
    useless = [{_KEY_OF_OPENING.get(opening) for opening in set(card.sealed) - face.sealed} for card in cards]
    held = [relevant.intersection(card.keys) - keys for card, keys in zip(cards, useless, strict=True)]
    left_out = {keys: tuple(plan_keys(list(keys), wanted, False).left_out) for keys in set(held)}
    return [left_out[keys] for keys in held]
