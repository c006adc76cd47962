"""The linear map that takes any per-vertex quantity from one face's skin to another's."""

from functools import cached_property

import numpy as np
from scipy import sparse

from ..anatomy.face import Face
from ..arrays import TINY, Floats, Ints, dot, norm, smoothstep, unit
from ..geometry.laplace import factor, harmonic_fill
from ..geometry.matcher import SurfaceMatcher
from ..geometry.mesh import area_vectors, summed_at_vertices
from ..geometry.proximity import ProximityQuery, SurfacePoints
from ..geometry.triangle_mesh import TriangleMesh
from ..steps import Progress, Steps, within
from .register import SIDE_AS_MM, Wrap, outer_skin, wrap

# Enough to even out the jumps of closest points in creases, too little to soften an expression.
_BLUR_MM = 0.6
# From no trust in a match to full.
_TRUSTED_DISTANCE, _TRUSTED_COSINE, _TRUSTED_SIDES = (6.0, 2.5), (0.1, 0.6), (1.0, 0.6)
# Where an opening is sealed, the source's two sides of it have to blend over this distance.
_SEAL_BLEND = 4.0
_FILL_REACH = 25.0


class Correspondence:
    """Trusted vertices of the target sample the wrapped source; the rest is filled in along the target's own surface.

    The fill is a Laplace solve, factored once. Going by connectivity and not by distance keeps touching lips apart.
    """

    def __init__(self, source: Face, target: Face, wrapped: Wrap) -> None:
        self.source, self.target = source, target
        self.wrapped = wrapped.vertices
        self.shares_topology = wrapped.twins is not None
        rows, outer = target.skin.within(~target.lining)
        if wrapped.twins is None:
            samples, self.distances, trust = self._matched(rows, outer)
        else:
            twins = wrapped.twins[rows]
            trust, self.distances = (twins >= 0).astype(float), np.zeros(len(rows))
            samples = sparse.csr_matrix(
                (trust, twins.clip(0), np.arange(len(rows) + 1)), (len(rows), source.skin_count)
            )
        for opening in target.sealed - source.sealed:
            trust = trust * smoothstep(_SEAL_BLEND / 2, _SEAL_BLEND, target.edge_distances[opening].min(0)[rows])
        self.outer_rows, self.trust = rows, trust

        areas = np.maximum(outer.areas, 1e-3)
        trusted = trust > 0.5
        # A slight pull to zero ends the fill a few centimetres into collars and hair that are joined to the skin.
        stiffness = outer.laplacian + sparse.diags(~trusted * areas / _FILL_REACH**2)
        self._filled = np.flatnonzero(~trusted)
        self._samples = (sparse.diags(trusted.astype(float)) @ samples).astype(np.float32)
        self._fill_pull = -stiffness[self._filled].astype(np.float32)
        self._fill = factor(stiffness[self._filled][:, self._filled].astype(np.float32))
        blur = 0 if self.shares_topology else _BLUR_MM
        steps = blur**2 / (trust * areas + 1.2 * blur**2 * stiffness.diagonal() + TINY)
        self._blur = (sparse.identity(len(rows)) - sparse.diags(steps) @ outer.laplacian).astype(np.float32).tocsr()

    def carry_outside(self, values: Floats) -> Floats:
        """Values (source vertices, ...) on the target's skin, (skin_count, ...); zero on its linings."""
        flat = values[: self.source.skin_count].reshape(self.source.skin_count, -1).astype(np.float32, copy=False)
        outer = self._samples @ flat
        outer[self._filled] = self._fill.solve(self._fill_pull @ outer)
        carried = np.zeros((self.target.skin_count, flat.shape[1]), np.float32)
        carried[self.outer_rows] = self._blur @ (self._blur @ outer)
        return carried.reshape(-1, *values.shape[1:])

    def carry(self, values: Floats) -> Floats:
        """The same, with the linings filled in from the lids and lips."""
        known = np.zeros(self.target.skin_count, bool)
        known[self.outer_rows] = True
        return harmonic_fill(self.target.skin.laplacian, known, self.carry_outside(values))

    def curve(self, name: str) -> SurfacePoints:
        """One of the source's curves, on the target's skin."""
        return self._target_surface.closest(self.source.curves[name].of(self.wrapped))[0]

    @cached_property
    def _target_surface(self) -> ProximityQuery:
        skin = self.target.skin
        return ProximityQuery(skin.vertices, skin.triangles[~self.target.lining[skin.triangles].all(1)])

    def _matched(self, rows: Ints, outer: TriangleMesh) -> tuple[sparse.csr_matrix, Floats, Floats]:
        source_rows, mesh = outer_skin(self.source)
        mesh, source_sides = TriangleMesh(self.wrapped[source_rows], mesh.triangles), self.source.sides[source_rows]
        normals, sides = self.target.skin.normals[rows], self.target.sides[rows]
        matcher = SurfaceMatcher(mesh, sides=SIDE_AS_MM * source_sides)
        matches, _, distances, *_ = matcher.match(outer.vertices, normals, SIDE_AS_MM * sides)
        # Unlike a fit, a sample is good on a rim too, and goes by the smooth normal: a coarse source has large facets.
        trust = smoothstep(*_TRUSTED_DISTANCE, distances)
        trust *= smoothstep(*_TRUSTED_COSINE, dot(normals, unit(matches.of(mesh.normals))))
        trust *= smoothstep(*_TRUSTED_SIDES, np.abs(sides - matches.of(source_sides)))
        to_source = sparse.identity(self.source.skin_count, format="csr")[source_rows]
        return _curved_samples(mesh, matches) @ to_source, distances, trust


def correspond(source: Face, target: Face) -> Steps[Correspondence]:
    wrapped = yield from within(wrap(source, target), 0, 0.75)
    yield Progress("Matching the skins", 0.75)
    return Correspondence(source, target, wrapped)


def _curved_samples(mesh: TriangleMesh, points: SurfacePoints) -> sparse.csr_matrix:
    """Interpolation that is exact for quadratics, so a coarse source leaves no facets (James 2020, Phong deformation).

    The value at p is sum(weight * (value + gradient . (p - corner) / 2)) over the triangle's corners.
    """
    count, corners = len(mesh), mesh.vertices[mesh.triangles]
    normals = area_vectors(mesh.vertices, mesh.triangles)
    # Each corner's hat function has this gradient, times the triangle's area.
    slopes = np.cross(unit(normals)[:, None], corners[:, [2, 0, 1]] - corners[:, [1, 2, 0]]) / 2
    mean = sparse.diags(1 / (summed_at_vertices(norm(normals), mesh.triangles, count) + TINY))
    mean = mean @ SurfacePoints(mesh.triangles, np.ones(mesh.triangles.shape)).matrix(count).T
    offsets = points.weights[..., None] * (points.of(mesh.vertices)[:, None] - mesh.vertices[points.corners]) / 2
    samples = points.matrix(count)
    for axis in range(3):
        gradient = mean @ SurfacePoints(mesh.triangles, slopes[..., axis]).matrix(count)
        samples = samples + SurfacePoints(points.corners, offsets[..., axis]).matrix(count) @ gradient
    return samples
