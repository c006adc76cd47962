"""Which keys a scan shows, and how strongly: a bounded, sparse fit."""

import numpy as np
from scipy.linalg import qr
from scipy.optimize import lsq_linear

from ..arrays import TINY, Floats, dot, norm
from .cells import Cells

# A starting key is wrong by a share of its motion, so small motions count for as much as large ones, down to this.
_SMALL_MOTION = 1.0
# While keys are chosen they may overshoot, or a second key would be called in to do the rest of the first one's work.
_CHOOSING_BOUND = 3.0
_LEAST_WEIGHT = 0.05
_TRIALS = 12
_OWN_REGION = 0.3


class WeightFit:
    """One scan's `motion` (n, 3) as a sum of keys, given by their means over the cells (keys, cells, 3)."""

    def __init__(self, cells: Cells, keys: Floats, motion: Floats, seen: Floats) -> None:
        motion, seen = cells.means(motion[None])[0], cells.means(seen[None])[0]
        root = (np.sqrt(cells.areas * seen) / (norm(motion) + _SMALL_MOTION))[:, None]
        self._keys, self._motion = keys * root, motion * root
        sizes = norm(keys) * seen
        self._regions = (sizes / (_OWN_REGION * sizes.max(1, keepdims=True) + TINY)).clip(0, 1)
        # Only the triangular factor matters to least squares, and it is as small as the list of keys.
        columns = np.concatenate([self._keys, self._motion[None]]).reshape(len(keys) + 1, -1)
        self._factor = qr(columns.T, mode="r")[0][: len(columns)]

    def refined(self, given: Floats) -> Floats:
        """Better weights (keys,) for the keys that have one. None drops out, and none passes 1 unless it did."""
        weights = self._fit(list(np.flatnonzero(given)))[0]
        return np.where(given != 0, weights.clip(_LEAST_WEIGHT, given.clip(1)), 0)

    def proposed(self, sparsity: float) -> Floats:
        """Weights (keys,) from 0 to 1. A key stays if it explains the share `sparsity` of what is left in its region.

        Judging each key by its own region lets a widened eye be found beside an open jaw.
        """
        chosen: list[int] = []
        for _ in self._keys:
            gains = self._gains(chosen, self._promising(chosen), sparsity)
            if not gains:
                break
            chosen.append(max(gains, key=gains.__getitem__))
            for k in chosen[:-1]:
                others = [other for other in chosen if other != k]
                chosen = chosen if self._gains(others, [k], sparsity / 2) else others
        return self._fit(chosen)[0].clip(0, 1)

    def _gains(self, chosen: list[int], candidates: list[int], sparsity: float) -> dict[int, float]:
        """The error that each candidate would remove, for those that remove enough."""
        weights, error = self._fit(chosen)
        left = self._motion - np.tensordot(weights[chosen], self._keys[chosen], 1)
        trials = {k: self._fit([*chosen, k]) for k in candidates}
        needed = sparsity * self._regions @ dot(left, left)
        return {
            k: error - new for k, (fit, new) in trials.items() if fit[k] >= _LEAST_WEIGHT and error - new > needed[k]
        }

    def _promising(self, chosen: list[int]) -> list[int]:
        keys, motion = self._factor[:, :-1], self._factor[:, -1]
        likeness = (motion - keys @ self._fit(chosen)[0]) @ keys / (norm(keys.T) + TINY)
        return [k for k in np.argsort(-likeness) if likeness[k] > 0 and k not in chosen][:_TRIALS]

    def _fit(self, chosen: list[int]) -> tuple[Floats, float]:
        keys, motion, weights = self._factor[:, :-1], self._factor[:, -1], np.zeros(len(self._keys))
        if chosen:
            weights[chosen] = lsq_linear(keys[:, chosen], motion, (0, _CHOOSING_BOUND), method="bvls").x
        return weights, float(np.sum((keys @ weights - motion) ** 2))
