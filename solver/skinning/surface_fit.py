"""A pose that lays a skin on a surface of another topology: closest points and poses are found in turn."""

from dataclasses import dataclass, replace

import numpy as np
from scipy import sparse

from ..arrays import TINY, Floats, Ints, dot, smoothstep
from ..geometry.matcher import SurfaceMatcher
from ..geometry.mesh import pieces
from ..geometry.proximity import ProximityQuery
from ..geometry.triangle_mesh import TriangleMesh
from ..steps import Progress, Steps, finish
from .posing import PULL, Poser, PoseSettings, SolvedPoses
from .skin import Goal, Skin

_SAMPLES = 3000
_ROUNDS, _GUIDED_ROUNDS, _STEPS_PER_ROUND = 14, 2, 8
_RESHAPING_PULL = 1e-3
# In typical bone radii: matches count less beyond a distance that shrinks from the first to the second.
_TOLERANCE = (1.5, 0.25)
_REACH = 3.0
_COVERED = (0.1, 0.3)
# Facing the opposite way counts as being twice this many tolerances apart.
_NORMAL_AS_DISTANCE = 0.5
# How much it matters where on the surface a point lies, beside that it lies on it.
_ALONG = 0.03


@dataclass(frozen=True)
class Guide:
    """Where a wrap says that some of the skin's vertices belong."""

    rows: Ints
    places: Floats  # (rows, 3)
    weights: Floats  # (rows,)


