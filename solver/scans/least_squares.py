"""All scans and keys in one sparse least-squares problem."""

import numpy as np
from scipy import sparse

from ..arrays import TINY, Floats
from ..geometry.laplace import factor
from .attribution import attributed, posed
from .cells import SPACING, Cells
from .settings import SplitSettings

# At weight 1, a gradient or a curvature over these lengths costs as much as a displacement.
_GRADIENT_LENGTH = 15.0
_LAPLACIAN_LENGTH = 10.0
_LEAST_DISPLACEMENT_WEIGHT = 1e-4
_LEAST_MASK = 0.01
_KEYS_ON_FINE_CELLS = 10


def spacing_for(keys: int) -> float:
    """The work grows with the cube of the number of keys that a recipe ties together, so many get wider cells."""
    return SPACING * max(1, round(2 * np.sqrt(keys / _KEYS_ON_FINE_CELLS)) / 2)


def detail_followed(settings: SplitSettings) -> float:
    """The fraction of a scan's detail, at the cells' scale, that passes the regulariser."""
    wave = 2 / SPACING
    penalty = settings.displacement_weight + settings.gradient_weight * (wave * _GRADIENT_LENGTH) ** 2
    penalty += settings.laplacian_weight * (wave * _LAPLACIAN_LENGTH) ** 4
    return settings.scan_weight / (settings.scan_weight + penalty)


def departures(
    cells: Cells, weights: Floats, spreads: Floats, masks: Floats, motion: Floats, seen: Floats, settings: SplitSettings
) -> Floats:
    """What to add to each key (keys, n, 3) so that the keys also make `motion` (scans, n, 3).

    With each departure written as spread * mask * u, this minimises over the skin

        scan_weight * |sum of weighted departures - motion|^2 / (the scan's variance there)
        + sum over keys of mask * (displacement * |u|^2 + gradient * |grad u|^2 + laplacian * |L u|^2).

    The whole problem is solved on the cells. On the skin only finer detail is left, which is divided point by point.
    """
    variances = spreads**2 * masks
    pointwise = attributed(weights, variances, motion, seen)
    coarse_masks, coarse = cells.means(masks), cells.means(pointwise)
    change = _on_cells(cells, weights, cells.means(spreads), coarse_masks, posed(weights, coarse), settings)
    followed = detail_followed(settings)
    # What the cells' solution only moves from key to key must not change any sum on the skin.
    moved = (change - followed * coarse) / np.maximum(coarse_masks, _LEAST_MASK)[..., None]
    moved = masks[..., None] * cells.interpolated(moved)
    sums = cells.interpolated(posed(weights, change - followed * coarse))
    return followed * pointwise + moved + attributed(weights, variances, sums - posed(weights, moved))


def _on_cells(
    cells: Cells, weights: Floats, spreads: Floats, masks: Floats, motion: Floats, settings: SplitSettings
) -> Floats:
    areas, count, spreads = cells.areas, len(cells.areas), spreads.astype(float)
    key, cell = np.nonzero(masks > 0)
    sizes = spreads[key, cell] * masks[key, cell]
    strength = np.sqrt(settings.scan_weight * areas / (weights**2 @ (spreads**2 * masks) + TINY))
    scan, unknown = np.nonzero(weights[:, key])
    entries = weights[scan, key[unknown]] * sizes[unknown] * strength[scan, cell[unknown]]
    sums = sparse.csr_matrix((entries, (scan * count + cell[unknown], unknown)), (len(weights) * count, len(key)))
    solution = np.zeros((*masks.shape, 3), np.float32)
    if len(key):
        pull = sums.T @ (strength[..., None] * motion).reshape(-1, 3)
        solution[key, cell] = sizes[:, None] * factor(sums.T @ sums + _regulariser(cells, masks, settings)).solve(pull)
    return solution


def _regulariser(cells: Cells, masks: Floats, settings: SplitSettings) -> sparse.spmatrix:
    """The three terms, with one unknown for each cell in each key's mask."""
    inside, links = masks > 0, cells.links
    unknown = np.cumsum(inside).reshape(inside.shape) - 1
    mask, areas = masks[inside], cells.areas[np.nonzero(inside)[1]]
    key, link = np.nonzero(inside[:, links.row] & inside[:, links.col])
    ends, cotangents = np.c_[unknown[key, links.row[link]], unknown[key, links.col[link]]], links.data[link]

    def laplacian(weights: Floats) -> sparse.csr_matrix:
        entries = ends[:, [0, 1, 0, 1]].ravel(), ends[:, [0, 1, 1, 0]].ravel()
        return sparse.csr_matrix((np.outer(weights, [1, 1, -1, -1]).ravel(), entries), (len(mask),) * 2)

    penalty = sparse.diags(max(settings.displacement_weight, _LEAST_DISPLACEMENT_WEIGHT) * mask * areas, format="csr")
    if settings.gradient_weight:
        penalty += laplacian(settings.gradient_weight * _GRADIENT_LENGTH**2 * cotangents * mask[ends].min(1))
    if settings.laplacian_weight:
        stiffness = settings.laplacian_weight * _LAPLACIAN_LENGTH**4 * mask / np.maximum(areas, cells.spacing**2 / 2)
        bend = laplacian(cotangents)
        penalty += bend @ sparse.diags(stiffness, format="csr") @ bend
    return penalty
