"""One measure of a rig, and where it is at its worst."""

from collections.abc import Iterable
from dataclasses import dataclass, field, replace

import numpy as np

from ..anatomy.face import Part
from ..arrays import Ints


@dataclass(frozen=True, eq=False)
class Check:
    label: str
    value: float
    unit: str
    limit: float
    key: str = ""  # in which the value was measured
    rows: Ints = field(default_factory=lambda: np.empty(0, int))  # the faulty vertices of the face or head checked
    remedy: Part | None = None  # what those vertices more likely are

    @property
    def passed(self) -> bool:
        return self.value <= self.limit

    def at(self, value: float, key: str, rows: Ints, remedy: Part | None = None) -> "Check":
        return replace(self, value=float(value), key=key, rows=rows, remedy=remedy)


def worst(checks: Iterable[Check]) -> Check | None:
    """None if there was nothing to measure."""
    return max(checks, key=lambda check: check.value, default=None)
