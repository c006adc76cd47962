"""A head together with its actor's scans."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from ..anatomy.analysis import Anatomy
from ..anatomy.face import EYEBALLS
from ..arrays import Floats, norm, smoothstep
from ..cache import Cache
from ..errors import FacewrightError
from ..geometry.mesh import geodesics
from ..head import Head, Shapes
from ..keys.plan import slider_names
from ..keys.spelling import arkit_name
from ..steps import Progress, Steps, within
from .cells import Cells
from .priors import Evidence
from .recipe import Recipe
from .registration.measure import Measured, Scan, measure
from .registration.raw_alignment import LandmarkFinder
from .skin_values import dense
from .weights import WeightFit

# Masks fade out over this distance before the face's zone ends, so that no key ends in a step there.
_ZONE_FADE = 25.0
_BEHIND_EARS = 125.0


@dataclass(frozen=True, eq=False)
class Shoot:
    head: Head
    anatomy: Anatomy
    cache: Cache
    scans: Mapping[str, Scan]
    neutral: str  # the scan that the others are measured from, if any
    finder: LandmarkFinder
    falloff_loops: int  # as the head was rigged with

    @property
    def cells(self) -> Cells:
        return self.cache.value("cells", Cells, self.anatomy.face.skin)

    @cached_property
    def zone(self) -> Floats:
        """(skin,) 0 where the skin leaves the zone in which a face can move."""
        skin, corners = self.anatomy.face.skin, self.anatomy.rows[self.head.triangles]
        rim = corners[(corners < 0).any(1)]
        rim = np.unique(rim[(rim >= 0) & (rim < len(skin))])
        inside = _BEHIND_EARS - skin.vertices[:, 1]
        if len(rim):
            inside = np.minimum(inside, geodesics(skin.graph, rim, _ZONE_FADE)[0])
        return smoothstep(0, _ZONE_FADE, inside)

    def evidence(self, recipe: Recipe, keys: Shapes) -> Steps[tuple[Evidence, list[bool]]]:
        """The recipe's scans over the whole face, and which of them had another topology."""
        neutral = None
        if self.neutral:
            neutral = yield from self._measured(self.neutral, "Neutral scan", None, dense(self.anatomy.face, keys, []))
        rest, rest_seen = (neutral.points, neutral.seen) if neutral else (self.anatomy.face.vertices, 1)
        scans, count = [], len(recipe.scans)
        for done, (name, place, weights) in enumerate(zip(recipe.scans, recipe.places, recipe.weights, strict=True)):
            yield Progress(f"Aligning {name}", done / count)
            used = np.flatnonzero(weights)
            pose = dense(self.anatomy.face, keys, [recipe.keys[k] for k in used]) * weights[used, None, None].astype(
                np.float32
            )
            scans.append((yield from within(self._measured(name, place, rest, pose), done / count, (done + 1) / count)))
        seen = np.array([scan.seen * rest_seen for scan in scans], np.float32)
        motion = np.array([scan.points - rest for scan in scans], np.float32) * (seen > 0)[..., None]
        return Evidence(motion, seen, np.array([scan.noise for scan in scans])), [scan.wrapped for scan in scans]

    def estimated(self, given: Recipe, keys: Shapes, refine: bool, sparsity: float) -> Steps[Recipe]:
        """The given recipe with better weights; or without `refine`, a recipe for the scans that it does not have."""
        face, skin = self.anatomy.face, slice(self.anatomy.face.skin_count)
        scans, names, weights, places = given.scans, given.keys, given.weights.copy(), given.places
        if not refine:
            scans = tuple(name for name in self.scans if name not in (self.neutral, *given.scans))
            names, places = tuple(self._candidates(keys)), ("Estimate Weights",) * len(scans)
            weights = np.zeros((len(scans), len(names)))
        if not scans:
            raise FacewrightError("The recipe has every scan already: refine its weights, or remove rows")
        coarse = self.cells.means(dense(face, keys, names)[:, skin])
        # The first answer says where the face is still, and how to pose it for a wrap; the second profits from that.
        for lap in range(2):
            recipe = Recipe(scans, names, weights.copy(), places)
            evidence, _ = yield from within(self.evidence(recipe, keys), lap / 2, (lap + 1) / 2)
            for row, (motion, seen) in enumerate(zip(evidence.motion[:, skin], evidence.seen[:, skin], strict=True)):
                yield Progress(f"Weighing {scans[row]}", (lap + 1) / 2)
                fit = WeightFit(self.cells, coarse, motion, seen * ~face.lining)
                weights[row] = fit.refined(given.weights[row]) if refine else fit.proposed(sparsity)
        return Recipe(scans, names, weights, places)

    def _candidates(self, keys: Shapes) -> list[str]:
        """ARKit's keys if the head has them, since visemes are mixes of those. Skin alone does not show a gaze."""
        sliders, eyeballs = slider_names(keys.names), self.anatomy.face.rows(*EYEBALLS.values())
        looks = dict(zip(keys.names, norm(keys.at(eyeballs)).max(1, initial=0) > 1, strict=True))
        return [name for name in [name for name in sliders if arkit_name(name)] or sliders if not looks[name]]

    def _measured(self, name: str, place: str, rest: Floats | None, pose: Floats) -> Steps[Measured]:
        inputs = self.head, self.anatomy, self.cells, self.scans[name], rest, pose, self.finder
        try:
            return (yield from self.cache.steps(("scan", name), measure, *inputs))
        except FacewrightError as error:
            raise FacewrightError(f"{place}: {error}") from error
