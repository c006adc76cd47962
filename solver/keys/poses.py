"""Keys are offsets, but contacts only make sense in whole poses. This converts between the two."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np
from scipy import sparse

from ..arrays import Floats
from .names import PLAYED_OVER, driving_keys, in_between
from .sliders import key_weight


@dataclass(frozen=True)
class Mix:
    """A key to make from the reference's sliders."""

    name: str
    sliders: Mapping[str, float]
    seals_lips: bool = False

    @property
    def is_copy(self) -> bool:
        return list(self.sliders.values()) == [1] and not self.seals_lips


def key_values(names: Sequence[str], sliders: Mapping[str, float]) -> Floats:
    """The value of every key, in-betweens and correctives too, as the drivers set them for these sliders."""
    values = dict.fromkeys(names, 0.0) | dict(sliders)
    driven = {name for name in names if (drivers := driving_keys(name)) and all(key in sliders for key in drivers)}
    return np.array([key_weight(name, values) if name in driven else values[name] for name in names])


def sliders_showing(name: str, names: Sequence[str]) -> dict[str, float]:
    """The sliders of the whole face in which a key is fully on."""
    between, drivers = in_between(name), driving_keys(name)
    if drivers and set(drivers) <= set(names):
        sliders = dict.fromkeys(drivers, between.weight if between else 1.0)
    else:
        sliders = {name: 1.0}
    return {**{PLAYED_OVER[key]: value for key, value in sliders.items() if PLAYED_OVER.get(key) in names}, **sliders}


class Poses:
    """One whole face for each of the reference's keys that is needed, then one for each mix."""

    def __init__(self, available: Sequence[str], keys: Sequence[str], mixes: Sequence[Mix] = ()) -> None:
        holds: dict[str, Floats] = {}
        waiting = list(keys)
        while waiting:
            if (key := waiting.pop()) not in holds:
                holds[key] = key_values(available, sliders_showing(key, available))
                waiting += [available[index] for index in np.flatnonzero(holds[key])]
        own = [name for name in available if name in holds]
        self.names = (*own, *(mix.name for mix in mixes))
        self.key_count = len(own)
        self.sliders = [*(sliders_showing(name, available) for name in own), *(mix.sliders for mix in mixes)]
        self.seals_lips = np.array([False] * len(own) + [mix.seals_lips for mix in mixes])
        # (poses, available): how much of each of the reference's keys a pose holds.
        rows = [*map(holds.get, own), *(key_values(available, mix.sliders) for mix in mixes)]
        self.weights = np.array(rows, np.float32)
        self._stacking = np.eye(len(self.names), dtype=np.float32)
        self._stacking[: len(own), : len(own)] = self.weights[: len(own), [available.index(name) for name in own]]

    def to_offsets(self, wholes: Floats) -> Floats:
        """Whole faces (n, poses, 3) as the keys that add up to them."""
        return mixed(np.linalg.inv(self._stacking), wholes)

    def to_wholes(self, offsets: Floats) -> Floats:
        return mixed(self._stacking, offsets)


def mixed(weights: Floats, motion: Floats) -> Floats:
    """Weighted sums (n, rows, 3) of the keys in `motion` (n, columns, 3), laid out in memory as `motion` is."""
    by_key = motion.swapaxes(0, 1)
    if by_key.flags.c_contiguous:
        sums = sparse.csr_matrix(weights, dtype=motion.dtype) @ by_key.reshape(len(by_key), -1)
        return sums.reshape(len(weights), -1, 3).swapaxes(0, 1)
    # Most rows are the identity's, and a copy is far quicker than a product.
    rows, columns = weights.shape
    summed = np.flatnonzero((weights != np.eye(rows, columns)).any(1) | (np.arange(rows) >= columns))
    result = np.pad(motion[:, :rows], [(0, 0), (0, max(rows - motion.shape[1], 0)), (0, 0)])
    sums = motion.reshape(len(motion), 3 * motion.shape[1]) @ np.kron(weights[summed], np.eye(3)).T.astype(motion.dtype)
    result[:, summed] = sums.reshape(len(motion), len(summed), 3)
    return result


def source_offsets(keys: Mapping[str, Floats]) -> dict[str, Floats]:
    """A source's keys with each whole pose, `jawOpen@50`, turned into its offset from the straight blend."""
    offsets = {}
    for name, delta in keys.items():
        between = in_between(name, "@")
        if between and between.key in keys:
            offsets[f"{between.key}~{100 * between.weight:.4g}"] = delta - between.weight * keys[between.key]
        else:
            offsets[name] = delta
    return offsets