class SurfaceFit:
    """`standing` is the skin's mesh in its standing pose; only its triangles are matched to the target."""

    def __init__(self, skin: Skin, standing: TriangleMesh, target: TriangleMesh) -> None:
        self.skin, self.standing = skin, standing
        self.radius = float(np.median(skin.radius[skin.mass > 0])) or float(np.ptp(standing.vertices, axis=0).max())
        on_surface = np.unique(standing.triangles)
        around = np.abs(standing.vertices[on_surface] - (target.vertices.min(0) + target.vertices.max(0)) / 2)
        near = on_surface[(around < np.ptp(target.vertices, axis=0) / 2 + _REACH * self.radius).all(1)]
        self._ours, self._theirs = _spread(near), _spread(np.unique(target.triangles))
        self._pieces = pieces(standing.triangles, len(standing))
        self._piece_areas = np.bincount(self._pieces[near], standing.areas[near], self._pieces.max() + 1) + TINY**2
        self._their_areas = (
            target.areas[self._theirs] * target.areas.sum() / (target.areas[self._theirs].sum() + TINY**2)
        )
        # Between counting vertices, which crowd where the detail is, and counting area.
        shares = np.sqrt(standing.areas[self._ours]), np.sqrt(target.areas[self._theirs])
        self._shares = np.concatenate([len(near) / 2 * share / (share.sum() + TINY**2) for share in shares])
        matches, _, self.first_gaps = ProximityQuery(standing.vertices, standing.triangles).closest(
            target.vertices[self._theirs]
        )
        agreement = dot(matches.of(standing.normals), target.normals[self._theirs]) / (self.first_gaps + self.radius)
        self.target = target if agreement.sum() >= 0 else TriangleMesh(target.vertices, target.triangles[:, ::-1])

    def overlaps(self) -> bool:
        return len(self._ours) > 0 and float(np.percentile(self.first_gaps, 20)) < self.radius

    def errors(self, first: Floats, second: Floats) -> tuple[float, float, float]:
        """From the target to the mesh in two shapes: the RMS distance by area to each, and the largest to the second.

        Vertices that either shape has nothing for, such as hair or a neck that goes on further, are left out of both.
        """
        points, triangles, gaps = self.target.vertices[self._theirs], self.standing.triangles, []
        covered = np.ones(len(points), bool)
        for vertices in (first, second):
            matches = SurfaceMatcher(TriangleMesh(vertices, triangles), 0).match(points, slack=0.05 * self.radius)
            covered &= matches.trust > 0.5
            gaps.append(matches.distances)
        areas = self.target.areas[self._theirs] * (covered & (np.min(gaps, axis=0) < self.radius))
        to_first, to_second = np.sqrt(np.square(gaps) @ areas / (areas.sum() + TINY**2))
        return to_first, to_second, gaps[1][areas > 0].max(initial=0)

    def vertices(self, pose: Floats) -> Floats:
        return self.standing.vertices + self.skin.offsets(pose[None])[0]

    def solve(
        self, settings: PoseSettings, guide: Guide | None = None, bending: Floats | None = None
    ) -> Steps[SolvedPoses]:
        """A `guide` gives the start. With `bending`, a (4 bones, 4 bones) cost on the bones' change, the target is
        another face and not another pose: every bone helps, and the guide keeps the features in place to the end.
        """
        reshaping, steps, taken = bending is not None, replace(settings, threshold=0), 0
        placed, unknowns, pulled = self.standing.vertices, None, self._guide_goal(guide) if guide else None
        tolerances = np.geomspace(*_TOLERANCE, _ROUNDS) * self.radius
        for done, tolerance in enumerate(tolerances):
            yield Progress("Fitting to the surface", done / _ROUNDS)
            if pulled and done < _GUIDED_ROUNDS:
                goal = pulled
            else:
                goal = self._goal(placed, tolerance, pulled if reshaping else None)
            if bending is not None:
                goal = replace(goal, gram=goal.gram + np.kron(bending, np.eye(len(goal.gram) // len(bending))))
            # Early matches are rough, so the bones are held more firmly then.
            pull = (_RESHAPING_PULL if reshaping else PULL) * (tolerance / tolerances[-1]) ** 2
            poser, left = Poser(self.skin, goal, steps, pull, reshaping, unknowns), settings.iterations - taken
            solved = finish(poser.solve(goal, unknowns, iterations=min(_STEPS_PER_ROUND, left)))
            placed, unknowns, taken = self.vertices(solved.poses[0]), solved.unknowns, taken + solved.iterations[0]
            close = done >= _GUIDED_ROUNDS and solved.squares[0] < goal.count * settings.threshold**2
            if close or taken >= settings.iterations:
                break
        return solved._replace(iterations=np.array([taken]))

    def _guide_goal(self, guide: Guide) -> Goal:
        """What the guide says nothing of, such as the body, stays where it is."""
        rest = np.setdiff1d(self._ours, guide.rows)
        points = sparse.identity(len(self.standing), format="csr")[np.r_[guide.rows, rest]]
        places = np.r_[guide.places, self.standing.vertices[rest]]
        weights = np.r_[guide.weights, np.full(len(rest), _ALONG)]
        return self._points_goal(points, places, weights)

    def _goal(self, placed: Floats, tolerance: float, along: Goal | None) -> Goal:
        """Matches run both ways, so that neither a lip nor the target's lip is left without a partner."""
        skin, target = TriangleMesh(placed, self.standing.triangles), self.target
        fade = (_REACH * self.radius, self.radius)
        on_target, on_skin = (
            SurfaceMatcher(onto, _NORMAL_AS_DISTANCE * tolerance).match(
                mesh.vertices[rows], mesh.normals[rows], fade=fade, slack=0.2 * tolerance
            )
            for mesh, rows, onto in ((skin, self._ours, target), (target, self._theirs, skin))
        )
        ours = sparse.identity(len(skin), format="csr")[self._ours]
        points = sparse.vstack([ours, on_skin.points.matrix(len(skin))], "csr")
        places = np.r_[on_target.points.of(target.vertices), target.vertices[self._theirs]]
        planes, gaps = np.r_[on_target.normals, on_skin.normals], np.r_[on_target.distances, on_skin.distances]
        # A piece that little of the target lies on, such as lashes that it lacks, must not go looking for it.
        under = self._pieces[on_skin.points.corners[:, 0]]
        covered = np.bincount(under, on_skin.trust * self._their_areas, len(self._piece_areas)) / self._piece_areas
        trust = np.r_[on_target.trust * smoothstep(*_COVERED, covered)[self._pieces[self._ours]], on_skin.trust]
        trust *= self._shares / (1 + (gaps / tolerance) ** 2)

        along = along or self._points_goal(points, places, trust)
        design = (points @ self.skin.design).tocoo()
        columns = (3 * design.col[:, None] + np.arange(3)).ravel()
        values = (design.data[:, None] * planes[design.row]).ravel()
        across = sparse.csr_matrix((values, (design.row.repeat(3), columns)), (len(places), 3 * design.shape[1]))
        wanted, weighted = dot(places - points @ self.standing.vertices, planes), across.T @ sparse.diags(trust)
        return Goal(
            (weighted @ across).toarray() + _ALONG * np.kron(along.gram, np.eye(3)),
            (weighted @ wanted).reshape(-1, 4, 3, 1) + _ALONG * along.moments,
            trust @ wanted**2 + _ALONG * along.squares,
            trust.sum() + TINY,
        )

    def _points_goal(self, points: sparse.csr_matrix, places: Floats, weights: Floats) -> Goal:
        design, wanted = points @ self.skin.design, places - points @ self.standing.vertices
        weighted = design.T @ sparse.diags(weights)
        moments, squares = (weighted @ wanted).reshape(-1, 4, 3, 1), np.array([weights @ dot(wanted, wanted)])
        return Goal((weighted @ design).toarray(), moments, squares, weights.sum())


def _spread(rows: Ints) -> Ints:
    return rows if len(rows) <= _SAMPLES else np.sort(np.random.default_rng(0).choice(rows, _SAMPLES, replace=False))
