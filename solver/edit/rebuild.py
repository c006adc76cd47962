"""Bring what derives from a key back in line after that key has changed.

`Keys` are offsets (n, 3) by name, over the face's vertices and in its frame.
"""

from collections.abc import Collection, Mapping, Sequence
from typing import TypeAlias

import numpy as np

from ..anatomy.face import EYEBALLS, MOUTH, Face
from ..arrays import Floats
from ..constraints.contacts import closures, gap_changes, is_shut
from ..constraints.features import LID_PLAY, LidTarget, LipTarget
from ..constraints.followers import Followers
from ..constraints.solve import ConstraintSolver, Targets
from ..head import Shapes
from ..keys.names import PLAYED_OVER, driving_keys
from ..keys.plan import plan_keys
from ..keys.poses import Mix, Poses
from ..steps import finish
from ..transfer.source import PosedReference

Keys: TypeAlias = dict[str, Floats]


def whole_poses(face: Face, keys: Keys, names: Sequence[str], mixes: Sequence[Mix] = ()) -> PosedReference:
    """The faces in which each of `names` is fully on, then the mixes."""
    shapes = Shapes(tuple(keys), np.arange(len(face.vertices)), np.array(list(keys.values()), np.float32))
    return PosedReference(face, shapes, Poses(tuple(keys), names, mixes))


def as_keys(poses: Poses, motion: Floats) -> Keys:
    return dict(zip(poses.names, poses.to_offsets(motion).swapaxes(0, 1), strict=True))


def followed(face: Face, keys: Keys, names: Sequence[str]) -> Keys:
    """These keys, with lashes, brows and beards moved afresh by the skin under them."""
    source = whole_poses(face, keys, names)
    Followers(face).move(source.motion)
    return {name: delta for name, delta in as_keys(source.poses, source.motion).items() if name in names}


def derived_keys(names: Collection[str], sources: Collection[str]) -> list[str]:
    """The in-betweens and correctives that any of `sources` drives, and the keys that are played over them."""
    driven = [name for name in names if set(driving_keys(name)) <= set(names)]
    return [name for name in driven if {*driving_keys(name), PLAYED_OVER.get(name)} & set(sources)]


def rebuilt(
    solver: ConstraintSolver, keys: Keys, sources: Collection[str], known_mixes: Sequence[Mix], spared: Collection[str]
) -> Keys:
    """Everything that derives from `sources`, but for the `spared` keys: mended, mixed again, or copied again."""
    mended = [name for name in derived_keys(keys, sources) if name not in (*sources, *spared)]
    present = [mix for mix in known_mixes if mix.name in keys and mix.name not in mix.sliders]
    mixed = {mix.name for mix in present}
    own = {name: delta for name, delta in keys.items() if not mixed & {name, *driving_keys(name)}}
    plan = plan_keys(tuple(own), present, with_derived=True)
    changed, wanted = {*sources, *mended}, keys.keys() - {*sources, *spared}
    mixes = [mix for mix in plan.mixes if mix.name in wanted and changed & mix.sliders.keys()]
    made = settled(solver, own, [name for name in mended if name in own], mixes)
    copies = {new: (own | made)[old] for new, old in plan.copies.items() if new in wanted and old in changed}
    return made | copies


def settled(solver: ConstraintSolver, keys: Keys, names: Sequence[str], mixes: Sequence[Mix] = ()) -> Keys:
    """`names` and `mixes` with their lids on the eyeballs, and with lids and lips meeting where they should."""
    made = [*names, *(mix.name for mix in mixes)]
    if not made:
        return {}
    face = solver.face
    source = whole_poses(face, keys, [*names, *(key for mix in mixes for key in mix.sliders)], mixes)
    poses, motion = source.poses, source.motion.copy()
    gaps = gap_changes(face, MOUTH, motion)
    gaps[:, [name in PLAYED_OVER for name in poses.names]] = 0
    lids = {opening: LidTarget(_closures(source, opening), LID_PLAY) for opening in EYEBALLS}
    free = np.tile(np.isin(poses.names, made), (face.skin_count, 1))
    finish(solver.solve(motion, Targets(LipTarget(gaps, poses.seals_lips), lids, free=free, keeps_followers=True)))
    return {name: delta for name, delta in as_keys(poses, motion).items() if name in made}


def _closures(source: PosedReference, opening: str) -> Floats:
    """A pose that holds a whole blink is shut just as that blink is."""
    closure, names = closures(source.face, opening, source.motion), source.poses.names
    shut: Mapping[str, Floats] = {names[pose]: closure[:, pose].copy() for pose in np.flatnonzero(is_shut(closure))}
    for pose, sliders in enumerate(source.poses.sliders):
        for name in shut.keys() & {name for name, value in sliders.items() if value == 1}:
            closure[:, pose] = shut[name]
    return closure
