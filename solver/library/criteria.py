"""What the artist asks of a reference. No numpy: the settings take their defaults from here."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field

from ..errors import FacewrightError

PART_WEIGHTS = {"eyes": 0.3, "brows": 0.1, "nose": 0.1, "mouth": 0.35, "jaw_line": 0.15}
# Each kind of class that can be asked for, and the measured classes that it covers.
CLASS_GROUPS = {"FACE": ("face",), "EYES": ("eyes",), "NOSE": ("nose_bridge", "nose_tip"), "LIPS": ("lips",)}


@dataclass(frozen=True)
class Criteria:
    attributes: Sequence[tuple[str, str]] = ()
    same_class: Collection[str] = ()  # of CLASS_GROUPS
    match_by: str = "CURVES"  # or LANDMARKS, VERTICES, BOTH
    max_landmark_error: float = 0  # mm; 0 is no limit
    max_vertex_error: float = 0
    part_weights: Mapping[str, float] = field(default_factory=lambda: PART_WEIGHTS)
    needs_skeleton: bool = False

    def unfiltered(self) -> "Criteria":
        return Criteria(match_by=self.match_by, part_weights=self.part_weights, needs_skeleton=self.needs_skeleton)


@dataclass(frozen=True)
class Blending:
    count: int = 1
    equally: bool = False  # else by closeness
    shares: Sequence[float] = ()  # by hand
    weight_shares: Sequence[float] = ()


def attribute_pair(text: str) -> tuple[str, str]:
    """`age=old`, or a bare tag, whose value is empty."""
    name, _, value = text.partition("=")
    if not name.strip():
        raise FacewrightError(f'The attribute "{text}" has no name: write it as name=value')
    return name.strip().lower(), value.strip()


def attribute_text(name: str, value: str) -> str:
    return f"{name}={value}" if value else name


def has_attribute(attributes: Mapping[str, str], name: str, wanted: str) -> bool:
    """`wanted` may be `young|middle`; an empty one accepts any value."""
    accepted = [value.strip() for value in wanted.casefold().split("|")]
    return name in attributes and (not wanted or attributes[name].casefold() in accepted)
