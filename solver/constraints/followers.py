"""Move lashes, brows, beards and tear lines with the skin that they grow from."""

import numpy as np
from scipy import sparse
from scipy.spatial.distance import cdist

from ..anatomy.brows import ON_LID_EDGE, TALL_EYE, brow_rows
from ..anatomy.face import EDGE_POINTS, EYEBALLS, FOLLOWERS, OPENINGS, Face, Part
from ..anatomy.pieces import Pieces
from ..arrays import Bools, Floats, norm, unit
from ..geometry.laplace import harmonic_fill
from ..geometry.proximity import ProximityQuery, SurfacePoints
from ..geometry.rigid import swing

# A piece's roots are its vertices that are nearly as close to the skin as its closest.
_LASH_ROOT, _OTHER_ROOT = 0.8, 4.0


class Followers:
    """Roots take the motion of the skin under them; the rest of each piece follows its own roots."""

    def __init__(self, face: Face) -> None:
        self.face = face
        self.rows, self._mesh = face.mesh_of(*FOLLOWERS)
        if not len(self.rows):
            return
        skin, self._pieces = face.skin, Pieces(self._mesh)
        outside = skin.triangles[skin.grown(~face.lining)[skin.triangles].all(1)]
        under, _, gaps = ProximityQuery(skin.vertices, outside).closest(self._mesh.vertices)
        self._binding = under.matrix(len(face.vertices))
        self._roots = gaps < self._least(gaps) + _OTHER_ROOT
        self._lashes = {opening: self._root_lashes(opening, under, gaps) for opening in EYEBALLS}

        # A moustache hangs over the lower lip without growing from it.
        sides = under.of(face.sides)
        upper, lower = (self._mean(self._roots & (sign * sides > 0.3)) for sign in (1, -1))
        self._roots &= ~((sides < -0.3) & (lower < 0.35 * upper)) & ~((sides > 0.3) & (upper < 0.35 * lower))

    def copy(self, values: Floats) -> None:
        """Give the followers of `values` (n, ...), such as skin weights, those of the skin at their roots."""
        if len(self.rows):
            values[self.rows] = harmonic_fill(self._mesh.laplacian, self._roots, self._binding @ values)

    def move(self, motion: Floats) -> None:
        """Set the followers of `motion` (n, poses, 3) from its skin."""
        if not len(self.rows):
            return
        under = np.c_[
            self._binding @ self.face.vertices, self._binding.astype(motion.dtype) @ motion.reshape(len(motion), -1)
        ]
        under = harmonic_fill(self._mesh.laplacian, self._roots, under).reshape(len(under), -1, 3)
        anchors, moved = under[:, :1], under[:, 1:]
        for opening, ball in self.face.balls.items():
            # Lashes tip over as their lid rolls around the eye.
            lashes = self._lashes[opening]
            start = anchors[lashes] - ball.centre
            arms = self._mesh.vertices[lashes, None] - anchors[lashes]
            moved[lashes] += swing(unit(start), unit(start + moved[lashes]), arms)
        motion[self.rows] = moved * (norm(moved) > 1e-4)[..., None]

    def add_change(self, motion: Floats, before: Floats) -> None:
        """Add to the followers of `motion` what its skin has changed since `before`, keeping what is sculpted in."""
        if len(self.rows):
            both = np.concatenate([before, motion], axis=1)
            self.move(both)
            old, new = np.split(both[self.rows], 2, axis=1)
            motion[self.rows] += new - old

    def _root_lashes(self, opening: str, under: SurfacePoints, gaps: Floats) -> Bools:
        """Find the pieces that grow from this eye's lid edges, and root them there."""
        face = self.face
        # A tall eye has its lashes and lid lines further out, but its brow may be just as near.
        size = max(1.0, face.height(opening) / TALL_EYE)
        to_edge = under.of(face.edge_distances[opening].min(0)) / size
        lashes = (self._least(to_edge + gaps) < ON_LID_EDGE) & (-self._least(-to_edge) < face.width(opening))
        parts = face.parts[self.rows]
        is_beside = self._mean(under.of(face.vertices)[:, 0]) * face.edges(opening)[0, :, 0].mean() > 0
        lashes = np.where(parts == Part.FOLLOWER, lashes, (parts == Part.LASHES) & is_beside)
        if size > 1 and (brow := np.isin(self.rows, brow_rows(face, opening))).any():
            lashes &= ~brow
            # It hangs from its upper edge, and the lid slides out from under the rest.
            self._roots[brow] = (self._mesh.laplacian @ to_edge)[brow] >= 0
        # Lashes curl back towards the fold of the lid, which must not hold their tips.
        stands_off = -self._least(-gaps) > 2 * size
        root_gaps = gaps + np.where(stands_off, (to_edge - ON_LID_EDGE).clip(0), 0)
        self._roots[lashes] = (root_gaps < self._least(root_gaps) + _LASH_ROOT)[lashes]

        # A card that lies flat on the lid would stretch with it, so it rides the lid's edge instead.
        riding = lashes & ~stands_off & (size * self._mean(to_edge) > ON_LID_EDGE / 2)
        edge = SurfacePoints.joined(face.curves[name] for name in OPENINGS[opening])
        places = np.c_[face.skin.vertices, ON_LID_EDGE * face.sides]
        squares = cdist(under[riding].of(places), edge.of(places), "sqeuclidean")
        weights = np.exp((squares.min(1, keepdims=True) - squares) / (2 * face.width(opening) / EDGE_POINTS) ** 2)
        rides = sparse.csr_matrix(weights / weights.sum(1, keepdims=True)) @ edge.matrix(len(face.vertices))
        placing = sparse.identity(len(riding), format="csc")[:, riding]
        self._binding = sparse.diags(~riding * 1.0) @ self._binding + placing @ rides
        return lashes

    def _least(self, values: Floats) -> Floats:
        return self._pieces.least(values)[self._pieces.of_vertex]

    def _mean(self, values: Floats | Bools) -> Floats:
        return self._pieces.mean(values)[self._pieces.of_vertex]
