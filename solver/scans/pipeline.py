"""The whole split, from an analysed head and its scans to finished keys."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import compress

import numpy as np

from ..arrays import Bools, Floats, norm, swapped
from ..checks.check import Check
from ..checks.contacts import check_keys
from ..constraints.solve import ConstraintSolver
from ..head import Shapes
from ..keys.names import driving_keys, in_between
from ..keys.poses import Poses
from ..steps import Progress, Steps, within
from .attribution import coupled_groups, posed
from .finish import constrained, derived_keys, move_inner_parts
from .least_squares import spacing_for
from .priors import Evidence, fit_priors
from .recipe import Recipe
from .report import ScanFit, scan_fit, warnings_of
from .settings import MaskSettings, SplitSettings
from .shoot import Shoot
from .skin_values import dense, mask_on_head, on_head, on_skin
from .solve import solve_keys, with_painted


@dataclass(frozen=True)
class Split:
    shapes: Shapes  # the solved keys and what derives from them, over the head's vertices in world space
    masks: dict[str, Floats]  # the automatic masks that were used, over the head's vertices
    fits: dict[str, ScanFit]
    errors: dict[str, Floats]  # by scan, the remaining error at the head's vertices
    checks: dict[str, Check]

    @property
    def warnings(self) -> list[str]:
        moving = dict(zip(self.shapes.names, self.shapes.deltas.any(axis=(1, 2)), strict=True))
        still = [name for name in moving if not moving[name] and not driving_keys(name)]
        empty = [f"These keys now move nothing; look at their masks and scans: {', '.join(still)}"] if still else []
        return [warning for scan, fit in self.fits.items() for warning in warnings_of(scan, fit)] + empty


def split(
    shoot: Shoot,
    recipe: Recipe,
    start: Shapes,
    fixed: Sequence[str],
    painted: Mapping[str, Floats],
    mask_settings: MaskSettings,
    settings: SplitSettings,
) -> Steps[Split]:
    """`start` holds the keys to begin from, on the face. The `fixed` ones count in the scans but do not change.

    `painted` masks are over the head's vertices, and NaN on objects that do not have them.
    """
    anatomy, cache = shoot.anatomy, shoot.cache
    face, skin = anatomy.face, slice(anatomy.face.skin_count)
    scans, wrapped = yield from within(shoot.evidence(recipe, start), 0, 0.45)
    free = recipe.without(fixed)
    rows = [recipe.scans.index(scan) for scan in free.scans]
    held = np.where(np.isin(recipe.keys, free.keys), 0, recipe.weights[rows])
    motion = scans.motion[rows] - posed(held, dense(face, start, recipe.keys))
    evidence = Evidence(motion[:, skin], scans.seen[rows, skin], scans.noise[rows])
    keys = dense(face, start, free.keys)[:, skin]

    yield Progress("Making the masks", 0.45)
    automatic = cache.value("priors", fit_priors, face, shoot.cells, free, keys, evidence, shoot.zone, mask_settings)
    priors = with_painted(automatic, free, {key: on_skin(anatomy, painted[key]) for key in free.keys if key in painted})

    before = dense(face, start, free.keys)
    solved, groups = before.copy(), list(coupled_groups(free.weights))
    for done, (some, own) in enumerate(groups):
        yield Progress("Solving the keys", 0.55 + 0.3 * done / len(groups))
        cells = shoot.cells.spaced(spacing_for(len(own)))
        inputs = free.weights[np.ix_(some, own)], keys[own], priors[own], evidence[some], settings
        solved[own, skin] = cache.value(("keys", done), solve_keys, cells, *inputs)

    yield Progress("Settling teeth, lids and lashes", 0.85)
    solved = swapped(solved)
    move_inner_parts(face, free.weights, swapped(before), solved, motion, scans.seen[rows])
    masks = dict(zip(free.keys, priors.masks, strict=True))
    made, changed = _finished(shoot, recipe, start, fixed, masks, solved)

    yield Progress("Measuring what is left", 0.95)
    final = np.concatenate([dense(face, made if key in masks else start, [key]) for key in recipe.keys])
    missed = (scans.motion - posed(recipe.weights, final))[:, skin] * scans.seen[:, skin, None]
    # What lies beyond the face's zone is no key's to explain.
    covered = (recipe.weights != 0) @ np.array([masks.get(key, shoot.zone) for key in recipe.keys]) + (shoot.zone < 1)
    fits = map(partial(scan_fit, face), scans.motion[:, skin], missed, covered, scans.noise, wrapped)
    unpainted = {key: mask for key, mask in zip(free.keys, automatic.masks, strict=True) if key not in painted}
    return Split(
        shapes=anatomy.shapes_on_head(Shapes.from_dense({key: made.deltas[made.names.index(key)] for key in changed})),
        masks={key: mask_on_head(anatomy, mask, final[recipe.keys.index(key)]) for key, mask in unpainted.items()},
        fits=dict(zip(recipe.scans, fits, strict=True)),
        errors={scan: on_head(anatomy, norm(field)) for scan, field in zip(recipe.scans, missed, strict=True)},
        checks=check_keys(face, made),
    )


def _finished(
    shoot: Shoot, recipe: Recipe, start: Shapes, fixed: Sequence[str], masks: Mapping[str, Floats], solved: Floats
) -> tuple[Shapes, list[str]]:
    """The `solved` keys (n, masks, 3) and their relatives with every contact restored, and the names that changed."""
    face, names = shoot.anatomy.face, _with_relatives(start.names, list(masks))
    changed = np.array([bool({name, *driving_keys(name)} & masks.keys()) and name not in fixed for name in names])
    before = swapped(dense(face, start, names))
    after = before.copy()
    after[:, [names.index(key) for key in masks]] = solved
    derived_keys(face, names, recipe, before, after)
    after[:, ~changed] = before[:, ~changed]
    solver = shoot.cache.value("constraints", ConstraintSolver, face, shoot.falloff_loops)
    after = constrained(solver, names, before, after, changed, _allowed(names, masks, face.skin_count))
    after[:, ~changed] = before[:, ~changed]
    return Shapes(tuple(names), np.arange(len(after)), swapped(after)), list(compress(names, changed))


def _with_relatives(available: Sequence[str], keys: Sequence[str]) -> list[str]:
    """The keys, all that derives from them, and whatever else is on when those are."""
    derived = [
        name for name in available if set(keys) & set(driving_keys(name)) and set(driving_keys(name)) <= set(available)
    ]
    return list(Poses(available, [*keys, *derived]).names)


def _allowed(names: Sequence[str], masks: Mapping[str, Floats], count: int) -> Bools:
    """(count, names): a key moves only inside its mask, and an in-between inside its key's."""
    owners = (between.key if (between := in_between(name)) and name not in masks else name for name in names)
    return np.array([masks.get(owner, np.ones(count)) > 0 for owner in owners]).T
