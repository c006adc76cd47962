"""The last result of each stage, so that solving again after a stroke of paint redoes only what the stroke changed."""

from collections.abc import Callable, Hashable
from dataclasses import fields, is_dataclass
from typing import Any, TypeVar

import numpy as np
from scipy import sparse

from .steps import Steps

T = TypeVar("T")


class Cache:
    def __init__(self) -> None:
        self._last: dict[Hashable, tuple[tuple[Any, ...], Any]] = {}

    def steps(self, slot: Hashable, stage: Callable[..., Steps[T]], *inputs: Any) -> Steps[T]:
        """`stage(*inputs)`, unless this slot was last asked for equal inputs. Nobody may change what is returned."""
        if not self._holds(slot, inputs):
            self._last[slot] = inputs, (yield from stage(*inputs))
        return self._last[slot][1]

    def value(self, slot: Hashable, stage: Callable[..., T], *inputs: Any) -> T:
        """The same for a stage that is a plain function."""
        if not self._holds(slot, inputs):
            self._last[slot] = inputs, stage(*inputs)
        return self._last[slot][1]

    def _holds(self, slot: Hashable, inputs: tuple[Any, ...]) -> bool:
        return slot in self._last and _same(self._last[slot][0], inputs)


def _same(a: Any, b: Any) -> bool:
    if a is b or type(a) is not type(b):
        return a is b
    if isinstance(a, np.ndarray):
        return np.array_equal(a, b)
    if sparse.issparse(a):
        return a.shape == b.shape and not (a != b).nnz
    if isinstance(a, tuple | list):
        return len(a) == len(b) and all(map(_same, a, b))
    if is_dataclass(a):
        return all(_same(getattr(a, field.name), getattr(b, field.name)) for field in fields(a))
    return _same(list(a.items()), list(b.items())) if isinstance(a, dict) else bool(a == b)
