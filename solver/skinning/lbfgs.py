"""L-BFGS on many independent problems at once, one in each column (Nocedal and Wright, algorithm 7.4)."""

from collections import deque
from collections.abc import Callable
from typing import TypeAlias

import numpy as np

from ..arrays import Bools, Floats, Ints
from ..steps import Progress, Steps

# (points (unknowns, columns), those columns' indices) -> costs, gradients, and which columns have converged.
Objective: TypeAlias = Callable[[Floats, Ints], tuple[Floats, Floats, Bools]]

_HISTORY_LENGTH = 6
_BACKTRACK = 0.3
_SMALLEST_STEP = 1e-5


def _dots(a: Floats, b: Floats) -> Floats:
    return np.einsum("if,if->f", a, b)


def minimise(
    objective: Objective, start: Floats, inverse_hessian: Floats, max_step: Floats, iterations: int, tolerance: float
) -> Steps[tuple[Floats, Ints]]:
    """The best points found, and the iterations that each took.

    No step moves an unknown further than its `max_step`. A column stops when the objective says that it has converged,
    or when the predicted decrease is less than `tolerance` times its cost.
    """
    result, taken = start.copy(), np.zeros(start.shape[1], int)
    active, points, steps = np.arange(start.shape[1]), start, np.ones(start.shape[1])
    costs, gradients, converged = objective(points, active)
    history: deque[tuple[Floats, Floats, Floats]] = deque(maxlen=_HISTORY_LENGTH)
    for iteration in range(iterations):
        direction = _direction(gradients, history, inverse_hessian)
        running = ~converged & (_dots(direction, gradients) > tolerance * costs) & (steps > _SMALLEST_STEP)
        if not running.any():
            break
        if not running.all():
            active, steps, costs = active[running], steps[running], costs[running]
            points, gradients, direction = points[:, running], gradients[:, running], direction[:, running]
            history = deque(((s[:, running], y[:, running], r[running]) for s, y, r in history), _HISTORY_LENGTH)
        move = direction * (-steps / np.maximum(1, (np.abs(direction) / max_step[:, None]).max(0)))
        new_costs, new_gradients, converged = objective(points + move, active)
        # A step that raises the cost is rejected, but its curvature pair is kept.
        change = new_gradients - gradients
        curvature = _dots(move, change)
        history.append((move, change, np.divide(1, curvature, np.zeros_like(curvature), where=curvature > 0)))
        better = new_costs < costs
        converged &= better
        points = points + move * better
        costs, gradients = np.where(better, new_costs, costs), np.where(better, new_gradients, gradients)
        steps = np.where(better, np.minimum(1, steps / _BACKTRACK), steps * _BACKTRACK)
        result[:, active], taken[active] = points, iteration + 1
        yield Progress("Solving poses", max(iteration / iterations, 1 - len(active) / len(taken)))
    return result, taken


def _direction(gradients: Floats, history: deque[tuple[Floats, Floats, Floats]], inverse_hessian: Floats) -> Floats:
    """The two-loop recursion."""
    direction, alphas = gradients.copy(), []
    for move, change, rho in reversed(history):
        alphas.append(rho * _dots(move, direction))
        direction -= alphas[-1] * change
    direction = inverse_hessian @ direction
    for (move, change, rho), alpha in zip(history, reversed(alphas), strict=True):
        direction += (alpha - rho * _dots(change, direction)) * move
    return direction
