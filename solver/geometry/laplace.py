"""Laplacians and the sparse solves built on them."""

import numpy as np
from scipy import sparse
from scipy.sparse.linalg import SuperLU, splu

from ..arrays import TINY, Bools, Floats, Ints, dot, norm
from .mesh import area_vectors, patches, vertex_areas

# Obtuse and zero-area triangles give negative or unbounded cotangents, which overshoot or stiffen a solve.
_WEIGHT_RANGE = (0.02, 30.0)
_DENSE, _PATCH_EDGES = 60_000, 3
_SWEEPS, _DAMPING = 6, 0.8


def laplacian(vertices: Floats, triangles: Ints) -> sparse.csr_matrix:
    """The positive semi-definite cotangent Laplacian (n, n), with clamped weights and no mass."""
    after, before = triangles[:, [1, 2, 0]], triangles[:, [2, 0, 1]]
    sides = vertices.take(after, axis=0) - vertices.take(triangles, axis=0)
    cosines = -dot(sides, np.roll(sides, 1, axis=1))
    halves = cosines / np.maximum(4 * norm(area_vectors(vertices, triangles)), TINY)[:, None]
    halves = halves.clip(-_WEIGHT_RANGE[1], _WEIGHT_RANGE[1]).ravel()
    a, b = after.ravel(), before.ravel()
    weights = sparse.csr_matrix((np.r_[halves, halves], (np.r_[a, b], np.r_[b, a])), shape=(len(vertices),) * 2)
    weights.data = weights.data.clip(*_WEIGHT_RANGE)
    return (sparse.diags(np.asarray(weights.sum(1)).ravel()) - weights).tocsr()


def factor(matrix: sparse.spmatrix) -> SuperLU:
    """Factor a symmetric positive definite matrix once, for many right-hand sides."""
    return splu(matrix.tocsc(), permc_spec="MMD_AT_PLUS_A", diag_pivot_thresh=0, options={"SymmetricMode": True})


def harmonic_fill(stiffness: sparse.csr_matrix, known: Bools, values: Floats) -> Floats:
    """`values` (n, ...) with its unknown rows replaced by the smoothest interpolation; 0 where nothing reaches."""
    filled = values.copy()
    if not known.all():
        rows = stiffness[~known]
        system = rows[:, ~known] + 1e-9 * sparse.identity(rows.shape[0])
        pull = -(rows[:, known] @ values.reshape(len(values), -1)[known])
        filled[~known] = factor(system).solve(pull).reshape(-1, *values.shape[1:])
    return filled


class Diffusion:
    """Blurs per-vertex values (n, ...) over about `radius` along the surface, whatever the mesh's density.

    Factoring grows faster than the mesh, so a dense one is solved on patches, and their steps are relaxed away.
    """

    def __init__(self, vertices: Floats, triangles: Ints, radius: float) -> None:
        self._mass = vertex_areas(vertices, triangles) + 1e-9 * radius**2
        stiffness, self._patches = radius**2 * laplacian(vertices, triangles), None
        system = sparse.diags(self._mass) + stiffness
        if len(vertices) > _DENSE:
            spacing = float(np.median(norm(vertices[triangles[:, 0]] - vertices[triangles[:, 1]])))
            patch = patches(vertices, triangles, min(_PATCH_EDGES * spacing, radius))
            members = sparse.csr_matrix((np.ones(len(patch)), (np.arange(len(patch)), patch)))
            areas, links = members.T @ self._mass, members.T @ stiffness @ members
            # A piecewise constant field has more Dirichlet energy than the smooth one, by about a constant factor.
            middles = members.T @ (self._mass[:, None] * vertices) / areas[:, None]
            softening = np.sum(vertices * (stiffness @ vertices)) / (np.sum(middles * (links @ middles)) + TINY)
            self._patches = members, system.tocsr(), _DAMPING / system.diagonal()[:, None]
            system = sparse.diags(areas) + softening * links
        self._solver = factor(system)

    def __call__(self, values: Floats) -> Floats:
        load = self._mass[:, None] * values.reshape(len(values), -1)
        if self._patches is None:
            return self._solver.solve(load).reshape(values.shape)
        members, system, steps = self._patches
        blurred = members @ self._solver.solve(members.T @ load)
        for _ in range(_SWEEPS):
            blurred += steps * (load - system @ blurred)
        return blurred.reshape(values.shape)
