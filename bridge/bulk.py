"""Blender's collections as arrays, in one call."""

from typing import Any

import numpy as np
from numpy.typing import DTypeLike, NDArray


def read_all(items: Any, name: str, dtype: DTypeLike, *shape: int) -> NDArray[Any]:
    """A property of every item, (items, *shape). It is only fast if `dtype` is the one that Blender stores."""
    values = np.empty((len(items), *shape), dtype)
    items.foreach_get(name, values.ravel())
    return values
