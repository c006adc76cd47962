"""Find the pieces that make up an eye."""

import numpy as np

from ..arrays import Floats, Ints, norm
from .ball import Ball
from .edges import Outline
from .pieces import Pieces

_MOST_CANDIDATES = 24


def eye_pieces(found: Pieces, free: Ints, outline: Outline) -> list[int]:
    """Of the `free` pieces, the eyeball with its iris, pupil and cornea; not the lashes and shells that lie on it."""
    width = outline.width
    reach = np.array([1.5 * width + 5, 1.5 * width + 5, 1.5 * max(width, outline.height) + 5])
    near = found.inside(outline.centre - reach * [1, 0.5, 1], outline.centre + reach * [1, 2, 1])
    # Cartoon eyeballs may overlap inside the head, so only their middles keep to their own sides.
    middles = (found.low + found.high) / 2
    near &= middles[:, 0] / outline.centre[0] > 0.4
    near &= (found.low[:, 2] < outline.upper[2] + 1) & (found.high[:, 2] > outline.lower[2] - 1)
    size = found.high - found.low
    candidates = [piece for piece in free[np.argsort(-size[free, 0] * size[free, 2])] if near[piece]]

    # Lashes, tear lines and shadow shells are as wide and low as the opening; parts of an eye are round.
    is_round = size[:, 0] < 1.45 * size[:, 2]
    # A lens also stands in front of the lids, but does not reach behind them.
    bulges = is_round & (found.high[:, 1] > outline.centre[1] + 0.15 * width)
    bulges &= norm((middles - outline.centre)[:, ::2]) < 0.2 * width
    grid = outline.grid(25, 0, 2)
    opening = outline.covers(grid, 0.5)
    main = None
    for piece in candidates[:_MOST_CANDIDATES]:
        depth = found.mesh_of(piece).view(grid).depth[opening]
        covered = np.isfinite(depth).mean()
        if covered <= 0.2 or (covered > 0.75 and _is_patch(size[piece], outline)):
            continue
        under_lids = found.high[piece, 2] > outline.upper[2] + 2 and found.low[piece, 2] < outline.lower[2] - 2
        behind_lids = np.median(depth[np.isfinite(depth)]) > outline.centre[1] - 3
        if bulges[piece] or ((is_round[piece] or under_lids) and behind_lids):
            main = piece
            break
    if main is None:
        return []

    ball = Ball.around(found.mesh_of(main))
    members = [main]
    for piece in candidates:
        heights = norm(found.mesh.vertices[found.rows(piece)] - ball.centre) - ball.radius
        middle = middles[piece]
        over_main = ((middle > found.low[main]) & (middle < found.high[main]))[[0, 2]].all()
        lies_on_it = is_round[piece] and heights.max() < 0.13 * width and _is_centred(middle, size[piece], outline)
        # An egg-shaped eye's cornea is far from any sphere, but has the eye's own outline.
        encloses = np.abs([found.low[piece] - found.low[main], size[piece] - size[main]])[:, ::2].max() < 0.12 * width
        if piece != main and over_main and (heights.max() < -0.2 or lies_on_it or encloses):
            members.append(piece)
    return members


def _is_patch(size: Floats, outline: Outline) -> bool:
    """A flat eye that ends at the lids would leave a hole if it moved, so it follows them as lashes do."""
    return bool((size < [1.15 * outline.width, 0.45 * outline.width, 1.15 * outline.height + 1]).all())


def _is_centred(middle: Floats, size: Floats, outline: Outline) -> bool:
    """An iris or a highlight is centred in the opening; a single lash or a tear duct is at its edge."""
    upper, lower = outline.at(middle[:1])[:, 0, 2]
    slack = 0.25 * size[2] - 0.5
    return bool(abs(middle[0] - outline.centre[0]) < 0.35 * outline.width and lower - slack < middle[2] < upper + slack)
