"""L-BFGS on many independent problems at once, one in each column (Nocedal and Wright, algorithm 7.4)."""

from collections import deque
from collections.abc import Callable
from typing import TypeAlias

import numpy as np

from ..arrays import Bools, Floats, Ints
from ..steps import Progress, Steps

# From points (unknowns, columns) and those columns' numbers: costs, gradients, and which are good enough already.
Objective: TypeAlias = Callable[[Floats, Ints], tuple[Floats, Floats, Bools]]

_MEMORY = 6
_BACKTRACK = 0.3
_SMALLEST_STEP = 1e-5


def _dots(a: Floats, b: Floats) -> Floats:
    return np.einsum("if,if->f", a, b)


def descend(
    objective: Objective, start: Floats, inverse_hessian: Floats, reach: Floats, iterations: int, patience: float
) -> Steps[tuple[Floats, Ints]]:
    """The best points found, and the iterations that each took.

    No step moves an unknown further than its `reach`. A column stops when it is good enough, or when its next step
    promises less than the share `patience` of its cost.
    """
    result, taken = start.copy(), np.zeros(start.shape[1], int)
    live, points, steps = np.arange(start.shape[1]), start, np.ones(start.shape[1])
    costs, gradients, enough = objective(points, live)
    history: deque[tuple[Floats, Floats, Floats]] = deque(maxlen=_MEMORY)
    for iteration in range(iterations):
        way = _direction(gradients, history, inverse_hessian)
        going = ~enough & (_dots(way, gradients) > patience * costs) & (steps > _SMALLEST_STEP)
        if not going.any():
            break
        if not going.all():
            live, points, steps, costs, gradients, way = (
                values[..., going] for values in (live, points, steps, costs, gradients, way)
            )
            history = deque(((s[:, going], y[:, going], r[going]) for s, y, r in history), _MEMORY)
        move = way * (-steps / np.maximum(1, (np.abs(way) / reach[:, None]).max(0)))
        new_costs, new_gradients, enough = objective(points + move, live)
        # A step that overshoots is not taken, but what it shows of the curvature is kept.
        change = new_gradients - gradients
        curvature = _dots(move, change)
        history.append((move, change, np.divide(1, curvature, np.zeros_like(curvature), where=curvature > 0)))
        better = new_costs < costs
        enough &= better
        points = points + move * better
        costs, gradients = np.where(better, new_costs, costs), np.where(better, new_gradients, gradients)
        steps = np.where(better, np.minimum(1, steps / _BACKTRACK), steps * _BACKTRACK)
        result[:, live], taken[live] = points, iteration + 1
        yield Progress("Solving poses", max(iteration / iterations, 1 - len(live) / len(taken)))
    return result, taken


def _direction(gradients: Floats, history: deque[tuple[Floats, Floats, Floats]], inverse_hessian: Floats) -> Floats:
    way, shares = gradients.copy(), []
    for move, change, inverse in reversed(history):
        shares.append(inverse * _dots(move, way))
        way -= shares[-1] * change
    way = inverse_hessian @ way
    for (move, change, inverse), share in zip(history, reversed(shares), strict=True):
        way += (share - inverse * _dots(change, way)) * move
    return way
